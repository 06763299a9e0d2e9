"""What can be asked of a forecast's distribution, and how much of it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, ValidationError, model_validator
from pydantic_core import from_json

from toruscast.circular.angles import (
    ANGLE_NAMES,
    FULL_TURN,
    TURN,
    AngleName,
    Floats,
    Mask,
    Units,
    difference,
)
from toruscast.data.conventions import COMING_FROM, Directions
from toruscast.errors import InputError, TooLargeError
from toruscast.records import Integer, Number, Record

MAX_BINS = 3600
MAX_EVENTS = 100
MAX_MEMBERS = 10_000
MAX_VALUES = 10_000_000
"""In one answer of the service or the command line."""
MAX_JOINT_VALUES = 100_000
"""Likewise, of the probabilities of events of both directions."""

POINTS = 987
"""How many evenly spread outcomes are counted for an event of both directions."""

# So that 3.1416 is half a turn.
_ROUNDING = 1e-4
# Directions come in whole degrees, so a veer of exactly 30° must not hang on rounding.
_EXACT = 1e-12

Range = Annotated[tuple[Number, Number] | None, Field(exclude_if=lambda value: value is None)]


class Event(Record):
    """Something that the outcome may do. Each key is a range, and all that are given must hold."""

    phi: Range = None
    """The sector that phi lies in. It runs clockwise from its first value, even past north."""
    theta: Range = None
    """The same for theta."""
    misalignment: Range = None
    """How far apart the two lie, from 0 to half a turn, when both are taken as "coming from"."""
    phi_veer: Range = None
    """How far phi has turned clockwise from its present value, from 0 to half a turn."""
    theta_veer: Range = None
    """The same for theta."""
    phi_back: Range = None
    """How far phi has turned anticlockwise from its present value, from 0 to half a turn."""
    theta_back: Range = None
    """The same for theta."""

    @model_validator(mode="after")
    def _has_a_key(self) -> Self:
        if not self.ranges:
            raise ValueError('an event needs a key, as in {"theta": [200, 250]}')
        return self

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The keys that were given."""
        return {key: ends for key, ends in vars(self).items() if ends is not None}

    @property
    def directions(self) -> tuple[AngleName, ...]:
        """Those that it depends on."""
        named = {key.partition("_")[0] for key in self.ranges}
        return tuple(name for name in ANGLE_NAMES if named & {name, "misalignment"})

    @property
    def name(self) -> str:
        """Such as `theta 200 to 250 and misalignment 60 to 180`."""
        return " and ".join(f"{key} {a:g} to {b:g}" for key, (a, b) in self.ranges.items())

    def check(self, units: Units, forecast: Collection[AngleName] = ANGLE_NAMES) -> None:
        """Refuse a range that means nothing in these units, or a direction that is not forecast."""
        for name in self.directions:
            if name not in forecast:
                raise InputError(
                    f'events: "{self.name}" needs {name}, of which there is no forecast here; '
                    "leave that event out."
                )
        turn = FULL_TURN[units]
        most = turn * (1 + _ROUNDING)
        for key, (first, last) in self.ranges.items():
            if key not in ANGLE_NAMES:
                if not 0 <= first <= last <= most / 2:
                    raise InputError(
                        f"events: {key} runs from {first:g} to {last:g}; give the smaller value "
                        f"first, and both from 0 to {turn / 2:.5g} {units}."
                    )
            elif max(abs(first), abs(last - first)) > most:
                raise InputError(
                    f"events: the sector of {key} from {first:g} to {last:g} passes a whole turn; "
                    f"give its ends in {units}, from 0 to {turn:.5g}."
                )

    def in_radians(self, units: Units, directions: Directions = COMING_FROM) -> "Event":
        """The same event in radians and "coming from", with no sector's end below its start."""
        turn, ranges = FULL_TURN[units], {}
        for key, (first, last) in self.ranges.items():
            if key in ANGLE_NAMES:
                width = turn if abs(last - first) >= turn else (last - first) % turn
                first = (first + turn / 2 * (getattr(directions, key) == "to")) % turn
                last = first + width
            ranges[key] = (first / turn * TURN, last / turn * TURN)
        return Event(**ranges)

    def sectors(self, angle: int, present: Floats) -> Iterator[tuple[Floats | float, float]]:
        """The start and width of each sector that one direction must lie in. All is in radians."""
        name, ranges = ANGLE_NAMES[angle], self.ranges
        if ends := ranges.get(name):
            yield ends[0], ends[1] - ends[0]
        if ends := ranges.get(f"{name}_veer"):
            yield present + ends[0], ends[1] - ends[0]
        if ends := ranges.get(f"{name}_back"):
            yield present - ends[1], ends[1] - ends[0]

    def happened(self, present: Floats, outcome: Floats) -> Floats:
        """1 or 0 for directions in radians, of shape (2, rows). NaN where one is lacking."""
        happened = np.ones(outcome.shape[1:])
        for name in self.directions:
            angle = ANGLE_NAMES.index(name)
            happened += 0 * outcome[angle]
            for start, width in self.sectors(angle, present[angle]):
                happened *= in_sector(outcome[angle], start, width) + 0 * start
        return happened * self.is_misaligned(outcome) if self.misalignment else happened

    def is_misaligned(self, outcome: Floats) -> Mask:
        """Whether outcomes in radians, of shape (2, …), meet `misalignment`."""
        low, high = self.misalignment or (0, np.pi)
        apart = np.abs(difference(outcome[0], outcome[1]))
        return np.asarray((apart >= low - _EXACT) & (apart <= high + _EXACT))


