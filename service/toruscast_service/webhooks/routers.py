"""This folder's routers, in the order in which their routes are matched."""

from toruscast_service.webhooks import routes

ROUTERS = (routes.router,)
