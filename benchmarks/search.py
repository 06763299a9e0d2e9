"""The `mobius` search against the paper's recipe and differential evolution.

python -m benchmarks.search path/to/optima.json [path/to/ndbc]
"""

import argparse
import json
import resource
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import differential_evolution, minimize

from benchmarks.harness import duration, print_table, timed
from toruscast.circular.angles import TURN, Angles, Floats, wrap
from toruscast.data.observations import Pairs
from toruscast.data.pairing import pair
from toruscast.io import read_file
from toruscast.models.mobius import MobiusParameters, curve, fit_mobius, search
from toruscast.models.options import FitOptions
from toruscast.models.training import Training

AT_NORTH = FitOptions(branch_cut=0.0)
BOUNDS = np.array([(0, TURN), *[(-5, 5)] * 4, (0, TURN), (-5, 5)])
RECIPE_STARTS, TIMED_STARTS = 1000, 50


class Case(NamedTuple):
    name: str
    pairs: Pairs
    best_loss: float


def plain_loss(pairs: Pairs) -> Callable[[Floats], float]:
    """The geometric loss in plain NumPy, with what the parameters leave alone computed once."""
    observed, rows = np.array(pairs.y), len(pairs)
    cos_theta, sin_theta = np.cos(pairs.y.theta), np.sin(pairs.y.theta)

    def loss(parameters: Floats) -> float:
        phi0, b1, b2, b3, b4, theta0, eta = parameters.tolist()
        tau = eta * pairs.x.phi - pairs.x.theta
        spin = np.exp(1j * tau)
        phi = phi0 - tau + 2 * np.angle(spin + complex(b1, b2))
        theta = theta0 + tau - 2 * np.angle(spin + complex(b3, -b4))
        error = (np.array([phi, theta]) - observed + np.pi) % TURN - np.pi
        cosine = sin_theta * np.sin(theta) + cos_theta * np.cos(theta) * np.cos(error[0])
        cosine = np.minimum(np.maximum(cosine, -1), 1)
        torus = np.vdot(error, error + 0.5 * np.sin(error)) / TURN**2
        return (torus + np.arccos(cosine) @ (1 - np.abs(cosine)) / (2 * TURN)) / rows

    return loss


def time_recipe(pairs: Pairs) -> tuple[float, float]:
    """The time of the paper's 1000 starts, scaled up from 50, and the loss that the 50 reach."""
    loss = plain_loss(pairs)
    starts = np.random.default_rng(0).uniform(*BOUNDS.T, (TIMED_STARTS, 7))
    seconds, reached = timed(
        lambda: min(minimize(loss, x, method="L-BFGS-B", bounds=BOUNDS).fun for x in starts)
    )
    return seconds * RECIPE_STARTS / TIMED_STARTS, reached


def read_cases(path: Path) -> list[Case]:
    return [
        Case(
            case["name"],
            Pairs(Angles.from_degrees(**case["x"]), Angles.from_degrees(**case["y"])),
            case["best_loss"],
        )
        for case in json.loads(path.read_text())["cases"]
    ]


def simulate(rows: int, rng: np.random.Generator) -> Pairs:
    """Any curve, with predictors from uniform to concentrated and noise from slight to heavy."""
    x = Angles(*wrap(rng.vonmises(rng.uniform(0, TURN), rng.choice([0, 1, 2, 4]), (2, rows))))
    beta, gamma = np.exp(rng.uniform(-2, 2, 2) + 1j * rng.uniform(0, TURN, 2))
    phi0, theta0, eta = rng.uniform([0, 0, -4], [TURN, TURN, 4])
    truth = MobiusParameters.of([phi0, beta.real, beta.imag, gamma.real, gamma.imag, theta0, eta])
    noise = rng.vonmises(0, rng.choice([1.5, 2, 4, 8, 20]), (2, rows))
    return Pairs(x, Angles(*wrap(curve(truth, x) + noise)))


