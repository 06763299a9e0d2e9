"""Run the API process."""

import gc
import socket
from functools import partial

import uvicorn

from toruscast_service.api.app import create_app
from toruscast_service.http.connections import BoundedConnection
from toruscast_service.http.keyring import Keyring
from toruscast_service.http.services import Services
from toruscast_service.settings import Settings

_DRAIN_SECONDS = 20


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, services: Services) -> None:
        super().__init__(config)
        self._services = services

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Clients that wait for a job get it as it stands, so that they do not hold up the stop.
        self._services.stopping = True
        await super().shutdown(sockets)


def run_api(settings: Settings, keyring: Keyring, host: str, port: int) -> None:
    services = Services(settings)
    config = uvicorn.Config(
        create_app(services, keyring),
        host=host,
        port=port,
        http=partial(BoundedConnection, settings),  # type: ignore[arg-type]
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    # A full collection of all that has been imported would stall every request for tens of ms.
    gc.freeze()
    _Server(config, services).run()
