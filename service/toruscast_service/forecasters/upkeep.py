"""Renew a station's outlook: record its forecasts, update its scores, and tell the webhooks."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES, AngleName, from_radians
from toruscast.data.guidance import Guidance
from toruscast.data.observations import as_datetime, as_instant
from toruscast.live import Basis, ForecastRecords, IssuedForecast, LatestForecast, RunningScores
from toruscast.live.basis import IssueTime
from toruscast.live.issuing import issue
from toruscast.records import PerAngle
from toruscast_service.datasets import neighbours
from toruscast_service.datasets.storage import DATASETS, OUTDATED, Dataset, record_key
from toruscast_service.forecasters import forecast_response, forecasts, recorded, watches
from toruscast_service.forecasters import storage as forecasters
from toruscast_service.forecasters.event_schemas import ForecastIssued, WatchCrossed
from toruscast_service.forecasters.forecast_schemas import ForecastQuery
from toruscast_service.forecasters.forecasts import IN_PLACE, LiveVersion, Runner
from toruscast_service.forecasters.outlook import Conditions, Outlook
from toruscast_service.forecasters.scoring import Scorer, Window
from toruscast_service.forecasters.storage import FORECASTERS, OUTLOOKS, Forecaster
from toruscast_service.schemas.outputs import to_json
from toruscast_service.storage import events
from toruscast_service.storage.collection import utc_now
from toruscast_service.storage.room import Room
from toruscast_service.storage.snapshots import Packed
from toruscast_service.storage.transaction import Transaction

log = logging.getLogger(__name__)

_DEFAULT_QUERY = ForecastQuery()


async def dataset_changed(
    transaction: Transaction,
    runner: Runner,
    before: Dataset,
    after: Dataset,
    at_hand: dict[str, bytes],
    runs: Guidance | None = None,
) -> None:
    """Renew a dataset's forecasters, in the transaction that has just replaced it.

    Args:
        transaction: It has written `after`.
        runner: Where to do heavy work.
        before: The dataset as it is still stored.
        after: The dataset as it will be. If its `appended_at` is new, forecasts are recorded.
        at_hand: The chunks that are not stored yet, and any others.
        runs: Those that have just arrived.
    """
    renewal = _Renewal(transaction, runner, before, after, at_hand, runs)
    for name in after.forecasters:
        if forecaster := await FORECASTERS.find(transaction, name):
            await renewal.of(forecaster)


async def renew(transaction: Transaction, name: str, runner: Runner = IN_PLACE) -> Outlook | None:
    """Renew a forecaster's outlook after any other change. None if there is no such forecaster."""
    forecaster = await FORECASTERS.find(transaction, name)
    if forecaster is None:
        transaction.write("ZREM", OUTDATED, name)
        return None
    dataset = await DATASETS.get(transaction, forecaster.settings.dataset)
    return await _Renewal(transaction, runner, dataset, dataset, {}, None).of(forecaster)


@dataclass(frozen=True)
class _Present:
    """What a live version makes of its station now."""

    conditions: dict[str, Any]
    forecast: bytes = b""
    records: Sequence[ForecastRecords] = ()
    watched: Sequence[WatchCrossed] = ()
    changes_at: np.datetime64 | None = None


