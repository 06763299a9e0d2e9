"""Live forecasts with a weather model's runs and with neighbours."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from math import radians

import pytest

from tests.service.forecasters.station import FEED, HELD_BACK, NOW
from tests.service.replay import replay
from tests.service.requests import (
    arc_between,
    create_dataset,
    known_between,
    ok,
    problem,
    rows,
    runs,
    series,
    stamp,
)
from tests.service.stack import eventually
from toruscast import BacktestOptions, run_backtest
from toruscast.data.examples import example_guidance, example_series
from toruscast.data.observations import as_datetime
from toruscast_service.client import Client

RUNS = runs(33, seed=4, end=NOW)
HOUR = NOW.replace(minute=0, second=0, microsecond=0)


def post(station, body, source="ecmwf"):
    return ok(station.http.post(f"/v1/datasets/{station.dataset}/guidance/{source}", json=body))


def steady_run(issued, degrees, **more):
    valid = [stamp(issued + timedelta(hours=hours)) for hours in range(25)]
    body = {"units": "radians", "issued": stamp(issued), "valid": valid, "delay": "PT0S"}
    return body | {"theta": [radians(degrees % 360)] * 25} | more


def notes(station):
    return " ".join(station.get("/forecast")["notes"])


def test_a_new_source_is_used_at_once_and_each_run_renews_the_forecast(station):
    buoy = station(FEED, model="anchored")
    alone = buoy.get("/forecast")
    assert (alone["runs"], alone["issued_at"]) == ({}, alone["observed_at"])

    toward = alone["theta"][1] + 70
    post(buoy, steady_run(HOUR - timedelta(hours=1), toward))
    blended = buoy.get("/forecast")
    assert blended["runs"] == {"ecmwf": [stamp(HOUR - timedelta(hours=1))] * 2}
    assert arc_between(blended["theta"][1], toward) < 60
    assert blended["phi"] == alone["phi"]
    assert blended["unverified"] == ["ecmwf"]
    assert "not yet verified" in notes(buoy)

    # This one is known a moment from now, by the clock alone.
    wait = (datetime.now(UTC) - HOUR + timedelta(seconds=2)).total_seconds()
    post(buoy, steady_run(HOUR, toward - 140, delay=f"PT{wait:.0f}S"))
    eventually(lambda: buoy.get("/forecast")["runs"] == {"ecmwf": [stamp(HOUR)] * 2})

    buoy.http.delete(f"/v1/datasets/{buoy.dataset}/guidance/ecmwf").raise_for_status()
    assert buoy.get("/forecast")["theta"] == alone["theta"]


def test_a_late_run_falls_back_on_the_one_before_and_a_missing_one_on_the_station(station):
    buoy = station(FEED, model="anchored")
    alone = buoy.get("/forecast")
    post(buoy, known_between(RUNS, None, HOUR - timedelta(days=4)))
    assert buoy.get("/forecast")["theta"] == alone["theta"]
    assert "No known run of ecmwf reaches these leads" in notes(buoy)
    assert "do without" not in notes(buoy)

    early = known_between(RUNS, None, HOUR - timedelta(hours=13))
    post(buoy, early)
    assert buoy.get("/forecast")["runs"]["ecmwf"] == [early["issued"][-1]] * 2
    assert "next run of ecmwf is late" in notes(buoy)
    post(buoy, RUNS)
    assert "late" not in notes(buoy)


def test_a_silent_station_is_forecast_from_the_runs_alone(station):
    buoy = station(model="anchored", max_age="PT4H")
    assert "max_age" in problem(buoy.http.get(f"{buoy.path}/forecast"), 409)
    post(buoy, steady_run(HOUR - timedelta(hours=2), 200))
    forecast = buoy.get("/forecast")
    hour = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
    assert forecast["issued_at"] in (stamp(hour), stamp(hour - timedelta(hours=1)))
    assert (forecast["observed_at"], forecast["stale"]) == (FEED["time"][-HELD_BACK - 1], True)
    assert forecast["from_runs_alone"] == ["theta"]
    assert forecast["theta"] == pytest.approx([200, 200])
    assert min(forecast["arcs"]["theta"]) > 30
    assert (forecast["phi"], forecast["survivor"]) == ([None, None], None)
    assert "from the runs alone" in " ".join(forecast["notes"])
    buoy.change(max_age=None)
    assert buoy.get("/forecast")["survivor"]["angle"] == "phi"


def test_a_silent_direction_is_forecast_from_the_runs_beside_the_other(station):
    buoy = station(model="anchored")
    buoy.push(HELD_BACK, theta=[None] * HELD_BACK)
    waves = buoy.get("/forecast")["survivor"]
    post(buoy, steady_run(HOUR - timedelta(hours=2), 200))
    forecast = buoy.get("/forecast")
    assert (forecast["from_runs_alone"], forecast["survivor"]) == (["theta"], None)
    assert (forecast["phi"], forecast["valid_time"]) == (waves["direction"], waves["valid_time"])
    assert forecast["theta"] == pytest.approx([200, 200])


def test_a_run_that_was_known_by_the_issue_time_is_recorded_and_scored(station):
    buoy = station(model="anchored", leads=["PT6H"])
    issue = HOUR - timedelta(hours=HELD_BACK - 1)
    buoy.push()
    post(buoy, steady_run(issue + timedelta(hours=1), 10))
    assert buoy.get("/forecasts")["runs"] == {}, "a run that came later would flatter it"

    truth = FEED["theta"][-HELD_BACK + 6]
    for _ in range(2):
        post(buoy, steady_run(issue, truth + 20))
    recorded = buoy.get("/forecasts")
    assert recorded["runs"] == {"ecmwf": [None, stamp(issue)]}

    buoy.push(6)
    (lead,) = buoy.get("/verification")["leads"]
    beside = lead["guidance"]["ecmwf"]["theta"]
    assert (beside["rows"], lead["upper_bound"]) == (1, False)
    assert beside["raw"]["reference_mae"] == pytest.approx(20)
    assert beside["mae"] == pytest.approx(arc_between(recorded["theta"][1], truth))
    assert beside["mae"] == pytest.approx(lead["scores"]["theta"]["mae"])


def test_scores_that_rest_on_a_hindcast_say_so(station):
    buoy = station(model="anchored", leads=["PT1H"])
    post(buoy, {"units": "degrees", "hindcast": True, "valid": FEED["time"], "phi": FEED["phi"]})
    buoy.push()
    buoy.push()
    assert buoy.get("/forecast")["hindcasts"] == ["ecmwf"]
    assert "upper bound" in notes(buoy)
    (lead,) = buoy.get("/verification")["leads"]
    assert lead["upper_bound"]
    assert lead["guidance"]["ecmwf"]["phi"]["hindcast"]
    assert buoy.refit()["fits"][0]["upper_bound"]


def test_the_gate_refuses_a_version_that_a_raw_source_beats(station):
    buoy = station(model="anchored", leads=["PT12H"])
    post(buoy, RUNS)
    assert buoy.refit()["passed"]
    buoy.change(model="mobius")
    assert "of the raw runs of ecmwf" in " ".join(buoy.await_refit()["reasons"])


def test_a_neighbour_renews_the_forecast_and_cannot_be_deleted(http, station):
    # The station's own weather, three hours sooner.
    ahead = rows(FEED, slice(3, None)) | {"time": FEED["time"][:-3]}
    upwind = create_dataset(http, series=rows(ahead, slice(-HELD_BACK - 9)))
    buoy = station(model="anchored", leads=["PT3H"], neighbours={"upwind": upwind})
    without = buoy.get("/forecast")
    assert "the neighbour upwind" in " ".join(without["notes"])
    ok(http.post(f"/v1/datasets/{upwind}/observations", json=ahead))
    assert buoy.get("/forecast")["theta"] != without["theta"]
    assert "neighbour" not in notes(buoy)

    assert buoy.name in problem(http.delete(f"/v1/datasets/{upwind}"), 409)
    fleeting = create_dataset(http, series=series(2), ttl="P1D")
    refused = http.put(buoy.path, json=buoy.settings | {"neighbours": {"soon": fleeting}})
    assert "neighbours.soon: it has a ttl" in problem(refused)

    stored = buoy.change(neighbours={"upwind": ahead})
    assert buoy.change() == stored
    assert http.delete(f"/v1/datasets/{upwind}").status_code == 204
    made = f"/v1/datasets/{stored['neighbours']['upwind']}"
    assert ok(http.get(made))["neighbour_of"] == [buoy.name]
    assert buoy.await_refit()["went_live"]
    http.delete(buoy.path)
    assert http.delete(made).status_code == 204


def test_the_age_of_the_data_leaves_out_stuck_values(stack, station):
    buoy = station(model="anchored", leads=["PT1H"])
    buoy.push(HELD_BACK, theta=[123] * HELD_BACK)
    assert stack.metric("data_age_seconds", forecaster=buoy.name) >= HELD_BACK * 3600


def test_a_replay_scores_as_its_backtest_does(stack):
    weather = example_series(33, seed=9)
    weather = replace(weather, guidance={"ecmwf": example_guidance(weather)})
    options = BacktestOptions(
        leads=["PT6H"],
        model="anchored",
        window="P30D",
        step="P1D",
        start=as_datetime(weather.time[-36]),
    )
    with Client(stack.url) as client:
        (live,) = replay(client, "replayed", weather, options).leads
        client.delete("forecasters", "replayed")
    (tested,) = run_backtest(weather, options).leads
    for ours, theirs in zip(
        live.guidance["ecmwf"].both, tested.guidance["ecmwf"].both, strict=True
    ):
        assert ours.rows == theirs.rows > 20
        assert ours.mae == pytest.approx(theirs.mae, abs=0.01)
        assert ours.raw.reference_mae == pytest.approx(theirs.raw.reference_mae)
        assert ours.persistence.reference_mae == pytest.approx(theirs.persistence.reference_mae)
