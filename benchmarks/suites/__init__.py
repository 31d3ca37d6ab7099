"""The measurements: each says which trials to run, and how to report them."""
