"""The learned world as a problem to solve, with optimism and limits applied."""
