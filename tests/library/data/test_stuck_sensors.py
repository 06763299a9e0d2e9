from itertools import groupby

import numpy as np
import pytest

from toruscast.circular.angles import Angles
from toruscast.data.observations import Series
from toruscast.data.stuck_sensors import stuck_runs, without_stuck


def wind(hours, degrees):
    time = np.datetime64("2024-01-01", "s") + (np.array(hours) * 3600).astype(int)
    return Series(time, Angles.from_degrees(np.arange(len(time)) % 359, degrees))


@pytest.mark.parametrize(("repeats", "stuck"), [(36, False), (37, True)])
def test_a_run_is_stuck_from_36_hours_on(repeats, stuck):
    series = wind(range(repeats + 2), [10, *[123] * repeats, 20])
    cleaned = without_stuck(series)
    assert np.isnan(cleaned.angles.theta).tolist() == [False, *[stuck] * repeats, False]
    assert not np.isnan([*cleaned.angles.phi, *series.angles.theta]).any()


def test_time_counts_and_not_rows_or_gaps():
    assert stuck_runs(wind(np.arange(100) / 6, [120] * 100)) == []
    assert stuck_runs(wind([0, 1, 500, 501], [120] * 4)) == []
    assert stuck_runs(wind([], [])) == []


@pytest.mark.parametrize("seed", range(10))
def test_it_agrees_with_a_plain_loop(seed):
    rng = np.random.default_rng(seed)
    hours = np.cumsum(rng.choice([1, 1, 1, 3, 20], 400))
    degrees = np.repeat(rng.choice([0.0, 90, 180], 400), rng.integers(1, 16, 400))[:400]
    degrees[rng.random(400) < 0.1] = np.nan
    expected = np.isnan(degrees)
    for _, group in groupby(np.flatnonzero(~expected), key=degrees.__getitem__):
        run = list(group)
        expected[run] = sum(min(step, 6) for step in np.diff(hours[run])) >= 36
    assert np.array_equal(np.isnan(without_stuck(wind(hours, degrees)).angles.theta), expected)
