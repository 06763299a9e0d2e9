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
    assert response.is_success, response.text
    assert response.json().get("status", "succeeded") == "succeeded"


def test_unknown_routes_and_methods_are_problems_too(http):
    assert "/docs" in problem(http.get("/v2/fits"), 404)
    refused = http.delete("/v1/fits")
    assert "Allow" in problem(refused, 405)
    assert refused.headers["Allow"] == "POST"
