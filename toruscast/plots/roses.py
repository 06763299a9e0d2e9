"""Plots on a dial: north, or 0°, at the top, and angles running clockwise."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from toruscast.circular.angles import TURN, Floats, difference, from_radians
from toruscast.circular.von_mises import concentration
from toruscast.forecast.scores import share_within
from toruscast.plots.canvas import (
    BLUE,
    GRID,
    INK,
    MUTED,
    OBSERVED,
    ORANGE,
    PREDICTED,
    Canvas,
    Style,
    beside,
    dots,
)
from toruscast.plots.comparison import Comparison

_HEIGHT = 5.7
_ROUND = np.linspace(0, TURN, 181)
_MAX_DOTS = 3000
_MAX_SPOKES = 250
_LAYERS = 10
_INNER_RING = 0.55
_NEAR = np.radians(30)
_MISS: Style = {"color": MUTED, "linewidth": 0.6, "alpha": 0.55, "label": "The miss"}


def circular_scatter(canvas: Canvas, comparison: Comparison) -> None:
    """Row i of n lies on the circle of radius i/n, as in section 6.3 of the paper."""
    canvas.begin(
        "Circular scatter",
        "The first row is at the centre and the last at the rim. "
        "In a good fit, each cross lies beside a dot on its own circle.",
        height=_HEIGHT,
        panels=len(comparison.angles),
    )
    joined = len(comparison) <= _MAX_SPOKES
    for side, (label, observed, predicted, rows) in enumerate(comparison.responses(_MAX_DOTS // 2)):
        axes = _rose(canvas, comparison, side, label)
        _rings(axes, _row_names(comparison), avoid=np.append(observed, predicted))
        radius = (rows + np.float64(1)) / len(comparison)
        if joined:
            _join(axes, observed, predicted, radius)
        dots(axes, *_place(observed, radius), crowd=len(rows), **OBSERVED)
        dots(axes, *_place(predicted, radius), crowd=len(rows), **PREDICTED)
    canvas.legend(OBSERVED, PREDICTED, *([_MISS] if joined else []))
    canvas.footnote(comparison.extent(_MAX_DOTS // 2))


def _join(axes: Axes, observed: Floats, predicted: Floats, radius: Floats) -> None:
    """Show which marks belong together, by the shorter arc between them."""
    along = np.append(np.linspace(0, 1, 24), np.nan)
    arcs = observed[:, None] + difference(predicted, observed)[:, None] * along
    x, y = _place(arcs, radius[:, None]).reshape(2, -1)
    axes.plot(x, y, **_MISS)


def spoke(canvas: Canvas, comparison: Comparison) -> None:
    canvas.begin(
        "Spoke plot",
        "A line joins each observation, on the outer ring, to its prediction, on the inner ring. "
        "In a good fit, the lines point straight out.",
        height=_HEIGHT,
        panels=len(comparison.angles),
    )
    near: Style = {"color": MUTED, "linewidth": 0.7, "label": "Within 30°"}
    far: Style = {"color": INK, "linewidth": 0.7, "linestyle": (0, (4, 2)), "label": "Further off"}
    for side, (label, observed, predicted, rows) in enumerate(comparison.responses(_MAX_SPOKES)):
        axes = _rose(canvas, comparison, side, label)
        axes.plot(*_place(_ROUND, _INNER_RING), color=MUTED, linewidth=0.8)
        outer, inner = _place(observed, 1), _place(predicted, _INNER_RING)
        spokes = np.stack([outer.T, inner.T], axis=1)
        hit = np.abs(difference(predicted, observed)) <= _NEAR
        for some, style in ((hit, near), (~hit, far)):
            axes.add_collection(LineCollection(list(spokes[some]), alpha=0.55, **style))
        dots(axes, *outer, crowd=len(rows), **OBSERVED)
        dots(axes, *inner, crowd=len(rows), **PREDICTED)
    canvas.legend(OBSERVED, PREDICTED, near, far)
    canvas.footnote(comparison.extent(_MAX_SPOKES))


def donut(canvas: Canvas, comparison: Comparison) -> None:
    """Each row lies in its predicted direction, at radius 1 + cos(error)."""
    notation = comparison.notation
    canvas.begin(
        "Donut plot",
        f"Each mark lies at the predicted {notation.noun}: on the rim when exact, and at the "
        "centre when opposite. In a good fit, the hole is empty.",
        height=_HEIGHT,
        panels=len(comparison.angles),
    )
    clockwise: Style = {"color": ORANGE, "marker": "x", "label": f"Predicted {notation.above}"}
    anticlockwise: Style = {"color": BLUE, "marker": "o", "label": notation.below.capitalize()}
    rings = {(1 + np.cos(np.radians(error))) / 2: f"{error}° off" for error in (30, 60, 90)}
    for side, (label, observed, predicted, rows) in enumerate(comparison.responses(_MAX_DOTS)):
        axes = _rose(canvas, comparison, side, label)
        axes.fill(*_place(_ROUND, 0.5), color=GRID, alpha=0.4, linewidth=0)
        _rings(axes, rings, avoid=predicted)
        error = difference(predicted, observed)
        points = _place(predicted, (1 + np.cos(error)) / 2)
        # In thin layers by turns: one colour drawn over all of the other would look like a bias.
        layer = np.arange(len(error)) % _LAYERS
        for index in range(_LAYERS):
            for some, style in ((error <= 0, anticlockwise), (error > 0, clockwise)):
                dots(axes, *points[:, some & (layer == index)], crowd=len(rows), **style)
    canvas.legend(clockwise, anticlockwise)
    canvas.footnote(comparison.extent(_MAX_DOTS))


def density(canvas: Canvas, comparison: Comparison) -> None:
    canvas.begin(
        "Density",
        f"How often each {comparison.notation.noun} occurs, per 10°. Area shows share. "
        "In a good fit, the two outlines agree.",
        height=_HEIGHT,
        panels=len(comparison.angles),
    )
    seen: Style = {"color": BLUE, "linewidth": 1.8, "label": "Observed"}
    expected: Style = {"color": ORANGE, "linewidth": 1.8, "linestyle": "--", "label": "Predicted"}
    for side, (label, observed, predicted, _) in enumerate(comparison.responses()):
        axes = _rose(canvas, comparison, side, label)
        # One bandwidth for both, or the outlines would differ by smoothing alone.
        shares = [share_per_10_degrees(a, _bandwidth(observed)) for a in (observed, predicted)]
        rim = 1.05 * np.max(shares)
        marked = [s for s in (0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.5) if s < 0.9 * rim][-3:]
        _rings(axes, {np.sqrt(s / rim): f"{s:.0%}" for s in marked}, avoid=observed)
        degrees = np.arange(361) % 360
        outlines = [_place(np.radians(degrees), np.sqrt(share[degrees] / rim)) for share in shares]
        axes.fill(*outlines[0], color=BLUE, alpha=0.12, linewidth=0)
        axes.plot(*outlines[0], **seen)
        axes.plot(*outlines[1], **expected)
    canvas.legend(seen, expected)
    canvas.footnote(comparison.extent())


def share_per_10_degrees(angles: Floats, bandwidth: float) -> Floats:
    """A wrapped normal kernel estimate of the density, at each whole degree from north."""
    counts = np.bincount(from_radians(angles, "degrees", decimals=0).astype(int), minlength=360)
    spectrum = np.fft.rfft(counts / len(angles))
    smooth = np.fft.irfft(spectrum * np.exp(-0.5 * (bandwidth * np.arange(len(spectrum))) ** 2))
    return 10 * np.maximum(smooth, 0)


def _bandwidth(angles: Floats) -> float:
    # Silverman's rule, held wide enough to hide the 10° steps in which winds are reported.
    spread = min(1.0, concentration(angles) ** -0.5)
    return max(0.9 * spread * float(len(angles) ** -0.2), np.radians(6))


def _place(direction: Floats, radius: ArrayLike) -> Floats:
    return np.multiply([np.sin(direction), np.cos(direction)], radius)


def _rose(canvas: Canvas, comparison: Comparison, side: int, label: str) -> Axes:
    axes = canvas.blank(0.42 + beside(side, len(comparison.angles)), 1.08, 4.3, 4.3, label)
    axes.set(xlim=(-1.17, 1.17), ylim=(-1.17, 1.17))
    points = _place(np.arange(8) * TURN / 8, 1).T
    rays = [np.stack([(0, 0), point]) for point in points]
    axes.add_collection(LineCollection(rays, color=GRID, linewidth=0.6, zorder=1))
    axes.plot(*_place(_ROUND, 1), color=MUTED, linewidth=0.8)
    for index, (x, y) in enumerate(points * (1.1 if comparison.notation.compass else (1.15, 1.1))):
        size, color = (8.5, MUTED) if index % 2 else (10, INK)
        name = comparison.notation.point(45 * index)
        axes.text(x, y, name, size=size, color=color, ha="center", va="center")
    return axes


def _rings(axes: Axes, names: dict[float, str], *, avoid: Floats) -> None:
    """Circles at these radii, named on whichever side has the fewest marks."""
    # Along a level ray the names would run into each other.
    rays = np.radians([0, 25, 155, 180, 205, 335])
    ray = min(rays, key=lambda direction: share_within(avoid, direction, _NEAR))
    for radius, name in names.items():
        axes.plot(*_place(_ROUND, radius), color=GRID, linewidth=0.8, zorder=1)
        backing = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 1}
        x, y = _place(ray, radius)
        axes.text(x, y, name, size=8, color=INK, ha="center", va="center", bbox=backing)


def _row_names(comparison: Comparison) -> dict[float, str]:
    count, time = len(comparison), comparison.pairs.time
    rows = [count * quarter // 4 for quarter in (1, 2, 3)]
    if time is None:
        return {row / count: f"row {row:,}" for row in rows}
    return {row / count: str(time[row - 1].astype("datetime64[D]")) for row in rows}
