"""Tries, time, lifetimes, memory and disk: what happens when each runs out."""

import itertools
from contextlib import contextmanager

import psutil
import pytest

from tests.service.fault_run import until_running
from tests.service.requests import create_dataset, fit, ok, pairs, problem, result, rows, series
from tests.service.stack import WAIT, eventually, serving

pytestmark = pytest.mark.slow

ENDLESS_FIT = {"pairs": pairs(2000), "model": "mobius", "bootstrap": 10_000}
SMALL_FIT = {"pairs": pairs(), "model": "mobius"}
ROLES = ("api", "scheduler", "quick", "bulk")


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    settings = {
        "lease_seconds": 2,
        "job_tries": 2,
        "job_seconds": 4,
        "keep_jobs": "PT3S",
        "keep_idempotency_keys": "PT3S",
        "redis_memory": "16MiB",
    }
    with serving(tmp_path_factory.mktemp("exhaustion"), **settings) as started:
        yield started


def start(http, request):
    job_id = ok(http.post("/v1/fits", json=request), 202)["id"]
    until_running(http, job_id)
    return job_id


def gone(http, path):
    return http.get(path).status_code == 404


def observations(http, dataset):
    return ok(http.get(f"/v1/datasets/{dataset}/observations"))


def test_deleting_everything_leaves_only_bookkeeping(stack, http):
    feed = series(25, seed=2)
    dataset = create_dataset(http, series=rows(feed, slice(-5)))
    settings = {"dataset": dataset, "leads": ["PT1H"], "schedule": "P1D", "model": "mobius"}
    refit = ok(http.put("/v1/forecasters/buoy", json=settings), 201)["refit_job"]
    assert result(http.get(f"/v1/jobs/{refit}", headers=WAIT))["version"] == 1
    model = fit(http, dataset=dataset, lead="PT1H", model="mobius")["model_id"]
    ok(http.post(f"/v1/datasets/{dataset}/observations", json=feed))
    http.post(f"/v1/jobs/{start(http, ENDLESS_FIT)}/cancel")

    for path in ("forecasters/buoy", f"datasets/{dataset}", f"models/{model}"):
        assert http.delete(f"/v1/{path}").status_code == 204
    eventually(lambda: not ok(http.get("/v1/jobs"))["items"])
    kinds = {key.split(b":")[1] for key in stack.redis().keys("toruscast:*")}
    assert kinds <= {b"alive", b"tallies", b"queue"}


def test_jobs_and_idempotency_keys_expire_but_data_only_with_a_ttl(http):
    once = {"Idempotency-Key": "once"}
    kept = ok(http.post("/v1/datasets", json={"pairs": pairs()}, headers=once), 201)["id"]
    job = http.post("/v1/fits", json={"dataset": kept, "model": "mobius"}, headers=WAIT)
    fleeting = [
        job.headers["Location"],
        f"/v1/datasets/{create_dataset(http, pairs=pairs(), ttl='PT1S')}",
        f"/v1/models/{fit(http, **SMALL_FIT, ttl='PT1S')['model_id']}",
    ]
    eventually(lambda: all(gone(http, path) for path in fleeting))

    assert ok(http.post("/v1/datasets", json={"pairs": pairs()}, headers=once), 201)["id"] != kept
    assert len(observations(http, kept)["x"]["phi"]) == 91
    assert ok(http.get(f"/v1/models/{result(job)['model_id']}"))["expires_at"] is None


def test_a_job_that_always_crashes_fails_after_its_tries(stack, http):
    job_id = start(http, ENDLESS_FIT)
    stack.busiest_child("bulk").kill()
    eventually(lambda: stack.redis().hget(f"toruscast:steps:{job_id}", "tries:0") == b"2")
    stack.busiest_child("bulk").kill()

    job = ok(http.get(f"/v1/jobs/{job_id}", headers=WAIT))
    assert (job["status"], job["retries"]) == ("failed", 1)
    assert "on try 2: its worker crashed" in job["error"]


