"""Replay a buoy into a running service, and compare its live scores with a backtest's.

python -m benchmarks.replay path/to/42040h2005.txt

Buoy 42040 comes a row at a time, from May 2005 through Katrina. The forecaster is paused but for a
moment every 21 days of data, when its schedule re-fits it, so that a backtest can have the same
origins. Half-way, the whole service is killed and started again.

python -m benchmarks.replay path/to/ecmwf-22190

Four weeks of this folder's observations and runs are posted in the order in which they became
known, with a re-fit every week.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

import toruscast
from benchmarks.harness import print_table
from tests.service.replay import replay as replay_as_known
from tests.service.stack import eventually, serving
from toruscast.data.observations import as_instant
from toruscast.io import GuidanceOptions, read_guidance
from toruscast_service.client import Client, ForecasterSettings, series_columns

START, END = datetime(2005, 5, 1, tzinfo=UTC), datetime(2005, 9, 4, tzinfo=UTC)
STEP, WINDOW = timedelta(days=21), timedelta(days=90)
LEADS = [timedelta(hours=hours) for hours in (1, 6, 12, 24)]
ORIGINS = [START + STEP * number for number in range((END - START) // STEP)]
NAME = "42040"


def columns(series: toruscast.Series) -> object:
    return series_columns(series.time, *series.angles, series.covariates, units="radians")


def replay(client: Client, dataset: str, series: toruscast.Series, origins: list[datetime]) -> None:
    settings = ForecasterSettings(dataset=dataset, leads=LEADS, window=WINDOW, schedule="PT1S")
    for origin in origins:
        client.put_forecaster(NAME, settings)
        number = ORIGINS.index(origin) + 1
        eventually(lambda number=number: len(client.forecaster(NAME).versions) == number)
        client.put_forecaster(NAME, settings.model_copy(update={"paused": True}))
        feed = series.between(as_instant(origin), as_instant(origin + STEP))
        for row in range(len(feed)):
            client.append(dataset, columns(feed.take(slice(row, row + 1))))


def comparison(client: Client, series: toruscast.Series) -> Iterator[list[str]]:
    options = toruscast.BacktestOptions(leads=LEADS, window=WINDOW, step=STEP, start=START)
    backtest = toruscast.run_backtest(series, options)
    for live, tested in zip(
        client.verification(NAME, start=START).leads, backtest.leads, strict=True
    ):
        for (angle, running), (_, scores) in zip(live.scores, tested.scores, strict=True):
            yield [
                f"{live.lead / timedelta(hours=1):.0f} h",
                {"phi": "waves", "theta": "wind"}[angle],
                f"{running.verified:,} / {scores.rows:,}",
                f"{running.mae:.1f}° / {scores.mae:.1f}°",
                f"{running.skill:.1%} / {scores.persistence.value:.1%}",
                f"{running.coverage:.1%} / {scores.coverage:.1%}",
            ]


def through_katrina(file: Path) -> None:
    series = toruscast.read_file(file).data.between(None, as_instant(END))
    started, half = time.monotonic(), len(ORIGINS) // 2
    with tempfile.TemporaryDirectory() as folder:
        with serving(Path(folder)) as stack, Client(stack.url) as client:
            dataset = client.create_dataset(columns(series.between(None, as_instant(START)))).id
            replay(client, dataset, series, ORIGINS[:half])
            stack.process.kill()
        with serving(Path(folder)) as stack, Client(stack.url) as client:
            replay(client, dataset, series, ORIGINS[half:])
            stored = client.observations(dataset, units="radians")
            assert np.allclose(np.array(stored.phi, float), series.angles.phi, equal_nan=True)
            went_live = [version.went_live for version in client.forecaster(NAME).versions]
            print(
                f"{len(series.between(as_instant(START), None)):,} appends, none lost; "
                f"{sum(went_live)} of {len(went_live)} versions went live; "
                f"{time.monotonic() - started:.0f} s"
            )
            header = ["Lead", "Angle", "Forecasts", "Error", "Skill", "Coverage"]
            print_table("Running / backtest", header, comparison(client, series))


def with_guidance(folder: Path) -> None:
    options = toruscast.BacktestOptions(
        leads=["PT1H", "PT6H", "PT24H", "PT48H"],
        window=WINDOW,
        step="P7D",
        start="2023-01-01T00:00Z",
    )
    runs, _ = read_guidance(folder / "guidance.csv.gz", GuidanceOptions(delay="PT6H"))
    series = toruscast.read_file(folder / "observations.csv.gz").data
    series = series.between(None, as_instant(options.start + 4 * options.step))
    series = replace(series, guidance={"ecmwf": runs})
    with (
        tempfile.TemporaryDirectory() as data,
        serving(Path(data)) as stack,
        Client(stack.url) as client,
    ):
        live = replay_as_known(client, folder.name, series, options)
    rows = []
    for both in zip(live.leads, toruscast.run_backtest(series, options).leads, strict=True):
        beside = [lead.guidance["ecmwf"].theta for lead in both]
        rows.append(
            [
                f"{both[0].lead / timedelta(hours=1):.0f} h",
                " / ".join(f"{each.rows:,}" for each in beside),
                " / ".join(f"{each.mae:.2f}°" for each in beside),
                " / ".join(f"{each.raw.reference_mae:.2f}°" for each in beside),
                " / ".join(f"{each.persistence.reference_mae:.2f}°" for each in beside),
                " / ".join(f"{lead.scores.theta.coverage:.1%}" for lead in both),
            ]
        )
    header = ["Lead", "Forecasts", "Error", "Raw run", "Persistence", "Coverage"]
    print_table("Running / backtest", header, rows)


if __name__ == "__main__":
    path = Path(sys.argv[1])
    (with_guidance if path.is_dir() else through_katrina)(path)
