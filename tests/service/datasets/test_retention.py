"""Deleting a period of observations or runs, and keeping only so much."""

import numpy as np
import pytest

from tests.service.forecasters.conftest import station  # noqa: F401
from tests.service.forecasters.station import FEED
from tests.service.requests import create_dataset, hourly, ok, pairs, problem, rows, runs, series

WEATHER, RUNS = series(200, seed=6), runs(200, seed=6)


@pytest.fixture
def path(http):
    return f"/v1/datasets/{create_dataset(http, series=WEATHER, guidance={'model': RUNS})}"


@pytest.mark.parametrize(
    ("part", "column"), [("observations", "time"), ("guidance/model", "issued")]
)
def test_exactly_the_period_goes_and_its_export_brings_it_back(http, path, part, column):
    rng, url = np.random.default_rng(0), f"{path}/{part}"
    whole = ok(http.get(url))
    stamps = np.array(whole[column])
    periods = [sorted(rng.choice(stamps, 2).tolist()) for _ in range(3)]
    for start, end in [*periods, (None, whole[column][-50]), (whole[column][999], None)]:
        period = {name: time for name, time in {"start": start, "end": end}.items() if time}
        file = http.get(url, params=period | {"format": "parquet"}).content
        assert http.delete(url, params=period).status_code == 204
        gone = (stamps >= (start or "")) & (stamps < (end or "9"))
        left = ok(http.get(url))
        assert (left[column], left["phi"] or []) == (
            stamps[~gone].tolist(),
            rows(whole, ~gone)["phi"],
        )
        upload = f"{path}/upload" if column == "time" else f"{url}/upload"
        assert ok(http.post(upload, files={"file": file}))["added"] == gone.sum()
        assert ok(http.get(url)) == whole


def test_a_deletion_needs_a_period_and_must_leave_something(http, path):
    url = f"{path}/observations"
    assert "start, end" in problem(http.delete(url))
    assert "swap" in problem(http.delete(f"{url}?start=2024-12-02T00:00Z&end=2024-12-01T00:00Z"))
    assert "without any" in problem(http.delete(url, params={"end": "2030-01-01T00:00Z"}), 409)
    assert http.delete(url, params={"end": "2000-01-01T00:00Z"}).status_code == 204
    assert ok(http.get(path))["revision"] == 1
    unordered = f"/v1/datasets/{create_dataset(http, pairs=pairs())}"
    assert "pairs" in problem(http.patch(unordered, json={"keep_observations": "P1D"}))


def test_a_dataset_keeps_only_so_much_counted_from_its_newest_observation(http, path):
    newest = np.datetime64(WEATHER["time"][-1][:-1])
    kept = ok(http.patch(path, json={"keep_observations": "P30D", "keep_runs": "P20D"}))
    assert kept["start"] == next(t for t in WEATHER["time"] if t >= f"{newest - 30 * 86400}Z")
    first_run = next(t for t in RUNS["issued"] if t >= f"{newest - 20 * 86400}Z")
    assert kept["guidance"]["model"]["first_issued"] == first_run

    def append(days):
        row = hourly([10], [20]) | {"time": [f"{newest + days * 86400}Z"]}
        return ok(http.post(f"{path}/observations", json=row))

    later = append(5)
    assert later["start"] >= f"{newest - 25 * 86400}Z"
    assert later["guidance"]["model"]["first_issued"] >= f"{newest - 15 * 86400}Z"
    too_old = append(-100)
    assert (too_old["added"], too_old["expired"], too_old["start"]) == (1, 1, later["start"])
    ok(http.patch(path, json={"keep_observations": None, "keep_runs": None}))
    assert append(60)["start"] == later["start"]


def test_what_a_forecaster_needs_is_not_deleted_unasked(http, station):  # noqa: F811
    buoy = station(window="P15D")
    path = f"/v1/datasets/{buoy.dataset}"
    refusal = http.patch(path, json={"keep_observations": "P20D"})
    assert buoy.name in problem(refusal, 409)
    assert refusal.json()["type"].endswith(":needed-by-forecaster")
    ok(http.patch(path, json={"keep_observations": "P25D"}))
    assert "keep_observations" in problem(http.patch(buoy.path, json={"window": "P16D"}), 409)

    period = {"end": FEED["time"][300]}
    assert "force" in problem(http.delete(f"{path}/observations", params=period), 409)
    assert http.delete(f"{path}/observations", params=period | {"force": True}).is_success
    assert ok(http.get(path))["start"] == FEED["time"][300]
    newest = buoy.push()["time"][-1]
    assert buoy.get("/forecast")["observed_at"] == newest
