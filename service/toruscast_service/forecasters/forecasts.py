"""What a forecaster needs in order to issue a forecast, and the record of those it issued."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from toruscast.data.observations import as_datetime
from toruscast.live import ISSUED, LatestForecast, latest_forecast, tabulate
from toruscast.live.verification import Issued
from toruscast.models.fitting import AnyModel
from toruscast.models.model import HISTORY
from toruscast_service.datasets.storage import Dataset, record_key
from toruscast_service.forecasters.schemas import Version
from toruscast_service.forecasters.storage import Forecaster
from toruscast_service.models.storage import MODELS
from toruscast_service.storage import snapshots
from toruscast_service.storage.connection import Store
from toruscast_service.storage.snapshots import Packed, Snapshot
from toruscast_service.storage.transaction import ContendedError, Transaction

News = tuple[str, Issued]
"""A forecaster's name, and its forecast from one observation."""

# Forecasting one lead costs as much as looking back over this many rows: half a millisecond.
_OVERHEAD_ROWS = 4000
_LIGHT_WORK = 100_000


@dataclass(frozen=True)
class LiveVersion:
    forecaster: Forecaster
    version: Version
    models: list[AnyModel]

    def latest_forecast(self, recent: Packed, level: float | None = None) -> LatestForecast:
        return latest_forecast(
            self.models, recent.series(), level=level or self.forecaster.settings.level
        )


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


async def recent_rows(
    store: Store, data: Snapshot, at_hand: dict[str, bytes] | None = None
) -> Packed:
    """All the rows that can bear on the next forecast."""
    recent = data.reaching_back(HISTORY, data.newest_complete or data.newest)
    return await snapshots.fetch(store, recent, at_hand)


def is_light(versions: list[LiveVersion], recent: Packed) -> bool:
    """Whether these forecasts take only a few milliseconds."""
    leads = sum(len(live.models) for live in versions)
    return leads * (recent.snapshot.rows + _OVERHEAD_ROWS) <= _LIGHT_WORK


def brings_news(before: Dataset, after: Dataset) -> bool:
    """Whether an append has brought a newer observation, or completed a newer row."""
    return any(
        _is_newer(getattr(after.data, mark), getattr(before.data, mark))
        for mark in ("newest", "newest_complete")
    )


def issue_all(versions: list[LiveVersion], recent: Packed, before: Snapshot) -> list[News]:
    """The forecasts that the newest rows call for. An angle that comes early has one of its own."""
    issued = []
    for live in versions:
        now = live.latest_forecast(recent)
        for issue, last in ((now.survivor, before.newest), (now.complete, before.newest_complete)):
            if issue is not None and _is_newer(as_datetime(issue.time), last):
                number, level = live.version.version, live.forecaster.settings.level
                issued.append((live.forecaster.id, tabulate(issue, version=number, level=level)))
    return issued


def _is_newer(time: datetime | None, than: datetime | None) -> bool:
    return time is not None and (than is None or time > than)


def record(transaction: Transaction, dataset_id: str, issued: list[News]) -> None:
    for name, rows in issued:
        seconds = int(rows["time"][0].astype(np.int64))
        transaction.write("ZADD", record_key(name, dataset_id), seconds, rows.tobytes())


async def recorded(
    store: Store, forecaster: Forecaster, start: datetime | None, end: datetime | None
) -> Issued:
    """The forecasts issued from `start` up to, but not including, `end`, oldest first."""
    members = await store.command(
        "ZRANGE",
        record_key(forecaster.id, forecaster.settings.dataset),
        "-inf" if start is None else start.timestamp(),
        "+inf" if end is None else f"({end.timestamp()}",
        "BYSCORE",
    )
    return np.frombuffer(b"".join(members), ISSUED)
