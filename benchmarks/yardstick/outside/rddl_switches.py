"""Problems of rddlrepository (MIT licence) whose actions are switches. Rewards are as their domain files state them.

"And" is written as a product and "or" as a maximum, so that the rewards take fractions.
"""

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.outside.adapters import families, memoryless
from benchmarks.yardstick.outside.rddl_env import Blocks, Rddl
from benchmarks.yardstick.problem import Problem


def wildfire(seed: int) -> Problem:
    """Nine cells, of which three must not burn. One crew puts a cell out, or clears its fuel."""
    env = Rddl("competitions/IPPC2014/Wildfire/MDP", 1, one_of=("put-out", "cut-out"))
    precious = env.constant("TARGET").ravel()

    def reward(observation: Blocks, action: NDArray, following: Blocks) -> NDArray:
        burning = observation["burning"]
        damage = 100 * np.maximum(burning, observation["out-of-fuel"]) @ precious + 5 * burning @ (1 - precious)
        return -damage - np.select([action > 9, action > 0], [5, 10])

    def rule(observation: Blocks) -> int:
        urgency = observation["burning"] * (1 + precious)
        return 1 + urgency.argmax() if urgency.any() else 0

    return Problem(env, 40, reference=memoryless(env, rule), reward=reward)


def tamarisk(seed: int) -> Problem:
    """An invasive tree spreads along four reaches of a river. One reach a step is cleared, or replanted."""
    env = Rddl("competitions/IPPC2014/Tamarisk/MDP", 1, one_of=("eradicate", "restore"))

    def reaches(observation: Blocks) -> tuple[NDArray, NDArray]:
        invaded, native = (observation[name].reshape(-1, 4, 2) for name in ("tamarisk-at", "native-at"))
        return invaded, ((1 - invaded) * (1 - native)).sum(axis=2)

    def reward(observation: Blocks, action: NDArray, following: Blocks) -> NDArray:
        invaded, empty = reaches(observation)
        cleared, planted = (action[:, None] == first + np.arange(4) for first in (1, 5))
        harm = 5 * invaded.max(axis=2) + 0.5 * invaded.sum(axis=2) + 0.25 * empty
        return -(harm + 0.49 * cleared + (0.9 + 0.4 * empty) * planted).sum(axis=1)

    def rule(observation: Blocks) -> int:
        invaded, empty = reaches(observation)
        return np.r_[0.5, 3 * invaded[0].sum(axis=1), empty[0]].argmax()

    return Problem(env, 40, reference=memoryless(env, rule), reward=reward)


def traffic(seed: int) -> Problem:
    """Four junctions with lights. Each car that has another right behind it costs 1."""
    env = Rddl("competitions/IPPC2014/Traffic/MDP", 2)
    leads_to = env.constant("FLOWS-INTO-CELL")
    approaches = np.array([env.constant(f"FLOWS-INTO-INTERSECTION-{way}") for way in ("EW", "NS")])

    def reward(observation: Blocks, action: Blocks, following: Blocks) -> NDArray:
        cars = observation["occupied"]
        return -(cars * (cars @ leads_to)).sum(axis=1)

    def rule(observation: Blocks) -> dict:
        """Keeps a light green only for a car that is about to reach it."""
        cars, green = observation["occupied"], np.where(observation["light-signal1"], *approaches)
        return {"advance": (cars @ leads_to @ green == 0) | (cars @ green == 1)}

    return Problem(env, 60, reference=memoryless(env, rule), reward=reward)


def lifts(seed: int) -> Problem:
    """People queue on four floors for two lifts to the ground. One command is given a step."""
    env = Rddl("standalone/Elevators", 0, one_of=("move-current-dir", "open-door", "close-door"))
    move, open_door, close_door = 1, 3, 5  # Of the first lift, which is all that the rule uses.

    def reward(observation: Blocks, action: NDArray, following: Blocks) -> NDArray:
        riding, grounded = observation["num-person-in-elevator"], observation["elevator-at-floor"][:, ::5]
        return (riding * (30 * grounded - 0.75)).sum(axis=1) - 3 * observation["num-person-waiting"].sum(axis=1)

    def rule(observation: Blocks) -> int:
        floor, waiting = observation["elevator-at-floor"][:5].argmax(), observation["num-person-waiting"]
        if not observation["elevator-closed"][0]:
            return close_door
        climbing = observation["elevator-dir-up"][0] and waiting[floor + 1 :].any()
        return open_door if waiting[floor] and not climbing else move

    return Problem(env, 80, reference=memoryless(env, rule), reward=reward)


def tutoring(seed: int) -> Problem:
    """A pupil learns four skills that build on each other, from hints and questions, and may forget them."""
    env = Rddl("competitions/IPPC2011/SkillTeaching/MDP", 3, one_of=("giveHint", "askProb"))
    weights = env.constant("SKILL_WEIGHT")

    def reward(observation: Blocks, action: NDArray, following: Blocks) -> NDArray:
        return (observation["proficiencyHigh"] + observation["proficiencyMed"] - 1) @ weights

    def rule(observation: Blocks) -> int:
        skill = observation["proficiencyHigh"].argmin()  # A skill needs only earlier ones.
        return 0 if observation["proficiencyHigh"].all() else 1 + skill + 4 * observation["proficiencyMed"][skill]

    return Problem(env, 60, reference=memoryless(env, rule), reward=reward)


def dice(seed: int) -> Problem:
    """Push your luck: each new face doubles the prize, and a repeated one loses it."""
    env = Rddl("competitions/IPPC2018/PushYourLuck", 1, one_of=("roll", "cash-out"))
    roll, cash_out = 1, 2

    def reward(observation: Blocks, action: NDArray, following: Blocks) -> NDArray:
        seen = observation["die-value-seen"]
        return (action == cash_out) * seen.max(axis=1) * (1 + seen).prod(axis=1)

    def rule(observation: Blocks) -> int:
        return cash_out if observation["die-value-seen"].sum() >= 3 else roll

    return Problem(env, 100, reference=memoryless(env, rule), reward=reward)


def knapsack(seed: int) -> Problem:
    """Items come one by one for a sack of 20, and whatever is admitted pays at every later step."""
    env = Rddl("or/Knapsack", 0, one_of=("place",))

    def reward(observation: Blocks, action: NDArray, following: Blocks) -> NDArray:
        return 1.0 * observation["total-value"][:, 0]

    def rule(observation: Blocks) -> int:
        return observation["current-weight"][0] == 6 or observation["total-weight"][0] >= 18

    return Problem(env, 60, reference=memoryless(env, rule), reward=reward)


FAMILIES = families(
    wildfire, tamarisk, traffic, lifts, tutoring, dice, knapsack, packages=("pyRDDLGym", "rddlrepository")
)
