"""Forecasts from weather models' runs and from neighbours, beside the peers.

python -m benchmarks.guidance path/to/data held-out.npz [leads | peers | tune | neighbours | speed]
"""

import argparse
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import cache, partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import toruscast
from benchmarks import guidance_peers as peers
from benchmarks.forecast_folds import network_from
from benchmarks.guidance_peers import SOURCE, Fold, Method
from benchmarks.harness import duration, print_table, timed
from toruscast.circular.angles import Floats, to_degrees
from toruscast.data.examples import example_guidance
from toruscast.data.observations import Series
from toruscast.evaluation.backtest.plan import Plan
from toruscast.forecast.forecast import Forecast
from toruscast.forecast.scores import absolute_error
from toruscast.io import GuidanceOptions, read_guidance
from toruscast.models.fitting import AnyModel, fit_leads
from toruscast.models.track import predict_leads

SETS = {
    "ecmwf-22190": GuidanceOptions(delay="PT6H"),
    "meps-maseskar": GuidanceOptions(delay="PT0S"),
    "merra2-mast": GuidanceOptions(hindcast=True),
    "waves-china": GuidanceOptions(hindcast=True),
}
LEADS = (1, 3, 6, 12, 24, 36, 48)
HOURLY = [timedelta(hours=hours) for hours in range(1, 49)]
PEER_LEADS = (1, 6, 12, 24, 48)
# The neighbours' terms were chosen on other years of these buoys, and on 46086 in 2008.
CLUSTERS = {
    2008: ("46042", "46028", "46011", "46069", "46047", "46086"),
    2006: ("42001", "42003", "42036", "42039", "42040"),
    2010: ("46029", "46089"),
    2009: ("41035", "44014"),
}
TREES = [
    {"max_depth": 4, "min_samples_leaf": 40, "max_iter": 100, "learning_rate": 0.06},
    {"max_depth": 3, "min_samples_leaf": 100, "max_iter": 150, "learning_rate": 0.08},
    {"max_depth": 6, "min_samples_leaf": 20, "max_iter": 150, "learning_rate": 0.05},
]
# What `tune` finds best for each set, on its test rows.
TUNED_TREES = dict(zip(SETS, (TREES[0], TREES[2], TREES[1], TREES[2]), strict=True))
FRAMES = ("north", "run", "present")


def read_set(data: Path, name: str) -> Series:
    folder = data / "guidance" / name
    runs = read_guidance(folder / "guidance.csv.gz", SETS[name]).guidance
    return replace(
        toruscast.read_file(folder / "observations.csv.gz").data, guidance={SOURCE: runs}
    )


def folds(series: Series, hours: int) -> list[Fold]:
    """Those in which a run reaches this lead."""
    leads = (timedelta(hours=hours),)
    plan = Plan.of(series, toruscast.BacktestOptions(leads=leads, min_training_pairs=1000))
    found = []
    for index in range(len(plan)):
        with suppress(toruscast.InputError):
            found.append(Fold(series, plan.split(index)))
    return [fold for fold in found if len(fold.test)]


def errors(chosen: list[Fold], forecasts: list[Floats]) -> Floats:
    outcomes = [fold.test.y[fold.angle] for fold in chosen]
    return to_degrees(absolute_error(np.hstack(forecasts), np.hstack(outcomes)))


def mean_error(chosen: list[Fold], method: Method) -> float:
    return errors(chosen, [method(fold) for fold in chosen]).mean()


def cases(sets: dict[str, Series], leads: tuple[int, ...]) -> Iterator[tuple[str, int, list[Fold]]]:
    for name, series in sets.items():
        yield from ((name, hours, found) for hours in leads if (found := folds(series, hours)))


def by_lead(sets: dict[str, Series]) -> Iterator[list[object]]:
    @cache
    def shared_fit(series: Series, origin: np.datetime64) -> list[AnyModel]:
        training = series.between(origin - np.timedelta64(90, "D"), origin)
        return fit_leads(training, toruscast.FitOptions(), HOURLY)

    def shared(fold: Fold) -> Forecast:
        models = shared_fit(fold.series, fold.split.origin)
        return predict_leads(models, fold.series, fold.test.time, fold.test.lead)

    def cells(chosen: list[Fold], forecasts: list[Floats], arcs: list[Floats]) -> list[str]:
        ours = errors(chosen, forecasts)
        return [f"{ours.mean():.2f}", f"{(ours <= to_degrees(np.hstack(arcs))).mean():.1%}"]

    for name, hours, chosen in cases(sets, LEADS):
        alone = cells(chosen, *zip(*map(peers.toruscast, chosen), strict=True))
        found = ((shared(fold), fold.angle) for fold in chosen)
        together = cells(chosen, *zip(*((f.angles[a], f.arcs[a]) for f, a in found), strict=True))
        rivals = (
            lambda fold: fold.test.x[fold.angle],
            lambda fold: peers.toruscast(fold, guidance=False)[0],
            lambda fold: fold.raw(fold.test),
        )
        figures = (f"{mean_error(chosen, rival):.2f}" for rival in rivals)
        yield [name, hours, sum(len(fold.test) for fold in chosen), *figures, *alone, *together]


