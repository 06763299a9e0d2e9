"""Times, ages, places and directions, as the console writes them."""

from datetime import UTC, datetime, timedelta

from toruscast_service.forecasters import notes

_YEAR = timedelta(days=365.25)
_POINTS = "N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW".split()  # noqa: SIM905


def moment(time: datetime) -> str:
    """Such as "4 Jan 2025 06:00 UTC"."""
    time = time.astimezone(UTC)
    return f"{time.day} {time:%b %Y %H:%M} UTC"


def weekday_time(time: datetime) -> str:
    """Such as "Sat 06:00", for a time within days of now, under a heading that says UTC."""
    return f"{time.astimezone(UTC):%a %H:%M}"


def rough(span: timedelta) -> str:
    """Such as "31 hours": in whole minutes, and from an hour on in whole hours."""
    if span > 2 * _YEAR:
        return counted(round(span / _YEAR), "year")
    step = 60 if span < timedelta(hours=1) else 3600
    return notes.span(step * max(round(span.total_seconds() / step), 1))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def bearing(degrees: float) -> str:
    """In three digits, as mariners write it. 359.7° is 000°."""
    return f"{round(degrees) % 360:03}°"


def compass_point(degrees: float) -> str:
    return _POINTS[round(degrees / 22.5) % len(_POINTS)]


def chance(probability: float) -> str:
    """Never 0% or 100%, which no forecast can promise."""
    if probability < 0.01:
        return "<1%"
    return ">99%" if probability > 0.99 else f"{probability:.0%}"


def place(position: tuple[float, float]) -> str:
    north, east = position
    return f"{abs(north):.2f}°{'NS'[north < 0]} {abs(east):.2f}°{'EW'[east < 0]}"


FILTERS = (moment, weekday_time, rough, counted, bearing, compass_point, chance, place)
