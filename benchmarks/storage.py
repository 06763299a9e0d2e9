"""Redis's memory for a year of one station: `python -m benchmarks.storage`.

The rows are generated and hourly, with three covariates. The forecaster has default settings.
A year's forecasts are each computed, and then written in bulk.
"""

import asyncio
import tempfile
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks import fleet_store
from benchmarks.harness import print_table
from tests.service.requests import create_dataset, ok, result, rows, runs, series
from tests.service.stack import WAIT, Stack, serving
from toruscast.data.examples import example_series
from toruscast_service.datasets.storage import record_key
from toruscast_service.settings import Settings
from toruscast_service.storage.connection import Store
from toruscast_service.storage.transaction import Transaction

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
        f"{KEPT_VERSIONS} kept versions, with the rows that only they hold": versions,
        "one ended re-fit job": sizes["job"] / (KEPT_VERSIONS + 1),
    }


def recorded_year(stack: Stack, hours: Sequence[int], guided: bool) -> tuple[str, float]:
    leads, key = [timedelta(hours=each) for each in hours], record_key("year", "generated")
    records = fleet_store.generate(leads, 365, datetime.now(UTC), 0, guided=guided).records

    async def write() -> None:
        store = Store(Settings(redis_url=stack.redis_url))
        transaction = Transaction(store)
        transaction.write("DEL", key)
        fleet_store.put_records(transaction, key, records)
        await transaction.commit()
        await store.close()

    asyncio.run(write())
    what = f"a year of recorded forecasts at {len(leads)} leads"
    return what + guided * ", with a source", stack.redis().memory_usage(key, samples=0)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as stack:
        sizes = measure(stack)
        for hours, guided in product([(3, 6, 12, 24), range(1, 49)], [False, True]):
            sizes.update([recorded_year(stack, hours, guided)])
    print_table(
        "Memory for one station",
        ("What", "Memory"),
        ((what, f"{size / 1000:,.0f} kB") for what, size in sizes.items()),
    )


if __name__ == "__main__":
    main()
