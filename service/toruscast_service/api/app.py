"""Put the HTTP interface together."""

from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from toruscast_service.api.contract import build_contract
from toruscast_service.console import routers as console
from toruscast_service.console.error_pages import error_page
from toruscast_service.datasets import routers as datasets
from toruscast_service.forecasters import forecast_routes
from toruscast_service.forecasters import routers as forecasters
from toruscast_service.http import problems
from toruscast_service.http.buffering import BodyBuffer
from toruscast_service.http.guard import Guard, with_cors
from toruscast_service.http.keyring import Keyring
from toruscast_service.http.queries import KnownQueries
from toruscast_service.http.request_log import RequestLogger
from toruscast_service.http.services import Services
from toruscast_service.http.shortcut import Shortcut
from toruscast_service.jobs import routers as jobs
from toruscast_service.models import prediction_routes
from toruscast_service.models import routers as models
from toruscast_service.monitoring import routers as monitoring
from toruscast_service.webhooks import routers as webhooks

_DESCRIPTION = """Torus-to-torus regression: two angles in, two angles out.

Data travels in columns, with `null` for a missing value. Angles come back in the request's units;
model parameters are always radians. The data in the examples is made up."""

_RESOURCES = (datasets, jobs, models, forecasters, webhooks, console, monitoring)


def create_app(services: Services, keyring: Keyring) -> ASGIApp:
    app = create_routes(lifespan=lambda app: services.running())
    app.state.services = services
    shortcut = Shortcut(app, [*prediction_routes.router.routes, *forecast_routes.router.routes])
    checked = KnownQueries(BodyBuffer(shortcut, services.settings.max_body_size), app.routes)
    guarded = problems.ErrorPages(Guard(checked, services.settings, keyring), error_page)
    return RequestLogger(with_cors(guarded, services.settings.cors_origins), services.metrics)


def create_routes(**options: Any) -> FastAPI:
    app: FastAPI = FastAPIOffline(
        title="Toruscast",
        version=version("toruscast"),
        description=_DESCRIPTION,
        redoc_url=None,
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None},
        routes=[route for each in _RESOURCES for router in each.ROUTERS for route in router.routes],
        **options,
    )
    problems.add_handlers(app)
    app.openapi = cache(lambda: build_contract(app))  # type: ignore[method-assign]
    return app
