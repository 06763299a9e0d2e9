"""One method for each thing that the service does."""

from typing import TYPE_CHECKING, Self

import httpx

from toruscast_service.client.connection import (
    path_of,
)
from toruscast_service.client.transport import Transport
from toruscast_service.schemas.memory import Memory

if TYPE_CHECKING:
    pass

from toruscast_service.client.connection import Resource
from toruscast_service.client.datasets import Datasets
from toruscast_service.client.forecasters import Forecasters
from toruscast_service.client.guidance import Runs
from toruscast_service.client.models import Models
from toruscast_service.client.webhooks import Webhooks


class Client(Webhooks, Forecasters, Models, Runs, Datasets):
    """A connection to a running service. Use it in a `with` block, or `close` it.

    Every method raises `RefusedError` where the service refuses. Outages and 429s are retried, and
    a retry never creates anything twice.

    Args:
        url: Where the service listens.
        key: An API key, if the service has any.
        retry_seconds: How long outages and 429s are retried, in seconds.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        *,
        key: str | None = None,
        retry_seconds: float = 60,
    ) -> None:
        self._http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(150, connect=5),
        )
        self._send = Transport(self._http, retry_seconds).send

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection."""
        self._http.close()

    def wait_until_ready(self) -> None:
        """Wait, for `retry_seconds` at most, until Redis is up and each lane has a worker."""
        self._send("GET", "/health/ready")

    def delete(self, resource: Resource, name: str) -> None:
        """Delete a dataset, a model, a job that has ended, a forecaster or a webhook.

        Args:
            resource: Which kind it is.
            name: Its id, or its name.
        """
        self._send("DELETE", path_of(resource, name))

    def memory(self) -> Memory:
        """See how full the store is.

        Returns:
            The bytes used and allowed, the largest users, and what to do as it fills.
        """
        return self._call(Memory, "GET", "/v1/memory")
