"""Angles, labels and leads, as plots and pages show them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from toruscast.circular.angles import FULL_TURN, AngleName, Units
from toruscast.data.conventions import COMING_FROM, WAVE, WIND, Directions
from toruscast.forecast.events import Event
from toruscast.models.model import Model
from toruscast.records import PerAngle

MISSING = "–"
PLAIN_LABELS = PerAngle[str](phi="phi", theta="theta")
UPPER_BOUND = (
    "These figures rest on a hindcast, which has seen the weather. "
    "Their skill is an upper bound: live forecasts will be worse."
)

_LONGEST_LABEL = 32
_COMPASS_POINTS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")


@dataclass(frozen=True)
class Notation:
    """How angles are named and written."""

    labels: PerAngle[str] = PLAIN_LABELS
    compass: bool = True
    """Whether they are compass directions, rather than angles of any kind."""
    signed: bool = False
    """Whether they run from −180° to 180°, rather than from 0° to 360°."""

    @classmethod
    def of(cls, model: Model, labels: PerAngle[str] | None = None, *, signed: bool = False) -> Self:
        timed = model.options.lead is not None
        return cls.of_data(labels or model.labels, model.directions, timed=timed, signed=signed)

    @classmethod
    def of_data(
        cls, labels: PerAngle[str], directions: Directions, *, timed: bool, signed: bool
    ) -> Self:
        """Angles without times are on a compass only if their labels or their convention say so."""
        marine = bool({labels.phi, labels.theta} & {WAVE, WIND}) or directions != COMING_FROM
        return cls(labels, timed or marine, signed)

    @property
    def noun(self) -> str:
        return "direction" if self.compass else "angle"

    @property
    def above(self) -> str:
        """What a prediction with a positive residual is."""
        return "too far clockwise" if self.compass else "too high"

    @property
    def below(self) -> str:
        return "too far anticlockwise" if self.compass else "too low"

    def heading(self, angle: AngleName) -> str:
        return heading(getattr(self.labels, angle))

    def whole_degrees(self, degrees: float | None) -> str:
        """Rounded into the range, so that 359.7° is 0°."""
        if degrees is None or math.isnan(degrees):
            return MISSING
        whole = round(degrees) % 360
        return f"−{360 - whole}°" if self.signed and whole > 180 else f"{whole}°"

    def point(self, degrees: int) -> str:
        """The name of a multiple of 45° on a dial."""
        return _COMPASS_POINTS[degrees % 360 // 45] if self.compass else self.whole_degrees(degrees)

    def tick(self, degrees: int) -> str:
        """The name of a multiple of 45° on a straight axis."""
        number = "−180°" if degrees == -180 else self.whole_degrees(degrees)
        return f"{self.point(degrees)} {number}" if self.compass else number

    def events(self, group: Sequence[Event]) -> str:
        """One event in degrees, or one direction's sectors taken together."""
        if len(group) == 1:
            return self.event(group[0])
        return f"{self.heading(group[0].directions[0])} in each of {len(group)} sectors"

    def event(self, event: Event, units: Units = "degrees") -> str:
        """Such as "Wind direction 200° to 250°, and the two 60° to 180° apart"."""
        parts = []
        for key, ends in event.ranges.items():
            span = " to ".join(f"{end * 360 / FULL_TURN[units]:.4g}°" for end in ends)
            angle, _, turn = key.partition("_")
            if key == "misalignment":
                parts.append(f"the two {self.noun}s {span} apart")
            else:
                label = _one_line(getattr(self.labels, angle))
                parts.append(f"{label} {turn}s {span}" if turn else f"{label} {span}")
        return _capitalised(", and ".join(parts))


def chance(probability: float) -> str:
    return MISSING if math.isnan(probability) else f"{probability:.0%}"


def heading(label: str) -> str:
    """A user's label as one short line."""
    return _capitalised(_one_line(label))


def _one_line(label: str) -> str:
    """Control characters would break an SVG."""
    line = "".join(letter if letter.isprintable() else " " for letter in label)
    return line[: _LONGEST_LABEL - 1] + "…" if len(line) > _LONGEST_LABEL else line


def _capitalised(line: str) -> str:
    greek = line.partition(" ")[0] in ("phi", "theta", "psi")
    symbol = greek or len(line) < 3 or not line[0].isascii()
    return line if symbol else line[0].upper() + line[1:]
