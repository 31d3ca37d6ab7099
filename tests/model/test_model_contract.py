"""What every model owes the agent, and what the agent owes a model."""

from copy import copy

import GPy
import numpy as np
import pytest
from gymnasium.spaces import Dict, Discrete
from toy_problems import UNIT, bandit, documented, peak, play, random_steps

from ondemand_agent import GaussianProcess, Learned, OnDemandAgent
from ondemand_agent.model.protocol import Data, InputRoles
from ondemand_envs import Multiset

Ridge = documented("Ridge")
MODELS = {
    "ours": GaussianProcess(),
    "rbf": GaussianProcess(kernel=lambda d: GPy.kern.RBF(d, ARD=True)),
    "sum": GaussianProcess(
        lambda d: GPy.kern.Matern32(d) * GPy.kern.Bias(d) + GPy.kern.Linear(d) + GPy.kern.White(d, 0.01)
    ),
    "ridge": Ridge(),
}


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param]


def data(count):
    rng = np.random.default_rng(0)
    x, noise = np.split(rng.uniform(-0.5, 0.5, (count, 5)), [2], axis=1)
    return Data(
        x, truth(x) + 0.2 * noise, np.ones(count), InputRoles.plain(np.array([False, True])), np.zeros(2), np.ones(2)
    )


def truth(x):
    return np.column_stack([3 * x[:, 0], 4 * x[:, 1] ** 2, x[:, 0] - x[:, 1]])


def test_a_belief_predicts_well_and_is_less_sure_far_from_the_data(model):
    belief, near = model.fit(data(60), None), np.random.default_rng(1).uniform(-0.4, 0.4, (7, 2))
    mean, sd = belief.predict(near)
    assert mean.shape == sd.shape == (7, 3)
    assert mean == pytest.approx(truth(near), abs=0.15)
    assert (belief.predict(near + 3)[1] > 2 * sd).all()


def test_a_fit_leaves_the_previous_belief_as_it_was(model):
    earlier, x = model.fit(data(1), None), data(3).x
    for count in (5, 6, 30):
        before = earlier.predict(x)
        later = model.fit(data(count), earlier)
        np.testing.assert_array_equal(earlier.predict(x), before)
        assert not np.array_equal(later.predict(x), before)
        earlier = later


def test_it_finds_a_peak_as_the_model_of_the_reward(model):
    assert np.median(play(bandit(reward=Learned(model=model), horizon=16), 0, peak, 16)[-3:]) == pytest.approx(
        0.7, abs=0.1
    )


def test_forecasts_have_the_noise_that_the_errors_show(model):
    rng, agent = np.random.default_rng(0), OnDemandAgent(UNIT, UNIT, transition=Learned(model=model), seed=0)
    agent.learn_from(random_steps(0.5, UNIT, lambda o, a: (0, rng.normal(0.3 + 0.4 * a, 0.05)), 80))
    forecast = agent.forecast(0.5, 0.5).next_observation
    assert forecast.mean == pytest.approx(0.5, abs=0.02)
    assert forecast.high - forecast.low == pytest.approx(2 * 1.645 * 0.05, rel=0.35)


def test_it_serves_every_kind_of_block_and_a_baseline(model):
    space = Dict(bag=Multiset((3,), 9), level=UNIT, mood=Discrete(3), seed=0)
    learned = Learned(model=model)
    agent = OnDemandAgent(space, UNIT, transition=learned, reward=learned, baseline=lambda o: 0.5, horizon=6, seed=0)
    assert all(action in UNIT for action in play(agent, space.sample(), lambda o, a: (a, space.sample()), 6))


def test_a_fixed_parameter_of_a_kernel_stays_and_the_users_own_object_is_not_fitted():
    kernel = GPy.kern.RBF(2, variance=3.0, lengthscale=0.7)
    kernel.lengthscale.fix()
    fitted = GaussianProcess(lambda d: kernel).fit(data(40), None).kernel.kernel
    assert (fitted.lengthscale, kernel.variance) == (0.7, 3.0)
    assert fitted.variance != 3.0


class Answers:
    def __init__(self, answer, copies=True):
        self.predict, self.copies = answer, copies

    def fit(self, data, previous):
        return copy(self) if self.copies else self


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Ridge, r"Pass GaussianProcess\(\)"),
        (lambda: GaussianProcess(GPy.kern.RBF(1)), "Pass a function from the number of inputs"),
        (lambda: GaussianProcess(lambda d: "rbf"), "Return a GPy kernel"),
        (lambda: GaussianProcess(lambda d: GPy.kern.RBF(1, active_dims=[d])), "count active_dims from 0"),
        (lambda: Answers(lambda x: (x[:, :1], x[:, :1] ** 2), copies=False), "Return a new object"),
        (lambda: Answers(lambda x: (x[:, :1], -1 - x[:, :1] ** 2)), "negative sd"),
        (lambda: Answers(None), "Return an object with a method predict"),
        (lambda: Answers(lambda x: x[:, :1]), r"Return \(mean, sd\)"),
        (lambda: Answers(lambda x: (x[:, :1], x[:, 0])), r"Return \(mean, sd\)"),
        (lambda: Answers(lambda x: (x[:, :1] * np.nan, x[:, :1])), "finite numbers"),
    ],
)
def test_a_wrong_model_is_named_with_the_remedy(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        play(bandit(reward=Learned(model=make())), 0, peak, 2)
