"""From an id on the command line to an environment and its horizon."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, get_env_id, load_env_creator

from ondemand_agent.checks import check_count
from ondemand_agent.cli.messages import located
from ondemand_agent.cli.settings import check_keywords
from ondemand_agent.spelling import suggestion


class Problem(NamedTuple):
    id: str
    env: gym.Env
    length: int | None  # After how many steps the environment itself ends, if it says.
    horizon: int | None  # The same, or the time limit if that comes first.


def make_problem(env_id: str, keywords: dict[str, Any], steps: int | None) -> Problem:
    """The environment, with `steps` in place of any time limit that it was registered with."""
    spec = _find_spec(env_id)
    with _blamed(spec.id, "load", {}):
        creator = spec.entry_point if callable(spec.entry_point) else load_env_creator(str(spec.entry_point))
    check_keywords(spec.id, creator, keywords)
    time_limit = {} if steps is None else {"max_episode_steps": steps}
    with _blamed(spec.id, "start", keywords):
        # The agent checks every value itself, and Gymnasium's checker would only say it a second time.
        env = gym.make(spec, **{"disable_env_checker": True, **keywords, **time_limit})
    length = env.metadata.get("episode_length")
    check_count(f"The metadata['episode_length'] of {spec.id}", length)
    limit = steps or (env.spec or spec).max_episode_steps
    horizon = min((int(end) for end in (length, limit) if end is not None), default=None)
    return Problem(spec.id, _Blaming(env, spec.id, keywords), length, horizon)


def _find_spec(env_id: str) -> EnvSpec:
    module, _, name = env_id.rpartition(":")
    if module:
        _import(module)
    if name in gym.registry:
        return gym.registry[name]
    versions = [spec for spec in gym.registry.values() if get_env_id(spec.namespace, spec.name, None) == name]
    if versions:
        return max(versions, key=lambda spec: spec.version or 0)
    raise ValueError(
        f"No environment is registered as {name!r}. {suggestion(name, gym.registry)}"
        "For an id that another module registers, write MODULE:ID."
    )


def _import(module: str) -> None:
    # Python looks in the working directory under `python -m`, but not for an installed command.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    with _blamed(f"The module {module!r}", "load", {}):
        import_module(module)


@contextmanager
def _blamed(culprit: str, doing: str, keywords: dict[str, Any]) -> Iterator[None]:
    """Say whose code raised an error, and what may cure it."""
    try:
        yield
    except (ImportError, gym.error.DependencyNotInstalled) as error:
        missing = isinstance(error, ModuleNotFoundError)
        remedy = " Install it, or run from the folder that holds it." if missing else ""
        raise ImportError(f"{culprit} could not {doing}: {_sentence(error)}{remedy}") from error
    except Exception as error:
        # `gym.make` repeats a constructor's TypeError with every keyword appended.
        cause = error.__cause__ if isinstance(error, TypeError) and error.__cause__ else error
        worded = keywords and isinstance(cause, ValueError | TypeError)
        given = ", ".join(f"{key}={value!r}" for key, value in keywords.items())
        remedy = f"Check what --set gave it: {given}." if keywords else "Correct its code, or --set what it needs."
        reason = _sentence(cause) if worded else located(cause)
        raise ValueError(f"{culprit} could not {doing}: {reason} {remedy}") from error


def _sentence(error: BaseException) -> str:
    return f"{str(error).rstrip('.')}."


class _Blaming(gym.Wrapper):
    """Many environments accept any keyword's value, and fail only when they come to use it."""

    def __init__(self, env: gym.Env, env_id: str, keywords: dict[str, Any]) -> None:
        super().__init__(env)
        self._id = env_id
        self._keywords = keywords

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        with _blamed(self._id, "reset", self._keywords):
            observation, info = self.env.reset(**arguments)
        return observation, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        with _blamed(self._id, "take a step", self._keywords):
            observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, info
