"""Many small blocks that are declared alike are fitted as one wide block, which takes no longer than a few of them."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from copy import copy
from typing import NamedTuple

from ondemand_agent.data.encoding import Block, Kind, SpaceLayout
from ondemand_agent.model.inputs import Factors, Inputs
from ondemand_agent.model.knowledge import Learned

_MOST_BLOCKS_APART = 32


class Part(NamedTuple):
    """The `columns` of the observation that are fitted together. They lie within the `block`."""

    block: Block
    columns: list[int]
    knowledge: Learned
    inputs: Inputs


def parts_of(learned: Sequence[tuple[Block, Learned, Inputs]], layout: SpaceLayout) -> list[Part]:
    groups: dict[Hashable, list[Part]] = defaultdict(list)
    for block, knowledge, inputs in learned:
        plain = isinstance(inputs, Factors) and knowledge.at_most is None
        alike = (inputs, knowledge.target, id(knowledge.model), block.kind, block.whole)
        key = alike if plain and (block.kind is Kind.NUMBERS or block.flags.all()) else block
        groups[key].append(Part(block, list(range(layout.width)[block.columns]), knowledge, inputs))
    return [
        part
        for group in groups.values()
        for part in (group if len(group) <= _MOST_BLOCKS_APART else [_pooled(group, layout)])
    ]


def _pooled(group: list[Part], layout: SpaceLayout) -> Part:
    """Its block is of the group's kind, and spans the whole observation."""
    block = copy(group[0].block)
    block.columns, block.width, block.low, block.high = slice(0, layout.width), layout.width, layout.low, layout.high
    return group[0]._replace(block=block, columns=[column for part in group for column in part.columns])
