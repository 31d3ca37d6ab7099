import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ondemand_agent.data.rows import RowBuffer


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 12), max_size=20))
def test_rows_act_as_a_list_and_no_earlier_view_changes(places):
    rows, expected, views = RowBuffer(np.zeros((0, 2))), [], []
    for value, wanted in enumerate(places):
        place = min(wanted, len(expected))
        rows.put(place, np.array([value, -value]))
        expected = [*expected[:place], [value, -value], *expected[place + 1 :]]
        views.append((rows.view(), expected))
    assert all(view.tolist() == then for view, then in views)
