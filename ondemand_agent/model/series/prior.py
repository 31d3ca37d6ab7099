"""A block's declared effects, placed among its inputs."""

import numpy as np

from ondemand_agent.data.encoding import Array, Block
from ondemand_agent.data.experience import StepLayout
from ondemand_agent.model.inputs import Dated, Inputs
from ondemand_agent.model.knowledge import Learned


def placed(knowledge: Learned, block: Block, inputs: Inputs, layout: StepLayout, remembered: int) -> Inputs:
    for name, effect in (knowledge.prior or {}).items():
        subject = f"{block.label} has a prior for {name!r}"
        if not isinstance(inputs, Dated) or knowledge.target == "change" or block.low.min() < 0:
            raise ValueError(f"{subject}, which is for the level of a series from 0 up, with a Given(time=True).")
        # The inputs that a block feeds are those that go missing with it.
        fed = np.isnan(inputs(_without(name, layout, remembered))[0])
        if not fed.any() or (len(effect.mean) % 2 if fed[-1] else fed.sum() != len(effect.mean)):
            raise ValueError(f"{subject}. Name one of its inputs, with a mean for each value, or pairs for the date.")
        inputs = inputs._replace(prior=(*inputs.prior, (-1 if fed[-1] else int(fed.argmax()), effect)))
    return inputs


def _without(name: str, layout: StepLayout, remembered: int) -> tuple[Array, ...]:
    observed = layout.observation.per_column(lambda block: name == block.name)
    chosen = layout.action.per_column(lambda block: name in ("action", f"action.{block.name}"))
    return tuple(np.where(columns, np.nan, 0)[None] for columns in (np.pad(observed, (0, remembered)), chosen))
