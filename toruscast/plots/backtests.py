"""From a backtest's result to the bytes of an image."""

from datetime import timedelta
from typing import get_args

import numpy as np

from toruscast.circular.angles import Angles
from toruscast.data.observations import as_instant
from toruscast.errors import InputError
from toruscast.evaluation.backtest import BacktestResult, LeadResult
from toruscast.plots.drawing import draw_track
from toruscast.plots.kinds import BacktestPlotKind, ImageFormat, require_one_of
from toruscast.plots.labels import PLAIN_LABELS, duration
from toruscast.records import PerAngle


def draw_backtest(
    kind: BacktestPlotKind,
    result: BacktestResult,
    *,
    lead: timedelta | None = None,
    labels: PerAngle[str] = PLAIN_LABELS,
    format: ImageFormat = "png",
) -> bytes:
    """Plot a backtest. `skill` shows every lead; the rest show `lead`, by default the shortest."""
    from toruscast.plots import skill

    require_one_of("kind", kind, get_args(BacktestPlotKind))
    chosen = _choose(result, lead)
    if kind == "skill":
        return skill.by_lead(result, labels).export(format)
    if kind == "origins":
        return skill.by_origin(chosen, labels).export(format)
    trace, period = (
        (chosen.recent, "the last days") if kind == "recent" else (chosen.trace, "a sample of all")
    )
    time = np.array([as_instant(moment) for moment in trace.valid_time])
    observed, forecast, arcs = (
        Angles(*np.radians(np.array([degrees.phi, degrees.theta], float)))
        for degrees in (trace.observed, trace.forecast, trace.arcs)
    )
    return draw_track(
        time,
        observed,
        forecast,
        arcs if arcs.complete.any() else None,
        labels=labels,
        format=format,
        level=result.options.level,
        title=f"Forecasts {duration(chosen.lead)} ahead: {period}",
    )


def _choose(result: BacktestResult, lead: timedelta | None) -> LeadResult:
    for each in result.leads:
        if lead in (None, each.lead):
            return each
    leads = ", ".join(duration(each.lead) for each in result.leads)
    raise InputError(f"lead: this backtest has no such lead; choose one of {leads}.")
