"""Scores that are kept up to date by adding and subtracting forecasts.

The sums are whole numbers, so any history of changes gives exactly what scoring anew gives.
"""

import json
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toruscast.circular.angles import ANGLE_NAMES, AngleName, Floats, to_degrees
from toruscast.data.observations import Series
from toruscast.data.pairing import SAME_MOMENT
from toruscast.forecast.scores import absolute_error, is_within, skill
from toruscast.live.records import ForecastRecords
from toruscast.live.verification import RunningScore, counted, outcomes_of, persistence_of

REACH = 2 * np.timedelta64(SAME_MOMENT, "s")
"""An observation further than this from a forecast's issue and valid times does not bear on it."""

_PER_RADIAN = 10**9
_ROWS, _ERROR, _RIVAL_ERROR, _COVERED = range(4)
_HEADLINE_HOURS = (1, 6, 24, 48)
_FEW_LEADS = 6


class BesideSource(NamedTuple):
    """Forecasts and a source's raw runs, on the rows that have both. Errors are in degrees."""

    rows: int
    mae: float
    raw_mae: float
    skill: float | None


@dataclass(frozen=True, eq=False)
class RunningScores:
    """How a set of forecasts has done, for each lead and direction."""

    lead_seconds: NDArray[np.int64]
    sources: tuple[str, ...]
    counts: NDArray[np.int64]
    """How many were issued at each lead."""
    sums: NDArray[np.int64]
    """Of shape (rivals, leads, directions, 4). The rivals are persistence, then the sources."""
    first: datetime | None = None
    """The period in which the forecasts were issued."""
    last: datetime | None = None

    @classmethod
    def none(cls) -> "RunningScores":
        return cls._zeros(np.empty(0, np.int64), ())

    @classmethod
    def _zeros(cls, leads: NDArray[np.int64], sources: tuple[str, ...]) -> "RunningScores":
        sums = np.zeros((1 + len(sources), len(leads), 2, 4), np.int64)
        return cls(leads, sources, np.zeros(len(leads), np.int64), sums)

    @classmethod
    def of(cls, issued: ForecastRecords, usable: Series) -> "RunningScores":
        """Score forecasts against observations from which stuck values have been removed."""
        if len(issued) == 0:
            return cls.none()
        issued = issued.take(counted(issued))
        leads, at_lead = np.unique(issued.leads.view(np.int64), return_inverse=True)
        scores, outcome = cls._zeros(leads, tuple(issued.sources)), outcomes_of(issued, usable)
        rivals = [persistence_of(issued, outcome), *(s["raw"] for s in issued.sources.values())]
        error, *rival_errors = absolute_error([issued["angles"], *rivals], outcome) * _PER_RADIAN
        covered = is_within(issued["angles"], outcome, issued["arcs"])
        cell = 2 * at_lead[:, None] + np.arange(2)
        for sums, rival_error in zip(scores.sums, rival_errors, strict=True):
            met = ~np.isnan(error + rival_errors[0] + rival_error)
            for field, values in enumerate((met, error, rival_error, covered)):
                total = np.bincount(cell[met], np.rint(values[met], dtype=float), 2 * len(leads))
                sums[..., field] = total.reshape(-1, 2)
        return replace(scores, counts=np.bincount(at_lead))

    def changed(
        self, *, without: "RunningScores | None" = None, plus: "RunningScores | None" = None
    ) -> "RunningScores":
        """With some forecasts taken out and others put in."""
        parts = [(sign, part) for sign, part in ((1, self), (-1, without), (1, plus)) if part]
        leads = np.unique(np.concatenate([part.lead_seconds for _, part in parts]))
        names = tuple(sorted({name for _, part in parts for name in part.sources}))
        total = self._zeros(leads, names)
        for sign, part in parts:
            at = leads.searchsorted(part.lead_seconds)
            rivals = [0, *(1 + names.index(name) for name in part.sources)]
            total.counts[at] += sign * part.counts
            total.sums[np.ix_(np.array(rivals), at)] += sign * part.sums
        issued, scored = total.counts > 0, np.array([s.any() for s in total.sums[1:]], np.bool_)
        return RunningScores(
            leads[issued],
            tuple(name for name, is_scored in zip(names, scored, strict=True) if is_scored),
            total.counts[issued],
            total.sums[np.append(True, scored)][:, issued],
        )

    @property
    def leads(self) -> list[timedelta]:
        return [timedelta(seconds=seconds) for seconds in self.lead_seconds.tolist()]

    @property
    def headline(self) -> list[int]:
        """The positions of a few leads to show: all of a few, or those nearest some round hours."""
        if len(self.lead_seconds) <= _FEW_LEADS:
            return list(range(len(self.lead_seconds)))
        apart = abs(self.lead_seconds[:, None] - 3600 * np.array(_HEADLINE_HOURS))
        return sorted(set(apart.argmin(axis=0).tolist()))

    @property
    def issued(self) -> int:
        return int(self.counts.max(initial=0))

    @property
    def verified(self) -> NDArray[np.int64]:
        """How many have met their observation, of shape (leads, 2) like the scores below."""
        return self.sums[0, ..., _ROWS]

    @property
    def skill(self) -> Floats:
        return 1 - self._ratio(_ERROR, _RIVAL_ERROR)

    @property
    def coverage(self) -> Floats:
        return self._ratio(_COVERED, _ROWS)

    def _ratio(self, part: int, whole: int) -> Floats:
        wholes = self.sums[0, ..., whole]
        return self.sums[0, ..., part] / np.where(wholes > 0, wholes, np.nan)

    def pooled(self, direction: AngleName) -> RunningScore | None:
        """Over all leads together."""
        return self.at(None, direction)

    def at(self, lead: int | None, direction: AngleName) -> RunningScore | None:
        """At the lead in this position. None until a forecast has met its observation."""
        sums = self._sums(0, lead, direction)
        if sums[_ROWS] == 0:
            return None
        rows, mae, persistence_mae, value = _beside(sums)
        return RunningScore(
            verified=rows,
            mae=mae,
            persistence_mae=persistence_mae,
            skill=value,
            coverage=sums[_COVERED] / rows,
        )

    def beside(
        self, source: str, direction: AngleName, lead_index: int | None = None
    ) -> BesideSource | None:
        """Against a source's raw runs, at one lead or over all."""
        sums = self._sums(1 + self.sources.index(source), lead_index, direction)
        return _beside(sums) if sums[_ROWS] else None

    def _sums(self, rival: int, lead: int | None, direction: AngleName) -> list[int]:
        by_lead = self.sums[rival, :, ANGLE_NAMES.index(direction)]
        sums: list[int] = (by_lead.sum(axis=0) if lead is None else by_lead[lead]).tolist()
        return sums

    def encode(self) -> bytes:
        period = [moment and moment.isoformat() for moment in (self.first, self.last)]
        numbers = np.concatenate([self.lead_seconds, self.counts, self.sums.ravel()])
        return (
            json.dumps([self.sources, *period]).encode() + b"\n" + numbers.astype("<i8").tobytes()
        )

    @classmethod
    def decode(cls, stored: bytes) -> "RunningScores":
        line, _, body = stored.partition(b"\n")
        sources, *period = json.loads(line)
        numbers, rivals = np.frombuffer(body, "<i8"), 1 + len(sources)
        leads = len(numbers) // (2 + 8 * rivals)
        return cls(
            numbers[:leads],
            tuple(sources),
            numbers[leads : 2 * leads],
            numbers[2 * leads :].reshape(rivals, leads, 2, 4),
            *(moment and datetime.fromisoformat(moment) for moment in period),
        )


