"""Series, pairing by time, and the choice of training rows."""

from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toruscast.circular.angles import Angles
from toruscast.data.observations import Pairs, Series, as_datetime, as_instant
from toruscast.data.pairing import pair, tolerance
from toruscast.errors import InputError
from toruscast.models.options import FitOptions
from toruscast.models.training import prepare

START = np.datetime64("2020-01-01T00:00:00")
HOUR = timedelta(hours=1)
seeded = settings(derandomize=True, deadline=None, max_examples=200)


def series_at(minutes, incomplete=()):
    """Each row's phi is its minute in ten-thousandths, so that a pair shows where it came from."""
    minutes = np.array(minutes, dtype=int)
    theta = np.where(np.isin(minutes, list(incomplete)), np.nan, minutes % 7 / 7)
    return Series(START + minutes * 60, Angles(minutes / 1e4, theta))


def paired_minutes(pairs):
    return [(round(x * 1e4), round(y * 1e4)) for x, y in zip(pairs.x.phi, pairs.y.phi, strict=True)]


def nearest_by_search(minutes, target, within):
    close = [minute for minute in minutes if abs(minute - target) <= within]
    return min(close, key=lambda minute: (abs(minute - target), minute), default=None)


@st.composite
def gappy_minutes(draw):
    steps = draw(st.lists(st.sampled_from([1, 5, 10, 30, 55, 60, 60, 60, 180]), max_size=70))
    minutes = np.cumsum(steps, dtype=int).tolist()
    return minutes, {minute for minute in minutes if draw(st.integers(0, 5)) == 0}


@seeded
@given(gappy_minutes(), st.sampled_from([10, 60, 90, 360, 1440]), st.none() | st.integers(0, 23))
def test_pairs_agree_with_a_search_of_every_row(rows, lead, issue_hour):
    minutes, incomplete = rows
    complete = [minute for minute in minutes if minute not in incomplete]
    issued = complete
    if issue_hour is not None:
        daily = (nearest_by_search(complete, 1440 * day + 60 * issue_hour, 30) for day in range(10))
        issued = [minute for minute in daily if minute is not None]
    expected = [(m, nearest_by_search(complete, m + lead, min(lead / 12, 30))) for m in issued]
    expected = [(x, y) for x, y in expected if y is not None]

    pairs = pair(series_at(minutes, incomplete), timedelta(minutes=lead), issue_hour=issue_hour)

    assert paired_minutes(pairs) == expected
    assert pairs.time.tolist() == [(START + 60 * x).item() for x, _ in expected]


def test_a_gap_leaves_rows_unpaired_and_does_not_shift_them():
    assert paired_minutes(pair(series_at([0, 60, 240, 300]), HOUR)) == [(0, 60), (240, 300)]


def test_the_row_before_midnight_can_issue_the_forecast_of_hour_zero():
    pairs = pair(series_at([1430, 1490, 1790]), 6 * HOUR, issue_hour=0)
    assert paired_minutes(pairs) == [(1430, 1790)]


@pytest.mark.parametrize(("hours", "minutes"), [(1, 5), (3, 15), (6, 30), (48, 30)])
def test_the_tolerance_is_small_against_the_lead(hours, minutes):
    assert tolerance(hours * HOUR) == timedelta(minutes=minutes)


@pytest.mark.parametrize("minutes", [[60, 0], [0, 0]])
def test_a_series_must_rise_in_time(minutes):
    with pytest.raises(InputError, match="rise strictly"):
        series_at(minutes)


def test_columns_must_be_of_one_length():
    two, three = Angles(np.zeros(2), np.zeros(2)), Angles(np.zeros(3), np.zeros(3))
    with pytest.raises(InputError, match="differ in length"):
        Series(START + np.arange(2), two, {"wind_speed": np.zeros(3)})
    with pytest.raises(InputError, match="differ in length"):
        Pairs(two, three)


def test_a_period_includes_its_start_and_not_its_end():
    period = series_at([0, 60, 120, 180]).between(START + 3600, START + 3 * 3600)
    assert period.time.tolist() == [datetime(2020, 1, 1, 1), datetime(2020, 1, 1, 2)]


def test_an_instant_is_the_same_in_any_zone():
    moment = datetime(1960, 6, 1, 14, tzinfo=timezone(2 * HOUR))
    assert as_instant(moment) == np.datetime64("1960-06-01T12:00:00")
    assert as_datetime(as_instant(moment)) == moment


def test_training_pairs_lie_wholly_within_the_period():
    start, end = datetime(2020, 1, 1, 5, tzinfo=UTC), datetime(2020, 1, 1, 20, tzinfo=UTC)
    options = FitOptions(lead=2 * HOUR, start=start, end=end)
    training = prepare(series_at(range(0, 1440, 60)), options)
    assert paired_minutes(training.pairs) == [(60 * h, 60 * h + 120) for h in range(5, 18)]


def test_incomplete_pairs_are_not_trained_on():
    x = Angles(np.arange(10) / 2, np.arange(10) / 3)
    y = Angles(np.where(np.arange(10) == 4, np.nan, 1), np.ones(10))
    assert prepare(Pairs(x, y), FitOptions()).pairs.x.phi.tolist() == np.delete(x.phi, 4).tolist()


DAY = range(0, 1440, 60)
VARIED = Angles(np.arange(10) / 2, np.arange(10) / 3)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (series_at(DAY), {}, "lead: a series"),
        (series_at(DAY), {"lead": HOUR / 2}, "multiple of the data's time step"),
        (series_at(DAY, incomplete=DAY), {"lead": HOUR, "model": "mobius"}, "only phi"),
        (series_at([]), {"lead": HOUR}, "no complete row"),
        (series_at(DAY), {"lead": HOUR, "start": datetime(2021, 1, 1)}, "between start and end"),
        (series_at(DAY), {"lead": 20 * HOUR}, "Too few rows: there are 4"),
        (Pairs(VARIED, VARIED), {"issue_hour": 6}, "pairs have no times"),
        (Pairs(Angles(VARIED.phi * 70, VARIED.theta), VARIED), {}, "look like degrees"),
        (Pairs(Angles(VARIED.phi, np.tile([0, 2 * np.pi], 5)), VARIED), {}, "theta is constant"),
    ],
)
def test_data_that_cannot_be_fitted_is_refused_with_its_cause(data, options, cause):
    with pytest.raises(InputError, match=cause):
        prepare(data, FitOptions(**options))
