"""This folder's routers, in the order in which their routes are matched."""

from toruscast_service.monitoring import health, metrics

ROUTERS = (health.router, metrics.router)
