"""Stable-Baselines3 trained for many episodes on the real environment.

Nothing here imports the agent or the other benchmarks, so that work on those leaves hours of stored trials valid.
"""
