"""A forecaster's forecast: worked out once for each change, and only aged for each request."""

import asyncio
import time
from dataclasses import dataclass

import numpy as np
from pydantic_core import to_jsonable_python

from toruscast.circular.angles import ANGLE_NAMES, Units, from_radians
from toruscast.data.observations import as_datetime
from toruscast.live import Basis, IssuedForecast, LatestForecast
from toruscast_service.datasets.storage import DATASETS, Dataset
from toruscast_service.errors import ConflictError
from toruscast_service.forecasters import forecasts
from toruscast_service.forecasters.forecasts import LiveVersion
from toruscast_service.forecasters.schemas import ForecastQuery
from toruscast_service.forecasters.storage import FORECASTERS, Forecaster
from toruscast_service.http.cache import TrackedReader
from toruscast_service.schemas.outputs import Fields, described, directions_out, only, widths_out
from toruscast_service.storage.collection import utc_now


@dataclass(frozen=True)
class PreparedForecast:
    """The fields of a `ForecastView` that do not depend on the time of asking."""

    complete: Fields
    complete_time: int
    survivor: Fields | None
    newest_time: int
    stale_after: float
    max_age: float

    def as_of_now(self) -> Fields:
        now = time.time()
        if now - self.newest_time > self.max_age:
            raise ConflictError(
                f"max_age: the newest usable observation is {now - self.newest_time:.0f} s old, "
                f"and the limit is {self.max_age:.0f} s; append newer observations."
            )
        fields = self.complete | self._age(now - self.complete_time)
        if fields["age_seconds"] > self.max_age:
            withheld = {
                name: [None] * len(fields["leads"])
                for name in ANGLE_NAMES
                if fields[name] is not None
            }
            fields |= withheld | {"arcs": fields["arcs"] | withheld}
        fields["survivor"] = self.survivor and self.survivor | self._age(now - self.newest_time)
        return fields

    def _age(self, seconds: float) -> Fields:
        return {"age_seconds": round(max(seconds, 0), 3), "stale": seconds > self.stale_after}


async def prepare(reader: TrackedReader, name: str, query: ForecastQuery) -> PreparedForecast:
    forecaster = await reader.get(FORECASTERS, name)
    settings = forecaster.settings
    dataset = await reader.get(DATASETS, settings.dataset)
    live = await forecasts.live_version(reader.store, forecaster)
    if live is None:
        raise ConflictError(_why_not_live(forecaster))
    level = query.level or settings.level
    basis = await forecasts.gather_basis(
        reader.store, reader.offload, dataset.data, live.version.directions, utc_now(), {}
    )
    if basis.changes_at is not None:
        _expire(reader, basis.changes_at)
    light = forecasts.is_light(len(live.models), basis)
    now = await reader.offload.run(LatestForecast.of, live.models, basis, level, light=light)
    if now.complete is None:
        why = ["The dataset has no observation to forecast from; append some."]
        raise ConflictError(" ".join(why + _sensor_notes(dataset, basis)))

    kept = basis.directions
    complete = {
        "version": live.version.version,
        "observed_at": now.complete.time,
        "units": query.units,
        "leads": to_jsonable_python([fit.lead for fit in live.version.fits]),
        "valid_time": now.complete.valid_time,
        **only(kept, directions_out(now.complete.angles, query.units)),
        "arcs": {"level": level, **only(kept, widths_out(now.complete.arcs, query.units))},
        "notes": _sensor_notes(dataset, basis) + _model_notes(live, dataset, now.complete),
        **described(dataset.data.labels),
    }
    max_age = query.max_age or settings.max_age
    return PreparedForecast(
        complete,
        complete_time=int(now.complete.time.astype(np.int64)),
        survivor=_survivor(now.survivor, query.units) if now.survivor else None,
        newest_time=int((now.survivor or now.complete).time.astype(np.int64)),
        stale_after=settings.stale_after.total_seconds(),
        max_age=max_age.total_seconds() if max_age else np.inf,
    )


def _expire(reader: TrackedReader, moment: np.datetime64) -> None:
    """Drop this from the cache then, as if a record that it rests on had changed."""
    reader.flags.append(passed := asyncio.Event())
    asyncio.get_running_loop().call_later(as_datetime(moment).timestamp() - time.time(), passed.set)


def _why_not_live(forecaster: Forecaster) -> str:
    if not forecaster.versions:
        return "No version is live yet: the first fit has not ended. Try again shortly."
    return f"No version has passed the gate. {' '.join(forecaster.versions[0].reasons)}"


def _survivor(issue: IssuedForecast, units: Units) -> Fields:
    (angle,) = issue.directions
    return {
        "angle": angle,
        "observed_at": issue.time,
        "valid_time": issue.valid_time,
        "direction": directions_out(issue.angles, units)[angle],
        "arcs": widths_out(issue.arcs, units)[angle],
    }


def _sensor_notes(dataset: Dataset, basis: Basis) -> list[str]:
    labels, notes = dict(dataset.data.labels), []
    if basis.complete and basis.survivor:
        notes.append(
            f"Since {basis.complete.time}Z only {labels[basis.survivor.directions[0]]} has been "
            "observed. As the survivor, it is also forecast alone, from its newest value."
        )
    return notes + [
        f"The {labels[run.angle]} sensor looks stuck, and is treated as stopped: it has read "
        f"{from_radians(run.value, 'degrees'):.4g}° since {run.first}Z."
        for run in basis.stuck
    ]


def _model_notes(live: LiveVersion, dataset: Dataset, complete: IssuedForecast) -> list[str]:
    settings, version, measured = live.forecaster.settings, live.version, dataset.data.measured
    notes = []
    if missing := complete.missing - {name for name in ANGLE_NAMES if name not in measured}:
        notes.append(f"The forecast had to do without: {', '.join(sorted(missing))}.")
    for name, label in dataset.data.labels:
        if name in measured and name not in version.directions:
            notes.append(
                f"Version {version.version} does not forecast {label}. A re-fit will, once its "
                "window holds enough of it."
            )
    if version.dataset != settings.dataset:
        notes.append(f"Version {version.version} was fitted to another dataset.")
    if tuple(fit.lead for fit in version.fits) != settings.leads:
        notes.append(f"Version {version.version} has other leads than the present settings.")
    return notes
