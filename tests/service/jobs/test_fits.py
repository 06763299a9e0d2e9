import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import toruscast
from tests.service.requests import (
    TRUTH,
    create_dataset,
    fit,
    hourly,
    ok,
    pairs,
    problem,
    result,
    series,
)
from tests.service.stack import WAIT, eventually


def test_a_polled_fit_recovers_the_parameters_of_noise_free_data(http):
    accepted = http.post("/v1/fits", json={"pairs": pairs(noise=0), "branch_cut": 0})
    assert ok(accepted, 202)["kind"] == "fit"

    model = eventually(lambda: ok(http.get(accepted.headers["Location"]))["result"])

    assert (model["model"], model["n"]) == ("mobius", 91)
    assert model["parameters"] == pytest.approx(TRUTH, abs=1e-5)
    assert model["standard_errors"].keys() == TRUTH.keys()
    assert ok(http.get(accepted.headers["Location"]))["progress"] == 1
    assert ok(http.get(f"/v1/models/{model['model_id']}")) == model


def test_an_uploaded_file_fits_as_it_does_in_the_library(http):
    file = toruscast.example_ndbc(days=40)
    dataset = ok(http.post("/v1/datasets/upload", files={"file": file}), 201)

    served = fit(http, dataset=dataset["id"], lead="PT6H")

    loaded = toruscast.read_file(file)
    local = toruscast.fit(loaded.data, toruscast.FitOptions(lead="PT6H"))
    exported = http.get(f"/v1/models/{served['model_id']}/export").content
    assert toruscast.load_model(exported) == local
    assert served["labels"] == {"phi": "wave direction", "theta": "wind direction"}


def test_auto_picks_the_model_that_made_the_data(http):
    assert fit(http, pairs=pairs(200))["model"] == "mobius"
    buoy = fit(http, series=series(90), lead="PT6H")
    assert buoy["model"] == "anchored"
    assert buoy["validation"]["error"]["phi"] < buoy["validation"]["persistence"]["phi"]


def test_a_period_and_an_hour_of_issue_give_one_pair_a_day(http):
    rng = np.random.default_rng(0)
    body = hourly(*rng.uniform(0, 360, (2, 24 * 200)).tolist())
    period = {"start": "2024-02-01T00:00:00Z", "end": "2024-03-01T00:00:00Z"}
    dataset = create_dataset(http, series=body)
    assert fit(http, dataset=dataset, lead="PT6H", issue_hour=6, **period)["n"] == 29


def test_the_same_seed_gives_the_same_fit(http):
    request = {"pairs": pairs(), "starts": 20, "bootstrap": 20, "seed": 7}
    first, second = fit(http, **request), fit(http, **request)
    for field in ("parameters", "standard_errors", "search", "loss"):
        assert first[field] == second[field]
    assert first["uncertainty"]["method"] == "bootstrap"


def with_value(value, row=3):
    """JSON text, since some of these values are not JSON."""
    body = pairs(20)
    body["x"]["phi"][row] = "HERE"
    return json.dumps({"pairs": body}).replace('"HERE"', value)


def with_x(**columns):
    body = pairs(20)
    return {"pairs": body | {"x": body["x"] | columns}}


def in_radians(body):
    return body | {
        side: {k: np.radians(v).tolist() for k, v in body[side].items()} for side in "xy"
    }


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"pairs": pairs() | {"units": "radians"}}, ["look like degrees"]),
        ({"pairs": in_radians(pairs())}, ["look like radians"]),
        ({"pairs": pairs(5)}, ["Too few rows"]),
        (with_x(phi=[None] * 20), ["no complete row", "x.phi"]),
        (with_x(theta=[40] * 20), ["theta is constant"]),
        (with_x(theta=[40, 50]), ["x.theta", "length"]),
        *[(with_value(v), ["x.phi[3]", "null"]) for v in ("NaN", "Infinity", "1e999", "true")],
        *[(with_value(v), ["x.phi[3]", "null"]) for v in ("999", "-9999", '"12"')],
        ({"pairs": pairs(), "colour": "red"}, ["colour", "unknown"]),
        ({"pairs": {"x": {}, "y": {}}}, ["pairs.units"]),
        ({"pairs": pairs(), "dataset": "both"}, ["exactly one"]),
        ({"series": series(3)}, ["lead"]),
        ({"series": series(3), "lead": "PT0S"}, ["lead", "PT1S"]),
        ({"series": series(3), "lead": "PT1H", "start": "20241230"}, ["start", "bare number"]),
        (series(3), ['inside "series"']),
        ({"series": series(3), "lead": 6}, ["lead", "PT6H"]),
        ({"series": series(3), "lead": "PT20M"}, ["lead", "time step"]),
        ({"pairs": pairs(), "model": "anchored", "starts": 5}, ["starts", "mobius"]),
        ({"pairs": pairs(), "radius_ratio": 0}, ["radius_ratio"]),
        ({"pairs": pairs(), "starts": 10_000, "bootstrap": 10_000}, ["work", "bootstrap"]),
        ("{", ["JSON"]),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, list) else "",
)
def test_bad_input_is_refused_with_its_cause_and_stores_nothing(stack, body, words):
    def stored():
        return {key for kind in ("job", "chunk") for key in stack.redis().keys(f"*:{kind}:*")}

    before = stored()
    content = body if isinstance(body, str) else json.dumps(body)
    detail = problem(stack.http.post("/v1/fits", content=content))
    assert [word for word in words if word not in detail] == [], detail
    assert stored() <= before


def test_many_bad_values_give_a_short_answer(http):
    response = http.post("/v1/fits", json=with_x(phi=["bad"] * 400_000))
    assert "pairs.x.phi[0]" in problem(response)
    assert len(response.content) < 1000


def test_a_repeat_under_one_key_gives_the_same_job_however_it_is_spelled(http):
    body, headers = {"pairs": pairs(), "seed": 1}, {"Idempotency-Key": "same-fit"}
    with ThreadPoolExecutor(8) as pool:
        racing = pool.map(lambda _: http.post("/v1/fits", json=body, headers=headers), range(8))
    (job_id,) = {ok(response, 202)["id"] for response in racing}

    respelled = json.dumps(dict(reversed(body.items())), indent=2)
    again = http.post("/v1/fits", content=respelled, headers=headers | WAIT)
    assert (ok(again)["id"], result(again)["n"]) == (job_id, 91)
    other = http.post("/v1/fits", json=body | {"seed": 2}, headers=headers)
    assert "Idempotency-Key" in problem(other)


def test_a_refusal_does_not_use_up_its_key(http):
    headers = {"Idempotency-Key": "refused-first"}
    problem(http.post("/v1/fits", json={"pairs": pairs(3)}, headers=headers))
    ok(http.post("/v1/fits", json={"pairs": pairs()}, headers=headers), 202)


def test_a_fit_is_found_again_after_its_dataset_is_deleted(http):
    dataset = create_dataset(http, pairs=pairs(seed=11))
    request = {"json": {"dataset": dataset}, "headers": {"Idempotency-Key": "outlives"} | WAIT}
    first = result(http.post("/v1/fits", **request))
    http.delete(f"/v1/datasets/{dataset}")

    assert result(http.post("/v1/fits", **request)) == first
    assert ok(http.get(f"/v1/models/{first['model_id']}/diagnostics"))["residuals"]
    assert dataset in problem(http.post("/v1/fits", json={"dataset": dataset}), 404)
