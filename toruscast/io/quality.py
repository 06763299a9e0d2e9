"""The account of what was loaded and what was left out, and the checks that rest on it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from toruscast.circular.angles import Indices
from toruscast.data.conventions import MARINE_LABELS, Directions, Label, Labels
from toruscast.data.guidance import Guidance
from toruscast.data.observations import Data, Series, Times
from toruscast.errors import InputError
from toruscast.io.columns import ColumnUse, Reason
from toruscast.io.positions import Position
from toruscast.records import Record, UtcTime

TELLING_ROWS = 12


class Export(Record):
    """What a file that Toruscast exported says of itself."""

    name: Label | None = None
    """What its dataset was called."""
    latitude: Annotated[float, Field(ge=-90, le=90)] | None = None
    labels: Labels = MARINE_LABELS
    delay: timedelta | None = None
    """The delay of its source, for runs."""
    hindcast: bool = False


class Quality(Record):
    """What was read, and how. `rows_read` is `rows` plus the sum of `left_out`."""

    rows_read: int
    """Rows of data in the input, without headers, comments and empty rows."""
    rows: int
    """Rows that have every direction that the data has."""
    left_out: dict[Reason, int]
    """The other rows, each under its first reason. A series keeps what values they do have."""
    missing: dict[str, dict[Reason, int]]
    """For each column with gaps, its missing values by reason."""
    conflicts: int
    """Times that were given more than once with different values. The later value won."""
    columns: dict[str, ColumnUse]
    """Where each column came from, and how it was read. A direction with none is left out."""
    start: UtcTime | None = None
    """The first time of a series."""
    end: UtcTime | None = None
    """The last time of a series."""
    step_seconds: int | None = None
    """The median time between complete rows."""
    mean_offset_degrees: float | None = None
    """The mean of phi − theta, from −180 to 180. Near ±180, one may be "going to"."""
    station: str | None = None
    """The station's name or number, where the file states it."""
    position: Position | None = None
    """Latitude and longitude, where the file states them; for a grid, of the point read."""
    options: dict[str, str | float] = Field(default_factory=dict)
    """The reading options that were set, and the order that the dates showed."""
    assumed: tuple[str, ...] = ()
    """The options that took their default, since neither the user nor the file gave them."""
    export: Export | None = None
    """For a file that Toruscast exported."""
    notes: list[str]
    """What deserves a look before the data is trusted."""


@dataclass(frozen=True, eq=False)
class Loaded:
    """Data in radians and "coming from", with the account of how it was read."""

    data: Data
    """A series, or pairs."""
    quality: Quality
    """What was read, and what was left out."""
    like_radians: bool = False
    """Whether angles that were taken as degrees all lie within ±2π."""
    local_times: bool = False
    """Whether some time was given with nothing that ties it to UTC."""
    sent: tuple[Indices, Times] | None = None
    """For a series from one table, each row's number there and its UTC time, before sorting."""

    def __repr__(self) -> str:
        return f"<Loaded: {repr(self.data)[1:-1]}{_in_brief(self.quality)}>"

    @property
    def labels(self) -> Labels:
        """What each angle is called."""
        return self.data.description.labels

    @property
    def directions(self) -> Directions:
        """The convention that each angle was converted from."""
        return self.data.description.directions


class LoadedGuidance(NamedTuple):
    """A source's runs, with the account of how they were read."""

    guidance: Guidance
    """In radians and "coming from"."""
    quality: Quality
    """Its `start` and `end` are the first and the last valid time."""

    def __repr__(self) -> str:
        return f"<Loaded{repr(self.guidance)[1:-1]}{_in_brief(self.quality)}>"


def _in_brief(quality: Quality) -> str:
    left_out = f"; left out ({_listed(quality.left_out)})" if quality.left_out else ""
    return left_out + "; see quality.notes" * bool(quality.notes)


def require_dataset(loaded: Loaded) -> None:
    """Refuse data that is no use to store or fit. An append or a prediction needs less.

    Args:
        loaded: What a reader or loader returned.

    Raises:
        InputError: A series has no direction, pairs have no row with all four angles, a column
            seems to hold something else, or degrees look like radians.
    """
    if _usable_rows(loaded) == 0:
        raise InputError(f"There is no complete row: {_why_incomplete(loaded)}.")
    for role, reasons in _never_valid(loaded).items():
        # A sensor that was off leaves gaps and fillers. These are signs of the wrong column.
        if max(reasons, key=reasons.__getitem__) in ("unreadable", "out_of_range"):
            raise InputError(
                f"{role}: {_described(role, loaded)} is never valid ({_listed(reasons)}); "
                f"set {role} to a column of directions, or remove this one."
            )
    if loaded.like_radians:
        raise radians_as_degrees()


def require_right_units(loaded: Loaded) -> None:
    """The check for rows to append or to predict from, of which a few may all lie near north.

    Args:
        loaded: What a reader or loader returned.

    Raises:
        InputError: At least 12 rows were taken as degrees, and all lie within ±2π.
    """
    if loaded.like_radians and _usable_rows(loaded) >= TELLING_ROWS:
        raise radians_as_degrees()


def radians_as_degrees() -> InputError:
    return InputError(
        "units: these angles look like radians, since all lie within ±2π, but were taken "
        'as degrees; set units to "radians".'
    )


def _usable_rows(loaded: Loaded) -> int:
    if isinstance(loaded.data, Series):
        return max(int(np.count_nonzero(~np.isnan(angle))) for angle in loaded.data.angles)
    return loaded.quality.rows


def _never_valid(loaded: Loaded) -> dict[str, dict[Reason, int]]:
    return {
        role: reasons
        for role, reasons in loaded.quality.missing.items()
        if loaded.quality.columns[role].direction and sum(reasons.values()) == len(loaded.data)
    }


def _why_incomplete(loaded: Loaded) -> str:
    quality = loaded.quality
    if len(loaded.data) == 0:
        left_out = f" ({_listed(quality.left_out)})" if quality.left_out else ""
        return f"there are no rows of data{left_out}; send some"
    cause = " and ".join(
        f"{_described(role, loaded)} is never valid ({_listed(reasons)})"
        for role, reasons in _never_valid(loaded).items()
    )
    if isinstance(loaded.data, Series):
        return f"{cause or 'there is neither phi nor theta'}; send a direction that was measured"
    return f"{cause or 'the angles are never all valid on one row'}; send rows with all four angles"


def _described(role: str, loaded: Loaded) -> str:
    name = loaded.quality.columns[role].name
    label = loaded.labels.model_dump().get(role, role)
    aliases = [alias for alias in dict.fromkeys((role, label)) if alias != name]
    return f"column {name} ({', '.join(aliases)})" if aliases else f"column {name}"


def _listed(counts: Mapping[Reason, int]) -> str:
    return ", ".join(f"{reason}: {count}" for reason, count in counts.items())
