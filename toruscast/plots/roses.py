"""Plots on a compass rose: north at the top, and directions running clockwise."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from toruscast.circular.angles import TURN, Floats, difference, wrap
from toruscast.circular.von_mises import concentration
from toruscast.forecast.scores import share_within
from toruscast.plots.axis import COMPASS_POINTS
from toruscast.plots.canvas import (
    BLUE,
    GRID,
    INK,
    MUTED,
    OBSERVED,
    ORANGE,
    PREDICTED,
    Sheet,
    Style,
    dots,
)
from toruscast.plots.comparison import Comparison
from toruscast.plots.labels import heading

_HEIGHT = 5.7
_ROUND = np.linspace(0, TURN, 181)
_MAX_DOTS = 3000
_MAX_SPOKES = 250
_LAYERS = 10
_INNER_RING = 0.55
_NEAR = np.radians(30)
_MISS: Style = {"color": MUTED, "linewidth": 0.6, "alpha": 0.55, "label": "The miss"}


def circular_scatter(comparison: Comparison) -> Sheet:
    """Row i of n lies on the circle of radius i/n, as in section 6.3 of the paper."""
    shown, row = comparison.thinned(_MAX_DOTS // 2)
    sheet = Sheet(
        "Circular scatter",
        "The first row is at the centre and the last at the rim. "
        "In a good fit, each cross lies beside a dot on its own circle.",
        height=_HEIGHT,
    )
    radius, joined = row / len(comparison), len(shown) <= _MAX_SPOKES
    for side, (label, observed, predicted) in enumerate(shown.by_angle()):
        axes = _rose(sheet, side, label)
        _rings(axes, _row_names(comparison), avoid=np.append(observed, predicted))
        if joined:
            _join(axes, observed, predicted, radius)
        dots(axes, *_place(observed, radius), crowd=len(shown), **OBSERVED)
        dots(axes, *_place(predicted, radius), crowd=len(shown), **PREDICTED)
    sheet.legend(OBSERVED, PREDICTED, *([_MISS] if joined else []))
    sheet.footnote(comparison.extent(len(shown)))
    return sheet


def _join(axes: Axes, observed: Floats, predicted: Floats, radius: Floats) -> None:
    """Show which marks belong together, by the shorter arc between them."""
    along = np.append(np.linspace(0, 1, 24), np.nan)
    arcs = observed[:, None] + difference(predicted, observed)[:, None] * along
    x, y = _place(arcs, radius[:, None]).reshape(2, -1)
    axes.plot(x, y, **_MISS)


def spoke(comparison: Comparison) -> Sheet:
    shown, _ = comparison.thinned(_MAX_SPOKES)
    sheet = Sheet(
        "Spoke plot",
        "A line joins each observation, on the outer ring, to its prediction, on the inner ring. "
        "In a good fit, the lines point straight out.",
        height=_HEIGHT,
    )
    near: Style = {"color": MUTED, "linewidth": 0.7, "label": "Within 30°"}
    far: Style = {"color": INK, "linewidth": 0.7, "linestyle": (0, (4, 2)), "label": "Further off"}
    for side, (label, observed, predicted) in enumerate(shown.by_angle()):
        axes = _rose(sheet, side, label)
        axes.plot(*_place(_ROUND, _INNER_RING), color=MUTED, linewidth=0.8)
        outer, inner = _place(observed, 1), _place(predicted, _INNER_RING)
        spokes = np.stack([outer.T, inner.T], axis=1)
        hit = np.abs(difference(predicted, observed)) <= _NEAR
        for rows, style in ((hit, near), (~hit, far)):
            axes.add_collection(LineCollection(list(spokes[rows]), alpha=0.55, **style))
        dots(axes, *outer, crowd=len(shown), **OBSERVED)
        dots(axes, *inner, crowd=len(shown), **PREDICTED)
    sheet.legend(OBSERVED, PREDICTED, near, far)
    sheet.footnote(comparison.extent(len(shown)))
    return sheet


def donut(comparison: Comparison) -> Sheet:
    """Each row lies in its predicted direction, at radius 1 + cos(error)."""
    shown, _ = comparison.thinned(_MAX_DOTS)
    sheet = Sheet(
        "Donut plot",
        "Each mark lies in the predicted direction: on the rim when exact, and at the centre "
        "when opposite. In a good fit, the hole is empty.",
        height=_HEIGHT,
    )
    clockwise: Style = {"color": ORANGE, "marker": "x", "label": "Predicted too far clockwise"}
    anticlockwise: Style = {"color": BLUE, "marker": "o", "label": "Too far anticlockwise"}
    rings = {(1 + np.cos(np.radians(error))) / 2: f"{error}° off" for error in (30, 60, 90)}
    for side, (label, observed, predicted) in enumerate(shown.by_angle()):
        axes = _rose(sheet, side, label)
        axes.fill(*_place(_ROUND, 0.5), color=GRID, alpha=0.4, linewidth=0)
        _rings(axes, rings, avoid=predicted)
        error = difference(predicted, observed)
        points = _place(predicted, (1 + np.cos(error)) / 2)
        # In thin layers by turns: one colour drawn over all of the other would look like a bias.
        layer = np.arange(len(error)) % _LAYERS
        for index in range(_LAYERS):
            for rows, style in ((error <= 0, anticlockwise), (error > 0, clockwise)):
                dots(axes, *points[:, rows & (layer == index)], crowd=len(shown), **style)
    sheet.legend(clockwise, anticlockwise)
    sheet.footnote(comparison.extent(len(shown)))
    return sheet


def density(comparison: Comparison) -> Sheet:
    sheet = Sheet(
        "Density",
        "How often each direction occurs, per 10°. Area shows share. "
        "In a good fit, the two outlines agree.",
        height=_HEIGHT,
    )
    seen: Style = {"color": BLUE, "linewidth": 1.8, "label": "Observed"}
    expected: Style = {"color": ORANGE, "linewidth": 1.8, "linestyle": "--", "label": "Predicted"}
    for side, (label, observed, predicted) in enumerate(comparison.by_angle()):
        axes = _rose(sheet, side, label)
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
    sheet.legend(seen, expected)
    sheet.footnote(comparison.extent())
    return sheet


def share_per_10_degrees(angles: Floats, bandwidth: float) -> Floats:
    """A wrapped normal kernel estimate of the density, at each whole degree from north."""
    counts = np.bincount(np.rint(np.degrees(wrap(angles))).astype(int) % 360, minlength=360)
    spectrum = np.fft.rfft(counts / len(angles))
    smooth = np.fft.irfft(spectrum * np.exp(-0.5 * (bandwidth * np.arange(len(spectrum))) ** 2))
    return 10 * np.maximum(smooth, 0)


def _bandwidth(angles: Floats) -> float:
    # Silverman's rule, held wide enough to hide the 10° steps in which winds are reported.
    spread = min(1.0, concentration(angles) ** -0.5)
    return max(0.9 * spread * float(len(angles) ** -0.2), np.radians(6))


def _place(direction: Floats, radius: ArrayLike) -> Floats:
    return np.multiply([np.sin(direction), np.cos(direction)], radius)


def _rose(sheet: Sheet, side: int, label: str) -> Axes:
    axes = sheet.blank(0.45 + 4.8 * side, 1.08, 4.3, 4.3, heading(label))
    axes.set(xlim=(-1.17, 1.17), ylim=(-1.17, 1.17))
    points = _place(np.arange(8) * TURN / 8, 1).T
    rays = [np.stack([(0, 0), point]) for point in points]
    axes.add_collection(LineCollection(rays, color=GRID, linewidth=0.6, zorder=1))
    axes.plot(*_place(_ROUND, 1), color=MUTED, linewidth=0.8)
    for (x, y), name in zip(1.1 * points, COMPASS_POINTS, strict=True):
        size, color = (10, INK) if len(name) == 1 else (8.5, MUTED)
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
