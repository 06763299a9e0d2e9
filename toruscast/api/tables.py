"""Data and results as pandas frames."""

from typing import Any

import numpy as np
import pandas as pd

from toruscast.api.predictions import directions_out, in_utc, sizes_out
from toruscast.api.settings import record_from
from toruscast.circular.angles import ANGLE_NAMES, Units, difference
from toruscast.data.conventions import Layout, is_signed
from toruscast.data.observations import Data, Series
from toruscast.errors import InputError
from toruscast.evaluation.backtest import BacktestResult, LeadResult, Skill
from toruscast.io.options import PAIR_FIELDS
from toruscast.models.anchored import AnchoredModel
from toruscast.models.anchored.rule import Coefficients
from toruscast.models.mobius import PARAMETER_NAMES, MobiusModel
from toruscast.models.mobius.parameters import CIRCULAR
from toruscast.models.model import Model
from toruscast.simulation import StudyResult

_DEGREES = Layout(units="degrees")
# The columns of a backtest's tables that hold an error or a width.
_SIZES = r"^(bias|rmse|crps|half_width|(.*_)?mae)$"


def data_frame(data: Data, units: Units) -> pd.DataFrame:
    layout = record_from(Layout, {"units": units})
    index = None if data.time is None else in_utc(data.time, "time")
    if isinstance(data, Series):
        angles = dict(zip(ANGLE_NAMES, directions_out(data.angles, layout), strict=True))
        return pd.DataFrame({n: angles[n] for n in data.measured} | dict(data.covariates), index)
    return pd.DataFrame(directions_out([*data.x, *data.y], layout).T, index, PAIR_FIELDS)


def model_frame(model: Model, table: str) -> pd.DataFrame:
    _require_table(table, "estimates", "covariance", "validation")
    if len(model.leads) > 1:
        by_lead = {
            lead: model_frame(model.at(lead), table)
            for lead in model.leads
            if table != "validation" or model.tested_at(lead)[1]
        }
        if by_lead:
            return pd.concat(by_lead, names=["lead"])
    if table == "validation":
        return _held_out_errors(model)
    if table == "estimates" and isinstance(model, AnchoredModel):
        return _anchored_estimates(model)
    if not isinstance(model, MobiusModel):
        raise InputError('table: only `mobius` has a covariance matrix; fit with model="mobius".')
    names = pd.Index(PARAMETER_NAMES, name="parameter")
    if table == "estimates":
        return _mobius_estimates(model).set_axis(names)
    if model.covariance is None:
        note = model.uncertainty.note if model.uncertainty else "It was not fitted to data."
        raise InputError(f"table: this model has no covariance matrix. {note}")
    return pd.DataFrame(model.covariance, names, names)


def _mobius_estimates(model: MobiusModel) -> pd.DataFrame:
    estimate = model.parameters.to_array()
    errors = [error for _, error in model.standard_errors or ()] or [np.nan] * 7
    ends = np.array([(i.lower, i.upper) for _, i in model.intervals or ()] or [(np.nan,) * 2] * 7)
    shift = (difference(estimate, 0) - estimate) * CIRCULAR * is_signed(model.layout, None)
    columns = {"estimate": estimate + shift, "standard_error": errors}
    return pd.DataFrame(columns | {"lower": ends[:, 0] + shift, "upper": ends[:, 1] + shift})


def _anchored_estimates(model: AnchoredModel) -> pd.DataFrame:
    def flat(rule: Coefficients) -> dict[str, float]:
        return {"offset": rule.offset} | {
            f"{term}.{part}": value
            for term, beta in rule.terms.items()
            for part, value in zip(("real", "imag"), beta, strict=True)
        }

    errors = {angle: flat(each) for angle, each in model.standard_errors or () if each}
    rows = [
        (angle, name, value, errors.get(angle, {}).get(name, np.nan))
        for angle, rule in model.parameters
        if rule
        for name, value in flat(rule).items()
    ]
    frame = pd.DataFrame(rows, columns=["angle", "parameter", "estimate", "standard_error"])
    return frame.set_index(["angle", "parameter"])


