from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from toruscast.data.examples import example_guidance, example_series
from toruscast.live import latest_forecast
from toruscast.models.fitting import fit
from toruscast.models.options import FitOptions

HOUR = np.timedelta64(3600, "s")
WEATHER = example_series(25, seed=2)
RUNS = example_guidance(WEATHER)
STATION = replace(WEATHER, guidance={"ecmwf": RUNS})
END = WEATHER.time[-1]


@pytest.fixture(scope="module")
def models():
    return [fit(STATION, FitOptions(lead=timedelta(hours=6), model="anchored"))]


@pytest.mark.parametrize(
    ("hours_on", "issued_hours_on", "alone"),
    [
        (0.5, 0, ()),
        (3, 0, ()),
        (3.5, 3, ("phi", "theta")),
        (30.5, 30, ("phi", "theta")),
        (999, 0, ()),
    ],
)
def test_the_runs_take_over_from_a_silent_station(models, hours_on, issued_hours_on, alone):
    now = END + np.timedelta64(int(3600 * hours_on), "s")
    latest = latest_forecast(models, STATION, now=now)
    assert latest.complete.time == END + issued_hours_on * HOUR
    assert latest.complete.from_runs_alone == alone
    assert latest.late == (("ecmwf",) if hours_on == 30.5 else ())
    # Until the moment that it names, the clock alone changes nothing.
    assert latest.changes_at is None or latest.changes_at > now
    unchanged = latest_forecast(models, STATION, now=(latest.changes_at or now + 999 * HOUR) - 1)
    assert (unchanged.complete.time, unchanged.late) == (latest.complete.time, latest.late)
    np.testing.assert_array_equal(unchanged.complete.angles, latest.complete.angles)


def test_in_a_replay_the_newest_run_stands_for_the_present(models):
    cut_off = STATION.between(None, END - 20 * HOUR)
    forecast = latest_forecast(models, cut_off, now=END + 999 * HOUR).complete
    assert (forecast.time, forecast.runs["ecmwf"][0]) == (RUNS.known[-1], RUNS.issued[-1])


@pytest.mark.parametrize("seed", range(8))
def test_nothing_that_is_known_later_changes_the_forecast(models, seed):
    rng = np.random.default_rng(seed)
    now = END - np.timedelta64(rng.integers(200 * 3600), "s")
    station = STATION.take((STATION.time > now) | (STATION.time < now - rng.integers(8) * HOUR))
    then = replace(station.between(None, now + 1), guidance={"ecmwf": RUNS.take(RUNS.known <= now)})
    whole, expected = (latest_forecast(models, each, now=now).complete for each in (station, then))
    assert whole.time == expected.time
    np.testing.assert_allclose([whole.angles, whole.arcs], [expected.angles, expected.arcs])
