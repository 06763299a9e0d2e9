import json
import sys
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tests.library.io.text_files import listed
from toruscast.data.examples import (
    EXAMPLE_DELAY,
    example_guidance,
    example_guidance_csv,
    example_series,
)
from toruscast.errors import InputError
from toruscast.io import GuidanceOptions, read_file, read_frame, read_guidance

START = np.datetime64("2024-03-01T00:00:00")
HOUR = np.timedelta64(1, "h")
# Issue hour, valid hour and direction.
TWO_RUNS = [(0, 6, 350), (0, 12, 10), (6, 12, 20), (6, 18, 30)]


def read(source, **options):
    return read_guidance(source, GuidanceOptions(**options))


def rows(loaded, angle="theta"):
    runs = loaded.guidance
    hours = ((times - START) / HOUR for times in (runs.issued, runs.valid))
    return list(zip(*hours, listed(np.degrees(getattr(runs.angles, angle))), strict=True))


def table(header, layout):
    lines = (
        layout.format(issued=at(issued), valid=at(valid), lead=valid - issued, wind=wind)
        for issued, valid, wind in TWO_RUNS
    )
    return "\n".join([header, *lines, ""]).encode()


def at(hour):
    return (START + hour * HOUR).item()


@pytest.mark.parametrize(
    ("header", "layout", "options"),
    [
        ("issued,valid,wind_direction", "{issued},{valid},{wind}", {}),
        ("time,Init time,WDIR", "{valid},{issued},{wind}", {}),
        ("time,valid_time,wdir", "{issued},{valid},{wind}", {}),
        ("run;lead (h);dd", "{issued:%Y%m%d%H};{lead};{wind}", {}),
        ("run_date,cycle,fhr,wdir", "{issued:%Y-%m-%d,%H},{lead},{wind}", {}),
        ("valid,lead,wdir", "{valid},PT{lead}H,{wind}", {}),
        ("issued,step,wdir", "{issued},0 days {lead}:00:00,{wind}", {}),
        ("made,for,wdir", "{issued},{valid},{wind}", {"issued": "made", "valid": "for"}),
        ("time,ahead,wdir", "{issued},{lead},{wind}", {"issued": "time", "lead": "ahead"}),
        ("issued,wdir", "{issued},{wind}", {"lead": "6,PT12H"}),
        (
            "model,issued,valid,wdir",
            "gfs,{issued},{valid},99\nifs,{issued},{valid},{wind}",
            {"model": "IFS"},
        ),
    ],
)
def test_long_tables(header, layout, options):
    assert rows(read(table(header, layout), **options)) == TWO_RUNS


@pytest.mark.parametrize(
    ("name", "lead"), [("lead_minutes", 90), ("lead (s)", 5400), ("lead", 1.5)]
)
def test_a_lead_is_read_in_its_unit(name, lead):
    assert rows(read(f"issued,{name},wdir\n{START},{lead},10\n".encode())) == [(0, 1.5, 10)]


@pytest.mark.parametrize(
    ("header", "layout", "options", "message"),
    [
        ("time,lead,wdir", "{issued},{lead},{wind}", {}, "issue time or the valid time"),
        ("valid,issued,wdir", "{issued},{valid},{wind}", {}, "before its run was issued"),
        ("issued,valid,wdir", "{valid},{valid},{wind}", {}, "analyses"),
        ("issued,lead,wdir", "{issued},soon,{wind}", {}, "^lead: line 2"),
        ("issued,valid,wdir", "{lead},{valid},{wind}", {}, "^issued: .*set issued"),
        ("issued,wdir", "{issued},{wind}", {}, "set lead to the leads"),
        ("issued,wdir", "{issued},{wind}", {"lead": "6"}, "a run has 2 steps"),
        ("time,wdir", "{valid},{wind}", {}, "give issued, or set hindcast"),
        ("time,wdir", "{valid},{wind}", {"valid": "when"}, "^valid: there is no column"),
        ("time,wdir", "{valid},{wind}", {"issued": "2024-03-01T07:00Z"}, "before its run"),
        ("model,issued,valid,wdir", "m{lead},{issued},{valid},{wind}", {}, "one of m6, m12"),
    ],
)
def test_unclear_tables_are_refused(header, layout, options, message):
    with pytest.raises(InputError, match=message):
        read(table(header, layout), **options)


