"""Forecasters: their settings, versions, forecasts and running scores."""

from datetime import datetime, timedelta
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, StrictBool, model_validator

from toruscast.circular.angles import Units
from toruscast.data.conventions import Described
from toruscast.live.verification import LeadScores
from toruscast.models.options import Duration, Leads, Level, ModelName, ModelOptions, Span
from toruscast.models.skill import SourceScores
from toruscast.records import Integer, PerAngle, Record
from toruscast_service.forecasters.schedule import Schedule
from toruscast_service.models.schemas import RunsUsed
from toruscast_service.schemas.common import Id
from toruscast_service.schemas.inputs import Neighbours

ForecasterState = Literal["fitting", "failing", "paused", "pinned", "live"]


class Recipe(ModelOptions):
    """The settings that decide what a re-fit gives."""

    dataset: Id
    leads: Leads
    """How far ahead to forecast, shortest first."""
    window: Span = timedelta(days=90)
    """How far back from the newest observation a re-fit reads."""
    neighbours: Neighbours = Field(default_factory=dict)
    """Other stations, by name: each the id of a dataset, or a series, which is stored as one."""

    @model_validator(mode="after")
    def _window_holds_pairs(self) -> Self:
        if self.window <= self.leads[-1]:
            raise ValueError("window: it is no longer than the longest lead; make it much longer")
        return self


class ForecasterSettings(Recipe):
    """What a forecaster fits, when it re-fits, and how it serves and keeps its forecasts."""

    schedule: Schedule
    """Cron in UTC, such as `0 3 * * *`, or an interval, such as `PT6H`."""
    paused: StrictBool = False
    """While paused there are no scheduled re-fits. Forecasts go on."""
    level: Level = 0.9
    """The level of the arcs that are recorded and verified."""
    stale_after: Span = timedelta(hours=3)
    """A forecast from an observation older than this is marked stale."""
    max_age: Span | None = None
    """A forecast from an observation older than this is refused."""
    keep_versions: Annotated[Integer, Field(ge=2, le=100)] = 10
    """How many of the newest versions are kept. The live one always is."""


class LeadFit(Record):
    lead: Duration
    model_id: str
    model: ModelName
    n: int
    error: PerAngle[float | None] | None
    """The held-out mean absolute error, in degrees. `null` for a direction that is not forecast,
    and as a whole at a lead that is not yet verified."""
    persistence: PerAngle[float | None] | None
    """The error of "no change" on the same rows."""
    guidance: dict[str, PerAngle[SourceScores | None]] = Field(default_factory=dict)
    """For each source, the held-out forecasts beside its raw runs."""
    upper_bound: bool = False
    """True where these errors rest on a hindcast: those from live runs will be larger."""


class VersionFacts(Record):
    version: int
    passed: bool
    """Whether it passed the gate. Only then can it be live."""
    went_live: bool
    """Whether it went live when it was made."""
    reasons: tuple[str, ...]
    """Why it did not."""
    job: str
    created_at: datetime
    dataset: str
    dataset_revision: int
    window_end: datetime | None
    """The newest observation that it saw."""
    neighbours: dict[str, str] = Field(default_factory=dict)
    """The dataset that it had under each neighbour's name."""


class Version(VersionFacts):
    """One re-fit."""

    fits: tuple[LeadFit, ...]


class VersionChoice(Record):
    # Without an example, the page at /docs would make one up, and go to version 1.
    model_config = ConfigDict(json_schema_extra={"examples": [{}]})

    version: Annotated[Integer, Field(ge=1)] | None = None
    """By default the live version for a pin, and the one before it for a rollback."""


class ForecasterView(ForecasterSettings):
    name: str
    version: int | None
    """The live version's number. None before the first."""
    pinned: bool
    state: ForecasterState
    """`fitting` before the first version; `failing` when the latest re-fit gave nothing usable."""
    reason: str | None
    """Why it is `fitting` or `failing`."""
    next_refit: datetime | None
    refit_job: str | None
    """The latest re-fit, running or ended."""
    created_at: datetime
    versions: tuple[Version, ...]
    """The versions that are kept, newest first."""


class RecordedForecasts(RunsUsed, Described):
    """Forecasts as they were issued, one entry a lead, oldest first.

    An observation is issued from again if its second angle, or a run known by then, came late.
    """

    units: Units
    version: list[int]
    observed_at: list[datetime]
    valid_time: list[datetime]
    phi: list[float | None] | None
    """`null` for a direction that the forecaster does not forecast."""
    theta: list[float | None] | None
    level: list[float]
    arcs: PerAngle[list[float | None] | None]


class Verification(Record):
    """How the forecasts issued from `start` to `end` have done."""

    start: datetime | None
    end: datetime | None
    leads: list[LeadScores]
