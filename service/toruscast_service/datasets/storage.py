"""Stored datasets: a snapshot that is swapped, whole, at each change."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from pydantic import Field

from toruscast.data.guidance import MAX_SOURCES
from toruscast.data.limits import limit_covariates, limit_guidance, limit_rows
from toruscast.errors import TooLargeError
from toruscast.features.past import HISTORY
from toruscast.io import Quality
from toruscast.io.exports import Place
from toruscast.io.positions import place_of
from toruscast.records import iso_duration
from toruscast_service.datasets.chunk_edits import ChunkEdit
from toruscast_service.datasets.schemas import DatasetView
from toruscast_service.datasets.sources import Source
from toruscast_service.errors import ConflictError, NeededError, NotFoundError
from toruscast_service.schemas.outputs import described
from toruscast_service.storage import tables
from toruscast_service.storage.collection import Collection, Stored, expiry, utc_now
from toruscast_service.storage.keys import key
from toruscast_service.storage.snapshots import Packed, Snapshot
from toruscast_service.storage.transaction import Transaction


class Dataset(Stored):
    name: str | None = None
    longitude: float | None = None
    """The latitude is in `data`, since models use it."""
    data: Snapshot
    covariates: tuple[str, ...]
    quality: Quality
    """How the rows that created it were read."""
    known_feeds: tuple[Quality, ...] = ()
    """The same for each kind of file that feeds it, once that is not just the first."""
    revision: int = 1
    appended_at: datetime = Field(default_factory=utc_now)
    """When rows last came. Those that were stamped after this have had no forecast recorded."""
    forecasters: tuple[str, ...] = ()
    former_forecasters: tuple[str, ...] = ()
    """Those that have moved to another dataset, and left their recorded forecasts here."""
    neighbour_of: tuple[str, ...] = ()
    """The forecasters that use it as a neighbour."""
    guidance: dict[str, Source] = Field(default_factory=dict)
    keep_observations: timedelta | None = None
    keep_runs: timedelta | None = None

    @property
    def chunk_ids(self) -> set[str]:
        return self.data.chunk_ids.union(*(runs.chunk_ids for runs in self.guidance.values()))

    @property
    def feeds(self) -> tuple[Quality, ...]:
        return self.known_feeds or (self.quality,)

    @property
    def all_rows(self) -> int:
        """With those of its runs."""
        return self.data.rows + sum(source.rows for source in self.guidance.values())

    def kept_from(self, span: timedelta | None) -> datetime | None:
        """Counted from the newest observation, so that a silent station loses nothing."""
        return self.data.newest - span if span and self.data.newest else None

    def require_kept_for(self, forecaster: str, window: timedelta) -> None:
        for field in ("keep_observations", "keep_runs"):
            if (kept := getattr(self, field)) and kept < span_needed(window):
                raise NeededError(
                    f"{field}: the forecaster {forecaster} needs its window of "
                    f"{iso_duration(window)} and {HISTORY.days} days more, but the dataset "
                    f"{self.id} would keep {iso_duration(kept)}; lengthen {field}, or shorten "
                    "`window`."
                )

    def source(self, name: str) -> Source:
        if name not in self.guidance:
            raise NotFoundError(
                f"This dataset has no source {name[:80]!r}. Its sources are: "
                f"{', '.join(self.guidance) or 'none'}."
            )
        return self.guidance[name]

    def with_source(self, name: str, source: Source) -> "Dataset":
        changed = source.chunks != self.guidance.get(name, Source()).chunks
        guidance = self.guidance | {name: source}
        if len(guidance) > MAX_SOURCES:
            raise TooLargeError(
                f"A dataset has at most {MAX_SOURCES} sources of guidance; delete one first."
            )
        limit_guidance(source.rows, source.runs)
        return self.changed(guidance=guidance, revision=self.revision + changed)

    def without_source(self, name: str) -> "Dataset":
        gone = self.source(name)
        others = {other: runs for other, runs in self.guidance.items() if runs is not gone}
        return self.changed(guidance=others, revision=self.revision + 1)

    @property
    def place(self) -> Place:
        """What an export says of the station."""
        return {
            "station": _as_label(self.feeds[0].station),
            "station_name": self.name,
            "latitude": self.data.latitude,
            "longitude": self.longitude,
        }

    @property
    def details(self) -> dict[str, Any]:
        """Its name and position, as far as it has them."""
        return _given(name=self.name, latitude=self.data.latitude, longitude=self.longitude)

    def with_details(self, details: Mapping[str, Any]) -> "Dataset":
        """With these fields of `DatasetChanges` changed."""
        own = {name: value for name, value in details.items() if name != "latitude"}
        latitude = details.get("latitude", self.data.latitude)
        if latitude != self.data.latitude:
            own["data"] = self.data.model_copy(update={"latitude": latitude})
            own["revision"] = self.revision + 1
        return self.changed(**own)

    def view(self) -> DatasetView:
        return DatasetView(
            id=self.id,
            **self.details,
            keep_observations=self.keep_observations,
            keep_runs=self.keep_runs,
            shape=self.data.shape,
            rows=self.data.complete_rows,
            measured=self.data.measured,
            revision=self.revision,
            start=self.data.start,
            end=self.data.end,
            covariates=self.covariates,
            quality=self.quality,
            guidance={name: source.view() for name, source in self.guidance.items()},
            forecasters=self.forecasters,
            neighbour_of=self.neighbour_of,
            created_at=self.created_at,
            expires_at=self.expires_at,
            **described(self.data.labels, self.data.directions),
        )


OUTDATED = key("outdated")
"""When the stored forecast and scores of each forecaster stop being true."""


class _Datasets(Collection[Dataset]):
    """Whoever changes a dataset thereby outdates the forecasters that read it."""

    def put(
        self,
        transaction: Transaction,
        record: Dataset,
        *,
        replacing: Dataset | None = None,
        new_chunks: Mapping[str, bytes] | None = None,
    ) -> None:
        super().put(transaction, record, replacing=replacing, new_chunks=new_chunks)
        for name in (*record.forecasters, *record.neighbour_of):
            transaction.write("ZADD", OUTDATED, 0, name)


DATASETS = _Datasets("dataset", Dataset)


def span_needed(window: timedelta) -> timedelta:
    """A re-fit reads the window, and the history that leads up to it."""
    return window + HISTORY


def record_key(name: str, dataset_id: str) -> str:
    """Where the forecasts that a forecaster issued from a dataset are recorded."""
    return key("forecasts", dataset_id, name)


def new(packed: Packed, quality: Quality, ttl: timedelta | None = None) -> Dataset:
    covariates = tables.covariates_in(packed.chunks)
    return Dataset(
        data=packed.snapshot, covariates=covariates, quality=quality, expires_at=expiry(ttl)
    ).with_details(details_of(quality, packed.snapshot.latitude))


def details_of(quality: Quality, latitude: float | None) -> dict[str, Any]:
    """The name and position that came with some rows, as far as any did."""
    return _given(
        name=quality.export.name if quality.export else _as_label(quality.station),
        latitude=latitude,
        longitude=place_of(quality.position, quality.options, quality.notes)[1],
    )


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _as_label(text: str | None) -> str | None:
    return text and re.sub(r"[\x00-\x1f\x7f]", " ", text[:80])


def create(transaction: Transaction, dataset: Dataset, chunks: Mapping[str, bytes]) -> None:
    transaction.needs_room()
    DATASETS.put(transaction, dataset, new_chunks=chunks)


def edited(dataset: Dataset, edit: ChunkEdit) -> Dataset:
    if not edit.successors:
        return dataset
    chunks = [new for old in dataset.data.chunks for new in edit.successors.get(old.id, [old])]
    after = dataset.changed(
        data=dataset.data.with_chunks(chunks),
        covariates=tuple(dict.fromkeys((*dataset.covariates, *tables.covariates_in(edit.chunks)))),
        revision=dataset.revision + bool(edit.counts.added or edit.counts.changed),
    )
    limit_rows(after.data.rows)
    limit_covariates(len(after.covariates))
    return after


async def delete(transaction: Transaction, dataset_id: str) -> None:
    dataset = await DATASETS.get(transaction, dataset_id)
    if dataset.forecasters:
        raise ConflictError(
            f"This dataset is in use by the forecaster {dataset.forecasters[0]}; "
            "delete or change its forecasters first."
        )
    if dataset.neighbour_of:
        raise ConflictError(
            f"This dataset is a neighbour of the forecaster {dataset.neighbour_of[0]}; "
            "take it out of that forecaster's `neighbours` first."
        )
    DATASETS.remove(transaction, dataset)
    for name in dataset.former_forecasters:
        transaction.write("DEL", record_key(name, dataset_id))
