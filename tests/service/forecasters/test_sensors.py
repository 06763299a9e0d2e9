"""Live forecasts where a direction is lacking, stuck, late or stamped ahead."""

import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from tests.service.forecasters.station import FEED, HELD_BACK, NOW
from tests.service.requests import alone, arc_between, ok, rows, series

PAST = rows(FEED, slice(-HELD_BACK))


def row(index):
    return rows(FEED, slice(len(PAST["time"]) + index, len(PAST["time"]) + index + 1))


def stamped(moment, degrees):
    return {"units": "degrees", "time": [f"{moment:%FT%TZ}"], "phi": [degrees], "theta": [degrees]}


@pytest.mark.parametrize(("has", "lacks"), [("phi", "theta"), ("theta", "phi")])
def test_a_station_with_one_direction_is_forecast_and_verified(stack, station, has, lacks):
    buoy = station(alone(PAST, has))
    for index in range(12):
        buoy.append(alone(row(index), has))

    forecast, recorded = buoy.get("/forecast"), buoy.get("/forecasts")

    assert (forecast["observed_at"], forecast["notes"]) == (row(11)["time"][0], [])
    assert arc_between(forecast[has][0], row(11)[has][0]) < 45
    assert recorded[has][-2:] == pytest.approx(forecast[has], abs=0.005)
    for answer in (forecast, forecast["arcs"], recorded, recorded["arcs"]):
        assert answer[lacks] is None
    assert forecast["survivor"] is None
    scores = buoy.get("/verification")["leads"][0]["scores"]
    assert (scores[lacks], scores[has]["verified"]) == (None, 11)


def test_a_forecaster_picks_up_a_new_direction_once_there_is_enough_of_it(station):
    buoy = station(alone(PAST, "phi"))
    waves = buoy.get("/forecast")["phi"]
    buoy.append(alone(rows(PAST, slice(-30, None)), "theta"))
    forecast = buoy.get("/forecast")
    assert (forecast["phi"], forecast["theta"]) == (waves, None)
    assert "does not forecast wind direction" in forecast["notes"][0]
    assert buoy.refit()["went_live"]

    buoy.append(alone(PAST, "theta"))
    assert buoy.refit()["went_live"]
    forecast = buoy.get("/forecast")
    assert arc_between(forecast["theta"][0], PAST["theta"][-1]) < 45
    assert forecast["notes"] == []


def test_feeds_that_are_stamped_at_different_minutes_are_one_station(station):
    buoy = station(alone(PAST, "phi"), leads=["PT1H"])
    assert buoy.append(alone(PAST, "theta", minutes_later=20))["rows"] == 0
    assert buoy.refit()["went_live"]
    for index in range(12):
        feeds = [alone(row(index), "phi"), alone(row(index), "theta", minutes_later=20)]
        for feed in feeds[:: -1 if index % 2 else 1]:
            buoy.append(feed)
            assert buoy.get("/forecast")["survivor"] is None

    forecast, recorded = buoy.get("/forecast"), buoy.get("/forecasts")

    assert (forecast["observed_at"], forecast["notes"]) == (feeds[1]["time"][0], [])
    scores = buoy.get("/verification")["leads"][0]["scores"]
    for name in ("phi", "theta"):
        observed = [row(index)[name][0] for index in range(12)]
        assert (len(recorded[name]), recorded[name][-1:]) == (12, [round(forecast[name][0], 2)])
        errors = arc_between(recorded[name][:-1], observed[1:])
        assert scores[name]["mae"] == pytest.approx(errors.mean())
        unchanged = arc_between(observed[:-1], observed[1:])
        assert scores[name]["persistence_mae"] == pytest.approx(unchanged.mean())


def test_a_stuck_sensor_is_treated_as_a_stopped_one(http, station):
    buoy = station()
    healthy = buoy.get("/forecast")
    buoy.push(20, theta=[123] * 20)
    buoy.push(HELD_BACK - 20, theta=[123] * (HELD_BACK - 20))

    forecast = buoy.get("/forecast")

    assert (forecast["observed_at"], forecast["stale"]) == (healthy["observed_at"], True)
    assert forecast["theta"] == healthy["theta"]
    assert (forecast["survivor"]["angle"], forecast["survivor"]["stale"]) == ("phi", False)
    assert "wind direction sensor looks stuck" in forecast["notes"][1]
    assert buoy.get("/verification")["leads"][0]["scores"]["theta"] is None
    report = http.get(f"/v1/models/{buoy.refit()['fits'][0]['model_id']}/report").text
    assert "looks stuck" in report
    assert "Use it" not in report


def test_the_last_good_value_is_found_behind_months_of_stuck_ones(station):
    feed = alone(series(240, seed=5, end=NOW), "theta")
    mast = station(rows(feed, slice(700)), leads=["PT1H"])
    healthy = mast.get("/forecast")
    rest = rows(feed, slice(700, None))
    mast.append(rest | {"theta": [123.5] * len(rest["time"])})
    forecast = mast.get("/forecast")
    assert (forecast["observed_at"], forecast["stale"]) == (healthy["observed_at"], True)
    np.testing.assert_allclose(forecast["theta"], healthy["theta"], atol=1e-3)


def test_a_row_stamped_ahead_neither_is_the_basis_nor_stops_the_record(station):
    buoy = station(leads=["PT1H"])
    buoy.append(stamped(NOW + timedelta(minutes=55), 10))
    assert buoy.get("/forecast")["observed_at"] == PAST["time"][-1]
    times = [buoy.push()["time"][0] for _ in range(2)]
    assert buoy.get("/forecast")["observed_at"] == times[-1]
    assert buoy.get("/forecasts")["observed_at"] == times


def test_a_row_stamped_ahead_is_used_once_its_time_has_come(http, station):
    buoy = station(leads=["PT1H"])
    soon = datetime.now(UTC) + timedelta(seconds=3)
    body = stamped(soon, 10)
    buoy.append(body)
    while (shown := ok(http.get(f"{buoy.path}/forecast")))["observed_at"] != body["time"][0]:
        assert datetime.now(UTC) < soon + timedelta(seconds=30)
        time.sleep(0.1)
    assert datetime.now(UTC) >= soon.replace(microsecond=0)

    buoy.append(stamped(soon + timedelta(minutes=30), 20))
    assert buoy.get("/forecasts")["phi"] == pytest.approx(shown["phi"], abs=0.005)
