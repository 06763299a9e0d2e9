from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toruscast import Angles, InputError
from toruscast.data.guidance import Guidance

START = np.datetime64("2024-01-01T00:00:00")


def hours(values):
    return START + (np.array(values, float) * 3600).astype("timedelta64[s]")


def wind_runs(rows, speed=None):
    """From rows of issue hour, known hour, valid hour and degrees."""
    issued, known, valid, degrees = np.array(rows, float).reshape(-1, 4).T
    angles = Angles.from_degrees(np.full(len(valid), np.nan), degrees)
    covariates = {} if speed is None else {"wind_speed": np.array(speed, float)}
    return Guidance(hours(issued), hours(known), hours(valid), angles, covariates)


def raw(guidance, hour, lead):
    return np.degrees(guidance.raw(1, hours([hour]), timedelta(hours=lead)))[0]


def test_a_run_is_interpolated_across_north_on_the_circle():
    assert raw(wind_runs([(0, 0, 0, 350), (0, 0, 6, 20)]), 0, 3) == pytest.approx(5)


def test_a_run_with_speeds_is_interpolated_as_a_vector():
    guidance = wind_runs([(0, 0, 0, 0), (0, 0, 6, 90)], speed=[3, 4])
    assert raw(guidance, 0, 3) == pytest.approx(np.degrees(np.arctan2(4, 3)))


def test_nothing_is_made_up_beyond_a_run_or_across_a_long_gap():
    guidance = wind_runs([(0, 0, 3, 10), (0, 0, 6, 20), (0, 0, 30, 30)])
    assert np.isnan([raw(guidance, 0, lead) for lead in (2, 7, 31)]).all()
    assert np.isnan(guidance.raw(0, hours([0]), timedelta(hours=3))).all()


@settings(derandomize=True, deadline=None)
@given(
    st.dictionaries(st.integers(0, 30), st.tuples(*[st.integers(0, 12)] * 3), max_size=8),
    st.integers(0, 45),
    st.integers(1, 12),
)
def test_the_raw_forecast_is_that_of_the_newest_run_known_that_reaches(runs, now, lead):
    rows, usable = [], []
    for issued, (delay, first, length) in sorted(runs.items()):
        valid = range(issued + first, issued + first + length + 1)
        rows += [(issued, issued + delay, hour, issued + 1) for hour in valid]
        usable += [issued + 1] * (issued + delay <= now and now + lead in valid)
    np.testing.assert_allclose(raw(wind_runs(rows), now, lead), max(usable, default=np.nan))


def test_rows_out_of_order_are_refused():
    with pytest.raises(InputError, match="in order"):
        wind_runs([(0, 0, 6, 10), (0, 0, 3, 20)])
