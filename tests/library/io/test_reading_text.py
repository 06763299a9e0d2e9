import gzip
import math
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.library.io.text_files import angles, listed, read, read_hourly, utc
from toruscast.errors import InputError, TooLargeError
from toruscast.io import ReadOptions, read_file, require_dataset

seeded = settings(derandomize=True, deadline=None, max_examples=150)
HEADER = "YYYY MM DD hh  WD WSPD  WVHT MWD    BAR  ATMP  TIDE"


@pytest.mark.parametrize(
    ("lines", "time"),
    [
        (
            ["YY MM DD hh WD WSPD WVHT MWD BAR", "25 02 03 04 99 04.5 01.50 120 0999.0"],
            "1925-02-03T04:00",
        ),
        (
            ["YYYY MM DD hh WD WSPD WVHT MWD BAR TIDE", "2000 02 03 04 99 4.5 1.5 120 999.0"],
            "2000-02-03T04:00",
        ),
        (
            ["YYYY MM DD hh mm WD WSPD WVHT MWD BAR", "2005 02 03 04 11 99 4.5 1.5 120 999.0"],
            "2005-02-03T04:11",
        ),
        (
            [
                "#YY  MM DD hh mm WDIR WSPD WVHT  MWD PRES\r",
                "#yr  mo dy hr mn degT m/s     m degT  hPa\r",
                "2017 02 03 04 50   99 4.5   1.5  120 999.0 \r",
            ],
            "2017-02-03T04:50",
        ),
    ],
)
def test_every_ndbc_layout_gives_the_same_row(lines, time):
    loaded = read(*lines)
    assert (utc(loaded), angles(loaded)) == ([time], [(120, 99)])
    covariates = {name: values[0] for name, values in loaded.data.covariates.items()}
    assert covariates == {"wind_speed": 4.5, "wave_height": 1.5, "pressure": 999}
    assert (loaded.labels.phi, loaded.labels.theta) == ("wave direction", "wind direction")


def test_ndbc_fillers_calms_and_dead_sensors_are_missing_and_counted():
    loaded = read(
        HEADER,
        "2001 01 01 00 999 99.0  1.00  10 9999.0 999.0 99.00",
        "2001 01 01 01 511  5.0  1.00  20 1010.0  12.0 99.00",
        "2001 01 01 02   0  0.0  1.00  30 1010.0  12.0 99.00",
        "2001 01 01 03  40  5.0   .00   0 1010.0  12.0 99.00",
        "2001 01 01 04  50  5.0 99.00   0 1010.0  12.0 99.00",
        "2001 01 01 05  60  5.0 99.00  70 1010.0  12.0 99.00",
        "2001 01 01 06 360  5.0  1.00   0 1010.0  12.0 99.00",
        covariates="atmp",
    )
    waves, winds = [10, 20, 30, None, None, 70, 0], [None, None, None, 40, 50, 60, 0]
    assert angles(loaded) == list(zip(waves, winds, strict=True))
    quality = loaded.quality
    assert (quality.rows_read, quality.rows) == (7, 2)
    assert quality.left_out == {"filler": 1, "out_of_range": 1, "calm": 1, "dead_sensor": 2}
    for name in ("wind_speed", "pressure", "ATMP"):
        assert quality.missing[name] == {"filler": 1}
    assert quality.columns["theta"].name == "WD"


def test_a_realtime_file_is_sorted_and_keeps_rows_without_waves():
    loaded = read(
        "#YY  MM DD hh mm WDIR WSPD WVHT MWD",
        "2019 05 06 07 50  210  6.0  1.1 140",
        "2019 05 06 07 30  200  6.0   MM  MM",
    )
    assert utc(loaded) == ["2019-05-06T07:30", "2019-05-06T07:50"]
    assert angles(loaded) == [(None, 200), (140, 210)]


def test_a_direction_that_is_never_valid_leaves_a_station_with_the_other():
    loaded = read(HEADER, "2001 01 01 00 120 5.0 99.00 999 1010.0 12.0 99.00")
    require_dataset(loaded)
    assert (angles(loaded), loaded.quality.rows, loaded.quality.left_out) == ([(None, 120)], 1, {})
    assert "MWD is never valid" in loaded.quality.notes[0]


def test_a_column_that_holds_no_angles_is_refused_as_a_direction():
    with pytest.raises(InputError, match=r"column b \(theta, wind direction\) is never valid"):
        require_dataset(read_hourly("mwd,b", "10,1013", theta="b"))


