"""Forecasts, with their arcs, against observations through time."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from toruscast.circular.angles import ANGLE_NAMES, Angles, Floats, to_degrees
from toruscast.data.observations import Times
from toruscast.data.thinning import spread_rows
from toruscast.plots.axis import DirectionScale, days, mark_times
from toruscast.plots.canvas import OBSERVED, ORANGE, Canvas, Style, dots
from toruscast.plots.labels import Notation

# Beyond this a line would be scribble, and each forecast is drawn as a mark of its own.
_MAX_JOINED = 500
_MAX_DOTS = 2000
_LINE: Style = {"color": ORANGE, "linewidth": 1.3, "label": "Forecast"}
_CROSS: Style = {"color": ORANGE, "marker": "x", "label": "Forecast"}
_ARC = "#f7dcc8"
# An arc that leaves the panel at the top comes back in at the bottom.
COPIES = (-360, 0, 360)


def track(
    canvas: Canvas,
    time: Times,
    observed: Angles,
    forecast: Angles,
    arcs: Angles | None,
    *,
    notation: Notation,
    level: float,
    title: str,
) -> None:
    rows = spread_rows(len(time), _MAX_DOTS)
    guide = "Directions are “coming from”. The top and bottom of a panel are the same direction."
    if len(rows) < len(time):
        guide += f" An even sample of {len(rows):,} of {len(time):,} times."
    shown = [at for at in (0, 1) if not np.isnan([observed[at], forecast[at]]).all()] or [0, 1]
    canvas.begin(title, guide, height=1.1 + 2.55 * len(shown), panels=len(shown))
    when = days(time[rows])
    joined = (~np.isnan(forecast.take(rows))).sum(axis=1).max() <= _MAX_JOINED
    for place, index in enumerate(shown):
        seen, expected = observed[index][rows], forecast[index][rows]
        half_width = np.zeros(len(rows)) if arcs is None else to_degrees(arcs[index][rows])
        scale = DirectionScale.around(notation, seen, expected)
        name = "Valid time (UTC)" if index == shown[-1] else ""
        label = notation.heading(ANGLE_NAMES[index])
        axes = canvas.chart(0.85, 1.1 + 2.55 * place, 8.9, 1.95, label, x=name, y="")
        issued = ~np.isnan(expected)
        draw = _joined if joined else _apart
        draw(axes, when[issued], scale.place(expected[issued]), half_width[issued])
        dots(axes, when, scale.place(seen), crowd=3 * len(rows), alpha=0.9, zorder=4, **OBSERVED)
        scale.mark(axes.yaxis)
        mark_times(axes, when, most_ticks=12)
    band = {"color": _ARC, "linewidth": 8, "label": f"{100 * level:g}% arc"}
    canvas.legend(OBSERVED, _LINE if joined else _CROSS, *([] if arcs is None else [band]))


def _apart(axes: Axes, when: Floats, centre: Floats, half_width: Floats) -> None:
    """Each forecast as a cross, on a bar that spans its arc."""
    ends = centre[:, None] + half_width[:, None] * [-1, 1, np.nan]
    x, y = np.tile(np.repeat(when, 3), 3), np.add.outer(COPIES, ends).ravel()
    width = 1.0 if len(when) > _MAX_JOINED / 4 else 4.0
    axes.plot(x, y, color=_ARC, linewidth=width, solid_capstyle="butt", zorder=0.4)
    dots(axes, when, centre, crowd=len(when), **_CROSS)


def _joined(axes: Axes, when: Floats, centre: Floats, half_width: Floats) -> None:
    """A line in a band, broken at gaps. A forecast with no neighbour is drawn apart."""
    if len(when) < 2:
        _apart(axes, when, centre, half_width)
        return
    step = np.diff(when)
    linked = step <= 3 * np.quantile(step, 0.75, method="lower")
    alone = ~(np.append(linked, False) | np.append(False, linked))
    _apart(axes, when[alone], centre[alone], half_width[alone])
    x, y, reach = shortest_path(when, centre, half_width, linked)
    x, reach = np.tile(x, 3), np.tile(reach, 3)
    y = np.add.outer(COPIES, y).ravel()
    axes.fill_between(x, y - reach, y + reach, color=_ARC, linewidth=0, zorder=0.4)
    axes.plot(x, y, **_LINE)


def shortest_path(
    when: Floats, centre: Floats, half_width: Floats, linked: NDArray[np.bool_]
) -> tuple[Floats, Floats, Floats]:
    """The points of a line that always turns the short way, with NaN between its pieces.

    A step across the panel's edge runs out of the panel, and the next piece starts inside.
    """
    points = np.stack([when, centre, half_width], axis=1)
    turns = np.rint(np.diff(centre) / 360)
    pieces, gap = [], np.full((1, 3), np.nan)
    ends = np.flatnonzero((turns != 0) | ~linked)
    for end, piece in zip([*ends, None], np.split(points, ends + 1), strict=True):
        pieces.append(piece)
        if end is not None and linked[end]:
            pieces.append(points[end + 1 : end + 2] - (0, 360 * turns[end], 0))
        pieces.append(gap)
    x, y, reach = np.concatenate(pieces).T
    return x, y, reach
