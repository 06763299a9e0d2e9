"""What a forecaster needs in order to issue a forecast, and the record of those it issued."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial

import numpy as np

from toruscast.circular.angles import AngleName
from toruscast.data.observations import as_datetime, as_instant
from toruscast.live import FORECAST_RECORD, Basis, choose_basis, tabulate
from toruscast.live.basis import IssueTime
from toruscast.live.issuing import issue
from toruscast.live.verification import ForecastRecords
from toruscast.models.fitting import AnyModel
from toruscast.models.model import HISTORY
from toruscast_service.datasets.storage import Dataset, record_key
from toruscast_service.forecasters.schemas import Version
from toruscast_service.forecasters.storage import FORECASTERS, Forecaster
from toruscast_service.http.offload import Offload
from toruscast_service.models.storage import MODELS
from toruscast_service.storage import snapshots
from toruscast_service.storage.connection import Store
from toruscast_service.storage.snapshots import Packed, Snapshot
from toruscast_service.storage.transaction import ContendedError, Transaction

# Forecasting one lead costs as much as looking back over this many rows: half a millisecond.
_OVERHEAD_ROWS = 4000
_LIGHT_WORK = 100_000


@dataclass(frozen=True)
class LiveVersion:
    forecaster: Forecaster
    version: Version
    models: list[AnyModel]


async def live_version(store: Store, forecaster: Forecaster) -> LiveVersion | None:
    version = forecaster.version(forecaster.live)
    if version is None:
        return None
    models = []
    for fit in version.fits:
        stored = await MODELS.find(store, fit.model_id)
        if stored is None:
            # The version has been replaced and freed since the forecaster was read.
            raise ContendedError
        models.append(stored.model)
    return LiveVersion(forecaster, version, models)


async def gather_basis(
    store: Store,
    offload: Offload,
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


def is_light(leads: int, basis: Basis) -> bool:
    """Whether these forecasts take only a few milliseconds."""
    return leads * (len(basis.series) + _OVERHEAD_ROWS) <= _LIGHT_WORK


async def record_new(
    transaction: Transaction,
    offload: Offload,
    before: Dataset,
    after: Dataset,
    at_hand: dict[str, bytes],
) -> None:
    """Record the forecasts that have become possible since the append before this one."""
    store, alike = transaction.store, dict[tuple[AngleName, ...], list[LiveVersion]]()
    for name in after.forecasters:
        forecaster = await FORECASTERS.find(transaction, name)
        if forecaster and (live := await live_version(store, forecaster)):
            alike.setdefault(live.version.directions, []).append(live)
    for directions, versions in alike.items():
        gather = partial(gather_basis, store, offload, directions=directions, at_hand=at_hand)
        new = await gather(after.data, now=after.appended_at)
        due, newest = new.issue_times, before.data.newest
        # Most appends are later than every row, and so need no look at the earlier basis.
        if newest and any(when.time <= as_instant(newest) for when in due):
            due = new.issue_times_since(await gather(before.data, now=before.appended_at))
        light = is_light(sum(len(live.models) for live in versions), new)
        for when in due:
            issued = await offload.run(_issue_all, versions, new, when, light=light)
            for name, rows in issued.items():
                seconds = int(when.time.astype(np.int64))
                transaction.write("ZADD", record_key(name, after.id), seconds, rows.tobytes())


def _issue_all(
    versions: list[LiveVersion], basis: Basis, when: IssueTime
) -> dict[str, ForecastRecords]:
    issued = {}
    for live in versions:
        level = live.forecaster.settings.level
        forecast = issue(live.models, basis.series, when, level)
        issued[live.forecaster.id] = tabulate(forecast, version=live.version.version, level=level)
    return issued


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
    return np.frombuffer(b"".join(members), FORECAST_RECORD)
