"""Where a station's sources of guidance stand at one moment."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from toruscast.data.guidance import Guidance

_USUAL_RUNS = 9
_DAILY = np.timedelta64(1, "D")


class Present(NamedTuple):
    """The time that the runs alone would forecast from."""

    time: np.datetime64
    clock: np.datetime64
    """The real time; or `time`, where no known run reaches that, as in a replay of old data."""


def present_of(guidance: Mapping[str, Guidance], now: np.datetime64) -> Present | None:
    """The hour of `now`, or else when the newest run became known. None without such a run."""
    hour = now.astype("datetime64[h]").astype("datetime64[s]")
    known = [runs.take(runs.known <= now) for runs in guidance.values()]
    if any((runs.valid > hour).any() for runs in known):
        return Present(hour, now)
    arrivals = [runs.known.max() for runs in known if len(runs) and not runs.hindcast]
    return Present(max(arrivals), max(arrivals)) if arrivals else None


def next_known(guidance: Mapping[str, Guidance], now: np.datetime64) -> np.datetime64 | None:
    """When the next of the runs that are still waiting out their delay becomes known."""
    waiting = (runs.known[runs.known > now] for runs in guidance.values())
    return min((known.min() for known in waiting if len(known)), default=None)


def next_due(runs: Guidance, now: np.datetime64) -> np.datetime64 | None:
    """When, by the source's own rhythm, another run should be known. None for no rhythm."""
    known = runs.take(runs.known <= now)
    if len(known) == 0 or runs.hindcast:
        return None
    steps = np.diff(np.unique(known.issued)[-_USUAL_RUNS:])
    due: np.datetime64 = known.known.max() + (
        np.sort(steps)[len(steps) // 2] if len(steps) else _DAILY
    )
    return due


def next_hour(moment: np.datetime64) -> np.datetime64:
    return np.datetime64(moment.astype("datetime64[h]") + 1, "s")
