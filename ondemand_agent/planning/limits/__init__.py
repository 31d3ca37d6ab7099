"""What the agent may never advise, and the way from a forbidden action to a permitted one."""

from ondemand_agent.planning.limits.constraints import Constraints, Limits, NoActionError
from ondemand_agent.planning.limits.moves import pack_sizes
from ondemand_agent.planning.limits.trust import TrustRegion

__all__ = ["Constraints", "Limits", "NoActionError", "TrustRegion", "pack_sizes"]
