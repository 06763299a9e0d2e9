"""A weather model's runs at one place, and what they said as of any moment."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from toruscast.circular.angles import Angles, Floats, Indices, Rows, wrap
from toruscast.circular.link import Phasors, phasor
from toruscast.data.as_of import Times, known_by
from toruscast.errors import InputError

ALWAYS = np.datetime64("1600-01-01", "s")
"""When a hindcast counts as issued and known."""
NO_RUN = np.datetime64("NaT", "s")
"""Stands for the issue time of a run where there is none."""
DEFAULT_DELAY = timedelta(hours=12)
"""Longer than any operational model takes to arrive, so that it flatters no backtest."""
LONGEST_STEP = timedelta(hours=12)
"""A run is not interpolated across a longer gap."""
MAX_SOURCES = 8
STRENGTHS = ("wave_height", "wind_speed")
"""The covariate that makes a vector of phi, and of theta."""

# Run numbers times this, plus seconds since `ALWAYS`, sort rows by run and then by valid time.
_RUN_SPACING = 2**35


def run_keys(issued: Times, valid: Times, runs: Times) -> Times:
    """One time axis on which the `runs`, given by their rising issue times, follow each other."""
    keys: Times = valid + runs.searchsorted(issued) * _RUN_SPACING
    return keys


def split_run_keys(keys: Times, runs: Times) -> tuple[Times, Times]:
    """The issue and valid times that `run_keys` was given."""
    run = (keys - ALWAYS).view(np.int64) // _RUN_SPACING
    valid: Times = keys - run * _RUN_SPACING
    return runs[run], valid


@dataclass(frozen=True, eq=False)
class Guidance:
    """The runs of one source: a row for each run and valid time, in that order.

    Times are UTC (`datetime64[s]`), and angles are radians, "coming from". NaN marks a missing
    value, and a direction that the source does not give. `load_guidance` and `read_guidance`
    make one from columns and from files.
    """

    issued: Times
    """The run's start, or `ALWAYS` for a hindcast."""
    known: Times
    """From when the run may be used. It is the same on all of a run's rows."""
    valid: Times
    angles: Angles
    covariates: Mapping[str, Floats] = field(default_factory=dict)
    """`wind_speed` in m/s and `wave_height` in m."""
    delay_stated: bool = False
    """Whether `known` rests on a delay that the sender stated, which overrules an earlier one."""

    def __post_init__(self) -> None:
        columns = (self.issued, self.known, *self.angles, *self.covariates.values())
        if any(len(column) != len(self) for column in columns):
            raise InputError("The columns of guidance differ in length; give one value per row.")
        by_run, by_valid = np.diff(self.issued.view(np.int64)), np.diff(self.valid.view(np.int64))
        if not np.where(by_run == 0, by_valid > 0, by_run > 0).all():
            raise InputError("Guidance must be in order of issue time, and then of valid time.")

    def __len__(self) -> int:
        return len(self.valid)

    def __repr__(self) -> str:
        runs = "a hindcast" if self.hindcast else f"{len(self.run_starts):,} runs"
        period = f" from {self.valid.min()}Z to {self.valid.max()}Z" if len(self) else ""
        return f"<Guidance: {runs}, {len(self):,} rows{period}>"

    @property
    def hindcast(self) -> bool:
        """Whether it has seen the weather that it describes. Its scores are upper bounds."""
        return bool(len(self) and self.issued[0] == ALWAYS)

    @property
    def run_starts(self) -> Indices:
        """The first row of each run."""
        seconds = self.issued.view(np.int64)
        return np.flatnonzero(np.diff(seconds, prepend=seconds[:1] - 1))

    @cached_property
    def runs(self) -> tuple["Runs", "Runs"]:
        """Of phi, and of theta."""
        return Runs(self, 0), Runs(self, 1)

    def raw(self, angle: int, times: Times, lead: timedelta | NDArray[np.timedelta64]) -> Floats:
        """The direction `lead` after each time, by the newest run known then.

        Args:
            angle: 0 for phi, and 1 for theta.
            times: When each forecast is issued, in UTC, of shape (n,).
            lead: How far ahead they look, or each one does.

        Returns:
            Radians in [0, 2π), of shape (n,). NaN where no known run reaches.
        """
        runs, valid = self.runs[angle], times + np.asarray(lead, "m8[s]")
        return wrap(np.angle(runs.at(runs.newest(times, valid), valid).unit))

    def take(self, rows: Rows) -> Self:
        """The rows that a slice, a mask or rising indices select."""
        return replace(
            self,
            issued=self.issued[rows],
            known=self.known[rows],
            valid=self.valid[rows],
            angles=self.angles.take(rows),
            covariates={name: values[rows] for name, values in self.covariates.items()},
        )


