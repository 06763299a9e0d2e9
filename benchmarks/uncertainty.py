"""Whether the standard errors and intervals of `mobius` are right, and what the bootstrap costs.

python -m benchmarks.uncertainty [FOLDER_OF_NDBC_FILES]
"""

import sys
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from benchmarks.harness import duration, print_table, timed
from benchmarks.search import time_recipe
from toruscast.circular.angles import TURN, Angles, difference, wrap
from toruscast.data.observations import Pairs
from toruscast.data.pairing import pair
from toruscast.evaluation.diagnostics import permutation_test
from toruscast.io import read_file
from toruscast.models.mobius import PARAMETER_NAMES, MobiusParameters, curve, fit_mobius
from toruscast.models.mobius.parameters import CIRCULAR
from toruscast.models.options import FitOptions, LossName
from toruscast.models.training import Training
from toruscast.simulation import VonMises, VonMisesCosine

TRUTH = MobiusParameters(phi0=0, b1=0.3, b2=-3.5, b3=1.7, b4=0.5, theta0=0, eta=0.7)

Design = Callable[[np.random.Generator], Pairs]


def table_2(rng: np.random.Generator, rows: int = 500, dependence: float = 0) -> Pairs:
    x = VonMises(kappa=1).sample(rows, rng)
    errors = VonMisesCosine(kappa1=4, kappa2=4, kappa3=dependence).sample(rows, rng)
    return Pairs(x, Angles(*wrap(np.add(curve(TRUTH, x), errors))))


def hourly(rng: np.random.Generator, *, with_times: bool) -> Pairs:
    """Predictors that wander, and errors with a correlation of 0.8 from one row to the next."""
    rows = 2000
    x = Angles(*wrap(np.cumsum(rng.normal(0, 0.25, (2, rows)), axis=1)))
    errors = lfilter([0.3], [1, -0.8], rng.normal(size=(2, rows)))
    time = np.arange(rows).astype("datetime64[h]") if with_times else None
    return Pairs(x, Angles(*wrap(curve(TRUTH, x) + errors)), time)


def calibration(
    label: str, design: Design, loss: LossName, replicates: int, bootstrap: int = 0
) -> Iterator[list[str]]:
    rng, options = (
        np.random.default_rng(0),
        FitOptions(loss=loss, branch_cut=0, bootstrap=bootstrap),
    )
    _, models = timed(
        lambda: [fit_mobius(Training(design(rng)), options) for _ in range(replicates)]
    )
    estimates = np.array([model.parameters.to_array() for model in models])
    errors = np.array([[error for _, error in model.standard_errors] for model in models])
    lower, upper = np.transpose(
        [[(ends.lower, ends.upper) for _, ends in model.intervals] for model in models], (2, 0, 1)
    )
    off = np.where(CIRCULAR, difference(estimates, TRUTH.to_array()), estimates - TRUTH.to_array())
    covered = (lower <= estimates - off) & (estimates - off <= upper)
    ratios = errors.mean(axis=0) / off.std(axis=0, ddof=1)
    yield [label, f"`{loss}`", "error / spread", *(f"{ratio:.2f}" for ratio in ratios)]
    yield ["", "", "coverage", *(f"{share:.1%}" for share in covered.mean(axis=0))]


def studies() -> Iterator[list[str]]:
    for rows, dependence in product((50, 150, 500), (-1, 0, 1)):
        design = partial(table_2, rows=rows, dependence=dependence)
        yield from calibration(
            f"n = {rows}, ρ₃ = {dependence}", design, "geometric", 1000 if rows == 50 else 500
        )
    for loss in ("torus", "absolute"):
        yield from calibration("n = 500, ρ₃ = 0", table_2, loss, 500)
    for label, with_times in (("Serial, with times", True), ("Serial, without", False)):
        yield from calibration(label, partial(hourly, with_times=with_times), "torus", 300)
    small = partial(table_2, rows=91)
    yield from calibration("n = 91, bootstrap", small, "torus", 200, bootstrap=200)


