"""Every step that an agent has: its history, and those it observed."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from ondemand_agent.encoding import Array
from ondemand_agent.experience import Experience, StepLayout
from ondemand_agent.step import Step


class Record:
    def __init__(self, layout: StepLayout, journal: str | os.PathLike[str] | None) -> None:
        self._layout = layout
        self._history = np.zeros((0, layout.width))
        self._observed = np.zeros((0, layout.width))
        self._revision = 0
        self._experience: Experience | None = None

    def observed(self) -> Array:
        """The observed steps, as rows (n, width)."""
        return self._observed

    def experience(self) -> Experience:
        """History and then the observed steps. It is the same object for as long as they do not change."""
        if self._experience is None:
            self._experience = self._layout.experience(np.vstack([self._history, self._observed]), self._revision)
        return self._experience

    def observe(self, step: Step, key: Any, replace: bool) -> None:
        row = self._layout.read(step, f"step {len(self._observed)}")
        self._observed, self._experience = np.vstack([self._observed, row]), None

    def add_history(self, steps: Iterable[Step]) -> None:
        rows = [self._layout.read(Step(*step), f"history step {i}", partial=True) for i, step in enumerate(steps)]
        self._history, self._experience = np.vstack([self._history, *rows]), None
        self._revision += 1
