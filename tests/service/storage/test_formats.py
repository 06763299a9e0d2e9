"""Every version must open a store in each format, and give the answers that it gave then."""

import json
from pathlib import Path

import pytest
import redis

from tests.service.stack import outside_redis, serving
from toruscast_service.client import Client


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture(scope="module", params=["format_1", "format_2"])
def kept(request):
    return Path(__file__).parents[1] / request.param


@pytest.fixture(scope="module")
def http(tmp_path_factory, kept):
    folder = tmp_path_factory.mktemp(kept.name)
    with outside_redis(folder, "--requirepass", "a-test-password") as port:
        url = f"redis://:a-test-password@127.0.0.1:{port}?db=3"
        with redis.Redis.from_url(url) as store:
            for command in read_lines(kept / "store.jsonl"):
                words = (w if isinstance(w, str) else bytes.fromhex(w["hex"]) for w in command)
                store.execute_command(*words)
        with serving(folder, redis_url=url, accept_data_loss=True, workers=1) as stack:
            yield stack.http


def assert_holds(answer, expected, place="answer"):
    """An answer may gain fields, and its numbers may round differently."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_holds(answer[name], value, f"{place}.{name}")
    elif isinstance(expected, list):
        for index, (item, value) in enumerate(zip(answer, expected, strict=True)):
            assert_holds(item, value, f"{place}[{index}]")
    elif isinstance(expected, float):
        assert answer == pytest.approx(expected, rel=1e-4, abs=1e-3), place
    else:
        assert answer == expected, place


def test_it_gives_the_answers_that_it_gave_and_runs_its_waiting_job(http, kept):
    for entry in read_lines(kept / "answers.jsonl"):
        response = http.request(**entry["request"])
        assert response.is_success, response.text
        assert_holds(response.json(), entry["answer"], entry["request"]["url"])


def test_its_models_still_have_their_rows(http):
    models = http.get("/v1/models").json()["items"]
    assert {model["model"] for model in models} == {"mobius", "anchored"}
    for model in models:
        assert http.get(f"/v1/models/{model['model_id']}/diagnostics").json()["residuals"]


def test_the_client_reads_its_jobs_and_forecasts(http):
    with Client(str(http.base_url)) as client:
        results = [client.wait(job.id) for job in client.jobs()]
        assert {type(result).__name__ for result in results} >= {
            "MobiusView",
            "AnchoredView",
            "Version",
        }
        for forecaster in client.forecasters():
            assert client.forecast(forecaster.name).version == forecaster.version
            assert client.verification(forecaster.name).leads
