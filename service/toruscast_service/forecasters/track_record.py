"""A forecaster's recorded forecasts over a period, with the observations that judge them."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from toruscast.data.observations import as_datetime
from toruscast.live import LeadVerification, verify
from toruscast.live.verification import Issued
from toruscast_service.datasets.storage import DATASETS
from toruscast_service.forecasters import forecasts
from toruscast_service.forecasters.schemas import Verification
from toruscast_service.forecasters.storage import FORECASTERS
from toruscast_service.http.cache import Reading
from toruscast_service.http.offload import LIGHT_ROWS
from toruscast_service.storage import snapshots
from toruscast_service.storage.snapshots import Packed

PLOTTED_SPAN = timedelta(days=10)
_MARGIN = timedelta(hours=1)


@dataclass(frozen=True)
class TrackRecord:
    start: datetime | None
    end: datetime | None
    issued: Issued
    observations: Packed

    def by_lead(self) -> list[LeadVerification]:
        return verify(self.issued, self.observations.series())

    def scores(self) -> Verification:
        leads = [lead.summary() for lead in self.by_lead()]
        return Verification(start=self.start, end=self.end, leads=leads)


async def read(
    reading: Reading,
    name: str,
    start: datetime | None = None,
    end: datetime | None = None,
    span: timedelta | None = None,
) -> TrackRecord:
    """Without a start, the period reaches back by `span`, or else by the forecaster's window."""
    forecaster = await reading.get(FORECASTERS, name)
    data = (await reading.get(DATASETS, forecaster.settings.dataset)).data
    if start is None and data.newest is not None:
        last = data.newest if end is None else min(max(end, data.start or end), data.newest)
        start = last - (span or forecaster.settings.window)
    issued = await forecasts.recorded(reading.store, forecaster, start, end)
    verifying = data.with_chunks([])
    if len(issued):
        last_valid = as_datetime(issued["valid_time"].max()) + _MARGIN
        verifying = data.between(as_datetime(issued["time"][0]), last_valid)
    return TrackRecord(start, end, issued, await snapshots.fetch(reading.store, verifying))


async def running_scores(
    reading: Reading, name: str, start: datetime | None = None, end: datetime | None = None
) -> Verification:
    record = await read(reading, name, start, end)
    light = record.observations.snapshot.rows <= LIGHT_ROWS
    return await reading.offload.run(record.scores, light=light)


async def recent(reading: Reading, name: str) -> TrackRecord:
    return await read(reading, name, span=PLOTTED_SPAN)


async def has_recent_forecasts(reading: Reading, name: str) -> bool:
    return len((await recent(reading, name)).issued) > 0
