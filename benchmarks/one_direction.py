"""Skill at stations that measure one direction, and at buoys whose wave sensor has died.

python -m benchmarks.one_direction path/to/data held-out.npz
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import toruscast
from benchmarks.forecast_folds import TWELVE, hourly, network_from, read, run
from benchmarks.harness import print_table
from toruscast.circular.angles import Angles
from toruscast.data.observations import Series
from toruscast.evaluation.backtest.plan import Split

LEADS = ("PT1H", "PT6H", "PT24H")
# Those that the benchmarks' network is not trained on.
UNSEEN = (
    "incomplete/42040h1998.txt",
    "incomplete/46240h2016.txt",
    "one-direction/fmi-suomenlahti.csv.gz",
    "one-direction/queensland-mooloolaba-2017.csv.gz",
    "one-direction/smhi-maseskar.csv",
)


def stations(data: Path) -> Iterator[list[str]]:
    options = toruscast.BacktestOptions(leads=LEADS, min_training_pairs=1000)
    for path in (data / name for name in UNSEEN):
        series = toruscast.read_file(path).data
        (angle,) = series.measured
        scores = [
            getattr(lead.scores, angle) for lead in toruscast.run_backtest(series, options).leads
        ]
        skills = (f"{each.persistence.value:.1%}".replace("-", "−") for each in scores)
        label = getattr(series.description.labels, angle)
        yield [path.name.split(".")[0], label, *skills, f"{scores[1].coverage:.1%}"]


def wind_forecast(series: Series, split: Split) -> tuple[Angles, Angles]:
    """From a fit to both directions."""
    nothing = np.full(len(series), np.nan)
    covariates = {**series.covariates, "wave_height": nothing}
    series = replace(series, angles=series.angles._replace(phi=nothing), covariates=covariates)
    forecast = toruscast.fit(split.training, split.options).predict(
        series, partial=True, at=split.test.time
    )
    return forecast.angles, forecast.arcs


def dead_wave_sensor(data: Path) -> Iterator[list[str]]:
    twelve = [read(data / name) for name in TWELVE]
    yield [
        "Dead",
        f"{np.mean([run(wind_forecast, each, hourly(6)).skill[1] for each in twelve]):.1%}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds one-direction/ and ndbc/")
    parser.add_argument("weights", type=Path, help="a network that has not seen these stations")
    arguments = parser.parse_args()
    data = arguments.data
    with threadpool_limits(1), network_from(arguments.weights):
        header = ("Station", "Direction", "1 h", "6 h", "24 h", "Coverage at 6 h")
        print_table("Skill with one direction", header, stations(data))
        print_table("Wind skill at 6 hours", ("Wave sensor", "Skill"), dead_wave_sensor(data))


if __name__ == "__main__":
    main()
