"""Many forecasters: their status, lists and files, and what they keep."""

import asyncio
import csv
import io
import os
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from tests.service.forecasters.station import FEED, Station
from tests.service.requests import create_dataset, ok, problem, rows, stamp
from tests.service.stack import WAIT, eventually, frozen, serving
from toruscast_service.forecasters import status
from toruscast_service.settings import Settings
from toruscast_service.storage.connection import Store

CSV = {"Accept": "text/csv"}


def stored_status(stack, name, patience=0):
    """As it is stored, with nothing worked out on the spot."""

    async def read():
        store = Store(Settings(redis_url=stack.redis_url))
        try:
            return (await status.read(store, [name], patience=patience))[0]
        finally:
            await store.close()

    return asyncio.run(read())


def listed(http, **query):
    return {item["name"]: item for item in ok(http.get("/v1/forecasts", params=query))["items"]}


def table(response):
    assert response.status_code == 200, response.text
    return list(csv.DictReader(io.StringIO(response.text)))


def assert_is_current(stack, buoy, patience=0):
    found = stored_status(stack, buoy.name, patience)
    assert not found.behind
    assert found.forecast | {"age_seconds": 0} == buoy.get("/forecast") | {"age_seconds": 0}
    expected = buoy.get("/verification")["leads"]
    assert len(found.scores.leads) == len(expected)
    for index, lead in enumerate(expected):
        for name, score in lead["scores"].items():
            assert dict(found.scores.at(index, name) or {}) == pytest.approx(score or {})
    return found


def test_a_status_follows_every_change_or_says_that_it_is_behind(stack, station):
    http, buoy = stack.http, station()
    dataset = f"/v1/datasets/{buoy.dataset}"
    with frozen(stack.child("scheduler")):
        pushed = [buoy.push() for _ in range(15)]
        assert assert_is_current(stack, buoy).scores.at(0, "theta").verified > 10
        retraction = {"units": "degrees", "time": pushed[8]["time"], "theta": [None]}
        ok(http.post(f"{dataset}/corrections", json=retraction))
        assert_is_current(stack, buoy)
        issued = datetime.fromisoformat(pushed[-1]["time"][0])
        valid = [stamp(issued + timedelta(hours=hours)) for hours in range(8)]
        run = {"issued": stamp(issued), "valid": valid, "theta": pushed[-1]["theta"] * 8}
        ok(http.post(f"{dataset}/guidance/a", json=run | {"units": "degrees", "delay": "PT0S"}))
        assert "a" in assert_is_current(stack, buoy).forecast["runs"]

        buoy.refit()
        waiting = stored_status(stack, buoy.name)
        assert (waiting.behind, waiting.version, waiting.forecast["version"]) == (True, 2, 1)
        assert listed(http, name=buoy.name)[buoy.name]["version"] == 2
        assert_is_current(stack, buoy, patience=None)
    buoy.post("/rollback")
    eventually(lambda: not stored_status(stack, buoy.name).behind)
    assert assert_is_current(stack, buoy).forecast["version"] == 1


def test_the_clock_alone_renews_a_status(stack, station):
    buoy, soon = station(FEED), datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=2)
    buoy.append({"units": "degrees", "time": [stamp(soon)], "phi": [10], "theta": [20]})
    eventually(lambda: stored_status(stack, buoy.name).observed_at == soon)
    assert assert_is_current(stack, buoy).observed.both == (10, 20)


def test_all_forecasts_are_listed_and_one_without_says_why(http, station):
    fresh, old, expired = station(FEED), station(), station(max_age="PT6H")
    failing = station(rows(FEED, slice(5)), model="mobius")
    items = listed(http, name="STATION-")

    alone = fresh.get("/forecast")
    assert {k: items[fresh.name][k] for k in alone} | {"age_seconds": 0} == alone | {
        "age_seconds": 0
    }
    assert "max_age" in items[expired.name]["refusal"]
    assert (items[failing.name]["state"], items[failing.name]["phi"]) == ("failing", None)
    assert items[failing.name]["refusal"] == failing.get()["reason"]
    assert items[failing.name].keys() == items[fresh.name].keys()
    in_radians = listed(http, name=fresh.name, units="radians")[fresh.name]
    assert in_radians["arcs"]["phi"] == pytest.approx(np.radians(alone["arcs"]["phi"]))

    assert [*listed(http, forecaster=[old.name, "station-"])] == [old.name]
    assert listed(http, name="station-", state="stale").keys() == {old.name, expired.name}
    for route in ("/v1/forecasts", "/v1/forecasters"):
        query = {"name": "station-", "state": "live", "limit": 2}
        first = ok(http.get(route, params=query))
        last = ok(http.get(route, params=query | {"cursor": first["next_cursor"]}))
        names = [item["name"] for item in first["items"] + last["items"]]
        assert (names, last["next_cursor"]) == (sorted(items.keys() - {failing.name}), None)

    lines = table(http.get("/v1/forecasts?name=station-", headers=CSV))
    own = [line for line in lines if line["forecaster"] == fresh.name]
    assert [float(line["theta"]) for line in own] == pytest.approx(alone["theta"])
    assert [line["valid_time"] for line in own] == alone["valid_time"]
    assert [line["forecaster"] for line in lines if line["refusal"]] == sorted(
        [expired.name, failing.name]
    )
    for format, mark in (("parquet", b"PAR1"), ("netcdf", b"\x89HDF")):
        for name in ("station-", "nobody"):
            assert http.get(f"/v1/forecasts?format={format}&name={name}").content[:4] == mark


