"""Score forecasts that were really issued against what was observed afterwards."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toruscast.circular.angles import ANGLE_NAMES, Angles, Floats
from toruscast.data.observations import Series, Times
from toruscast.data.pairing import nearest, tolerance
from toruscast.forecast import scores
from toruscast.live.issuing import Issue
from toruscast.models.options import Duration
from toruscast.records import PerAngle, Record

ISSUED = np.dtype(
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

Issued = NDArray[Any]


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


def tabulate(issue: Issue, *, version: int, level: float) -> Issued:
    """An issue as rows of `ISSUED`, one a lead."""
    rows = np.zeros(len(issue.valid_time), ISSUED)
    rows["format_version"], rows["version"], rows["level"] = 1, version, level
    rows["time"], rows["valid_time"] = issue.time, issue.valid_time
    for field in ("observed", "angles", "arcs"):
        rows[field] = np.transpose(getattr(issue, field))
    return rows


def verify(issued: Issued, series: Series) -> list[LeadVerification]:
    """Match forecasts, in order of time, with the observations that `series` holds now."""
    leads = issued["valid_time"] - issued["time"]
    return [_at_lead(issued[leads == lead], lead.item(), series) for lead in np.unique(leads)]


def _at_lead(issued: Issued, lead: timedelta, series: Series) -> LeadVerification:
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
    """What was observed at these times, angle by angle. NaN where nothing was."""

    def observed(angle: Floats) -> Floats:
        known = ~np.isnan(angle)
        rows = nearest(series.time[known], valid_time, tolerance(lead))
        return np.append(angle[known], np.nan)[rows]

    return Angles(*map(observed, series.angles))


def _score(
    forecast: Floats, arcs: Floats, persistence: Floats, outcome: Floats
) -> RunningScore | None:
    met = ~np.isnan(forecast + outcome)
    if not met.any():
        return None
    error, reference = (scores.mae(guess[met], outcome[met]) for guess in (forecast, persistence))
    return RunningScore(
        verified=int(met.sum()),
        mae=np.degrees(error),
        persistence_mae=np.degrees(reference),
        skill=scores.skill(error, reference),
        coverage=scores.share_within(forecast[met], outcome[met], arcs[met]),
    )
