"""From a file as someone saved it to each item's dates and numbers."""