@dataclass(frozen=True)
class _Renewal:
    transaction: Transaction
    runner: Runner
    before: Dataset
    after: Dataset
    at_hand: dict[str, bytes]
    runs: Guidance | None
    now: datetime = field(default_factory=utc_now)
    _bases: dict[tuple[AngleName, ...], Basis] = field(default_factory=dict)

    async def of(self, forecaster: Forecaster) -> Outlook:
        transaction, name = self.transaction, forecaster.id
        stored = await transaction.read("HGET", OUTLOOKS, name)
        if stored is None:
            forecaster = await forecasters.adopted(transaction, forecaster)
        old = Outlook.decode(stored)
        observed = await self._basis(self.after.data.measured)
        present = await self._present(forecaster)
        records, in_gap = await self._record(forecaster, present.records, old.conditions.in_gap)
        window = Window.of(forecaster, self.after)
        conditions = Conditions(
            **_observed(self.after, observed),
            **present.conditions,
            scored=window.fingerprint,
            in_gap=in_gap,
            told_stale=self._tell_stale(forecaster, present, old.conditions.told_stale),
            watches_above=watches.tell_crossings(
                transaction, forecaster, present.watched, old.conditions.watches_above
            ),
        )
        scores = await self._scores(forecaster, old, window, records)
        outlook = Outlook(conditions, present.forecast, scores.encode())
        transaction.write("HSET", OUTLOOKS, name, outlook.encode())
        changes = [float(t.astype(int)) for t in (present.changes_at, observed.changes_at) if t]
        if conditions.stale_at and not conditions.told_stale:
            changes.append(conditions.stale_at)
        transaction.write("ZADD", OUTDATED, min(changes, default=math.inf), name)
        return outlook

    @property
    def _is_append(self) -> bool:
        return self.after.appended_at != self.before.appended_at

    @property
    def _moment(self) -> datetime:
        return self.after.appended_at if self._is_append else self.now

    async def _basis(self, directions: tuple[AngleName, ...]) -> Basis:
        if directions not in self._bases:
            self._bases[directions] = await self._gather(self.after, directions, self._moment)
        return self._bases[directions]

    async def _gather(
        self, dataset: Dataset, directions: tuple[AngleName, ...], now: datetime
    ) -> Basis:
        store = self.transaction.store
        return await forecasts.gather_basis(
            store, self.runner, dataset.data, directions, now, self.at_hand
        )

    async def _due(self, basis: Basis, directions: tuple[AngleName, ...]) -> list[IssueTime]:
        """The forecasts to record: those that have become possible, or that new runs improve.

        Earlier ones stand, since their outcomes may have been seen.
        """
        before, sent = self.before, self.runs
        if self._is_append:
            # Most appends are later than every row, and so need no look at the earlier basis.
            newest = before.data.newest
            if newest and any(when.time <= as_instant(newest) for when in basis.issue_times):
                earlier = await self._gather(before, directions, before.appended_at)
                return basis.issue_times_since(earlier)
            return basis.issue_times
        return [
            when
            for when in basis.issue_times
            if sent is not None
            and when.time <= as_instant(before.appended_at)
            and ((sent.known <= when.time) & (when.time < sent.valid)).any()
        ]

    async def _present(self, forecaster: Forecaster) -> _Present:
        store, dataset = self.transaction.store, self.after
        live = await forecasts.live_version(store, forecaster)
        if live is None:
            return _Present({})
        basis = await self._basis(live.version.directions)
        if basis.complete is None:
            obstacle = forecast_response.no_basis(dataset, basis)
            return _Present({"obstacle": obstacle}, changes_at=basis.changes_at)
        # Read through the transaction, or a neighbour's rows could come unseen before the commit.
        stations = {
            name: (await neighbours.find(self.transaction, name, each)).data
            for name, each in live.neighbour_ids.items()
        }
        inputs = await forecasts.gather_inputs(
            store, dataset, stations, basis.complete.time, None, self.at_hand
        )
        due = await self._due(basis, live.version.directions)
        light = forecasts.is_light(forecasts.work_of(live, basis, inputs))
        return await self.runner.run(
            _forecast, live, dataset, basis, inputs, due, self._moment, light=light
        )

    async def _record(
        self, forecaster: Forecaster, records: Sequence[ForecastRecords], in_gap: bool
    ) -> tuple[Sequence[ForecastRecords], bool]:
        """The records that there was room for, and whether a gap in them is open."""
        transaction, name = self.transaction, forecaster.id
        if not records:
            return (), in_gap
        has_room = await transaction.store.has_room(Room.UPKEEP)
        for record in records:
            issued = ForecastIssued.of(name, self.after.id, record, recorded=has_room)
            events.emit(transaction, "forecast.issued", issued, forecaster=name)
        if has_room:
            await recorded.add(transaction, record_key(name, self.after.id), records)
            return records, False
        times = [as_datetime(record["time"][0]) for record in records]
        FORECASTERS.put(transaction, forecaster.with_gap(times, in_gap), replacing=forecaster)
        return (), True

    async def _scores(
        self, forecaster: Forecaster, old: Outlook, window: Window, new: Sequence[ForecastRecords]
    ) -> RunningScores:
        scorer = Scorer(self.transaction.store, self.runner, self.at_hand)
        before = Window.of(forecaster, self.before)
        if old.conditions.scored != before.fingerprint:
            return await scorer.anew(window, new)
        return await scorer.updated(RunningScores.decode(old.scores), before, window, new)

    def _tell_stale(self, forecaster: Forecaster, present: _Present, was_stale: bool) -> bool:
        """Whether it is stale. A station that has lost its forecast has not recovered."""
        stale_at = present.conditions.get("stale_at")
        is_stale = was_stale if stale_at is None else self.now.timestamp() >= stale_at
        if is_stale != was_stale:
            forecasters.tell_change(self.transaction, forecaster, "stale", has_begun=is_stale)
        return is_stale


