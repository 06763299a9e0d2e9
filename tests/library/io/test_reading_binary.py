"""Workbooks, NetCDF and archives."""

import gzip
import io
import tracemalloc
import zipfile
from datetime import date, datetime, time

import h5netcdf
import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray as xr

from toruscast.errors import InputError, TooLargeError
from toruscast.io import ReadOptions, read_file

TIMES = pd.date_range("2020-01-01", periods=3, freq="h")
ROWS = [["time", "mwd", "wdir"], *([moment, 10, 20] for moment in TIMES)]


def read(content, **options):
    return read_file(content, ReadOptions(**options))


def assert_series(loaded, phi, theta):
    np.testing.assert_array_equal(loaded.data.time, TIMES)
    for found, expected in zip(loaded.data.angles, (phi, theta), strict=True):
        np.testing.assert_allclose(np.degrees(found), expected, atol=0.01)


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


def zipped(*parts):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, part in enumerate(parts):
            archive.writestr(f"part{number}", part)
    return stream.getvalue()


def netcdf(dataset, engine="h5netcdf", **options):
    return bytes(dataset.to_netcdf(engine=engine, **options))


def station(**variables):
    columns = {name: ("time", *column) for name, column in variables.items()}
    return xr.Dataset(columns, {"time": TIMES})


def era5(time_name="valid_time"):
    """Waves from 100° + 10° a row + 1° a column of the grid, with land in one corner; west wind."""
    waves = np.tile(100.0 + 10 * np.arange(3)[:, None] + np.arange(3), (3, 1, 1))
    waves[:, 0, 0] = np.nan
    dims = (time_name, "latitude", "longitude")
    return xr.Dataset(
        {
            "mwd": (dims, waves, {"units": "Degree true", "standard_name": "unknown"}),
            "u10": (dims, np.full((3, 3, 3), 4.0), {"units": "m s**-1"}),
            "v10": (dims, np.zeros((3, 3, 3)), {"units": "m s**-1"}),
            "msl": (dims, np.full((3, 3, 3), 101300.0), {"units": "Pa"}),
        },
        {time_name: TIMES, "latitude": [51, 50.5, 50], "longitude": [349, 349.5, 350]},
    )


def test_a_sheet_is_read_among_notes_titles_units_and_empty_rows():
    rows = [
        ["Buoy 7"],
        [],
        [None, "Date", "Time", " Wave Direction ", "WIND DIR", "Wind speed"],
        [None, None, "UTC", "deg", "deg", "km/h"],
        [None, date(2020, 1, 1), time(0), 10, 20, 36],
        [],
        [None, date(2020, 1, 1), time(1), "30,5", 999, 36],
        ["# serviced", date(2020, 1, 1), time(1, 30), 1, 1, 1],
        [None, date(2020, 1, 1), time(2), "#N/A", 60, 36],
    ]
    loaded = read(workbook(About=[["depth", "owner"], [12, "us"]], Data=rows))
    assert_series(loaded, [10, 30.5, np.nan], [20, np.nan, 60])
    assert loaded.data.covariates["wind_speed"] == pytest.approx([10] * 3)


def test_several_sheets_of_data_are_asked_about():
    content = workbook(North=ROWS[:2], South=ROWS)
    with pytest.raises(InputError, match="set sheet to one of North, South"):
        read(content)
    assert_series(read(content, sheet="South"), 10, 20)
    with pytest.raises(InputError, match="sheet: there is no 'East'"):
        read(content, sheet="East")


def test_dates_that_a_spreadsheet_half_converted_are_refused():
    rows = [ROWS[0], [datetime(2020, 12, 2), 10, 20], ["13/02/2020", 10, 20]]
    with pytest.raises(InputError, match="swapped days and months"):
        read(workbook(Data=rows))


@pytest.mark.parametrize("engine", ["scipy", "h5netcdf"])
def test_cf_attributes_give_the_columns_their_convention_and_their_units(engine):
    dataset = station(
        a=([90.0, 100, np.nan], {"standard_name": "sea_surface_wave_to_direction"}),
        b=([0.0, 0, 0], {"standard_name": "sea_surface_swell_wave_to_direction"}),
        c=([np.pi] * 3, {"standard_name": "wind_from_direction", "units": "radian"}),
        d=([36.0] * 3, {"standard_name": "wind_speed", "units": "knots"}),
    )
    packing = {"a": {"dtype": "int16", "scale_factor": 0.1, "_FillValue": -32767}}
    loaded = read(netcdf(dataset, engine, encoding=packing), timezone="Asia/Tokyo")
    assert_series(loaded, [270, 280, np.nan], 180)
    assert (loaded.directions.phi, loaded.directions.theta) == ("to", "from")
    assert loaded.data.covariates["wind_speed"] == pytest.approx([18.52] * 3)


def test_the_user_overrules_a_standard_name_and_is_told_so():
    waves = ([90] * 3, {"standard_name": "sea_surface_wave_to_direction"})
    loaded = read(netcdf(station(thq=waves, wdir=([20] * 3,))), phi_direction="from")
    assert_series(loaded, 90, 20)
    assert 'gives thq as "to"' in loaded.quality.notes[0]


@pytest.mark.parametrize("time_name", ["time", "valid_time"])
def test_era5_is_read_at_the_nearest_grid_point(time_name):
    loaded = read(netcdf(era5(time_name)), latitude=50.1, longitude=-10.4)
    assert_series(loaded, 121, 270)
    assert loaded.data.covariates["pressure"] == pytest.approx([1013] * 3)
    assert "latitude 50, longitude 349.5" in loaded.quality.notes[0]


