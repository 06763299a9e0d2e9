"""Redis's memory for a year of one station: `python -m benchmarks.storage`.

The rows are generated and hourly, with three covariates. The forecaster has default settings.
"""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.harness import print_table
from tests.service.requests import create_dataset, ok, result, rows, runs, series
from tests.service.stack import WAIT, Stack, serving
from toruscast.data.examples import example_series

LEADS = ["PT3H", "PT6H", "PT12H", "PT24H"]
KEPT_VERSIONS = 10
LIVE_ROWS = 24 * KEPT_VERSIONS


def bytes_by_kind(stack: Stack) -> Counter[str]:
    redis, sizes = stack.redis(), Counter()
    for key in redis.keys("toruscast:*"):
        sizes[key.decode().split(":")[1]] += redis.memory_usage(key, samples=0)
    return sizes


def measure(stack: Stack) -> dict[str, float]:
    http, path, feed = stack.http, "/v1/forecasters/station", series(days=365)
    feed["covariates"] = {
        name: np.where(np.isnan(values), None, values).tolist()
        for name, values in example_series(365).covariates.items()
    }
    count = len(feed["time"])
    dataset = create_dataset(http, series=rows(feed, slice(count - LIVE_ROWS)))
    settings = {"dataset": dataset, "leads": LEADS, "schedule": "P1D", "paused": True}
    refit = ok(http.put(path, json=settings), 201)["refit_job"]
    assert result(http.get(f"/v1/jobs/{refit}", headers=WAIT))["went_live"]
    observations = bytes_by_kind(stack)["chunk"] * count / (count - LIVE_ROWS)
    for row in range(count - LIVE_ROWS, count):
        ok(http.post(f"/v1/datasets/{dataset}/observations", json=rows(feed, slice(row, row + 1))))
        if row % 24 == 0:
            result(http.post(f"{path}/refit", headers=WAIT))
    sizes = bytes_by_kind(stack)
    versions = sizes["model"] + sizes["forecaster"] + sizes["chunk"] - observations
    guidance = runs(days=365)
    ok(http.post(f"/v1/datasets/{dataset}/guidance/ecmwf", json=guidance))
    return {
        f"a year of one source's runs ({len(guidance['valid']):,} rows)": bytes_by_kind(stack)[
            "chunk"
        ]
        - sizes["chunk"],
        f"a year of observations ({count:,} rows)": observations,
        f"a year of recorded forecasts at {len(LEADS)} leads": sizes["forecasts"]
        * count
        / LIVE_ROWS,
        f"{KEPT_VERSIONS} kept versions, with the rows that only they hold": versions,
        "one ended re-fit job": sizes["job"] / (KEPT_VERSIONS + 1),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as stack:
        sizes = measure(stack)
    print_table(
        "Memory for one station",
        ("What", "Memory"),
        ((what, f"{size / 1000:,.0f} kB") for what, size in sizes.items()),
    )


if __name__ == "__main__":
    main()
