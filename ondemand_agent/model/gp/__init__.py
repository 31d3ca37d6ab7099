"""The default model: Gaussian processes, with their kernels, fit and posterior."""

from ondemand_agent.model.gp.process import GaussianProcess

__all__ = ["GaussianProcess"]
