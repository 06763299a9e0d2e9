"""The time to fit and to forecast on one thread, beside gradient boosting and the first release.

python -m benchmarks.forecast_speed path/to/data path/to/released/bin/python
"""

import argparse
import subprocess
import tempfile
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from benchmarks.forecast_folds import TWELVE, hourly, read, splits
from benchmarks.forecast_methods import features, training_pairs
from benchmarks.harness import duration, print_table, timed
from toruscast.circular.angles import Floats, difference
from toruscast.data.examples import example_guidance
from toruscast.data.observations import Series
from toruscast.evaluation.backtest.plan import Split
from toruscast.live import latest_forecast
from toruscast.models.cross_validation import blocked_folds
from toruscast.models.fitting import fit, fit_leads

HOURLY = [timedelta(hours=hours) for hours in range(1, 49)]
_RELEASED = Path(__file__).parent / "peers" / "released_fit.py"


def boost(tables: list[Floats], turns: Floats, training: Floats) -> None:
    for table, turn in zip(tables, turns, strict=True):
        for rows in (*training, slice(None)):
            HistGradientBoostingRegressor(loss="absolute_error").fit(table[rows], turn[rows])


def released_fit(series: Series, python: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        np.savez(f"{folder}/series", time=series.time, angles=series.angles, **series.covariates)
        return float(subprocess.check_output([python, _RELEASED.resolve()], cwd=folder))


def times(split: Split, python: Path) -> dict[str, float]:
    """Boosting's time leaves out its features and its held-out predictions."""
    series, options, pairs = split.training, split.options, training_pairs(split)
    tables, turns = features(series, split, pairs), difference(pairs.y, pairs.x)
    found = {
        "Fit one lead": timed(partial(fit, series, options), 3)[0],
        "Fit one lead, by 0.1.0": released_fit(series, python),
        "Fit one lead, by boosting": timed(
            partial(boost, tables, turns, blocked_folds(pairs).training)
        )[0],
    }
    guided = replace(series, guidance={"generated": example_guidance(series)})
    for name, each in (("", series), (", with a source", guided)):
        found[f"Fit 48 leads{name}"], models = timed(partial(fit_leads, each, options, HOURLY))
        found[f"Forecast 48 leads{name}"] = timed(partial(latest_forecast, models, each), 30)[0]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds ndbc/ and nora3/")
    parser.add_argument("python", type=Path, help="a Python that has Toruscast 0.1.0")
    arguments = parser.parse_args()
    firsts = (next(splits(read(arguments.data / name), hourly(6))) for name in TWELVE)
    found = [times(split, arguments.python) for split in firsts]
    table = np.array([list(each.values()) for each in found])
    print_table(
        "On 90 real days",
        ("Task", "Median", "Slowest", "Median ratio to a fit of one lead"),
        (
            [name, duration(np.median(row)), duration(row.max()), f"{np.median(ratio):.3g}"]
            for name, row, ratio in zip(found[0], table.T, table.T / table.T[0], strict=True)
        ),
    )


if __name__ == "__main__":
    main()
