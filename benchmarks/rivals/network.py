"""Choosing which machine to reboot: by Thompson sampling, and by dynamic programming over all 1,024 states."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.problems.rddl import REBOOT_COST, Blocks
from benchmarks.rivals.player import Player, backward_induction

_MACHINES = 10
_REBOOTS = np.eye(_MACHINES + 1, _MACHINES, dtype=np.int32)  # Each machine in turn, and then none.
_BITS = 2 ** np.arange(_MACHINES)


class ThompsonReboots(Player):
    """Each machine has a Beta posterior of running next, given whether it runs now and whether it is rebooted."""

    prior, uptime = 0.3, 5.0  # A machine that runs is taken to go on running for `uptime` steps.

    def act(self, observation: Blocks) -> Blocks:
        machines, counts = np.arange(_MACHINES), np.full((2, 2, _MACHINES, 2), self.prior)
        for before, action, _, after, _ in self.steps:
            counts[after["running"].astype(int), action["reboot"], machines, before["running"].astype(int)] += 1
        down, up = counts[:, :, machines, observation["running"].astype(int)]
        left_alone, rebooted = self.rng.beta(up, down, up.shape)
        gains = min(self.uptime, self.steps_left - 1) * (rebooted - left_alone) - REBOOT_COST
        return {"reboot": _REBOOTS[np.argmax([*gains, 0])]}


class OptimalReboots(Player):
    def act(self, observation: Blocks) -> Blocks:
        policy = _optimal_policy(self.env.model, self.task.horizon)
        return {"reboot": _REBOOTS[policy[self.steps_left - 1, observation["running"] @ _BITS]]}


@cache
def _optimal_policy(model: Any, horizon: int) -> NDArray:
    links = np.reshape(model.non_fluents["CONNECTED"], (_MACHINES, _MACHINES)).astype(int)
    running = (np.arange(2**_MACHINES)[:, None] & _BITS) > 0
    survives = 0.45 + 0.5 * (1 + running @ links) / (1 + links.sum(axis=0))
    left_alone = np.where(running, survives, model.non_fluents["REBOOT-PROB"])
    chances = np.ones((len(running), len(_REBOOTS), 1))
    for up in np.maximum(left_alone[:, None], _REBOOTS).transpose(2, 0, 1)[..., None]:  # Each adds a higher bit.
        chances = np.concatenate([chances * (1 - up), chances * up], axis=2)
    return backward_induction(chances, running.sum(axis=1)[:, None] - REBOOT_COST * _REBOOTS.sum(axis=1), horizon)
