"""The gentle start under `Limits.safe`: an action's range widens only as fast as its effects show."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ondemand_agent.acting.refuge import Refuge
from ondemand_agent.data.encoding import Array
from ondemand_agent.model.levers import levers
from ondemand_agent.model.sampling import AVERAGE, Scenarios
from ondemand_agent.planning.simulator import DecisionPoint, Simulator

LONGEST_WAIT = 12  # A little more than the longest dead time.
_SHORTEST_WAIT = 4  # Steps after which an action counts as tried, even if its effect is immediate.
_FIRST_STEP = 2.0**-5  # In action ranges.
_WORLDS = 32
_SURE = 2.0  # In sds between worlds.


@dataclass(eq=False)
class GentleStart:
    simulator: Simulator
    situation: DecisionPoint
    usual: Array | None  # The baseline's action.
    refuge: Refuge

    @property
    def can_judge(self) -> bool:
        """Whether the model has seen enough to tell one action's risk from another's."""
        return not self.simulator.world.untrained_blocks and (self._steps >= _SHORTEST_WAIT or bool(self._broken.any()))

    @property
    def may_leap(self) -> bool:
        """A young model may have an effect's sign wrong, so only a real breach lets it seek safety beyond the range."""
        is_forced = self._broken[-LONGEST_WAIT:].any() and self._steps >= _SHORTEST_WAIT and not self._backs_off
        return not self._is_young or bool(is_forced)

    def range(self) -> Array:
        """The box (2, width) for a learned effect: twice as wide as the actions that have had time to show."""
        layout, world = self.simulator.layout.action, self.simulator.world
        taken, whole = world.experience.actions_taken, np.array([layout.low, layout.high])
        bound = levers(world.declarations, self.situation.observation) & ~layout.categorical
        start = np.clip(0, *whole) if self.usual is None else self.usual
        if self._backs_off:
            return np.where(bound, start, whole)
        presumed = [] if self.usual is None and len(taken) else [start]

        def after(wait: int) -> Array:
            seen = np.vstack([taken[: max(len(taken) - wait + 1, 1)], *presumed])
            margin = np.maximum(np.maximum(np.ptp(seen, axis=0), _FIRST_STEP * layout.span), layout.whole)
            return np.where(bound, [seen.min(axis=0) - margin, seen.max(axis=0) + margin], whole).clip(*whole)

        narrowest = after(LONGEST_WAIT)
        if world.untrained_blocks or np.array_equal(narrowest, after(_SHORTEST_WAIT)):
            return narrowest
        return after(max(self._wait(), _SHORTEST_WAIT))

    @property
    def _steps(self) -> float:
        return len(self.simulator.world.experience) if self.simulator.world.flat else np.inf

    @property
    def _is_young(self) -> bool:
        return self._steps < 2 * LONGEST_WAIT

    @cached_property
    def _broken(self) -> Array:
        """Whether each step (n,) of a young model broke `safe`."""
        seen = self.simulator.world.experience
        if not self._is_young or not len(seen.actions_taken):
            return np.zeros(0)
        rows = tuple(part[seen.acted] for part in (seen.observations, seen.actions, seen.next_observations))
        return self.simulator.constraints.breaches(rows, AVERAGE)

    @cached_property
    def _backs_off(self) -> bool:
        """Whether an early breach may be the effect of the first actions, and going back helps or has yet to show.

        Until it shows, a model takes the continuing rise for the effect of backing off, and so has the sign wrong.
        """
        if not self._broken[:LONGEST_WAIT].any():
            return False
        seen, first = self.simulator.world.experience, int(self._broken.argmax())
        path = np.vstack([seen.observations[seen.acted][0], seen.next_observations[seen.acted][: first + 1]])
        left = (path[-1] - path)[:, self.refuge.read]
        # A rest and then a steady ramp would leave as much of the way to go, summed over the steps.
        dead_time = 2 * (left[1:] @ left[0]).sum() / (left[0] @ left[0] or 1) - first
        wait = int(np.clip(2 * dead_time, 0, LONGEST_WAIT - 1))
        eases = np.diff(self.refuge.severity(seen.next_observations[seen.acted][first:]))[wait:] < 0
        return bool(eases.all() and self._broken[first + wait + 1 :].all())

    def _wait(self) -> int:
        """The steps until the drawn worlds agree on how the action moves a number that `safe` reads."""
        layout = self.simulator.layout.action
        actions = layout.clip(layout.probes()[1:]).repeat(_WORLDS, axis=0)
        states = np.tile(self.situation.state, (len(actions), 1))
        for step in range(1, LONGEST_WAIT + 1):  # Step 0 would draw no worlds.
            drawn = Scenarios(self.simulator.seed, _WORLDS, fan_out=False, step=step)
            states = self.simulator.world.move(states, actions, drawn, None, False, None).following
            lower, upper = states[:, self.refuge.read].reshape(2, layout.width, _WORLDS, -1)
            effects = upper - lower
            if (np.abs(effects.mean(axis=1)) > _SURE * effects.std(axis=1)).any():
                break
        return step
