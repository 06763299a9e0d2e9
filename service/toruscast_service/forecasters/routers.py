"""This folder's routers, in the order in which their routes are matched."""

from toruscast_service.forecasters import fleet_routes, forecast_routes, routes, verification_routes

ROUTERS = (routes.router, forecast_routes.router, verification_routes.router, fleet_routes.router)
