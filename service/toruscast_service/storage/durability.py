"""Refuse a Redis that would break the promise that what was accepted is kept."""

import logging
import time

from redis import AuthenticationError, Redis, RedisError
from redis.backoff import NoBackoff
from redis.exceptions import NoPermissionError
from redis.retry import Retry

from toruscast_service.errors import StartupError
from toruscast_service.settings import Settings
from toruscast_service.storage.broker import SOCKET_SECONDS
from toruscast_service.storage.rights import GRANT, require_rights

MIN_VERSION = (6, 2)

log = logging.getLogger(__name__)


def blocking_client(address: str) -> Redis:
    try:
        return Redis.from_url(
            address,
            protocol=2,
            socket_timeout=SOCKET_SECONDS,
            socket_connect_timeout=SOCKET_SECONDS,
            retry=Retry(NoBackoff(), 0),
        )
    except ValueError as error:
        raise StartupError(f"TORUSCAST_REDIS_URL: {error}.") from None


def require_durable_redis(settings: Settings) -> None:
    """Wait until Redis answers, then check it. INFO is used since hosted Redis hides CONFIG."""
    info = _wait_for_info(settings)
    version = tuple(int(part) for part in str(info["redis_version"]).split(".")[:2])
    if version < MIN_VERSION:
        raise StartupError(f"Redis {info['redis_version']} is too old; use 6.2 or newer.")
    if info.get("cluster_enabled"):
        raise StartupError("Redis Cluster is not supported; use a single server.")
    risks = []
    if info["maxmemory_policy"] != "noeviction":
        risks.append("may evict keys (set `maxmemory-policy noeviction`)")
    if not info["aof_enabled"]:
        risks.append("does not log writes to disk (set `appendonly yes` and `appendfsync always`)")
    if risks and not settings.accept_data_loss:
        raise StartupError(
            f"This Redis {' and '.join(risks)}. "
            "To run on it all the same, set TORUSCAST_ACCEPT_DATA_LOSS=true."
        )


def _wait_for_info(settings: Settings) -> dict[str, object]:
    with blocking_client(settings.redis_address) as redis:
        failures = 0
        while True:
            try:
                # While Redis loads its log, INFO says that it keeps none, but PING is refused.
                redis.ping()
                require_rights(redis)
                return dict(redis.info())
            except NoPermissionError as error:
                raise StartupError(
                    f"The user in TORUSCAST_REDIS_URL lacks rights ({error}); "
                    f"grant `{GRANT}` with ACL SETUSER."
                ) from None
            except AuthenticationError:
                raise StartupError("Redis refused the password in TORUSCAST_REDIS_URL.") from None
            except RedisError as error:
                failures += 1
                if failures % 50 == 10:
                    log.warning("Waiting for Redis: %s", error)
                time.sleep(0.1)
