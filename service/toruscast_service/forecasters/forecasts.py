"""What a forecaster needs in order to issue a forecast, and the record of those it issued."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Protocol, TypeVar, TypeVarTuple

import numpy as np
from cachetools import LRUCache

from toruscast.circular.angles import AngleName
from toruscast.data.guidance import Guidance
from toruscast.data.observations import as_datetime, as_instant
from toruscast.features.past import HISTORY
from toruscast.live import Basis, ForecastRecords, choose_basis, encode_record
from toruscast.live.basis import IssueTime
from toruscast.live.issuing import issue
from toruscast.models.fitting import AnyModel
from toruscast.models.track import leads_of
from toruscast_service.datasets import neighbours
from toruscast_service.datasets.storage import Dataset, record_key
from toruscast_service.forecasters.storage import FORECASTERS, Forecaster, KeptVersion
from toruscast_service.models.storage import MODELS, NO_DATA
from toruscast_service.storage import snapshots
from toruscast_service.storage.connection import Store
from toruscast_service.storage.snapshots import Packed, Snapshot
from toruscast_service.storage.transaction import ContendedError, Transaction

T = TypeVar("T")
Args = TypeVarTuple("Args")

# A model's forecast costs as much as looking back over this many rows: half a millisecond.
_OVERHEAD_ROWS = 4000
# Each further lead that shares the model adds this much.
_LEAD_ROWS = 400
# Each source or neighbour costs as much again as this many models.
_INPUT_COST = 3
_LIGHT_WORK = 100_000

# A version's models never change, so they are parsed once. Each is some tens of kilobytes.
_models: LRUCache[str, AnyModel] = LRUCache(4096)


class Runner(Protocol):
    """Where work is done that may be too heavy for the caller's own process."""

    async def run(self, work: Callable[[*Args], T], *args: *Args, light: bool = False) -> T: ...


@dataclass(frozen=True)
class LiveVersion:
    forecaster: Forecaster
    version: KeptVersion
    models: list[AnyModel]

    @property
    def leads(self) -> tuple[timedelta, ...]:
        return tuple(leads_of(self.models))

    @property
    def neighbour_ids(self) -> dict[str, str]:
        """Those of the settings that are still the stations that this version was fitted to."""
        present = self.forecaster.settings.neighbours
        return {
            name: each
            for name, each in self.version.neighbours.items()
            if present.get(name) == each
        }


async def live_version(store: Store, forecaster: Forecaster) -> LiveVersion | None:
    version = forecaster.version(forecaster.live)
    if version is None:
        return None
    return LiveVersion(forecaster, version, [await _model(store, m) for m in version.model_ids])


async def _model(store: Store, model_id: str) -> AnyModel:
    if model_id not in _models:
        stored = await MODELS.find(store, model_id)
        if stored is None:
            # The version has been replaced and freed since the forecaster was read.
            raise ContendedError
        _models[model_id] = stored.model
    return _models[model_id]


async def gather_basis(
    store: Store,
    offload: Runner,
    data: Snapshot,
    directions: tuple[AngleName, ...],
    now: datetime,
    at_hand: dict[str, bytes],
) -> Basis:
    """Read all that can bear on a forecast made at `now`. What is read is added to `at_hand`.

    Stuck values, and rows stamped ahead, can put the basis further back than the newest chunks.
    """
    wanted = tuple(name for name in directions if name in data.measured)
    count = len(data.reaching_back(HISTORY, data.observed_until(wanted)).chunks) or 1
    while True:
        recent = await snapshots.fetch(store, data.with_chunks(data.chunks[-count:]), at_hand)
        at_hand |= recent.chunks
        light = recent.snapshot.rows <= _LIGHT_WORK
        basis = await offload.run(_choose, recent, wanted, now, light=light)
        if count >= len(data.chunks) or _suffices(recent.snapshot, basis, wanted):
            return basis
        count *= 2


def _choose(recent: Packed, directions: tuple[AngleName, ...], now: datetime) -> Basis:
    return choose_basis(recent.series(), directions, as_instant(now))


def _suffices(recent: Snapshot, basis: Basis, wanted: tuple[AngleName, ...]) -> bool:
    if basis.complete is None or basis.directions != wanted or recent.start is None:
        return not wanted
    return recent.start <= as_datetime(basis.complete.time) - HISTORY


async def gather_inputs(
    store: Store,
    dataset: Dataset,
    stations: dict[str, Snapshot],
    start: np.datetime64,
    end: datetime | None,
    at_hand: dict[str, bytes],
) -> Packed:
    """Read the runs and neighbours' rows that bear on forecasts from `start`, for up to `end`."""
    if not (dataset.guidance or stations):
        return Packed(NO_DATA, {})
    inputs = NO_DATA.with_inputs(dataset.guidance, stations, as_datetime(start), end)
    return await snapshots.fetch(store, inputs, at_hand)


