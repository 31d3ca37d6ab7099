"""The algorithms by name."""

from difflib import get_close_matches
from importlib import import_module

_CORE = ("A2C", "DDPG", "DQN", "PPO", "SAC", "TD3")
_CONTRIB = ("ARS", "CrossQ", "MaskablePPO", "QRDQN", "RecurrentPPO", "TQC", "TRPO")
ALGORITHM_NAMES = _CORE + _CONTRIB


def algorithm_named(name: str) -> type:
    """The class of one of `ALGORITHM_NAMES`, in upper or lower case."""
    spellings = {known.lower(): known for known in ALGORITHM_NAMES}
    if name.lower() not in spellings:
        hint = "".join(f" Did you mean {spellings[near]}?" for near in get_close_matches(name.lower(), spellings, 1))
        raise ValueError(f"There is no algorithm named {name!r}.{hint} Choose from {', '.join(ALGORITHM_NAMES)}.")
    name = spellings[name.lower()]
    try:
        package = import_module("stable_baselines3" if name in _CORE else "sb3_contrib")
    except ModuleNotFoundError as error:
        if error.name != "sb3_contrib":
            raise
        raise ValueError(
            f'{name} comes from sb3-contrib, which is not installed. In the checkout, run: pip install ".[contrib]"'
        ) from None
    return getattr(package, name)
