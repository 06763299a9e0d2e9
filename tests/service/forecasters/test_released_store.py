"""A forecaster in format 1 has no status, a model for each lead, and records that are exact."""

from datetime import datetime, timedelta
from pathlib import Path

import pytest

from tests.service.requests import ok, result, stamp
from tests.service.stack import WAIT
from tests.service.storage.test_formats import http  # noqa: F401


@pytest.fixture(scope="module")
def kept():
    return Path(__file__).parents[1] / "format_1"


def test_it_is_listed_at_once_and_goes_on_beside_its_exact_records(http):  # noqa: F811
    item = next(item for item in ok(http.get("/v1/forecasts"))["items"] if item["theta"])
    path = f"/v1/forecasters/{item['name']}"
    before, records = ok(http.get(path)), ok(http.get(f"{path}/forecasts"))
    assert item["theta"] == ok(http.get(f"{path}/forecast"))["theta"]
    assert records["theta"] != [round(theta, 2) for theta in records["theta"]]

    newest = datetime.fromisoformat(item["observed_at"])
    for hours in (1, 2):
        row = {"time": [stamp(newest + timedelta(hours=hours))], "phi": [10], "theta": [20 + hours]}
        route = f"/v1/datasets/{item['dataset']}/observations?overwrite=true"
        ok(http.post(route, json=row | {"units": "degrees"}))
    result(http.post(f"{path}/refit", headers=WAIT))

    after, count = ok(http.get(f"{path}/forecasts?start=1990-01-01T00:00Z")), len(records["theta"])
    assert after["theta"][:count] == records["theta"]
    assert after["arcs"]["phi"][:count] == records["arcs"]["phi"]
    assert len(after["theta"]) == count + 2 * len(item["leads"])
    assert ok(http.get(path))["versions"][-1] == before["versions"][-1]
    skill = ok(http.get(f"{path}/verification"))["leads"][0]["scores"]["theta"]["skill"]
    scraped = [
        float(line.split()[-1])
        for line in http.get("/metrics").text.splitlines()
        if line.startswith("toruscast_skill{") and f'"{item["name"]}"' in line and "theta" in line
    ]
    assert scraped[0] == pytest.approx(skill)
