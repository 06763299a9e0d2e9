"""Both angles at once, as points on a torus seen from above and to the south.

The projection is a few lines of NumPy, since Matplotlib's 3-D axes cannot tell which points the
surface hides.
"""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from numpy.typing import NDArray

from toruscast.circular.angles import TURN, Angles, Floats
from toruscast.plots.axis import COMPASS_POINTS
from toruscast.plots.canvas import INK, MUTED, OBSERVED, PREDICTED, Sheet, dots
from toruscast.plots.comparison import Comparison
from toruscast.plots.labels import heading

_MAX_DOTS = 3000
_TUBE = 0.42
_ELEVATION = np.radians(48)
# Rows: rightward on the page, up the page, and toward the viewer. Columns: east, north, up.
_VIEW = np.array(
    [
        [1, 0, 0],
        [0, np.sin(_ELEVATION), np.cos(_ELEVATION)],
        [0, -np.cos(_ELEVATION), np.sin(_ELEVATION)],
    ]
)


def torus(comparison: Comparison) -> Sheet:
    shown, _ = comparison.thinned(_MAX_DOTS)
    sheet = Sheet(
        "On the torus",
        "Each point is both directions; faint ones lie on the hidden side. "
        "In a good fit, predictions run where observations are thickest.",
        height=5.75,
    )
    sample = shown.thinned(300)[0].pairs.y
    top = min(range(8), key=lambda point: int(is_hidden(_rolled(sample, point)).sum()))
    clouds = (shown.pairs.y, OBSERVED), (shown.predicted, PREDICTED)
    for side, (cloud, style) in enumerate(clouds):
        axes = sheet.blank(0.25 + 4.85 * side, 1.08, 4.65, 3.78, style["label"])
        axes.set(xlim=(-1.66, 1.66), ylim=(-1.35, 1.35))
        _surface(axes)
        angles = _rolled(cloud, top)
        points, hidden = _VIEW @ _position(angles), is_hidden(angles)
        dots(axes, *points[:2, hidden], crowd=len(shown), alpha=0.22, **style)
        dots(axes, *points[:2, ~hidden], crowd=len(shown), **style)
    places = enumerate(("on top", "inside", "underneath", "outside"))
    tube = ", ".join(f"{COMPASS_POINTS[(top + 2 * i) % 8]} {place}" for i, place in places)
    phi, theta = heading(comparison.labels.phi), heading(comparison.labels.theta)
    sheet.write(0.25, 5.15, f"{phi} runs round the ring, as marked.", color=INK)
    sheet.write(0.25, 5.35, f"{theta} runs round the tube: {tube}.", color=INK)
    sheet.legend(OBSERVED, PREDICTED)
    sheet.footnote(comparison.extent(len(shown)))
    return sheet


def _rolled(angles: Angles, top: int) -> Angles:
    """Roll the tube until this compass point of theta lies on top, to bring points into view."""
    return Angles(angles.phi, angles.theta - (top - 2) * TURN / 8)


def is_hidden(angles: Angles) -> NDArray[np.bool_]:
    """Whether the line of sight to each point passes through the tube."""
    steps = np.geomspace(0.01, 3, 24)[:, None]
    east, north, up = _position(angles)[:, None] + _VIEW[2][:, None, None] * steps
    inside: NDArray[np.bool_] = np.hypot(np.hypot(east, north) - 1, up) < _TUBE
    return np.asarray(inside.any(axis=0))


def _position(angles: Angles, tube: float = _TUBE) -> Floats:
    reach = 1 + tube * np.cos(angles.theta)
    return np.stack(
        [reach * np.sin(angles.phi), reach * np.cos(angles.phi), tube * np.sin(angles.theta)]
    )


def _surface(axes: Axes) -> None:
    """Shaded tiles that face the viewer, from the back to the front, and the compass points."""
    step_phi, step_theta = TURN / 48, TURN / 24
    phi, theta = (grid.ravel() for grid in np.mgrid[0:TURN:step_phi, 0:TURN:step_theta])
    middle = Angles(phi + step_phi / 2, theta + step_theta / 2)
    normal = _VIEW @ (_position(middle, 1) - _position(middle, 0))
    corners = [
        (_VIEW @ _position(Angles(phi + i * step_phi, theta + j * step_theta)))[:2].T
        for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))
    ]
    order = np.argsort(_VIEW[2] @ _position(middle))
    order = order[normal[2, order] > -0.1]
    light = np.clip(np.array([-0.3, 0.45, 0.84]) @ normal[:, order], 0, 1)[:, None]
    shades = np.array([0.76, 0.8, 0.85]) + light * np.array([0.23, 0.195, 0.15])
    tiles = list(np.stack(corners, axis=1)[order])
    axes.add_collection(
        PolyCollection(tiles, facecolors=shades, edgecolors=0.94 * shades, linewidths=0.4, zorder=1)
    )
    for name, x, y in (("N", 0, 1.27), ("E", 1.54, 0), ("S", 0, -1.28), ("W", -1.55, 0)):
        axes.text(x, y, name, size=10, color=MUTED, ha="center", va="center")
