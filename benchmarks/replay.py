"""Replay buoy 42040 from May 2005 through Katrina into a running service, and check its skill.

python -m benchmarks.replay path/to/42040h2005.txt

The feed comes a row at a time. The forecaster is paused but for a moment every 21 days of data,
when its schedule re-fits it, so that a backtest can have the same origins. Half-way, the whole
service is killed and started again.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

import toruscast
from benchmarks.harness import print_table
from tests.service.stack import eventually, serving
from toruscast.data.observations import as_instant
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


def main() -> None:
    series = toruscast.read_file(sys.argv[1]).data.between(None, as_instant(END))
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


if __name__ == "__main__":
    main()
