"""This folder's routers, in the order in which their routes are matched."""

from toruscast_service.jobs import routes, submission_routes

ROUTERS = (submission_routes.router, routes.router)
