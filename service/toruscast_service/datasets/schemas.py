"""Datasets: creating, appending to and correcting them."""

from datetime import datetime
from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from toruscast.circular.angles import AngleName, Units
from toruscast.data.conventions import Described, Label
from toruscast.data.merging import MergeCounts
from toruscast.io import Quality
from toruscast.records import Record, WrittenTime
from toruscast_service.schemas.columns import Column, Covariates, PairColumns, SeriesColumns, Shape
from toruscast_service.schemas.common import Expiring, StatedDirections

MAX_CORRECTIONS = 100_000


class DataSource(Record):
    """A request that names its data in exactly one way."""

    sources: ClassVar[tuple[str, ...]] = ("pairs", "series")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(getattr(self, name) is not None for name in self.sources) != 1:
            raise ValueError(f"give exactly one of {', '.join(self.sources)}")
        return self

    @property
    def columns(self) -> PairColumns | SeriesColumns:
        """The data of a request that carries its own."""
        columns: PairColumns | SeriesColumns = next(
            given for name in ("pairs", "series") if (given := getattr(self, name, None))
        )
        return columns


class DatasetRequest(DataSource, Expiring):
    pairs: PairColumns | None = None
    series: SeriesColumns | None = None


class AppendOptions(Record):
    overwrite: bool = False
    """Store the rows even if their station or position differs, or they contradict stored ones."""
    dry_run: bool = False
    """Answer as the append would, but store nothing."""

    def __or__(self, other: "AppendOptions") -> "AppendOptions":
        """What either asks for, as the query and the body each may."""
        return AppendOptions(**{name: on or getattr(other, name) for name, on in self})


class Append(AppendOptions, SeriesColumns):
    """Rows to add to a dataset."""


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


class DatasetView(Described):
    """A stored dataset. Its directions are those that it was first given in."""

    id: str
    shape: Shape
    rows: int
    """Rows with every direction that the dataset has."""
    measured: tuple[AngleName, ...]
    """The directions that it has: `phi`, `theta` or both."""
    revision: int
    """Rises whenever a value changes."""
    start: datetime | None
    end: datetime | None
    covariates: tuple[str, ...]
    quality: Quality
    """The account of the rows that created it; in the answer to an append, of the rows sent."""
    forecasters: tuple[str, ...]
    created_at: datetime
    expires_at: datetime | None


class EditedDataset(MergeCounts, DatasetView):
    """A dataset, and what became of the rows just sent to it."""
