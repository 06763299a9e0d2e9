import time
from datetime import datetime, timedelta

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.service.forecasters.station import FEED, HELD_BACK, NOW
from tests.service.requests import (
    arc_between,
    create_dataset,
    ok,
    pairs,
    problem,
    rows,
    series,
)
from tests.service.stack import (
    TORUSCAST,
    environment,
    eventually,
    running,
)


@pytest.fixture
def held_workers(stack):
    """A way to keep re-fits waiting."""
    worker = stack.child("bulk")
    yield worker
    worker.resume()


def test_a_forecast_is_each_leads_prediction_from_the_newest_row(http, station):
    buoy = station()
    forecast, history = buoy.get("/forecast"), rows(FEED, slice(buoy.sent))

    observed_at = datetime.fromisoformat(history["time"][-1])
    assert (forecast["version"], forecast["observed_at"]) == (1, history["time"][-1])
    assert forecast["age_seconds"] >= (NOW - observed_at).total_seconds()
    assert (forecast["stale"], forecast["survivor"]) == (True, None)
    for lead, (hours, fit) in enumerate(
        zip((1, 6), buoy.get()["versions"][0]["fits"], strict=True)
    ):
        expected = ok(http.post(f"/v1/models/{fit['model_id']}/predict", json={"series": history}))
        valid_time = datetime.fromisoformat(forecast["valid_time"][lead])
        assert valid_time == observed_at + timedelta(hours=hours)
        assert forecast["phi"][lead] == pytest.approx(expected["phi"][-1], abs=1e-3)
        assert forecast["arcs"]["theta"][lead] == pytest.approx(
            expected["arcs"]["theta"][-1], abs=1e-3
        )


def test_an_old_observation_is_refused_past_max_age_and_a_fresh_one_is_not_stale(http, station):
    buoy = station()
    assert "max_age" in problem(http.get(f"{buoy.path}/forecast?max_age=PT6H"), 409)
    buoy.push(HELD_BACK)
    assert buoy.get("/forecast", max_age="PT6H")["stale"] is False


def test_when_one_sensor_stops_the_other_angle_is_still_forecast(station):
    buoy = station()
    last_complete = buoy.push(HELD_BACK - 10)["time"][-1]
    before = buoy.get("/forecast")
    wind_only = buoy.push(10, phi=[None] * 10)

    forecast = buoy.get("/forecast")

    assert (forecast["observed_at"], forecast["phi"]) == (last_complete, before["phi"])
    survivor = forecast["survivor"]
    assert (survivor["angle"], survivor["observed_at"]) == ("theta", wind_only["time"][-1])
    assert (forecast["stale"], survivor["stale"]) == (True, False)
    assert arc_between(survivor["direction"][0], wind_only["theta"][-1]) < 45
    assert "wind direction" in forecast["notes"][0]
    fresh_only = buoy.get("/forecast", max_age="PT6H")
    assert (fresh_only["phi"], fresh_only["survivor"]["direction"]) == (
        [None] * 2,
        survivor["direction"],
    )


def test_an_angle_that_always_comes_late_is_verified_too(http, station):
    buoy = station(leads=["PT1H"])
    for _ in range(20):
        feed = rows(FEED, slice(buoy.sent - 3, buoy.sent + 1))
        buoy.sent += 1
        feed["phi"][1:] = [None] * 3
        ok(http.post(f"/v1/datasets/{buoy.dataset}/observations", json=feed))
    scores = buoy.get("/verification")["leads"][0]["scores"]
    assert min(scores["phi"]["verified"], scores["theta"]["verified"]) > 10


