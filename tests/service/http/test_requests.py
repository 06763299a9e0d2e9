"""Nothing in a request is passed over: no header, no query parameter, no field of a schedule."""

import json
import re

from tests.service.requests import create_dataset, ok, pairs, problem, result, series
from tests.service.stack import WAIT, eventually
from toruscast_service.client import Client


def paths(http):
    for template, operations in ok(http.get("/openapi.json"))["paths"].items():
        yield re.sub(r"\{\w+\}", "0", template), operations


def test_every_route_refuses_an_unknown_query_parameter_and_knows_its_own(http):
    for path, operations in paths(http):
        for method, operation in operations.items():
            declared = [p["name"] for p in operation.get("parameters", ()) if p["in"] == "query"]
            query = dict.fromkeys([*declared, "limt"], "")
            assert problem(http.request(method, path, params=query)).startswith("limt: "), path
    assert "takes limit, cursor" in problem(http.get("/v1/jobs?status=failed"))
    assert http.head("/v1/jobs?status=failed").status_code == 422
    assert len(ok(http.get("/v1/jobs?limit=1"))["items"]) <= 1


def test_allow_names_every_method_of_the_path(http):
    for path, operations in paths(http):
        refused = http.request("TRACE", path)
        problem(refused, 405)
        assert set(refused.headers["Allow"].split(", ")) >= set(map(str.upper, operations))
    assert http.post("/v1/forecasters/x").headers["Allow"] == "DELETE, GET, HEAD, PATCH, PUT"
    assert http.get("/v1/fits").headers["Allow"] == "POST"


def test_every_prefer_header_is_read(http):
    headers = [("Prefer", "handling=strict, no-wait=0"), *WAIT.items()]
    assert result(http.post("/v1/fits", json={"pairs": pairs()}, headers=headers))["n"] == 91


def test_six_cron_fields_are_refused_but_a_stored_forecaster_keeps_them(stack):
    http, path, key = stack.http, "/v1/forecasters/six", "toruscast:forecaster:six"
    settings = {"dataset": create_dataset(http, series=series()), "leads": ["PT6H"]}
    assert "five fields" in problem(http.put(path, json=settings | {"schedule": "0 3 * * * *"}))

    job = ok(http.put(path, json=settings | {"schedule": "0 3 * * *"}), 201)["refit_job"]
    result(http.get(f"/v1/jobs/{job}", headers=WAIT))
    redis = stack.redis()
    record = json.loads(redis.hget(key, "record")) | {"format_version": 1}
    record["settings"]["schedule"] = "7 3 * * * *"
    record["next_refit"] = "2020-01-01T00:03:07Z"
    redis.hset(key, "record", json.dumps(record))
    redis.zadd("toruscast:due", {"six": 0})

    eventually(lambda: redis.zscore("toruscast:due", "six"))
    shown = ok(http.get(path))
    assert shown["schedule"] == "7 3 * * * *"
    assert shown["next_refit"].endswith(":03:07Z")
    assert json.loads(redis.hget(key, "record"))["format_version"] == 2
    assert Client(stack.url).forecaster("six").schedule == "7 3 * * * *"
    http.delete(path)
