"""What is exported is read back to the same values, in every format."""

import csv
import io
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
import xarray as xr

from toruscast.circular.angles import Angles
from toruscast.data.conventions import MARINE_LABELS, Described, Labels
from toruscast.data.guidance import ALWAYS, Guidance
from toruscast.data.observations import Pairs, Series
from toruscast.errors import InputError
from toruscast.io import GuidanceOptions, ReadOptions, read_file, read_guidance, require_dataset
from toruscast.io.exports import observations_table, runs_table
from toruscast.io.writing import OutputTable, write_table

FORMATS = pytest.mark.parametrize("format", ["csv", "parquet", "netcdf"])
SEEDS = range(12)
FORMULAS = ["=1+1", "+x", "-2+3", "@SUM(A1)", '=HYPERLINK("a","b")', " =x"]
TEXTS = [*FORMULAS, "'quoted", "'=x", "007", "NA", "a;b|c, d", " two  spaces ", "Tromsø/北", "50%"]
# A reader of other files would take each of these for something else.
NAMES = [*TEXTS, "date", "lat", "station", "hs", "wdir", "phi_qc", "known", "row", "convention"]
NAMES += ["valid_time", "lead_hours", "phi_error", "column_3", "covariate:a"]
START = np.datetime64("2024-01-01", "s")


def directions(rng, rows):
    """Whole degrees, sector numbers, zeros, or any radians; with gaps."""
    kind = rng.integers(4)
    angles = np.radians(rng.integers(0, [360, 7, 1, 1][kind], rows))
    return with_gaps(rng, rng.uniform(0, 2 * np.pi, rows) if kind == 3 else angles)


def with_gaps(rng, values):
    return np.where((rng.random(len(values)) < 0.2) & (np.arange(len(values)) > 0), np.nan, values)


def values(rng, rows):
    angles = [directions(rng, rows), directions(rng, rows)]
    if (lacking := rng.integers(4)) < 2:
        angles[lacking] = np.full(rows, np.nan)
    covariates = {"wind_speed": rng.integers(0, 3, rows) / 3, "pressure": rng.normal(999, 9, rows)}
    for name in rng.choice(NAMES, 4, replace=False).tolist():
        covariates[name] = rng.choice([99, -1, 0.1 + 0.2, rng.normal() * 1e-9], rows)
    return Angles(*angles), {name: with_gaps(rng, each) for name, each in covariates.items()}


def random_series(rng):
    rows = rng.choice([1, 3, 60])
    angles, covariates = values(rng, rows)
    labels = rng.choice([*TEXTS, *MARINE_LABELS.both], 2).tolist()
    return Series(
        START + np.cumsum(rng.integers(1, 7200, rows)),
        angles,
        covariates | {"current_dir": rng.uniform(0, 6, rows), "set": rng.uniform(0, 6, rows)},
        Described.of(Labels(phi=labels[0], theta=labels[1]) if rows > 1 else MARINE_LABELS),
        angle_units={"current_dir": "radians", "set": "radians"},
        latitude=[None, 0.0, -33.123456789][rng.integers(3)],
    )


def assert_same_values(read, written, units):
    # Degrees have twelve decimals, as in every answer.
    np.testing.assert_allclose(
        read.angles, written.angles, rtol=0, atol=1e-14 * (units == "degrees")
    )
    assert read.covariates.keys() == written.covariates.keys()
    for name, each in written.covariates.items():
        in_degrees = units == "degrees" and name in getattr(written, "angle_units", ())
        np.testing.assert_array_equal(
            read.covariates[name], np.degrees(each) if in_degrees else each
        )


@FORMATS
@pytest.mark.parametrize("seed", SEEDS)
def test_observations_come_back_the_same(format, seed):
    rng = np.random.default_rng(seed)
    series, units = random_series(rng), ["degrees", "radians"][seed % 2]
    place = {"station_name": TEXTS[seed], "latitude": series.latitude}
    file = write_table(observations_table(series, units, series.measured, place), format)

    require_dataset(loaded := read_file(file))
    read = loaded.data
    np.testing.assert_array_equal(read.time, series.time)
    assert_same_values(read, series, units)
    assert (read.description, read.latitude) == (series.description, series.latitude)
    assert read.angle_units == dict.fromkeys(series.angle_units, units)
    assert loaded.quality.export.name == TEXTS[seed]
    again = write_table(observations_table(read, units, read.measured, place), "csv")
    assert again == write_table(observations_table(series, units, series.measured, place), "csv")