def test_a_path_and_gzip_are_read_whatever_the_name(tmp_path):
    packed = gzip.compress(b"time,mwd,wdir\n2020-01-01,10,20\n")
    (tmp_path / "buoy.xlsx").write_bytes(packed)
    assert angles(read_file(tmp_path / "buoy.xlsx")) == [(10, 20)]
    with pytest.raises(InputError, match="cut short"):
        read_file(packed[:-9])
    with pytest.raises(InputError, match="check the path"):
        read_file(tmp_path / "absent")


@pytest.mark.parametrize(
    ("remark", "phi"),
    [
        ("coming from; according to WMO", 100),
        ("deg referring to true north", 100),
        ("0 = coming from north; 90 = going to west", 100),
        ("clockwise from north; going to", 280),
    ],
)
def test_not_every_to_in_a_heading_is_going_to(remark, phi):
    assert angles(read_hourly(f"Wave direction ({remark}),wdir", "100,20")) == [(phi, 20)]


@pytest.mark.parametrize(
    ("text", "theta"),
    [
        ("phi,theta\n10,20\nNA,NA\n\n,\n1,2,3\n50,60\n", [20, None, None, None, 60]),
        (",mwd,wdir,wspd\n0,10,20,5\n1,10,0,0\n", [20, None]),
        ("mwd,u10,v10\n10,4,0\n", [270]),
        ("Wind direction\n10\nNA\n30\n", [10, None, 30]),
        ("x_phi,x_theta\n10,20\nNA,NA\n", [20, None]),
    ],
)
def test_predictors_need_no_times_and_keep_their_places(text, theta):
    predictors = read_file(text.encode(), predictors_only=True).data.x
    assert listed(np.degrees(predictors.theta)) == theta


def test_going_to_in_a_title_must_be_confirmed_and_in_a_heading_is_followed():
    lines = ["Directions are going to", "time,mwd,wdir", "2020-01-01T06:00Z,10,20"]
    with pytest.raises(InputError, match="phi_direction: the file says"):
        read(*lines)
    assert angles(read(*lines, phi_direction="to")) == [(190, 20)]
    assert angles(read_hourly("mwd (oceanographic convention),wdir", "10,20")) == [(190, 20)]


def test_two_stations_are_refused_even_at_different_times():
    with pytest.raises(InputError, match="several places"):
        read_hourly("station,mwd,wdir", "A,10,20", "B,30,40")
    assert len(read_hourly("station,lat,mwd,wdir", "A,1.0,10,20", "a ,1.1,30,40").data) == 2


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ([350, -1, -99.9, -999], [350, None, None, None]),
        ([120, -1, -9.9], [120, None, None]),
        ([350, -10, -99.99], [350, 350, None]),
        ([170, -120, -99, -1], [170, 240, 261, 359]),
        ([170, -120, -99.9, -99.9, -99.9], [170, 240, None, None, None]),
    ],
)
def test_negative_fillers_are_told_from_negative_directions(written, meant):
    loaded = read_hourly("mwd,wdir", *(f"{value},20" for value in written))
    assert [phi for phi, _ in angles(loaded)] == meant


def test_wind_components_give_the_direction_it_comes_from_and_its_speed():
    loaded = read_hourly("mwd,u10,v10", "10,4,0", "10,0,-3", "10,0,0", "10,-9999,1", "10,-3,-3")
    assert [theta for _, theta in angles(loaded)] == [270, 0, None, None, 45]
    assert listed(loaded.data.covariates["wind_speed"]) == [4, 3, 0, None, 4.2426]
    assert loaded.quality.left_out == {"filler": 1, "calm": 1}


@pytest.mark.parametrize(
    ("name", "declared", "expected"),
    [
        ("mwd", "to", "to"),
        ("sea_surface_wave_to_direction", None, "to"),
        ("Wave direction (going to)", None, "to"),
        ("Wave direction (relative to true north)", None, "from"),
        ("Wave direction (0 to 360)", None, "from"),
        ("MWD (deg to)", None, "to"),
        ("waveDirTo", None, "to"),
        ("sea_surface_wave_to_direction", "from", "from"),
    ],
)
def test_going_to_is_taken_from_the_user_or_else_the_name(name, declared, expected):
    loaded = read_hourly(f"{name},wdir", "90,90", phi_direction=declared)
    assert angles(loaded) == [(270 if expected == "to" else 90, 90)]
    assert loaded.directions.phi == loaded.quality.columns["phi"].direction == expected


