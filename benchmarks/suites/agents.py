"""Rows of the agent, spelled one way only, so that a run which two reports need is one stored trial."""

import inspect
from collections.abc import Mapping
from typing import Any

from benchmarks.harness.rows import Row
from benchmarks.suites.arms import play_agent

KNOWLEDGE = {
    "declared-known": {"declared": True, "known_reward": True},
    "blind-known": {"declared": False, "known_reward": True},
    "blind-learned": {"declared": False, "known_reward": False},
}
_DEFAULTS = {name: parameter.default for name, parameter in inspect.signature(play_agent).parameters.items()}


def agent_row(name: str, settings: Mapping[str, Any], **how: Any) -> Row:
    """A row of `play_agent`, without the `settings` that equal its defaults."""
    stated = {key: value for key, value in settings.items() if key not in _DEFAULTS or value != _DEFAULTS[key]}
    return Row(name, play_agent, stated, **how)
