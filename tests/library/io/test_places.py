"""The latitude that a series gets."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from toruscast import ReadOptions, load_series, merge, read_file, read_frame

TIME = pd.date_range("2024-01-01", periods=5, freq="h")


@pytest.mark.parametrize(
    ("stated", "options", "latitude"),
    [
        (None, {}, None),
        (None, {"latitude": -12.5}, -12.5),
        ([57.1] * 5, {}, 57.1),
        ([57.1] * 5, {"latitude": 58, "longitude": 2}, 58),
        ([-50, -45, -41, -999, -30], {}, -41),
        ([-0.01, 0.02, 0.01, -0.01, 0.01], {}, 0.01),
        ([-20, -10, 5, 10, 20], {}, None),
    ],
)
def test_it_is_the_option_or_else_the_typical_one_of_the_file(stated, options, latitude):
    frame = pd.DataFrame({"time": TIME, "MWD": 200})
    frame = frame.assign(lat=stated, lon=3.0) if stated else frame
    assert read_frame(frame, ReadOptions(**options)).data.latitude == latitude
    file = frame.to_csv(index=False).encode()
    assert read_file(file, ReadOptions(**options)).data.latitude == latitude


def test_of_a_grid_it_is_that_of_the_point_read():
    axes = {"time": TIME, "latitude": [-31.0, -30.0], "longitude": [10.0, 11.0]}
    grid = xr.Dataset({"mwd": (list(axes), np.full((5, 2, 2), 200.0))}, axes)
    assert read_frame(grid, ReadOptions(latitude=-30.2, longitude=10.1)).data.latitude == -30


def test_merging_keeps_it():
    plain, placed = (
        load_series(["2024-01-01T00:00Z"], [10], units="degrees", latitude=each).data
        for each in (None, -3)
    )
    assert merge(plain, placed)[0].latitude == merge(placed, plain)[0].latitude == -3