def in_sector(angles: Floats, start: Floats | float, width: float) -> Mask:
    return np.asarray(np.abs(difference(angles, start + width / 2)) <= width / 2 + _EXACT)


def _from_text(events: Any) -> Any:
    """A query or a command line holds them as JSON, with one event or a list in each text."""
    texts = [events] if isinstance(events, str) else events
    if not (isinstance(texts, list | tuple) and texts and all(isinstance(t, str) for t in texts)):
        return events
    try:
        parsed = [from_json(text) for text in texts]
    except ValueError:
        raise ValueError('write them as JSON, such as [{"theta": [200, 250]}]') from None
    return [event for each in parsed for event in (each if isinstance(each, list) else [each])]


Events = Annotated[tuple[Event, ...], Field(max_length=MAX_EVENTS), BeforeValidator(_from_text)]


class ProbabilityOptions(Record):
    """The forms in which a forecast's distribution is wanted, besides its point and arcs."""

    bins: Annotated[Integer, Field(ge=1, le=MAX_BINS)] | None = None
    """Give the probability of each of this many equal sectors, the first centred on north."""
    events: Events | None = None
    """Give the probability of each of these events, such as `[{"theta": [200, 250]}]`."""
    members: Annotated[Integer, Field(ge=1, le=MAX_MEMBERS)] | None = None
    """Give this many equally likely outcomes."""

    @property
    def asks(self) -> bool:
        """Whether anything is wanted."""
        return not (self.bins is None and self.events is None and self.members is None)

    @property
    def joint_events(self) -> int:
        """How many of the events depend on both directions."""
        return sum(len(event.directions) == 2 for event in self.events or ())

    def check(self, units: Units, forecast: Collection[AngleName] = ANGLE_NAMES) -> None:
        """As `Event.check`, for each event."""
        for event in self.events or ():
            event.check(units, forecast)

    def work(self, rows: int) -> int:
        """About how many numbers have to be worked out."""
        counted = POINTS * (self.joint_events + 3 * bool(self.joint_events))
        paired = 2000 * bool(self.members) + 3 * self.values
        return (rows * (200 + paired + counted) + 3000 * len(self.events or ())) * self.asks

    @property
    def values(self) -> int:
        """How many numbers the answer holds for each row."""
        return 2 * (self.bins or 0) + len(self.events or ()) + 2 * (self.members or 0)

    def limit(self, rows: int) -> None:
        """Refuse an answer that is too large to send."""
        if rows * self.values > MAX_VALUES:
            raise TooLargeError(
                f"The answer would hold {rows * self.values:,} numbers, and the limit is "
                f"{MAX_VALUES:,}; ask for fewer rows, bins, events or members."
            )
        if rows * self.joint_events > MAX_JOINT_VALUES:
            raise TooLargeError(
                f"events: those of both directions, times the rows, may be {MAX_JOINT_VALUES:,} at "
                "most; send fewer of either."
            )


GivenEvents = Sequence[Event | Mapping[str, Sequence[float]]]


def asked_for(**options: Any) -> ProbabilityOptions:
    """From a Python caller's arguments."""
    plain = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in options.items()
    }
    try:
        return ProbabilityOptions(**plain)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
