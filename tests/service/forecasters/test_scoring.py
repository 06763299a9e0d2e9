"""Running scores must equal a rescoring from scratch, whatever happens to the data."""

import asyncio
from collections import Counter
from datetime import timedelta

import numpy as np
import pytest

from toruscast.circular.angles import ANGLE_NAMES, Angles
from toruscast.data.observations import Series, as_datetime
from toruscast.live import ForecastRecords, RunningScores, verify
from toruscast.live.records import FORECAST_RECORD, SOURCE_RECORD, as_recorded
from toruscast_service.forecasters import recorded
from toruscast_service.forecasters.forecasts import IN_PLACE
from toruscast_service.forecasters.scoring import STUCK_MARGIN, Scorer, Window
from toruscast_service.settings import Settings
from toruscast_service.storage import snapshots
from toruscast_service.storage.connection import Store

MINUTE = np.timedelta64(60, "s")
WINDOW = timedelta(days=3)


class Feed:
    """A station to which everything happens."""

    def __init__(self, rng):
        self.rng, self.now, self.stuck_for = rng, np.datetime64("2024-01-01", "s"), 0
        self.rows, self.leads, self.sources = {self.now: self.directions()}, [60, 360], []

    def directions(self, *rows):
        values = np.radians(self.rng.integers(360, size=(*rows, 2)))
        return np.where(self.rng.random(values.shape) < 0.1, np.nan, values)

    def step(self):
        """Change the rows, and give the forecasts that are recorded with that."""
        rng, times = self.rng, sorted(self.rows)
        earlier = times[-min(rng.geometric(0.05), len(times))]
        match rng.choice(["append", "late", "correct", "retract", "again"], p=[0.7] + [0.075] * 4):
            case "append":
                self.now += rng.choice([20, 60, 60, 60, 240, 480]) * MINUTE
                self.stuck_for = max(self.stuck_for - 1, 25 * (rng.random() < 0.04))
                self.rows[self.now] = self.directions()
                self.rows[self.now][1] = 1.0 if self.stuck_for else self.rows[self.now][1]
                if rng.random() < 0.05:
                    self.leads = sorted(rng.choice([20, 60, 360, 1440], 2, replace=False))
                    self.sources = ["b", "a"][: rng.integers(3)]
                return [self.forecast(t) for t in (self.now, earlier)[: 1 + (rng.random() < 0.1)]]
            case "late":
                self.rows[earlier - rng.integers(1, 40) * MINUTE] = self.directions()
            case "correct":
                self.rows[earlier] = self.directions()
            case "retract":
                self.rows[rng.choice([earlier, times[-1]])] = np.full(2, np.nan)
            case "again":
                return [self.forecast(rng.choice([earlier, self.now]))]
        return []

    def forecast(self, time):
        rows = np.zeros(len(self.leads), FORECAST_RECORD)
        rows["format_version"], rows["time"] = 2, time
        rows["valid_time"] = time + np.array(self.leads) * MINUTE
        rows["observed"], rows["arcs"] = as_recorded(self.directions()), as_recorded(np.ones(2))
        rows["angles"] = as_recorded(self.directions(len(rows)))
        sources = {name: np.zeros(len(rows), SOURCE_RECORD) for name in self.sources}
        for source in sources.values():
            source["raw"] = as_recorded(self.directions(len(rows)))
        return ForecastRecords(rows, sources)

    def window(self, key, at_hand):
        times = sorted(self.rows)
        angles = Angles(*np.array([self.rows[time] for time in times]).T)
        packed = snapshots.pack(Series(np.array(times), angles))
        at_hand |= packed.chunks
        start = (packed.snapshot.newest or as_datetime(self.now)) - WINDOW
        rows = packed.snapshot.between(start - STUCK_MARGIN, None)
        return Window(key, recorded.instant(start), rows, repr((start, rows)))


def assert_as_verified(scores, issued, series):
    expected = [lead.summary() for lead in verify(issued, series)]
    assert scores.leads == [lead.lead for lead in expected]
    for index, lead in enumerate(expected):
        assert scores.counts[index] == lead.issued
        for name in ANGLE_NAMES:
            found, score = scores.at(index, name), getattr(lead.scores, name)
            assert dict(found or {}) == pytest.approx(dict(score or {}), abs=1e-6)
            for source in scores.sources:
                if beside := scores.beside(source, name, index):
                    raw = getattr(lead.guidance[source], name)
                    assert beside[:3] == pytest.approx((raw.rows, raw.mae, raw.raw.reference_mae))


@pytest.mark.parametrize("seed", range(6))
def test_running_scores_equal_a_rescoring_after_every_change(stack, monkeypatch, seed):
    monkeypatch.setattr(recorded, "BLOCK_ROWS", 24)
    monkeypatch.setattr(snapshots, "CHUNK_ROWS", 30)
    feed, key, at_hand = Feed(np.random.default_rng(seed)), f"toruscast:scratch:{seed}", {}
    made, seen = [], Counter()

    async def run(store):
        scorer, scores = Scorer(store, IN_PLACE, at_hand), RunningScores.none()
        before = feed.window(key, at_hand)
        for step in range(200):
            new = feed.step()
            after = feed.window(key, at_hand)
            scores = await scorer.updated(RunningScores.decode(scores.encode()), before, after, new)
            await store.transact(recorded.add, key, new)
            assert scores.encode() == (await scorer.anew(after, [])).encode(), step
            made.extend(new)
            before = after
            seen["verified"] += scores.verified.sum()
            if step % 50 == 49:
                issued = ForecastRecords.joined(made).between(after.start, None)
                assert_as_verified(scores, issued, snapshots.Packed(after.rows, at_hand).series())

        everything = ForecastRecords.joined(made)
        for _ in range(5):
            start, end = np.sort(feed.rng.choice(everything["time"], 2))
            await store.transact(recorded.remove, key, start, end)
            everything = everything.take((everything["time"] < start) | (everything["time"] >= end))
            kept = ForecastRecords.decode(await recorded.blocks(store, key, None, None))
            assert kept.rows.tobytes() == everything.rows.tobytes()

    async def with_store():
        store = Store(Settings(redis_url=stack.redis_url))
        try:
            await run(store)
        finally:
            await store.command("DEL", key)
            await store.close()

    asyncio.run(with_store())
    assert seen["verified"] > 1000
