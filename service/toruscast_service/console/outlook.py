"""A station's directions: as last observed, and at each time that still lies ahead."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from toruscast.circular.angles import ANGLE_NAMES, AngleName
from toruscast_service.forecasters.forecast_schemas import ForecastView
from toruscast_service.forecasters.status import Status
from toruscast_service.schemas.outputs import Fields, to_json


class Entry(NamedTuple):
    """The directions that are forecast for one time, and their arcs, in degrees."""

    time: datetime
    directions: dict[AngleName, float]
    arcs: dict[AngleName, float | None]


class Observed(NamedTuple):
    time: datetime
    degrees: float
    stale: bool


def observed(status: Status, now: datetime) -> dict[AngleName, Observed | None]:
    """For each direction that is measured or forecast. One sensor may have outlasted the other."""
    times = dict.fromkeys(ANGLE_NAMES, status.observed_at)
    if forecast := status.forecast:
        if forecast["from_runs_alone"]:
            heard = [name for name in ANGLE_NAMES if name not in forecast["from_runs_alone"]]
            times |= dict.fromkeys(heard, datetime.fromisoformat(forecast["observed_at"]))
        if alone := forecast["survivor"]:
            times[alone["angle"]] = datetime.fromisoformat(alone["observed_at"])
    found: dict[AngleName, Observed | None] = {}
    for name, time in times.items():
        degrees = getattr(status.observed, name, None)
        if time and degrees is not None:
            found[name] = Observed(time, degrees, now - time > status.stale_after)
        elif name in status.directions:
            found[name] = None
    return found


def view_of(answer: Fields) -> ForecastView:
    return ForecastView.model_validate_json(to_json(answer))


def reach(answer: Fields) -> datetime:
    """The last time that is forecast. It is quick enough to ask of every station."""
    return datetime.fromisoformat((answer["survivor"] or answer)["valid_time"][-1])


def coming(forecast: ForecastView, now: datetime) -> list[Entry]:
    """Soonest first. Where one sensor has stopped, the other's own forecast is the fresher."""
    tracks = {
        name: (forecast.valid_time, getattr(forecast, name), getattr(forecast.arcs, name))
        for name in ANGLE_NAMES
        if getattr(forecast, name)
    }
    if alone := forecast.survivor:
        tracks[alone.angle] = alone.valid_time, alone.direction, alone.arcs
    entries: dict[datetime, Entry] = {}
    for name, track in tracks.items():
        for time, direction, arc in zip(*track, strict=True):
            if time > now and direction is not None:
                entry = entries.setdefault(time, Entry(time, {}, {}))
                entry.directions[name], entry.arcs[name] = direction, arc
    return [entries[time] for time in sorted(entries)]


def highlights(entries: Sequence[Entry], now: datetime, hours: Sequence[int]) -> list[Entry]:
    return [entries[index] for index in nearest([each.time - now for each in entries], hours)]


def nearest(spans: Sequence[timedelta], hours: Sequence[int]) -> Iterable[int]:
    """The rising indexes of the spans nearest to these hours, or of all if they are no more."""
    indexes = range(len(spans))
    if len(spans) <= len(hours):
        return indexes
    targets = (timedelta(hours=each) for each in hours)
    return sorted({min(indexes, key=lambda i: abs(spans[i] - target)) for target in targets})
