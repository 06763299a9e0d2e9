"""This folder's routers, in the order in which their routes are matched."""

from toruscast_service.models import diagnostic_routes, prediction_routes, routes

ROUTERS = (routes.router, prediction_routes.router, diagnostic_routes.router)