def work_of(live: LiveVersion, basis: Basis, inputs: Packed) -> int:
    """In rows looked back over."""
    count = len(inputs.snapshot.guidance) + len(inputs.snapshot.neighbours)
    each_model = len(basis.series) + _OVERHEAD_ROWS * (1 + _INPUT_COST * count)
    return len(live.models) * each_model + len(live.leads) * _LEAD_ROWS + inputs.snapshot.all_rows


def is_light(work: int) -> bool:
    """Whether forecasts take only a few milliseconds."""
    return work <= _LIGHT_WORK


async def record_new(
    transaction: Transaction,
    offload: Runner,
    before: Dataset,
    after: Dataset,
    at_hand: dict[str, bytes],
) -> None:
    """Record the forecasts that have become possible since the append before this one."""
    for directions, versions in (await _live_by_directions(transaction, after)).items():
        gather = partial(
            gather_basis, transaction.store, offload, directions=directions, at_hand=at_hand
        )
        new = await gather(after.data, now=after.appended_at)
        due, newest = new.issue_times, before.data.newest
        # Most appends are later than every row, and so need no look at the earlier basis.
        if newest and any(when.time <= as_instant(newest) for when in due):
            due = new.issue_times_since(await gather(before.data, now=before.appended_at))
        for when in due:
            await _record(transaction, offload, after, versions, new, when, at_hand)


async def record_again(
    transaction: Transaction,
    offload: Runner,
    dataset: Dataset,
    sent: Guidance,
    at_hand: dict[str, bytes],
) -> None:
    """Record the newest forecasts again, if these runs were known by then and reach past them.

    Earlier ones stand, since their outcomes may have been seen.
    """
    for directions, versions in (await _live_by_directions(transaction, dataset)).items():
        basis = await gather_basis(
            transaction.store, offload, dataset.data, directions, dataset.appended_at, at_hand
        )
        for when in basis.issue_times:
            if ((sent.known <= when.time) & (when.time < sent.valid)).any():
                await _record(transaction, offload, dataset, versions, basis, when, at_hand)


async def _live_by_directions(
    transaction: Transaction, dataset: Dataset
) -> dict[tuple[AngleName, ...], list[LiveVersion]]:
    alike: dict[tuple[AngleName, ...], list[LiveVersion]] = {}
    for name in dataset.forecasters:
        forecaster = await FORECASTERS.find(transaction, name)
        if forecaster and (live := await live_version(transaction.store, forecaster)):
            alike.setdefault(live.version.directions, []).append(live)
    return alike


async def _record(
    transaction: Transaction,
    offload: Runner,
    dataset: Dataset,
    versions: list[LiveVersion],
    basis: Basis,
    when: IssueTime,
    at_hand: dict[str, bytes],
) -> None:
    store, prepared = transaction.store, []
    for live in versions:
        stations = await neighbours.rows_of(store, live.neighbour_ids)
        end = as_datetime(when.time) + live.leads[-1]
        prepared.append(
            (live, await gather_inputs(store, dataset, stations, when.time, end, at_hand))
        )
    light = is_light(sum(work_of(live, basis, inputs) for live, inputs in prepared))
    records = await offload.run(_issue_all, prepared, basis, when, dataset.revision, light=light)
    for live, record in zip(versions, records, strict=True):
        seconds = int(when.time.astype(np.int64))
        transaction.write("ZADD", record_key(live.forecaster.id, dataset.id), seconds, record)


def _issue_all(
    prepared: list[tuple[LiveVersion, Packed]], basis: Basis, when: IssueTime, revision: int
) -> list[bytes]:
    """From what was known at the issue time alone, as in a backtest."""
    records = []
    for live, inputs in prepared:
        level, series = live.forecaster.settings.level, inputs.added_to(basis.series)
        forecast = issue(live.models, series, when, level)
        records.append(
            encode_record(
                forecast,
                series.guidance,
                version=live.version.version,
                level=level,
                revision=revision,
            )
        )
    return records


async def recorded(
    store: Store, forecaster: Forecaster, start: datetime | None, end: datetime | None
) -> ForecastRecords:
    """The forecasts issued from `start` up to, but not including, `end`, oldest first."""
    members = await store.command(
        "ZRANGE",
        record_key(forecaster.id, forecaster.settings.dataset),
        "-inf" if start is None else start.timestamp(),
        "+inf" if end is None else f"({end.timestamp()}",
        "BYSCORE",
    )
    return ForecastRecords.decode(members)
