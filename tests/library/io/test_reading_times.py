import pytest

from tests.library.io.text_files import read, utc
from toruscast.errors import InputError


@pytest.mark.parametrize(
    ("stamp", "options"),
    [
        ("2020-03-14T15:30:00Z", {}),
        ("2020-03-14 17:30:00+02:00", {}),
        ("2020-03-14 15:30:00 UTC", {"timezone": "Asia/Tokyo"}),
        ("2020-03-14 16:30", {"timezone": "Europe/Oslo"}),
        ("2020/3/14 15:30", {}),
        ("14.03.2020 15.30", {}),
        ("3/14/2020 3:30 PM", {}),
        ("14/03/20 15:30", {"date_order": "dmy"}),
        ("20/03/14 15:30", {"date_order": "ymd"}),
        ("14-Mar-2020 15:30:00", {}),
        ("March 14th, 2020 15:30", {}),
        ("Sat, 14 Mar 2020 10:30:00 -0500", {}),
        ("1584199800", {"timezone": "Asia/Tokyo"}),
        ("1584199800000", {}),
        ("202003141530", {}),
        ("43904,6458333", {}),
    ],
)
def test_a_time_is_the_same_however_it_is_spelled(stamp, options):
    assert utc(read("time;mwd;wdir", f"{stamp};10;20", **options)) == ["2020-03-14T15:30"]


@pytest.mark.parametrize(
    ("names", "cells", "options"),
    [
        ("Date,Time", "2020-03-14,15:30", {}),
        ("Date,Time", "14/03/2020,1530", {"time": "Date"}),
        ("Date,Time", "2020-03-01,2020-03-14 15:30", {}),
        ("dag,klokke", "2020-03-14,15:30:00", {"time": "dag,klokke"}),
        ("date,hour,minute", "20200314,15,30", {}),
        ("Year,Month,Day,Time", "2020,3,14,15:30", {}),
        ("mm,hh,DD,MM,YYYY", "30,15,14,3,2020", {}),
        ("time (minutes since 2020-03-14)", "930", {}),
        ("date,hh,mm,T", "2020-03-14,15,30,7", {}),
        ("Date (dd/mm/yy),Time (hh:mm)", "14/03/20,15:30", {}),
        ("", "2020-03-14 15:30:00", {}),
    ],
)
def test_a_time_can_be_spread_over_columns(names, cells, options):
    assert utc(read(f"{names},mwd,wdir", f"{cells},10,20", **options)) == ["2020-03-14T15:30"]


def test_the_end_of_a_day_is_the_next_midnight():
    assert utc(read("time,mwd,wdir", "2020-12-31 24:00,10,20")) == ["2021-01-01T00:00"]


def test_day_and_month_are_shown_by_the_file_or_asked_for():
    lines = ["time,mwd,wdir", "01/02/2020 06:00,10,20"]
    with pytest.raises(InputError, match="date_order: day and month cannot be told apart"):
        read(*lines)
    assert utc(read(*lines, date_order="mdy")) == ["2020-01-02T06:00"]
    assert utc(read(*lines, "13/02/2020 06:00,10,20"))[0] == "2020-02-01T06:00"
    with pytest.raises(InputError, match="one order"):
        read(*lines, "13/02/2020 06:00,10,20", "02/14/2020 06:00,10,20")
    with pytest.raises(InputError, match="year in '20/03/14' is unclear"):
        read("time,mwd,wdir", "20/03/14,10,20")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("10.00 10.30", "10:00 10:30"),
        ("0.10 0.20", "00:10 00:20"),
        ("10.0 10.5", "10:00 10:30"),
        ("10.25 10.75", "10:15 10:45"),
        ("0.25 0.5", "06:00 12:00"),
        ("0010 0020", "00:10 00:20"),
        ("001000 002000", "00:10 00:20"),
        ("10 20", "10:00 20:00"),
        ("900 1030", "09:00 10:30"),
    ],
)
def test_a_clock_can_be_written_as_a_number(written, meant):
    loaded = read("date,time,mwd,wdir", *(f"2020-01-01,{clock},10,20" for clock in written.split()))
    assert utc(loaded) == [f"2020-01-01T{clock}" for clock in meant.split()]


@pytest.mark.parametrize(
    ("names", "cells", "options"),
    [
        ("seconds", "1584199800", {"time": "seconds"}),
        ("date,hour,minutes,hours", "2020-03-14,15,30,99", {}),
        ("d,c,AM/PM", "2020-03-14,3:30,PM", {"time": "d,c"}),
        ("time,AM/PM", "2020-03-14 03:30,PM", {}),
    ],
)
def test_columns_named_like_parts_of_a_clock_play_the_right_part(names, cells, options):
    assert utc(read(f"{names},mwd,wdir", f"{cells},10,20", **options)) == ["2020-03-14T15:30"]


def test_a_clock_that_reads_two_ways_is_refused():
    with pytest.raises(InputError, match="decimal hours or hours and minutes"):
        read("date,time,mwd,wdir", "2020-01-01,10.50,10,20", "2020-01-01,11.50,10,20")


