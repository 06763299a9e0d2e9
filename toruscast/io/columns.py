"""One column of numbers: which values are real, why the others are not, and their conversion."""

from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray

from toruscast.circular.angles import FULL_TURN, TURN, Floats, Indices, Units, to_radians
from toruscast.data.conventions import Direction
from toruscast.records import Record

Reason = Literal[
    "missing",
    "filler",
    "out_of_range",
    "unreadable",
    "calm",
    "dead_sensor",
    "repeated",
    "no_time",
    "malformed",
    "flagged",
    "before_issue",
]
REASONS: tuple[Reason, ...] = get_args(Reason)
Mask = NDArray[np.bool_]

# The slack lets 2π through when it was written as 6.2832, and 360 from single precision.
LARGEST_ANGLE: dict[Units, float] = {units: 1.001 * turn for units, turn in FULL_TURN.items()}

COVARIATE_UNITS = {"wind_speed": "m/s", "wave_height": "m", "pressure": "hPa"}
# From the first value up to, but not including, the second: 99 is NDBC's filler.
COVARIATE_RANGES = {"wind_speed": (0, 99), "wave_height": (0, 99), "pressure": (500, 1200)}
ANY_COVARIATE_RANGE = (-1e15, 1e15)

_NINES = np.array([99, 99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999])


class ColumnUse(Record):
    """Where a column came from, and how it was read."""

    name: str
    """Its name in the input; several names, where it was put together from several."""
    units: str | None = None
    """The unit that the input was taken to be in."""
    direction: Direction | None = None
    """For an angle, whether the input was taken as "coming from" or "going to"."""


@dataclass(frozen=True, eq=False)
class Column:
    """Values, with the reason for each NaN among them as an index into `REASONS`."""

    values: Floats
    reasons: NDArray[np.int8]
    use: ColumnUse
    like_radians: bool | None = None
    """For measured degrees other than zeros: whether they all lie within ±2π."""

    @classmethod
    def of(cls, values: Floats, use: ColumnUse) -> Self:
        return cls(values, np.zeros(len(values), dtype=np.int8), use)

    @property
    def angle_unit(self) -> Units | None:
        """Of a covariate that is a direction."""
        return next((units for units in FULL_TURN if units == self.use.units), None)

    def as_angle_in(self, units: Units) -> Self:
        return replace(
            self, values=self.values * (FULL_TURN[units] / FULL_TURN[self.angle_unit or units])
        )

    def without(self, rows: Mask, reason: Reason) -> Self:
        """Make these rows missing. Those that are missing already keep their reason."""
        if not np.count_nonzero(rows):
            return self
        rows = rows & ~np.isnan(self.values)
        reasons = np.where(rows, np.int8(REASONS.index(reason)), self.reasons)
        return replace(self, values=np.where(rows, np.nan, self.values), reasons=reasons)

    def take(self, rows: Mask | Indices) -> Self:
        return replace(self, values=self.values[rows], reasons=self.reasons[rows])

    def in_radians(self, units: Units, direction: Direction) -> Self:
        """This column of angles, converted, with a record of how."""
        largest = np.fmax.reduce(np.abs(self.values), initial=0.0)
        telling = units == "degrees" and largest > 0
        return type(self)(
            radians_from(self.values, units, direction),
            self.reasons,
            ColumnUse(name=self.use.name, units=units, direction=direction),
            bool(largest <= LARGEST_ANGLE["radians"]) if telling else None,
        )


def is_nines(values: Floats) -> Mask:
    """Which values are a run of nines, such as 99.0 or -9999: the usual fillers."""
    size = np.abs(values)
    # Each filler lies within 1 below a power of ten, so most columns need no closer look.
    found = (size > 98.99) & ((size < 100) | ((size > 998.99) & (size < 1000)) | (size > 9998.99))
    if found.any():
        found[found] = np.isin(np.round(size[found].clip(max=1e9), 2), _NINES)
    return found


def radians_from(angles: Floats, units: Units, direction: Direction) -> Floats:
    """As `to_radians`, for "coming from". Only the few angles that need it are wrapped."""
    turn = FULL_TURN[units]
    if direction == "to":
        angles = angles + np.where(angles < turn / 2, turn / 2, -turn / 2)
    radians = angles * (TURN / turn)
    outside = (radians < 0) | (radians >= TURN)
    if np.count_nonzero(outside):
        radians[outside] = to_radians(angles[outside], units)
    return radians
