"""Measurements of the agent through its public names. From the checkout: python -m benchmarks --help"""