def test_each_newer_observation_records_one_forecast_that_never_changes(stack, station):
    buoy = station()
    assert buoy.get("/forecasts")["phi"] == []
    first = buoy.push()
    shown = buoy.get("/forecast")
    observations = f"/v1/datasets/{buoy.dataset}/observations"
    ok(stack.http.post(observations, json=first))
    ok(stack.http.post(observations, json=first | {"phi": [(first["phi"][0] + 90) % 360]}))
    buoy.refit()

    recorded = buoy.get("/forecasts")

    assert (recorded["version"], recorded["observed_at"]) == ([1, 1], first["time"] * 2)
    assert recorded["valid_time"] == shown["valid_time"]
    assert recorded["phi"] == [round(phi, 2) for phi in shown["phi"]]
    assert recorded["arcs"]["theta"] == [round(arc, 2) for arc in shown["arcs"]["theta"]]
    assert buoy.get("/forecast")["phi"] != shown["phi"]


def test_running_scores_agree_with_the_recorded_forecasts(stack, station):
    buoy = station(leads=["PT6H"])
    for _ in range(40):
        buoy.push()
    recorded = buoy.get("/forecasts")
    wind = dict(zip(FEED["time"][: buoy.sent], FEED["theta"], strict=False))
    met = [row for row, valid in enumerate(recorded["valid_time"]) if valid in wind]
    outcome = [wind[recorded["valid_time"][row]] for row in met]
    errors = arc_between([recorded["theta"][row] for row in met], outcome)
    unchanged = arc_between([wind[recorded["observed_at"][row]] for row in met], outcome)

    score = buoy.get("/verification")["leads"][0]["scores"]["theta"]

    assert score["verified"] == len(met) > 20
    assert score["mae"] == pytest.approx(errors.mean())
    assert score["skill"] == pytest.approx(1 - errors.mean() / unchanged.mean())
    assert score["coverage"] == pytest.approx(
        np.mean(errors <= np.take(recorded["arcs"]["theta"], met))
    )
    samples = {
        (sample.name, sample.labels.get("angle")): sample.value
        for family in text_string_to_metric_families(stack.http.get("/metrics").text)
        for sample in family.samples
        if sample.labels.get("forecaster") == buoy.name
    }
    assert samples["toruscast_skill", "theta"] == pytest.approx(score["skill"])
    assert samples["toruscast_data_age_seconds", None] > 19 * 3600


def test_a_stuck_sensor_keeps_the_live_version_until_it_is_retracted(http, station):
    buoy = station()
    stuck = buoy.push(48, theta=[123] * 48)

    refused = buoy.refit()

    assert (refused["version"], refused["passed"]) == (2, False)
    assert "stuck" in refused["reasons"][0]
    assert (buoy.get()["state"], buoy.get("/forecast")["version"]) == ("failing", 1)
    assert "are: 1." in problem(http.post(f"{buoy.path}/pin", json={"version": 2}), 409)
    retraction = {"units": "degrees", "time": stuck["time"], "theta": [None] * 48}
    ok(http.post(f"/v1/datasets/{buoy.dataset}/corrections", json=retraction))
    assert buoy.refit()["went_live"]


@pytest.mark.parametrize(
    ("history", "settings", "reason"),
    [
        (rows(FEED, slice(5)), {"model": "mobius"}, "few rows"),
        (rows(FEED, slice(40)), {"model": "mobius"}, "too few valid rows"),
        (None, {"model": "mobius", "leads": ["PT1H"]}, "worse than"),
    ],
    ids=["no fit", "few rows", "worse than persistence"],
)
def test_a_first_version_that_fails_the_gate_gives_no_forecast(
    http, station, history, settings, reason
):
    buoy = station(history, **settings)
    assert buoy.get()["version"] is None
    assert reason in problem(http.get(f"{buoy.path}/forecast"), 409)


def test_a_new_station_is_live_at_once_but_never_displaces_a_verified_version(http, station):
    new = station(rows(FEED, slice(24)))
    assert new.get("/forecast")["unverified_leads"] == ["PT1H", "PT6H"]
    assert [fit["verified"] for fit in new.get()["versions"][0]["fits"]] == [False, False]
    new.append(rows(FEED, slice(24, new.sent)))
    assert len(new.get("/forecasts")["theta"]) == 2
    assert all(fit["verified"] for fit in new.refit()["fits"])

    new.change(window="P1D")

    assert "does not replace version 2" in new.await_refit()["reasons"][0]
    assert (new.get()["state"], new.get("/forecast")["unverified_leads"]) == ("failing", [])


