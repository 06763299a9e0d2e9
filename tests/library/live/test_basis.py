from datetime import timedelta

import numpy as np
import pytest

from toruscast.circular.angles import Angles
from toruscast.data.observations import Series
from toruscast.live import choose_basis
from toruscast.live.verification import outcomes

BOTH = ("phi", "theta")
START = np.datetime64("2024-01-01", "s")


def at(minutes):
    return START + np.array(minutes) * np.timedelta64(60, "s")


def station(waves, wind):
    """Each direction is observed at these minutes. Its value in degrees follows the minute."""
    minutes = np.union1d(waves, wind).astype(int)
    phi, theta = (np.where(np.isin(minutes, own), minutes % 359, np.nan) for own in (waves, wind))
    return Series(at(minutes), Angles.from_degrees(phi, theta))


@pytest.mark.parametrize(
    ("waves", "wind", "complete", "survivor"),
    [
        (range(0, 601, 60), range(0, 601, 60), (600, BOTH), None),
        (range(0, 601, 60), range(0, 651, 10), (600, BOTH), None),
        (range(0, 601, 60), range(0, 721, 10), (600, BOTH), (720, ("theta",))),
        (range(0, 661, 60), range(20, 621, 60), (620, BOTH), None),
        (range(0, 601, 60), range(50, 651, 60), (600, BOTH), None),
        (range(0, 781, 60), range(20, 621, 60), (620, BOTH), (780, ("phi",))),
        (range(0, 721, 360), range(180, 721, 360), (540, ("theta",)), (720, ("phi",))),
        ([], range(0, 601, 60), (600, ("theta",)), None),
    ],
    ids=[
        "same stamps",
        "wind more often",
        "waves stopped",
        "wind just after",
        "wind just before",
        "stamped apart and stopped",
        "never together",
        "one direction",
    ],
)
def test_what_is_issued(waves, wind, complete, survivor):
    basis = choose_basis(station(waves, wind), BOTH)
    assert basis.complete == (at(complete[0]), complete[1])
    assert basis.survivor == (survivor and (at(survivor[0]), survivor[1]))


def test_a_direction_that_is_not_forecast_is_no_survivor():
    basis = choose_basis(station(range(0, 601, 60), range(0, 6000, 60)), ("phi",))
    assert (basis.complete, basis.survivor) == ((at(600), ("phi",)), None)


@pytest.mark.parametrize("seed", range(10))
def test_rows_stamped_ahead_change_nothing(seed):
    rng = np.random.default_rng(seed)
    series = station(*(np.cumsum(rng.choice([10, 20, 60, 200], 40)) for _ in BOTH))
    now = at(rng.integers(500, 2000))
    basis = choose_basis(series, BOTH, now)
    expected = choose_basis(series.take(series.time <= now), BOTH)
    assert (basis.complete, basis.survivor) == (expected.complete, expected.survivor)
    assert basis.changes_at == series.time[series.time > now][0]


def test_each_direction_is_verified_a_lead_after_its_own_value():
    series = station(range(0, 181, 60), range(20, 181, 60))
    observed = outcomes(series, at([80, 140, 200]), timedelta(hours=1))
    np.testing.assert_allclose(np.degrees(observed), [[60, 120, 180], [80, 140, np.nan]])
