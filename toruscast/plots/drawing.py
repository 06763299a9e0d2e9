"""From a model, or from forecasts, to the bytes of an image."""

import numpy as np

from toruscast.circular.angles import Angles
from toruscast.data.observations import Data, Times
from toruscast.errors import InputError
from toruscast.evaluation.diagnostics.fitted import Fitted
from toruscast.models.model import Model
from toruscast.plots.comparison import Comparison
from toruscast.plots.kinds import PLOT_KINDS, ImageFormat, PlotKind, require_one_of
from toruscast.plots.labels import PLAIN_LABELS
from toruscast.records import PerAngle


def draw(
    kind: PlotKind,
    model: Model,
    data: Data | None,
    *,
    labels: PerAngle[str] | None = None,
    format: ImageFormat = "png",
) -> bytes:
    """Plot a model's predictions against the data that it was fitted to."""
    require_one_of("kind", kind, PLOT_KINDS)
    if data is None:
        raise InputError(
            "A plot compares predictions with observations, and this model came without its "
            "data. Fit a model to data, and plot that one."
        )
    comparison = Comparison.of(model, Fitted.of(model, data), labels or model.labels)
    return draw_comparison(kind, comparison, format)


def draw_comparison(kind: PlotKind, comparison: Comparison, format: ImageFormat) -> bytes:
    from toruscast.plots import flat, roses, torus

    plots = {
        "circular-scatter": roses.circular_scatter,
        "spoke": roses.spoke,
        "donut": roses.donut,
        "density": roses.density,
        "scatter": flat.scatter,
        "qq": flat.qq,
        "residuals": flat.residuals,
        "torus": torus.torus,
    }
    return plots[kind](comparison).export(format)


def draw_track(
    time: Times,
    observed: Angles,
    forecast: Angles,
    arcs: Angles | None,
    *,
    labels: PerAngle[str] = PLAIN_LABELS,
    format: ImageFormat = "png",
    level: float = 0.9,
    title: str = "Forecasts against observations",
) -> bytes:
    """Plot forecasts and observations against the time that they are valid for.

    Angles and the arcs' half-widths are radians, one for each time. NaN leaves a value out, as
    for a forecast that is not yet verified. `level` names the arcs in the legend.
    """
    from toruscast.plots.track import track

    if len(time) == 0:
        raise InputError("time: there is nothing to draw; give at least one row.")
    if any(len(column) != len(time) for column in (*observed, *forecast, *(arcs or ()))):
        raise InputError("The columns of a track differ in length; give one value per time.")
    order = np.argsort(time, kind="stable")
    columns = observed.take(order), forecast.take(order), arcs.take(order) if arcs else None
    return track(time[order], *columns, labels=labels, level=level, title=title).export(format)
