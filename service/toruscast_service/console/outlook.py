"""The part of a forecast that still lies ahead, time by time."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from toruscast.circular.angles import ANGLE_NAMES, AngleName
from toruscast_service.forecasters.forecast_schemas import ForecastView
from toruscast_service.schemas.outputs import Fields, to_json


class Entry(NamedTuple):
    """The directions that are forecast for one time, and their arcs, in degrees."""

    time: datetime
    directions: dict[AngleName, float]
    arcs: dict[AngleName, float | None]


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
