"""The rights that the service needs of its Redis user, and a check that it has them."""

from redis import Redis, ResponseError
from redis.connection import ConnectionInterface
from redis.exceptions import NoPermissionError

from toruscast_service.errors import StartupError
from toruscast_service.storage.broker import queue_name
from toruscast_service.storage.changes import CHANNEL
from toruscast_service.storage.keys import key

_KEYS, _CHANNELS, _CELERY_KEYS = f"~{key('*')}", f"&{key('*')}", "~_kombu.*"
GRANT = f"{_KEYS} {_CELERY_KEYS} {_CHANNELS} +@all -@dangerous +info"
"""Rules for ACL SETUSER that give every right that is needed."""

_QUEUE = queue_name("quick")
# Each command in use, well formed, under the rule that opens its key or channel.
_COMMANDS = {
    _KEYS: (
        "INFO, TIME, SCRIPT LOAD 0, EVALSHA 0 0, EXISTS {0}, DEL {0}, GET {0}, SET {0} 0, "
        "HGET {0} 0, HMGET {0} 0, HGETALL {0}, HLEN {0}, HSET {0} 0 0, HSETNX {0} 0 0, "
        "HINCRBY {0} 0 0, HDEL {0} 0, ZADD {0} 0 0, ZCARD {0}, ZSCORE {0} 0, ZRANGE {0} 0 0, "
        "ZREM {0} 0, ZREMRANGEBYSCORE {0} 0 0, LLEN {0}, LPUSH {0} 0, RPOP {0}, BRPOP {0} 0"
    ).format(key("scratch")),
    _CELERY_KEYS: (
        f"SADD _kombu.binding.{_QUEUE} 0, SADD _kombu.binding_permanent.{_QUEUE} 0, "
        f"SMEMBERS _kombu.binding.{_QUEUE}"
    ),
    _CHANNELS: f"PUBLISH {CHANNEL} 0, SUBSCRIBE {CHANNEL}",
}


def require_rights(redis: Redis) -> None:
    """Queue each command in a transaction that is never run: Redis checks rights as it queues."""
    connection = redis.connection_pool.get_connection()
    try:
        missing = [_missing_rule(connection, "EXEC"), _missing_rule(connection, "MULTI")]
        if "+multi" not in missing:
            for rule, commands in _COMMANDS.items():
                for command in commands.split(", "):
                    missing.append(_missing_rule(connection, command, rule))
    finally:
        connection.disconnect()  # type: ignore[no-untyped-call]
        redis.connection_pool.release(connection)
    if rules := " ".join(dict.fromkeys(filter(None, missing))):
        raise StartupError(
            f"The user in TORUSCAST_REDIS_URL lacks rights; grant `{rules}` with ACL SETUSER."
        )


def _missing_rule(connection: ConnectionInterface, command: str, key_rule: str = "") -> str | None:
    name, *arguments = command.split()
    connection.send_command(name, *arguments)  # type: ignore[no-untyped-call]
    try:
        connection.read_response()
    except ResponseError as error:
        if "permissions to run" in str(error):
            return f"+{name.lower()}"
        if isinstance(error, NoPermissionError):
            return key_rule
    return None
