"""The short form of `python -m benchmarks.faults`, and what clients see of an outage."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service import fault_run
from tests.service.fault_run import FAULTS, Workload
from tests.service.requests import create_dataset, fit, hourly, ok, pairs, problem, result
from tests.service.stack import (
    TORUSCAST,
    WAIT,
    environment,
    eventually,
    frozen,
    running,
    serving,
)

pytestmark = pytest.mark.slow

LEASE_SECONDS = 2
WORK = fault_run.workload(jobs=80, batches=len(FAULTS), seed=1)
ROLES = ("api", "scheduler", "quick", "bulk")


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    settings = {"lease_seconds": LEASE_SECONDS, "webhook_hosts": "127.0.0.1"}
    with serving(tmp_path_factory.mktemp("faults"), **settings) as started:
        yield started


@pytest.fixture(scope="module")
def undisturbed(stack):
    return fault_run.run(stack, WORK)


def test_two_worker_hosts_give_the_results_of_one(stack, undisturbed, tmp_path):
    work = Workload(WORK.history, WORK.batches[:2])
    settings = environment(redis_url=stack.redis_url, workers=2)
    with (tmp_path / "log").open("w") as log, running([TORUSCAST, "worker"], settings, log):
        eventually(lambda: stack.metric("workers_alive") == 4)
        outcome = fault_run.run(stack, work)

    assert "Finished step" in (tmp_path / "log").read_text()
    assert outcome.results == undisturbed.results[: len(work.jobs)]
    assert outcome.endings == len(work.jobs)


@pytest.mark.parametrize("outage", ["down", "frozen"])
def test_without_redis_requests_are_told_to_retry_and_all_recovers_by_itself(stack, outage):
    http, roles = stack.http, [stack.child(role) for role in ROLES]
    dataset = create_dataset(http, series=hourly([10, 20], [30, 40]))
    requests = 3 * [
        ("GET", "/health/ready", None),
        ("GET", "/v1/jobs", None),
        ("POST", f"/v1/datasets/{dataset}/observations", hourly([50], [60], start=2)),
    ]

    def volley():
        with ThreadPoolExecutor(len(requests)) as clients:
            return list(clients.map(lambda r: http.request(*r[:2], json=r[2]), requests))

    volley()
    with stack.without_redis() if outage == "down" else frozen(stack.child("redis")):
        refusals = volley()
        assert ok(http.get("/health/live"))["status"] == "live"
        assert stack.metric("redis_up") == 0
    for refusal in refusals:
        assert "Redis" in problem(refusal, 503)
        assert refusal.headers["Retry-After"] == "1"

    stack.wait_until_ready()
    assert {response.status_code for response in volley()} == {200}
    assert fit(http, pairs=pairs())["n"] == 91
    assert [stack.child(role) for role in ROLES] == roles


def test_connections_that_lay_idle_through_a_restart_of_redis_fail_no_request(stack):
    def statuses():
        with ThreadPoolExecutor(8) as clients:
            return {r.status_code for r in clients.map(stack.http.get, 8 * ["/v1/jobs"])}

    assert statuses() == {200}
    with stack.without_redis():
        pass
    eventually(lambda: stack.redis().ping())
    assert statuses() == {200}


def test_a_worker_that_wakes_after_its_step_was_given_away_commits_nothing(stack):
    http, endings = stack.http, stack.metric("jobs_total")
    request = {"pairs": pairs(60), "model": "mobius", "bootstrap": 1500}
    job_id = ok(http.post("/v1/fits", json=request), 202)["id"]
    fault_run.until_running(http, job_id)
    with frozen(stack.busiest_child("bulk")):
        finished = http.get(f"/v1/jobs/{job_id}", headers=WAIT)
    eventually(lambda: len(stack.logged(job_id=job_id, role="worker")) == 2)

    assert ok(finished)["retries"] == 1
    assert "Dropped" in stack.logged(job_id=job_id)[-1]["message"]
    assert result(http.get(f"/v1/jobs/{job_id}")) == result(finished)
    assert stack.metric("jobs_total") == endings + 1


def test_no_fault_loses_repeats_or_changes_anything(stack, undisturbed):
    faults = random.Random(1).sample(FAULTS, len(FAULTS))
    outcome = fault_run.run(stack, WORK, faults, pause=lambda fault: LEASE_SECONDS + 1)

    damage = fault_run.damage(WORK, outcome, undisturbed)
    assert damage == dict.fromkeys(damage, 0)
    assert sum(job["retries"] for job in outcome.jobs) > 0
    assert len(outcome.forecasts["phi"]) > len(WORK.appends) / 2
    restarted = {entry["message"].split()[0] for entry in stack.logged(role="serve", level="ERROR")}
    assert restarted == {"redis", "api", "scheduler", "worker"}
