"""The whole service on one host."""

import logging
import socket
from contextlib import ExitStack
from pathlib import Path

from toruscast_service.errors import StartupError
from toruscast_service.hosting.own_redis import own_redis
from toruscast_service.hosting.supervisor import Child, role, supervise
from toruscast_service.settings import Settings
from toruscast_service.storage.broker import LANES

log = logging.getLogger(__name__)


def serve(settings: Settings, host: str, port: int, data_dir: Path) -> int:
    with ExitStack() as stack:
        redis, environment = [], {}
        if settings.redis_url is None:
            child, url = stack.enter_context(own_redis(settings, data_dir))
            redis, environment = [child], {"TORUSCAST_REDIS_URL": url}
        require_free_port(host, port)
        log.info("Serving on http://%s:%d; the routes are at /docs", host, port)
        api = role("api", "--host", host, "--port", str(port), environment=environment)
        scheduler = role("scheduler", environment=environment)
        return supervise(redis, [api, scheduler, *workers(environment)])


def workers(environment: dict[str, str] | None = None) -> list[Child]:
    return [role("worker", "--lane", lane, environment=environment) for lane in LANES]


def require_free_port(host: str, port: int) -> None:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise StartupError(f"Cannot listen: {error.strerror}; choose another --port.") from None
