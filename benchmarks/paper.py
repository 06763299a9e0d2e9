"""Reproduce the paper's Tables 1 to 5, and the example of its Figures 4 and 5.

    python -m benchmarks.paper [--replicates N] [--figures FOLDER]

Every fit comes from the global search, which is never told the true parameters.
"""

import argparse
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import print_table
from toruscast.circular.angles import ANGLE_NAMES, Angles, Floats, difference
from toruscast.evaluation.diagnostics import watson_test
from toruscast.models.mobius import (
    PARAMETER_NAMES,
    MobiusModel,
    MobiusParameters,
    curve,
    search_many,
)
from toruscast.models.options import ModelOptions
from toruscast.plots import draw
from toruscast.simulation import Scenario, Study, VonMisesSine, run_study
from toruscast.simulation.presets import PRESETS, PresetName
from toruscast.simulation.results import StudyRow

PAPER = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
PAPER_REPLICATES = 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replicates", type=int, default=PAPER_REPLICATES)
    parser.add_argument("--figures", type=Path, help="a folder for the plots of Figures 4 and 5")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        tables = ("table1", "table2", "table3", "table4")
        agreement = [line for name in tables for line in estimates(name, arguments.replicates)]
        header = ["Table", "n", "Mean − paper", "Mean − truth", "Median − truth", "Search misses"]
        print_table("The largest gap over the parameters and settings", header, agreement)
        bias_by_loss(arguments.replicates)
        cut_placement(arguments.replicates)
        example(arguments.replicates, arguments.figures)


def estimates(name: PresetName, replicates: int) -> list[list[object]]:
    """Print one of Tables 1 to 4, and return how well each sample size agrees with the paper."""
    rows = run_study(Study(preset=name, replicates=replicates)).rows
    truth = ["", "", "truth", *cells(column(rows[0], "truth"))]
    lines = [truth, *(line for row in rows for line in beside_paper(name, row))]
    print_table(f"Table {name[-1]}", ["n", "Setting", "", *PARAMETER_NAMES], lines)
    return [gaps(name, [row for row in rows if row.n == n]) for n in PRESETS[name].sample_sizes]


def beside_paper(name: PresetName, row: StudyRow) -> Iterator[list[object]]:
    yield [row.n, row.scenario.label, "paper's mean", *cells(printed(name, row, "mean"))]
    for label, values in {
        "mean": column(row, "mean"),
        "median": column(row, "median"),
        "paper's bracket": printed(name, row, "bracket"),
        "Monte Carlo error": column(row, "monte_carlo_error"),
        "paper's bracket × √1000": printed(name, row, "bracket") * PAPER_REPLICATES**0.5,
        "spread of one fit": column(row, "spread"),
        "robust spread": column(row, "robust_spread"),
        "Cramér-Rao bound": information_bound(row.scenario, row.n),
    }.items():
        yield ["", "", label, *cells(values)]


def gaps(name: PresetName, rows: Sequence[StudyRow]) -> list[object]:
    truth = column(rows[0], "truth")
    differences = [
        [column(row, "mean") - printed(name, row, "mean") for row in rows],
        [column(row, "mean") - truth for row in rows],
        [column(row, "median") - truth for row in rows],
    ]
    largest = np.abs(differences).max(axis=(1, 2))
    return [name[-1], rows[0].n, *cells(largest, 3), sum(row.search_misses for row in rows)]


def information_bound(scenario: Scenario, n: int) -> Floats:
    """The least spread of an unbiased estimator that knows the errors' distribution."""
    pairs = scenario.sample(100_000, np.random.default_rng(0))

    def log_density(parameters: Floats) -> Floats:
        predicted = curve(MobiusParameters.from_array(parameters), pairs.x, scenario.branch_cut)
        return np.log(scenario.errors.density(Angles(*difference(pairs.y, predicted))))

    truth, step = scenario.parameters.to_array(), 1e-6
    nudged = np.array([log_density(truth + nudge) for nudge in step * np.eye(len(truth))])
    information = np.cov((nudged - log_density(truth)) / step)
    return np.sqrt(np.diag(np.linalg.inv(information)) / n)