def windows(folder: Path) -> Iterator[Pairs]:
    """91 days of 06:00 to 12:00 pairs, every 30 days of each file."""
    for path in sorted(folder.glob("*.txt")):
        series = read_file(path).data
        for day in range(15, 275, 30):
            start = series.time[0] + np.timedelta64(day, "D")
            season = series.between(start, start + np.timedelta64(91, "D"))
            if len(pairs := pair(season, timedelta(hours=6), issue_hour=6)) >= 60:
                yield pairs


def with_random_starts(pairs: Pairs) -> Case:
    thorough = FitOptions(branch_cut=0.0, starts=RECIPE_STARTS)
    return Case("", pairs, timed(partial(search, pairs, thorough))[1].loss)


def tally(label: str, ratios: Floats) -> list[object]:
    reached, below = (ratios <= 1.001).sum(), (ratios < 0.999).sum()
    return [label, len(ratios), reached, below, f"{ratios.max() - 1:.2%}"]


def quality(label: str, cases: list[Case]) -> list[object]:
    return tally(label, np.array([search(c.pairs, AT_NORTH).loss / c.best_loss for c in cases]))


def race(case: Case) -> list[tuple[float, float]]:
    """Seconds, and loss over the best known, for the search and for each peer."""
    recipe = time_recipe(case.pairs)
    ours, optimum = timed(partial(search, case.pairs, AT_NORTH), repeats=5)
    theirs, evolved = timed(partial(differential_evolution, plain_loss(case.pairs), BOUNDS, rng=0))
    results = (ours, optimum.loss), recipe, (theirs, evolved.fun)
    return [(seconds, loss / case.best_loss) for seconds, loss in results]


def print_race(cases: list[Case]) -> None:
    seconds, ratios = np.array([race(case) for case in cases if 85 <= len(case.pairs) <= 95]).T
    names = "Toruscast", "The recipe (time of 1000 starts, loss of 50)", "Differential evolution"
    print_table(
        "Against the peers, at n near 91",
        ["Method", "Cases", "Within 0.1%", "Lower", "Worst", "Median time", "Ratio", "Least ratio"],
        (
            [
                *tally(name, ratio),
                duration(np.median(taken)),
                f"{np.median(taken / seconds[0]):,.0f}×",
                f"{np.min(taken / seconds[0]):,.0f}×",
            ]
            for name, taken, ratio in zip(names, seconds, ratios, strict=True)
        ),
    )


def at_size(rows: int) -> list[object]:
    pairs, repeats = simulate(rows, np.random.default_rng(1)), 5 if rows < 100_000 else 1
    searching, _ = timed(partial(search, pairs, AT_NORTH), repeats)
    fitting, _ = timed(partial(fit_mobius, Training(pairs), FitOptions()), repeats)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    per_row = duration(searching / rows)
    return [f"{rows:,}", duration(searching), per_row, duration(fitting), f"{peak:.0f} MB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("optima", type=Path, help="cases with the loss that the recipe reaches")
    parser.add_argument("ndbc", type=Path, nargs="?", help="a folder of NDBC files")
    arguments = parser.parse_args()

    # A fresh process for each size, so that the peak memory is its own.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        sizes = pool.map(at_size, [10**power for power in range(2, 7)])
        print_table("Growth", ["Pairs", "Search", "Per pair", "Default fit", "Peak memory"], sizes)

    cases, rng = read_cases(arguments.optima), np.random.default_rng(2)
    print_race(cases)
    simulated = (simulate(rng.choice([50, 91, 150]), rng) for _ in range(100))
    sets = {arguments.optima.name: cases, "Simulated": list(map(with_random_starts, simulated))}
    if arguments.ndbc:
        sets["Buoys"] = list(map(with_random_starts, windows(arguments.ndbc)))
    print_table(
        "Loss against 1000 random starts",
        ["Set", "Cases", "Within 0.1%", "Lower", "Worst"],
        (quality(label, some) for label, some in sets.items()),
    )


if __name__ == "__main__":
    main()
