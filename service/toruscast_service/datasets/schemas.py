"""Datasets: creating, appending to and correcting them."""

from datetime import datetime
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from toruscast.circular.angles import AngleName, Units
from toruscast.data.conventions import Described, Label
from toruscast.data.guidance import MAX_SOURCES
from toruscast.data.merging import MergeCounts
from toruscast.io import Quality
from toruscast.models.options import Duration, Span
from toruscast.records import Record, UtcTime, WrittenTime
from toruscast_service.schemas.columns import Column, Covariates, PairColumns, SeriesColumns, Shape
from toruscast_service.schemas.common import (
    NAME_PATTERN,
    Expiring,
    Id,
    Latitude,
    Longitude,
    Period,
    StatedDirections,
)
from toruscast_service.schemas.inputs import GuidanceColumns, Inputs

MAX_CORRECTIONS = 100_000
MAX_APPENDS = 5000

SourceName = Annotated[str, Field(pattern=NAME_PATTERN)]


class DataSource(Record):
    """A request that names its data in exactly one way."""

    sources: ClassVar[tuple[str, ...]] = ("pairs", "series")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(getattr(self, name) is not None for name in self.sources) != 1:
            raise ValueError(f"give exactly one of {', '.join(self.sources)}")
        given = [name for name in Inputs.model_fields if getattr(self, name, None)]
        if given and getattr(self, "pairs", None):
            raise ValueError(f"{given[0]}: pairs have no times to look it up by; send a series")
        return self

    @property
    def columns(self) -> PairColumns | SeriesColumns:
        """The data of a request that carries its own."""
        columns: PairColumns | SeriesColumns = next(
            given for name in ("pairs", "series") if (given := getattr(self, name, None))
        )
        return columns


class Named(Record):
    name: Label | None = None
    """What people call the station. By default what its file does. It need not be unique."""


class DatasetDetails(Named):
    """What can be said of a dataset, beside its rows."""

    latitude: Latitude | None = None
    """In degrees north."""
    longitude: Longitude | None = None
    """In degrees east."""

    @property
    def details(self) -> dict[str, Any]:
        """Those of these three fields that are given."""
        return self.model_dump(include=set(DatasetDetails.model_fields), exclude_none=True)


class DatasetChanges(DatasetDetails):
    """What a PATCH can change. A field that is left out stays, and `null` clears one."""

    keep_observations: Span | None = None
    """Delete observations that are this much older than the newest, such as `P2Y`."""
    keep_runs: Span | None = None
    """Delete runs that were issued this long before the newest observation."""


class Deletion(Period):
    force: bool = False
    """Delete even what a forecaster's window needs."""

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        if self.start and self.end and self.start > self.end:
            raise ValueError("start: it is later than `end`; swap them")
        return self


class RunDeletion(Deletion):
    before: UtcTime | None = None
    """The same as `end`."""


class DatasetRequest(DataSource, DatasetDetails, Expiring):
    pairs: PairColumns | None = None
    series: SeriesColumns | None = None
    guidance: Annotated[dict[SourceName, GuidanceColumns], Field(max_length=MAX_SOURCES)] | None = (
        None
    )
    """Weather models' runs to store with a series, by source."""


class AppendOptions(Record):
    overwrite: bool = False
    """Store the rows even if their station or position differs, or they contradict stored ones."""
    dry_run: bool = False
    """Answer as the append would, but store nothing."""

    def __or__(self, other: "AppendOptions") -> "AppendOptions":
        """What either asks for, as the query and the body each may."""
        return AppendOptions(**{name: on or getattr(other, name) for name, on in self})


class Append(AppendOptions, SeriesColumns):
    """Rows to add to a dataset, as the series alone."""


class AppendRequest(AppendOptions, DatasetRequest):
    """The body that creates a dataset. A name or position only fills a gap; `ttl` is not used."""

    series: SeriesColumns


class RoundEntry(AppendRequest):
    dataset: Id


class Round(Record):
    appends: Annotated[list[RoundEntry], Field(max_length=MAX_APPENDS)]


class Corrections(StatedDirections):
    """New values for rows that exist. `null` retracts a value; a column left out is untouched.

    Later appends never change a corrected value.
    """

    units: Units
    time: Annotated[
        list[WrittenTime], Field(min_length=1, max_length=MAX_CORRECTIONS, fail_fast=True)
    ]
    phi: Column | None = None
    theta: Column | None = None
    covariates: Covariates | None = None
    timezone: Label | None = None
    """The zone of times without an offset, such as `Europe/Oslo`. By default UTC."""

    @model_validator(mode="after")
    def _some_column(self) -> Self:
        if self.phi is None and self.theta is None and not self.covariates:
            raise ValueError("there is nothing to correct; give phi, theta or covariates")
        return self


class SourceView(Record):
    """One source of a dataset's guidance. Its times are `null` once every run has been trimmed."""

    rows: int
    runs: int
    """0 for a hindcast."""
    hindcast: bool
    delay: Duration | None
    """The one last stated. It holds for runs that are sent without one."""
    first_issued: datetime | None
    last_issued: datetime | None
    start: datetime | None
    """The first valid time."""
    end: datetime | None
    quality: Quality | None
    """How its latest files were read, and so how the next will be."""


class StoredRuns(Record):
    """A source's runs, one entry for each run and valid time, oldest first."""

    units: Units
    hindcast: bool
    issued: list[datetime] | None
    """`null` for a hindcast."""
    known: list[datetime] | None
    """From when each entry's run is used."""
    valid: list[datetime]
    phi: list[float | None] | None
    theta: list[float | None] | None
    covariates: dict[str, list[float | None]]


class DatasetView(DatasetChanges, Described):
    """A stored dataset. Its directions are those that it was first given in."""

    id: str
    shape: Shape
    rows: int
    """Rows with every direction that the dataset has."""
    measured: tuple[AngleName, ...]
    """The directions that it has: `phi`, `theta` or both."""
    revision: int
    """Rises whenever a value or a run changes."""
    start: datetime | None
    end: datetime | None
    covariates: tuple[str, ...]
    quality: Quality
    """The account of the rows that created it; in the answer to an append, of the rows sent."""
    guidance: dict[str, SourceView] = Field(default_factory=dict)
    """Its sources, by name."""
    forecasters: tuple[str, ...]
    neighbour_of: tuple[str, ...] = ()
    """The forecasters that use it as a neighbour."""
    created_at: datetime
    expires_at: datetime | None


class EditCounts(MergeCounts):
    expired: int = 0
    """Rows of observations and runs that were deleted, as older than the dataset keeps."""


class Appended(EditCounts):
    dataset: str
    revision: int


class AppendedRound(Record):
    appends: list[Appended]
    """In the order of sending."""


class EditedDataset(EditCounts, DatasetView):
    """A dataset, and what became of the rows just sent to it."""
