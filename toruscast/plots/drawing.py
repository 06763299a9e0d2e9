"""From a model, or from forecasts, to a Matplotlib figure or the bytes of an image."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from toruscast.circular.angles import AngleName, Angles
from toruscast.data.observations import Data, Series, Times
from toruscast.errors import InputError
from toruscast.evaluation.diagnostics.fitted import Fitted, is_too_new
from toruscast.evaluation.diagnostics.notes import TOO_NEW
from toruscast.live import LatestForecast
from toruscast.models.model import Model
from toruscast.plots.comparison import Comparison
from toruscast.plots.kinds import PLOT_KINDS, ImageFormat, PlotKind, require_one_of
from toruscast.plots.labels import PLAIN_LABELS, Notation
from toruscast.records import PerAngle

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from toruscast.plots.canvas import GivenAxes

_TRACK_TITLE = "Forecasts against observations"


def plot(
    kind: PlotKind,
    model: Model,
    data: Data | None,
    *,
    labels: PerAngle[str] | None = None,
    signed: bool = False,
    angle: AngleName | None = None,
    ax: "GivenAxes | None" = None,
) -> "Figure":
    """Plot a model's predictions against the data that it was fitted to.

    Args:
        kind: One of `PLOT_KINDS`. `torus` needs both angles.
        model: A fitted model.
        data: What it was fitted to.
        labels: What to call the angles. By default, what the model calls them.
        signed: Whether angles run from −180° to 180°, and not from 0° to 360°.
        angle: Show this response alone.
        ax: Axes to draw on: one for each panel, or one to divide among them.

    Returns:
        A new figure, or the one that `ax` belongs to.
    """
    require_one_of("kind", kind, PLOT_KINDS)
    if data is None:
        raise InputError(
            "A plot compares predictions with observations, and this model came without its "
            "data. Fit a model to data, and plot that one."
        )
    if is_too_new(model):
        raise InputError(f"{TOO_NEW.message} Refit once more observations have collected.")
    notation = Notation.of(model, labels, signed=signed)
    comparison = Comparison.of(model, Fitted.of(model, data), notation)
    if angle is not None:
        if angle not in comparison.angles:
            raise InputError(f"angle: this model predicts only {' and '.join(comparison.angles)}.")
        comparison = replace(comparison, angles=(angle,))
    return plot_comparison(kind, comparison, ax)


def draw(
    kind: PlotKind,
    model: Model,
    data: Data | None,
    *,
    labels: PerAngle[str] | None = None,
    signed: bool = False,
    format: ImageFormat = "png",
) -> bytes:
    """What `plot` shows, as an image.

    Args:
        kind: One of `PLOT_KINDS`. `torus` needs both angles.
        model: A fitted model.
        data: What it was fitted to.
        labels: What to call the angles. By default, what the model calls them.
        signed: Whether angles run from −180° to 180°, and not from 0° to 360°.
        format: `png` or `svg`.

    Returns:
        The bytes of the image file.
    """
    return image(plot(kind, model, data, labels=labels, signed=signed), format)


def plot_comparison(
    kind: PlotKind, comparison: Comparison, ax: "GivenAxes | None" = None
) -> "Figure":
    from toruscast.plots import flat, roses, torus
    from toruscast.plots.canvas import Canvas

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
    canvas = Canvas(ax)
    plots[kind](canvas, comparison)
    return canvas.figure


def plot_track(
    time: Times,
    observed: Angles,
    forecast: Angles,
    arcs: Angles | None,
    *,
    labels: PerAngle[str] = PLAIN_LABELS,
    signed: bool = False,
    level: float = 0.9,
    title: str = _TRACK_TITLE,
    ax: "GivenAxes | None" = None,
) -> "Figure":
    """Plot forecasts and observations against the time that they are valid for.

    Args:
        time: The UTC times that the forecasts are valid for, of shape (rows,).
        observed: Radians, one for each time. NaN leaves a value out, as where it is not yet known.
        forecast: Radians, one for each time. An angle with no value at all gets no panel.
        arcs: The arcs' half-widths in radians, or None.
        labels: What to call the angles.
        signed: Whether angles run from −180° to 180°, and not from 0° to 360°.
        level: The arcs' probability, for the legend.
        title: The figure's heading.
        ax: Axes to draw on: one for each panel, or one to divide among them.

    Returns:
        A new figure, or the one that `ax` belongs to.
    """
    from toruscast.plots.canvas import Canvas
    from toruscast.plots.track import track

    if len(time) == 0:
        raise InputError("time: there is nothing to draw; give at least one row.")
    if any(len(column) != len(time) for column in (*observed, *forecast, *(arcs or ()))):
        raise InputError("The columns of a track differ in length; give one value per time.")
    order = np.argsort(time, kind="stable")
    columns = observed.take(order), forecast.take(order), arcs.take(order) if arcs else None
    canvas, notation = Canvas(ax), Notation(labels, signed=signed)
    track(canvas, time[order], *columns, notation=notation, level=level, title=title)
    return canvas.figure


def draw_track(
    time: Times,
    observed: Angles,
    forecast: Angles,
    arcs: Angles | None,
    *,
    labels: PerAngle[str] = PLAIN_LABELS,
    signed: bool = False,
    format: ImageFormat = "png",
    level: float = 0.9,
    title: str = _TRACK_TITLE,
) -> bytes:
    """What `plot_track` shows, as an image.

    Args:
        time: The UTC times that the forecasts are valid for, of shape (rows,).
        observed: Radians, one for each time. NaN leaves a value out, as where it is not yet known.
        forecast: Radians, one for each time. An angle with no value at all gets no panel.
        arcs: The arcs' half-widths in radians, or None.
        labels: What to call the angles.
        signed: Whether angles run from −180° to 180°, and not from 0° to 360°.
        level: The arcs' probability, for the legend.
        title: The figure's heading.
        format: `png` or `svg`.

    Returns:
        The bytes of the image file.
    """
    columns = time, observed, forecast, arcs
    return image(
        plot_track(*columns, labels=labels, signed=signed, level=level, title=title), format
    )


def plot_forecast(
    latest: LatestForecast,
    series: Series,
    *,
    labels: PerAngle[str] | None = None,
    signed: bool = False,
    now: np.datetime64 | None = None,
    narrow: bool = False,
    ax: "GivenAxes | None" = None,
) -> "Figure":
    """Plot a forecast's distribution over lead, with the recent observations and the runs.

    Args:
        latest: What `latest_forecast` returned.
        series: The station's observations, with any guidance.
        labels: What to call the angles. By default, what the series calls them.
        signed: Whether angles run from −180° to 180°, and not from 0° to 360°.
        now: A UTC time to mark.
        narrow: Lay it out for a phone.
        ax: Axes to draw on: one for each panel, or one to divide among them.

    Returns:
        A new figure, or the one that `ax` belongs to.
    """
    from toruscast.plots.canvas import Canvas
    from toruscast.plots.fan import fan_chart

    if not series.measured:
        raise InputError("series: there is nothing to draw; give at least one observation.")
    canvas, notation = Canvas(ax), Notation(labels or series.description.labels, signed=signed)
    fan_chart(canvas, latest, series, notation, now, narrow=narrow)
    return canvas.figure


def draw_forecast(
    latest: LatestForecast, series: Series, *, format: ImageFormat = "png", **settings: Any
) -> bytes:
    """What `plot_forecast` shows, as an image.

    Args:
        latest: What `latest_forecast` returned.
        series: The station's observations, with any guidance.
        format: `png` or `svg`.
        **settings: As for `plot_forecast`.

    Returns:
        The bytes of the image file.
    """
    return image(plot_forecast(latest, series, **settings), format)


def image(figure: "Figure", format: ImageFormat) -> bytes:
    from toruscast.plots.canvas import export

    return export(figure, format)
