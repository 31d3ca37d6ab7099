"""What one decision leaves for the next to start from, kept so that a what-if question can be taken back."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from ondemand_agent.acting.decision import Solution
from ondemand_agent.planning.problem import WarmStart


@dataclass(eq=False)
class Progress:
    solution: Solution | None = None
    memory: dict[Any, Any] = field(default_factory=dict)  # That of every `SimulatedProblem`.
    was_told_ahead: bool = False
    _saved: dict[Any, tuple[WarmStart, dict[str, Any]]] = field(default_factory=dict)

    def saved(self) -> Self:
        return replace(self, _saved={key: (warm, dict(vars(warm))) for key, warm in self._warm_starts().items()})

    def resumed(self) -> Self:
        """A copy to go on with. The warm starts are put back in place, since policies are bound to them."""
        for key in self._warm_starts():
            del self.memory[key]
        for key, (warm, fields) in self._saved.items():
            vars(warm).update(fields)
            self.memory[key] = warm
        return replace(self)

    def _warm_starts(self) -> dict[Any, WarmStart]:
        return {key: kept for key, kept in self.memory.items() if isinstance(kept, WarmStart)}
