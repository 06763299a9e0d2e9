"""A forecaster's recorded forecasts over a period, with the observations that judge them."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES, AngleName
from toruscast.data.observations import as_datetime
from toruscast.data.stuck_sensors import STUCK_HOURS
from toruscast.live import ForecastRecords, LeadVerification, verify
from toruscast_service.datasets.storage import DATASETS
from toruscast_service.forecasters import forecasts
from toruscast_service.forecasters.schemas import Verification
from toruscast_service.forecasters.storage import FORECASTERS
from toruscast_service.http.cache import TrackedReader
from toruscast_service.http.offload import LIGHT_ROWS
from toruscast_service.storage import snapshots
from toruscast_service.storage.snapshots import Packed

PLOTTED_SPAN = timedelta(days=10)
# Enough to tell that a run at either end of the period is stuck.
_MARGIN = timedelta(hours=STUCK_HOURS + 1)


@dataclass(frozen=True)
class TrackRecord:
    start: datetime | None
    end: datetime | None
    issued: ForecastRecords
    directions: tuple[AngleName, ...]
    """Those that the live version forecasts, or that some of these forecasts have."""
    observations: Packed

    def by_lead(self) -> list[LeadVerification]:
        return verify(self.issued, self.observations.series())

    def scores(self) -> Verification:
        leads = [lead.summary() for lead in self.by_lead()]
        return Verification(start=self.start, end=self.end, leads=leads)


async def read(
    reader: TrackedReader,
    name: str,
    start: datetime | None = None,
    end: datetime | None = None,
    span: timedelta | None = None,
) -> TrackRecord:
    """Without a start, the period reaches back by `span`, or else by the forecaster's window."""
    forecaster = await reader.get(FORECASTERS, name)
    data = (await reader.get(DATASETS, forecaster.settings.dataset)).data
    if start is None and data.newest is not None:
        last = data.newest if end is None else min(max(end, data.start or end), data.newest)
        start = last - (span or forecaster.settings.window)
    issued = await forecasts.recorded(reader.store, forecaster, start, end)
    verifying = data.with_chunks([])
    if len(issued):
        last_valid = as_datetime(issued["valid_time"].max()) + _MARGIN
        verifying = data.between(as_datetime(issued["time"][0]) - _MARGIN, last_valid)
    live = forecaster.version(forecaster.live)
    directions = tuple(
        name
        for name, angles in zip(ANGLE_NAMES, issued["angles"].T, strict=True)
        if (name in data.measured and (live is None or name in live.directions))
        or not np.isnan(angles).all()
    )
    observations = await snapshots.fetch(reader.store, verifying)
    return TrackRecord(start, end, issued, directions, observations)


async def running_scores(
    reader: TrackedReader, name: str, start: datetime | None = None, end: datetime | None = None
) -> Verification:
    record = await read(reader, name, start, end)
    light = record.observations.snapshot.rows <= LIGHT_ROWS
    return await reader.offload.run(record.scores, light=light)


async def recent(reader: TrackedReader, name: str) -> TrackRecord:
    return await read(reader, name, span=PLOTTED_SPAN)


async def has_recent_forecasts(reader: TrackedReader, name: str) -> bool:
    return len((await recent(reader, name)).issued) > 0
