"""Pieces that several resources share."""

from collections.abc import Collection
from typing import Annotated, Generic, Literal, TypeVar

import numpy as np
from pydantic import AfterValidator, Field

from toruscast.circular.angles import AngleName, Mask, Units
from toruscast.data.conventions import Direction, Directions, resolve_directions
from toruscast.data.observations import Times, as_instant
from toruscast.io.positions import degrees_east
from toruscast.models.options import Span
from toruscast.records import Number, Record, UtcTime

T = TypeVar("T")

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
Id = Annotated[str, Field(min_length=1, max_length=100)]
Latitude = Annotated[Number, Field(ge=-90, le=90)]
Longitude = Annotated[Number, Field(ge=-180, le=360), AfterValidator(degrees_east)]
AnswerFormat = Annotated[
    Literal["json", "csv", "parquet", "netcdf"] | None,
    Field(description="By default what the Accept header asks for, or else JSON."),
]


class Expiring(Record):
    ttl: Span | None = None
    """Delete what this creates after so long, such as `P7D`. By default it is kept."""


class StatedDirections(Record):
    phi_direction: Direction | None = None
    """Whether phi is where it comes `from` (the default) or where it goes `to`."""
    theta_direction: Direction | None = None
    """The same for theta."""

    def resolve(self, remembered: Directions, sent: Collection[AngleName]) -> Directions:
        """The request's convention, which it must state for what its dataset got as `to`."""
        phi = self.phi_direction or (None if "phi" in sent else remembered.phi)
        theta = self.theta_direction or (None if "theta" in sent else remembered.theta)
        return resolve_directions(phi, theta, remembered)


class Period(Record):
    """The query of a route that reads a stretch of time."""

    start: UtcTime | None = None
    end: UtcTime | None = None
    """Up to, but not including, this time."""

    def holds(self, times: Times) -> Mask:
        """Which of these times lie in the period."""
        inside = np.ones(len(times), dtype=bool)
        if self.start:
            inside &= times >= as_instant(self.start)
        if self.end:
            inside &= times < as_instant(self.end)
        return inside


class PeriodInUnits(Period):
    units: Units = "degrees"


class TableQuery(Record):
    """The query of a route that answers a table."""

    format: AnswerFormat = None


class PeriodTable(TableQuery, PeriodInUnits):
    pass


class Page(Record, Generic[T]):
    items: list[T]
    next_cursor: str | None
    """Pass it as `cursor` for the next page. None on the last."""


class Fault(Record):
    field: str | None
    """Such as `series.phi[3]`. `null` where the fault lies in no one field."""
    detail: str
    """The cause and the remedy."""
    type: str | None = Field(None, exclude_if=lambda type: type is None)
    """For one of many appends, the type of the problem that it would have been alone."""


class Problem(Record):
    """An error, as RFC 9457 lays it out."""

    type: str
    """Stable, and so for programs to go by, such as `urn:toruscast:problem:other-data`."""
    title: str
    status: int
    detail: str
    """The field or row, the cause and the remedy."""
    errors: list[Fault] = Field(default_factory=list)
    """Each fault in the input, up to 100, or each append that was refused."""


class Health(Record):
    status: str
    workers: dict[str, int] | None = None
    """How many workers are alive in each lane."""
