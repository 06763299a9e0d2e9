"""Which observations a live forecast starts from: the one place that decides what is issued."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from toruscast.circular.angles import AngleName, Indices
from toruscast.data.observations import Series, Times
from toruscast.data.pairing import SAME_MOMENT
from toruscast.data.stuck_sensors import StuckRun, stuck_runs, without_stuck
from toruscast.features.past import HISTORY

_PRESENT = np.timedelta64(SAME_MOMENT, "s")
_HISTORY = np.timedelta64(HISTORY, "s")
_USUAL_STEPS = 48
_USUAL_SHARE = 0.9


class IssueTime(NamedTuple):
    """A time to forecast from, and the directions that are present at it."""

    time: np.datetime64
    directions: tuple[AngleName, ...]


@dataclass(frozen=True, eq=False)
class Basis:
    """What a live forecast rests on."""

    series: Series
    """The recent rows whose time has come, without the values of stuck sensors."""
    directions: tuple[AngleName, ...]
    """Those of the directions asked for that have a usable value."""
    complete: IssueTime | None
    """The newest time at which every direction was renewed. None if there is no direction.

    Of two directions that are never present together, it has only the one that is behind.
    """
    survivor: IssueTime | None
    """The newest value of one direction, where the other is overdue."""
    stuck: tuple[StuckRun, ...]
    """The sensors that are stuck now."""
    changes_at: np.datetime64 | None
    """When a row that is stamped ahead of the clock becomes usable."""

    @property
    def usual_step(self) -> np.timedelta64:
        """How long the station's next report of every direction usually takes, at most."""
        return _usual_step(self.series.time[self.series.complete])

    @property
    def observed_until(self) -> dict[AngleName, np.datetime64]:
        """When each of its directions last had a usable value."""
        return _newest_values(self.series, self.directions)

    @property
    def issue_times(self) -> list[IssueTime]:
        return [issue for issue in (self.survivor, self.complete) if issue]

    def issue_times_since(self, earlier: "Basis") -> list[IssueTime]:
        """The forecasts that this basis calls for, and an earlier one did not."""
        marks = (
            (self.survivor, earlier.survivor or earlier.complete),
            (self.complete, earlier.complete),
        )
        return [issue for issue, last in marks if issue and (not last or issue.time > last.time)]


def choose_basis(
    series: Series, directions: tuple[AngleName, ...], now: np.datetime64 | None = None
) -> Basis:
    """Decide what to forecast from.

    Args:
        series: A station's observations.
        directions: The directions to forecast.
        now: Rows stamped after this are not used yet. By default all are.
    """
    ahead = len(series) if now is None else int(series.time.searchsorted(now, "right"))
    changes_at = series.time[ahead] if ahead < len(series) else None
    if changes_at is not None:
        series = series.take(slice(ahead))
    newest = _newest_values(series, directions)
    usable = series.between(min(newest.values()) - 2 * _HISTORY, None) if newest else series
    stuck: tuple[StuckRun, ...] = ()
    if stuck_runs(usable):
        stuck = tuple(run for run in stuck_runs(series) if run.last == newest.get(run.angle))
        usable = without_stuck(series)
        newest = _newest_values(usable, directions)
    if not newest:
        return Basis(usable, (), None, None, stuck, changes_at)
    directions = tuple(newest)
    complete, *leading = sorted(IssueTime(time, (name,)) for name, time in newest.items())
    survivor = leading[0] if leading else None
    if survivor and len(renewed := usable.time[_renewals(usable)]):
        complete = IssueTime(renewed[-1], directions)
        survivor = survivor if _overdue(renewed, survivor.time) else None
    return Basis(usable, directions, complete, survivor, stuck, changes_at)


def _newest_values(
    series: Series, directions: tuple[AngleName, ...]
) -> dict[AngleName, np.datetime64]:
    """When each direction was last observed, if it ever was."""
    known = {name: np.flatnonzero(series.angles.having([name])) for name in directions}
    return {name: series.time[rows[-1]] for name, rows in known.items() if len(rows)}


def _renewals(series: Series) -> Indices:
    """The rows at which both directions are present, and the older of the two has been renewed.

    Where the two share their stamps, these are the rows that have both.
    """
    rows = np.where(np.isnan(series.angles), -1, np.arange(len(series)))
    older = np.maximum.accumulate(rows, axis=1).min(axis=0)
    renewed = np.flatnonzero(older > np.append(-1, older[:-1]))
    return np.compress(series.time[renewed] - series.time[older[renewed]] <= _PRESENT, renewed)


def _overdue(renewed: Times, newest: np.datetime64) -> bool:
    """Many buoys report wind more often than waves, so a lone direction is not yet a failure."""
    return bool(newest - renewed[-1] > _usual_step(renewed))


def _usual_step(times: Times) -> np.timedelta64:
    steps = np.sort(np.diff(times[-_USUAL_STEPS:]))
    return steps[int(_USUAL_SHARE * (len(steps) - 1))] if len(steps) else np.timedelta64(0, "s")
