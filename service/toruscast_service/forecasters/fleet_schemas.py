"""The list of every forecaster's present forecast."""

from datetime import datetime
from typing import Literal

from toruscast.circular.angles import AngleName, Units
from toruscast.data.conventions import Direction, Labels
from toruscast.models.options import Duration
from toruscast.records import Record
from toruscast_service.forecasters.forecast_schemas import Survivor
from toruscast_service.forecasters.schemas import ForecasterState
from toruscast_service.models.schemas import Arcs

StateFilter = Literal[ForecasterState, "stale"]


class FleetForecast(Record):
    """A forecaster, and the fields of its `ForecastView`. Without a forecast those are `null`."""

    name: str
    dataset: str
    state: ForecasterState
    reason: str | None
    """Why it is `fitting` or `failing`. One that is failing may still have a forecast."""
    refusal: str | None
    """Why it has no forecast."""
    version: int | None
    issued_at: datetime | None
    observed_at: datetime | None
    age_seconds: float | None
    stale: bool | None
    units: Units | None
    leads: list[Duration] | None
    valid_time: list[datetime] | None
    phi: list[float | None] | None
    theta: list[float | None] | None
    arcs: Arcs | None
    survivor: Survivor | None
    runs: dict[str, list[datetime | None]] | None
    hindcasts: list[str] | None
    from_runs_alone: list[AngleName] | None
    unverified: list[str] | None
    unverified_leads: list[Duration] | None
    notes: list[str] | None
    labels: Labels | None
    phi_direction: Direction | None
    theta_direction: Direction | None
