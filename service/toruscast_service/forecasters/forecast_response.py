"""A forecaster's forecast: worked out once for each change, and only aged for each request."""

import time
from dataclasses import dataclass

import numpy as np
from pydantic_core import to_jsonable_python

from toruscast.circular.angles import ANGLE_NAMES, Units
from toruscast.live import Issue
from toruscast_service.datasets.storage import DATASETS, Dataset
from toruscast_service.errors import ConflictError
from toruscast_service.forecasters import forecasts
from toruscast_service.forecasters.forecasts import LiveVersion
from toruscast_service.forecasters.schemas import ForecastQuery
from toruscast_service.forecasters.storage import FORECASTERS, Forecaster
from toruscast_service.http.cache import Reading
from toruscast_service.schemas.outputs import Fields, described, directions_out, widths_out


@dataclass(frozen=True)
class Bulletin:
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
            withheld = dict.fromkeys(ANGLE_NAMES, [None] * len(fields["leads"]))
            fields |= withheld | {"arcs": fields["arcs"] | withheld}
        fields["survivor"] = self.survivor and self.survivor | self._age(now - self.newest_time)
        return fields

    def _age(self, seconds: float) -> Fields:
        return {"age_seconds": round(max(seconds, 0), 3), "stale": seconds > self.stale_after}


async def prepare(reading: Reading, name: str, query: ForecastQuery) -> Bulletin:
    forecaster = await reading.get(FORECASTERS, name)
    settings = forecaster.settings
    dataset = await reading.get(DATASETS, settings.dataset)
    live = await forecasts.live_version(reading.store, forecaster)
    if live is None:
        raise ConflictError(_why_not_live(forecaster))
    level = query.level or settings.level
    recent = await forecasts.recent_rows(reading.store, dataset.data)
    now = await reading.offload.run(
        live.latest_forecast, recent, level, light=forecasts.is_light([live], recent)
    )
    if now.complete is None:
        raise ConflictError("The dataset has no row with both angles left; append some.")

    complete = {
        "version": live.version.version,
        "observed_at": now.complete.time,
        "units": query.units,
        "leads": to_jsonable_python([fit.lead for fit in live.version.fits]),
        "valid_time": now.complete.valid_time,
        **directions_out(now.complete.angles, query.units),
        "arcs": {"level": level, **widths_out(now.complete.arcs, query.units)},
        "notes": _notes(live, dataset, now.complete, now.survivor),
        **described(dataset.data.labels),
    }
    max_age = query.max_age or settings.max_age
    return Bulletin(
        complete,
        complete_time=int(now.complete.time.astype(np.int64)),
        survivor=_survivor(now.survivor, query.units) if now.survivor else None,
        newest_time=int((now.survivor or now.complete).time.astype(np.int64)),
        stale_after=settings.stale_after.total_seconds(),
        max_age=max_age.total_seconds() if max_age else np.inf,
    )


def _why_not_live(forecaster: Forecaster) -> str:
    if not forecaster.versions:
        return "No version is live yet: the first fit has not ended. Try again shortly."
    return f"No version has passed the gate. {' '.join(forecaster.versions[0].reasons)}"


def _surviving_angle(issue: Issue) -> str:
    return "theta" if np.isnan(issue.observed.phi[0]) else "phi"


def _survivor(issue: Issue, units: Units) -> Fields:
    angle = _surviving_angle(issue)
    return {
        "angle": angle,
        "observed_at": issue.time,
        "valid_time": issue.valid_time,
        "direction": directions_out(issue.angles, units)[angle],
        "arcs": widths_out(issue.arcs, units)[angle],
    }


def _notes(
    live: LiveVersion, dataset: Dataset, complete: Issue, survivor: Issue | None
) -> list[str]:
    notes = []
    if survivor is not None:
        label = getattr(dataset.data.labels, _surviving_angle(survivor))
        notes.append(
            f"Since {complete.time}Z only {label} has been observed. "
            "As the survivor, it is also forecast alone, from its newest value."
        )
    if complete.missing:
        notes.append(f"The forecast had to do without: {', '.join(sorted(complete.missing))}.")
    settings, version = live.forecaster.settings, live.version
    if version.dataset != settings.dataset:
        notes.append(f"Version {version.version} was fitted to another dataset.")
    if tuple(fit.lead for fit in version.fits) != settings.leads:
        notes.append(f"Version {version.version} has other leads than the present settings.")
    return notes
