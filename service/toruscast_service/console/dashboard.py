"""The page at /: every forecaster, at a glance."""

from dataclasses import dataclass
from functools import partial

from fastapi import APIRouter, Response

from toruscast.circular.angles import ANGLE_NAMES, AngleName
from toruscast.data.conventions import UNDESCRIBED
from toruscast.reports import page_environment
from toruscast_service.errors import ConflictError
from toruscast_service.forecasters import present_forecast, track_record
from toruscast_service.forecasters import storage as forecasters
from toruscast_service.forecasters.forecast_schemas import ForecastQuery, ForecastView
from toruscast_service.forecasters.schemas import ForecasterView, Verification
from toruscast_service.forecasters.storage import FORECASTERS
from toruscast_service.http.paging import Paging
from toruscast_service.http.responses import document_response, documented_as
from toruscast_service.http.services import Services, Using
from toruscast_service.schemas.outputs import to_json

router = APIRouter(tags=["forecasters"])


@dataclass(frozen=True)
class _Panel:
    forecaster: ForecasterView
    forecast: ForecastView | None
    refusal: str | None
    verification: Verification
    has_track: bool

    @property
    def directions(self) -> list[AngleName]:
        """Those that have a column: the forecast's, or without one those that have scores."""
        shown = [self.forecast] if self.forecast else [s.scores for s in self.verification.leads]
        return [name for name in ANGLE_NAMES if any(getattr(each, name) for each in shown)]

    @property
    def sources(self) -> list[str]:
        """Those whose raw runs have been scored."""
        scored = (item for lead in self.verification.leads for item in lead.guidance.items())
        return list(dict.fromkeys(name for name, scores in scored if any(scores.both)))

    @property
    def headings(self) -> list[str]:
        labels = (self.forecast or UNDESCRIBED).labels
        return [getattr(labels, name) for name in self.directions]


@router.get("/", **documented_as("html"))
async def dashboard(pager: Paging, services: Using) -> Response:
    """A page with each forecaster's state, latest forecast and recent track record."""
    page = await pager.of(FORECASTERS, partial(_panel, services))
    template = page_environment("toruscast_service").get_template("dashboard.html")
    return document_response(template.render(page=page, limit=pager.limit), "html")


async def _panel(services: Services, name: str) -> _Panel:
    forecast = refusal = None
    try:
        prepared = await services.cache.get(present_forecast.prepare, name, ForecastQuery())
        forecast = ForecastView.model_validate_json(to_json(prepared.as_of_now()))
    except ConflictError as error:
        refusal = str(error)
    return _Panel(
        await forecasters.view(services.store, name),
        forecast,
        refusal,
        await services.scores.get(track_record.running_scores, name),
        await services.scores.get(track_record.has_recent_forecasts, name),
    )
