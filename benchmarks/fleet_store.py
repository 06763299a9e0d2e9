"""Fill a store with stations that have run for a year, faster than a year of appends could.

Two stations are generated, fitted and forecast from every hour, by the library's own calls. Each
station of the fleet is one of them turned by an angle of its own, so that no two share any bytes.
"""

import asyncio
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES, Angles, to_radians, wrap
from toruscast.data.examples import EXAMPLE_DELAY, example_guidance, example_series
from toruscast.data.guidance import Guidance
from toruscast.data.observations import Series, as_datetime
from toruscast.features.past import HISTORY
from toruscast.live import ForecastRecords
from toruscast.live.basis import IssueTime
from toruscast.live.issuing import issue
from toruscast.models.fitting import AnyModel, fit_leads
from toruscast.models.options import FitOptions
from toruscast_service.datasets.sources import Source
from toruscast_service.datasets.storage import DATASETS, Dataset, record_key
from toruscast_service.forecasters import recorded, versions
from toruscast_service.forecasters.schemas import ForecasterSettings
from toruscast_service.forecasters.storage import FORECASTERS, Forecaster
from toruscast_service.jobs.storage import Job
from toruscast_service.jobs.tasks import RefitTask
from toruscast_service.settings import Settings
from toruscast_service.storage import chunks, snapshots
from toruscast_service.storage.collection import new_id
from toruscast_service.storage.connection import Store
from toruscast_service.storage.runs import pack_runs
from toruscast_service.storage.snapshots import Snapshot
from toruscast_service.storage.transaction import Transaction

SOURCE = "weather"
ROWS_TO_COME = 2
EARLIER_VERSIONS = 9
WINDOW = timedelta(days=90)

_DAY = np.timedelta64(86_400, "s")


@dataclass(frozen=True)
class Station:
    series: Series
    """With its runs. Its last rows and its last run are not stored, but sent later."""
    models: list[AnyModel]
    records: ForecastRecords

    @property
    def runs(self) -> Guidance:
        return self.series.guidance[SOURCE]

    def turned(self, degrees: float) -> "Station":
        turn, rows = np.radians(degrees), self.records.rows.copy()
        source = self.records.sources[SOURCE].copy()
        for column in (rows["observed"], rows["angles"], source["raw"]):
            column[:] = wrap(column + turn)
        runs = replace(self.runs, angles=turned(self.runs.angles, degrees))
        series = replace(
            self.series, angles=turned(self.series.angles, degrees), guidance={SOURCE: runs}
        )
        return Station(series, self.models, ForecastRecords(rows, {SOURCE: source}))


def turned(angles: Angles, degrees: float) -> Angles:
    return Angles(*to_radians((np.degrees(angles) + degrees).round(6), "degrees"))


def generate(
    leads: list[timedelta], days: int, end: datetime, seed: int, *, guided: bool = True
) -> Station:
    """A station with the forecast of each of its complete hours, by one fit to its last window."""
    weather = example_series(days, seed, end)
    series = replace(weather, guidance={SOURCE: example_guidance(weather, seed)} if guided else {})
    models = fit_leads(series, FitOptions(start=end - WINDOW), leads)
    stored, records = series.take(slice(-ROWS_TO_COME)), []
    times = stored.time[stored.complete]
    for day in np.split(times, np.flatnonzero(np.diff(times.astype("M8[D]"))) + 1):
        since, until = day[0] - np.timedelta64(HISTORY, "s"), day[-1] + 1
        known = {
            name: runs.take((runs.valid >= since) & (runs.known < until))
            for name, runs in series.guidance.items()
        }
        recent = replace(stored.between(since, until), guidance=known)
        for time in day:
            forecast = issue(models, recent, IssueTime(time, ANGLE_NAMES), 0.9)
            records.append(ForecastRecords.of(forecast, known, version=1, level=0.9))
    return Station(series, models, ForecastRecords.joined(records))


def name_of(number: int) -> str:
    return f"station-{number:04}"


def turn_of(number: int) -> float:
    """In degrees."""
    return number * 7 % 3600 / 10


def fill(redis_url: str, like: Dataset, original: Station, numbers: range) -> list[str]:
    """Store these stations, and give their datasets' ids. They are read as `like` was."""

    async def all_of_them() -> list[str]:
        store = Store(Settings(redis_url=redis_url))
        ids = [await _store(store, like, name_of(n), original.turned(turn_of(n))) for n in numbers]
        await store.close()
        return ids

    return asyncio.run(all_of_them())


async def _store(store: Store, like: Dataset, name: str, station: Station) -> str:
    series = station.series.take(slice(-ROWS_TO_COME))
    runs = station.runs.take(station.runs.issued < station.runs.issued[-1])
    rows, (packed_runs, run_chunks) = snapshots.pack(series), pack_runs(runs)
    dataset = like.changed(
        id=new_id(),
        name=name,
        data=rows.snapshot,
        forecasters=(name,),
        guidance={SOURCE: Source(chunks=packed_runs.chunks, delay=EXAMPLE_DELAY)},
    )
    leads = [lead for model in station.models for lead in model.leads]
    settings = ForecasterSettings(
        dataset=dataset.id, leads=leads, schedule="P1D", stale_after="PT6H", window=WINDOW
    )
    forecaster = Forecaster(id=name, settings=settings, datasets=(dataset.id,))

    async def create(transaction: Transaction) -> None:
        DATASETS.put(transaction, dataset, new_chunks=rows.chunks | run_chunks)
        FORECASTERS.put(transaction, forecaster)
        put_records(transaction, record_key(name, dataset.id), station.records)

    async def add_version(transaction: Transaction, data: Snapshot, own: dict[str, bytes]) -> None:
        task = RefitTask(forecaster=name, recipe=forecaster.recipe, dataset_revision=0, choices=0)
        await versions.add(
            transaction, Job(task=task, lane="bulk", data=data), task, station.models, []
        )
        chunks.release(transaction, own)

    async def hold(transaction: Transaction, own: dict[str, bytes]) -> None:
        chunks.retain(transaction, own, own)

    await store.transact(create)
    for days_ago in range(EARLIER_VERSIONS, 0, -1):
        data, own = _window_at(dataset, series, runs, series.time[-1] - days_ago * _DAY)
        await store.transact(hold, own)
        await store.transact(add_version, data, own)
    return dataset.id


def put_records(transaction: Transaction, key: str, records: ForecastRecords) -> None:
    """In the blocks that appends would have made."""
    leads = len(np.unique(records.leads))
    size = recorded.BLOCK_ROWS // leads * leads
    for first in range(0, len(records), size):
        recorded.put(transaction, key, records.take(slice(first, first + size)))


def _window_at(
    dataset: Dataset, series: Series, runs: Guidance, then: np.datetime64
) -> tuple[Snapshot, dict[str, bytes]]:
    """What a re-fit read then. It alone holds the last chunks, which have been rewritten since."""
    end = as_datetime(then)
    data = dataset.data.between(end - WINDOW, end)
    source = dataset.guidance[SOURCE].issued_between(data.start, end)
    tail = snapshots.pack(series.between(np.datetime64(data.chunks[-1].first, "s"), then + 1))
    since = np.datetime64(source.chunks[-1].first, "s")
    last_runs, run_chunks = pack_runs(runs.take((since <= runs.issued) & (runs.issued <= then)))
    data = data.with_chunks([*data.chunks[:-1], *tail.snapshot.chunks])
    source = source.with_chunks([*source.chunks[:-1], *last_runs.chunks])
    return data.with_inputs({SOURCE: source}, {}, data.start, end), tail.chunks | run_chunks
