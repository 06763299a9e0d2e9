"""Both angles at once, as points on a torus seen from above and to the south.

The projection is a few lines of NumPy, since Matplotlib's 3-D axes cannot tell which points the
surface hides.
"""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from numpy.typing import NDArray

from toruscast.circular.angles import TURN, Angles, Floats
from toruscast.data.thinning import spread_rows
from toruscast.errors import InputError
from toruscast.plots.canvas import INK, MUTED, OBSERVED, PREDICTED, Canvas, dots
from toruscast.plots.comparison import Comparison
from toruscast.plots.labels import Notation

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


def torus(canvas: Canvas, comparison: Comparison) -> None:
    notation, observed, predicted = comparison.notation, comparison.pairs.y, comparison.predicted
    if not comparison.has_both:
        raise InputError(
            "kind: a point on the torus is two angles, and no row here has a prediction of both; "
            "choose another plot, such as scatter."
        )
    both = np.flatnonzero(observed.complete & predicted.complete)
    shown = both[spread_rows(len(both), _MAX_DOTS)]
    canvas.begin(
        "On the torus",
        f"Each point is both {notation.noun}s; faint ones lie on the hidden side. "
        "In a good fit, predictions run where observations are thickest.",
        height=5.75,
        panels=2,
    )
    sample = observed.take(shown[spread_rows(len(shown), 300)])
    top = min(range(8), key=lambda point: int(is_hidden(_rolled(sample, point)).sum()))
    clouds = (observed.take(shown), OBSERVED), (predicted.take(shown), PREDICTED)
    for side, (cloud, style) in enumerate(clouds):
        axes = canvas.blank(0.25 + 4.85 * side, 1.08, 4.65, 3.78, style["label"])
        axes.set(xlim=(-1.66, 1.66), ylim=(-1.35, 1.35))
        _surface(axes, notation)
        angles = _rolled(cloud, top)
        points, hidden = _VIEW @ _position(angles), is_hidden(angles)
        dots(axes, *points[:2, hidden], crowd=len(shown), alpha=0.22, **style)
        dots(axes, *points[:2, ~hidden], crowd=len(shown), **style)
    places = enumerate(("on top", "inside", "underneath", "outside"))
    tube = ", ".join(f"{notation.point(45 * top + 90 * i)} {place}" for i, place in places)
    phi, theta = notation.heading("phi"), notation.heading("theta")
    canvas.write(0.25, 5.15, f"{phi} runs round the ring, as marked.", color=INK)
    canvas.write(0.25, 5.35, f"{theta} runs round the tube: {tube}.", color=INK)
    canvas.legend(OBSERVED, PREDICTED)
    canvas.footnote(comparison.extent(len(shown)))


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


def _surface(axes: Axes, notation: Notation) -> None:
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
    reach = 1.55 if notation.compass else 1.61
    for quarter, (x, y) in enumerate(((0, 1.27), (reach, 0), (0, -1.28), (-reach, 0))):
        name = notation.point(90 * quarter)
        axes.text(x, y, name, size=10, color=MUTED, ha="center", va="center")
