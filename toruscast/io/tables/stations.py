"""Choose one station of several."""

from collections.abc import Sequence

from toruscast.io.options import ChoiceError

_MOST_LISTED = 20


def same_station(one: str, other: str) -> bool:
    """Case, spaces and the zeros that a column of numbers loses do not matter."""
    return _plain(one) == _plain(other)


def _plain(name: str) -> str:
    return "".join(name.casefold().split()).removesuffix(".0").lstrip("0")


def choose_station(stations: Sequence[str], wanted: str | None, column: str) -> str:
    """The one of `stations` that is `wanted`, or a message that lists them."""
    for station in stations:
        if wanted is not None and same_station(station, wanted):
            return station
    names = ", ".join(stations[:_MOST_LISTED]) + ("…" if len(stations) > _MOST_LISTED else "")
    cause = f"there is no {wanted!r} in {column}" if wanted else f"{column} holds several places"
    raise ChoiceError(f"station: {cause}; set station to one of {names}.", stations)
