"""A forecaster's forecast: worked out once for each change, and only aged for each request."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from pydantic_core import to_jsonable_python

from toruscast.circular.angles import ANGLE_NAMES, AngleName
from toruscast.data.conventions import COMING_FROM
from toruscast.live import Basis, IssuedForecast, LatestForecast
from toruscast_service.datasets.storage import Dataset
from toruscast_service.errors import ConflictError
from toruscast_service.forecasters import notes
from toruscast_service.forecasters.forecast_schemas import ForecastRequest
from toruscast_service.forecasters.forecasts import LiveVersion
from toruscast_service.schemas.outputs import (
    Fields,
    described,
    directions_out,
    only,
    probabilities,
    runs_used,
    widths_out,
)


@dataclass(frozen=True)
class PreparedForecast:
    """The fields of a `ForecastView` that do not depend on the time of asking."""

    complete: Fields
    issue_time: int
    observed_time: int
    survivor: Fields | None
    survivor_time: int
    stale_after: float
    max_age: float | None

    def as_of_now(self) -> Fields:
        now, max_age = time.time(), self.max_age or np.inf
        if now - max(self.issue_time, self.survivor_time) > max_age:
            age = now - (self.survivor_time if self.survivor else self.observed_time)
            raise ConflictError(
                f"max_age: the newest usable observation is {notes.span(age)} old, "
                f"and the limit is {notes.span(max_age)}; append newer observations."
            )
        fields = self.complete | self._age(now - self.observed_time)
        if now - self.issue_time > max_age:
            fields |= _withheld(fields)
        age = now - self.survivor_time
        survivor = self.survivor if age <= max_age else None
        fields["survivor"] = survivor and survivor | self._age(age)
        return fields

    def _age(self, seconds: float) -> Fields:
        return {"age_seconds": round(max(seconds, 0), 3), "stale": seconds > self.stale_after}


def _withheld(fields: Fields) -> Fields:
    """With `null` for each lead."""
    gaps = [None] * len(fields["leads"])
    withheld: Fields = {name: gaps for name in ANGLE_NAMES if fields[name] is not None}
    nested = fields.keys() & {"arcs", "probabilities", "members"}
    events = {"events": [gaps] * len(fields["events"])} if "events" in fields else {}
    return withheld | {key: fields[key] | withheld for key in nested} | events


def prepared(
    live: LiveVersion,
    dataset: Dataset,
    basis: Basis,
    latest: LatestForecast,
    query: ForecastRequest,
) -> PreparedForecast:
    """For a basis that has something to forecast from."""
    settings, max_age = live.forecaster.settings, query.max_age or live.forecaster.settings.max_age
    forecast, survivor = cast(IssuedForecast, latest.complete), latest.survivor
    kept = [name for name in ANGLE_NAMES if name in (*basis.directions, *forecast.directions)]
    observed_at = min(forecast.time, (basis.survivor or basis.complete or forecast).time)
    leads = forecast.valid_time - forecast.time
    complete = {
        "version": live.version.version,
        "issued_at": forecast.time,
        "observed_at": observed_at,
        "units": query.units,
        "leads": to_jsonable_python(leads.tolist()),
        "valid_time": forecast.valid_time,
        **only(kept, directions_out(forecast.angles, query.units)),
        "arcs": {
            "level": forecast.forecast.level,
            **only(kept, widths_out(forecast.arcs, query.units)),
        },
        **_probabilities(forecast, query, kept),
        **runs_used(forecast.runs),
        "from_runs_alone": forecast.from_runs_alone,
        "unverified": sorted(forecast.unverified),
        "unverified_leads": to_jsonable_python(leads[forecast.unverified_leads].tolist()),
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
        survivor=_survivor(survivor, query, kept) if survivor else None,
        survivor_time=_seconds((survivor or forecast).time),
        stale_after=settings.stale_after.total_seconds(),
        max_age=max_age.total_seconds() if max_age else None,
    )


def no_basis(dataset: Dataset, basis: Basis) -> str:
    """Why there is no forecast, where the basis has nothing to forecast from."""
    why = "The dataset has no observation to forecast from; append some."
    return " ".join([why, *notes.on_sensors(dataset, basis, LatestForecast(None, None))])


def _seconds(moment: np.datetime64) -> int:
    return int(moment.astype(np.int64))


def _survivor(issue: IssuedForecast, query: ForecastRequest, kept: Sequence[AngleName]) -> Fields:
    (angle,) = issue.directions
    return {
        "angle": angle,
        "observed_at": issue.time,
        "valid_time": issue.valid_time,
        "direction": directions_out(issue.angles, query.units)[angle],
        "arcs": widths_out(issue.arcs, query.units)[angle],
        **_probabilities(issue, query, kept),
    }


def _probabilities(
    issue: IssuedForecast, query: ForecastRequest, kept: Sequence[AngleName]
) -> Fields:
    if not query.asks:
        return {}
    # Of only the directions that were issued.
    distribution = issue.forecast.distribution._replace(centre=np.array(issue.angles))
    forecast = replace(issue.forecast, distribution=distribution)
    return probabilities(forecast, query, query.units, COMING_FROM, kept)
