import math
import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toruscast.data.limits import MAX_ROWS
from toruscast.data.merging import merge
from toruscast.errors import InputError, TooLargeError
from toruscast.io import Quality, load_angles, load_pairs, load_series, require_dataset
from toruscast.records import PerAngle

seeded = settings(derandomize=True, deadline=None)


def hours(*numbers):
    return [f"{datetime(2020, 1, 1) + timedelta(hours=n):%Y-%m-%dT%H:%M:%S}Z" for n in numbers]


def series_of(time, phi=None, theta=None, covariates=None, **options):
    filler = [100] * len(time)
    options = {"units": "degrees", **options}
    return load_series(time, phi or filler, theta or filler, covariates, **options)


def degrees(radians):
    return [None if math.isnan(angle) else round(math.degrees(angle), 6) for angle in radians]


def utc(loaded):
    return loaded.data.time.astype(str).tolist()


@pytest.mark.parametrize("repeats", [1, 100])
def test_angles_become_radians_within_one_turn(repeats):
    sent = [0, 360, -10, 350, 99, -1e-15, 90.0] * repeats
    phi = load_angles(sent, sent, units="degrees").phi
    assert degrees(phi) == [0, 0, 350, 350, 99, 0, 90] * repeats
    assert phi[2] == phi[3]


@seeded
@given(st.sampled_from([("degrees", 360), ("radians", math.tau)]), st.floats(-1, 1))
def test_one_row_gives_the_same_bits_as_a_long_list_or_an_array(unit, share):
    units, turn = unit
    sent = ([share * turn], [share * turn] * 100, np.array([share * turn]))
    (angle,) = {load_angles(values, values, units=units).phi[0] for values in sent}
    assert 0 <= angle < math.tau
    assert math.remainder(angle - share * math.tau, math.tau) == pytest.approx(0, abs=1e-12)


def test_going_to_is_turned_round():
    directions = PerAngle(phi="to", theta="from")
    angles = load_angles([90, 180, 350], [90, 180, 350], units="degrees", directions=directions)
    assert (degrees(angles.phi), degrees(angles.theta)) == ([270, 0, 170], [90, 180, 350])


@pytest.mark.parametrize(
    "sent",
    [
        [10, None],
        np.array([10, np.nan]),
        np.ma.array([10, 999], mask=[0, 1]),
        pd.Series([10, None]),
    ],
)
def test_each_container_has_its_way_to_say_missing(sent):
    assert degrees(load_angles(sent, [1, 2], units="degrees").phi) == [10, None]


@pytest.mark.parametrize("rows", [2, 200])
@pytest.mark.parametrize(
    "bad", [math.nan, math.inf, 10**400, True, False, "5", [1], 999, -9999, 511]
)
def test_a_bad_value_is_refused_by_its_row(bad, rows):
    with pytest.raises(InputError, match=rf"x\.theta\[{rows - 1}\]: .*send null"):
        load_angles([5] * rows, [5] * (rows - 1) + [bad], units="degrees")


def test_degrees_declared_as_radians_are_refused():
    with pytest.raises(InputError, match="look like degrees"):
        load_angles([350, 10], [1, 2], units="radians")


def test_a_rounded_full_turn_passes_as_radians():
    assert load_angles([6.2832], [0], units="radians").phi[0] == pytest.approx(0, abs=1e-4)


def test_radians_declared_as_degrees_are_refused_for_a_dataset_only():
    loaded = load_pairs([1, 6.2], [-3, 2], [0.5, 4], [3, 3], units="degrees")
    assert loaded.quality.rows == 2
    with pytest.raises(InputError, match="look like radians"):
        require_dataset(loaded)


def test_degrees_on_both_sides_of_north_do_not_look_like_radians():
    assert not load_pairs([359, 1], [358, 2], [1, 2], [3, 357], units="degrees").like_radians


def test_one_column_in_radians_among_degrees_is_pointed_out():
    loaded = series_of(hours(*range(40)), theta=list(np.linspace(0, 6, 40)))
    assert "theta was taken as degrees" in loaded.quality.notes[0]


def test_columns_of_unequal_length_are_named():
    with pytest.raises(InputError, match=r"y\.phi: its length is 1, but that of x\.phi is 2"):
        load_pairs([1, 2], [1, 2], [1], [1, 2], units="radians")
    with pytest.raises(InputError, match=r"covariates\.wind_speed: its length"):
        series_of(hours(0, 1), covariates={"wind_speed": [1]})


