import numpy as np
import pandas as pd
import pytest

from tests.library.io.text_files import angles, listed, utc
from toruscast.errors import InputError
from toruscast.io import ReadOptions, read_frame

TIMES = pd.date_range("2020-01-01", periods=2, freq="h")
FRAME = pd.DataFrame({"MWD": [-99.0, 100], "wind_dir": [-1, np.nan], "tide": 1.0}, index=TIMES)


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME[::-1],
        FRAME.convert_dtypes(),
        FRAME.assign(date="monday"),
        FRAME.tz_localize("UTC").tz_convert("Asia/Tokyo"),
        FRAME.reset_index(names="time"),
        FRAME.reset_index(names="when"),
        FRAME.assign(station="A").set_index("station", append=True),
        FRAME.to_period(),
        FRAME.to_xarray(),
    ],
)
def test_a_frame_is_read_with_its_times_and_its_negative_angles(frame):
    loaded = read_frame(frame, ReadOptions(covariates="tide"))
    assert utc(loaded) == ["2020-01-01T00:00", "2020-01-01T01:00"]
    assert angles(loaded) == [(261, 359), (100, None)]


def test_the_result_shares_no_memory_with_the_frame():
    frame = FRAME.copy()
    series = read_frame(frame, ReadOptions(covariates="tide", phi_direction="to")).data
    for column in (series.time, *series.angles, series.covariates["tide"]):
        column[:] = column[::-1].copy()
    pd.testing.assert_frame_equal(frame, FRAME)


def test_pairs_and_predictors_keep_every_row_in_its_place():
    pairs = pd.DataFrame(
        [[np.nan] * 4, [-99, 20, 30, 40]], columns=["x_phi", "x_theta", "y_phi", "y_theta"]
    )
    assert listed(np.degrees(read_frame(pairs).data.x.phi)) == [None, 261]
    predictors = read_frame(FRAME[["wind_dir"]].reset_index(drop=True), predictors_only=True).data.x
    assert [listed(np.degrees(angle)) for angle in predictors] == [[None, None], [359, None]]


@pytest.mark.parametrize("frame", [pd.DataFrame(), pd.DataFrame([[1, 2]]), FRAME[["tide"]]])
def test_a_frame_without_a_direction_is_refused(frame):
    with pytest.raises(InputError, match="set phi"):
        read_frame(frame)
