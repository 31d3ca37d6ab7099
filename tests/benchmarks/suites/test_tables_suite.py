import pytest

from benchmarks.suites.records.orders import play_orders
from benchmarks.suites.tables import advise_many, replay_orders


def test_a_replay_is_scored_on_the_days_of_the_python_agent_and_earns_about_the_same():
    ours, theirs = (play("store 2", 1000, days=10) for play in (replay_orders, play_orders))
    assert ours["rule"] == theirs["rule"]
    assert ours["profit"] == pytest.approx(theirs["profit"], rel=0.03)


@pytest.mark.slow
def test_the_command_is_measured_at_two_sizes():
    values = advise_many(1000, counts=(1, 3), days=30)
    assert 0 < values["few report"] < values["many report"]
    assert 20 < values["many memory"] < 2000
