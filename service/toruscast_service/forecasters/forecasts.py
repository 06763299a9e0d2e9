"""What a forecaster needs in order to issue a forecast."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Protocol, TypeVar, TypeVarTuple

import numpy as np
from cachetools import RRCache

from toruscast.circular.angles import AngleName
from toruscast.data.observations import as_datetime, as_instant
from toruscast.features.past import HISTORY
from toruscast.live import Basis, choose_basis
from toruscast.models.fitting import AnyModel
from toruscast.models.track import leads_of
from toruscast_service.datasets.storage import Dataset
from toruscast_service.forecasters.storage import Forecaster, KeptVersion
from toruscast_service.models.storage import MODELS, NO_DATA
from toruscast_service.storage import snapshots
from toruscast_service.storage.connection import Store
from toruscast_service.storage.snapshots import Packed, Snapshot
from toruscast_service.storage.transaction import ContendedError

T = TypeVar("T")
Args = TypeVarTuple("Args")

# A model's forecast costs as much as looking back over this many rows: half a millisecond.
_OVERHEAD_ROWS = 4000
# Each further lead that shares the model adds this much.
_LEAD_ROWS = 400
# Each source or neighbour costs as much again as this many models.
_INPUT_COST = 3
_LIGHT_WORK = 100_000

# Models never change, so a forecaster's live ones are kept with their ids. Parsed, one of 48 leads
# takes half a megabyte. Evicting at random keeps some hits in a round of more stations than fit.
_live_models: RRCache[str, tuple[tuple[str, ...], list[AnyModel]]] = RRCache(256)


class Runner(Protocol):
    """Where work is done that may be too heavy for the caller's own process."""

    async def run(self, work: Callable[[*Args], T], *args: *Args, light: bool = False) -> T: ...


class _InPlace:
    async def run(self, work: Callable[[*Args], T], *args: *Args, light: bool = False) -> T:
        return work(*args) if light else await asyncio.to_thread(work, *args)


IN_PLACE: Runner = _InPlace()
"""For a process that has no helpers."""


@dataclass(frozen=True)
class LiveVersion:
    forecaster: Forecaster
    version: KeptVersion
    models: list[AnyModel]

    @property
    def leads(self) -> tuple[timedelta, ...]:
        return tuple(leads_of(self.models))

    @property
    def neighbour_ids(self) -> dict[str, str]:
        """Those of the settings that are still the stations that this version was fitted to."""
        present = self.forecaster.settings.neighbours
        return {
            name: each
            for name, each in self.version.neighbours.items()
            if present.get(name) == each
        }


async def live_version(store: Store, forecaster: Forecaster) -> LiveVersion | None:
    version = forecaster.version(forecaster.live)
    if version is None:
        return None
    ids, models = _live_models.get(forecaster.id, ((), []))
    if ids != version.model_ids:
        models = [await _model(store, each) for each in version.model_ids]
        _live_models[forecaster.id] = version.model_ids, models
    return LiveVersion(forecaster, version, models)


async def _model(store: Store, model_id: str) -> AnyModel:
    stored = await MODELS.find(store, model_id)
    if stored is None:
        # The version has been replaced and freed since the forecaster was read.
        raise ContendedError
    return stored.model


async def gather_basis(
    store: Store,
    offload: Runner,
    data: Snapshot,
    directions: tuple[AngleName, ...],
    now: datetime,
    at_hand: dict[str, bytes],
) -> Basis:
    """Read all that can bear on a forecast made at `now`. What is read is added to `at_hand`.

    Stuck values, and rows stamped ahead, can put the basis further back than the newest chunks.
    """
    wanted = tuple(name for name in directions if name in data.measured)
    count = len(data.reaching_back(HISTORY, data.observed_until(wanted)).chunks) or 1
    while True:
        recent = await snapshots.fetch(store, data.with_chunks(data.chunks[-count:]), at_hand)
        at_hand |= recent.chunks
        light = recent.snapshot.rows <= _LIGHT_WORK
        basis = await offload.run(_choose, recent, wanted, now, light=light)
        if count >= len(data.chunks) or _suffices(recent.snapshot, basis, wanted):
            return basis
        count *= 2


def _choose(recent: Packed, directions: tuple[AngleName, ...], now: datetime) -> Basis:
    return choose_basis(recent.series(), directions, as_instant(now))


def _suffices(recent: Snapshot, basis: Basis, wanted: tuple[AngleName, ...]) -> bool:
    if basis.complete is None or basis.directions != wanted or recent.start is None:
        return not wanted
    return recent.start <= as_datetime(basis.complete.time) - HISTORY


async def gather_inputs(
    store: Store,
    dataset: Dataset,
    stations: dict[str, Snapshot],
    start: np.datetime64,
    end: datetime | None,
    at_hand: dict[str, bytes],
) -> Packed:
    """Read the runs and neighbours' rows that bear on forecasts from `start`, for up to `end`."""
    if not (dataset.guidance or stations):
        return Packed(NO_DATA, {})
    inputs = NO_DATA.with_inputs(dataset.guidance, stations, as_datetime(start), end)
    return await snapshots.fetch(store, inputs, at_hand)


def work_of(live: LiveVersion, basis: Basis, inputs: Packed) -> int:
    """In rows looked back over."""
    count = len(inputs.snapshot.guidance) + len(inputs.snapshot.neighbours)
    each_model = len(basis.series) + _OVERHEAD_ROWS * (1 + _INPUT_COST * count)
    return len(live.models) * each_model + len(live.leads) * _LEAD_ROWS + inputs.snapshot.all_rows


def is_light(work: int) -> bool:
    """Whether forecasts take only a few milliseconds."""
    return work <= _LIGHT_WORK
