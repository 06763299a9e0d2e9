"""What a forecast can use besides the station's own rows: weather models' runs, and neighbours."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Annotated, Any, cast

from pydantic import Discriminator, Field, StrictBool, Tag
from typing_extensions import TypeAliasType

from toruscast.circular.angles import Units
from toruscast.data.conventions import COMING_FROM, Directions, Label
from toruscast.data.guidance import MAX_SOURCES, Guidance
from toruscast.data.observations import MAX_NEIGHBOURS, Series
from toruscast.errors import InputError
from toruscast.io import Loaded, load_guidance, require_right_units
from toruscast.models.options import Duration
from toruscast.records import Record
from toruscast_service.schemas.columns import (
    Covariates,
    DirectionColumns,
    SeriesColumns,
    TimeColumn,
)
from toruscast_service.schemas.common import Id, StatedDirections


class GuidanceColumns(DirectionColumns, StatedDirections):
    """A weather model's runs at the station: one entry for each run and valid time."""

    units: Units
    issued: TimeColumn | str | None = None
    """The start of each entry's run, or one time for all. Without it, they are one fresh run."""
    valid: TimeColumn
    """The time that each entry is a forecast for."""
    covariates: Covariates | None = None
    """`wind_speed` in m/s, and `wave_height` in m."""
    delay: Duration | None = None
    """How long after `issued` a run is known, such as `PT6H`. By default the source's own; for a
    source without one, 12 hours, or the run's arrival if that is sooner."""
    hindcast: StrictBool = False
    """These are a hindcast or a reanalysis, with no `issued`. Its scores are upper bounds."""
    timezone: Label | None = None
    """The zone of times without an offset, such as `Europe/Oslo`. By default UTC."""

    def load(
        self,
        arrival: datetime | None = None,
        delay: timedelta | None = None,
        remembered: Directions = COMING_FROM,
    ) -> Guidance:
        """`delay` and `remembered` are the source's own."""
        directions = self.resolve(remembered, self.given)
        return load_guidance(
            self.valid,
            self.phi,
            self.theta,
            self.covariates,
            units=self.units,
            issued=self.issued,
            delay=delay if self.delay is None and not self.hindcast else self.delay,
            hindcast=self.hindcast,
            arrival=arrival,
            phi_direction=directions.phi,
            theta_direction=directions.theta,
            timezone=self.timezone,
        )


def _kind_of_neighbour(given: Any) -> str:
    return "dataset" if isinstance(given, str) else "series"


Neighbour = TypeAliasType(
    "Neighbour",
    Annotated[
        Annotated[Id, Tag("dataset")] | Annotated[SeriesColumns, Tag("series")],
        Discriminator(_kind_of_neighbour),
    ],
)
Sources = Annotated[dict[Label, GuidanceColumns], Field(max_length=MAX_SOURCES)]
Neighbours = Annotated[dict[Label, Neighbour], Field(max_length=MAX_NEIGHBOURS)]


class Inputs(Record):
    guidance: Sources | None = None
    """Weather models' runs, by source. They are added to those of a `dataset`."""
    neighbours: Neighbours | None = None
    """Other stations, by name: each a series, or the id of a dataset."""

    @property
    def has_inputs(self) -> bool:
        return bool(self.guidance or self.neighbours)

    def load_guidance(self, arrival: datetime | None = None) -> dict[str, Guidance]:
        """Runs without an issue time are known from `arrival`, which is by default now."""
        loaded = {}
        for name, columns in (self.guidance or {}).items():
            with inside(f"guidance.{name}"):
                loaded[name] = columns.load(arrival if columns.issued is None else None)
        return loaded

    def load_neighbours(self) -> dict[str, Series]:
        """Those that were sent as a series."""
        sent = sent_neighbours(self.neighbours or {})
        return {name: cast(Series, loaded.data) for name, loaded in sent.items()}


def neighbour_ids(neighbours: Mapping[str, Neighbour] | None) -> dict[str, str]:
    return {name: given for name, given in (neighbours or {}).items() if isinstance(given, str)}


def sent_neighbours(neighbours: Mapping[str, Neighbour]) -> dict[str, Loaded]:
    loaded = {}
    for name, given in neighbours.items():
        if not isinstance(given, str):
            with inside(f"neighbours.{name}"):
                loaded[name] = given.load()
                require_right_units(loaded[name])
    return loaded


@contextmanager
def inside(field: str) -> Iterator[None]:
    """Say which of several tables a refusal is about."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{field}: {error}") from None
