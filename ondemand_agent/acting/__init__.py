"""Choosing the next real action: exploring, following a baseline, and when to solve again."""
