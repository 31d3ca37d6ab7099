"""Measurements of the agent through its public names. Run one from the checkout: python -m benchmarks.suites.scores"""
