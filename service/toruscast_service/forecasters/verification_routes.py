"""The forecasts that a forecaster has issued, and how they did."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from toruscast.errors import InputError
from toruscast.models.options import Lead
from toruscast.plots import ImageFormat, draw_track
from toruscast.records import duration
from toruscast_service.errors import ConflictError
from toruscast_service.forecasters import retention, track_record
from toruscast_service.forecasters.schemas import RecordedForecasts, Verification
from toruscast_service.forecasters.track_record import TrackRecord
from toruscast_service.http.queries import Signed
from toruscast_service.http.responses import document_response, documented_as, json_response
from toruscast_service.http.services import Using
from toruscast_service.http.tables import TABLES, limit_export, table_format, table_response
from toruscast_service.schemas.common import Period, PeriodTable

router = APIRouter(tags=["forecasters"])


@router.get("/v1/forecasters/{name}/forecasts", response_model=RecordedForecasts, responses=TABLES)
async def get_recorded_forecasts(
    name: str, request: Request, services: Using, query: Annotated[PeriodTable, Query()]
) -> Response:
    """The forecasts issued from `start` up to `end`; by default, within the last window.

    A file also has each one's lead, outcome and error.
    """
    record = await services.cache.bypass(track_record.read, name, query.start, query.end)
    if wanted := table_format(request):
        limit_export(record.rows)
        file_name = f"{name}-forecasts"
        return await table_response(services, wanted, file_name, record.as_table, query.units)
    text = await services.offload.run(record.as_json, query.units, light=record.is_light)
    return json_response(text)


@router.delete("/v1/forecasters/{name}/forecasts", status_code=204)
async def delete_recorded_forecasts(
    name: str, services: Using, query: Annotated[Period, Query()]
) -> None:
    """Delete the forecasts issued from `start` up to `end`. It works however full the store is."""
    if query.start is None and query.end is None:
        raise InputError("end: name the period to delete, with `start`, `end` or both.")
    await services.store.transact(retention.delete, name, query.start, query.end)


@router.get("/v1/forecasters/{name}/verification")
async def get_verification(
    name: str, services: Using, query: Annotated[Period, Query()]
) -> Verification:
    """Error, skill and coverage of the same forecasts, against the observations as they are now."""
    return await services.cache.bypass(track_record.running_scores, name, query.start, query.end)


@router.get("/v1/forecasters/{name}/track.{format}", **documented_as("png", "svg"))
async def get_track(
    name: str,
    format: ImageFormat,
    services: Using,
    lead: Lead | None = None,
    signed: Signed = False,
) -> Response:
    """The last ten days' forecasts against observations, at `lead` or else the shortest."""
    record = await services.cache.bypass(track_record.recent, name)
    image = await services.drawing.run(_draw, record, lead, format, signed)
    return document_response(image, format)


def _draw(record: TrackRecord, lead: timedelta | None, format: ImageFormat, signed: bool) -> bytes:
    track = next((track for track in record.by_lead() if lead in (None, track.lead)), None)
    if track is None:
        raise ConflictError(
            "No forecast at this lead has been recorded lately; appends record them."
        )
    return draw_track(
        track.valid_time,
        track.outcome,
        track.forecast,
        track.arcs,
        labels=record.observations.snapshot.labels,
        format=format,
        signed=signed,
        level=float(record.issued["level"][-1]),
        title=f"Forecasts made {duration(track.lead)} ahead, against observations",
    )