@pytest.mark.parametrize("theta", [None, [None] * 3])
def test_a_series_may_have_one_direction(theta):
    loaded = load_series(hours(0, 1, 2), [10, None, 30], theta, units="degrees")
    require_dataset(loaded)
    assert loaded.data.measured == ("phi",)
    assert (loaded.quality.rows, loaded.quality.left_out) == (2, {"missing": 1})
    assert degrees(load_angles(None, [10, 20], units="degrees").phi) == [None, None]


def test_two_directions_need_not_share_a_time_but_one_must_be_valid():
    require_dataset(series_of(hours(0, 1), [10, None], [None, 20]))
    with pytest.raises(InputError, match=r"theta \(wind direction\) is never valid"):
        require_dataset(load_series(hours(0, 1), theta=[None, None], units="degrees"))
    with pytest.raises(InputError, match="neither phi nor theta"):
        require_dataset(load_series(hours(0), units="degrees"))


def test_times_under_a_second_apart_are_refused():
    with pytest.raises(InputError, match=r"time\[1\].*under a second"):
        series_of(["2020-01-01T00:00:00.25Z", "2020-01-01T00:00:00.75Z"])
    with pytest.raises(InputError, match="under a second"):
        series_of(np.array(["2020-01-01T00:00:00", "2020-01-01T00:00:00.5"], "datetime64[ms]"))
    assert len(series_of(["2020-01-01T00:00:00.5Z", "2020-01-01T01:00:00.50+01:00"]).data) == 1


def test_calm_wind_and_flat_sea_have_no_direction():
    covariates = {"wind_speed": [0, 5, 5], "wave_height": [1, 0, 1]}
    loaded = series_of(hours(0, 1, 2), [10, 0, 30], [0, 50, 60], covariates)
    assert degrees(loaded.data.angles.phi) == [10, None, 30]
    assert degrees(loaded.data.angles.theta) == [None, 50, 60]
    assert loaded.quality.left_out == {"calm": 1, "dead_sensor": 1}
    assert Quality.model_validate_json(loaded.quality.model_dump_json()) == loaded.quality


@pytest.mark.parametrize(
    ("name", "value"), [("wind_speed", 99), ("wind_speed", -1), ("pressure", 9999), ("tide", -999)]
)
def test_a_filler_in_a_covariate_is_refused(name, value):
    with pytest.raises(InputError, match=rf"covariates\.{name}\[0\].*send null"):
        series_of(hours(0), covariates={name: [value]})


def test_opposed_directions_are_pointed_out_until_they_are_declared():
    time, wind = hours(*range(12)), [10 * n for n in range(12)]
    waves = [angle + 175 for angle in wind]
    assert "close to 180°" in series_of(time, waves, wind).quality.notes[0]
    declared = series_of(time, waves, wind, phi_direction="to")
    assert (declared.quality.notes, declared.quality.mean_offset_degrees) == ([], -5)
    assert (declared.directions.phi, declared.directions.theta) == ("to", "from")


@pytest.mark.parametrize(
    "stamp",
    [
        "2020-06-01T12:00:00Z",
        "2020-06-01T12:00:00.000Z",
        "2020-06-01 12:00",
        "2020-06-01T14:00:00+02:00",
        "2020-06-01T06:30:00.4-05:30",
        datetime(2020, 6, 1, 12),
        datetime(2020, 6, 1, 13, tzinfo=timezone(timedelta(hours=1))),
    ],
)
def test_times_are_converted_to_utc_alone_and_among_others(stamp):
    assert utc(series_of([stamp])) == ["2020-06-01T12:00:00"]
    assert utc(series_of([*hours(0), stamp])) == ["2020-01-01T00:00:00", "2020-06-01T12:00:00"]


def test_a_zone_applies_only_to_times_without_an_offset():
    time = ["2020-01-01T12:00", "2020-07-01T12:00", "2020-08-01T12:00Z"]
    expected = ["2020-01-01T11:00:00", "2020-07-01T10:00:00", "2020-08-01T12:00:00"]
    assert utc(series_of(time, timezone="Europe/Oslo")) == expected
    assert utc(series_of(time[:1], timezone="-03:30")) == ["2020-01-01T15:30:00"]


