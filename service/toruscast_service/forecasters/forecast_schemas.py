"""What can be asked of a forecaster's present forecast, and the answer."""

from datetime import datetime
from typing import Annotated

from pydantic import Field, WithJsonSchema

from toruscast.circular.angles import AngleName, Units
from toruscast.data.conventions import Described
from toruscast.forecast.events import MAX_BINS, MAX_MEMBERS, Events, ProbabilityOptions
from toruscast.models.options import Duration, Span
from toruscast.records import UtcTime
from toruscast_service.models.schemas import Arcs, Probabilities, RunsUsed

MAX_VALID_TIMES = 500
_TEXTS = {"type": "array", "items": {"type": "string", "contentMediaType": "application/json"}}


class ForecastRequest(ProbabilityOptions):
    units: Units = "degrees"
    level: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The level of the arcs. By default the forecaster's."""
    max_age: Span | None = None
    """Refuse a forecast from an older observation, such as `PT3H`. By default the forecaster's."""
    valid_time: Annotated[tuple[UtcTime, ...], Field(max_length=MAX_VALID_TIMES)] = ()
    """Forecast for these times, and not at the forecaster's leads. Each must lie within reach."""


class ForecastQuery(ForecastRequest):
    """The same options as text. `valid_time` may be repeated, and `events` is JSON."""

    bins: Annotated[int, Field(ge=1, le=MAX_BINS)] | None = None
    """Give the probability of each of this many equal sectors, the first centred on north."""
    events: Annotated[Events, WithJsonSchema(_TEXTS)] | None = None
    """Give the probability of each of these events, as JSON such as `[{"theta": [200, 250]}]`."""
    members: Annotated[int, Field(ge=1, le=MAX_MEMBERS)] | None = None
    """Give this many equally likely tracks."""


class Survivor(Probabilities):
    """The forecast of one angle from its own newest value, while the other has stopped."""

    angle: AngleName
    observed_at: datetime
    age_seconds: float
    stale: bool
    valid_time: list[datetime]
    direction: list[float]
    arcs: list[float]


class ForecastView(Probabilities, RunsUsed, Described):
    """Every lead, from the newest observation with every direction. One entry a lead."""

    version: int
    issued_at: datetime
    """The time that the leads count from. It is `observed_at`, unless the station is silent."""
    observed_at: datetime
    age_seconds: float
    stale: bool
    units: Units
    leads: list[Duration]
    valid_time: list[datetime]
    phi: list[float | None] | None
    """`null` if the station or the version lacks this direction. Each entry is `null` where this
    observation is past `max_age` and only `survivor` is not."""
    theta: list[float | None] | None
    arcs: Arcs
    survivor: Survivor | None
    from_runs_alone: list[AngleName]
    """The directions on which the station is silent. Each is `null` where no run reaches."""
    unverified: list[str]
    """The sources that are blended by default weights, until a re-fit has judged them."""
    unverified_leads: list[Duration]
    """Those at which the station has had too few observations to test the forecast and its arcs."""
    notes: list[str]
    """What a reader of this forecast should know."""