def test_a_job_that_runs_past_its_time_limit_fails_after_its_tries(http):
    job = ok(http.post("/v1/fits", json=ENDLESS_FIT, headers=WAIT))
    assert (job["status"], job["retries"]) == ("failed", 1)
    assert job["error"] == "Gave up on try 2: it ran past the time limit of 4 s."


def test_cancelling_stops_the_computation(stack, http):
    job_id = start(http, ENDLESS_FIT)
    child = stack.busiest_child("bulk")
    assert ok(http.post(f"/v1/jobs/{job_id}/cancel"))["status"] == "cancelled"

    (entry,) = eventually(lambda: stack.logged(job_id=job_id))
    assert "Dropped" in entry["message"]
    assert child.cpu_percent(interval=0.3) < 10


def test_a_nearly_full_store_refuses_new_data_until_some_is_deleted(stack, http):
    stored = {}
    for seed in itertools.count():
        body = pairs(20_000, seed)
        response = http.post("/v1/datasets", json={"pairs": body})
        if response.status_code != 201:
            break
        stored[response.json()["id"]] = body
    assert "nothing was written" in problem(response, 507)

    assert set(stored) <= {each["id"] for each in ok(http.get("/v1/datasets"))["items"]}
    for dataset, sent in stored.items():
        assert observations(http, dataset)["y"]["phi"] == pytest.approx(sent["y"]["phi"], abs=1e-3)
        assert http.delete(f"/v1/datasets/{dataset}").status_code == 204
    assert http.delete(f"/v1/datasets/{create_dataset(http, pairs=body)}").status_code == 204


def test_a_store_past_its_limit_can_be_read_and_emptied_and_loses_no_worker(stack, http):
    redis, roles = stack.redis(), [stack.child(role) for role in ROLES]
    dataset = create_dataset(http, pairs=pairs())
    limit = redis.config_get("maxmemory")["maxmemory"]
    outages = stack.log().count("Connection to broker lost")
    redis.config_set("maxmemory", 1)
    try:
        problem(http.post("/v1/fits", json=SMALL_FIT), 507)
        assert len(observations(http, dataset)["x"]["phi"]) == 91
        assert http.delete(f"/v1/datasets/{dataset}").status_code == 204
        # A worker writes when it connects, so make each do so now.
        for client in redis.client_list():
            if client["cmd"] == "brpop":
                redis.client_kill_filter(client["id"])
        eventually(lambda: stack.log().count("Connection to broker lost") > outages + 2)
    finally:
        redis.config_set("maxmemory", limit)
    assert fit(http, **SMALL_FIT)["n"] == 91
    assert [stack.child(role) for role in ROLES] == roles


@contextmanager
def full_disk(stack, room):
    """No Redis of this stack can make its log more than `room` bytes longer."""
    size = max(file.stat().st_size for file in (stack.folder / "data").rglob("*.aof"))
    serve = psutil.Process(stack.process.pid)
    usual = serve.rlimit(psutil.RLIMIT_FSIZE)
    for process in (serve, stack.child("redis")):
        process.rlimit(psutil.RLIMIT_FSIZE, (size + room, usual[1]))
    try:
        yield
    finally:
        for process in (serve, stack.child("redis")):
            process.rlimit(psutil.RLIMIT_FSIZE, usual)


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs prlimit")
def test_a_full_disk_refuses_a_write_whole_and_damages_nothing(stack, http):
    kept = create_dataset(http, pairs=pairs(20_000))
    rows_before, listed_before = observations(http, kept), ok(http.get("/v1/datasets"))
    too_much = {"pairs": pairs(20_000, seed=1)}
    with full_disk(stack, room=100_000):
        problem(http.post("/v1/datasets", json=too_much), 503)
        stack.wait_until_ready()
        assert ok(http.get("/v1/datasets")) == listed_before

    assert "disk" in stack.logged(role="serve", level="ERROR")[-1]["message"]
    assert observations(http, kept) == rows_before
    ok(http.post("/v1/datasets", json=too_much), 201)
    assert fit(http, **SMALL_FIT)["n"] == 91
