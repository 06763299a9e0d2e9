"""Read all that a forecaster's present forecast needs, and work it out."""

from dataclasses import dataclass, replace
from datetime import datetime

from toruscast.data.observations import as_datetime, as_instant, as_times
from toruscast.live import Basis, LatestForecast
from toruscast.models.options import MAX_LEADS
from toruscast_service.datasets.storage import DATASETS, Dataset
from toruscast_service.errors import ConflictError
from toruscast_service.forecasters import forecasts
from toruscast_service.forecasters.forecast_response import PreparedForecast, no_basis, prepared
from toruscast_service.forecasters.forecast_schemas import ForecastRequest
from toruscast_service.forecasters.forecasts import LiveVersion
from toruscast_service.forecasters.storage import FORECASTERS
from toruscast_service.http.cache import TrackedReader
from toruscast_service.schemas.outputs import LIGHT_WORK
from toruscast_service.storage.collection import utc_now
from toruscast_service.storage.snapshots import Packed


@dataclass(frozen=True)
class Gathered:
    """What was read. It can be sent to a helper process."""

    live: LiveVersion
    dataset: Dataset
    basis: Basis
    inputs: Packed
    now: datetime

    def forecast(self, query: ForecastRequest) -> tuple[Basis, LatestForecast]:
        """The basis with its runs and neighbours, and the forecast from it."""
        settings = self.live.forecaster.settings
        basis = replace(self.basis, series=self.inputs.added_to(self.basis.series))
        return basis, LatestForecast.of(
            self.live.models,
            basis,
            query.level or settings.level,
            as_instant(self.now),
            settings.patience(query.max_age),
            as_times(query.valid_time, "valid_time") if query.valid_time else None,
        )


async def gather(reader: TrackedReader, name: str) -> Gathered:
    forecaster = await reader.get(FORECASTERS, name)
    dataset = await reader.get(DATASETS, forecaster.settings.dataset)
    live = await forecasts.live_version(reader.store, forecaster)
    if live is None:
        raise ConflictError(forecaster.reason)
    now = utc_now()
    basis = await forecasts.gather_basis(
        reader.store, reader.offload, dataset.data, live.version.directions, now, {}
    )
    if basis.complete is None:
        raise ConflictError(no_basis(dataset, basis))
    stations = {
        station: (await reader.get(DATASETS, each)).data
        for station, each in live.neighbour_ids.items()
    }
    inputs = await forecasts.gather_inputs(
        reader.store, dataset, stations, basis.complete.time, None, {}
    )
    return Gathered(live, dataset, basis, inputs, now)


async def prepare(reader: TrackedReader, name: str, query: ForecastRequest) -> PreparedForecast:
    gathered = await gather(reader, name)
    rows = len(query.valid_time or gathered.live.leads)
    query.limit(rows)
    work = forecasts.work_of(gathered.live, gathered.basis, gathered.inputs)
    light = forecasts.is_light(work) and query.work(rows) <= LIGHT_WORK and rows <= MAX_LEADS
    answer, changes_at = await reader.offload.run(_work_out, gathered, query, light=light)
    if changes_at is not None:
        reader.expire_at(changes_at)
    return answer


def _work_out(
    gathered: Gathered, query: ForecastRequest
) -> tuple[PreparedForecast, datetime | None]:
    basis, latest = gathered.forecast(query)
    changes_at = None if latest.changes_at is None else as_datetime(latest.changes_at)
    return prepared(gathered.live, gathered.dataset, basis, latest, query), changes_at
