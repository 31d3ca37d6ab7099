"""The only code that converts between the user's spaces and flat arrays."""

from ondemand_agent.data.encoding.block import Array, Block, Kind
from ondemand_agent.data.encoding.layout import ActionLayout, SpaceLayout

__all__ = ["ActionLayout", "Array", "Block", "Kind", "SpaceLayout"]
