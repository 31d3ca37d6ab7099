"""One episode against two hundred."""
