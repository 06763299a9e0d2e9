"""Forecast skill and arc coverage on real series, beside the peers.

python -m benchmarks.forecasts path/to/data [--tune]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import forecast_methods as methods
from benchmarks.forecast_folds import (
    DAILY,
    OTHERS,
    TWELVE,
    Method,
    Rows,
    hourly,
    keeping,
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


def compare(everything: Stations, others: Stations) -> None:
    stations, boosting = with_only(everything, "wind_speed"), methods.boosting(HOURLY_GRID[0])
    by_lead = {
        hours: run_all(methods.toruscast, stations, hourly(hours)) for hours in (1, 6, 12, 24)
    }
    by_lead_name = {f"{hours} h": runs for hours, runs in by_lead.items()}
    daily = run_all(methods.toruscast_on_pairs(), stations, DAILY)
    print_table(
        "By lead",
        ("Lead", *SKILL_HEADER, "Wave coverage", "Wind coverage"),
        (
            [name, *skill_cells(runs), *coverage_cells(runs)]
            for name, runs in (by_lead_name | {"Daily form": daily}).items()
        ),
    )
    print_table(
        "Storms, at 6 hours (wave / wind)",
        ("Hours", "Rows", "Error", "Persistence", "Coverage", "Half-width"),
        storm_rows(stations, by_lead[6]),
    )
    ours = ["Toruscast, default settings", *skill_cells(by_lead[6])]
    print_table(
        "Peers, at 6 hours",
        ("Method", *SKILL_HEADER),
        [ours, *peer_rows(stations, hourly(6), boosting)],
    )
    daily_boosting = methods.boosting(DAILY_GRID[0], history=False)
    print_table(
        "Peers, in the daily form",
        ("Method", *SKILL_HEADER),
        [[ours[0], *skill_cells(daily)], *peer_rows(stations, DAILY, daily_boosting)],
    )
    variants = {
        "Also wave height and pressure": (methods.toruscast, everything),
        "A series without covariates": (methods.toruscast, with_only(everything)),
        "Plain pairs": (methods.toruscast_on_pairs(), stations),
        "Plain pairs, `mobius`": (methods.toruscast_on_pairs("mobius"), stations),
    }
    runs = {name: run_all(*variant, hourly(6)) for name, variant in variants.items()}
    print_table(
        "By input, at 6 hours",
        ("Input", *SKILL_HEADER, "Wave coverage", "Wind coverage"),
        ([name, *skill_cells(each), *coverage_cells(each)] for name, each in runs.items()),
    )
    unseen = with_only(others, "wind_speed")
    mine, theirs = (run_all(method, unseen, hourly(6)) for method in (methods.toruscast, boosting))
    print_table(
        "Other series, at 6 hours (wave / wind)",
        ("Series", "Skill", "Skill of boosting", "Coverage"),
        (
            [
                name,
                *map(
                    " / ".join,
                    (
                        percent(rows.skill),
                        percent(theirs[name].skill),
                        coverage_cells({name: rows}),
                    ),
                ),
            ]
            for name, rows in mine.items()
        ),
    )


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds ndbc/ and nora3/")
    parser.add_argument("--tune", action="store_true", help="try boosting's settings instead")
    arguments = parser.parse_args()
    twelve, others = (
        {Path(name).stem: read(arguments.data / name) for name in names}
        for names in (TWELVE, OTHERS)
    )
    with threadpool_limits(1):
        if arguments.tune:
            tune(with_only(twelve, "wind_speed"))
        else:
            compare(twelve, others)


if __name__ == "__main__":
    main()
