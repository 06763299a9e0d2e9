import numpy as np
import pytest

from tests.library.io.text_files import listed, read_hourly
from toruscast.data.merging import merge
from toruscast.data.names import is_direction_name
from toruscast.errors import InputError
from toruscast.io import ReadOptions, load_series, read_file


def sent(hour, value, units):
    covariates = {"current_direction": [value], "humidity": [99]}
    return load_series([f"2020-01-01T{hour:02}:00Z"], [1], None, covariates, units=units)


def test_names_that_are_directions():
    directions = ["currentDirection", "swell_dir", "SwD", "WVDIR", "heading", "tide_deg", "dir2"]
    others = ["direct_radiation", "nadir", "dir_spread", "temp_deg", "sin_dir", "wind_speed"]
    assert list(filter(is_direction_name, directions + others)) == directions


def test_a_sent_direction_is_in_the_requests_units_and_keeps_its_values():
    loaded = sent(0, -10, "degrees")
    assert loaded.data.angle_units == {"current_direction": "degrees"}
    assert loaded.quality.columns["current_direction"].units == "degrees"
    assert loaded.data.covariates["current_direction"] == [-10]
    with pytest.raises(InputError, match=r"current_direction\[0\].*null"):
        sent(0, 999, "degrees")


def test_a_merge_keeps_one_unit():
    series, _ = merge(sent(0, 350, "degrees").data, sent(1, np.pi, "radians").data)
    assert series.angle_units == {"current_direction": "degrees"}
    assert listed(series.covariates["current_direction"]) == [350, 180]


def test_a_files_direction_is_known_by_name_or_unit_and_loses_its_fillers():
    names = "swell_dir,set (rad),air (deg C),spread (deg)"
    loaded = read_hourly(
        f"wdir,{names}", "90,99,1,5,20", "90,999,2,6,30", "90,511,3,7,40", covariates=names
    )
    assert loaded.data.angle_units == {"swell_dir": "degrees", "set (rad)": "radians"}
    assert listed(loaded.data.covariates["swell_dir"]) == [99, None, None]
    assert loaded.quality.missing["swell_dir"] == {"filler": 1, "out_of_range": 1}


def test_files_in_two_units_give_one():
    files = [
        f"time,wdir,swell_dir\nUTC,deg,{unit}\n2020-01-0{day},90,{value}\n".encode()
        for day, unit, value in ((1, "rad", np.pi), (2, "deg", 45))
    ]
    series = read_file(files, ReadOptions(covariates="swell_dir")).data
    assert (listed(series.covariates["swell_dir"]), series.angle_units) == (
        [180, 45],
        {"swell_dir": "degrees"},
    )