def test_a_file_for_each_run_and_for_each_component():
    files = [f"model_fct,model_u,model_v\n{at(12)},{u},0\n".encode() for u in (4, -4)]
    assert rows(read(files, issued=f"{at(0)},{at(6)}")) == [(0, 12, 270), (6, 12, 90)]
    with pytest.raises(InputError, match="3 issue times for 2 files"):
        read(files, issued=f"{at(0)},{at(6)},{at(9)}")
    halves = [table(f"issued,valid,{name}", "{issued},{valid},3") for name in ("u10", "v10")]
    assert rows(read(halves)) == [(issued, valid, 225) for issued, valid, _ in TWO_RUNS]


def test_merged_cells_continue_the_issue_time_but_one_blank_does_not():
    header, *lines = table("issued,valid,wdir", "{issued},{valid},{wind}").splitlines()
    blank = [line[line.index(b",") :] for line in lines]
    assert rows(read(b"\n".join([header, lines[0], blank[1], lines[2], blank[3]]))) == TWO_RUNS
    loaded = read(b"\n".join([header, *lines[:2], blank[2], lines[3]]))
    assert loaded.quality.left_out == {"no_time": 1}


def test_a_title_can_give_the_issue_time():
    content = f"# Issued: {START}Z\ntime,wdir\n{at(6)},10\n".encode()
    assert rows(read(content)) == [(0, 6, 10)]


def test_open_meteo_gives_several_models_on_a_local_clock_from_midnight():
    hourly = {"time": [f"2024-03-01T0{hour}:00" for hour in (0, 1, 2)]}
    for model, degrees in (("gfs_seamless", 90), ("ecmwf_ifs025", 200)):
        hourly[f"wind_direction_10m_{model}"] = [degrees] * 3
        hourly[f"wind_direction_80m_{model}"] = [300] * 3
        hourly[f"wind_speed_10m_{model}"] = [36] * 3
    units = {name: "km/h" for name in hourly if "speed" in name}
    answer = {"utc_offset_seconds": 3600, "hourly_units": units, "hourly": hourly}
    content = json.dumps(answer).encode()
    with pytest.raises(InputError, match="one of gfs_seamless, ecmwf_ifs025"):
        read(content, issued=f"{START}Z")
    loaded = read(content, issued=f"{START}Z", model="ecmwf_ifs025")
    assert rows(loaded) == [(0, 0, 200), (0, 1, 200)]
    assert listed(loaded.guidance.covariates["wind_speed"]) == [10, 10]
    assert loaded.quality.left_out == {"before_issue": 1}
    fresh = read_guidance(content, GuidanceOptions(model="gfs_seamless"), arrival=START)
    assert rows(fresh) == [(0, -1, 90), (0, 0, 90), (0, 1, 90)]


def test_met_norway_states_when_it_was_updated():
    steps = [
        {"time": f"{START + hour * HOUR}Z", "data": {"instant": {"details": details}}}
        for hour, details in enumerate([{"wind_from_direction": 349, "wind_speed": 2}] * 4)
    ]
    meta = {"updated_at": "2024-03-01T00:30:00Z", "units": {"wind_speed": "m/s"}}
    content = json.dumps({"properties": {"meta": meta, "timeseries": steps}}).encode()
    loaded = read_guidance(content, arrival=datetime(2024, 3, 1, 1, tzinfo=UTC))
    assert rows(loaded) == [(0.5, hour, 349) for hour in (1, 2, 3)]
    assert loaded.guidance.known[0] == START + HOUR
    assert "send it as guidance" in read_file(content).quality.notes[0]


@pytest.fixture
def dataset():
    wind = np.array([row[2] for row in TWO_RUNS], float).reshape(2, 2)
    issued = ("time", [at(0), at(6)], {"standard_name": "forecast_reference_time"})
    return xr.Dataset(
        {"wdir": (("latitude", "longitude", "step", "time"), [[wind.T * 0], [wind.T]])},
        {"time": issued, "step": [6 * HOUR, 12 * HOUR], "latitude": [50, 51], "longitude": [3]},
    )


def test_netcdf_and_frames_with_a_reference_time(dataset):
    place = {"latitude": 50.9, "longitude": 3}
    assert rows(read(dataset, **place)) == TWO_RUNS
    assert rows(read(bytes(dataset.to_netcdf(engine="h5netcdf")), **place)) == TWO_RUNS
    assert rows(read(dataset.drop_vars("step"), lead="6,12", **place)) == TWO_RUNS
    point = dataset.isel(latitude=1).assign_coords(valid_time=dataset.time + dataset.step)
    assert rows(read(point.to_dataframe())) == TWO_RUNS
    one_run = xr.Dataset(
        {"wdir": ("time", [350, 10]), "forecast_reference_time": at(0)}, {"time": [at(6), at(12)]}
    )
    assert rows(read(one_run)) == TWO_RUNS[:2]
    assert read(one_run, hindcast=True).guidance.hindcast
    assert read_frame(one_run).quality.rows == 2


