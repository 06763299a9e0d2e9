"""Judge a model or a backtest: diagnostics, plots and reports, all made in helper processes."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Response

from toruscast.data.conventions import Labels
from toruscast.data.observations import Data, as_instant
from toruscast.evaluation.backtest import BacktestResult
from toruscast.evaluation.diagnostics import Diagnostics, diagnose
from toruscast.live import LatestForecast
from toruscast.models.fitting import AnyModel
from toruscast.plots import ImageFormat, PlotKind, draw, draw_forecast
from toruscast.reports import Context, backtest_report, model_report
from toruscast_service.datasets.storage import DATASETS
from toruscast_service.errors import ConflictError
from toruscast_service.forecasters import present_forecast
from toruscast_service.forecasters.forecast_schemas import ForecastRequest
from toruscast_service.forecasters.present_forecast import Gathered
from toruscast_service.forecasters.storage import FORECASTERS
from toruscast_service.http.queries import Signed
from toruscast_service.http.responses import document_response, documented_as
from toruscast_service.http.services import Services, Using
from toruscast_service.jobs import storage as jobs
from toruscast_service.jobs.storage import JOBS
from toruscast_service.jobs.tasks import BacktestTask
from toruscast_service.models.storage import MODELS, StoredModel
from toruscast_service.schemas.common import NAME_PATTERN
from toruscast_service.storage import snapshots
from toruscast_service.storage.snapshots import Packed

router = APIRouter(tags=["diagnostics"])


@router.get("/v1/models/{model_id}/diagnostics")
async def get_diagnostics(model_id: str, services: Using) -> Diagnostics:
    """Residuals, Watson's test and the branch-cut checks, on the rows that were fitted."""
    stored, packed = await _fitted(services, model_id)
    return await services.drawing.run(_diagnose, stored.model, packed)


@router.get("/v1/models/{model_id}/plots/{kind}.{format}", **documented_as("png", "svg"))
async def get_plot(
    model_id: str, kind: PlotKind, format: ImageFormat, services: Using, signed: Signed = False
) -> Response:
    stored, packed = await _fitted(services, model_id)
    image = await services.drawing.run(_draw, stored.model, packed, kind, format, signed)
    return document_response(image, format)


@router.get("/v1/models/{model_id}/report", **documented_as("html"))
async def get_report(model_id: str, services: Using, signed: Signed = False) -> Response:
    """One self-contained page: a verdict, then estimates, diagnostics and plots."""
    stored, packed = await _fitted(services, model_id)
    name = stored.forecaster
    forecaster = await FORECASTERS.find(services.store, name) if name else None
    version = forecaster.version_with(model_id) if forecaster else None
    objections = version.reasons if version and not version.passed else ()
    context = await _context(services, name, stored.dataset, version.version if version else None)
    page = await services.drawing.run(_report, stored.model, packed, objections, signed, context)
    return document_response(page, "html")


@router.get("/v1/jobs/{job_id}/report", **documented_as("html"))
async def get_backtest_report(
    job_id: str,
    services: Using,
    signed: Signed = False,
    station: Annotated[
        str | None,
        Query(pattern=NAME_PATTERN, description="A forecaster for the page to name and link to."),
    ] = None,
) -> Response:
    """A backtest's scores and plots, as one self-contained page."""
    job = await JOBS.get(services.store, job_id)
    if not isinstance(job.task, BacktestTask):
        raise ConflictError("Only a backtest has a report here; a fit's is its model's.")
    if job.ending != "succeeded":
        why = {
            None: "has not ended yet. Try again shortly.",
            "cancelled": "was cancelled, so it has no report; start another.",
        }.get(job.ending, f"failed, so it has no report. {job.error}")
        raise ConflictError(f"This backtest {why}")
    result = await jobs.result_json(services.store, job_id)
    context = await _context(services, station, job.task.dataset)
    page = await services.drawing.run(_backtest_report, result, job.data.labels, signed, context)
    return document_response(page, "html")


async def _context(
    services: Services, station: str | None, dataset_id: str | None, version: int | None = None
) -> Context:
    dataset = await DATASETS.find(services.store, dataset_id) if dataset_id else None
    named = {
        "station": station,
        "version": version,
        "dataset": (dataset and dataset.name) or dataset_id,
    }
    subject = ", ".join(f"{kind} {name}" for kind, name in named.items() if name)
    links = [("All stations", "/"), *([(station, f"/stations/{station}")] if station else [])]
    return Context(subject[:1].upper() + subject[1:], links)


@router.get("/v1/forecasters/{name}/forecast.{format}", **documented_as("png", "svg"))
async def get_forecast_plot(
    name: str,
    format: ImageFormat,
    services: Using,
    signed: Signed = False,
    narrow: Annotated[bool, Query(description="Lay it out for a phone.")] = False,
    stamp: Annotated[
        str | None,
        Query(max_length=100, description="Ignored. A new value makes a browser fetch it again."),
    ] = None,
) -> Response:
    """The present forecast's distribution over lead, with the recent observations and the runs."""
    gathered = await services.cache.bypass(present_forecast.gather, name)
    image = await services.drawing.run(_draw_forecast, gathered, format, signed, narrow)
    return document_response(image, format)


def _draw_forecast(gathered: Gathered, format: ImageFormat, signed: bool, narrow: bool) -> bytes:
    """A forecast that is past `max_age` is left out, as it is of the answer in JSON."""
    basis, latest = gathered.forecast(ForecastRequest())
    now, max_age = as_instant(gathered.now), gathered.live.forecaster.settings.max_age
    complete, survivor = (
        None if each and max_age and now - each.time > np.timedelta64(max_age) else each
        for each in (latest.complete, latest.survivor)
    )
    series = basis.series.renewed(complete.time, now) if complete else basis.series
    return draw_forecast(
        LatestForecast(complete, survivor),
        series,
        labels=gathered.dataset.data.labels,
        signed=signed,
        now=now,
        narrow=narrow,
        format=format,
    )


async def _fitted(services: Services, model_id: str) -> tuple[StoredModel, Packed]:
    async def read() -> tuple[StoredModel, Packed]:
        stored = await MODELS.get(services.store, model_id)
        return stored, await snapshots.fetch(services.store, stored.data)

    return await services.store.retrying(read)


def _rows(packed: Packed) -> Data | None:
    return packed.unpack() if packed.chunks else None


def _diagnose(model: AnyModel, packed: Packed) -> Diagnostics:
    return diagnose(model, _rows(packed))


def _draw(
    model: AnyModel, packed: Packed, kind: PlotKind, format: ImageFormat, signed: bool
) -> bytes:
    return draw(kind, model, _rows(packed), labels=model.labels, format=format, signed=signed)


def _report(
    model: AnyModel, packed: Packed, objections: tuple[str, ...], signed: bool, context: Context
) -> str:
    return model_report(model, _rows(packed), objections=objections, signed=signed, context=context)


def _backtest_report(result: bytes, labels: Labels, signed: bool, context: Context) -> str:
    return backtest_report(
        BacktestResult.model_validate_json(result), labels=labels, signed=signed, context=context
    )
