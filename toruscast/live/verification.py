"""Score forecasts that were really issued against what was observed afterwards."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from toruscast.circular.angles import ANGLE_NAMES, Angles, Floats, Mask
from toruscast.data import pairing
from toruscast.data.as_of import latest
from toruscast.data.guidance import ALWAYS
from toruscast.data.observations import Series, Times
from toruscast.data.stuck_sensors import without_stuck
from toruscast.forecast.scores import Totals
from toruscast.live.records import ForecastRecords, as_recorded
from toruscast.models.options import Duration
from toruscast.models.skill import SourceScores
from toruscast.records import PerAngle, Record


class RunningScore(Record):
    """How the forecasts of one angle at one lead have done."""

    verified: int
    """How many of them have met their observation."""
    mae: float
    """Their mean absolute error, in degrees."""
    persistence_mae: float
    """The error of "no change" on the same forecasts, in degrees."""
    skill: float | None
    """1 − mae/persistence_mae. None where persistence made no error."""
    coverage: float
    """The share of observations that fell within their arc."""


class LeadScores(Record):
    lead: Duration
    issued: int
    """How many forecasts were issued at this lead."""
    scores: PerAngle[RunningScore | None]
    """None until a forecast of that angle has met its observation."""
    guidance: dict[str, PerAngle[SourceScores | None]] = Field(default_factory=dict)
    """For each source, the forecasts beside its raw runs and persistence, on the same rows."""
    upper_bound: bool = False
    """True where a forecast used a hindcast: forecasts from live runs will be worse than these."""


@dataclass(frozen=True, eq=False)
class LeadVerification:
    """The forecasts issued at one lead, beside their outcomes. NaN where there is none yet."""

    lead: timedelta
    valid_time: Times
    forecast: Angles
    arcs: Angles
    persistence: Angles
    outcome: Angles
    raw: Mapping[str, Angles]
    """What each source's newest run said when the forecast was recorded."""
    hindcasts: frozenset[str]
    upper_bound: bool

    def summary(self) -> LeadScores:
        columns = zip(self.forecast, self.arcs, self.persistence, self.outcome, strict=True)
        by_angle = {name: _score(*c) for name, c in zip(ANGLE_NAMES, columns, strict=True)}
        return LeadScores(
            lead=self.lead,
            issued=len(self.valid_time),
            scores=PerAngle[RunningScore | None](**by_angle),
            guidance={
                name: PerAngle[SourceScores | None].of({a: self._beside(name, a) for a in range(2)})
                for name in self.raw
            },
            upper_bound=self.upper_bound,
        )

    def _beside(self, source: str, angle: int) -> SourceScores | None:
        columns = self.forecast, self.outcome, self.raw[source], self.persistence
        by_row = SourceScores.by_row(*(column[angle] for column in columns))
        hindcast = source in self.hindcasts
        return SourceScores.of_rows(self.valid_time, by_row, self.lead, hindcast=hindcast)


def verify(issued: ForecastRecords, series: Series) -> list[LeadVerification]:
    """Match forecasts, in order of time, with the observations that `series` holds now.

    The values of a stuck sensor verify nothing.
    """
    issued = issued.take(counted(issued))
    outcome, leads = outcomes_of(issued, without_stuck(series)), issued.leads
    at_lead = ((lead, np.flatnonzero(leads == lead)) for lead in np.unique(leads))
    return [_at_lead(issued.take(rows), lead.item(), outcome[rows]) for lead, rows in at_lead]


def counted(issued: ForecastRecords) -> Mask:
    """A late angle or run made a second record for its time. The fullest, then latest, counts."""
    # No lead is as long as 2**25 seconds.
    forecast = (issued["time"].view(np.int64) << 25) + issued.leads.view(np.int64)
    if (forecast[1:] > forecast[:-1]).all():
        return np.ones(len(issued), np.bool_)
    lacking = np.isnan(issued["angles"]).sum(axis=1)
    best_first = np.lexsort((-np.arange(len(issued)), lacking, forecast))
    counts = np.zeros(len(issued), np.bool_)
    counts[best_first[np.unique(forecast[best_first], return_index=True)[1]]] = True
    return counts


def _at_lead(issued: ForecastRecords, lead: timedelta, outcome: Floats) -> LeadVerification:
    sources = issued.sources.items()
    return LeadVerification(
        lead,
        issued["valid_time"],
        forecast=Angles(*issued["angles"].T),
        arcs=Angles(*issued["arcs"].T),
        persistence=Angles(*persistence_of(issued, outcome).T),
        outcome=Angles(*outcome.T),
        raw={name: Angles(*each["raw"].T) for name, each in sources},
        hindcasts=frozenset(name for name, each in sources if each["hindcast"].any()),
        upper_bound=any((each["run"] == ALWAYS).any() for _, each in sources),
    )


def outcomes_of(issued: ForecastRecords, series: Series) -> Floats:
    """Of shape (rows, 2), like the records' own directions."""
    return np.column_stack(outcomes(series, issued["valid_time"], issued.leads))


def outcomes(
    series: Series, valid_time: Times, lead: timedelta | NDArray[np.timedelta64]
) -> Angles:
    """What was observed at these times, angle by angle. NaN where nothing was.

    A forecast that started from a value some minutes old is judged a lead after that value, so
    that a direction which is stamped at other minutes than the issue times is verified too.
    """
    issued = valid_time - np.asarray(lead, "m8[s]")
    leads, at_lead = np.unique(valid_time - issued, return_inverse=True)
    within = np.array([pairing.tolerance(each) for each in leads.tolist()], "m8[s]")[at_lead]
    seconds = issued.view(np.int64)

    def observed(angle: Floats) -> Floats:
        time, angle = series.time[~np.isnan(angle)], angle[~np.isnan(angle)]
        start = latest(time, time.astype(float), seconds, pairing.SAME_MOMENT.total_seconds())
        target = valid_time - np.fmax(seconds - start, 0).astype("m8[s]")
        rows = pairing.nearest(time, target, pairing.SAME_MOMENT)
        is_near = abs(np.append(time, np.datetime64("NaT"))[rows] - target) <= within
        return np.where(is_near, np.append(angle, np.nan)[rows], np.nan)

    return Angles(*map(observed, series.angles))


def persistence_of(issued: ForecastRecords, outcome: Floats) -> Floats:
    """The forecast of "no change". The rounding of its record is not counted as an error."""
    return np.where(issued["observed"] == as_recorded(outcome), outcome, issued["observed"])


def _score(
    forecast: Floats, arcs: Floats, persistence: Floats, outcome: Floats
) -> RunningScore | None:
    totals = Totals.of(forecast, outcome, persistence, arcs=arcs)
    if totals is None:
        return None
    return RunningScore(
        verified=round(totals.rows),
        mae=totals.mae,
        persistence_mae=totals.reference_mae,
        skill=totals.skill,
        coverage=totals.coverage,
    )
