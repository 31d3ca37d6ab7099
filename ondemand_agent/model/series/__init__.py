"""The model of a number that has a date: a Gaussian process in state-space form."""

from ondemand_agent.model.series.fitter import SeriesFitter
from ondemand_agent.model.series.model import SeriesModel

__all__ = ["SeriesFitter", "SeriesModel"]