def test_records_are_exported_with_their_outcomes_and_a_period_can_be_deleted(stack, station):
    http, buoy = stack.http, station(leads=["PT1H"])
    route = f"{buoy.path}/forecasts"
    assert table(http.get(route, headers=CSV)) == []
    pushed = [buoy.push() for _ in range(12)]
    times, wind = [row["time"][0] for row in pushed], [row["theta"][0] for row in pushed]
    wind = dict(zip(times, wind, strict=True))

    lines = table(http.get(route, headers=CSV))
    assert [float(line["theta"]) for line in lines] == buoy.get("/forecasts")["theta"]
    assert lines[-1]["theta_error"] == ""
    for line in [line for line in lines if line["valid_time"] in wind]:
        error = (float(line["theta"]) - wind[line["valid_time"]] + 180) % 360 - 180
        assert float(line["theta_observed"]) == wind[line["valid_time"]]
        assert (float(line["lead_hours"]), float(line["theta_error"])) == pytest.approx((1, error))
    assert len(pl.read_parquet(http.get(f"{route}?format=parquet").content)) == len(lines)
    assert http.get(f"{route}?format=netcdf").content[:4] == b"\x89HDF"

    assert "period" in problem(http.delete(route))
    assert http.delete(route, params={"start": times[2], "end": times[5]}).status_code == 204
    left = [line["time"] for line in lines if not times[2] <= line["time"] < times[5]]
    assert buoy.get("/forecasts")["observed_at"] == left
    assert assert_is_current(stack, buoy, patience=None).scores.issued == len(left)

    kept_from = datetime.fromisoformat(times[8]) - timedelta(minutes=30)
    seconds = (datetime.now(UTC) - kept_from).total_seconds()
    ok(http.patch(buoy.path, json={"keep_forecasts": f"PT{seconds:.0f}S"}))
    eventually(lambda: buoy.get("/forecasts")["observed_at"] == [t for t in left if t >= times[8]])


def test_a_patch_changes_what_it_names_and_a_put_takes_what_a_get_gave(http, station):
    watch = {"event": {"theta": [200, 250]}, "probability": 0.5}
    buoy = station(max_age="P9D", watches={"a": watch, "b": watch})
    before = buoy.get()
    assert ok(http.put(buoy.path, json=before)) == before

    changes = {"paused": True, "max_age": None, "watches": {"a": None, "c": watch}}
    after = ok(http.patch(buoy.path, json=changes))

    assert (after["state"], after["max_age"], [*after["watches"]]) == ("paused", None, ["b", "c"])
    assert (after["leads"], after["refit_job"]) == (before["leads"], before["refit_job"])
    assert ok(http.patch(buoy.path, json={"leads": ["PT2H"]}, headers=WAIT))["version"] == 2
    for body, word in [
        ({"pinned": True}, "pin"),
        ({"leads": None}, "leads"),
        ({"colour": None}, "colour"),
        ({"watches": {"d": watch | {"from_lead": "P9D"}}}, "watches.d"),
        ({"watches": {"d": watch | {"event": {"misalignment": [0, 200]}}}}, "watches.d"),
        ([], "object"),
    ]:
        assert word in problem(http.patch(buoy.path, json=body))
    problem(http.patch("/v1/forecasters/nobody", json={}), 404)
    problem(http.put(buoy.path, json=buoy.settings, headers={"If-None-Match": "*"}), 412)


def test_a_put_can_wait_and_a_cancelled_first_fit_says_so_for_good(stack, http):
    settings = {"dataset": create_dataset(http, series=FEED), "leads": ["PT1H"], "schedule": "P9D"}
    path = "/v1/forecasters/awaited"
    assert ok(http.put(path, json=settings, headers=WAIT), 201)["state"] == "live"
    http.delete(path)

    with frozen(stack.child("bulk"), *stack.child("bulk").children()):
        job = ok(http.put(path, json=settings), 201)["refit_job"]
        http.post(f"/v1/jobs/{job}/cancel")
    assert http.delete(f"/v1/jobs/{job}").status_code == 204

    assert ok(http.get(path))["state"] == stored_status(stack, "awaited").state == "failing"
    assert "cancelled" in problem(http.get(f"{path}/forecast"), 409)
    ok(http.post(f"{path}/refit", headers=WAIT))
    assert (ok(http.get(path))["state"], ok(http.get(path))["reason"]) == ("live", None)
    http.delete(path)


def test_short_of_memory_observations_go_on_and_the_gap_in_the_records_is_told(tmp_path):
    with serving(tmp_path, redis_memory="64MiB", workers=1) as stack:
        buoy, redis = Station(stack.http, leads=["PT1H"]), stack.redis()
        first = buoy.push()["time"][0]
        while redis.info("memory")["used_memory"] < 0.915 * 2**26:
            redis.rpush("toruscast:ballast", *[os.urandom(50_000) for _ in range(4)])
        # The service looks at its memory once a second.
        time.sleep(1.1)
        buoy.push()
        last = buoy.push()["time"][0]

        (gap,) = buoy.get("/verification")["gaps"]
        assert (gap["last"], gap["forecasts"]) == (last, 2)
        assert stored_status(stack, buoy.name).unrecorded == 2
        assert listed(stack.http)[buoy.name]["observed_at"] == last
        assert stack.http.delete(f"{buoy.path}/forecasts?end={gap['first']}").status_code == 204
        assert first not in buoy.get("/forecasts")["observed_at"]
        assert buoy.get("/forecasts")["gaps"] == [gap]