def _held_out_errors(model: Model) -> pd.DataFrame:
    if (validation := model.validation) is None:
        raise InputError("table: this model has no held-out errors; fit it to more rows.")
    errors: dict[str, Any] = {each.model: each.error for each in validation.candidates}
    errors |= {"persistence": validation.persistence, "constant": validation.constant}
    rows = {method: dict(each) for method, each in errors.items() if each}
    frame = pd.DataFrame.from_dict(rows, orient="index", dtype=float).rename_axis("method")
    return frame * _per_degree(model.layout or _DEGREES)


def backtest_frame(result: BacktestResult, table: str) -> pd.DataFrame:
    _require_table(table, "scores", "folds", "forecasts", "guidance", "events", "reliability")
    layout = result.layout or _DEGREES
    if table == "forecasts":
        if not result.options.every_row:
            raise InputError("table: only a sample was kept; run it with every_row=True.")
        frames = [_forecasts(result, lead, layout) for lead in result.leads]
        return pd.concat(frames, ignore_index=True)
    rows_of = {
        "scores": _scores,
        "folds": _folds,
        "guidance": _source_scores,
        "events": _events,
        "reliability": _reliability,
    }[table]
    frame = pd.DataFrame([{"lead": lead.lead, **r} for lead in result.leads for r in rows_of(lead)])
    sizes = frame.filter(regex=_SIZES).astype(float) * _per_degree(layout)
    return frame.assign(**{str(name): column for name, column in sizes.items()})


def _scores(lead: LeadResult) -> list[dict[str, Any]]:
    return [{"angle": angle, **_flat(scores)} for angle, scores in lead.scores if scores]


def _source_scores(lead: LeadResult) -> list[dict[str, Any]]:
    return [
        {"source": source, "angle": angle, **_flat(scores)}
        for source, by_angle in lead.guidance.items()
        for angle, scores in by_angle
        if scores
    ]


def _events(lead: LeadResult) -> list[dict[str, Any]]:
    left_out = {"name", "events", "reliability"}
    return [{"event": each.name, **each.model_dump(exclude=left_out)} for each in lead.events]


def _reliability(lead: LeadResult) -> list[dict[str, Any]]:
    return [
        {"event": each.name, "tenth": place, **dict(tenth)}
        for each in lead.events
        for place, tenth in enumerate(each.reliability)
        if tenth
    ]


def _flat(scores: Any) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for name, value in scores:
        if not isinstance(value, Skill):
            row[name] = np.nan if value is None else value
            continue
        row[f"{name}_mae"] = value.reference_mae
        row[f"{name}_skill"] = np.nan if value.value is None else value.value
        for end in ("lower", "upper"):
            row[f"{name}_skill_{end}"] = getattr(value.interval, end, np.nan)
    return row


def _folds(lead: LeadResult) -> list[dict[str, Any]]:
    return [
        {"angle": angle, **dict(fold), "mae": mae}
        | {"persistence_mae": getattr(fold.persistence_mae, angle)}
        for fold in lead.folds
        for angle, mae in fold.mae
        if mae is not None
    ]


def _forecasts(result: BacktestResult, lead: LeadResult, layout: Layout) -> pd.DataFrame:
    trace, directions = lead.trace, result.description.directions
    valid_time = pd.to_datetime(trace.valid_time, utc=True)
    forecast, observed, arcs = (
        np.radians(np.array([column or [None] * len(valid_time) for column in each.both], float))
        for each in (trace.forecast, trace.observed, trace.arcs)
    )
    by_suffix = {
        "": directions_out(forecast, layout, directions),
        "_observed": directions_out(observed, layout, directions),
        "_error": sizes_out(difference(forecast, observed), layout),
        "_arc": sizes_out(arcs, layout),
    }
    columns = {"lead": lead.lead, "time": valid_time - lead.lead, "valid_time": valid_time} | {
        angle + suffix: column
        for suffix, both in by_suffix.items()
        for angle, column in zip(ANGLE_NAMES, both, strict=True)
    }
    return pd.DataFrame(columns).dropna(subset=list(ANGLE_NAMES), how="all")


def study_frame(result: StudyResult) -> pd.DataFrame:
    return pd.DataFrame(
        {"n": row.n, "scenario": row.scenario.label, "parameter": name, **dict(estimate)}
        for row in result.rows
        for name, estimate in row.estimates
    )


def _per_degree(layout: Layout) -> float:
    return 1.0 if layout.units == "degrees" else np.pi / 180


def _require_table(table: str, *names: str) -> None:
    if table not in names:
        raise InputError(f"table: there is no {table!r}; give one of {', '.join(names)}.")
