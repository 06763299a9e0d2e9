"""Every feature through the library, HTTP and the command line, with peak memory. Linux only.

python -m benchmarks.features [ROWS ...]
"""

import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

import toruscast
from benchmarks.harness import duration, print_table
from benchmarks.reading import buoy_table, formats
from benchmarks.service import service, wall_time
from tests.service.requests import fit, ok, result
from tests.service.stack import TORUSCAST, WAIT, Stack
from toruscast.live import latest_forecast

SIZES = (90, 2_000, 20_000, 350_000)
SEED = 2027
_LONG_SECONDS = 0.5


class Feature(NamedTuple):
    name: str
    library: Callable[[], object] | None
    http: Callable[[], object]
    command: list[object] | None = None


def typical_time(work: Callable[[], object]) -> float:
    first = wall_time(work)
    return (
        first if first > 6 * _LONG_SECONDS else wall_time(work, 1 if first > _LONG_SECONDS else 7)
    )


def memory(pid: int, measure: str) -> int:
    return int(re.search(rf"{measure}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def measured(work: Callable[[], object], pids: Callable[[], list[int]]) -> str:
    """Its time, and the most that any one of the processes grew at its peak."""
    before = {pid: memory(pid, "VmRSS") for pid in pids()}
    for pid in before:
        Path(f"/proc/{pid}/clear_refs").write_text("5")
    seconds = typical_time(work)
    grown = max(memory(pid, "VmHWM") - before[pid] for pid in pids() if pid in before)
    return f"{duration(seconds)}, +{max(grown, 0) >> 10} MB"


def measured_command(arguments: list[object]) -> str:
    """Its time from start to exit, and its whole peak memory."""
    peak = 0

    def run() -> None:
        nonlocal peak
        command = [TORUSCAST, *map(str, arguments)]
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as child:
            # Polled, since the kernel's own count for a child starts at the parent's size.
            while child.poll() is None:
                with suppress(TypeError, OSError):
                    peak = memory(child.pid, "VmHWM")
                time.sleep(0.005)
        assert child.returncode == 0, command

    return f"{duration(wall_time(run))}, {peak >> 10} MB"


def features(stack: Stack, rows: int, folder: Path) -> Iterator[Feature]:
    http = stack.http

    def get(path: str) -> Callable[[], object]:
        return lambda: http.get(path).raise_for_status()

    def job(path: str, body: dict[str, object]) -> Callable[[], object]:
        return lambda: result(http.post(path, json=body, headers=WAIT))

    def upload(content: bytes, **form: str) -> str:
        return ok(http.post("/v1/datasets/upload", files={"file": content}, data=form), 201)["id"]

    files = {name: content for name, content, _ in formats(buoy_table(rows, SEED))}
    for name, content in files.items():
        reading = partial(toruscast.read_file, content)
        yield Feature(f"Upload {name}", reading, partial(upload, content, ttl="PT1S"))
    file, saved = folder / "buoy.txt", folder / "model.json"
    file.write_bytes(files["NDBC"])
    series, dataset = toruscast.read_file(file).data, upload(files["NDBC"])

    def fitting(name: str, **options: object) -> Feature:
        options |= {"lead": "PT6H"}
        return Feature(
            name,
            partial(toruscast.fit, series, toruscast.FitOptions(**options)),
            job("/v1/fits", {"dataset": dataset, **options}),
            ["fit", file, *(f"--{option}={value}" for option, value in options.items())],
        )

    for name in ("auto", "anchored", "mobius"):
        yield fitting(f"Fit `{name}`", model=name)
    for name in ("anchored", "mobius"):
        yield fitting(f"Fit `{name}`, 20 resamples", model=name, bootstrap=20)

    path = f"/v1/models/{fit(http, dataset=dataset, lead='PT6H')['model_id']}"
    saved.write_bytes(http.get(f"{path}/export").content)
    model = toruscast.load_model(saved.read_bytes())
    yield Feature(
        "Diagnostics", partial(toruscast.diagnose, model, series), get(f"{path}/diagnostics")
    )
    yield Feature(
        "Plot", partial(toruscast.draw, "spoke", model, series), get(f"{path}/plots/spoke.png")
    )
    reporting = ["fit", file, "--lead=PT6H", "--report", folder / "report.html"]
    yield Feature(
        "Report", partial(toruscast.model_report, model, series), get(f"{path}/report"), reporting
    )

    columns = ok(http.get(f"/v1/datasets/{dataset}/observations"))
    x = {"units": "degrees", "x": {name: columns[name] for name in ("phi", "theta")}}
    for name, data, body in (
        ("angles", series.angles, x),
        ("a series", series, {"series": columns}),
    ):
        request = partial(http.post, f"{path}/predict", content=json.dumps(body).encode())
        yield Feature(
            f"Predict {name}",
            partial(model.predict, data),
            lambda request=request: request().raise_for_status(),
            ["predict", saved, file, "--json"] if data is series else None,
        )

    settings = {"dataset": dataset, "leads": ["PT6H"], "schedule": "P9D"}
    refit = ok(http.put(f"/v1/forecasters/{rows}", json=settings), 201)["refit_job"]
    if result(http.get(f"/v1/jobs/{refit}", headers=WAIT))["passed"]:
        forecast = get(f"/v1/forecasters/{rows}/forecast")
        yield Feature("Forecast", partial(latest_forecast, [model], series), forecast)
    hours = (series.time[-1] + np.timedelta64(hour, "h") for hour in itertools.count(1))

    def append() -> None:
        row = {"units": "degrees", "time": [f"{next(hours)}Z"], "phi": [100], "theta": [120]}
        ok(http.post(f"/v1/datasets/{dataset}/observations", json=row))

    yield Feature("Append a row and record its forecast", None, append)
    yield Feature("List 50 models", None, get("/v1/models"))

    hours_each = rows // 12
    options = {"window": f"PT{min(4 * hours_each, 2160)}H", "step": f"PT{hours_each}H"}
    yield Feature(
        "Backtest, about 10 origins",
        partial(
            toruscast.run_backtest, series, toruscast.BacktestOptions(leads=["PT6H"], **options)
        ),
        job("/v1/backtests", {"dataset": dataset, "leads": ["PT6H"], **options}),
        [
            "backtest",
            file,
            "--leads=PT6H",
            *(f"--{name}={value}" for name, value in options.items()),
        ],
    )
    if rows <= 20_000:
        study = {"preset": "table2", "sample_sizes": [rows], "replicates": 10}
        yield Feature(
            "Study of 30 fits",
            partial(toruscast.run_study, toruscast.Study(**study)),
            job("/v1/simulations", study),
            ["simulate", "--preset=table2", f"--sample-sizes={rows}", "--replicates=10"],
        )


def table_rows(stack: Stack, rows: int) -> Iterator[list[str]]:
    def service_pids() -> list[int]:
        return [child.pid for child in psutil.Process(stack.process.pid).children(recursive=True)]

    with tempfile.TemporaryDirectory() as folder:
        for name, library, http, command in features(stack, rows, Path(folder)):
            yield [
                name,
                measured(library, lambda: [os.getpid()]) if library else "–",
                measured(http, service_pids),
                measured_command(command) if command else "–",
            ]


def main() -> None:
    with service() as stack, threadpool_limits(1):
        for rows in map(int, sys.argv[1:] or SIZES):
            header = ["Feature", "Library", "HTTP", "Command line"]
            print_table(f"{rows:,} rows", header, table_rows(stack, rows))


if __name__ == "__main__":
    main()
