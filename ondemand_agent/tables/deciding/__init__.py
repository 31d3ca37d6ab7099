"""One item at a time: its timeline as the agent's declarations, and the agent's answers as advice."""