def test_leads_share_one_stored_model_and_each_is_a_model_of_its_own(stack, station):
    http, before = stack.http, set(stack.redis().keys("toruscast:model:*"))
    fits = station().get()["versions"][0]["fits"]
    assert len(set(stack.redis().keys("toruscast:model:*")) - before) == 1
    for fit in fits:
        path = f"/v1/models/{fit['model_id']}"
        model = ok(http.get(path))
        assert (model["model_id"], model["options"]["lead"]) == (fit["model_id"], fit["lead"])
        assert ok(http.post("/v1/models/import", json=ok(http.get(f"{path}/export"))), 201)["n"]
        assert ok(http.get(f"{path}/diagnostics"))["residuals"]
    problem(http.get(f"{path}0"), 404)


def test_a_pin_holds_and_a_rollback_lasts_until_the_next_refit(http, station):
    buoy = station()
    buoy.refit()
    assert buoy.post("/rollback")["version"] == 1
    assert buoy.refit()["went_live"]
    assert buoy.post("/pin", version=2)["state"] == "pinned"
    assert buoy.refit()["reasons"] == ["Version 2 is pinned."]
    assert buoy.get("/forecast")["version"] == 2
    assert ok(http.delete(f"{buoy.path}/pin"))["version"] == 4
    assert buoy.refit()["version"] == buoy.get("/forecast")["version"] == 5


def test_a_refit_never_overrides_what_was_decided_after_it_began(http, station, held_workers):
    buoy = station()
    buoy.refit()
    held_workers.suspend()
    waiting = ok(http.post(f"{buoy.path}/refit"), 202)["id"]
    assert ok(http.post(f"{buoy.path}/refit"), 202)["id"] == waiting
    buoy.post("/rollback")
    buoy.change(stale_after="PT4H")
    held_workers.resume()
    assert (buoy.await_refit()["went_live"], buoy.get()["version"]) == (False, 1)
    buoy.post("/pin")
    assert ok(http.delete(f"{buoy.path}/pin"))["version"] == 1

    held_workers.suspend()
    before_change = http.post(f"{buoy.path}/refit").headers["Location"]
    buoy.change(leads=["PT12H"])
    held_workers.resume()
    buoy.await_refit()
    assert ok(http.get(before_change))["status"] == "cancelled"
    assert buoy.get("/forecast")["leads"] == ["PT12H"]

    held_workers.suspend()
    before_delete = http.post(f"{buoy.path}/refit").headers["Location"]
    http.delete(buoy.path)
    assert ok(http.get(before_delete))["status"] == "cancelled"


def test_pausing_lets_the_first_fit_of_new_settings_finish(station, held_workers):
    buoy = station()
    held_workers.suspend()
    buoy.change(leads=["PT12H"])
    buoy.change(paused=True)
    held_workers.resume()
    buoy.await_refit()
    assert buoy.get("/forecast")["leads"] == ["PT12H"]


def test_a_window_that_outgrows_the_limit_on_work_fails_its_refit_and_can_be_paused(http, station):
    buoy = station(rows(FEED, slice(5)), model="mobius", leads=["PT1H"], starts=2400, bootstrap=999)
    ok(http.post(f"/v1/datasets/{buoy.dataset}/observations", json=FEED))
    assert "times the work" in buoy.refit()["reasons"][0]
    assert buoy.change(paused=True)["paused"]


def test_forecasts_left_on_a_former_dataset_go_with_it(stack, station):
    buoy = station(leads=["PT1H"])
    buoy.push()
    buoy.change(dataset=create_dataset(stack.http, series=FEED))
    pattern = f"toruscast:forecasts:{buoy.dataset}:*"
    assert stack.redis().keys(pattern)
    stack.http.delete(f"/v1/datasets/{buoy.dataset}")
    assert stack.redis().keys(pattern) == []


