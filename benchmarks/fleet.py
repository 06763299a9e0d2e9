"""A fleet of generated stations, each with 48 leads, a source of runs and a year of records.

python -m benchmarks.fleet [--stations 100 1000]
"""

import argparse
import json
import re
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from html import unescape
from http.client import HTTPConnection
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil

from benchmarks import fleet_store
from benchmarks.fleet_store import ROWS_TO_COME, SOURCE, Station, name_of, turn_of, turned
from benchmarks.harness import duration, print_table
from benchmarks.service import wall_time
from tests.service.requests import create_dataset, ok, result
from tests.service.stack import Stack, eventually, serving
from toruscast.data.guidance import Guidance
from toruscast.data.observations import Series
from toruscast_service.datasets.storage import DATASETS, OUTDATED, Dataset
from toruscast_service.schemas.outputs import directions_out, to_json

ORIGINALS = 2
CLIENTS = 4
SETTINGS = {"redis_memory": "8GB", "workers": 2}
PATIENCE_SECONDS = 3600
KINDS = {
    "forecasts": "recorded forecasts",
    "chunk": "observations and runs",
    "model": "ten versions' models",
    "forecaster": "their fits",
    "outlooks": "status",
    "job": "one re-fit's job",
}

Row = tuple[str, str]


def as_body(data: Series | Guidance, number: int) -> bytes:
    names = ("time",) if isinstance(data, Series) else ("issued", "valid")
    angles = directions_out(turned(data.angles, turn_of(number)), "degrees")
    times = {name: getattr(data, name) for name in names}
    return to_json({"units": "degrees", **times, **angles, "covariates": data.covariates})


def post_all(stack: Stack, requests: Sequence[tuple[str, bytes]]) -> list[bytes]:
    """The clients are plain, since they share the service's cores."""

    def client(share: Sequence[tuple[str, bytes]]) -> list[bytes]:
        connection, answers = HTTPConnection("127.0.0.1", stack.http.base_url.port), []
        for path, body in share:
            connection.request("POST", path, body)
            response = connection.getresponse()
            answers.append(response.read())
            assert response.status < 300, answers[-1]
        return answers

    with ThreadPoolExecutor(CLIENTS) as pool:
        shares = pool.map(client, [requests[first::CLIENTS] for first in range(CLIENTS)])
        return [answer for share in shares for answer in share]


def get(stack: Stack, path: str) -> bytes:
    response = stack.http.get(path)
    assert response.status_code == 200, response.text
    return response.content


def await_statuses(stack: Stack) -> None:
    redis = stack.redis()
    eventually(lambda: not redis.zcount(OUTDATED, 0, time.time()), PATIENCE_SECONDS)


def all_forecasts(stack: Stack, count: int) -> None:
    found, cursor = 0, ""
    while cursor is not None:
        page = json.loads(get(stack, f"/v1/forecasts?limit=200&cursor={cursor}"))
        found, cursor = found + sum(bool(i["theta"]) for i in page["items"]), page["next_cursor"]
    assert found == count


def station_page(stack: Stack, number: int) -> None:
    page = get(stack, f"/stations/{name_of(number)}").decode()
    get(stack, unescape(re.findall(r'<img[^>]*\ssrc="([^"]+)"', page)[0]))


