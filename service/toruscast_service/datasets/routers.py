"""This folder's routers, in the order in which their routes are matched."""

from toruscast_service.datasets import guidance_routes, observation_routes, routes

ROUTERS = (routes.router, observation_routes.router, guidance_routes.router)