@pytest.mark.parametrize(
    "header",
    [
        ["time,mwd,wdir,wspd,hs,slp", "UTC,rad,degT,knots,ft,Pa"],
        ["time,MWD [radians],Wind Dir (°),Wind speed (kt),Hs (feet),SLP"],
        ["time,wave_dir_rad,wind_dir_deg,wind_speed_kts,wave_height_ft,pressure_pa"],
    ],
)
def test_units_are_taken_from_a_units_row_or_the_name(header):
    loaded = read(*header, f"2020-01-01,{math.pi},90,36,10,101300")
    assert angles(loaded) == [(180, 90)]
    assert [listed(c) for c in loaded.data.covariates.values()] == [[18.52], [3.048], [1013]]
    assert loaded.quality.columns["wind_speed"].units == "knots"


def test_a_speed_in_km_per_hour_can_be_99():
    loaded = read_hourly("mwd,wdir,wind_speed_km_h", "10,20,90", "10,20,99", "10,20,999")
    assert listed(loaded.data.covariates["wind_speed"]) == [25, 27.5, None]


def test_a_speed_in_an_unknown_unit_is_not_used():
    loaded = read_hourly("mwd,wdir,wind speed (Beaufort)", "10,20,4")
    assert not loaded.data.covariates
    assert "'beaufort' is unknown" in loaded.quality.notes[0]


def test_nines_in_another_covariate_are_fillers_only_far_from_its_values():
    loaded = read_hourly("mwd,wdir,rh,dpd", "1,20,97,8", "1,20,99,99", covariates="rh, dpd")
    assert [listed(c) for c in loaded.data.covariates.values()] == [[97, 99], [8, None]]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["-99", "200"], [None, 200]),
        (["-99", "-10"], [261, 350]),
        (["12,5", "12.5", "−10", "１２"], [12.5, 12.5, 350, 12]),  # noqa: RUF001
        (["-9,999", "120"], [None, 120]),
        (["NNE", "w", "45°", "VRB"], [22.5, 270, 45, None]),
        (["inf", "1e999", "True", "#DIV/0!", "7"], [None, None, None, None, 7]),
    ],
)
def test_angles_are_read_as_people_write_them(cells, expected):
    loaded = read_hourly("mwd,wdir", *(f'"{cell}",20' for cell in cells))
    assert [phi for phi, _ in angles(loaded)] == expected


@pytest.mark.parametrize(
    "cells", [("1,013.2", "1,016"), ("1.013,2", "1.016"), ("1 013,2", "1 016")]
)
def test_grouped_digits_are_told_from_decimals_by_the_column(cells):
    loaded = read_hourly("mwd,wdir,pressure", *(f'10,20,"{cell}"' for cell in cells))
    assert listed(loaded.data.covariates["pressure"]) == [1013.2, 1016]


def test_radians_must_be_declared():
    with pytest.raises(InputError, match="look like radians"):
        require_dataset(read_hourly("phi,theta", "3.1,1.5"))
    assert angles(read_hourly("phi,theta", f"{math.pi},0", units="radians")) == [(180, 0)]
    with pytest.raises(InputError, match="look like degrees"):
        read_hourly("phi,theta", "350,1", "10,1", units="radians")


def test_wind_at_several_heights_is_asked_for_and_brings_its_own_speed():
    header = "wind_speed_10m,wind_direction_10m,wind_speed_50m,wind_direction_50m,Pdir,thq,thq_sea"
    with pytest.raises(InputError, match=r"\(wind_direction_10m, wind_direction_50m\); set theta"):
        read_hourly(header, "1,20,3,40,50,60,70")
    loaded = read_hourly(header, "1,20,3,40,50,60,70", theta="Wind_Direction_50m")
    assert (angles(loaded), loaded.data.covariates["wind_speed"][0]) == ([(60, 40)], 3)


def test_calm_follows_the_wind_when_the_angles_are_swapped():
    loaded = read_hourly("mwd,wdir,wspd", "10,20,0", phi="wdir", theta="mwd")
    assert (angles(loaded), loaded.labels.phi) == ([(None, 10)], "wind direction")


def test_four_columns_are_pairs():
    loaded = read("y.theta,X Phi,x_theta,y_phi", "40,10,20,30", "", "40,999,20,30")
    columns = [listed(np.degrees(column)) for column in (*loaded.data.x, *loaded.data.y)]
    assert columns == [[10, None], [20, 20], [30, 30], [40, 40]]
    named = {"x_phi": "a", "x_theta": "b", "y_phi": "c", "y_theta": "d", "phi_direction": "to"}
    pairs = read("a b c d", "10 20 30 40", **named).data
    assert listed(np.degrees([*pairs.x, *pairs.y]).ravel()) == [190, 20, 210, 40]