@pytest.mark.parametrize("step", [1, -1])
def test_the_hour_that_the_clocks_repeat_is_told_apart_by_order(step):
    time = [f"2020-10-25T0{hour}:30" for hour in (1, 2, 2, 3)]
    loaded = series_of(time[::step], [10, 20, 30, 40][::step], timezone="Europe/Oslo")
    assert [stamp[11:13] for stamp in utc(loaded)] == ["23", "00", "01", "02"]
    assert degrees(loaded.data.angles.phi) == [10, 20, 30, 40]


@pytest.mark.parametrize(
    ("stamp", "zone", "cause"),
    [
        ("2020-03-29T02:30", "Europe/Oslo", "does not exist"),
        ("2020-10-25T02:30", "Europe/Oslo", "came twice"),
        ("2020-01-01T02:30", "Europe/Atlantis", "not a known zone"),
        ("2020-01-01T02:30", "../zone", "not a known zone"),
        ("9999-12-31T23:00", "America/Lima", "in the future"),
        ("0001-01-01T00:00:00Z", None, "before the year 1700"),
        ("2020-02-30T00:00:00Z", None, r"time\[0\].* is not a time"),
        ("01/02/2020", None, "ISO 8601"),
        (1600000000, None, "ISO 8601"),
        (None, None, "ISO 8601"),
    ],
)
def test_a_bad_time_is_refused_with_its_cause(stamp, zone, cause):
    with pytest.raises(InputError, match=cause):
        series_of([stamp], timezone=zone)


def test_an_observation_may_be_up_to_an_hour_ahead():
    now = datetime.now(UTC)
    assert series_of([now + timedelta(minutes=55)]).quality.rows == 1
    with pytest.raises(InputError, match=r"time\[1\].*more than an hour in the future"):
        series_of([now, now + timedelta(minutes=65)])


def test_input_past_a_limit_is_refused():
    column = np.broadcast_to(1.0, MAX_ROWS + 1)
    with pytest.raises(TooLargeError, match="4,000,000 rows"):
        load_pairs(column, column, column, column, units="radians")
    with pytest.raises(TooLargeError, match="limit is 16"):
        series_of(hours(0), covariates={f"c{n}": [1] for n in range(17)})


def test_loading_lists_does_not_import_pandas():
    script = (
        "import sys, toruscast.io as loading;"
        "loading.load_series(['2020-01-01T01:00+01:00'], [1], [2], units='degrees');"
        "print('pandas' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


value = st.sampled_from([None, 10, 20, 30])
sent_rows = st.lists(st.tuples(st.integers(0, 6), value, value, value), max_size=14)


def load_rows(rows):
    hour, phi, theta, tide = ([row[i] for row in rows] for i in range(4))
    covariates = {"tide": tide} if any(tide) else {}
    return load_series(hours(*hour), phi, theta, covariates, units="degrees")


def replay(rows):
    known = {}
    for hour, *values in rows:
        before = known.get(hour, [None] * 3)
        known[hour] = [new or old for old, new in zip(before, values, strict=True)]
    return dict(sorted(known.items()))


def assert_holds(series, expected):
    tide = series.covariates.get("tide", np.full(len(series), np.nan))
    columns = (*map(degrees, series.angles), degrees(np.radians(tide)))
    assert [moment.hour for moment in series.time.tolist()] == list(expected)
    assert [list(row) for row in zip(*columns, strict=True)] == list(expected.values())


@seeded
@given(sent_rows)
def test_the_later_row_wins_but_a_gap_erases_nothing(rows):
    loaded, expected = load_rows(rows), replay(rows)
    assert_holds(loaded.data, expected)
    quality = loaded.quality
    had = [i for i in (0, 1) if any(row[i] for row in expected.values())] or [0]
    assert quality.rows == sum(all(row[i] for i in had) for row in expected.values())
    assert quality.rows_read == len(rows) == quality.rows + sum(quality.left_out.values())
    assert quality.conflicts == sum(
        any(len({row[i] for row in rows if row[0] == hour} - {None}) > 1 for i in (1, 2, 3))
        for hour in expected
    )


@seeded
@given(sent_rows, sent_rows)
def test_merging_equals_sending_everything_at_once_and_can_be_repeated(old, new):
    before, after = replay(old), replay(old + new)
    stored, sent = load_rows(old).data, load_rows(new).data

    merged, counts = merge(stored, sent)

    assert_holds(merged, after)
    assert_holds(stored, before)
    assert counts.added == len(after) - len(before)
    assert counts.changed == sum(after[hour] != before[hour] for hour in before)
    assert counts.added + counts.changed + counts.unchanged == len(sent)
    assert merge(merged, sent)[1].unchanged == len(sent)
