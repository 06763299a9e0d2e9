"""Rows for one time: the later one sent wins, but a missing value never erases a known one."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from toruscast.circular.angles import ANGLE_NAMES, FULL_TURN, Angles, Floats, Mask, Units
from toruscast.data.guidance import Guidance, run_keys, split_run_keys
from toruscast.data.limits import limit_covariates, limit_guidance
from toruscast.data.observations import Series, Times
from toruscast.errors import InputError
from toruscast.records import Record

# An answer's rounding, or its change of unit, is less. So sending it back changes nothing.
_SAME_DIRECTION, _SAME_VALUE = 1e-12, 1e-15


class MergeCounts(Record):
    """What became of the rows that were sent."""

    added: int
    """Rows at a new time."""
    changed: int
    """Rows that altered or filled in a value."""
    unchanged: int
    """Rows that told nothing new."""


def merge(old: Series, new: Series) -> tuple[Series, MergeCounts]:
    """Lay new observations over old ones.

    Args:
        old: The series so far. Its description, guidance and neighbours stay.
        new: The rows that were sent. A covariate that is an angle is put in the old one's unit.

    Returns:
        The merged series, and what became of the rows that were sent.

    Example:
        >>> from toruscast.data.examples import example_series
        >>> series = example_series(days=1)
        >>> merge(series.take(slice(10)), series.take(slice(8, 12)))[1]
        MergeCounts(added=2, changed=0, unchanged=2)
    """
    series, told = _overlay(old, new)
    if old.latitude is None and new.latitude is not None:
        series = replace(series, latitude=new.latitude)
    return series, _counts(told, added=len(series) - len(old))


def merge_guidance(old: Guidance, new: Guidance) -> tuple[Guidance, MergeCounts]:
    """Lay new runs over a source's old ones.

    A run that is sent again stays known from when it first was. If it brings further steps,
    another direction or other values, the whole run is known from the later of the two times, so
    that no backtest sees them early. A delay that is stated anew holds, but makes a run known
    sooner only if all of that run is sent again.

    Args:
        old: The source's runs so far. It may be empty.
        new: The runs that were sent.

    Returns:
        The merged runs, and what became of the rows that were sent.

    Raises:
        InputError: One is a hindcast and the other is not, or the result is past a limit.
    """
    if len(old) and len(new) and old.hindcast != new.hindcast:
        held, sent = ("a hindcast", "real runs")[:: 1 if old.hindcast else -1]
        raise InputError(
            f"hindcast: this source holds {held}, and cannot also hold {sent}; "
            "send them under another source's name."
        )
    runs = np.union1d(old.issued[old.run_starts], new.issued[new.run_starts])
    before, after = (
        Series(run_keys(part.issued, part.valid, runs), part.angles, part.covariates)
        for part in (old, new)
    )
    rows, told = _overlay(before, after)
    limit_guidance(len(rows), len(runs))
    issued, valid = split_run_keys(rows.time, runs)

    # The runs for which each of the two times counts.
    claims = [(new, new.issued if new.delay_stated else new.issued[told]), (old, old.issued)]
    if new.delay_stated:
        _, left_out = _overlay(_present(after), _present(before))
        claims[1] = (old, old.issued[left_out])
    known_at = np.full(len(runs), np.datetime64("NaT", "s"))
    for part, claimed in claims:
        starts = part.run_starts[np.isin(part.issued[part.run_starts], claimed)]
        np.fmax.at(known_at, runs.searchsorted(part.issued[starts]), part.known[starts])
    known = known_at[runs.searchsorted(issued)]
    merged = Guidance(issued, known, valid, rows.angles, rows.covariates)
    return merged, _counts(told, added=len(merged) - len(old))


def _present(series: Series) -> Series:
    """With 0 for every value, so that only where there are values can differ."""
    covariates = {name: 0 * values for name, values in series.covariates.items()}
    return Series(series.time, Angles(*(0 * angle for angle in series.angles)), covariates)


def _counts(told: Mask, added: int) -> MergeCounts:
    return MergeCounts(added=added, changed=int(told.sum()) - added, unchanged=int((~told).sum()))


def _overlay(old: Series, new: Series) -> tuple[Series, Mask]:
    """Also which of the new rows told something new."""
    names = list({**old.covariates, **new.covariates})
    limit_covariates(len(names))
    units = {**new.angle_units, **old.angle_units}
    at = np.searchsorted(old.time, new.time)
    known = at < len(old)
    known[known] = old.time[at[known]] == new.time[known]
    insert_at, update_at = at[~known], at[known]

    told = ~known
    merged = []
    columns = zip(_columns(old, names, units), _columns(new, names, units), strict=True)
    for name, (before, sent) in zip((*ANGLE_NAMES, *names), columns, strict=True):
        slack = _SAME_DIRECTION if name in ANGLE_NAMES else _SAME_VALUE * np.abs(sent[known])
        differs = ~np.isnan(sent[known]) & ~(np.abs(sent[known] - before[update_at]) <= slack)
        told[known] |= differs
        after = before.copy()
        after[update_at[differs]] = sent[known][differs]
        merged.append(np.insert(after, insert_at, sent[~known]))

    time = np.insert(old.time, insert_at, new.time[~known])
    covariates = dict(zip(names, merged[2:], strict=True))
    angles = Angles(*merged[:2])
    return replace(old, time=time, angles=angles, covariates=covariates, angle_units=units), told


def _columns(series: Series, names: list[str], units: Mapping[str, Units]) -> list[Floats]:
    covariates = {name: series.covariate(name) for name in names}
    for name, given in series.angle_units.items():
        if name in covariates and given != units[name]:
            covariates[name] = covariates[name] * (FULL_TURN[units[name]] / FULL_TURN[given])
    return [*series.angles, *covariates.values()]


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
