"""Keep a forecaster's running scores: those of the forecasts issued within its last window.

A change rescores only the forecasts that it can bear on, and those that leave the window.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Self

import numpy as np

from toruscast.circular.angles import Angles
from toruscast.data.observations import Series, Times, as_datetime, as_instant
from toruscast.data.stuck_sensors import STUCK_HOURS, without_stuck
from toruscast.live import ForecastRecords, RunningScores
from toruscast.live.running_scores import REACH, changed_times
from toruscast_service.datasets.storage import Dataset, record_key
from toruscast_service.forecasters import recorded
from toruscast_service.forecasters.forecasts import Runner, is_light
from toruscast_service.forecasters.storage import Forecaster
from toruscast_service.storage import chunks, tables
from toruscast_service.storage.connection import Store
from toruscast_service.storage.snapshots import Snapshot

STUCK_MARGIN = timedelta(hours=STUCK_HOURS + 1)
"""Enough to tell that a sensor was stuck at either end of a period."""

# Scoring this many bytes of records takes a few milliseconds.
_LIGHT_BYTES = 250_000


@dataclass(frozen=True)
class Window:
    """The forecasts that count, and the observations that judge them."""

    key: str
    start: np.datetime64
    rows: Snapshot
    fingerprint: str
    """Scores that were kept under another are of no use."""

    @classmethod
    def of(cls, forecaster: Forecaster, dataset: Dataset) -> Self:
        start = (dataset.data.newest or dataset.created_at) - forecaster.settings.window
        rows = dataset.data.between(start - STUCK_MARGIN, None)
        parts = dataset.id, start, forecaster.deletions, [chunk.id for chunk in rows.chunks]
        key, fingerprint = record_key(forecaster.id, dataset.id), chunks.id_of(repr(parts).encode())
        return cls(key, recorded.instant(start), rows, fingerprint)


@dataclass(frozen=True)
class Scorer:
    store: Store
    runner: Runner
    at_hand: dict[str, bytes]

    async def anew(self, window: Window, new: Sequence[ForecastRecords]) -> RunningScores:
        """Score the whole window. The `new` records are not stored yet."""
        blocks = await recorded.blocks(self.store, window.key, window.start, None)
        if not (blocks or new):
            return RunningScores.none()
        (usable,) = await self._usable(window)
        return await self.runner.run(_anew, blocks, new, usable, window.start, light=_few(blocks))

    async def updated(
        self, scores: RunningScores, before: Window, after: Window, new: Sequence[ForecastRecords]
    ) -> RunningScores:
        """From the scores of `before`."""
        if before.fingerprint == after.fingerprint and not new:
            return scores
        if scores.first is None or scores.last is None or after.start < before.start:
            return await self.anew(after, new)
        key, start = after.key, after.start
        was, now = await self._usable(before, after)
        made = [each["time"][0] for each in new if each["time"][0] >= start]
        changed = changed_times(*(each.between(start - REACH, None) for each in (was, now)))
        changed = np.union1d(changed, np.array(made, "M8[s]"))

        first: np.datetime64 | None = as_instant(scores.first)
        last, longest = as_instant(scores.last), scores.lead_seconds[-1].astype("m8[s]")
        if first is not None and first < start:
            blocks = await recorded.blocks(self.store, key, first, start)
            scores, first = await self.runner.run(
                _without_earlier, scores, blocks, first, start, was, light=_few(blocks)
            )
            first = first or await recorded.next_block_time(self.store, key, start)
        if len(changed):
            since, until = max(changed[0] - REACH - longest, start), changed[-1] + REACH + 1
            blocks = await recorded.blocks(self.store, key, since, until)
            scores = await self.runner.run(
                _rescored, scores, blocks, new, since, changed, was, now, light=_few(blocks)
            )
        return _issued_at(scores, made if first is None else [first, last, *made])

    async def _usable(self, *windows: Window) -> list[Series]:
        wanted = {chunk.id for window in windows for chunk in window.rows.chunks}
        self.at_hand.update(await chunks.fetch(self.store, wanted - self.at_hand.keys()))
        contents = {each: self.at_hand[each] for each in wanted}
        light = is_light(windows[0].rows.rows)
        return await self.runner.run(_usable, windows, contents, light=light)


def _few(blocks: Sequence[bytes]) -> bool:
    return sum(map(len, blocks)) <= _LIGHT_BYTES


def _usable(windows: Sequence[Window], contents: dict[str, bytes]) -> list[Series]:
    decoded = {each: tables.decode(content) for each, content in contents.items()}

    def series(window: Window) -> Series:
        parts = [decoded[chunk.id] for chunk in window.rows.chunks]
        time, *angles = (
            np.concatenate([np.empty(0, dtype), *(part[name] for part in parts)])
            for name, dtype in (("time", "M8[s]"), ("phi", "f8"), ("theta", "f8"))
        )
        return without_stuck(Series(time, Angles(*angles)))

    return [series(window) for window in windows]


def _issued_at(scores: RunningScores, times: Sequence[np.datetime64] | Times) -> RunningScores:
    period: Sequence[datetime | None] = [None, None]
    if len(times):
        period = [as_datetime(np.min(times)), as_datetime(np.max(times))]
    return replace(scores, first=period[0], last=period[1])


def _anew(
    blocks: Sequence[bytes], new: Sequence[ForecastRecords], usable: Series, start: np.datetime64
) -> RunningScores:
    issued = ForecastRecords.joined([ForecastRecords.decode(blocks), *new]).between(start, None)
    scores = RunningScores.none().changed(plus=RunningScores.of(issued, usable))
    return _issued_at(scores, issued["time"])


def _without_earlier(
    scores: RunningScores,
    blocks: Sequence[bytes],
    first: np.datetime64,
    start: np.datetime64,
    usable: Series,
) -> tuple[RunningScores, np.datetime64 | None]:
    """With the first issue time that is left in these blocks."""
    issued = ForecastRecords.decode(blocks)
    leaving = RunningScores.of(issued.between(first, start), usable)
    return scores.changed(without=leaving), next(iter(issued.between(start, None)["time"]), None)


def _rescored(
    scores: RunningScores,
    blocks: Sequence[bytes],
    new: Sequence[ForecastRecords],
    since: np.datetime64,
    changed: Times,
    was: Series,
    now: Series,
) -> RunningScores:
    def touched(issued: ForecastRecords) -> ForecastRecords:
        issued = issued.between(since, None)
        times = np.array([issued["time"], issued["valid_time"]])
        near = (changed[0] - REACH <= times) & (times <= changed[-1] + REACH)
        return issued.take(near.any(axis=0))

    old = ForecastRecords.joined([touched(ForecastRecords.decode([each])) for each in blocks])
    with_new = ForecastRecords.joined([old, *map(touched, new)])
    return scores.changed(without=RunningScores.of(old, was), plus=RunningScores.of(with_new, now))