@pytest.mark.parametrize("quote", ["", '"'])
@pytest.mark.parametrize("damaged", ["10,5,20.5,3.25", "20.5,3.25"])
def test_a_line_with_shifted_fields_is_left_out(damaged, quote):
    good = f"{quote}10.5{quote},20.5,3.25"
    loaded = read_hourly("mwd,wdir,wspd", good, damaged, good)
    assert (angles(loaded), loaded.quality.left_out) == ([(10.5, 20.5)] * 2, {"malformed": 1})
    assert loaded.quality.notes[0].startswith("Line 3 has")


def test_an_ndbc_line_may_lack_its_last_field_but_not_an_earlier_one():
    loaded = read(
        HEADER,
        "2001 01 01 00 120 5.0 1.00 10 1010.0 12.0",
        "2001 01 01 01     5.0 1.00 10 1010.0 12.0 99.00",
    )
    assert (angles(loaded), loaded.quality.left_out) == ([(10, 120)], {"malformed": 1})


def test_a_writer_may_drop_empty_cells_at_the_end():
    assert read_hourly("mwd,wdir,remark", "10,20", "10,20,iced", "10,20").quality.rows == 3


@pytest.mark.parametrize("last", ["27", "270.5,1", "270.5,135", "270.5,135."])
def test_a_last_line_that_was_cut_is_left_out(last):
    loaded = read_hourly("mwd,wdir", *["270.5,135.5"] * 4, last, end="")
    assert (loaded.quality.rows, loaded.quality.left_out) == (4, {"malformed": 1})


def test_files_joined_end_to_end_must_agree_on_their_columns():
    first = ["#YY MM DD hh WDIR MWD", "#yr mo dy hr degT degT", "2020 01 01 00 10 20"]
    loaded = read(*first, "YYYY MM DD hh WD MWD", first[1], "2021 01 01 00 30 40")
    assert (angles(loaded), loaded.quality.rows_read) == ([(20, 10), (40, 30)], 2)
    with pytest.raises(InputError, match="Line 4 is a second header"):
        read(*first, "#YY MM DD hh MWD WDIR", "2021 01 01 00 30 40")


@pytest.mark.parametrize(
    ("lines", "options", "cause"),
    [
        ([], {}, "is empty"),
        (["<html>", "<p>Not found</p>"], {}, "no row of column names"),
        (["2020-01-01,10,20"], {}, "no row of column names"),
        (["t\0i\0m\0e\0"], {}, "UTF-16"),
        (["time,a,b", "2020-01-01,1,2"], {}, "set phi to one of the columns found: time, a, b"),
        (["when,mwd,wdir", "2020-01-01,1,2"], {}, "set time to one of"),
        (["time,mwd,wdir", "2020-01-01,1,2"], {"theta": "wind"}, "theta: there is no column"),
        (["time,mwd,wdir", "2020-01-01,1,2"], {"theta": "mwd"}, "phi and theta are both"),
        (["time,mwd,wdir,wdir", "2020-01-01,1,2,3"], {"theta": "wdir"}, "2 columns are named"),
        (["time,mwd,wdir", "2020-01-01,10,5,20,5"], {}, "decimal commas"),
        (["time,mwd,wdir", '2020-01-01,1,"2', "2020-01-02,1,2"], {}, "quote"),
        (["time,mwd,wdir", "noon,1,2"], {}, "Line 2: 'noon' is not a time"),
        (["time,mwd,wdir", "1,1,2", "2,1,2"], {}, "not dates"),
        (["time,mwd,wdir", "2020-01-01,1,2", "2999-01-01,1,2"], {}, "Line 3: .* in the future"),
        (["time,mwd,wdir", "2020-03-29 02:30,1,2"], {"timezone": "CET"}, "does not exist"),
        (["Time (CET),mwd,wdir", "2020-01-01 00:00,1,2"], {}, "set timezone"),
        (["at_pst,mwd,wdir", "2020-01-01 00:00,1,2"], {"time": "at_pst"}, "set timezone"),
        (["local_time,mwd,wdir", "2020-01-01 00:00,1,2"], {}, "set timezone"),
        (["station,time,mwd,wdir", "A,2020-01-01,1,2", "B,2020-01-01,3,4"], {}, "several places"),
        (["date,kl,mwd,wdir", *(f"2020-01-01,{h},1,2" for h in range(6))], {}, "no time of day"),
        (["time,mwd,u,v", "2020-01-01,1,2,3"], {"theta_direction": "to"}, "u and v"),
    ],
)
def test_a_file_that_cannot_be_read_safely_is_refused_with_its_cause(lines, options, cause):
    with pytest.raises(InputError, match=cause):
        read(*lines, **options)


