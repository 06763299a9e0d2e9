"""The forecasts that a forecaster has issued, and how they did."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Response

from toruscast.circular.angles import Angles
from toruscast.models.options import Lead
from toruscast.plots import ImageFormat, draw_track
from toruscast.plots.labels import duration
from toruscast_service.errors import ConflictError
from toruscast_service.forecasters import track_record
from toruscast_service.forecasters.schemas import RecordedForecasts, Verification
from toruscast_service.forecasters.track_record import TrackRecord
from toruscast_service.http.queries import Signed
from toruscast_service.http.responses import document_response, documented_as, json_response
from toruscast_service.http.services import Using
from toruscast_service.schemas.common import Period, PeriodInUnits
from toruscast_service.schemas.outputs import described, directions_out, only, runs_used, widths_out

router = APIRouter(tags=["forecasters"])


@router.get("/v1/forecasters/{name}/forecasts", response_model=RecordedForecasts)
async def get_recorded_forecasts(
    name: str, services: Using, query: Annotated[PeriodInUnits, Query()]
) -> Response:
    """The forecasts issued from `start` up to `end`; by default, within the last window."""
    record = await services.cache.bypass(track_record.read, name, query.start, query.end)
    issued, units, kept = record.issued, query.units, record.directions
    return json_response(
        {
            "units": units,
            "version": issued["version"],
            "observed_at": issued["time"],
            "valid_time": issued["valid_time"],
            **only(kept, directions_out(Angles(*issued["angles"].T), units)),
            "level": issued["level"],
            "arcs": only(kept, widths_out(Angles(*issued["arcs"].T), units)),
            **runs_used({name: source["run"] for name, source in issued.sources.items()}),
            **described(record.observations.snapshot.labels),
        }
    )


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