@FORMATS
@pytest.mark.parametrize("seed", SEEDS)
def test_runs_come_back_the_same(format, seed):
    rng = np.random.default_rng(seed)
    units, hindcast = ["degrees", "radians"][seed % 2], seed % 3 == 0
    issued = np.repeat(START + 21600 * np.arange(5), 4)
    # A fresh run counts as issued on arrival, which may be after its first step.
    valid = issued + np.tile([-600, 0, 3600, 7200], 5)
    known = issued + np.repeat(rng.integers(0, 43200, 5), 4)
    if hindcast:
        issued = known = np.full(20, ALWAYS)
    runs = Guidance(issued, known, valid, *values(rng, 20))
    delay = None if hindcast else [None, timedelta(0), timedelta(minutes=330)][seed // 4]

    table = runs_table(runs, units, {}, hindcast=hindcast, delay=delay)
    read, quality = read_guidance(write_table(table, format))
    for name in ("issued", "known", "valid"):
        np.testing.assert_array_equal(getattr(read, name), getattr(runs, name))
    assert_same_values(read, runs, units)
    assert (quality.export.delay, read.hindcast) == (delay, hindcast)
    if not hindcast:
        read, _ = read_guidance(write_table(table, format), GuidanceOptions(delay="PT1H"))
        np.testing.assert_array_equal(read.known, issued + 3600)


@FORMATS
def test_pairs_come_back_the_same(format):
    angles = np.random.default_rng(0).uniform(0, 6, (4, 9))
    angles[:, 3] = angles[1, 5] = np.nan
    pairs = Pairs(Angles(*angles[:2]), Angles(*angles[2:]))
    read = read_file(write_table(observations_table(pairs, "radians", (), {}), format)).data
    np.testing.assert_array_equal([*read.x, *read.y], angles)
    assert read.description == pairs.description


def test_an_export_is_not_read_like_the_files_before_it():
    earlier = b"time,a,b\n2024-01-01 00:00,10,20\n"
    options = ReadOptions(phi="a", theta="b", theta_direction="to", timezone="Asia/Tokyo")
    loaded = read_file(earlier, options)
    file = write_table(observations_table(loaded.data, "degrees", ("phi", "theta"), {}), "csv")
    read = read_file(file, like=loaded.quality).data
    assert np.degrees(read.angles).round(9).tolist() == [[10], [200]]
    assert str(read.time[0]) == "2023-12-31T15:00:00"


def test_exports_of_different_units_or_stations_cannot_be_joined_end_to_end():
    series = replace(random_series(np.random.default_rng(1)), covariates={}, angle_units={})

    def file(units, station):
        table = observations_table(series, units, ("phi", "theta"), {"station": station})
        return write_table(table, "csv")

    assert len(read_file(file("degrees", "a") + file("degrees", "a")).data) == len(series)
    with pytest.raises(InputError, match="every row must say the same"):
        read_file(file("degrees", "a") + file("radians", "a"))
    with pytest.raises(InputError, match="several places"):
        read_file(file("degrees", "a") + file("degrees", "b"))


@pytest.mark.parametrize("text", [*FORMULAS, "\t=x"])
def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers(text):
    table = OutputTable({text: [-1.5], "note": [text]}, facts={"station": text, "latitude": -3.0})
    header, row = csv.reader(io.StringIO(write_table(table, "csv").decode()))
    assert [header[0], *row[:4]] == [f"'{text}", "-1.5", f"'{text}", f"'{text}", "-3.0"]
    assert pl.read_parquet(write_table(table, "parquet")).row(0)[:2] == (-1.5, text)


def test_netcdf_follows_cf():
    series = Series(
        START + np.arange(2), Angles(np.ones(2), np.ones(2)), {"wind_speed": np.ones(2)}
    )
    series = replace(series, description=Described.of(MARINE_LABELS))
    place = {"station": "42040", "latitude": 29.2, "longitude": -88.2}
    file = write_table(observations_table(series, "degrees", ("phi", "theta"), place), "netcdf")
    dataset = xr.open_dataset(io.BytesIO(file))
    assert dataset.attrs["featureType"] == "timeSeries"
    assert dataset.attrs["Conventions"].startswith("CF-")
    assert set(dataset.coords) == {"time", *place}
    assert {each.standard_name: each.units for each in dataset.data_vars.values()} == {
        "sea_surface_wave_from_direction": "degree",
        "wind_from_direction": "degree",
        "wind_speed": "m s-1",
    }
    np.testing.assert_array_equal(dataset.time, series.time)


def test_an_export_survives_a_spreadsheet_and_other_files_are_not_taken_for_one():
    saved = (
        "My buoy;;;;\r\ntime;phi;'=depth;latitude;angle_units;convention\r\n"
        "2024-01-01 00:00;1,5;-2,5;−3,5;Radians ;coming from\r\n"
    )
    read = read_file(saved.encode()).data
    assert (read.angles.phi[0], read.covariates["=depth"][0], read.latitude) == (1.5, -2.5, -3.5)
    other = read_file(b"time,MWD,angle_units,convention\n2024-01-01T00:00Z,90,deg,nautical\n")
    assert (other.data.angles.phi[0], other.quality.export) == (np.pi / 2, None)