@pytest.mark.parametrize(
    "options", [{"longitude": 1}, {"theta": "a", "wind_u": "b"}, {"x_phi": "a", "time": "b"}]
)
def test_options_that_contradict_each_other_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ReadOptions(**options)


def test_too_many_rows_are_refused():
    with pytest.raises(TooLargeError, match="4,000,000 rows"):
        read_file(b"x_phi,x_theta,y_phi,y_theta\n" + b"1,2,3,4\n" * 4_000_001)


tenths = st.none() | st.integers(0, 3599).map(lambda n: n / 10)
observations = st.dictionaries(
    st.integers(0, 9000), st.tuples(tenths, tenths), min_size=1, max_size=8
)
SPELLINGS = [
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y-%m-%d %H:%M",
    "%d.%m.%Y %H:%M",
    "%d %b %Y %I:%M %p",
    "%Y%m%d%H",
]
TITLES = ["Buoy 7: waves, wind; 2020", "# made by hand", "", "Latitude,53.3", 'The 5" mast']


@seeded
@given(observations, st.data())
def test_the_way_a_table_is_written_does_not_change_it(rows, data):
    def pick(*choices):
        return data.draw(st.sampled_from(choices))

    separator, spelling, gap = (
        pick(",", ";", "\t", "|"),
        pick(*SPELLINGS),
        pick("", "NaN", "MM", "999"),
    )
    decimal = "." if separator == "," else pick(".", ",")
    order, dress = data.draw(st.permutations(range(4))), pick("{}", '"{}"', " {} ")
    times = {hour: datetime(2020, 1, 1) + timedelta(hours=hour) for hour in rows}

    def line(*cells):
        return separator.join(dress.format(cells[i]) for i in order)

    lines = data.draw(st.lists(st.sampled_from(TITLES), max_size=3))
    lines.append(pick(str.upper, str.lower)(line("Time", "Wave dir", "wind_direction", "Remark")))
    lines += pick([], [line("UTC", "deg", "°", "")])
    for hour, values in rows.items():
        cells = [gap if value is None else str(value).replace(".", decimal) for value in values]
        lines.append(line(times[hour].strftime(spelling), *cells, "ok"))
        lines += pick([], [], [""], [separator * 3], ["# serviced"])
    ending = pick("\n", "\r\n", "\r")
    content = (ending.join(lines) + pick(ending, "")).encode(pick("utf-8", "utf-8-sig", "cp1252"))

    loaded = read_file(pick(bytes, gzip.compress)(content), ReadOptions(date_order="dmy"))

    assert loaded.data.time.tolist() == sorted(times.values())
    assert angles(loaded) == [rows[hour] for hour in sorted(rows)]
    assert loaded.quality.rows_read == len(rows)


SAMPLES = [
    b"#YY MM DD hh mm WDIR WSPD WVHT MWD\n#yr mo dy hr mn degT m/s m degT\n"
    b"2020 01 01 00 50 10 5.0 1.0 20\n2020 01 01 01 50 30 MM 99.00 999\n",
    b'time,mwd,u10,v10,station\n2020-01-01T00:00:00Z,10.5,1,2,"a"\n2020-01-01T01:00:00Z,20,3,4,a\n',
    b"Date;Time;mwd;wdir;slp\n13.01.2020;06:00;10,5;20;1.013,2\n14.01.2020;07:00;30;40;999\n",
    b"epoch\tphi\ttheta\n1584199800\t10\t20\n1584199900\t30\t40\n",
    b"x_phi,x_theta,y_phi,y_theta\n10,20,30,40\n50,60,70,80\n",
]
SCRAPS = [b"", *(bytes([c]) for c in b'\n\r\t ",;#-.:09eZ\xff\x0c'), b"inf", b"9" * 30, b"1e308"]
edits = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 12), st.sampled_from(SCRAPS)), max_size=4
)


@pytest.mark.filterwarnings("error")
@settings(seeded, max_examples=600)
@given(st.sampled_from(SAMPLES), edits)
def test_a_damaged_file_is_refused_or_gives_sound_data(content, edits):
    for where, length, scrap in edits:
        at = int(where * len(content))
        content = content[:at] + scrap + content[at + length :]
    try:
        loaded = read_file(content)
    except InputError:
        return
    data, quality = loaded.data, loaded.quality
    values = np.array(data.angles if hasattr(data, "angles") else [*data.x, *data.y])
    assert not ((values < 0) | (values >= math.tau)).any()
    assert quality.rows == data.complete.sum()
    assert quality.rows + sum(quality.left_out.values()) == quality.rows_read
