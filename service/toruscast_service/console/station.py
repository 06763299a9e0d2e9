"""A station's own page: its forecast, the chance of a sector, its skill, versions and data."""

from datetime import datetime, timedelta
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Query, Response
from pydantic import Field

from toruscast.circular.angles import AngleName
from toruscast.errors import InputError
from toruscast.evaluation.backtest import BacktestOptions
from toruscast.models.options import ModelOptions
from toruscast.records import Record
from toruscast_service.console import outlook, scores
from toruscast_service.console.conditions import conditions_of
from toruscast_service.console.pages import page
from toruscast_service.console.visit import Visiting
from toruscast_service.datasets.storage import DATASETS, Dataset
from toruscast_service.errors import NotFoundError
from toruscast_service.forecasters import present_forecast
from toruscast_service.forecasters import status as statuses
from toruscast_service.forecasters import storage as forecasters
from toruscast_service.forecasters.forecast_schemas import ForecastRequest
from toruscast_service.forecasters.schemas import ForecasterView
from toruscast_service.http.services import Services, Using
from toruscast_service.jobs import storage as jobs
from toruscast_service.jobs.schemas import BacktestRequest, JobSummary
from toruscast_service.schemas.messages import parse
from toruscast_service.schemas.outputs import to_json
from toruscast_service.storage.collection import utc_now

router = APIRouter(include_in_schema=False)

_HOURS_AHEAD = (1, 3, 6, 9, 12, 18, 24, 36, 48, 72, 96, 120)
_BACKTEST_HOURS = (6, 12, 24, 48)
_BACKTEST_PERIOD = timedelta(days=365)

Bearing = Annotated[float, Field(ge=0, le=360)]


class SectorQuery(Record):
    direction: AngleName | None = None
    start: Bearing | None = None
    end: Bearing | None = None


class _Chances(NamedTuple):
    by_time: dict[datetime, float]
    highlights: list[datetime]
    refusal: str = ""


@router.get("/stations/{name}")
async def station_page(
    name: str, sector: Annotated[SectorQuery, Query()], services: Using, visit: Visiting
) -> Response:
    found = await statuses.read(services.store, [name], offload=services.offload, patience=None)
    if not found:
        raise NotFoundError(f"There is no station called “{name[:80]}”. It may have been removed.")
    (status,), now = found, utc_now()
    forecaster = await forecasters.view(services.store, name)
    dataset = await DATASETS.get(services.store, forecaster.dataset)
    live = next((each for each in forecaster.versions if each.version == forecaster.version), None)
    forecast = outlook.view_of(status.forecast) if status.forecast else None
    # A forecast whose times have all passed, as from an old file, is shown whole and marked so.
    has_passed = bool(status.forecast and outlook.reach(status.forecast) <= now)
    since = now
    if forecast and has_passed:
        since = forecast.survivor.observed_at if forecast.survivor else forecast.issued_at
    coming = outlook.coming(forecast, since) if forecast else []
    refits = await _summaries(services, [forecaster.refit_job] if forecaster.refit_job else [])
    return page(
        "station.html",
        visit=visit,
        status=status,
        conditions=conditions_of(status, now),
        forecaster=forecaster,
        dataset=dataset,
        observed=outlook.observed(status, now),
        forecast=forecast,
        has_passed=has_passed,
        since=since,
        coming=coming,
        highlights=outlook.highlights(coming, since, _HOURS_AHEAD),
        # The picture marks the present, so it is drawn again every five minutes.
        picture_stamp=f"{status.version}-{dataset.revision}-{now.timestamp() // 300:.0f}",
        sector=sector,
        chances=await _chances(services, name, sector, since) if coming else None,
        issued_scores=scores.of_issued(status.scores),
        held_out_scores=scores.of_held_out(live) if live else {},
        rests_on_hindcast=bool(live and any(fit.upper_bound for fit in live.fits)),
        refit=next((job for job in refits if not job.ended), None),
        backtest=_backtest_request(forecaster, dataset),
        backtests=await _summaries(services, await jobs.backtests_of(services.store, dataset.id)),
    )


async def _chances(
    services: Services, name: str, sector: SectorQuery, since: datetime
) -> _Chances | None:
    if sector.direction is None or sector.start is None or sector.end is None:
        return None
    try:
        asked = {"events": [{sector.direction: [sector.start, sector.end]}]}
        query = parse(ForecastRequest, to_json(asked))
        prepared = await services.cache.get(present_forecast.prepare, name, query)
    except InputError as refusal:
        return _Chances({}, [], str(refusal))
    forecast = outlook.view_of(prepared.as_of_now())
    alone = forecast.survivor
    track = alone if alone and alone.angle == sector.direction else forecast
    (probabilities,) = track.events or ([None] * len(track.valid_time),)
    pairs = zip(track.valid_time, probabilities, strict=True)
    by_time = {time: each for time, each in pairs if time > since and each is not None}
    times = list(by_time)
    main = outlook.nearest([time - since for time in times], _HOURS_AHEAD)
    return _Chances(by_time, [times[index] for index in main])


async def _summaries(services: Services, job_ids: list[str]) -> list[JobSummary]:
    """Without the jobs that have been forgotten."""
    found = []
    for job_id in job_ids:
        try:
            found.append(await jobs.summary(services.store, job_id))
        except NotFoundError:
            continue
    return found


def _backtest_request(forecaster: ForecasterView, dataset: Dataset) -> dict[str, Any]:
    """The forecaster's own settings at its main leads, scaled down to a short history."""
    start, end = dataset.data.start, dataset.data.end
    history = end - start if start and end else timedelta()
    day = timedelta(days=1)
    window = min(forecaster.window, max(history // 2 // day * day, day))
    request = BacktestRequest(
        **dict(forecaster.narrowed(ModelOptions)) | {"bootstrap": BacktestOptions().bootstrap},
        dataset=dataset.id,
        neighbours=forecaster.neighbours or None,
        leads=[forecaster.leads[i] for i in outlook.nearest(forecaster.leads, _BACKTEST_HOURS)],
        level=forecaster.level,
        window=window,
        step=min(BacktestOptions().step, max(window // 3, day)),
        start=end - _BACKTEST_PERIOD if end and history > window + _BACKTEST_PERIOD else None,
    )
    return request.model_dump(mode="json", exclude_defaults=True)
