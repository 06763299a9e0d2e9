"""Generated requests, valid and not, must get no 5xx and no answer outside the contract."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.service.requests import create_dataset, fit, ok, rows, runs, series
from tests.service.stack import WAIT, serving

pytestmark = pytest.mark.slow

CONTRACT = Path(__file__).parents[3] / "openapi/openapi.json"
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance"
)
EXAMPLES = os.environ.get("FUZZ_EXAMPLES", "5")
PHASES = os.environ.get("FUZZ_PHASES", "fuzzing")


def real_resources(http):
    """So that generated requests get past the 404s."""
    feed = series(10)
    dataset = create_dataset(http, series=rows(feed, slice(-1)))
    settings = {"dataset": dataset, "leads": ["PT1H"], "schedule": "P1D"}
    job = ok(http.put("/v1/forecasters/fuzzed", json=settings), 201)["refit_job"]
    ok(http.get(f"/v1/jobs/{job}", headers=WAIT))
    ok(http.post(f"/v1/datasets/{dataset}/observations", json=feed))
    model = fit(http, dataset=dataset, lead="PT1H")["model_id"]
    ok(http.post(f"/v1/datasets/{dataset}/guidance/fuzzed", json=runs(10)))
    names = {"name": "fuzzed", "source": "fuzzed"}
    return {"dataset_id": dataset, "model_id": model, "job_id": job} | names


def test_schemathesis_finds_nothing(tmp_path):
    with serving(tmp_path, workers=1) as stack:
        ids = ", ".join(f'"path.{k}" = "{v}"' for k, v in real_resources(stack.http).items())
        (tmp_path / "schemathesis.toml").write_text(
            f'[[operations]]\nexclude-method = "DELETE"\nparameters = {{ {ids} }}\n'
        )
        options = {"url": stack.url, "checks": CHECKS, "phases": PHASES, "max-examples": EXAMPLES}
        fuzzed = subprocess.run(
            [
                Path(sys.executable).with_name("schemathesis"),
                *("run", CONTRACT, "--seed=1", "--suppress-health-check=all"),
                *(f"--{name}={value}" for name, value in options.items()),
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        for job in ok(stack.http.get("/v1/jobs?limit=200"))["items"]:
            stack.http.post(f"/v1/jobs/{job['id']}/cancel")
    print(fuzzed.stdout)
    assert fuzzed.returncode == 0, fuzzed.stderr
