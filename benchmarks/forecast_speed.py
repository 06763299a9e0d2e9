"""The time to fit on one thread, beside gradient boosting.

python -m benchmarks.forecast_speed path/to/data
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from benchmarks.forecast_folds import TWELVE, hourly, keeping, read, splits
from benchmarks.forecast_methods import features, training_pairs
from benchmarks.harness import duration, print_table, timed
from toruscast.circular.angles import Floats, difference
from toruscast.evaluation.backtest.plan import Split
from toruscast.models.cross_validation import blocked_folds
from toruscast.models.fitting import fit
from toruscast.models.options import FitOptions


def boost(tables: list[Floats], turns: Floats, training: Floats) -> None:
    for table, turn in zip(tables, turns, strict=True):
        for rows in (*training, slice(None)):
            HistGradientBoostingRegressor(loss="absolute_error").fit(table[rows], turn[rows])


def fit_times(split: Split) -> list[float]:
    """Boosting's time leaves out its features and its held-out predictions."""
    pairs = training_pairs(split)
    tables, turns = features(split.training, split, pairs), difference(pairs.y, pairs.x)
    anchored = FitOptions(model="anchored", lead=split.lead)
    return [
        timed(partial(fit, split.training, anchored), 3)[0],
        timed(partial(fit, split.training, split.options), 3)[0],
        timed(partial(boost, tables, turns, blocked_folds(pairs).training))[0],
    ]


def against_boosting(data: Path) -> Iterator[list[str]]:
    firsts = (
        next(splits(keeping(read(data / name), ["wind_speed"]), hourly(6))) for name in TWELVE
    )
    times = np.array([fit_times(split) for split in firsts])
    names = ("`anchored`", "`auto`", "Gradient boosting")
    for name, column in zip(names, times.T, strict=True):
        shares = column / times[:, -1]
        yield [name, duration(np.median(column)), f"{np.median(shares):.2f}", f"{shares.max():.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds ndbc/ and nora3/")
    print_table(
        "Fitting 90 real days, validation included",
        ("Method", "Median time", "Share of boosting's", "Worst share"),
        against_boosting(parser.parse_args().data),
    )


if __name__ == "__main__":
    main()
