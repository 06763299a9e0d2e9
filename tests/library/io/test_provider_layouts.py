"""Files in the layouts of real providers. The values in `awkward/` are generated."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

from tests.library.io.text_files import angles, listed, read, read_hourly, utc
from toruscast.errors import InputError
from toruscast.io import ReadOptions, read_file, require_dataset

AWKWARD = Path(__file__).parent / "awkward"
START = "2023-05-14T00:00"
SPANISH = {"time": "Fecha (GMT)", "phi": "Oleaje(0=N,90=E)", "theta": "Viento(0=N,90=E)"}


def awkward(name, **options):
    return read_file(AWKWARD / name, ReadOptions(**options))


@pytest.mark.parametrize(
    ("name", "options", "rows", "start", "theta"),
    [
        ("insitu_qc.nc", {}, 42, START, 220),
        ("valid_range.nc", {}, 42, START, 220),
        ("flag_column.txt", {"good_flags": "0"}, 42, START, 220),
        ("dp_and_dir.csv", {}, 48, START, 220),
        ("dp_all_zero.csv", {}, 48, START, 220),
        ("tens_of_degrees.csv", {}, 48, START, 220),
        ("nora3_header_says_to.csv", {}, 48, START, 220),
        ("open_meteo_local.csv", {}, 48, "2023-05-13T14:00", 220),
        ("knmi_tenths.txt", {}, 47, "2023-05-14T01:00", 220),
        ("toa5.dat", {}, 48, START, 220),
        ("two_stations.nc", {"station": "a"}, 48, START, 220),
        ("tz_is_wave_period.csv", {}, 48, START, 220),
        ("datetime_beside_time.csv", {}, 48, START, 220),
        ("spaced_time.tsv", SPANISH, 48, START, 220),
        ("ndbc_spec.txt", {"theta": "WWD"}, 48, START, 225),
        ("era5_timeseries.zip", {}, 48, START, 220),
        ("table.parquet", {}, 48, START, 220),
        ("records_small.json", {}, 48, START, 220),
        ("open_meteo.json", {}, 48, START, 220),
    ],
)
def test_a_provider_s_file_is_read_right_and_the_same_again(name, options, rows, start, theta):
    loaded = awkward(name, **options)
    assert (loaded.quality.rows, utc(loaded)[0]) == (rows, start)
    assert angles(loaded)[0] == pytest.approx((250, theta), abs=0.01)
    again = read_file(AWKWARD / name, like=loaded.quality)
    assert (utc(again), angles(again)) == (utc(loaded), angles(loaded))


@pytest.mark.parametrize("name", ["knmi_tenths.txt", "toa5.dat"])
def test_a_speed_is_read_in_the_unit_that_the_file_gives(name):
    assert awkward(name).data.covariates["wind_speed"][0] == pytest.approx(6)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("sector_index.csv", {}, "look like sectors"),
        ("waves_only.csv", {"theta": "Tp (s)"}, "no angle"),
        ("two_stations.nc", {}, "set station to one of A, B"),
        ("two_stations.nc", {"station": "C"}, "there is no 'C'"),
        ("toa5.dat", {"good_flags": "1"}, "no quality flag"),
    ],
)
def test_a_file_that_would_be_misread_is_refused(name, options, cause):
    with pytest.raises(InputError, match=cause):
        awkward(name, **options)


def test_small_whole_numbers_are_degrees_once_the_user_says_so():
    assert angles(awkward("sector_index.csv", units="degrees"))[0] == (250, 10)


def test_a_dihedral_of_minus_99_is_no_filler():
    x = read_file(AWKWARD / "dihedrals.csv", predictors_only=True).data.x
    assert listed(np.degrees([*x.phi, *x.theta])) == [261, 120]


def test_flags_are_counted_whether_or_not_their_codes_are_known():
    assert awkward("insitu_qc.nc").quality.left_out == {"flagged": 6}
    quality = awkward("flag_column.txt").quality
    assert quality.rows == 48
    assert "0 on 42 rows, 2 on 6 rows" in quality.notes[0]


@pytest.mark.parametrize("flag", ["mwd_qc_agg", "MWD_QC", "QC_MWD", "waveFlagPrimary"])
def test_the_shared_scale_of_flags_drops_only_its_own_column(flag):
    loaded = read_hourly(f"mwd,wdir,{flag}", *(f"100,200,{code}" for code in (1, 2, 3, 4, "")))
    assert angles(loaded) == [(phi, 200) for phi in (100, 100, None, None, 100)]


def netcdf(variables, coordinates=None, encoding=None, attributes=None, **options):
    times = {"time": ("time", [0, 1, 2], {"units": "hr since 2020-01-01"})}
    dataset = xr.Dataset(variables, coordinates or times, attributes)
    return read_file(
        bytes(dataset.to_netcdf(engine="scipy", encoding=encoding)), ReadOptions(**options)
    )


def test_a_buoy_archive_with_several_time_axes_is_read_along_that_of_its_waves():
    time = {"standard_name": "time", "units": "s since 2020-01-01"}
    flags = {"flag_values": [1, 2, 3, 4], "flag_meanings": "good not_evaluated questionable bad"}
    waves = {"standard_name": "sea_surface_wave_from_direction", "ancillary_variables": "check"}
    loaded = netcdf(
        {"waveDp": ("waveTime", [100, 110, 120], waves), "check": ("waveTime", [1, 4, 2], flags)},
        {"sstTime": ("sstTime", [5], time), "waveTime": ("waveTime", [0, 60, 120], time)},
        attributes={"wmo_id": "46240"},
    )
    assert angles(loaded) == [(100, None), (None, None), (120, None)]
    assert (utc(loaded)[-1], loaded.quality.station) == ("2020-01-01T00:02", "46240")


def test_flags_may_be_bits_and_a_valid_range_may_be_packed():
    bits = {"flag_masks": [1, 2], "flag_meanings": "interpolated sensor_failure"}
    wind = {"valid_range": np.array([0, 3600], "int16")}
    loaded = netcdf(
        {
            "mwd": ("time", [100, 110, 120], {"ancillary_variables": "status"}),
            "status": ("time", [0, 1, 3], bits),
            "wdir": ("time", [-50.0, 360, 200], wind),
        },
        encoding={"wdir": {"dtype": "int16", "scale_factor": 0.1, "_FillValue": -32767}},
    )
    assert angles(loaded) == [(100, None), (110, 0), (None, 200)]


def test_a_standard_name_beats_a_variable_s_own_name():
    loaded = netcdf(
        {
            "mwd": ("time", [1, 2, 3], {"standard_name": "sea_surface_swell_wave_from_direction"}),
            "wd": ("time", [100] * 3, {"standard_name": "sea_surface_wave_from_direction"}),
        }
    )
    assert angles(loaded)[0] == (100, None)


def test_a_station_is_chosen_along_its_own_dimension():
    variables = {
        "mwd": (("n", "time"), [[100] * 3, [200] * 3]),
        "name": ("n", ["North", "South"], {"cf_role": "timeseries_id"}),
        "lat": ("n", [60.0, 50.0]),
        "lon": ("n", [1.0, 358.0]),
    }
    with pytest.raises(InputError, match="one of North, South"):
        netcdf(variables)
    loaded = netcdf(variables, station="south")
    assert angles(loaded)[0] == (200, None)
    assert (loaded.quality.station, loaded.quality.position) == ("South", (50, -2))


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("Peak Direction (deg),Mean Direction (deg),Wind Direction (deg)", "1,100,200", (100, 200)),
        ("Hs,Tz,Peak Direction", "1,5,100", (100, None)),
        ("Direction of waves (deg)", "100", (100, None)),
        ("wind speed,direction", "5,200", (None, 200)),
        ("Vindriktning,Vindhastighet", "200,5", (None, 200)),
        ("hs,tz,mwd", "1,5.0,100", (100, None)),
        ("hs,current_speed,direction,wdir", "1,1,100,200", (None, 200)),
        ("wdir (decadegrees)", "20", (None, 200)),
        ("wdir (10 deg)", "200", (None, 200)),
        ("mwd,WD (m)", "100,30", (100, None)),
        ("wdir (0.1 deg)", "2005", (None, 200.5)),
        ("wdir (deg; nearest 10 degrees)", "20", (None, 20)),
    ],
)
def test_directions_are_found_by_name_unit_and_neighbours(header, row, expected):
    loaded = read_hourly(header, row)
    require_dataset(loaded)
    assert angles(loaded) == [expected]


def test_a_direction_under_an_unknown_name_is_not_lost_in_silence():
    with pytest.raises(InputError, match="theta: wind_bearing may be the wind direction"):
        read_hourly("mwd,wind_bearing", "100,200")
    assert "not read (vane), set theta" in read_hourly("mwd,vane", "100,200").quality.notes[0]
    assert not read_hourly("mwd,swell_direction,Tp,SST", "100,200,9,20").quality.notes


def test_a_cell_may_repeat_its_column_s_unit_but_not_give_another():
    loaded = read_hourly("mwd,hs (m)", "100 deg,1.5 m", "100,5 ft")
    assert angles(loaded)[0] == (100, None)
    assert listed(loaded.data.covariates["wave_height"]) == [1.5, None]


def test_a_title_line_gives_its_column_s_unit():
    title = ["# WDIR: wind direction, tens of degrees", "# wspd = speed at the mast in 0.1 m/s"]
    loaded = read(*title, "time,wdir,wspd", "2020-01-01,22,60")
    assert (angles(loaded), listed(loaded.data.covariates["wind_speed"])) == ([(None, 220)], [6])


@pytest.mark.parametrize("unit", ["deg x 10", "deg/10", "16-point sector", "mils"])
def test_an_angle_that_is_scaled_in_an_unclear_way_is_refused(unit):
    with pytest.raises(InputError, match="convert it to degrees"):
        read_hourly(f"wdir ({unit})", "10")


def test_a_title_gives_the_station_and_its_position():
    title = ["# Station: 62103", "# Latitude: 49.9N, Longitude: 2.9W"]
    quality = read(*title, "time,wdir", "2020-01-01,200").quality
    assert (quality.station, quality.position) == ("62103", (49.9, -2.9))


TIME = "2020-01-01T06:00:00"
COLUMNS = {"time": [TIME], "wind_direction_10m": [200], "wind_speed_10m": [10]}
RECORD = {name: values[0] for name, values in COLUMNS.items()}


@pytest.mark.parametrize(
    ("document", "time", "speed"),
    [
        ([RECORD], "06:00", 10),
        ({"data": {"rows": [RECORD]}}, "06:00", 10),
        ([{"time": TIME, "wind": {"direction": 200, "speed": 10}}], "06:00", 10),
        ({"wind": [{"timestamp": TIME, "direction": 200, "speed": 10}]}, "06:00", 10),
        ({"columns": [*RECORD], "data": [[*RECORD.values()]]}, "06:00", 10),
        (
            {
                "utc_offset_seconds": 7200,
                "hourly_units": {"wind_speed_10m": "km/h"},
                "hourly": COLUMNS,
            },
            "04:00",
            2.7778,
        ),
        (
            {
                "table": {
                    "columnNames": [*RECORD],
                    "columnUnits": ["UTC", None, "knots"],
                    "rows": [[*RECORD.values()]],
                }
            },
            "06:00",
            5.1444,
        ),
    ],
)
def test_json_is_read_in_each_layout_with_its_units_and_offset(document, time, speed):
    loaded = read(json.dumps(document))
    assert (utc(loaded), angles(loaded)) == ([f"2020-01-01T{time}"], [(None, 200)])
    assert listed(loaded.data.covariates["wind_speed"]) == [speed]


def test_json_may_have_a_record_on_each_line():
    later = RECORD | {"time": "2020-01-02", "wind_direction_10m": float("nan")}
    assert angles(read(json.dumps(RECORD), json.dumps(later))) == [(None, 200), (None, None)]


@pytest.mark.parametrize("text", ['{"a": 1}', '{"a": [1], "b": [1, 2]}', '[{"time": 1', "[[1]]"])
def test_json_that_is_no_table_is_refused(text):
    with pytest.raises(InputError, match="JSON"):
        read(text)


def test_parquet_keeps_its_zone_and_gaps_and_may_hold_several_stations():
    time = pl.Series(pd.date_range("2020-01-01", periods=3, freq="h").to_numpy("M8[ms]"))
    columns = {
        "__index_level_0__": time.dt.replace_time_zone("Europe/Oslo"),
        "station_id": ["M2", "M3", "M3"],
        "mwd": [100, 110, None],
    }
    stream = io.BytesIO()
    pl.DataFrame(columns).write_parquet(stream)
    loaded = read_file(stream.getvalue(), ReadOptions(station="M3"))
    assert (utc(loaded)[0], angles(loaded)) == ("2020-01-01T00:00", [(110, None), (None, None)])
    with pytest.raises(InputError, match="Parquet file is damaged"):
        read_file(stream.getvalue()[:-20])


TWO_HOURS = pd.date_range(START, periods=2, freq="h")


def two_rows(title="", **columns):
    table = pd.DataFrame({"time": TWO_HOURS, "wdir": [220, 230]} | columns)
    return (title + table.to_csv(index=False)).encode()


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("wdir_qartod_gross_range_test", [1, 4]),
        ("wdir_qartod_results", [1, 3]),
        ("wdir_qc_spike_test", [2, 4]),
        ("wdir_qc_result", [1, 4]),
        ("wdir_status", ["good", "bad"]),
    ],
)
def test_a_single_test_s_verdict_is_a_flag_too(name, codes):
    quality = read_file(two_rows(**{name: codes})).quality
    assert (quality.rows, quality.left_out, quality.notes) == (1, {"flagged": 1}, [])


@pytest.mark.parametrize(
    "attributes",
    [
        {"standard_name": "aggregate_quality_flag"},
        {"flag_values": [1, 4], "flag_meanings": "quality_good sensor_nonfunctional"},
        {"flag_values": [1, 4], "flag_meanings": "quality_good outside_valid_range"},
    ],
)
def test_a_flag_is_known_by_cf_s_own_words(attributes):
    wind = ("time", [220.0, 230.0], {"ancillary_variables": "agg"})
    dataset = xr.Dataset({"wdir": wind, "agg": ("time", [1, 4], attributes)}, {"time": TWO_HOURS})
    quality = read_file(bytes(dataset.to_netcdf(engine="h5netcdf"))).quality
    assert (quality.rows, quality.left_out, quality.notes) == (1, {"flagged": 1}, [])


@pytest.mark.parametrize(
    ("title", "option"),
    [
        ("# Direction convention: oceanographic\n", "phi_direction"),
        ("# wdir: the direction that the wind blows towards\n", "phi_direction"),
        ("# UTC offset: -5\n", "timezone"),
    ],
)
def test_a_title_that_contradicts_the_defaults_calls_for_an_option(title, option):
    with pytest.raises(InputError, match=f"^{option}"):
        read_file(two_rows(title))


def test_a_variable_s_comment_on_its_convention_calls_for_an_option():
    def waves(comment):
        variable = ("time", [70.0, 80.0], {"comment": comment})
        return bytes(xr.Dataset({"mwd": variable}, {"time": TWO_HOURS}).to_netcdf(engine="scipy"))

    with pytest.raises(InputError, match="travelling to"):
        read_file(waves("The direction that waves are travelling towards"))
    assert read_file(waves("0 is coming from the north, and going to the south")).quality.rows == 2


@pytest.mark.parametrize(
    ("title", "name", "speed"),
    [
        ("# Wind speeds are in knots\n", "wspd", 5.144),
        ("# Wind speed in knots was converted\n", "wspd", 10),
        ("# Wind speed in knots\n", "wspd (m/s)", 10),
        ("", "windSpeedKnots", 5.144),
        ("", "windspeedKmph", 2.778),
        ("", "wspd (miles/hour)", 4.470),
        ("", "wspd (ft/s)", 3.048),
    ],
)
def test_a_speed_s_unit_is_found_wherever_it_is_stated(title, name, speed):
    series = read_file(two_rows(title, **{name: 10})).data
    assert series.covariates["wind_speed"] == pytest.approx(speed, abs=1e-3)


def test_magnetic_directions_are_pointed_out():
    (note,) = read_file(two_rows(**{"mwd (°M)": 250})).quality.notes
    assert note.startswith("mwd (°M) is measured from magnetic north")


def test_what_was_loaded_shows_in_one_line():
    assert repr(read_file(two_rows(wdir=[220, 999]))) == (
        "<Loaded: Series: 2 rows from 2023-05-14T00:00:00Z to 2023-05-14T01:00:00Z; theta; "
        "left out (filler: 1)>"
    )


@pytest.mark.parametrize("source", [io.BytesIO(two_rows()), pd.DataFrame({"wdir": [220]})])
def test_what_is_no_file_is_refused_with_the_remedy(source):
    with pytest.raises(InputError, match="give a file's path or its bytes"):
        read_file(source)
