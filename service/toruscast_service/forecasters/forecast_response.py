"""A forecaster's forecast: worked out once for each change, and only aged for each request."""

import time
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import cast

import numpy as np
from pydantic_core import to_jsonable_python

from toruscast.circular.angles import ANGLE_NAMES, Units
from toruscast.data.observations import as_datetime, as_instant
from toruscast.live import Basis, IssuedForecast, LatestForecast
from toruscast_service.datasets.storage import DATASETS
from toruscast_service.errors import ConflictError
from toruscast_service.forecasters import forecasts, notes
from toruscast_service.forecasters.forecast_schemas import ForecastQuery
from toruscast_service.forecasters.forecasts import LiveVersion
from toruscast_service.forecasters.storage import FORECASTERS, Forecaster
from toruscast_service.http.cache import TrackedReader
from toruscast_service.schemas.outputs import (
    Fields,
    described,
    directions_out,
    only,
    runs_used,
    widths_out,
)
from toruscast_service.storage.collection import utc_now
from toruscast_service.storage.snapshots import Packed


@dataclass(frozen=True)
class PreparedForecast:
    """The fields of a `ForecastView` that do not depend on the time of asking."""

    complete: Fields
    issue_time: int
    observed_time: int
    survivor: Fields | None
    survivor_time: int
    stale_after: float
    max_age: float

    def as_of_now(self) -> Fields:
        now = time.time()
        if now - max(self.issue_time, self.survivor_time) > self.max_age:
            age = now - (self.survivor_time if self.survivor else self.observed_time)
            raise ConflictError(
                f"max_age: the newest usable observation is {age:.0f} s old, "
                f"and the limit is {self.max_age:.0f} s; append newer observations."
            )
        fields = self.complete | self._age(now - self.observed_time)
        if now - self.issue_time > self.max_age:
            withheld = {
                name: [None] * len(fields["leads"])
                for name in ANGLE_NAMES
                if fields[name] is not None
            }
            fields |= withheld | {"arcs": fields["arcs"] | withheld}
        age = now - self.survivor_time
        survivor = self.survivor if age <= self.max_age else None
        fields["survivor"] = survivor and survivor | self._age(age)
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
    level, now = query.level or settings.level, utc_now()
    basis = await forecasts.gather_basis(
        reader.store, reader.offload, dataset.data, live.version.directions, now, {}
    )
    if basis.complete is None:
        why = "The dataset has no observation to forecast from; append some."
        raise ConflictError(
            " ".join([why, *notes.on_sensors(dataset, basis, LatestForecast(None, None))])
        )
    stations = {
        station: (await reader.get(DATASETS, each)).data
        for station, each in live.neighbour_ids.items()
    }
    inputs = await forecasts.gather_inputs(
        reader.store, dataset, stations, basis.complete.time, None, {}
    )
    max_age = query.max_age or settings.max_age
    patience = min(settings.stale_after, max_age or settings.stale_after)
    light = forecasts.is_light(forecasts.work_of(live, basis, inputs))
    latest = await reader.offload.run(
        _latest, live, basis, inputs, level, now, patience, light=light
    )
    if latest.changes_at is not None:
        reader.expire_at(as_datetime(latest.changes_at))

    forecast, survivor = cast(IssuedForecast, latest.complete), latest.survivor
    kept = [name for name in ANGLE_NAMES if name in (*basis.directions, *forecast.directions)]
    observed_at = min(forecast.time, (basis.survivor or basis.complete).time)
    complete = {
        "version": live.version.version,
        "issued_at": forecast.time,
        "observed_at": observed_at,
        "units": query.units,
        "leads": to_jsonable_python(live.leads),
        "valid_time": forecast.valid_time,
        **only(kept, directions_out(forecast.angles, query.units)),
        "arcs": {"level": level, **only(kept, widths_out(forecast.arcs, query.units))},
        **runs_used(forecast.runs),
        "from_runs_alone": forecast.from_runs_alone,
        "unverified": sorted(forecast.unverified),
        "notes": [
            *notes.on_sensors(dataset, basis, latest),
            *notes.on_sources(live, dataset, forecast, latest.late),
            *notes.on_version(live, dataset, forecast),
        ],
        **described(dataset.data.labels),
    }
    return PreparedForecast(
        complete,
        issue_time=_seconds(forecast.time),
        observed_time=_seconds(observed_at),
        survivor=_survivor(survivor, query.units) if survivor else None,
        survivor_time=_seconds((survivor or forecast).time),
        stale_after=settings.stale_after.total_seconds(),
        max_age=max_age.total_seconds() if max_age else np.inf,
    )


def _latest(
    live: LiveVersion,
    basis: Basis,
    inputs: Packed,
    level: float,
    now: datetime,
    patience: timedelta,
) -> LatestForecast:
    basis = replace(basis, series=inputs.added_to(basis.series))
    return LatestForecast.of(live.models, basis, level, as_instant(now), patience)


def _seconds(moment: np.datetime64) -> int:
    return int(moment.astype(np.int64))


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
