import io
import json
from datetime import datetime, timedelta

import numpy as np
import pytest
from PIL import Image

from tests.service.forecasters.station import FEED, Station
from tests.service.requests import ok

EVENTS = [{"theta": [45, 135]}, {"misalignment": [60, 180]}, {"theta_veer": [0, 180]}]


@pytest.fixture(scope="module")
def buoy(stack):
    station = Station(stack.http, FEED, leads=["PT1H", "PT2H", "PT6H"])
    yield station
    stack.http.delete(station.path)


def require_agreement(answer):
    bins, members = np.array(answer["probabilities"]["theta"]), answer["members"]
    assert bins.sum(axis=1) == pytest.approx(1)
    assert answer["events"][0] == pytest.approx(bins[:, 1])
    apart = np.abs((np.subtract(members["phi"], members["theta"]) + 180) % 360 - 180)
    assert answer["events"][1] == pytest.approx((apart >= 60).mean(axis=1), abs=0.05)


def test_a_forecast_gives_bins_events_and_members(buoy):
    answer = buoy.get("/forecast", bins=4, events=json.dumps(EVENTS), members=1000)
    require_agreement(answer)
    assert len(answer["events"][0]) == 3
    assert buoy.post("/forecast", events=EVENTS)["events"] == answer["events"]
    assert buoy.get("/forecast", events=list(map(json.dumps, EVENTS)))["events"] == answer["events"]
    assert not buoy.get("/forecast").keys() & {"probabilities", "events", "members"}


@pytest.mark.parametrize("rows", [1, 300])
def test_a_prediction_gives_them_for_each_row(buoy, http, rows):
    model = buoy.get()["versions"][0]["fits"][-1]["model_id"]
    x = {"phi": [100] * rows + [None], "theta": [120] * rows + [None]}
    body = {"units": "degrees", "x": x, "bins": 4, "events": EVENTS, "members": 1000}
    answer = ok(http.post(f"/v1/models/{model}/predict", json=body))
    lists = [*answer["probabilities"].values(), *answer["members"].values(), *answer["events"]]
    assert [each.pop() for each in lists] == [None] * 7
    require_agreement(answer)
    body["x"] = {"phi": [0] * 10_000, "theta": [0] * 10_000}
    assert http.post(f"/v1/models/{model}/predict", json=body).status_code == 413


def test_a_forecast_for_given_times(buoy):
    usual = buoy.get("/forecast")
    between = datetime.fromisoformat(usual["issued_at"]) + timedelta(minutes=190)
    answer = buoy.get("/forecast", valid_time=[usual["valid_time"][2], between.isoformat()])
    assert answer["leads"] == ["PT6H", "PT3H10M"]
    assert answer["theta"][0] == pytest.approx(usual["theta"][2])


@pytest.mark.parametrize(
    "query", [{"events": "[{"}, {"events": '{"theta": [0, 999]}'}, {"bins": 0}, {"members": 10**6}]
)
def test_a_bad_option_is_refused_by_name(buoy, http, query):
    answer = http.get(f"{buoy.path}/forecast", params=query)
    assert (answer.status_code, answer.json()["detail"][:4]) == (422, next(iter(query))[:4])


@pytest.mark.parametrize(("query", "size"), [({}, (1650, 810)), ({"narrow": True}, (720, 1000))])
def test_the_forecast_is_drawn(buoy, http, query, size):
    assert (
        Image.open(io.BytesIO(http.get(f"{buoy.path}/forecast.png", params=query).content)).size
        == size
    )
    assert b"<svg" in http.get(f"{buoy.path}/forecast.svg", params=query).content
