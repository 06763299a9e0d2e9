"""The commands that run the service: all of it, or one role."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

if TYPE_CHECKING:
    from toruscast_service.settings import Settings
    from toruscast_service.storage.broker import Lane

_host = click.option(
    "--host", default="127.0.0.1", help="The address to listen on. Beyond loopback needs keys."
)
_port = click.option("--port", type=click.IntRange(1, 65535), default=8000)
data_dir_option = click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default=".toruscast",
    help="Where the service keeps its data.",
)


def _set_up(role: str) -> "Settings":
    from toruscast_service.logs import configure_logging
    from toruscast_service.settings import raise_open_file_limit, read_settings

    # Celery lets these overrule any setting, and they can only be meant for another program.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    raise_open_file_limit()
    settings = read_settings()
    configure_logging(role, settings.log_level)
    return settings


@click.command()
@_host
@_port
@data_dir_option
def serve(host: str, port: int, data_dir: Path) -> None:
    """Run Redis, the API, the workers and the scheduler."""
    from toruscast_service.hosting.serve import serve

    sys.exit(serve(_set_up("serve"), host, port, data_dir))


@click.command()
@_host
@_port
def api(host: str, port: int) -> None:
    """Run only the API, against TORUSCAST_REDIS_URL."""
    from toruscast_service.http.keyring import keyring_for
    from toruscast_service.storage.durability import require_durable_redis

    settings = _set_up("api")
    keyring = keyring_for(settings, host)
    require_durable_redis(settings)

    from toruscast_service.api.server import run_api

    run_api(settings, keyring, host, port)


@click.command()
@click.option("--lane", type=click.Choice(["quick", "bulk"]), help="Take only this lane's jobs.")
def worker(lane: "Lane | None") -> None:
    """Run only the workers, against TORUSCAST_REDIS_URL."""
    from toruscast_service.hosting.serve import workers
    from toruscast_service.hosting.supervisor import supervise
    from toruscast_service.storage.durability import require_durable_redis

    settings = _set_up("worker")
    require_durable_redis(settings)
    if lane is None:
        sys.exit(supervise(workers()))

    from toruscast_workers.app import run_worker

    sys.exit(run_worker(settings, lane))


@click.command()
def scheduler() -> None:
    """Run only the scheduler, against TORUSCAST_REDIS_URL."""
    import asyncio

    from toruscast_service.storage.durability import require_durable_redis
    from toruscast_workers.scheduler import run_scheduler

    settings = _set_up("scheduler")
    require_durable_redis(settings)
    asyncio.run(run_scheduler(settings))


@click.command()
@click.argument("role", type=click.Choice(["worker", "scheduler"]))
def health(role: Literal["worker", "scheduler"]) -> None:
    """Exit with 0 if this host's workers or scheduler are alive."""
    from toruscast_service.storage.broker import LANES
    from toruscast_service.storage.presence import Heartbeat

    settings = _set_up("health")
    for duty in LANES if role == "worker" else (role,):
        if not Heartbeat(settings, duty).seen_from_this_host():
            sys.exit(1)


@click.command()
def openapi() -> None:
    """Print the API's contract."""
    import json

    from toruscast_service.api.app import create_routes

    print(json.dumps(create_routes().openapi(), indent=2, ensure_ascii=False))