@pytest.mark.parametrize("name", ["t2m", "t"])
def test_a_gridded_temperature_is_not_taken_for_a_time(name):
    grid = {"valid_time": [at(6), at(12)], "latitude": [47.0, 48.0], "longitude": [-125.0, -124.0]}
    cells = (list(grid), np.arange(1.0, 9.0).reshape(2, 2, 2))
    era5 = xr.Dataset({"u10": cells, "v10": (cells[0], np.ones((2, 2, 2))), name: cells}, grid)
    loaded = read(era5, hindcast=True, latitude=47, longitude=-125)
    expected = 180 + np.degrees(np.arctan2([1, 5], 1))
    assert np.degrees(loaded.guidance.angles.theta) == pytest.approx(expected)


def grib(fields):
    """Messages on ecCodes' own sample grid, each with one value throughout."""
    import eccodes

    content = b""
    for name, step, value in fields:
        message = eccodes.codes_grib_new_from_samples("regular_ll_sfc_grib2")
        keys = {"shortName": name, "dataDate": 20240301, "dataTime": 0, "step": step}
        eccodes.codes_set_key_vals(message, keys)
        eccodes.codes_set_values(message, np.full(eccodes.codes_get_size(message, "values"), value))
        content += eccodes.codes_get_message(message)
        eccodes.codes_release(message)
    return content


def test_grib_is_read_at_a_point():
    values = {"10u": 4.0, "10v": 0.0, "100u": -9.0, "100v": 0.0, "mwd": 200.0, "wvdir": 100.0}
    files = [grib((name, step, value) for name, value in values.items()) for step in (3, 6)]
    for source in (files, b"".join(files)):
        loaded = read(source, latitude=50, longitude=3)
        assert rows(loaded) == [(0, 3, 270), (0, 6, 270)]
        assert rows(loaded, "phi") == [(0, 3, 200), (0, 6, 200)]
    with pytest.raises(InputError, match="GRIB file is damaged"):
        read(files[0][:-20], latitude=50, longitude=3)


def test_grib_without_its_extra_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "cfgrib", None)
    with pytest.raises(InputError, match=r"toruscast\[grib\]"):
        read(b"GRIB\0\0")


def test_the_example_runs_read_back():
    runs = example_guidance(example_series(days=3))
    again = read(example_guidance_csv(runs), delay=EXAMPLE_DELAY).guidance
    np.testing.assert_array_equal([again.known, again.valid], [runs.known, runs.valid])
    np.testing.assert_allclose(again.angles, runs.angles)


def test_runs_are_not_taken_for_observations():
    with pytest.raises(InputError, match="send it as guidance"):
        read_file(table("issued,time,wdir", "{issued},{valid},{wind}"))
    frame = pd.DataFrame({"time": [at(h % 6) for h in range(12)], "run": range(12), "wdir": 90})
    with pytest.raises(InputError, match="send it as guidance"):
        read_frame(frame)


@pytest.mark.parametrize(
    ("header", "layout"),
    [
        ("date,cycle,fhr,wdir", "{issued:%Y%m%d},{issued:%H},{lead},{wind}"),
        ("run_date,run,lead,wdir", "{issued:%Y-%m-%d},{issued:%H}z,T+{lead},{wind}"),
        ("init,fhr,wdir", "{issued:%Y%m%d%H},f{lead:03},{wind}"),
        ("issued,lead,wdir", "{issued},{lead:02}:00,{wind}"),
        ("runtime,ftime,wdir", "{issued},{valid},{wind}"),
        ("issued,valid,lead,wdir", "{issued},{valid},{lead},{wind}"),
    ],
)
def test_cycles_and_leads_are_read_as_forecasters_write_them(header, layout):
    loaded = read(table(header, layout))
    assert rows(loaded) == TWO_RUNS
    assert repr(loaded).startswith("<LoadedGuidance: 2 runs, 4 rows from 2024-03-01T06")


def test_leads_show_that_valid_times_are_in_another_zone_than_issue_times():
    with pytest.raises(InputError, match="valid times are 3 hours earlier"):
        read(table("issued,valid,lead,wdir", "{issued:%F %H:%M}Z,{valid}+03:00,{lead},{wind}"))
