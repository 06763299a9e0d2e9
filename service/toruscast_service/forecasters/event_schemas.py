"""The `data` of the events that forecasters send to webhooks."""

from datetime import datetime
from typing import Literal, Self

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES
from toruscast.data.observations import as_datetime
from toruscast.live import ForecastRecords
from toruscast.models.options import Duration
from toruscast.records import Record
from toruscast_service.forecasters.schemas import ForecasterState

Trouble = Literal["stale", "failing"]


class ForecastIssued(Record):
    """Of `forecast.issued`. The forecast itself is at `GET /v1/forecasters/{name}/forecast`."""

    forecaster: str
    dataset: str
    version: int
    observed_at: datetime
    directions: list[str]
    recorded: bool
    """False if memory was too short to keep it."""

    @classmethod
    def of(cls, name: str, dataset: str, record: ForecastRecords, *, recorded: bool) -> Self:
        given = ~np.isnan(record["angles"]).all(axis=0)
        return cls(
            forecaster=name,
            dataset=dataset,
            version=record["version"][0],
            observed_at=as_datetime(record["time"][0]),
            directions=np.compress(given, ANGLE_NAMES).tolist(),
            recorded=recorded,
        )


class StateChanged(Record):
    """Of `forecaster.stale`, `forecaster.failing` and `forecaster.recovered`."""

    forecaster: str
    trouble: Trouble
    """What has begun, or what it has recovered from."""
    state: ForecasterState
    reason: str | None
    """Why the trouble has begun."""


class WatchCrossed(Record):
    """Of `watch.crossed`."""

    forecaster: str
    watch: str
    above: bool
    """True if the probability has reached the threshold, and false if it has fallen back."""
    probability: float
    """The highest at any of the watched leads."""
    threshold: float
    issued_at: datetime
    lead: Duration
    """The one with that probability."""
    valid_time: datetime
