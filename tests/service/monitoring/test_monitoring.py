"""Metrics and logs. Those of forecasters are tested with the forecasters."""

import re
import time
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.service.requests import LONG_STUDY, fit, ok, pairs, problem, result
from tests.service.stack import WAIT, eventually, frozen
from toruscast_service.settings import Settings

MANUAL = Path(__file__).parents[3] / "docs/operations.md"
SMALL_FIT = {"pairs": pairs(), "model": "mobius"}


def test_requests_are_counted_by_route_and_status_never_by_url(stack, http):
    labels = {"method": "GET", "route": "/v1/models/{model_id}", "status": "404"}
    before = stack.metric("request_seconds_count", **labels)
    for name in ("first-unknown", "second-unknown"):
        problem(http.get(f"/v1/models/{name}"), 404)
    assert stack.metric("request_seconds_count", **labels) == before + 2
    assert "first-unknown" not in http.get("/metrics").text + stack.log()


def test_jobs_are_counted_by_kind_and_outcome_and_timed(stack, http):
    def counts():
        return [
            stack.metric("jobs_total", kind="fit", status="succeeded"),
            stack.metric("jobs_total", kind="simulation", status="cancelled"),
            stack.metric("job_seconds_count", kind="fit"),
            stack.metric("job_seconds_bucket", kind="fit", le="+Inf"),
        ]

    before, seconds = counts(), stack.metric("job_seconds_sum", kind="fit")
    fit(http, **SMALL_FIT)
    study = http.post("/v1/simulations", json=LONG_STUDY).headers["Location"]
    ok(http.post(f"{study}/cancel"))
    assert counts() == [count + 1 for count in before]
    assert stack.metric("job_seconds_sum", kind="fit") > seconds


def test_a_stalled_lane_shows_in_depth_age_workers_and_readiness(stack, http):
    eventually(lambda: stack.metric("schedulers_alive") == 1)
    assert stack.metric("workers_alive", lane="quick") == 1
    with frozen(stack.child("quick")):
        jobs = [http.post("/v1/fits", json=SMALL_FIT).headers["Location"] for _ in range(3)]
        accepted = time.time()
        eventually(lambda: stack.metric("workers_alive", lane="quick") == 0)
        waited = time.time() - accepted
        assert stack.metric("queue_age_seconds", lane="quick") >= waited
        assert stack.metric("queue_depth", lane="quick") == 3
        assert "quick" in problem(http.get("/health/ready"), 503)
    for job in jobs:
        result(http.get(job, headers=WAIT))
    stack.wait_until_ready()
    assert stack.metric("queue_depth", lane="quick") == 0
    assert stack.metric("queue_age_seconds", lane="quick") == 0


def test_a_request_can_be_followed_into_the_workers_log(stack, http):
    response = http.post("/v1/fits", json=SMALL_FIT, headers=WAIT | {"X-Request-Id": "trace-7"})
    assert response.headers["X-Request-Id"] == "trace-7"
    eventually(lambda: len(stack.logged(request_id="trace-7")) == 2)

    (request,) = stack.logged(request_id="trace-7", role="api")
    (step,) = stack.logged(request_id="trace-7", role="worker")
    assert (request["route"], request["status"]) == ("/v1/fits", 200)
    assert step["job_id"] == ok(response)["id"]


def test_every_line_of_the_log_is_json_with_the_same_core(stack):
    core = {"timestamp", "level", "logger", "role", "message"}
    assert len(stack.logged()) >= 5
    assert all(core <= entry.keys() for entry in stack.logged())


def test_the_manual_names_every_metric_and_setting_and_no_others(http):
    manual = MANUAL.read_text()
    families = text_string_to_metric_families(http.get("/metrics").text)
    metrics = {family.name for family in families if not family.name.endswith("_created")}
    named = re.findall(r"\btoruscast_\w+", manual)
    assert {re.sub("_(total|count)$", "", name) for name in named} == metrics
    for name in Settings.model_fields:
        assert f"`TORUSCAST_{name.upper()}`" in manual
