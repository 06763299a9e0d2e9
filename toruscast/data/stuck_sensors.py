"""A sensor that reads the same for a day and a half has stopped measuring."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES, AngleName, Angles, Floats
from toruscast.data.observations import Series, Times

# Healthy wind, rounded to 10° as in realtime files, can repeat for 20 hours, and on either side
# of a gap by chance. So a run must last longer, and a gap counts for little.
STUCK_HOURS = 36
_STUCK_SECONDS = STUCK_HOURS * 3600
_LONGEST_STEP_SECONDS = 6 * 3600


class StuckRun(NamedTuple):
    """A stretch in which every value of one direction is the same."""

    angle: AngleName
    value: float
    """In radians."""
    first: np.datetime64
    last: np.datetime64


def stuck_runs(series: Series) -> list[StuckRun]:
    """The runs of one value that last `STUCK_HOURS` or more: phi's, then theta's, oldest first."""
    columns = zip(ANGLE_NAMES, series.angles, strict=True)
    return [run for name, angle in columns for run in _runs(name, series.time, angle)]


def without_stuck(series: Series) -> Series:
    """The series with NaN for every value of a stuck run; the same object if there is none."""
    runs = stuck_runs(series)
    if not runs:
        return series
    angles = Angles(*np.array(series.angles))
    for run in runs:
        getattr(angles, run.angle)[(run.first <= series.time) & (series.time <= run.last)] = np.nan
    return replace(series, angles=angles)


def _runs(name: AngleName, time: Times, angle: Floats) -> list[StuckRun]:
    known = ~np.isnan(angle)
    time, angle = time[known], angle[known]
    repeats = np.concatenate([[False], angle[1:] == angle[:-1], [False]])
    firsts, lasts = np.flatnonzero(repeats[1:] != repeats[:-1]).reshape(-1, 2).T
    seconds = time.view(np.int64)
    if not np.count_nonzero(seconds[lasts] - seconds[firsts] >= _STUCK_SECONDS):
        return []
    steps = np.minimum(np.diff(seconds, prepend=seconds[:1]), _LONGEST_STEP_SECONDS)
    elapsed = np.cumsum(steps)
    stuck = elapsed[lasts] - elapsed[firsts] >= _STUCK_SECONDS
    return [
        StuckRun(name, float(angle[first]), time[first], time[last])
        for first, last in zip(firsts[stuck], lasts[stuck], strict=True)
    ]
