import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import toruscast
from tests.service.requests import LONG_STUDY, fit, hourly, ok, pairs, problem, series
from tests.service.stack import WAIT, eventually, serving


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    limits = {"max_body_size": "1MB", "max_queue_depth": 5, "max_waiting_clients": 2}
    with serving(tmp_path_factory.mktemp("tight"), workers=1, **limits) as stack:
        yield stack


def test_a_body_past_the_limit_is_refused_however_it_is_sent(tight):
    block = b" " * 2**19
    for request in ({"content": block * 3}, {"content": iter([block] * 3)}):
        assert "MAX_BODY_SIZE" in problem(tight.http.post("/v1/fits", **request), 413)
    problem(tight.http.post("/v1/datasets/upload", files={"file": block * 3}), 413)


def test_a_file_that_unpacks_past_the_limit_is_refused(tight):
    rows = gzip.compress(b"time,phi,theta\n") + gzip.compress(b"0" * 2**24) * 40
    assert "unpacked" in problem(tight.http.post("/v1/datasets/upload", files={"file": rows}), 413)


@pytest.mark.parametrize("path", ["/v1/fits", "/v1/models/import", "/v1/forecasters/x/pin"])
def test_deep_nesting_is_refused(http, path):
    nested = "[" * 20_000 + "]" * 20_000
    response = http.post(path, content=nested, headers={"Content-Type": "application/json"})
    assert "recursion limit" in problem(response)


def test_too_many_values_are_refused_before_they_are_parsed(http):
    body = b'{"pairs": [' + b"0," * 21_000_000 + b"0]}"
    assert "20,000,000 values" in problem(http.post("/v1/fits", content=body), 413)


@pytest.mark.parametrize(
    ("path", "body", "word"),
    [
        ("/v1/fits", {"pairs": pairs(), "starts": 10_001}, "starts"),
        ("/v1/fits", {"pairs": pairs(), "bootstrap": 10_001}, "bootstrap"),
        ("/v1/simulations", LONG_STUDY | {"replicates": 10**6}, "replicates"),
        ("/v1/simulations", LONG_STUDY | {"replicates": 10**5}, "work"),
        ("/v1/backtests", {"series": hourly([9, 99] * 900, [99, 9] * 900), "step": "PT1S"}, "step"),
    ],
    ids=["starts", "bootstrap", "replicates", "study", "backtest"],
)
def test_too_much_work_is_refused(http, path, body, word):
    assert word in problem(
        http.post(path, json=body | ({"window": "P9D"} if "step" in body else {}))
    )


def test_a_backtest_counts_the_work_of_all_its_fits(http):
    body = {"series": series(60), "window": "P30D", "step": "P1D", "starts": 10_000}
    assert "times the work" in problem(http.post("/v1/backtests", json=body))


def test_a_full_lane_refuses_new_jobs_but_not_repeats_or_the_other_lane(tight):
    http, headers = tight.http, {"Idempotency-Key": "fills-the-lane"}
    study = ok(http.post("/v1/simulations", json=LONG_STUDY, headers=headers), 202)["id"]

    refused = http.post("/v1/simulations", json=LONG_STUDY)

    assert "queue is full" in problem(refused, 429)
    assert int(refused.headers["Retry-After"]) > 0
    assert ok(http.post("/v1/simulations", json=LONG_STUDY, headers=headers), 202)["id"] == study
    assert fit(http, pairs=pairs())["n"] == 91
    http.post(f"/v1/jobs/{study}/cancel")


def test_only_so_many_clients_may_wait(tight):
    http = tight.http
    job = http.post("/v1/simulations", json=LONG_STUDY).headers["Location"]
    with ThreadPoolExecutor(3) as pool:
        waiting = [pool.submit(http.get, job, headers=WAIT) for _ in range(3)]
        refused = eventually(lambda: [each.result() for each in waiting if each.done()])
        assert "waiting" in problem(refused[0], 429)
        assert ok(http.get(job))["result"] is None
        http.post(f"{job}/cancel")
    assert sorted(each.result().status_code for each in waiting) == [200, 200, 429]


def test_forty_years_of_hourly_data_fit(http):
    file = toruscast.example_ndbc(days=40 * 365)
    dataset = ok(http.post("/v1/datasets/upload", files={"file": file}), 201)
    model = fit(http, dataset=dataset["id"], lead="PT6H", ttl="PT1S")
    assert model["n"] > 330_000
    assert len(json.dumps(model)) < 50_000
    http.delete(f"/v1/datasets/{dataset['id']}")
