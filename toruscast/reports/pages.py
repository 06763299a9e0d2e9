"""The Jinja environment of every page, and how its figures are written."""

import base64
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from toruscast.circular.angles import to_degrees
from toruscast.plots.labels import MISSING, UPPER_BOUND, heading
from toruscast.records import duration

if TYPE_CHECKING:
    from jinja2 import Environment


@cache
def page_environment(*packages: str) -> "Environment":
    """The Jinja environment that renders Toruscast's pages.

    Args:
        packages: Names of packages whose `templates` folders are searched before Toruscast's.

    Returns:
        An environment that escapes all values, with filters that write figures as the reports do.
    """
    from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in (*packages, "toruscast.reports")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = number, degrees, percent, duration, heading, png_uri, to_degrees
    environment.filters |= {f.__name__: f for f in filters}
    environment.globals["upper_bound"] = UPPER_BOUND
    return environment


def number(value: float | None, decimals: int = 2, *, signed: bool = False, unit: str = "") -> str:
    if value is None:
        return MISSING
    style = f"{decimals}f" if abs(value) < 1e6 else "1e"
    return f"{value:{'+' if signed else ''}z,.{style}}{unit}".replace("-", "−")


def degrees(value: float | None, decimals: int = 1, *, signed: bool = False) -> str:
    return number(value, decimals, signed=signed, unit="°")


def percent(share: float | None, decimals: int = 0, *, signed: bool = False) -> str:
    return number(None if share is None else 100 * share, decimals, signed=signed, unit="%")


def listing(items: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))


def png_uri(image: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(image).decode()


class Context(NamedTuple):
    """What a report is about, and where it came from."""

    subject: str = ""
    """Such as "Station north-buoy, version 3"."""
    links: Sequence[tuple[str, str]] = ()
    """The text and the address of each."""