def test_a_grid_of_one_point_needs_no_place():
    assert_series(read(netcdf(era5().isel(latitude=[1], longitude=[2]))), 112, 270)


def test_era5_wind_and_waves_may_be_zipped_on_grids_of_their_own():
    waves, wind = era5()[["mwd"]], era5()[["u10", "v10"]].isel(longitude=[0, 2])
    place = {"latitude": 50.5, "longitude": 349.6}
    assert_series(read(zipped(netcdf(wind), netcdf(waves)), **place), 111, 270)
    later = waves.assign_coords(valid_time=TIMES + pd.Timedelta(hours=1))
    assert read(zipped(netcdf(wind), netcdf(later)), **place).quality.rows == 2
    apart = zipped(*(netcdf(era5()[[name]]) for name in era5()))
    assert_series(read(apart, **place), 111, 270)


def test_final_and_preliminary_era5_are_joined():
    point = era5("time").isel(latitude=1, longitude=1)
    final = point.time < TIMES[2]
    dataset = xr.concat([point.where(final), point.where(~final)], "expver")
    assert_series(read(netcdf(dataset)), 111, 270)


def test_wind_at_several_heights_is_read_nearest_to_ten_metres():
    dataset = station(thq=([10] * 3,)).assign_coords(height=[100, 10])
    dataset["wind_direction"] = (("time", "height"), [[50, 20]] * 3)
    assert_series(read(netcdf(dataset)), 10, 20)


def test_each_variable_is_read_at_the_one_depth_that_it_fills():
    levels = {"VMDR": [np.nan, 10], "WDIR": [20, np.nan]}
    dataset = station().assign({name: (("time", "DEPTH"), [at] * 3) for name, at in levels.items()})
    assert_series(read(netcdf(dataset)), 10, 20)


def test_a_time_axis_may_be_named_for_its_unit():
    dataset = station(mwd=([10] * 3,), wdir=([20] * 3,)).rename(time="hours")
    assert_series(read(netcdf(dataset)), 10, 20)


def test_netcdf_can_hold_pairs():
    names = ("x_phi", "x_theta", "y_phi", "y_theta")
    dataset = xr.Dataset({name: ("row", [10.0 * n, 90]) for n, name in enumerate(names)})
    assert np.degrees(read(netcdf(dataset)).data.y.theta) == pytest.approx([30, 90])


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        ({}, "latitude 50 to 51 and longitude 349 to 350; set latitude and longitude"),
        ({"latitude": 51, "longitude": 349}, "is land"),
        ({"latitude": 50, "longitude": 10}, "outside the file's grid"),
    ],
)
def test_a_grid_needs_a_place_at_sea_within_it(place, cause):
    with pytest.raises(InputError, match=cause):
        read(netcdf(era5()), **place)


def test_an_ensemble_and_a_model_calendar_are_refused():
    dataset = station(mwd=([10] * 3,), wdir=([20] * 3,))
    with pytest.raises(InputError, match="also varies along member"):
        read(netcdf(dataset.expand_dims(member=2)))
    days = ("time", [0, 1, 2], {"units": "days since 2000-01-01", "calendar": "360_day"})
    with pytest.raises(InputError, match="360_day calendar"):
        read(netcdf(dataset.assign_coords(time=days)))


@pytest.mark.parametrize("kind", ["link", "storage"])
def test_netcdf_that_points_into_another_file_is_refused(kind, tmp_path):
    stream, other = io.BytesIO(), str(tmp_path / "other")
    with h5py.File(stream, "w") as file:
        if kind == "link":
            file["mwd"] = h5py.ExternalLink(other, "mwd")
        else:
            file.create_dataset("mwd", (3,), "f8", external=[(other, 0, 24)])
    with pytest.raises(InputError, match="links to data elsewhere"):
        read(stream.getvalue())


def test_files_that_were_cut_short_are_refused():
    for content in (workbook(Data=ROWS), netcdf(era5()), netcdf(era5(), "scipy")):
        for share in (0.1, 0.5, 0.95):
            with pytest.raises(InputError, match="damaged"):
                read(content[: int(share * len(content))], latitude=50, longitude=350)


def test_a_long_gzipped_file_is_read_whole():
    content = b"x_phi,x_theta,y_phi,y_theta\n" + b"10.5,20.5,30.5,40.5\n" * 300_000
    assert read(gzip.compress(content, 1)).quality.rows == 300_000


def test_a_zip_within_a_zip_is_refused():
    with pytest.raises(InputError, match="unpack it"):
        read(zipped(zipped(b"time,mwd,wdir\n")))


def huge_gzip():
    return gzip.compress(b" " * 2**23) * 65


def many_lines():
    return gzip.compress(b"\n" * 2**23) * 60


def huge_zip():
    content = bytearray(workbook(Data=ROWS))
    size = content.index(b"PK\x01\x02") + 24
    content[size : size + 4] = (2**30).to_bytes(4, "little")
    return bytes(content)


def far_cell():
    return workbook(Data=[*ROWS, *[[]] * 2000, {"XFD": 1}])


def huge_netcdf():
    stream = io.BytesIO()
    with h5netcdf.File(stream, "w") as file:
        file.dimensions = {"time": 10**9}
        for name in ("time", "mwd", "wdir"):
            file.create_variable(name, ("time",), "f8", chunks=(1000,))
        file["time"].attrs["units"] = "seconds since 1970-01-01"
    return stream.getvalue()


@pytest.mark.parametrize("make", [huge_gzip, many_lines, huge_zip, far_cell, huge_netcdf])
def test_a_small_file_that_unpacks_past_the_limit_is_refused_in_little_memory(make):
    content = make()
    tracemalloc.start()
    try:
        with pytest.raises(TooLargeError):
            read(content)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