@pytest.mark.parametrize(
    ("lines", "zone"),
    [
        (["# Zone: Europe/Berlin", "time,mwd,wdir,depth"], "europe/berlin"),
        (["All times are in CET", "time,mwd,wdir,depth"], "cet"),
        (["Time (UTC+10),mwd,wdir,depth"], "utc[+]10"),
        (["time,mwd,wdir,utc_offset"], "'1'"),
        (["Time (+01:00),mwd,wdir,depth"], "01:00"),
        (["Time (UTC−5),mwd,wdir,depth"], "utc−5"),
        (["Time (SGT),mwd,wdir,depth"], "sgt"),
        (["# timezone: +10:00", "time,mwd,wdir,depth"], "10:00"),
        (["Timezone: US/Pacific", "time,mwd,wdir,depth"], "us/pacific"),
    ],
)
def test_a_zone_that_the_file_gives_its_times_must_be_confirmed(lines, zone):
    lines = [*lines, "2020-01-01 06:00,10,20,1"]
    with pytest.raises(InputError, match=f"timezone: .*{zone}"):
        read(*lines)
    assert utc(read(*lines, timezone="+01:00")) == ["2020-01-01T05:00"]


def test_times_that_are_said_to_be_utc_stay_so():
    row = "2020-01-01 06:00,10,20"
    for loaded in (
        read("Station time zone: CET", "Time (UTC),mwd,wdir", row, timezone="Europe/Oslo"),
        read("All times are UTC (not local time)", "Time,mwd,wdir", row),
    ):
        assert utc(loaded) == ["2020-01-01T06:00"]


def test_a_clock_may_be_named_for_its_form_or_have_its_half_of_the_day_apart():
    halves = read("date,time,AM/PM,mwd,wdir", "2020-01-01,12:30,AM,1,2", "2020-01-01,1:30,PM,3,4")
    assert utc(halves) == ["2020-01-01T00:30", "2020-01-01T13:30"]
    assert utc(read("date,hhmm,mwd,wdir", "2020-01-01,15,10,20")) == ["2020-01-01T00:15"]


def test_another_zone_in_the_title_is_pointed_out():
    loaded = read("# Saved at 12:00 CET", "time,tz,mwd,wdir", "2020-01-01 06:00,UTC,10,20")
    assert utc(loaded) == ["2020-01-01T06:00"]
    assert "title says 'cet'" in loaded.quality.notes[0]


def test_epoch_seconds_reach_back_before_1970():
    assert utc(read("time,mwd,wdir", "-631152000,10,20")) == ["1950-01-01T00:00"]


def test_offsets_may_change_within_a_file():
    loaded = read("time,mwd,wdir", "2020-03-29T01:00+01:00,1,20", "2020-03-29T03:00+02:00,1,20")
    assert utc(loaded) == ["2020-03-29T00:00", "2020-03-29T01:00"]


def test_rows_without_a_usable_time_are_counted_and_footnotes_are_not():
    rows = ["2020-10-25 01:00,1,20", "2020-10-25 02:00,1,20", "2020-02-30 00:00,1,20", ",1,20"]
    loaded = read("time,mwd,wdir", *rows, "Source: a buoy,,", timezone="Europe/Oslo")
    assert (utc(loaded), loaded.quality.left_out) == (["2020-10-24T23:00"], {"no_time": 3})
    assert "Line 4: '2020-02-30 00:00' is not a time" in loaded.quality.notes[0]


@pytest.mark.parametrize(
    ("names", "cells", "options"),
    [
        ("time", "2020 03 14 15 30", {}),
        ("Year,m,d,Time", "2020,3,14,15:30", {}),
        ("time (s since 2020-03-14 15:00)", "1800", {}),
        ("time (hr since 2020-03-14)", "15.5", {}),
        ("Time (local),Time (UTC)", "2020-03-14 16:30,2020-03-14 15:30", {}),
        ("time", "2020-074 15h30", {"time_format": "%Y-%j %Hh%M"}),
        ("time", "140320 1630+0100", {"time_format": "%d%m%y %H%M%z"}),
        ("a,b", "031420,1530", {"time": "a,b", "time_format": "%m%d%y %H%M"}),
        ("date,time", "031420,15:30", {"time_format": "%m%d%y"}),
    ],
)
def test_a_time_is_read_as_the_file_or_time_format_states(names, cells, options):
    assert utc(read(f"{names},mwd", f"{cells},10", **options)) == ["2020-03-14T15:30"]


@pytest.mark.parametrize("time_format", ["%d.%m.%Y", "%H:%M", "%Y%Q", "%Y%Y"])
def test_a_time_format_that_does_not_fit_is_refused(time_format):
    with pytest.raises(InputError, match="time_format"):
        read("time,mwd", "2020-03-14,10", time_format=time_format)


def test_ndbc_is_always_in_utc_but_a_csv_with_its_names_need_not_be():
    lines = ["YYYY MM DD hh WD MWD", "2020 01 01 06 10 20"]
    assert utc(read(*lines, timezone="+01:00")) == ["2020-01-01T06:00"]
    as_csv = (line.replace(" ", ",") for line in lines)
    assert utc(read(*as_csv, timezone="+01:00")) == ["2020-01-01T05:00"]


def test_epoch_seconds_from_2030_are_not_taken_for_dates(monkeypatch):
    monkeypatch.setattr("time.time", lambda: 2e9)
    loaded = read("time,mwd", "1901010100,10", "1901013700,10", "1901017300,10")
    assert utc(loaded)[0] == "2030-03-29T10:21"
    assert utc(read("time,mwd", "1999123123,10")) == ["1999-12-31T23:00"]


@pytest.mark.parametrize(
    ("names", "start"),
    [
        ("time", "2020-01-01T00:00:00"),
        ("time", "1584199800"),
        ("date,time", "14.03.2020,00:00:00"),
        ("date,hour,minute,second", "14.03.2020,0,0,0"),
    ],
)
def test_times_under_a_second_apart_are_refused(names, start):
    with pytest.raises(InputError, match=r"Line 3: .* under a second"):
        read(f"{names},mwd", f"{start}.1,10", f"{start}.3,20")
