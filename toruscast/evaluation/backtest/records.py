"""The settings and results of a backtest. Angles and errors in results are in degrees."""

from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, StrictBool

from toruscast.data.conventions import UNDESCRIBED, Described, OptionalLayout
from toruscast.evaluation.reliability import EventScores
from toruscast.forecast.events import Events
from toruscast.models.options import (
    MAX_BOOTSTRAP,
    Duration,
    Leads,
    Level,
    ModelName,
    ModelOptions,
    Span,
)
from toruscast.models.skill import Skill as Skill
from toruscast.models.skill import SourceScores
from toruscast.models.training import MIN_PAIRS
from toruscast.records import Integer, LargeRecord, Number, PerAngle, Record, UtcTime, iso_duration

if TYPE_CHECKING:
    import pandas as pd

    from toruscast import Summary


class BacktestOptions(ModelOptions):
    """At each origin, fit on the `window` before it and forecast the `step` after it."""

    leads: Leads = (timedelta(hours=6), timedelta(hours=12), timedelta(hours=24))
    """How far ahead to forecast, such as `PT6H`. They share each fit, as in a forecaster."""
    window: Span = timedelta(days=90)
    """How much data each fit learns from."""
    step: Span = timedelta(days=21)
    """The time from one origin to the next."""
    start: UtcTime | None = None
    """The first origin. By default one `window` after the first complete row."""
    end: UtcTime | None = None
    """Score only forecasts issued before this time."""
    issue_hour: Annotated[Integer, Field(ge=0, le=23)] | None = None
    """Fit and score one pair a day, issued at this UTC hour."""
    level: Level = 0.9
    """The level of the arcs that are scored."""
    calm_threshold: Annotated[Number, Field(gt=0, le=100)] | None = None
    """Do not score theta where `wind_speed` at the valid time is below this, in m/s."""
    min_training_pairs: Annotated[Integer, Field(ge=MIN_PAIRS, le=10**9)] = 20
    """Skip an origin with fewer pairs to learn from."""
    min_test_pairs: Annotated[Integer, Field(ge=1, le=10**9)] = 1
    """Skip an origin with fewer pairs to score."""
    bootstrap: Annotated[Integer, Field(ge=0, le=MAX_BOOTSTRAP)] = 1000
    """Resamples for the intervals of skill. Under 20 gives none."""
    every_row: StrictBool = False
    """Keep every scored forecast in `trace`, and not a sample for drawing."""
    events: Annotated[Events | None, Field(exclude_if=lambda events: events is None)] = None
    """Score these events' probabilities. They are in degrees, "coming from". By default: the eight
    points of the compass, a misalignment of 60° or more, and a veer or a backing of 30° or more."""


class Scores(Record):
    """One angle's forecasts at one lead, pooled over the origins."""

    rows: int
    """How many forecasts were scored."""
    bias: float | None
    """The mean direction of forecast − observed. None where the errors cancel out."""
    mae: float
    """The mean absolute error."""
    rmse: float
    """The root mean square error."""
    within_30: float
    """The share of errors of at most 30°."""
    crps: float
    """The circular CRPS of the forecast distribution."""
    coverage: float | None
    """The share of outcomes inside their arcs. None where no model had arcs."""
    half_width: float | None
    """The arcs' mean half-width."""
    persistence: Skill
    """Against "no change"."""
    climatology: Skill
    """Against the mean direction of the training window."""


class Fold(Record):
    """One origin at one lead."""

    origin: UtcTime
    """The model learned from rows before this time, and forecast from rows after it."""
    model: ModelName
    """The model that was fitted, or that `auto` chose."""
    training_pairs: int
    test_pairs: int
    mae: PerAngle[float | None]
    """None for a direction that the station lacks, or where every row was calm."""
    persistence_mae: PerAngle[float | None]
    """The error of "no change" on the same rows."""


class Trace(Record):
    """Forecasts beside what was observed, oldest first."""

    valid_time: list[UtcTime]
    observed: PerAngle[list[float | None] | None]
    """None for a direction that the station lacks, and on a row where it was not scored."""
    forecast: PerAngle[list[float | None] | None]
    arcs: PerAngle[list[float | None] | None]
    """Half-widths. None where the model had no held-out errors."""


class LeadResult(Record):
    """All origins at one lead."""

    lead: Duration
    scores: PerAngle[Scores | None]
    """None for a direction that the station lacks, or where every row was calm."""
    guidance: dict[str, PerAngle[SourceScores | None]] = Field(default_factory=dict)
    """For each source, the forecasts beside its raw runs."""
    events: list[EventScores] = Field(default_factory=list)
    """The reliability and the Brier skill of events' probabilities."""
    calm_rows: int
    """Rows left out of theta's scores by `calm_threshold`."""
    folds: list[Fold]
    skipped_folds: int
    """Origins with too few pairs, or with a stuck sensor."""
    trace: Trace
    """The whole period, thinned to at most 1,000 rows unless `every_row` is set."""
    recent: Trace
    """The last 14 days, in at most 400 rows."""


class BacktestResult(LargeRecord):
    """Scores of forecasts that were each made from earlier rows only."""

    options: BacktestOptions
    """What was asked for."""
    leads: list[LeadResult]
    """Shortest lead first."""
    upper_bound: bool = False
    """True where a source is a hindcast: forecasts from live runs will be worse than these."""
    description: Described = UNDESCRIBED
    """What the two angles are."""
    layout: OptionalLayout = None
    """How the frame or file held the angles."""
    pretrained: list[str] = Field(default_factory=list)
    """The pretrained weights that its models used."""

    def __repr__(self) -> str:
        leads = ", ".join(iso_duration(each.lead) for each in self.leads)
        fits = len({fold.origin for each in self.leads for fold in each.folds})
        return f"<BacktestResult: {fits:,} fits at leads of {leads}>"

    def summary(self) -> "Summary":
        """Each angle's scores by lead, in degrees, as text and as HTML."""
        from toruscast.reports.summaries import backtest_summary

        return backtest_summary(self, self.description.labels)

    def to_frame(
        self,
        table: Literal[
            "scores", "folds", "forecasts", "guidance", "events", "reliability"
        ] = "scores",
    ) -> "pd.DataFrame":
        """One of the backtest's tables, in the units of its frame or file, or else in degrees.

        Args:
            table: `scores` has a row for each lead and angle, `folds` one for each origin
                besides, and `guidance` one for each source besides. `forecasts` has every scored
                forecast beside what was observed, and needs `every_row`. `events` has a row for
                each lead and event, and `reliability` one for each tenth of probability besides.
        """
        from toruscast.api.tables import backtest_frame

        return backtest_frame(self, table)


class Block(Record):
    """Sums over the scored rows of one block of time, in radians. Blocks add up."""

    block: int
    sums: list[float]
    """In the order of `Totals`, or for a source of `SourceScores.by_row`."""


class Outcome(Record):
    """What one fold adds to the result."""

    lead: Duration
    fold: Fold
    totals: PerAngle[list[Block]]
    guidance: dict[str, PerAngle[list[Block]]] = Field(default_factory=dict)
    events: list[list[list[float]]]
    """The `event_sums` of each group of events."""
    pretrained: str | None
    calm_rows: int
    trace: Trace


class BacktestPart(Record):
    """One origin, as a worker hands it back."""

    index: int
    outcomes: list[Outcome]
    """One for each lead that was not skipped."""
