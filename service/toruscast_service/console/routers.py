"""This folder's routers, in the order in which their routes are matched."""

from toruscast_service.console import adding, fleet, station

ROUTERS = (fleet.router, station.router, adding.router)
