import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from toruscast.data.as_of import latest

values = st.one_of(st.just(np.nan), st.floats(-9, 9))


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(st.integers(0, 50), values), st.integers(-5, 60), st.integers(0, 20))
def test_the_latest_value_is_the_last_known_one_that_is_fresh(rows, moment, max_age):
    times = sorted(rows)
    fresh = [rows[t] for t in times if moment - max_age <= t <= moment and rows[t] == rows[t]]
    found = latest(
        np.array(times, np.int64), np.array([rows[t] for t in times]), np.array([moment]), max_age
    )
    np.testing.assert_equal(found, fresh[-1:] or [np.nan])