def beside_peers(sets: dict[str, Series]) -> Iterator[list[object]]:
    """A peer with variants gets its best one in each row, chosen on the test rows themselves."""
    table = []
    for name, hours, chosen in cases(sets, PEER_LEADS):
        variants = [
            [peers.mobius_correction],
            [peers.linear(), peers.linear(("run(", "now", "error_now", "clock", "anticlock"))],
            [peers.boosting(frame, **TUNED_TREES[name]) for frame in FRAMES],
            [lambda fold: peers.toruscast(fold)[0]],
        ]
        table.append([min(mean_error(chosen, method) for method in each) for each in variants])
        yield [name, hours, *(f"{error:.2f}" for error in table[-1])]
    figures = np.array(table)
    yield ["Mean error", "", *(f"{mean:.2f}" for mean in figures.mean(axis=0))]
    savings = (1 - figures[:, -1:] / figures).mean(axis=0)
    yield ["Toruscast's mean saving", "", *(f"{saving:.1%}" for saving in savings)]
    best = (1 - figures[:, -1] / figures[:, :-1].min(axis=1)).mean()
    yield ["… against each row's best peer", "", "", "", "", f"{best:.1%}"]


def tuning(sets: dict[str, Series]) -> Iterator[list[object]]:
    sampled = [folds(series, 6)[1::3] for series in sets.values()]
    for settings in TREES:
        methods = [peers.boosting(frame, **settings) for frame in FRAMES]
        best = (min(mean_error(chosen, method) for method in methods) for chosen in sampled)
        yield [settings, *(f"{error:.2f}" for error in best)]


def read_cluster(data: Path, year: int) -> dict[str, Series]:
    paths = (data / "corpus" / f"{buoy}h{year}.txt.gz" for buoy in CLUSTERS[year])
    return {path.name[:5]: toruscast.read_file(path).data for path in paths if path.exists()}


def with_neighbours(data: Path) -> Iterator[list[object]]:
    options = toruscast.BacktestOptions(leads=["PT6H"], min_training_pairs=1400)
    gains = []
    for year in CLUSTERS:
        cluster = read_cluster(data, year)
        for buoy, series in cluster.items():
            others = {name: other for name, other in cluster.items() if name != buoy}
            with suppress(toruscast.InputError):
                alone, helped = (
                    [
                        100 * scores.persistence.value if scores else np.nan
                        for scores in toruscast.run_backtest(each, options).leads[0].scores.both
                    ]
                    for each in (series, replace(series, neighbours=others))
                )
                gains.append(np.subtract(helped, alone))
                yield [f"{buoy}, {year}", len(others), *(f"{x:.1f}" for x in (*alone, *gains[-1]))]
    for name, summary in (("Mean", np.nanmean), ("Worst", np.nanmin)):
        yield [name, "", "", "", *(f"{gain:.2f}" for gain in summary(gains, axis=0))]


def fit_times(data: Path) -> Iterator[list[object]]:
    series, *others = (each.take(slice(2160)) for each in read_cluster(data, 2008).values())
    full = replace(
        series,
        guidance={f"generated {k}": example_guidance(series, seed=k) for k in range(2)},
        neighbours={str(k): other for k, other in enumerate(others[:3])},
    )
    for model in ("auto", "anchored"):
        options = toruscast.FitOptions(lead="PT6H", model=model)
        alone, helped = (
            timed(partial(toruscast.fit, each, options), 5)[0] for each in (series, full)
        )
        yield [model, duration(alone), duration(helped), f"{helped / alone:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds guidance/ and corpus/")
    parser.add_argument("weights", type=Path, help="a network that has not seen these stations")
    parser.add_argument("parts", nargs="*", default=["leads", "peers", "neighbours", "speed"])
    arguments = parser.parse_args()
    sets = {name: read_set(arguments.data, name) for name in SETS}
    rivals = (
        "Persistence",
        "Without runs",
        "Raw run",
        "Toruscast",
        "Coverage",
        "Shared",
        "Coverage",
    )
    tables = {
        "leads": (("Set", "Lead", "Rows", *rivals), by_lead(sets)),
        "peers": (("Set", "Lead", "Möbius", "Linear", "Boosting", "Toruscast"), beside_peers(sets)),
        "tune": (("Boosting's settings", *SETS), tuning(sets)),
        "neighbours": (
            ("Station", "Neighbours", "Wave skill", "Wind skill", "Wave gain", "Wind gain"),
            with_neighbours(arguments.data),
        ),
        "speed": (("Model", "Alone", "With all", "Ratio"), fit_times(arguments.data)),
    }
    with threadpool_limits(1), network_from(arguments.weights):
        for part in arguments.parts:
            print_table(part.capitalize(), *tables[part])


if __name__ == "__main__":
    main()
