"""Problems of rddlrepository (MIT licence) whose actions are amounts. Rewards are as their domain files state them."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.yardstick.outside.adapters import families, memoryless
from benchmarks.yardstick.outside.rddl_env import Blocks, Rddl
from benchmarks.yardstick.problem import Problem


def reservoir(seed: int) -> Problem:
    """Two reservoirs that feed a third, under random rain. Any level from 20 to 80 is free."""
    env = Rddl("standalone/Reservoir/Continuous", 0)

    def reward(observation: Blocks, action: Blocks, following: Blocks) -> NDArray:
        level = following["rlevel"]
        return -(5 * (20 - level).clip(0) + 10 * (level - 80).clip(0)).sum(axis=1)

    def rule(observation: Blocks) -> dict:
        return {"release": observation["rlevel"] - 45}

    return Problem(env, 120, reference=memoryless(env, rule), reward=reward)


def power(seed: int) -> Problem:
    """Three plants, a demand that follows the weather, and a large fine for any shortfall."""
    env = Rddl("standalone/PowerGen/Continuous", 0)

    def demand(observation: Blocks) -> NDArray:
        return 2 + 0.01 * (observation["temperature"][..., 0] - 11.7) ** 2

    def reward(observation: Blocks, action: Blocks, following: Blocks) -> NDArray:
        made, needed = action["curProd"].sum(axis=1), demand(observation)
        changed = np.abs(action["curProd"] - observation["prevProd"]).sum(axis=1)  # It does pay for changes.
        return 8 * np.minimum(needed, made) - 5 * made - 1000.0 * (needed > made) + changed

    def rule(observation: Blocks) -> dict:
        turns = observation["prevProd"].argsort().argsort()  # The idlest plant takes the load first.
        return {"curProd": demand(observation) + 0.01 - 10 * turns}

    return Problem(env, 40, reference=memoryless(env, rule), reward=reward)


def shipments(seed: int) -> Problem:
    """A factory and three warehouses with seasonal demand. If it cannot fill every shipment, none leaves."""
    env = Rddl("or/SupplyChain", 0, most={"ship": 30})

    def reward(observation: Blocks, action: Blocks, following: Blocks) -> NDArray:
        factory, stock = observation["stock-factory"][:, 0], observation["stock-warehouse"]
        trucks = np.ceil(action["ship"] / 5).sum(axis=1) * (action["ship"].sum(axis=1) <= factory)
        trade = (following["demand-new"] - 0.1 * stock.clip(0) - 0.5 * (-stock).clip(0)).sum(axis=1)
        return trade - 0.1 * (action["produce"][:, 0] + factory) - 0.05 * trucks

    def rule(observation: Blocks) -> dict:
        months = observation["epoch"] + np.array([[0], [1]]) + [2, 4, 6]
        now, soon = np.floor(10 * np.sin(np.pi * months / 6) + 11)
        wanted, factory = (now - observation["stock-warehouse"]).clip(0, 30), observation["stock-factory"]
        ship = np.floor(wanted * np.minimum(1, factory / max(wanted.sum(), 1)))
        return {"ship": ship, "produce": soon.sum() + wanted.sum() - factory}

    return Problem(env, 60, reference=memoryless(env, rule), reward=reward)


def epidemic(seed: int) -> Problem:
    """Vaccines, distancing and school closures for three age groups. Deaths come late, and cost for ever."""
    env = Rddl("standalone/Epidemic", 0)

    def reward(observation: Blocks, action: Blocks, following: Blocks) -> NDArray:
        harm = 1000 * observation["D"].sum(axis=1) + 500 * (observation["H"].sum(axis=1) - 0.05).clip(0)
        measures = 0.05 * action["vaccinate"].sum(axis=1) + 0.5 * action["distancing"][:, 0]
        return -harm - measures - action["close_schools"][:, 0]

    def rule(observation: Blocks) -> dict:
        exposed = observation["S"].mean()
        return {"vaccinate": observation["S"], "distancing": exposed > 0.1, "close_schools": exposed > 0.6}

    return Problem(env, 60, reference=memoryless(env, rule), reward=reward)


def navigation(seed: int) -> Problem:
    """A noisy walk to a goal, past two zones that slow it to a halt."""
    env, goal = Rddl("standalone/Navigation", 0), np.array([8, 9])

    def reward(observation: Blocks, action: Blocks, following: Blocks) -> NDArray:
        return -np.linalg.norm(observation["location"] - goal, axis=1)

    def rule(observation: Blocks) -> dict:
        place = observation["location"]
        return {"move": [1, 0.3] if place[0] < 6 else goal - place}

    return Problem(env, 40, reference=memoryless(env, rule), reward=reward)


def bicycle(seed: int) -> Problem:
    """Two seconds of keeping a bicycle up, by steering into its fall."""
    env = Rddl("physics/Bicycle", 0)

    def fell(observation: Blocks, action: Blocks, following: Blocks) -> NDArray:
        return np.abs(following["omega"][:, 0]) > np.radians(12)

    def reward(observation: Blocks, action: Blocks, following: Blocks) -> NDArray:
        return 1.0 - fell(observation, action, observation)

    def rule(observation: Blocks) -> dict:
        steer = 4 * observation["omega"] + 1.5 * observation["domega"]
        return {"torque": 15 * (steer - observation["theta"]) - 2 * observation["dtheta"], "disp": 0}

    return Problem(env, 200, reference=memoryless(env, rule), reward=reward, termination=fell)


def aircraft(seed: int) -> Problem:
    """A fixed-wing drone that must climb and bank toward a far point."""
    env = Rddl("standalone/UAV/Continuous", 0)

    def to_go(observation: Blocks) -> NDArray:
        return 50 - np.concatenate([observation[f"pos-{axis}"] for axis in "xyz"], axis=-1)

    def reward(observation: Blocks, action: Blocks, following: Blocks) -> NDArray:
        return -np.linalg.norm(to_go(observation), axis=1)

    def rule(observation: Blocks) -> dict:
        east, north, up = to_go(observation)
        bank = np.arctan((np.arctan2(north, east) - observation["psi"]) * observation["vel"] / 9.8)
        pitch = np.arcsin(np.clip(up / np.hypot(east, north), -1, 1))
        roll, climb = 10 * (bank - observation["phi"]), 10 * (pitch - observation["theta"])
        return {"set-acc": 1, "set-phi": roll, "set-theta": climb}

    return Problem(env, 120, reference=memoryless(env, rule), reward=reward)


def paddle(seed: int) -> Problem:
    """Pong against a wall. A ball that is missed flies off, and costs more at every step."""
    env = Rddl("arcade/Pong", 0)

    def reward(observation: Blocks, action: Blocks, following: Blocks) -> NDArray:
        return -observation["ball-x"][:, 0]

    def rule(observation: Blocks) -> dict:
        across, speed = observation["ball-x"], observation["vel-x"]
        landing = observation["ball-y"] + observation["vel-y"] * (1 - np.sign(speed) * across) / np.abs(speed)
        return {"move": (1 - np.abs(landing % 2 - 1) - 0.1 - observation["paddle-y"]) / 0.04}

    return Problem(env, 160, reference=memoryless(env, rule), reward=reward)


FAMILIES = families(
    reservoir,
    power,
    shipments,
    epidemic,
    navigation,
    bicycle,
    aircraft,
    paddle,
    packages=("pyRDDLGym", "rddlrepository"),
)
