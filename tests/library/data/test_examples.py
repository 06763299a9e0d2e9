from datetime import UTC, datetime, timedelta

import numpy as np

from toruscast.circular.angles import difference
from toruscast.data.examples import (
    example_guidance,
    example_ndbc,
    example_neighbour,
    example_series,
)
from toruscast.data.pairing import pair
from toruscast.io import read_file


def test_the_seed_decides_the_example():
    assert example_ndbc(5, seed=1) == example_ndbc(5, seed=1) != example_ndbc(5, seed=2)


def test_the_example_ends_on_a_complete_row_at_the_hour_asked_for():
    series = example_series(days=2, end=datetime(2021, 3, 4, 5, 59, tzinfo=UTC))
    assert series.time[-1] == np.datetime64("2021-03-04T05:00:00")
    assert series.angles.complete[-1]


def test_the_file_says_that_it_is_generated_and_reads_back_as_the_series():
    content, series = example_ndbc(), example_series()
    read = read_file(content).data
    assert content.startswith(b"# Generated")
    np.testing.assert_array_equal(read.time, series.time)
    np.testing.assert_array_equal(read.angles, series.angles)
    for name, values in series.covariates.items():
        np.testing.assert_allclose(read.covariates[name], values)


def test_the_example_behaves_like_a_buoy():
    series = example_series(days=365)
    assert 0.97 * 8760 < series.angles.complete.sum() < len(series) < 8760

    pairs = pair(series, timedelta(hours=6))
    wave_turn, wind_turn = (difference(y, x) for x, y in zip(pairs.x, pairs.y, strict=True))
    assert np.abs(wave_turn).mean() < np.abs(wind_turn).mean() < np.radians(45)
    assert np.corrcoef(wave_turn, np.sin(pairs.x.theta - pairs.x.phi))[0, 1] > 0.2
    speed = series.covariates["wind_speed"][np.searchsorted(series.time, pairs.time)]
    assert np.abs(wind_turn[speed < 4]).mean() > 2 * np.abs(wind_turn[speed > 10]).mean()


def test_example_runs_lose_to_persistence_at_first_and_then_win():
    series = example_series(days=60)
    runs = example_guidance(series)

    def errors(hours):
        pairs = pair(series, lead := timedelta(hours=hours))
        forecasts = (runs.raw(1, pairs.time, lead), pairs.x.theta)
        return [np.nanmean(np.abs(difference(angle, pairs.y.theta))) for angle in forecasts]

    (run_soon, persistence_soon), (run_later, persistence_later) = errors(1), errors(48)
    assert persistence_soon < run_soon < run_later < persistence_later / 2
    assert not np.isnan([runs.raw(a, series.time[-1:], timedelta(hours=48)) for a in (0, 1)]).any()


def test_the_example_neighbour_tells_how_the_wind_will_turn():
    series = example_series(days=60)
    wind, upwind = series.angles.theta, example_neighbour(series).angles.theta
    turn, offset = np.sin(wind[6:] - wind[:-6]), np.sin(upwind - wind)[:-6]
    assert np.corrcoef(turn, offset)[0, 1] > 0.4