def fill(
    stack: Stack, pool: ProcessPoolExecutor, originals: list[Station], count: int
) -> list[str]:
    """The id of each station's dataset."""
    sample = json.loads(as_body(originals[0].series.take(slice(48)), 0))
    stored = stack.redis().hget(DATASETS.key(create_dataset(stack.http, series=sample)), "record")
    work = partial(fleet_store.fill, stack.redis_url, Dataset.model_validate_json(stored))
    shares = list(pool.map(work, originals, [range(k, count, ORIGINALS) for k in range(ORIGINALS)]))
    await_statuses(stack)
    return [shares[number % ORIGINALS][number // ORIGINALS] for number in range(count)]


def refit_all(stack: Stack, count: int) -> int:
    """How many went live. It ends when every station's status has its new version."""
    jobs = post_all(stack, [(f"/v1/forecasters/{name_of(n)}/refit", b"") for n in range(count)])
    wait = {"headers": {"Prefer": f"wait={PATIENCE_SECONDS}"}, "timeout": None}
    ended = (stack.http.get(f"/v1/jobs/{json.loads(job)['id']}", **wait) for job in jobs)
    live = sum(result(job)["went_live"] for job in ended)
    await_statuses(stack)
    return live


def memory(stack: Stack, count: int) -> Iterator[Row]:
    redis = stack.redis()
    used = redis.info("memory")["used_memory"]
    yield "Redis's memory", f"{used / 1e6:,.0f} MB, or {used / count / 1e6:.2f} MB a station"
    sizes: Counter[str] = Counter()
    for key in redis.scan_iter("toruscast:*", count=1000):
        sizes[key.decode().split(":")[1]] += redis.memory_usage(key, samples=0) or 0
    for kind, meaning in KINDS.items():
        yield f"… {meaning}", f"{sizes[kind] / count / 1000:,.0f} kB a station"
    processes = psutil.Process(stack.process.pid).children(recursive=True)
    resident = sum(process.memory_full_info().pss for process in processes)
    yield "All processes, Redis included", f"{resident / 1e6:,.0f} MB"
    for role in ("redis", "api", "scheduler"):
        yield f"… {role}", f"{stack.child(role).memory_full_info().pss / 1e6:,.0f} MB"


def measure(
    folder: Path, pool: ProcessPoolExecutor, originals: list[Station], count: int
) -> Iterator[Row]:
    def took(work: Callable[..., object], *args: object) -> str:
        return duration(wall_time(partial(work, stack, *args)))

    def round_of(route: str, part: Callable[[Station], Series | Guidance]) -> str:
        parts = [part(original) for original in originals]
        requests = [
            (f"/v1/datasets/{dataset}/{route}", as_body(parts[number % ORIGINALS], number))
            for number, dataset in enumerate(datasets)
        ]
        seconds = wall_time(lambda: post_all(stack, requests))
        return f"{duration(seconds)}, or {duration(seconds / count)} each"

    def row(back: int) -> Callable[[Station], Series]:
        return lambda station: station.series.take(np.array([-back]))

    with serving(folder, **SETTINGS) as stack:
        start = time.perf_counter()
        datasets = fill(stack, pool, originals, count)
        yield "Filling the store", duration(time.perf_counter() - start)
        start = time.perf_counter()
        live = refit_all(stack, count)
        yield "All re-fits", f"{duration(time.perf_counter() - start)}; {live} went live"
        yield "The first round of appends after them", round_of("observations", row(ROWS_TO_COME))
        yield (
            "A round of runs",
            round_of(
                f"guidance/{SOURCE}", lambda s: s.runs.take(s.runs.issued == s.runs.issued[-1])
            ),
        )
        yield "A round of appends", round_of("observations", row(1))
        yield "A scrape, right after it", took(get, "/metrics")
        yield "The fleet page", took(get, "/")
        yield "The largest users of memory", took(get, "/v1/memory")
        yield "All forecasts, in pages of 200", took(all_forecasts, count)
        yield "All forecasts, as CSV", took(get, "/v1/forecasts?format=csv")
        pages = [wall_time(partial(station_page, stack, n)) for n in range(min(count, 9))]
        yield "A station's page with its picture", duration(float(np.median(pages)))
        yield "A page of 50 forecasters", took(get, "/v1/forecasters?state=live")
        year = f"/v1/forecasters/{name_of(0)}/forecasts?format=parquet&start=2000-01-01T00:00Z"
        yield "One station's year of records, as Parquet", took(get, year)
        yield from memory(stack, count)
        start = time.perf_counter()
    yield "Stopping", duration(time.perf_counter() - start)

    start = time.perf_counter()
    with serving(folder, **SETTINGS) as stack:
        all_forecasts(stack, count)
        yield "Starting again, until all forecasts are read", duration(time.perf_counter() - start)
        assert ok(stack.http.get(f"/v1/forecasters/{name_of(count - 1)}/verification"))["leads"]


# Reading gigabytes back at a start may take longer than a test would wait.
@patch.object(eventually, "__defaults__", (600,))
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stations", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--leads", type=int, default=48)
    parser.add_argument("--days", type=int, default=365)
    asked = parser.parse_args()
    leads = [timedelta(hours=hours + 1) for hours in range(asked.leads)]
    with ProcessPoolExecutor(ORIGINALS, get_context("spawn")) as pool:
        generate = partial(fleet_store.generate, leads, asked.days, datetime.now(UTC))
        originals = list(pool.map(generate, range(ORIGINALS)))
        for count in asked.stations:
            with tempfile.TemporaryDirectory() as folder:
                rows = measure(Path(folder), pool, originals, count)
                print_table(f"{count:,} stations, {len(leads)} leads", ("What", "Measured"), rows)


if __name__ == "__main__":
    main()
