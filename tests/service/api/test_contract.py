import json
from pathlib import Path

import pytest

from tests.service.requests import create_dataset, fit, ok, problem
from tests.service.stack import WAIT
from toruscast_service.http import examples

CONTRACT = json.loads((Path(__file__).parents[3] / "openapi/openapi.json").read_text())
EXAMPLES = [
    pytest.param(method, path, example["value"], id=f"{operation['operationId']}-{name}")
    for path, operations in CONTRACT["paths"].items()
    for method, operation in operations.items()
    for content in operation.get("requestBody", {}).get("content", {}).values()
    for name, example in content.get("examples", {}).items()
]


@pytest.fixture(scope="module")
def ids(stack):
    dataset = create_dataset(stack.http, series=examples.SERIES)
    model = fit(stack.http, dataset=dataset, lead="PT6H")["model_id"]
    return {"dataset_id": dataset, "model_id": model, "name": "example", "source": "ecmwf"}


def test_the_committed_contract_is_the_one_served(http):
    assert ok(http.get("/openapi.json")) == CONTRACT, "run `make openapi`"


@pytest.mark.parametrize(("method", "path", "body"), EXAMPLES)
def test_each_example_works(http, ids, method, path, body):
    content = json.dumps(body).replace("DATASET_ID", ids["dataset_id"])
    response = http.request(method, path.format(**ids), content=content, headers=WAIT)
    if path.startswith("/v1/webhooks"):
        # A secret that worked would be copied, so the example has a placeholder.
        assert problem(response).startswith("secret: ")
        return
    assert response.is_success, response.text
    assert response.json().get("status", "succeeded") == "succeeded"


def test_a_generated_client_would_have_plain_names_and_every_response():
    """What openapi-python-client needs. It names a class by its title, and skips what it cannot."""
    schemas = CONTRACT["components"]["schemas"]
    titles = [schema.get("title", name) for name, schema in schemas.items()]
    assert len(set(titles)) == len(titles)
    assert [title for title in titles if not title.isalnum() or "NoneType" in title] == []
    operations = [each for methods in CONTRACT["paths"].values() for each in methods.values()]
    assert len({each["operationId"] for each in operations}) == len(operations)
    for operation in operations:
        for body in operation.get("requestBody", {}).get("content", {}).values():
            assert "properties" not in body["schema"], operation["operationId"]
        for response in operation["responses"].values():
            understood = ("application/json", "application/octet-stream", "text/")
            content = response.get("content", {})
            first = next(
                (each for kind, each in content.items() if kind.startswith(understood)), {}
            )
            assert not content or first.get("schema"), operation["operationId"]


def test_a_problem_has_a_type_and_lists_each_fault(http):
    def faults(response):
        return response.json()["type"], [fault["field"] for fault in response.json()["errors"]]

    def create(**body):
        return http.post("/v1/datasets", json=body)

    invalid = "urn:toruscast:problem:invalid-input"
    many = examples.SERIES | {"units": "grad", "phi": [1, "x"], "a": 1, "b": 2}
    fields = ["series.a", "series.b", "series.phi[1]", "series.units"]
    assert (faults(create(series=many))[0], sorted(faults(create(series=many))[1])) == (
        invalid,
        fields,
    )
    run = examples.RUN | {"theta": [1, 2, 3, 400]}
    refusal = create(series=examples.SERIES, guidance={"gfs": run})
    assert faults(refusal) == (invalid, ["guidance.gfs.theta[3]"])
    assert faults(http.get("/v1/jobs?limit=0&kind=x")) in [
        (invalid, ["limit", "kind"]),
        (invalid, ["kind", "limit"]),
    ]
    assert faults(http.get("/v1/jobs/x")) == ("urn:toruscast:problem:not-found", [])


def test_unknown_routes_and_methods_are_problems_too(http):
    assert "/docs" in problem(http.get("/v2/fits"), 404)
    refused = http.delete("/v1/fits")
    assert "Allow" in problem(refused, 405)
    assert refused.headers["Allow"] == "POST"
