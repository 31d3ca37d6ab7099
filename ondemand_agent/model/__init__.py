"""The approximator: from the steps seen to a world that can be simulated."""
