"""Rows for one time: the later one sent wins, but a missing value never erases a known one."""

import numpy as np
from numpy.typing import NDArray

from toruscast.circular.angles import Angles, Floats
from toruscast.data.limits import limit_covariates
from toruscast.data.observations import Series, Times
from toruscast.records import Record


class MergeCounts(Record):
    """What became of the rows that were sent."""

    added: int
    """Rows at a new time."""
    changed: int
    """Rows that altered or filled in a value."""
    unchanged: int
    """Rows that told nothing new."""


def merge(old: Series, new: Series) -> tuple[Series, MergeCounts]:
    """Lay `new` over `old`."""
    names = list({**old.covariates, **new.covariates})
    limit_covariates(len(names))
    at = np.searchsorted(old.time, new.time)
    known = at < len(old)
    known[known] = old.time[at[known]] == new.time[known]
    insert_at, update_at = at[~known], at[known]

    changed = np.zeros(len(update_at), dtype=bool)
    merged = []
    for before, sent in zip(_columns(old, names), _columns(new, names), strict=True):
        differs = ~np.isnan(sent[known]) & (sent[known] != before[update_at])
        changed |= differs
        after = before.copy()
        after[update_at[differs]] = sent[known][differs]
        merged.append(np.insert(after, insert_at, sent[~known]))

    time = np.insert(old.time, insert_at, new.time[~known])
    covariates = dict(zip(names, merged[2:], strict=True))
    series = Series(time, Angles(*merged[:2]), covariates, old.description)
    counts = MergeCounts(
        added=len(insert_at), changed=int(changed.sum()), unchanged=int((~changed).sum())
    )
    return series, counts


def _columns(series: Series, names: list[str]) -> list[Floats]:
    absent = np.full(len(series), np.nan)
    return [*series.angles, *(series.covariates.get(name, absent) for name in names)]


class TimeOrder:
    """Sorts columns by time, and makes one row of the rows that share a time."""

    def __init__(self, time: Times) -> None:
        seconds = time.view(np.int64)
        self._order = np.argsort(seconds, kind="stable")
        seconds = seconds[self._order]
        self._first = np.flatnonzero(np.diff(seconds, prepend=seconds[:1] - 1))
        self.time: Times = seconds[self._first].view(time.dtype)

    def winners(self, values: Floats) -> NDArray[np.intp]:
        """For each time, the last row with a known value, or else its first row."""
        if len(self._first) == len(values):
            return self._order
        known = np.where(np.isnan(values[self._order]), -1, np.arange(len(values)))
        return self._order[np.maximum(np.maximum.reduceat(known, self._first), self._first)]

    def conflicts(self, columns: list[Floats]) -> int:
        """At how many times two known values of some column differ."""
        if len(self._first) == len(self._order) or not columns:
            return 0
        table = np.array([values[self._order] for values in columns])
        lowest = np.fmin.reduceat(table, self._first, axis=1)
        highest = np.fmax.reduceat(table, self._first, axis=1)
        return int((lowest < highest).any(axis=0).sum())
