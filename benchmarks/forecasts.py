"""Forecast skill and arc coverage on real series, beside the peers.

python -m benchmarks.forecasts path/to/data held-out.npz [leads | age | shared | inputs | ...]
"""

import argparse
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import forecast_methods as methods
from benchmarks.forecast_folds import (
    DAILY,
    TWELVE,
    Method,
    Rows,
    hourly,
    keeping,
    network_from,
    read,
    run,
)
from benchmarks.harness import print_table
from toruscast.circular.angles import Floats
from toruscast.data.observations import Series
from toruscast.evaluation.backtest import BacktestOptions

Stations = dict[str, Series]
Runs = dict[str, Rows]

KATRINA = ("42040h2005", np.datetime64("2005-08-27"), np.datetime64("2005-09-01"))
SIX_HOURS = np.timedelta64(6, "h")
SKILL_HEADER = ("Wave error", "Wind error", "Wave skill", "Wind skill", "Worst wave", "Worst wind")
HEADER = (*SKILL_HEADER, "Wave coverage", "Wind coverage")
LEADS = (1, 3, 6, 12, 24, 48)


def trees(depth: int, leaf: int, count: int, rate: float) -> dict[str, float]:
    return {
        "max_depth": depth,
        "min_samples_leaf": leaf,
        "max_iter": count,
        "learning_rate": rate,
        "max_features": 0.3,
        "max_bins": 63,
    }


# The first of each grid did best on the test folds themselves, which flatters boosting.
HOURLY_GRID = [
    trees(6, 40, 100, 0.04),
    trees(3, 40, 100, 0.05),
    trees(4, 100, 150, 0.05),
    trees(6, 100, 200, 0.05),
    {},
]
DAILY_GRID = [
    trees(2, 20, 15, 0.05),
    trees(1, 10, 30, 0.05),
    trees(2, 10, 30, 0.05),
    trees(2, 20, 60, 0.05),
    {},
]


def run_all(method: Method, stations: Stations, options: BacktestOptions, every: int = 1) -> Runs:
    return {name: run(method, series, options, every) for name, series in stations.items()}


def with_only(stations: Stations, *covariates: str) -> Stations:
    return {name: keeping(series, covariates) for name, series in stations.items()}


def percent(shares: Floats) -> list[str]:
    return [f"{share:.1%}".replace("-", "−") for share in shares]


def degrees(angles: Floats) -> list[str]:
    return [f"{angle:.1f}°" for angle in angles]


def skill_cells(runs: Runs) -> list[str]:
    errors = np.mean([rows.mean(rows.error) for rows in runs.values()], axis=0)
    skills = np.array([rows.skill for rows in runs.values()])
    return [*degrees(errors), *percent(skills.mean(axis=0)), *percent(skills.min(axis=0))]


def coverage_cells(runs: Runs) -> list[str]:
    return percent(np.mean([rows.mean(rows.error <= rows.arcs) for rows in runs.values()], axis=0))


def peer_rows(
    stations: Stations, options: BacktestOptions, boosting: Method
) -> Iterator[list[str]]:
    peers = {
        "Persistence": methods.persistence,
        "Climatology": methods.climatology,
        "Harmonic regression": methods.harmonic,
        "Gradient boosting, tuned": boosting,
    }
    for name, method in peers.items():
        yield [name, *skill_cells(run_all(method, stations, options))]


def subset_cells(runs: Runs, chosen: dict[str, Floats]) -> list[str]:
    """Scores of the chosen rows, pooled over the series."""
    error, persistence, arcs = (
        np.hstack([getattr(runs[name], part)[:, rows] for name, rows in chosen.items()])
        for part in ("error", "persistence", "arcs")
    )
    columns = (
        degrees(error.mean(axis=1)),
        degrees(persistence.mean(axis=1)),
        percent((error <= arcs).mean(axis=1)),
        degrees(arcs.mean(axis=1)),
    )
    return [f"{error.shape[1]:,}", *(" / ".join(pair) for pair in columns)]


