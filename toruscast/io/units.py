"""The spellings of units that files use."""

import re

_KNOT = 1852 / 3600


def _spelled(*groups: tuple[str, float, str]) -> dict[str, tuple[str, float]]:
    return {word: (unit, factor) for unit, factor, words in groups for word in words.split()}


# For each covariate: spelling -> the unit's name, and its factor to m/s, m or hPa.
SCALES = {
    "wind_speed": _spelled(
        ("m/s", 1, "ms ms1 mps msec meterssecond metersecond meterspersecond metrespersecond"),
        ("knots", _KNOT, "kt kts kn knot knots"),
        ("km/h", 1 / 3.6, "kmh kmh1 kmhr kph kmph"),
        ("mph", 0.44704, "mph mih"),
        ("cm/s", 0.01, "cms cms1"),
    ),
    "wave_height": _spelled(
        ("m", 1, "m meter meters metre metres"), ("cm", 0.01, "cm"), ("ft", 0.3048, "ft feet")
    ),
    "pressure": _spelled(
        ("hPa", 1, "hpa mb mbar millibar millibars hectopascal"),
        ("Pa", 0.01, "pa pascal"),
        ("kPa", 10, "kpa"),
        ("inHg", 33.8639, "inhg"),
        ("mmHg", 1.33322, "mmhg"),
    ),
}
RADIANS = {"rad", "rads", "radian", "radians"}
DEGREES = {
    "deg",
    "degs",
    "degt",
    "degn",
    "degree",
    "degrees",
    "degtrue",
    "degreetrue",
    "degreestrue",
}
KNOWN_UNITS = RADIANS.union(DEGREES, *SCALES.values())


def unit_words(text: str) -> list[str]:
    """The spellings to look up for a remark such as `mean, m s**-1`: wholes first, then words."""
    text = text.casefold().replace("°", " deg ")
    pieces = [*re.split("[,;]", text), *text.split()]
    return [word for piece in pieces if (word := re.sub("[^a-z0-9]", "", piece))]