def _observed(dataset: Dataset, basis: Basis) -> dict[str, Any]:
    data, newest = dataset.data, {}
    for name, time in basis.observed_until.items():
        value = getattr(basis.series.angles, name)[basis.series.time.searchsorted(time)]
        newest[ANGLE_NAMES.index(name)] = float(from_radians(value, "degrees"))
    # A direction that has never had a usable value is as old as the dataset.
    complete = basis.complete if basis.directions == data.measured else None
    return {
        "dataset_name": dataset.name,
        "latitude": data.latitude,
        "longitude": dataset.longitude,
        "labels": data.labels,
        "observed_at": as_datetime(complete.time) if complete else data.start,
        "observed": PerAngle[float | None].of(newest) if newest else None,
    }


def _forecast(
    live: LiveVersion,
    dataset: Dataset,
    basis: Basis,
    inputs: Packed,
    due: Sequence[IssueTime],
    now: datetime,
) -> _Present:
    """One station's fault must stop neither its observations nor the other stations."""
    try:
        basis = replace(basis, series=inputs.added_to(basis.series))
        return _forecast_from(live, dataset, basis, due, now)
    except (ValueError, ArithmeticError) as error:
        log.exception("A forecast failed", extra={"forecaster": live.forecaster.id})
        return _Present({"obstacle": f"The forecast failed: {error}"}, changes_at=basis.changes_at)


def _forecast_from(
    live: LiveVersion, dataset: Dataset, basis: Basis, due: Sequence[IssueTime], now: datetime
) -> _Present:
    settings, series = live.forecaster.settings, basis.series
    patience = settings.patience()
    latest = LatestForecast.of(live.models, basis, settings.level, as_instant(now), patience)
    prepared = forecast_response.prepared(live, dataset, basis, latest, _DEFAULT_QUERY)
    served = [each for each in (latest.complete, latest.survivor) if each]

    def as_known_then(when: IssueTime) -> IssuedForecast:
        """A record uses only what was known at its issue time, as a backtest does."""
        known = (runs.known for runs in series.guidance.values())
        if not any(((when.time < t) & (t <= as_instant(now))).any() for t in known):
            for each in served:
                if (each.time, each.directions) == when and not each.from_runs_alone:
                    return each
        return issue(live.models, series, when, settings.level)

    record = partial(ForecastRecords.of, version=live.version.version, level=settings.level)
    newest = max(prepared.issue_time, prepared.survivor_time)
    expires_at = newest + settings.max_age.total_seconds() if settings.max_age else None
    is_served = expires_at is None or now.timestamp() <= expires_at
    conditions = {
        "directions": tuple(n for n in ANGLE_NAMES if any(n in each.directions for each in served)),
        "from_runs_alone": served[0].from_runs_alone,
        "unverified": bool(served[0].unverified_leads.any()),
        "stale_at": prepared.observed_time + settings.stale_after.total_seconds(),
        "expires_at": expires_at,
    }
    return _Present(
        conditions,
        to_json(prepared),
        [record(as_known_then(when), series.guidance) for when in due],
        watches.readings(live.forecaster, served) if is_served else (),
        latest.changes_at,
    )
