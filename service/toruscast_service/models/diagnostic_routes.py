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
from toruscast.reports import backtest_report, model_report
from toruscast_service.errors import ConflictError
from toruscast_service.forecasters import present_forecast, versions
from toruscast_service.forecasters.forecast_schemas import ForecastRequest
from toruscast_service.forecasters.present_forecast import Gathered
from toruscast_service.http.queries import Signed
from toruscast_service.http.responses import document_response, documented_as
from toruscast_service.http.services import Services, Using
from toruscast_service.jobs import storage as jobs
from toruscast_service.jobs.storage import JOBS
from toruscast_service.models.storage import MODELS
from toruscast_service.storage import snapshots
from toruscast_service.storage.snapshots import Packed

router = APIRouter(tags=["diagnostics"])


@router.get("/v1/models/{model_id}/diagnostics")
async def get_diagnostics(model_id: str, services: Using) -> Diagnostics:
    """Residuals, Watson's test and the branch-cut checks, on the rows that were fitted."""
    return await services.drawing.run(_diagnose, *await _fitted(services, model_id))


@router.get("/v1/models/{model_id}/plots/{kind}.{format}", **documented_as("png", "svg"))
async def get_plot(
    model_id: str, kind: PlotKind, format: ImageFormat, services: Using, signed: Signed = False
) -> Response:
    model, packed = await _fitted(services, model_id)
    image = await services.drawing.run(_draw, model, packed, kind, format, signed)
    return document_response(image, format)


@router.get("/v1/models/{model_id}/report", **documented_as("html"))
async def get_report(model_id: str, services: Using, signed: Signed = False) -> Response:
    """One self-contained page: a verdict, then estimates, diagnostics and plots."""
    model, packed = await _fitted(services, model_id)
    objections = await versions.objections_to(services.store, model_id)
    page = await services.drawing.run(_report, model, packed, objections, signed)
    return document_response(page, "html")


@router.get("/v1/jobs/{job_id}/report", **documented_as("html"))
async def get_backtest_report(job_id: str, services: Using, signed: Signed = False) -> Response:
    """A backtest's scores and plots, as one self-contained page."""
    job = await JOBS.get(services.store, job_id)
    if (job.task.kind, job.ending) != ("backtest", "succeeded"):
        raise ConflictError(
            "Only a backtest that has succeeded has a report here; a fit's is its model's."
        )
    result = await jobs.result_json(services.store, job_id)
    page = await services.drawing.run(_backtest_report, result, job.data.labels, signed)
    return document_response(page, "html")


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


async def _fitted(services: Services, model_id: str) -> tuple[AnyModel, Packed]:
    async def read() -> tuple[AnyModel, Packed]:
        stored = await MODELS.get(services.store, model_id)
        return stored.model, await snapshots.fetch(services.store, stored.data)

    return await services.store.retrying(read)


def _rows(packed: Packed) -> Data | None:
    return packed.unpack() if packed.chunks else None


def _diagnose(model: AnyModel, packed: Packed) -> Diagnostics:
    return diagnose(model, _rows(packed))


def _draw(
    model: AnyModel, packed: Packed, kind: PlotKind, format: ImageFormat, signed: bool
) -> bytes:
    return draw(kind, model, _rows(packed), labels=model.labels, format=format, signed=signed)


def _report(model: AnyModel, packed: Packed, objections: tuple[str, ...], signed: bool) -> str:
    return model_report(model, _rows(packed), objections=objections, signed=signed)


def _backtest_report(result: bytes, labels: Labels, signed: bool) -> str:
    return backtest_report(BacktestResult.model_validate_json(result), labels=labels, signed=signed)
