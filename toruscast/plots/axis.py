"""Directions and times along a straight axis."""

# matplotlib.dates has no annotations.
# mypy: disable-error-code="no-untyped-call"

from dataclasses import dataclass
from datetime import UTC
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num

from toruscast.circular.angles import Floats, from_radians, to_degrees, wrap
from toruscast.data.observations import Times
from toruscast.plots.canvas import MUTED
from toruscast.plots.labels import Notation


@dataclass(frozen=True)
class DirectionScale:
    """One turn laid flat, in degrees from `start`."""

    notation: Notation
    start: float

    @classmethod
    def starting(cls, notation: Notation, start: float = 0) -> Self:
        """From `start`, unless the notation is signed."""
        return cls(notation, -180 if notation.signed else start)

    @classmethod
    def around(cls, notation: Notation, *directions: Floats) -> Self:
        """The scale that is cut where these directions are fewest, so that no cluster splits."""
        degrees = from_radians(np.concatenate(directions), "degrees")
        counts, edges = np.histogram(degrees[~np.isnan(degrees)], bins=72, range=(0, 360))
        starts = np.arange(0, 360, 45)
        closeness = np.exp(8 * np.cos(np.radians(edges[:-1] + 2.5 - starts[:, None])))
        return cls.starting(notation, float(starts[np.argmin(closeness @ counts)]))

    @property
    def limits(self) -> tuple[float, float]:
        return self.start, self.start + 360

    def place(self, directions: Floats) -> Floats:
        return self.start + wrap(to_degrees(directions) - self.start, 360)

    def mark(self, axis: Axis) -> None:
        ticks = [tick for tick in range(-180, 721, 90) if self.start <= tick <= self.start + 360]
        axis.set_ticks(ticks, [self.notation.tick(tick) for tick in ticks])
        (axis.axes.set_xlim if axis is axis.axes.xaxis else axis.axes.set_ylim)(self.limits)


def days(time: Times) -> Floats:
    """Times as Matplotlib's date numbers."""
    return np.asarray(date2num(time))


def mark_times(axes: Axes, when: Floats, *, most_ticks: int = 8, least_ticks: int = 2) -> None:
    """Lay these date numbers along the x axis."""
    margin = 0.02 * np.ptp(when) or 0.25
    axes.set_xlim(when.min() - margin, when.max() + margin)
    axis = axes.xaxis
    locator = AutoDateLocator(tz=UTC, minticks=least_ticks, maxticks=most_ticks)
    axis.set_major_locator(locator)
    # By the ticks' spacing, from years down to seconds; then for a tick that starts a larger unit.
    formats = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
    firsts = ["", "%b %Y", "%d %b", "%d %b", "%H:%M", "%H:%M"]
    corner = ["", "%Y", "%Y", "%Y", "%d %b %Y", "%d %b %Y"]
    axis.set_major_formatter(
        ConciseDateFormatter(locator, UTC, formats, corner, firsts, usetex=False)
    )
    axis.get_offset_text().set(size=8.5, color=MUTED)
