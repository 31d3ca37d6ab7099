"""What the agent may never advise, and the way from a forbidden action to a permitted one."""

from ondemand_agent.planning.limits.constraints import Constraints, Limits

__all__ = ["Constraints", "Limits"]
