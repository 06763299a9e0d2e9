import json

import pytest

import toruscast
from tests.browser import broken_images, browser_page
from tests.service.requests import (
    LONG_STUDY,
    create_dataset,
    fit,
    ok,
    pairs,
    problem,
    result,
    rows,
    series,
)
from tests.service.stack import WAIT, eventually, frozen
from toruscast_service.jobs.storage import JOBS, parts_key, waiting_key


@pytest.fixture
def study(http):
    """A study that is under way, and would take minutes."""
    path = http.post("/v1/simulations", json=LONG_STUDY).headers["Location"]
    eventually(lambda: ok(http.get(path))["progress"] > 0)
    yield path
    http.post(f"{path}/cancel")


def test_a_study_split_over_workers_equals_one_run_in_a_single_process(http):
    request = {"preset": "table2", "sample_sizes": [50, 150], "replicates": 6, "seed": 3}
    served = result(http.post("/v1/simulations", json=request, headers=WAIT))
    assert toruscast.StudyResult(**served) == toruscast.run_study(toruscast.Study(**request))


def test_a_backtest_equals_the_librarys_and_has_a_report(stack):
    file, options = toruscast.example_ndbc(days=70), {"leads": ["PT3H", "PT6H"], "window": "P30D"}
    dataset = ok(stack.http.post("/v1/datasets/upload", files={"file": file}), 201)["id"]
    response = stack.http.post("/v1/backtests", json={"dataset": dataset} | options, headers=WAIT)

    local = toruscast.run_backtest(
        toruscast.read_file(file).data, toruscast.BacktestOptions(**options)
    )
    assert toruscast.BacktestResult(**result(response)) == local
    with browser_page() as page:
        page.goto(f"{stack.url}{response.headers['Location']}/report")
        assert "persistence" in page.inner_text("body")
        assert page.locator("img").count() > 0
        assert broken_images(page) == []


@pytest.mark.parametrize("kind", ["backtests", "simulations"])
def test_a_job_left_unfinished_in_format_1_uses_none_of_its_old_parts(stack, kind):
    request = {
        "backtests": {"series": series(30), "leads": ["PT6H"], "window": "P10D", "step": "P7D"},
        "simulations": {"preset": "table2", "sample_sizes": [50, 60], "replicates": 2},
    }[kind]
    expected = result(stack.http.post(f"/v1/{kind}", json=request, headers=WAIT))

    lanes = [stack.child("quick"), stack.child("bulk")]
    workers = [process for lane in lanes for process in (lane, *lane.children())]
    with stack.redis() as store, frozen(*workers):
        job = ok(stack.http.post(f"/v1/{kind}", json=request), 202)["id"]
        record = json.loads(store.hget(JOBS.key(job), "record"))
        store.hset(JOBS.key(job), "record", json.dumps(record | {"format_version": 1, "parts": 1}))
        # As if its only part had been skipped, and the step that merges were next.
        assert store.zrem(waiting_key("bulk"), f"{job}/0")
        store.hset(parts_key(job), 0, json.dumps({"index": 0, "outcome": None}))
    assert result(stack.http.get(f"/v1/jobs/{job}", headers=WAIT)) == expected


def test_a_backtest_that_cannot_run_is_refused(http):
    request = {"leads": ["PT6H"]}
    assert "window" in problem(http.post("/v1/backtests", json=request | {"series": series(5)}))
    dataset = create_dataset(http, pairs=pairs())
    assert "series" in problem(http.post("/v1/backtests", json=request | {"dataset": dataset}))


def test_short_jobs_overtake_a_long_study(http, study):
    assert fit(http, pairs=pairs())["n"] == 91
    small_study = {"preset": "table2", "sample_sizes": [50], "replicates": 2}
    result(http.post("/v1/simulations", json=small_study, headers=WAIT))
    assert ok(http.get(study))["status"] == "running"


def test_a_wait_that_runs_out_gives_the_job_as_it_stands(http, study):
    job = ok(http.get(study, headers={"Prefer": "respond-async, wait=1"}))
    assert (job["status"], job["result"]) == ("running", None)
    assert 0 < job["progress"] < 1


def test_cancelling_ends_a_job_and_clears_its_steps(stack, study):
    http = stack.http
    assert "cancel" in problem(http.delete(study), 409)
    assert ok(http.post(f"{study}/cancel"))["status"] == "cancelled"

    job_id = study.rpartition("/")[2]
    assert stack.redis().keys(f"*{job_id}") == [f"toruscast:job:{job_id}".encode()]
    assert not any(
        job_id.encode() in s for s in stack.redis().zrange("toruscast:waiting:bulk", 0, -1)
    )
    assert job_id in [job["id"] for job in ok(http.get("/v1/jobs"))["items"]]
    assert http.delete(study).status_code == 204
    problem(http.get(study), 404)


def test_cancelling_a_job_that_has_ended_changes_nothing(http):
    response = http.post("/v1/fits", json={"pairs": pairs()}, headers=WAIT)
    assert ok(http.post(f"{response.headers['Location']}/cancel")) == ok(response)


def test_a_fit_sees_the_rows_as_they_were_when_it_was_accepted(stack):
    http, body = stack.http, series(10, seed=31)
    dataset = create_dataset(http, series=rows(body, slice(100)))
    expected = fit(http, series=rows(body, slice(100)), lead="PT1H")
    worker = stack.child("quick")
    worker.suspend()
    try:
        job = http.post("/v1/fits", json={"dataset": dataset, "lead": "PT1H"})
        ok(http.post(f"/v1/datasets/{dataset}/observations", json=body))
        http.delete(f"/v1/datasets/{dataset}")
    finally:
        worker.resume()
    fitted = result(http.get(job.headers["Location"], headers=WAIT))
    assert (fitted["n"], fitted["parameters"]) == (expected["n"], expected["parameters"])
