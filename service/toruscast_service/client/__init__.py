"""A typed client that speaks the service's own schemas, waits for jobs and retries safely."""

from toruscast_service.client.client import Client
from toruscast_service.client.columns import (
    guidance_columns,
    pair_columns,
    series_columns,
    series_from_frame,
)
from toruscast_service.client.transport import JobFailedError, RefusedError
from toruscast_service.datasets.schemas import Corrections, DatasetChanges
from toruscast_service.forecasters.schemas import ForecasterSettings

__all__ = [
    "Client",
    "Corrections",
    "DatasetChanges",
    "ForecasterSettings",
    "JobFailedError",
    "RefusedError",
    "guidance_columns",
    "pair_columns",
    "series_columns",
    "series_from_frame",
]
