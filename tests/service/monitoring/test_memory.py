"""A store that fills up: who is told, what is refused, and the way back."""

from contextlib import contextmanager

import pytest

from tests.service.receiver import receiving
from tests.service.requests import create_dataset, fit, ok, pairs, problem, result, runs, series
from tests.service.requests import rows as rows_of
from tests.service.stack import WAIT, eventually, serving

FEED = series(20)
# So that the share in use hardly moves with Redis's buffers.
BALLAST = 60_000_000


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("memory")
    with serving(folder, workers=1, webhook_hosts="127.0.0.1") as started:
        started.redis().setrange("ballast", BALLAST, "x")
        yield started


@pytest.fixture(scope="module")
def station(stack):
    """The id of the dataset of the forecaster `buoy`."""
    dataset = create_dataset(stack.http, series=rows_of(FEED, slice(-20)))
    settings = {"dataset": dataset, "leads": ["PT1H"], "schedule": "P1D"}
    refit = ok(stack.http.put("/v1/forecasters/buoy", json=settings), 201)["refit_job"]
    result(stack.http.get(f"/v1/jobs/{refit}", headers=WAIT))
    return dataset


@contextmanager
def filled_to(stack, share):
    redis = stack.redis()
    usual = redis.config_get("maxmemory")["maxmemory"]
    redis.config_set("maxmemory", round(redis.info("memory")["used_memory"] / share))
    try:
        yield
    finally:
        redis.config_set("maxmemory", usual)


def append(http, dataset, row):
    body = rows_of(FEED, slice(row, row + 1))
    return http.post(f"/v1/datasets/{dataset}/observations", json=body)


def test_everyone_is_told_before_anything_is_refused_and_once_for_each_level(stack, http):
    large = create_dataset(http, pairs=pairs(50_000))
    assert ok(http.get("/health/ready"))["warning"] is None
    with receiving() as receiver:
        receiver.subscribe(http, "desk", "memory.short", "memory.recovered", forecasters=["buoy"])
        with filled_to(stack, 0.75):
            (event,) = receiver.wait_for(1)
            ready = ok(http.get("/health/ready"))
            assert (ready["status"], ready["memory"]) == ("ready", "short")
            assert "TORUSCAST_REDIS_MEMORY" in ready["warning"]
            for told in (event["data"], ok(http.get("/v1/memory"))):
                assert (told["level"], told["largest"][0]["name"]) == ("short", large)
            assert stack.metric("memory_level") == 1
            assert stack.metric("memory_user_bytes", name=large) > 100_000
            create_dataset(http, pairs=pairs())
            with filled_to(stack, 0.85):
                receiver.wait_for(2)
                assert ok(http.get("/health/ready"))["status"] == "degraded"
        told = [(event["type"], event["data"]["level"]) for event in receiver.wait_for(3)]
    assert told == [
        ("memory.short", "short"),
        ("memory.short", "refusing"),
        ("memory.recovered", "ok"),
    ]
    http.delete("/v1/webhooks/desk")


def test_the_estimate_is_near_what_redis_measures(stack, http):
    redis = stack.redis()
    before = set(redis.keys("toruscast:chunk:*"))
    dataset = create_dataset(http, series=series(1500, seed=3))
    chunks = set(redis.keys("toruscast:chunk:*")) - before
    (user,) = (each for each in ok(http.get("/v1/memory"))["largest"] if each["name"] == dataset)
    assert user["kind"] == "observations"
    assert user["bytes"] == pytest.approx(sum(map(redis.memory_usage, chunks)), rel=0.25)


@pytest.mark.parametrize(
    ("share", "row", "refused"),
    [
        (0.85, -20, {"fit", "dataset"}),
        (0.925, -19, {"fit", "dataset", "runs"}),
        (0.98, -18, {"fit", "dataset", "runs", "observations"}),
    ],
)
def test_observations_are_refused_last(stack, http, station, share, row, refused):
    with filled_to(stack, share):
        answers = {
            "fit": http.post("/v1/fits", json={"pairs": pairs()}),
            "dataset": http.post("/v1/datasets", json={"pairs": pairs()}),
            "runs": http.post(f"/v1/datasets/{station}/guidance/s{-row}", json=runs(20)),
            "observations": append(http, station, row),
        }
    assert {name for name, answer in answers.items() if not answer.is_success} == refused
    assert all("GET /v1/memory" in problem(answers[name], 507) for name in refused)


def test_every_remedy_works_past_the_limit_and_no_forecaster_is_lost(stack, http, station):
    ok(append(http, station, -17))
    ok(http.post(f"/v1/datasets/{station}/guidance/model", json=runs(20)))
    job = http.post("/v1/fits", json={"pairs": pairs(), "model": "mobius"}, headers=WAIT)
    spare, dataset = create_dataset(http, pairs=pairs()), f"/v1/datasets/{station}"
    rows_before, early = ok(http.get(dataset))["rows"], {"end": FEED["time"][48], "force": True}
    with filled_to(stack, 1.5):
        remedies = [
            http.delete("/v1/forecasters/buoy/forecasts", params={"end": FEED["time"][-1]}),
            http.delete(f"{dataset}/observations", params=early),
            http.delete(f"{dataset}/guidance/model", params=early),
            http.patch("/v1/forecasters/buoy", json={"keep_forecasts": "P30D", "keep_versions": 2}),
            http.patch(dataset, json={"keep_runs": "P36500D"}),
            http.delete(f"/v1/models/{result(job)['model_id']}"),
            http.delete(job.headers["Location"]),
            http.delete(f"/v1/datasets/{spare}"),
        ]
        assert [answer.text for answer in remedies if not answer.is_success] == []
        assert ok(http.get(dataset))["rows"] < rows_before
        assert ok(http.get("/v1/forecasters/buoy/forecast"))
        beat = stack.redis().zrange("toruscast:alive:bulk", 0, -1, withscores=True)
        eventually(
            lambda: stack.redis().zrange("toruscast:alive:bulk", 0, -1, withscores=True) > beat
        )
        assert ok(http.get("/health/ready"))["memory"] == "full"
    ok(append(http, station, -16))
    assert fit(http, pairs=pairs(), model="mobius")["n"] == 91
