"""Celery's part in a job: to wake a worker.

A message says only that a lane has a step waiting. The step itself is in the store, so a lost
or repeated message loses or repeats no work, and the scheduler replaces those that go missing.
"""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal
from urllib.parse import quote

from celery import Celery
from kombu.exceptions import KombuError
from redis import RedisError
from redis.asyncio.connection import parse_url

from toruscast_service.settings import Settings
from toruscast_service.storage.keys import key

Lane = Literal["quick", "bulk"]
LANES: tuple[Lane, Lane] = ("quick", "bulk")

RUN_STEP = "toruscast.run_step"
SOCKET_SECONDS = 2

log = logging.getLogger(__name__)


def queue_name(lane: str) -> str:
    return key("queue", lane)


def create_celery(settings: Settings) -> Celery:
    celery = Celery("toruscast", set_as_current=False)
    celery.conf.update(
        **_address_for_kombu(settings.redis_address),
        broker_transport_options={
            "socket_timeout": SOCKET_SECONDS,
            "socket_connect_timeout": SOCKET_SECONDS,
            # Leases do the work of acknowledgements, which would cost two more disk writes.
            "ack_emulation": False,
            "priority_steps": [0],
            "max_retries": 0,
        },
        # To kombu, a Redis that is full or read-only is a channel error, which ends a worker.
        broker_channel_error_retry=True,
        task_publish_retry=False,
        task_serializer="json",
        accept_content=["json"],
        task_ignore_result=True,
        worker_disable_prefetch=True,
        # It bears only on late acknowledgements, but when unset it warns at every outage.
        worker_cancel_long_running_tasks_on_connection_loss=True,
        worker_enable_remote_control=False,
    )
    return celery


def _address_for_kombu(url: str) -> dict[str, Any]:
    """The server that redis-py would reach. Kombu ignores `?db=`, and trusts any certificate."""
    parts: dict[str, Any] = {"host": "localhost", "port": 6379, "db": 0, **parse_url(url)}
    login = ":".join(quote(parts.get(name, ""), safe="") for name in ("username", "password"))
    if "path" in parts:
        socket = quote(parts["path"])
        return {"broker_url": f"redis+socket://{login}@{socket}?virtual_host={parts['db']}"}
    host = f"[{parts['host']}]" if ":" in parts["host"] else parts["host"]
    tls = {"ssl_cert_reqs": "required"} | {k: v for k, v in parts.items() if k.startswith("ssl_")}
    return {
        "broker_url": f"redis://{login}@{host}:{parts['port']}/{parts['db']}",
        "broker_use_ssl": url.lower().startswith("rediss:") and tls,
    }


class Broker:
    def __init__(self, settings: Settings) -> None:
        self._celery = create_celery(settings)
        self._sender = ThreadPoolExecutor(1, thread_name_prefix="broker")

    def wake(self, lanes: Sequence[str]) -> None:
        """Send one message for each lane listed, in the background and at best effort."""
        if lanes:
            self._sender.submit(self._send, lanes)

    def _send(self, lanes: Sequence[str]) -> None:
        try:
            for lane in lanes:
                self._celery.send_task(RUN_STEP, queue=queue_name(lane))
        except (KombuError, RedisError, OSError) as error:
            log.warning("Could not wake a worker; the scheduler will: %s", error)

    def close(self) -> None:
        self._sender.shutdown(cancel_futures=True)