def unrelated(rng: np.random.Generator, rows: int, correlation: float) -> Pairs:
    """Four independent autoregressions, each with a standard deviation of 1 rad."""
    shocks = rng.normal(0, np.sqrt(1 - correlation**2), (4, rows + 500))
    angles = wrap(lfilter([1], [1, -correlation], shocks)[:, 500:])
    time = np.arange(rows).astype("datetime64[h]") if correlation else None
    return Pairs(Angles(*angles[:2]), Angles(*angles[2:]), time)


def permutation_sizes(replicates: int = 1000) -> Iterator[list[object]]:
    rng = np.random.default_rng(0)
    for rows, correlation in ((50, 0), (400, 0), (400, 0.8), (400, 0.95), (2000, 0.98)):
        samples = (unrelated(rng, rows, correlation) for _ in range(replicates))
        tests = [permutation_test(s, permutations=99, seed=k) for k, s in enumerate(samples)]
        yield [rows, correlation, f"{np.mean([test.p_value <= 0.05 for test in tests]):.1%}"]


def bootstrap_cost(seed: int) -> list[object]:
    pairs = table_2(np.random.default_rng(seed), rows=91)
    ours, _ = timed(partial(fit_mobius, Training(pairs), FitOptions(branch_cut=0, bootstrap=500)))
    recipe, _ = time_recipe(pairs)
    return [seed, duration(ours), duration(recipe), f"1/{recipe / ours:.0f}"]


def real_windows(folder: Path, rows: int, every: int) -> Iterator[Pairs]:
    """Pairs 6 hours apart, `every` hours, from four places in each file of a year."""
    for path in sorted(folder.glob("*h????.txt")):
        pairs = pair(read_file(path).data, timedelta(hours=6))
        pairs = pairs.take(np.flatnonzero(pairs.complete)[::every])
        for first in np.linspace(0, len(pairs) - rows, 4, dtype=int) if len(pairs) > rows else ():
            yield pairs.take(slice(first, first + rows))


def noise(rows: int) -> Iterator[Pairs]:
    rng = np.random.default_rng(1)
    for concentration in (0, 3, 50) * 8:
        y = wrap(rng.vonmises(1, concentration, (2, rows)))
        yield Pairs(Angles(*rng.uniform(0, TURN, (2, rows))), Angles(*y))


def against_the_bootstrap(label: str, samples: Iterator[Pairs]) -> list[object]:
    """The default's errors over those of 100 refits: for η, and for all seven parameters."""

    def errors(pairs: Pairs, bootstrap: int) -> list[float]:
        _, model = timed(partial(fit_mobius, Training(pairs), FitOptions(bootstrap=bootstrap)))
        return [error for _, error in model.standard_errors]

    ratios = np.array([np.divide(errors(pairs, 0), errors(pairs, 100)) for pairs in samples])
    spreads = (np.quantile(each, [0.5, 0.1, 0.9]) for each in (ratios[:, -1], ratios))
    return [label, len(ratios), *("{:.2f} ({:.2f} to {:.2f})".format(*each) for each in spreads)]


def main() -> None:
    samples = {"Noise, 100 pairs": noise(100)}
    for folder in map(Path, sys.argv[1:2]):
        samples["Buoys, 400 hourly pairs"] = real_windows(folder, 400, 1)
        samples["Buoys, 90 daily pairs"] = real_windows(folder, 90, 24)
    ratios = (against_the_bootstrap(*each) for each in samples.items())
    print_table("The default beside the bootstrap", ["Data", "Samples", "eta", "All"], ratios)
    header = ["Seed", "500 refits", "The recipe, one fit", "Share"]
    print_table("The bootstrap at n = 91", header, map(bootstrap_cost, range(3)))
    header = ["Rows", "Autocorrelation", "Rejected at 5%"]
    print_table("The permutation test, with no relationship", header, permutation_sizes())
    print_table("Calibration", ["Design", "Loss", "Measure", *PARAMETER_NAMES], studies())


if __name__ == "__main__":
    main()
