"""CRPS beside the released arcs', and the reliability of events, on the twelve real series.

Run it as `python -m benchmarks.probabilities DATA WEIGHTS RELEASED_PYTHON`.
"""

import argparse
import pickle
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.forecast_folds import TWELVE, hourly, network_from, read, splits
from benchmarks.harness import print_table
from toruscast.circular.angles import ANGLE_NAMES, Floats
from toruscast.data.observations import Series
from toruscast.evaluation.backtest.plan import Split
from toruscast.evaluation.reliability import EventScores, event_sums, usual_events
from toruscast.forecast.dependence import even_levels
from toruscast.forecast.events import Event
from toruscast.forecast.scores import crps
from toruscast.models.fitting import fit

CASES = 500
# Arcs at these levels have as many ends as the quantiles that score Toruscast.
LEVELS = even_levels(16).tolist()
GROUPS = usual_events(ANGLE_NAMES) | {
    event.name: (event,) for event in (Event(misalignment=(30, 180)), Event(misalignment=(90, 180)))
}


def released_crps(python: Path, series: Series, folds: Sequence[Split]) -> Floats:
    """Summed over the test rows, for each direction."""
    asked = [
        ((fold.training.time[0], fold.origin), fold.lead, fold.test.time, LEVELS) for fold in folds
    ]
    request = series.time, np.array(series.angles), dict(series.covariates), asked
    script = Path(__file__).parent / "peers" / "released_arcs.py"
    # Isolated, so that it cannot import this checkout.
    answer = subprocess.run(
        [python, "-I", "-B", script],
        input=pickle.dumps(request),
        stdout=subprocess.PIPE,
        check=True,
    )
    total = np.zeros(2)
    for fold, (points, widths) in zip(folds, pickle.loads(answer.stdout), strict=True):
        ends = points[:, None] + np.concatenate([-widths, widths], axis=1)
        total += [crps(each.T, seen).sum() for each, seen in zip(ends, fold.test.y, strict=True)]
    return total


def score(series: Series, fold: Split) -> tuple[Floats, Floats]:
    """The summed CRPS of each direction, and the `event_sums` of each group."""
    model = fit(fold.training, fold.options)
    joint = model.predict(series, at=fold.test.time).joint
    test, learned = (np.array([pairs.x, pairs.y]) for pairs in (fold.test, fold.learned))
    events = [event.in_radians("degrees") for group in GROUPS.values() for event in group]
    happened = np.array([event.happened(*test) for event in events])
    usual = np.array([np.nanmean(event.happened(*learned)) for event in events])
    ends = np.cumsum([len(group) for group in GROUPS.values()])[:-1]
    by_group = (np.split(each, ends) for each in (joint.events(events), happened, usual))
    return joint.crps(test[1]).sum(axis=1), np.array(list(map(event_sums, *by_group)))


def measure(data: Path, python: Path, hours: int, every: int) -> None:
    ours, theirs, sums, rows = [], [], [], []
    for name in TWELVE:
        series = read(data / name)
        folds = list(splits(series, hourly(hours)))[::every]
        scores, events = zip(*(score(series, fold) for fold in folds), strict=True)
        ours.append(np.sum(scores, axis=0))
        theirs.append(released_crps(python, series, folds))
        sums.append(np.sum(events, axis=0))
        rows.append(sum(len(fold.test) for fold in folds))

    def line(name: str, count: int, own: Floats, released: Floats) -> list[str]:
        means = np.degrees([released, own]).T / count
        cells = ([f"{old:.2f}°", f"{new:.2f}°", f"{1 - new / old:.1%}"] for old, new in means)
        return [name, f"{count:,}", *(cell for side in cells for cell in side)]

    total = line("All", sum(rows), np.sum(ours, axis=0), np.sum(theirs, axis=0))
    print_table(
        f"CRPS at {hours} h",
        [
            "Series",
            "Rows",
            "Waves, released",
            "Now",
            "Lower by",
            "Wind, released",
            "Now",
            "Lower by",
        ],
        [*map(line, (Path(name).stem for name in TWELVE), rows, ours, theirs), total],
    )
    print_table(
        f"Events at {hours} h",
        ["Event", "Cases", "Brier skill", "Largest gap", "Series with a gap over 5 points"],
        map(event_line, GROUPS, np.swapaxes(sums, 0, 1)),
    )


def event_line(name: str, by_series: Floats) -> list[str]:
    pooled, *each = (EventScores.of(name, (), sums) for sums in (by_series.sum(axis=0), *by_series))
    gaps = [gap for scores in each if (gap := scores.largest_gap(CASES)) is not None]
    over = f"{sum(gap > 0.05 for gap in gaps)} of {len(gaps)}"
    gap = f"{100 * (pooled.largest_gap(CASES) or np.nan):.1f}"
    return [name, f"{pooled.cases:,}", f"{pooled.brier_skill:.1%}", gap, over]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds ndbc/ and nora3/")
    parser.add_argument("weights", type=Path, help="of a network not trained on these stations")
    parser.add_argument("released", type=Path, help="a Python that has release 0.1 installed")
    parser.add_argument("--hours", type=int, nargs="+", default=[6, 24], help="the leads")
    parser.add_argument("--every", type=int, default=1, help="take only every so many origins")
    arguments = parser.parse_args()
    with network_from(arguments.weights), threadpool_limits(1):
        for hours in arguments.hours:
            measure(arguments.data, arguments.released, hours, arguments.every)
