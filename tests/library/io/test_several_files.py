"""Files that are read together, and files that are read like an earlier one."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.library.io.test_reading_binary import era5, netcdf, zipped
from tests.library.io.text_files import angles, listed, utc
from toruscast.errors import InputError
from toruscast.io import Quality, ReadOptions, read_file, require_dataset

NDBC = b"YYYY MM DD hh WD WSPD MWD\n2020 01 02 00 200 5.0 100\n"


def hourly(header, *rows, minute=0):
    lines = (f"2020-01-01 {hour:02}:{minute:02},{row}" for hour, row in enumerate(rows))
    return "\n".join([f"time,{header}", *lines, ""]).encode()


def read_like(earlier, later, now=None, **options):
    stored = read_file(earlier, ReadOptions(**options)).quality.model_dump_json()
    return read_file(later, ReadOptions(**now or {}), like=Quality.model_validate_json(stored))


def test_waves_and_wind_join_whether_sent_together_or_zipped():
    files = [hourly("a", 100, 110), hourly("b,wspd", "200,5", "210,0")]
    for source in (files, files[::-1], zipped(*files)):
        loaded = read_file(source, ReadOptions(phi="a", theta="b"))
        assert angles(loaded) == [(100, 200), (110, None)]
        assert (loaded.quality.rows_read, loaded.quality.notes) == (4, [])


def test_waves_and_wind_at_different_times_are_a_dataset():
    loaded = read_file([hourly("mwd", 100), hourly("wdir", 200, minute=30)])
    require_dataset(loaded)
    assert angles(loaded) == [(100, None), (None, 200)]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.lists(st.tuples(st.integers(0, 5), st.sampled_from(["", 100, 200])), min_size=2, max_size=8),
    st.data(),
)
def test_cutting_a_file_in_two_does_not_change_it(rows, data):
    def file(rows):
        return "".join(
            ["time,mwd,wdir\n", *(f"2020-01-01T0{h}:00Z,{phi},50\n" for h, phi in rows)]
        ).encode()

    cut = data.draw(st.integers(1, len(rows) - 1))
    whole, parts = read_file(file(rows)), read_file([file(rows[:cut]), file(rows[cut:])])
    assert (angles(parts), parts.quality) == (angles(whole), whole.quality)


@pytest.mark.parametrize(
    ("one", "other", "cause"),
    [
        (hourly("station,mwd", "A,100"), hourly("station,wdir", "B,200"), "'A' and 'B'"),
        (hourly("lat,lon,mwd", "50,1,100"), hourly("lat,lon,mwd", "50.1,1,100"), "11 km apart"),
        (hourly("mwd", *[100] * 12), hourly("mwd", *[140] * 12), "different values of phi"),
        (hourly("mwd", 100), hourly("Pdir", 100), "peak direction"),
        (hourly("mwd", 100), b"x_phi,x_theta,y_phi,y_theta\n1,2,3,4\n", "one kind"),
        (hourly("mwd", 100), b"", "is empty.*file 2"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(one, other, cause):
    with pytest.raises(InputError, match=cause):
        read_file([one, other])


def test_a_rounded_feed_may_overlap_its_archive():
    assert angles(read_file([hourly("wdir", *[355] * 12), hourly("wdir", *[360] * 12)]))[0][1] == 0


def test_named_columns_and_units_hold_for_a_later_file():
    earlier = hourly("mwd,swell_dir,wdir (rad),wspd (kt),tide", "100,150,1,36,2")
    later = hourly("mwd,swell_dir,wdir,wspd,tide", "100,160,3.1415927,36,3")
    loaded = read_like(earlier, later, phi="swell_dir", covariates="tide")
    assert angles(loaded) == [(160, 180)]
    assert [listed(values) for values in loaded.data.covariates.values()] == [[18.52], [3]]
    assert angles(read_like(earlier, later, {"phi": "mwd"}, phi="swell_dir"))[0][0] == 100


def test_a_quality_without_options_still_gives_its_columns_and_grid_point():
    grid = netcdf(era5().rename(mwd="swell").assign(mwd=era5().mwd + 1))
    quality = read_file(grid, ReadOptions(phi="swell", latitude=50, longitude=350)).quality
    stored = Quality(**quality.model_dump(exclude={"options", "station", "position"}))
    loaded = read_file(grid, like=stored)
    assert (angles(loaded)[0], loaded.quality.position) == ((122, 270), (50, -10))


def test_another_layout_is_read_by_what_it_states_itself():
    earlier = hourly("wave_dir (rad),wind_dir (rad),wspd (kt)", "1,2,3")
    loaded = read_like(earlier, NDBC, timezone="+10:00")
    assert (utc(loaded), angles(loaded)) == (["2020-01-02T00:00"], [(100, 200)])
    assert loaded.data.covariates["wind_speed"][0] == 5
    wind = read_like(hourly("a", 100), hourly("wdir", 200), phi="a")
    assert angles(wind) == [(None, 200)]


@pytest.mark.parametrize(
    ("earlier", "options", "later"),
    [
        ("swell_dir", {"phi": "swell_dir"}, hourly("mwd", 100)),
        ("vane", {"theta": "vane"}, hourly("u10,v10", "1,2")),
        ("wind_direction_100m", {}, hourly("wind_direction_10m", 100)),
        ("mwd", {}, hourly("Pdir", 100)),
    ],
)
def test_another_column_never_stands_in_for_one_that_was_chosen(earlier, options, later):
    with pytest.raises(InputError, match=f"the other data has '{earlier}'"):
        read_like(hourly(earlier, 100), later, **options)


def test_going_to_must_be_said_again():
    with pytest.raises(InputError, match="phi_direction"):
        read_like(hourly("mwd", 100), hourly("mwd", 100), phi_direction="to")


@pytest.mark.parametrize(
    ("earlier", "options", "later", "meant"),
    [
        ("2020-01-01 06:00", {"timezone": "Europe/Oslo"}, "2020-07-02 06:00", "2020-07-02T04:00"),
        ("2020-01-01 06:00-05:00", {}, "2020-01-02 06:00", "2020-01-02T11:00"),
        ("01/13/2020 06:00", {}, "02/01/2020 06:00", "2020-02-01T06:00"),
        ("01/13/2020 06:00", {}, "13/02/2020 06:00", "2020-02-13T06:00"),
        ("01022006", {"time_format": "%d%m%y%H"}, "02022006", "2020-02-02T06:00"),
        ("01022006", {"time_format": "%d%m%y%H"}, "2020-02-03T06:00Z", "2020-02-03T06:00"),
    ],
)
def test_times_are_read_as_before_unless_they_show_otherwise(earlier, options, later, meant):
    files = (f"time,mwd\n{stamp},100\n".encode() for stamp in (earlier, later))
    assert utc(read_like(*files, **options)) == [meant]


def test_times_that_lost_offsets_of_both_seasons_need_a_zone():
    earlier = b"time,mwd\n2020-01-01T06:00-05:00,100\n2020-07-01T06:00-04:00,100\n"
    with pytest.raises(InputError, match="set timezone"):
        read_like(earlier, hourly("mwd", 100))


def test_the_station_is_chosen_as_before_but_another_s_file_says_whose_it_is():
    both = hourly("station,mwd", "A,100", "B,200")
    assert angles(read_like(both, both, station="B")) == [(200, None)]
    assert read_like(both, hourly("station,mwd", "C,300"), station="B").quality.station == "C"