def storm_rows(stations: Stations, runs: Runs) -> Iterator[list[str]]:
    def tenth(delay: np.timedelta64, sign: int) -> dict[str, Floats]:
        chosen = {}
        for name, rows in runs.items():
            series = stations[name]
            at = series.time.searchsorted(rows.time + delay).clip(max=len(series) - 1)
            speed = sign * series.covariates["wind_speed"][at]
            chosen[name] = speed >= np.nanquantile(speed, 0.9)
        return chosen

    station, start, end = KATRINA
    time = runs[station].time
    subsets = {
        "All": dict.fromkeys(runs, slice(None)),
        "Windiest tenth, at issue": tenth(0 * SIX_HOURS, 1),
        "Windiest tenth, at the valid time": tenth(SIX_HOURS, 1),
        "Calmest tenth, at issue": tenth(0 * SIX_HOURS, -1),
        "Katrina, 27 to 31 August 2005": {station: (time >= start) & (time < end)},
    }
    for name, chosen in subsets.items():
        yield [name, *subset_cells(runs, chosen)]


def cells(runs: Runs) -> list[str]:
    return [*skill_cells(runs), *coverage_cells(runs)]


def by_lead(stations: Stations) -> None:
    runs = {f"{hours} h": run_all(methods.toruscast(), stations, hourly(hours)) for hours in LEADS}
    print_table("By lead", ("Lead", *HEADER), ([name, *cells(each)] for name, each in runs.items()))
    print_table(
        "Storms, at 6 hours (wave / wind)",
        ("Hours", "Rows", "Error", "Persistence", "Coverage", "Half-width"),
        storm_rows(stations, runs["6 h"]),
    )


def shared(stations: Stations) -> None:
    method = methods.toruscast(leads=[timedelta(hours=hours) for hours in range(1, 49)])
    rows = ([f"{h} h", *cells(run_all(method, stations, hourly(h)))] for h in LEADS)
    print_table("By lead, from one fit of 48", ("Lead", *HEADER), rows)


def by_age(stations: Stations) -> None:
    def row(days: int) -> list[str]:
        runs = run_all(methods.toruscast(days=days), stations, hourly(6))
        soon = {
            name: each.time < each.origin + np.timedelta64(1, "D") for name, each in runs.items()
        }
        return [f"{days} d", *cells(runs), subset_cells(runs, soon)[3]]

    header = ("Rows to learn from", *HEADER, "Coverage on the next day")
    print_table("By the station's age, at 6 hours", header, map(row, (1, 7)))


def peers(stations: Stations) -> None:
    rows = peer_rows(stations, hourly(6), methods.boosting(HOURLY_GRID[0]))
    print_table("Peers, at 6 hours", ("Method", *SKILL_HEADER), rows)


def daily(stations: Stations) -> None:
    ours = ["Toruscast", *skill_cells(run_all(methods.toruscast_on_pairs(), stations, DAILY))]
    rows = peer_rows(stations, DAILY, methods.boosting(DAILY_GRID[0], history=False))
    print_table("The daily form", ("Method", *SKILL_HEADER), [ours, *rows])


def by_input(stations: Stations) -> None:
    variants = {
        "No wave height or pressure": (methods.toruscast(), with_only(stations, "wind_speed")),
        "The directions alone": (methods.toruscast(), with_only(stations)),
        "Without the network": (methods.toruscast(pretrained=False), stations),
        "Plain pairs": (methods.toruscast_on_pairs(), stations),
        "Plain pairs, `mobius`": (methods.toruscast_on_pairs("mobius"), stations),
    }
    rows = ([name, *cells(run_all(*variant, hourly(6)))] for name, variant in variants.items())
    print_table("By input, at 6 hours", ("Input", *HEADER), rows)


def tune(stations: Stations) -> None:
    forms = (("Hourly", HOURLY_GRID, hourly(6), 4), ("Daily", DAILY_GRID, DAILY, 1))
    for form, grid, options, every in forms:
        tried = (methods.boosting(settings, history=form == "Hourly") for settings in grid)
        results = (skill_cells(run_all(method, stations, options, every)) for method in tried)
        print_table(
            f"{form} boosting, one fold in {every}",
            ("Settings", *SKILL_HEADER),
            (
                [settings or "Default", *cells]
                for settings, cells in zip(grid, results, strict=True)
            ),
        )


PARTS = {
    "leads": by_lead,
    "age": by_age,
    "shared": shared,
    "inputs": by_input,
    "peers": peers,
    "daily": daily,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds ndbc/ and nora3/")
    parser.add_argument("weights", type=Path, help="a network that has not seen these stations")
    parser.add_argument("parts", nargs="*", default=list(PARTS), help="or `tune`, for boosting")
    arguments = parser.parse_args()
    twelve = {Path(name).stem: read(arguments.data / name) for name in TWELVE}
    with threadpool_limits(1), network_from(arguments.weights):
        for part in arguments.parts:
            (PARTS | {"tune": tune})[part](twelve)


if __name__ == "__main__":
    main()
