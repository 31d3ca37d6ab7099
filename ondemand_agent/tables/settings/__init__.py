"""The settings file: its keys, its formulas, and the decision problem that they state."""
