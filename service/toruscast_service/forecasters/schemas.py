"""Forecasters: their settings, versions, forecasts and running scores."""

from datetime import datetime, timedelta
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import ConfigDict, Field, StrictBool, create_model, model_validator
from pydantic.fields import FieldInfo

from toruscast.circular.angles import Units
from toruscast.data.conventions import Described
from toruscast.forecast.events import Event
from toruscast.live.verification import LeadScores
from toruscast.models.options import Duration, Lead, Leads, Level, ModelName, ModelOptions, Span
from toruscast.models.skill import SourceScores
from toruscast.records import Integer, PerAngle, Record
from toruscast_service.forecasters.schedule import Schedule
from toruscast_service.models.schemas import RunsUsed
from toruscast_service.schemas.common import NAME_PATTERN, Id
from toruscast_service.schemas.inputs import Neighbours

ForecasterState = Literal["fitting", "failing", "paused", "pinned", "live"]

MAX_WATCHES = 20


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


class Watch(Record):
    """An event whose probability is watched. A webhook hears when it crosses the threshold."""

    event: Event
    """In degrees, as "coming from"."""
    probability: Level
    """The threshold, for the highest probability at any of the watched leads."""
    from_lead: Lead | None = None
    """The shortest lead to watch. By default the forecaster's."""
    to_lead: Lead | None = None
    """The longest, likewise."""

    @model_validator(mode="after")
    def _is_in_degrees(self) -> Self:
        self.event.check("degrees")
        return self

    def covers(self, lead: timedelta) -> bool:
        return (self.from_lead or lead) <= lead <= (self.to_lead or lead)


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
    keep_forecasts: Span | None = None
    """How long recorded forecasts are kept, from their issue time. By default for ever."""
    watches: dict[Annotated[str, Field(pattern=NAME_PATTERN)], Watch] = Field(
        default_factory=dict, max_length=MAX_WATCHES
    )
    """Events to tell the webhooks about, each under a name."""

    @model_validator(mode="after")
    def _watches_have_leads(self) -> Self:
        for name, watch in self.watches.items():
            if not any(map(watch.covers, self.leads)):
                raise ValueError(
                    f"watches.{name}: none of the forecaster's leads lies from `from_lead` to "
                    "`to_lead`; widen them"
                )
        return self

    def patience(self, max_age: timedelta | None = None) -> timedelta:
        """How long the station may be silent before the runs alone take over."""
        return min(self.stale_after, max_age or self.max_age or self.stale_after)


def _optional(name: str, field: FieldInfo) -> tuple[Any, Any]:
    kind = field.rebuild_annotation()
    if name in ("neighbours", "watches"):
        kind = dict[str, get_args(field.annotation)[1] | None]  # type: ignore[misc]
    return kind | None, Field(None, description=field.description)


ForecasterChanges = create_model(  # type: ignore[call-overload]
    "ForecasterChanges",
    __base__=Record,
    __doc__="The settings to change.",
    **{name: _optional(name, field) for name, field in ForecasterSettings.model_fields.items()},
)


class LeadFit(Record):
    lead: Duration
    model_id: str
    model: ModelName
    n: int
    verified: bool = True
    """False where the station has had too few rows to test the forecast at this lead."""
    error: PerAngle[float | None] | None
    """The held-out mean absolute error, in degrees. `null` for a direction that is not forecast,
    and as a whole where no rows could be held out."""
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


class Gap(Record):
    """Forecasts that were issued but not recorded, since the store was nearly out of memory."""

    first: datetime
    last: datetime
    forecasts: int

    def lies_within(self, start: datetime | None, end: datetime | None) -> bool:
        return (start or self.first) <= self.first and (end is None or self.last < end)

    def overlaps(self, start: datetime | None, end: datetime | None) -> bool:
        return (start or self.last) <= self.last and (end is None or self.first < end)

    def joined(self, other: "Gap") -> "Gap":
        first, last = min(self.first, other.first), max(self.last, other.last)
        return Gap(first=first, last=last, forecasts=self.forecasts + other.forecasts)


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
    gaps: tuple[Gap, ...]
    """In its recorded forecasts, oldest first."""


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
    gaps: list[Gap]


class Verification(Record):
    """How the forecasts issued from `start` to `end` have done."""

    start: datetime | None
    end: datetime | None
    first_issued: datetime | None
    """The time of the first of these forecasts. `null` if there are none."""
    last_issued: datetime | None
    gaps: list[Gap]
    leads: list[LeadScores]
