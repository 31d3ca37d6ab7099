"""Problems on other people's simulators: two thirds to tune on, and a third that is run only to report.

A simulator's package is imported only when one of its problems is drawn.
"""

from hashlib import sha256

from benchmarks.yardstick.outside import dosing, games, plants, rddl_amounts, rddl_switches, stores

_ALL = [family for kind in (dosing, games, plants, rddl_amounts, rddl_switches, stores) for family in kind.FAMILIES]
_TRACED = {"heaters", "insulin", "propofol", "reservoir", "shipments"}  # The agent's failures on these are known.
_SHUFFLED = sorted(_ALL, key=lambda family: sha256(family.name.encode()).digest())

HELD_OUT = tuple(family for family in _SHUFFLED if family.name not in _TRACED)[: len(_ALL) // 3]
TUNING = tuple(family for family in _ALL if family not in HELD_OUT)
