"""This folder's routers, in the order in which their routes are matched."""

from toruscast_service.datasets import guidance_routes, observation_routes, round_routes, routes

ROUTERS = (routes.router, observation_routes.router, round_routes.router, guidance_routes.router)
