"""This folder's routers, in the order in which their routes are matched."""

from toruscast_service.console import dashboard

ROUTERS = (dashboard.router,)
