"""Results as small tables of text, for the terminal and for plain reports."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES
from toruscast.evaluation.backtest import BacktestResult, Scores, Skill
from toruscast.io import Loaded
from toruscast.models.anchored import AnchoredModel
from toruscast.models.cross_validation import Validation
from toruscast.models.fitting import AnyModel
from toruscast.models.mobius import PARAMETER_NAMES, MobiusModel
from toruscast.models.model import Forecast
from toruscast.plots.labels import duration
from toruscast.reports.pages import MISSING, bearing, degrees, number, percent
from toruscast.simulation import StudyResult
from toruscast.simulation.placement import PlacementSummary
from toruscast_service.schemas.outputs import directions_out, widths_out

_FORECAST_ROWS = 24


class Sheet(NamedTuple):
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


def of_model(model: AnyModel, loaded: Loaded) -> list[Sheet]:
    title = f"{model.model}: {model.n:,} pairs, {model.options.loss} loss {number(model.loss, 5)}"
    labels = [loaded.labels.phi, loaded.labels.theta]
    sheets = [_estimates(model, title) if model.model == "mobius" else _rules(model, title, labels)]
    return sheets + ([_held_out(model.validation, labels)] if model.validation else [])


def _estimates(model: MobiusModel, title: str) -> Sheet:
    errors = dict(model.standard_errors or ())
    rows = [
        [name, number(value, 4), number(errors.get(name), 4)] for name, value in model.parameters
    ]
    rows.append(["branch_cut", number(model.branch_cut, 4), ""])
    note = f". {model.uncertainty.note}" if model.uncertainty and model.uncertainty.note else ""
    return Sheet(title + note, ["Parameter", "Estimate", "Standard error"], rows)


def _rules(model: AnchoredModel, title: str, labels: list[str]) -> Sheet:
    rows = [
        [label, str(len(rule.terms)), ", ".join(rule.needs) or MISSING]
        for label, (_, rule) in zip(labels, model.parameters, strict=True)
    ]
    return Sheet(title, ["Angle", "Terms", "Uses"], rows)


def _held_out(validation: Validation, labels: list[str]) -> Sheet:
    errors = [(candidate.model, candidate.error) for candidate in validation.candidates]
    rows = [
        [name, degrees(error.phi), degrees(error.theta)]
        for name, error in (*errors, ("persistence", validation.persistence))
    ]
    return Sheet("Mean absolute error on held-out rows", ["Forecast", *labels], rows)


def of_forecast(forecast: Forecast, loaded: Loaded) -> list[Sheet]:
    count = len(forecast.angles.phi)
    shown = np.arange(count)[-_FORECAST_ROWS:]
    directions = directions_out(forecast.angles.take(shown), "degrees", loaded.directions)
    arcs = widths_out(forecast.arcs.take(shown), "degrees") if forecast.arcs else None

    def cell(angle: str, row: int) -> str:
        if np.isnan(direction := directions[angle][row]):
            return MISSING
        return bearing(direction) + (f" ± {degrees(arcs[angle][row], 0)}" if arcs else "")

    times = forecast.time if forecast.valid_time is None else forecast.valid_time
    when = "Row" if times is None else "Issued at" if forecast.valid_time is None else "Valid at"
    keys = shown + 1 if times is None else np.datetime_as_string(times[shown], "m", "UTC")
    title = f"Forecasts with {percent(forecast.level)} arcs" if arcs else "Forecasts"
    if count > len(shown):
        title += f": the last {len(shown)} of {count:,}; --json gives all"
    labels = [f"{label} ({getattr(loaded.directions, name)})" for name, label in loaded.labels]
    rows = [[str(key), *(cell(name, row) for name in ANGLE_NAMES)] for row, key in enumerate(keys)]
    return [Sheet(title, [when, *labels], rows)]


def of_backtest(result: BacktestResult, loaded: Loaded) -> list[Sheet]:
    headings = ["Lead", "Rows", "MAE", "CRPS", "Coverage", "Persistence", "Skill (95% interval)"]
    return [
        Sheet(
            label,
            headings,
            [
                [duration(lead.lead), *_scores(scores)]
                for lead in result.leads
                if (scores := getattr(lead.scores, angle))
            ],
        )
        for angle, label in loaded.labels
    ]


def _scores(scores: Scores) -> list[str]:
    errors = [degrees(scores.mae), degrees(scores.crps), percent(scores.coverage)]
    against = [degrees(scores.persistence.reference_mae), _skill(scores.persistence)]
    return [f"{scores.rows:,}", *errors, *against]


def _skill(skill: Skill) -> str:
    value, interval = percent(skill.value, 1, signed=True), skill.interval
    if interval is None:
        return value
    return f"{value} ({number(100 * interval.lower, 1)} to {number(100 * interval.upper, 1)})"


def of_study(result: StudyResult) -> list[Sheet]:
    sheets = []
    for row in result.rows:
        title = f"n = {row.n}, {row.scenario.label}"
        rows = [
            [summary, *(number(getattr(estimate, summary), 4) for _, estimate in row.estimates)]
            for summary in ("truth", "mean", "median", "spread")
        ]
        sheets.append(Sheet(title, ["", *PARAMETER_NAMES], rows))
        if row.cut_placement:
            sheets.append(_cut_placement(row.cut_placement, title))
    return sheets


def _cut_placement(placement: PlacementSummary, title: str) -> Sheet:
    rows = [
        [
            f"{rotation.degrees}°",
            *(number(change, 1, unit="%") for _, change in rotation.percent_change),
            *(degrees(change) for _, change in rotation.prediction_change),
        ]
        for rotation in placement.rotations
    ]
    headings = ["Rotation", *PARAMETER_NAMES, *ANGLE_NAMES]
    return Sheet(f"{title}: changes when the predictors are rotated", headings, rows)
