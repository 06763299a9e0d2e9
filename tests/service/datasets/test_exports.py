"""Tables come as files, and what is exported uploads again."""

import csv
import io

import numpy as np
import polars as pl
import pytest

from tests.service.requests import create_dataset, hourly, ok, problem, result, runs, series
from tests.service.stack import WAIT

MEDIA_TYPES = {
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "netcdf": "application/x-netcdf",
}
FEED = series(4, seed=5)
FEED |= {"theta_direction": "to", "labels": {"phi": "=swell", "theta": "Vind på kaia"}}
FEED["covariates"] |= {"@depth": [-1.5, None, *range(len(FEED["time"]) - 2)]}
FEED["covariates"] |= {"current_dir": FEED["phi"]}
RUNS = runs(4, seed=5) | {"theta_direction": "to"}
HINDCAST = {key: FEED[key] for key in ("units", "phi")} | {"valid": FEED["time"], "hindcast": True}
DETAILS = {"name": "-Pier, 007", "latitude": -33.9, "longitude": 18.4}


@pytest.fixture(scope="module")
def path(stack):
    guidance = {"model": RUNS, "reanalysis": HINDCAST}
    return f"/v1/datasets/{create_dataset(stack.http, series=FEED, guidance=guidance, **DETAILS)}"


@pytest.mark.parametrize(
    ("format", "units"), [("csv", "degrees"), ("parquet", "radians"), ("netcdf", "degrees")]
)
def test_a_dataset_is_rebuilt_from_its_exports_and_takes_them_back(http, path, format, units):
    def export(part):
        answer = http.get(path + part, params={"format": format, "units": units})
        assert answer.headers["Content-Type"].startswith(MEDIA_TYPES[format])
        return {"file": answer.content}

    copy = ok(http.post("/v1/datasets/upload", files=export("/observations")), 201)
    assert copy.items() >= DETAILS.items()
    copied = f"/v1/datasets/{copy['id']}"
    for source in ("/guidance/model", "/guidance/reanalysis"):
        copy = ok(http.post(f"{copied}{source}/upload", files=export(source)))
        assert ok(http.post(f"{path}{source}/upload", files=export(source)))["revision"] == 1
    assert copy["guidance"]["model"]["delay"] == "PT6H"
    for part in ("/observations", "/guidance/model", "/guidance/reanalysis"):
        here, there = (ok(http.get(p + part, params={"units": units})) for p in (path, copied))
        assert here == there
    again = ok(http.post(f"{path}/upload", files=export("/observations")))
    assert (again["unchanged"], again["revision"]) == (len(FEED["time"]), 1)


def test_csv_has_a_row_for_each_observation_and_no_formula(http, path):
    period = {"start": FEED["time"][0], "end": FEED["time"][2]}
    answer = http.get(f"{path}/observations", params=period, headers={"Accept": "text/csv"})
    first, second = csv.DictReader(io.StringIO(answer.text))
    assert (first["time"], float(first["phi"])) == (FEED["time"][0], FEED["phi"][0])
    assert float(first["theta"]) == (FEED["theta"][0] + 180) % 360
    assert (first["'@depth"], second["'@depth"]) == ("-1.5", "")
    assert (first["station_name"], first["phi_label"]) == ("'-Pier, 007", "'=swell")
    assert answer.headers["Content-Disposition"].endswith('Pier_007-observations.csv"')
    empty = http.get(f"{path}/observations", params={"format": "csv", "end": FEED["time"][0]})
    assert empty.text.splitlines() == answer.text.splitlines()[:1]


@pytest.mark.parametrize(
    ("accept", "query", "answered"),
    [
        ("*/*", "", "application/json"),
        ("text/html,application/xml;q=0.9,*/*;q=0.8", "", "application/json"),
        ("application/json;q=0.5, Text/CSV; charset=utf-8", "", "text/csv"),
        ("text/csv;q=0.2, application/x-netcdf;q=0.3", "", "application/x-netcdf"),
        ("text/csv;q=0", "", "application/json"),
        ("text/csv", "?format=json", "application/json"),
        ("*/*", "?format=xlsx", "application/problem+json"),
    ],
)
def test_the_format_is_that_of_the_query_or_else_the_best_accepted(
    http, path, accept, query, answered
):
    answer = http.get(f"{path}/observations{query}", headers={"Accept": accept})
    assert answer.headers["Content-Type"].startswith(answered)


def test_a_large_file_comes_whole(http):
    angles = np.random.default_rng(0).uniform(0, 360, (2, 20_000)).round(3)
    dataset = create_dataset(http, series=hourly(*angles.tolist()))
    file = http.get(f"/v1/datasets/{dataset}/observations?format=csv").content
    assert len(file) > 2**20
    np.testing.assert_array_equal(pl.read_csv(file).select("phi", "theta").to_numpy().T, angles)


def test_a_backtests_rows_are_coming_from_and_have_their_errors(http):
    feed = series(14, seed=2) | {"theta_direction": "to"}
    body = {"series": feed, "leads": ["PT3H"], "window": "P10D"}
    sampled, whole = (
        http.post("/v1/backtests", json=body | {"every_row": every}, headers=WAIT)
        for every in (False, True)
    )
    assert "every_row" in problem(http.get(f"/v1/jobs/{ok(sampled)['id']}/forecasts"), 409)
    path = f"/v1/jobs/{ok(whole)['id']}/forecasts"
    rows = pl.read_parquet(http.get(path, params={"format": "parquet"}).content)
    answer = ok(http.get(path))
    assert rows["theta_error"].to_list() == answer["theta_error"]
    sent = dict(zip(feed["time"], feed["theta"], strict=True))
    for time, observed in zip(answer["valid_time"], answer["theta_observed"], strict=True):
        assert observed is None or observed == pytest.approx((sent[time] + 180) % 360)
    mae = result(whole)["leads"][0]["scores"]["theta"]["mae"]
    assert rows["theta_error"].abs().mean() == pytest.approx(mae, abs=0.01)
