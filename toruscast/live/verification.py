"""Score forecasts that were really issued against what was observed afterwards."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toruscast.circular.angles import ANGLE_NAMES, Angles, Floats
from toruscast.data import pairing
from toruscast.data.as_of import latest
from toruscast.data.observations import Series, Times
from toruscast.data.stuck_sensors import without_stuck
from toruscast.forecast.scores import Totals
from toruscast.live.issuing import IssuedForecast
from toruscast.models.options import Duration
from toruscast.records import PerAngle, Record

FORECAST_RECORD = np.dtype(
    [
        ("format_version", "u1"),
        ("version", "<u4"),
        ("time", "<M8[s]"),
        ("valid_time", "<M8[s]"),
        ("level", "<f8"),
        ("observed", "<f8", 2),
        ("angles", "<f8", 2),
        ("arcs", "<f8", 2),
    ]
)
"""One issued forecast at one lead. The pairs of numbers are phi and theta."""

ForecastRecords = NDArray[Any]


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


@dataclass(frozen=True, eq=False)
class LeadVerification:
    """The forecasts issued at one lead, beside their outcomes. NaN where there is none yet."""

    lead: timedelta
    valid_time: Times
    forecast: Angles
    arcs: Angles
    persistence: Angles
    outcome: Angles

    def summary(self) -> LeadScores:
        columns = zip(self.forecast, self.arcs, self.persistence, self.outcome, strict=True)
        by_angle = {name: _score(*c) for name, c in zip(ANGLE_NAMES, columns, strict=True)}
        return LeadScores(
            lead=self.lead,
            issued=len(self.valid_time),
            scores=PerAngle[RunningScore | None](**by_angle),
        )


def tabulate(issue: IssuedForecast, *, version: int, level: float) -> ForecastRecords:
    """A forecast as rows of `FORECAST_RECORD`, one a lead."""
    rows = np.zeros(len(issue.valid_time), FORECAST_RECORD)
    rows["format_version"], rows["version"], rows["level"] = 1, version, level
    rows["time"], rows["valid_time"] = issue.time, issue.valid_time
    for field in ("observed", "angles", "arcs"):
        rows[field] = np.transpose(getattr(issue, field))
    return rows


def verify(issued: ForecastRecords, series: Series) -> list[LeadVerification]:
    """Match forecasts, in order of time, with the observations that `series` holds now.

    The values of a stuck sensor verify nothing.
    """
    series = without_stuck(series)
    leads = issued["valid_time"] - issued["time"]
    return [_at_lead(issued[leads == lead], lead.item(), series) for lead in np.unique(leads)]


def _at_lead(issued: ForecastRecords, lead: timedelta, series: Series) -> LeadVerification:
    # An observation whose second angle came late was issued from twice; the fuller one counts.
    gaps = np.isnan(issued["angles"]).sum(axis=1)
    issued = issued[np.lexsort((gaps, issued["time"]))]
    issued = issued[np.unique(issued["time"], return_index=True)[1]]
    return LeadVerification(
        lead,
        issued["valid_time"],
        forecast=Angles(*issued["angles"].T),
        arcs=Angles(*issued["arcs"].T),
        persistence=Angles(*issued["observed"].T),
        outcome=outcomes(series, issued["valid_time"], lead),
    )


def outcomes(series: Series, valid_time: Times, lead: timedelta) -> Angles:
    """What was observed at these times, angle by angle. NaN where nothing was.

    A forecast that started from a value some minutes old is judged a lead after that value, so
    that a direction which is stamped at other minutes than the issue times is verified too.
    """
    issued = valid_time - np.timedelta64(lead, "s")

    def observed(angle: Floats) -> Floats:
        stamps = np.where(np.isnan(angle), np.nan, series.time.view(np.int64))
        start = latest(series.time, stamps, issued, pairing.SAME_MOMENT.total_seconds())
        age = np.nan_to_num(issued.view(np.int64) - start).astype("timedelta64[s]")
        return pairing.outcomes(series.time, angle, valid_time - age, lead)

    return Angles(*map(observed, series.angles))


def _score(
    forecast: Floats, arcs: Floats, persistence: Floats, outcome: Floats
) -> RunningScore | None:
    totals = Totals.of(forecast, outcome, persistence, arcs=arcs)
    if totals is None:
        return None
    return RunningScore(
        verified=int(totals.rows),
        mae=totals.mae,
        persistence_mae=totals.reference_mae,
        skill=totals.skill,
        coverage=totals.coverage or 0.0,
    )