def bias_by_loss(replicates: int) -> None:
    """Show that the bias in Tables 1 and 2 is the geometric loss's, and outlasts a large n."""
    design, lines = PRESETS["table2"].design[:1], []
    for loss in ("geometric", "torus"):
        study = Study(design=design, sample_sizes=(5000,), replicates=replicates, loss=loss)
        (row,) = run_study(study).rows
        lines.append([f"`{loss}`", *cells(column(row, "mean") - column(row, "truth"))])
        lines.append(["Monte Carlo error", *cells(column(row, "monte_carlo_error"))])
    title = f"Bias by loss: Table 2 at {design[0].label}, n = 5000"
    print_table(title, ["", *PARAMETER_NAMES], lines)


def cut_placement(replicates: int) -> None:
    (row,) = run_study(Study(preset="table5", replicates=replicates)).rows
    print_table(
        "Table 5: the unrotated fit",
        ["", *PARAMETER_NAMES],
        [["paper's one fit", *cells(PAPER["table5"]["unrotated"])]]
        + [[field, *cells(column(row, field))] for field in ("truth", "mean", "spread")],
    )
    lines = []
    for rotation in row.cut_placement.rotations:
        theirs = PAPER["table5"]["percent_change"][str(rotation.degrees)]
        changes = zip(theirs, rotation.percent_change.model_dump().values(), strict=True)
        lines.append(
            [
                f"{rotation.degrees}°",
                *(f"{median:.1f} ({paper:.2f})" for paper, median in changes),
                f"{rotation.share_within_five_percent:.1%}",
                *(f"{degrees:.1f}°" for _, degrees in rotation.prediction_change),
            ]
        )
    header = ["Rotation", *PARAMETER_NAMES, "All under 5%", "Change of phi", "Change of theta"]
    print_table("Table 5: median change in percent (the paper's in brackets)", header, lines)


def example(replicates: int, figures: Path | None) -> None:
    """The paper names this example's distributions only. Table 1 lends the parameters and n."""
    errors = VonMisesSine(kappa1=5, kappa2=5, kappa3=1)
    scenario = PRESETS["table1"].design[0].model_copy(update={"errors": errors})
    rng = np.random.default_rng(0)
    samples = [scenario.sample(500, rng) for _ in range(replicates)]
    optima = search_many(samples, ModelOptions(branch_cut=0.0))
    residuals = [
        difference(curve(optimum.parameters, pairs.x), pairs.y)
        for optimum, pairs in zip(optima, samples, strict=True)
    ]
    lines = []
    for name, of_angle in zip(ANGLE_NAMES, zip(*residuals, strict=True), strict=True):
        tests = [watson_test(values) for values in of_angle]
        lines.append(
            [
                name,
                "{:.4f} ({})".format(*PAPER["watson"][name]),
                f"{tests[0].u2:.4f} ({tests[0].critical_value})",
                f"{np.median([test.u2 for test in tests]):.4f}",
                f"{np.mean([test.rejected for test in tests]):.1%}",
            ]
        )
    header = ["Angle", "Paper", "First data set", "Median", "Rejected at 5%"]
    print_table("Figures 4 and 5: Watson's U² (critical value)", header, lines)
    if figures:
        figures.mkdir(parents=True, exist_ok=True)
        model = MobiusModel.from_parameters(optima[0].parameters)
        for kind in ("scatter", "density", "qq", "residuals"):
            (figures / f"{kind}.png").write_bytes(draw(kind, model, samples[0]))


def column(row: StudyRow, field: str) -> Floats:
    return np.array([getattr(estimate, field) for _, estimate in row.estimates])


def printed(name: PresetName, row: StudyRow, field: str) -> Floats:
    return np.array(PAPER[name][str(row.n)][row.scenario.label][field])


def cells(values: Iterable[float], decimals: int = 4) -> list[str]:
    return [f"{value:.{decimals}f}" for value in values]


if __name__ == "__main__":
    main()