def _beside(sums: list[int]) -> BesideSource:
    rows, error, rival = sums[_ROWS], sums[_ERROR], sums[_RIVAL_ERROR]
    mae, rival_mae = (to_degrees(total / rows / _PER_RADIAN) for total in (error, rival))
    return BesideSource(rows, mae, rival_mae, skill(error, rival))


def changed_times(before: Series, after: Series) -> NDArray[np.datetime64]:
    """The rising times at which two states of a series differ in a direction."""
    shared = min(len(before), len(after))
    old, new = (np.array(series.angles) for series in (before, after))
    # Nearly every change is at the end, so the rows before the first that differs are passed over.
    differs = (before.time[:shared] != after.time[:shared]) | _differ(
        old[:, :shared], new[:, :shared]
    )
    first = int(np.append(differs, True).argmax())
    time = np.union1d(before.time[first:], after.time[first:])
    aligned = np.full((2, 2, len(time)), np.nan)
    for values, series, angles in zip(aligned, (before, after), (old, new), strict=True):
        values[:, time.searchsorted(series.time[first:])] = angles[:, first:]
    changed: NDArray[np.datetime64] = time[_differ(*aligned)]
    return changed


def _differ(old: Floats, new: Floats) -> NDArray[np.bool_]:
    return np.asarray(((old != new) & ~(np.isnan(old) & np.isnan(new))).any(axis=0))
