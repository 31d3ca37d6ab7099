"""One family a module, so that editing one leaves the stored results of the others."""