class RunValues(NamedTuple):
    """Each is NaN where the run does not reach."""

    unit: Phasors
    strength: Floats
    hours_from_step: Floats
    """How far the value was interpolated."""


class Runs:
    """One direction of a source's runs, as vectors, so that they can be interpolated."""

    def __init__(self, guidance: Guidance, angle: int) -> None:
        guidance = guidance.take(~np.isnan(guidance.angles[angle]))
        self.issued, firsts, run = np.unique(
            guidance.issued, return_index=True, return_inverse=True
        )
        self._known, self._seconds = (
            guidance.known[firsts],
            (guidance.valid - ALWAYS).view(np.int64),
        )
        self._first = guidance.valid[firsts]
        self._last = guidance.valid[np.append(firsts[1:], len(guidance))[: len(firsts)] - 1]
        self._keys = run * _RUN_SPACING + self._seconds
        self._units = phasor(guidance.angles[angle])
        self._strengths = guidance.covariates.get(STRENGTHS[angle], np.full(len(guidance), np.nan))

    def __len__(self) -> int:
        return len(self.issued)

    def newest(self, times: Times, valid: Times, before: Indices | None = None) -> Indices:
        """For each time, the newest run known by then that spans the valid time, or else −1.

        With `before`, only runs older than those count.
        """
        # A run can arrive after a newer one, so the search starts at the last that is known.
        run = known_by(np.minimum.accumulate(self._known[::-1])[::-1], times) - 1
        run = run if before is None else np.minimum(run, before - 1)
        oldest = np.maximum.accumulate(self._last).searchsorted(valid)
        found, left = np.full(len(times), -1), np.flatnonzero(run >= oldest)
        while len(left):
            trial, moment = run[left], valid[left]
            spans = (self._first[trial] <= moment) & (moment <= self._last[trial])
            usable = spans & (self._known[trial] <= times[left])
            found[left[usable]] = trial[usable]
            run[left] -= 1
            left = left[~usable & (trial > oldest[left])]
        return found

    def at(self, run: Indices, valid: Times) -> RunValues:
        """What these runs say of these times. The arguments broadcast."""
        keys = run * _RUN_SPACING + (valid - ALWAYS).view(np.int64)
        if len(self._keys) == 0:
            nothing = np.full(keys.shape, np.nan)
            return RunValues(nothing + 0j, nothing, nothing)
        after = np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
        before = np.maximum(after - (self._keys[after] > keys), 0)
        since, until = keys - self._keys[before], self._keys[after] - keys
        within = (since >= 0) & (until >= 0) & (since + until <= LONGEST_STEP.total_seconds())
        share = np.where(within, since / np.maximum(since + until, 1), np.nan)
        early, late = (1 - share) * self._strengths[before], share * self._strengths[after]
        # Without a strength, or in a calm, the two directions count by time alone.
        late_share = np.divide(late, early + late, out=share.copy(), where=early + late > 0)
        vector = self._units[before] + late_share * (self._units[after] - self._units[before])
        length = np.maximum(np.abs(vector), 1e-12)
        hours = np.where(within, np.minimum(since, until) / 3600, np.nan)
        return RunValues(vector * (1 / length), (early + late) * length, hours)
