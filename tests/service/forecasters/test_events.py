"""What forecasters tell the webhooks."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.service.forecasters.station import FEED
from tests.service.receiver import receiving
from tests.service.requests import ok, stamp

TROUBLES = ("forecaster.stale", "forecaster.failing", "forecaster.recovered")


@pytest.fixture
def desk(http):
    with receiving() as receiver:
        yield receiver
        http.delete("/v1/webhooks/desk")


def told(desk, count, *fields):
    events = sorted(desk.wait_for(count), key=lambda event: event["timestamp"])
    return [(event["type"], *(event["data"][field] for field in fields)) for event in events]


def test_each_forecast_and_each_change_of_state_is_told_once(http, desk, station):
    buoy = station(FEED, leads=["PT1H"])
    desk.subscribe(http, "desk", "forecast.issued", *TROUBLES)

    def observe():
        now = stamp(datetime.now(UTC))
        buoy.append({"units": "degrees", "time": [now], "phi": [10], "theta": [20]})
        return now

    observed_at = observe()
    assert told(desk, 1, "observed_at", "version") == [("forecast.issued", observed_at, 1)]

    # Nothing is written when it goes stale.
    buoy.change(stale_after="PT3S")
    assert told(desk, 2, "forecaster")[1] == ("forecaster.stale", buoy.name)
    buoy.change(stale_after="PT3H")
    desk.wait_for(3)
    buoy.change(model="mobius")
    buoy.await_refit()
    buoy.refit()
    buoy.change(model="anchored")
    buoy.await_refit()

    desk.wait_for(5)
    changes = [(e["type"], e["data"]["trouble"]) for e in desk.events() if e["type"] in TROUBLES]
    assert sorted(changes) == [
        ("forecaster.failing", "failing"),
        ("forecaster.recovered", "failing"),
        ("forecaster.recovered", "stale"),
        ("forecaster.stale", "stale"),
    ]
    assert "worse than" in desk.events("forecaster.failing")[0]["data"]["reason"]


def test_a_watch_is_told_once_for_each_crossing(http, desk, station):
    buoy, event = station(), {"theta": [0, 180]}
    newest = datetime.fromisoformat(buoy.get("/forecast")["observed_at"])

    def observe(hours, theta):
        time = stamp(newest + timedelta(hours=hours))
        buoy.append({"units": "degrees", "time": [time], "phi": [250], "theta": [theta]})
        return ok(http.post(f"{buoy.path}/forecast", json={"events": [event]}))["events"][0][0]

    observe(1, 270)
    desk.subscribe(http, "desk", "watch.crossed")
    buoy.change(watches={"east": {"event": event, "probability": 0.5, "to_lead": "PT1H"}})
    winds = [271, 90, 91, 92, 270, 269, 90]
    chances = [observe(hours, theta) for hours, theta in enumerate(winds, start=2)]

    above = [False, *(chance >= 0.5 for chance in chances)]
    expected = [
        ("watch.crossed", now, pytest.approx(chance, abs=1e-3))
        for before, now, chance in zip(above, above[1:], chances, strict=False)
        if now != before
    ]
    assert len(expected) == 3
    assert told(desk, 3, "above", "probability") == expected
