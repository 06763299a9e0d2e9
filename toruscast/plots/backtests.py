"""From a backtest's result to a Matplotlib figure or the bytes of an image."""

from datetime import timedelta
from typing import TYPE_CHECKING, get_args

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES, AngleName, Angles
from toruscast.data.observations import as_instant
from toruscast.errors import InputError
from toruscast.evaluation.backtest import BacktestResult, LeadResult
from toruscast.plots.drawing import image, plot_track
from toruscast.plots.kinds import BacktestPlotKind, ImageFormat, require_one_of
from toruscast.plots.labels import UPPER_BOUND, Notation
from toruscast.records import PerAngle, duration

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from toruscast.plots.canvas import GivenAxes


def plot_backtest(
    kind: BacktestPlotKind,
    result: BacktestResult,
    *,
    lead: timedelta | None = None,
    labels: PerAngle[str] | None = None,
    signed: bool = False,
    ax: "GivenAxes | None" = None,
) -> "Figure":
    """Plot a backtest.

    Args:
        kind: `skill` (by lead, with each raw source), `crps`, `reliability`, `origins`, `track` or
            `recent`.
        result: What `run_backtest` returned.
        lead: For all kinds but `skill` and `crps`. By default the shortest; for `reliability`, all.
        labels: What to call the angles. By default, what the backtest calls them.
        signed: Whether angles run from −180° to 180°, and not from 0° to 360°.
        ax: Axes to draw on: one for each panel, or one to divide among them.

    Returns:
        A new figure, or the one that `ax` belongs to.
    """
    from toruscast.plots import reliability, skill
    from toruscast.plots.canvas import Canvas

    require_one_of("kind", kind, get_args(BacktestPlotKind))
    chosen, canvas = _choose(result, lead), Canvas(ax)
    labels = labels or result.description.labels
    if kind not in ("track", "recent"):
        if kind == "skill":
            skill.by_lead(canvas, result, scored_angles(result), labels)
        elif kind == "crps":
            reliability.crps_by_lead(canvas, result, scored_angles(result), Notation(labels))
        elif kind == "reliability":
            reliability.reliability(canvas, [chosen] if lead else result.leads, Notation(labels))
        else:
            skill.by_origin(canvas, chosen, scored_angles(result), labels)
        if result.upper_bound:
            canvas.footnote(UPPER_BOUND)
        return canvas.figure
    trace, period = (
        (chosen.recent, "the last days") if kind == "recent" else (chosen.trace, "a sample of all")
    )
    period += " (an upper bound)" * result.upper_bound
    time = np.array([as_instant(moment) for moment in trace.valid_time])
    lacking = [None] * len(time)
    observed, forecast, arcs = (
        Angles(*np.radians(np.array([values or lacking for _, values in degrees], float)))
        for degrees in (trace.observed, trace.forecast, trace.arcs)
    )
    return plot_track(
        time,
        observed,
        forecast,
        None if np.isnan(arcs).all() else arcs,
        labels=labels,
        signed=signed,
        ax=ax,
        level=result.options.level,
        title=f"Forecasts {duration(chosen.lead)} ahead: {period}",
    )


def draw_backtest(
    kind: BacktestPlotKind,
    result: BacktestResult,
    *,
    lead: timedelta | None = None,
    labels: PerAngle[str] | None = None,
    signed: bool = False,
    format: ImageFormat = "png",
) -> bytes:
    """What `plot_backtest` shows, as an image.

    Args:
        kind: `skill` (by lead, with each raw source), `crps`, `reliability`, `origins`, `track` or
            `recent`.
        result: What `run_backtest` returned.
        lead: For all kinds but `skill` and `crps`. By default the shortest; for `reliability`, all.
        labels: What to call the angles. By default, what the backtest calls them.
        signed: Whether angles run from −180° to 180°, and not from 0° to 360°.
        format: `png` or `svg`.

    Returns:
        The bytes of the image file.
    """
    return image(plot_backtest(kind, result, lead=lead, labels=labels, signed=signed), format)


def scored_angles(result: BacktestResult) -> list[AngleName]:
    """The angles that have scores at some lead. Both if neither has, as after only calms."""
    scored = [a for a in ANGLE_NAMES if any(getattr(lead.scores, a) for lead in result.leads)]
    return scored or list(ANGLE_NAMES)


def _choose(result: BacktestResult, lead: timedelta | None) -> LeadResult:
    for each in result.leads:
        if lead in (None, each.lead):
            return each
    leads = ", ".join(duration(each.lead) for each in result.leads)
    raise InputError(f"lead: this backtest has no such lead; choose one of {leads}.")