def test_an_identical_put_changes_nothing(station):
    buoy = station()
    before = buoy.get()
    assert buoy.change(leads=["PT360M", "PT1H"]) == before


def test_old_versions_are_freed_but_never_the_live_one(http, station):
    buoy = station(keep_versions=3, leads=["PT1H"])
    buoy.post("/pin")
    models = [buoy.refit()["fits"][0]["model_id"] for _ in range(3)]
    assert [version["version"] for version in buoy.get()["versions"]] == [4, 3, 2, 1]
    assert [version["version"] for version in buoy.change(keep_versions=2)["versions"]] == [4, 3, 1]
    assert [http.get(f"/v1/models/{model}").status_code for model in models] == [404, 200, 200]
    assert buoy.name in problem(http.delete(f"/v1/models/{models[-1]}"), 409)


def test_a_dataset_stays_while_a_forecaster_uses_it_and_then_leaves_nothing(stack, station):
    http, before = stack.http, set(stack.redis().keys())
    buoy = station(series(20, seed=41, end=NOW - timedelta(days=5)))
    buoy.push()
    assert buoy.name in problem(http.delete(f"/v1/datasets/{buoy.dataset}"), 409)
    assert http.delete(buoy.path).status_code == 204
    assert http.delete(f"/v1/datasets/{buoy.dataset}").status_code == 204
    left = {key.split(b":")[1] for key in set(stack.redis().keys()) - before if b":" in key}
    assert not left & {b"chunk", b"model", b"dataset", b"forecaster", b"forecasts", b"steps"}


def test_two_schedulers_refit_once_for_each_change_of_the_data(stack, station):
    with running([TORUSCAST, "scheduler"], environment(redis_url=stack.redis_url)):
        eventually(lambda: stack.redis().zcard("toruscast:alive:scheduler") == 2)
        buoy = station(schedule="PT1S", leads=["PT1H"])
        for version in (2, 3, 4):
            buoy.push()
            eventually(lambda expected=version: buoy.get()["version"] >= expected)
        for _ in range(2):
            due = buoy.get()["next_refit"]
            eventually(lambda last=due: buoy.get()["next_refit"] != last)
    assert [version["dataset_revision"] for version in buoy.get()["versions"]] == [4, 3, 2, 1]


def test_downtime_is_followed_by_one_catch_up_and_a_pause_by_none(stack, station):
    buoy, paused = (station(schedule="PT1S", leads=["PT1H"]) for _ in range(2))
    assert paused.change(paused=True)["next_refit"] is None
    scheduler = stack.child("scheduler")
    scheduler.suspend()
    try:
        for _ in range(3):
            time.sleep(1)
            buoy.push()
            paused.push()
    finally:
        scheduler.resume()
    eventually(lambda: buoy.get()["versions"][0]["dataset_revision"] == 4)
    assert (buoy.get()["version"], paused.get()["version"]) == (2, 1)
    paused.change(paused=False)
    eventually(lambda: paused.get()["version"] == 2)


@pytest.mark.parametrize(
    ("change", "word"),
    [
        ({"schedule": "every day"}, "schedule"),
        ({"schedule": "0 0 31 2 *"}, "schedule"),
        ({"schedule": "PT0S"}, "schedule"),
        ({"leads": []}, "leads"),
        ({"window": 90}, "window"),
        ({"window": "PT1H"}, "window"),
    ],
)
def test_bad_settings_are_refused(http, change, word):
    settings = {"dataset": "any", "leads": ["PT6H"], "schedule": "PT1H"} | change
    assert word in problem(http.put("/v1/forecasters/bad", json=settings))


def test_a_forecaster_needs_a_plain_name_and_a_lasting_series(http):
    def put(name, **data):
        settings = {"dataset": create_dataset(http, **data), "leads": ["PT6H"], "schedule": "PT1H"}
        return problem(http.put(f"/v1/forecasters/{name}", json=settings))

    assert "name" in put("<b>:*", series=FEED)
    assert "series" in put("plain", pairs=pairs())
    assert "ttl" in put("plain", series=FEED, ttl="P1D")
