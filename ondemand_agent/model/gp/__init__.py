"""The default model: Gaussian processes, with their kernels, fit and posterior."""
