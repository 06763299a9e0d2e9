import struct

import numpy as np
import pytest

from toruscast.data.guidance import ALWAYS, NO_RUN
from toruscast.live import ForecastRecords
from toruscast.live.records import FORECAST_RECORD, SOURCE_RECORD, extent_of

START = np.datetime64("2024-01-01", "s")


def noise(rng, forecasts, sources=()):
    """Records with no pattern to lean on, and with every kind of gap."""
    rows = np.zeros(3 * forecasts, FORECAST_RECORD)
    rows["time"] = START + np.repeat(np.cumsum(rng.integers(1, 10**5, forecasts)), 3)
    rows["valid_time"] = rows["time"] + np.tile([1, 3600, 366 * 86400], forecasts)
    rows["version"], rows["level"] = rng.integers(2**32, size=len(rows)), rng.random(len(rows))

    def directions(most):
        values = rng.uniform(0, most, (len(rows), 2))
        values[0] = 0, most - 1e-9
        return np.where(rng.random(values.shape) < 0.1, np.nan, values)

    rows["observed"], rows["angles"] = directions(2 * np.pi), directions(2 * np.pi)
    rows["arcs"] = directions(np.pi)
    said = {name: np.zeros(len(rows), SOURCE_RECORD) for name in sources}
    for source in said.values():
        source["run"] = rng.choice([NO_RUN, ALWAYS, START], len(rows))
        source["raw"], source["hindcast"] = directions(2 * np.pi), source["run"] == ALWAYS
    return ForecastRecords(rows, said)


def assert_within_half_a_hundredth(found, given):
    assert (np.isnan(found) == np.isnan(given)).all()
    apart = np.abs((np.degrees(found - given) + 180) % 360 - 180)
    assert np.nanmax(apart) <= 0.005 + 1e-9


@pytest.mark.parametrize("seed", range(8))
def test_a_block_keeps_directions_to_a_hundredth_of_a_degree_and_all_else_exactly(seed):
    rng = np.random.default_rng(seed)
    given = noise(rng, rng.integers(1, 200), ["a", 'b "\n'][: seed % 3])

    block = given.encode()
    found = ForecastRecords.decode([block])

    for field in ("version", "time", "valid_time", "level"):
        np.testing.assert_array_equal(found[field], given[field])
    for field in ("observed", "angles", "arcs"):
        assert_within_half_a_hundredth(found[field], given[field])
    assert list(found.sources) == list(given.sources)
    for name, source in given.sources.items():
        assert_within_half_a_hundredth(found.sources[name]["raw"], source["raw"])
        for field in ("run", "hindcast"):
            np.testing.assert_array_equal(found.sources[name][field], source[field])
    assert ForecastRecords.decode([found.encode()]).rows.tobytes() == found.rows.tobytes()
    assert extent_of([block]) == (len(given), given["time"][0], given["valid_time"].max())


@pytest.mark.parametrize("shift", [0, 1])
def test_forecasts_that_repeat_the_one_before_take_little_room_and_come_back(shift):
    rows, weather = np.zeros((40, 48), FORECAST_RECORD), np.random.default_rng(0).uniform(0, 6, 90)
    hours, leads = np.indices(rows.shape)
    rows["time"], rows["valid_time"] = START + 3600 * hours, START + 3600 * (hours + leads + 1)
    rows["angles"] = weather[shift * hours + leads, None]

    block = ForecastRecords(rows.ravel(), {}).encode()

    assert len(block) < rows.size
    assert_within_half_a_hundredth(
        ForecastRecords.decode([block])["angles"], rows["angles"].reshape(-1, 2)
    )


def test_format_1_keeps_its_exact_values_beside_blocks():
    block = noise(np.random.default_rng(0), 2, ["a"])
    time = int(block["time"][0].astype(int))
    old = struct.pack("<BIqq7d", 1, 7, time, time + 60, 0.9, 0.1, 0.2, 1 / 3, 2 / 3, 0.5, 0.6)

    found = ForecastRecords.decode([old, block.encode()])

    assert (len(found), found["version"][0]) == (7, 7)
    assert found["angles"][0].tolist() == [1 / 3, 2 / 3]
    assert np.isnan(found.sources["a"]["raw"][0]).all()
