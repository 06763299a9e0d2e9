"""Give each request an id, then count, time and log it."""

import logging
import random
import re
import time
from functools import cache
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from toruscast_service import logs
from toruscast_service.http.guard import OPEN_PATHS, needs_write_key

_USABLE_ID = re.compile(rb"[\w.-]{1,64}")
_BUCKET_SECONDS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30)
_METHODS = frozenset(HTTPMethod)

log = logging.getLogger(__name__)


class RequestLogger:
    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        requests = Histogram(
            "toruscast_request_seconds",
            "Requests, by how long they took.",
            ("method", "route", "status"),
            buckets=_BUCKET_SECONDS,
            registry=registry,
        )
        self._requests = cache(requests.labels)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 500
        request_id = dict(scope["headers"]).get(b"x-request-id")
        if not (request_id and _USABLE_ID.fullmatch(request_id)):
            request_id = b"%016x" % random.getrandbits(64)
        logs.request_id.set(request_id.decode())

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    (b"x-request-id", request_id),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        try:
            return await self._app(scope, receive, send_with_id)
        finally:
            self._record(scope, status, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        method = scope["method"] if scope["method"] in _METHODS else "other"
        # The route's pattern, never the URL: that could hold anything, even a misplaced key.
        route = getattr(scope.get("route"), "path", "other")
        self._requests(method, route, status).observe(seconds)
        notable = (status >= 400 and route not in OPEN_PATHS) or needs_write_key(method, route)
        level = logging.INFO if notable else logging.DEBUG
        if log.isEnabledFor(level):
            facts = {
                "method": method,
                "route": route,
                "status": status,
                "seconds": round(seconds, 6),
            }
            log.log(level, "%s %s %d", method, route, status, extra=facts)
