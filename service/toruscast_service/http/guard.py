"""Who may reach the service at all. Every request passes here before it is routed or read."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from toruscast_service.errors import ForbiddenError, ServiceError
from toruscast_service.http import offload
from toruscast_service.http.keyring import Keyring
from toruscast_service.http.problems import problem_for
from toruscast_service.settings import Settings

OPEN_PATHS = ("/health/live", "/health/ready")
_READING = ("GET", "HEAD")
_ONLY_ASKS = re.compile("/v1/(models/[^/]+/predict|forecasters/[^/]+/forecast)")


def needs_write_key(method: str, path: str) -> bool:
    return method not in _READING and not (method == "POST" and _ONLY_ASKS.fullmatch(path))


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings, keyring: Keyring) -> None:
        self._app = app
        self._keyring = keyring
        self._hosts = frozenset(host.lower() for host in ("localhost", *settings.allowed_hosts))
        self._origins = frozenset(origin.encode() for origin in settings.cors_origins)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            try:
                self._admit(scope, dict(scope["headers"]))
            except ServiceError as refusal:
                app = problem_for(refusal)
        await app(scope, receive, send)

    def _admit(self, scope: Scope, headers: dict[bytes, bytes]) -> None:
        method, path = scope["method"], scope["path"]
        if not _is_ours(headers.get(b"host", b""), self._hosts):
            raise ForbiddenError(
                "Host: the service does not go by this name; add it to TORUSCAST_ALLOWED_HOSTS."
            )
        if headers.get(b"origin") not in self._origins and _from_foreign_page(method, headers):
            raise ForbiddenError(
                "Origin: pages from other sites may not call this service, unless they are "
                "named in TORUSCAST_CORS_ORIGINS."
            )
        if path not in OPEN_PATHS:
            caller = self._keyring.identify(headers.get(b"authorization", b""))
            writes = needs_write_key(method, path)
            if writes and not caller.may_write:
                raise ForbiddenError("Authorization: this key may only read; use a write key.")
            scope["toruscast.caller"] = caller
            offload.begin_request(writes=writes)


def with_cors(app: ASGIApp, origins: Sequence[str]) -> ASGIApp:
    """Let pages from these origins read the answers. They send a key of their own, as `Bearer`."""
    if not origins:
        return app
    return CORSMiddleware(
        app,
        allow_origins=origins,
        allow_methods=("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"),
        allow_headers=("Authorization", "Idempotency-Key", "Prefer", "X-Request-ID"),
        expose_headers=(
            *("Content-Disposition", "Location", "Preference-Applied"),
            *("Retry-After", "X-Request-ID"),
        ),
    )


@lru_cache(maxsize=256)
def _is_ours(host_header: bytes, names: frozenset[str]) -> bool:
    """A foreign page can point a name of its own at us, but it cannot own an address."""
    with suppress(ValueError):
        host = urlsplit(f"//{host_header.decode()}").hostname or ""
        return host in names or bool(ip_address(host))
    return False


def _from_foreign_page(method: str, headers: dict[bytes, bytes]) -> bool:
    origin = headers.get(b"origin")
    if origin is not None and origin.partition(b"://")[2] != headers[b"host"]:
        return True
    # Images, scripts and frames send no Origin. A link that the user follows is harmless.
    follows_link = method in _READING and headers.get(b"sec-fetch-dest") == b"document"
    return headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site") and not follows_link
