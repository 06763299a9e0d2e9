"""The spellings of units that files use."""

import re
from functools import lru_cache
from typing import NamedTuple

_KNOT = 1852 / 3600


class Unit(NamedTuple):
    name: str
    factor: float
    """To m/s, m or hPa; for an angle, to degrees or radians, whichever ends its name."""


def _spelled(*groups: tuple[str, float, str]) -> dict[str, Unit]:
    return {word: Unit(unit, factor) for unit, factor, words in groups for word in words.split()}


# For each quantity: spelling -> unit.
_UNITS = {
    "angle": _spelled(
        ("radians", 1, "rad rads radian radians"),
        ("degrees", 1, "deg degs degt degn degree degrees degtrue degreetrue degreestrue"),
    ),
    "wind_speed": _spelled(
        ("m/s", 1, "ms ms1 mps msec meterssecond metersecond metressecond metresecond"),
        ("m/s", 1, "meterspersecond metrespersecond meterpersecond metrepersecond msec1"),
        ("knots", _KNOT, "kt kts kn knot knots"),
        ("km/h", 1 / 3.6, "kmh kmh1 kmhr kph kmph kilometersperhour kilometresperhour"),
        ("km/h", 1 / 3.6, "kmhour kilometershour kilometreshour"),
        ("mph", 0.44704, "mph mih milesperhour mileshour"),
        ("ft/s", 0.3048, "fts fts1 feetpersecond"),
        ("cm/s", 0.01, "cms cms1"),
    ),
    "wave_height": _spelled(
        ("m", 1, "m meter meters metre metres"), ("cm", 0.01, "cm"), ("ft", 0.3048, "ft feet")
    ),
    "pressure": _spelled(
        ("hPa", 1, "hpa mb mbar millibar millibars hectopascal hectopascals"),
        ("Pa", 0.01, "pa pascal pascals"),
        ("kPa", 10, "kpa"),
        ("inHg", 33.8639, "inhg"),
        ("mmHg", 1.33322, "mmhg"),
    ),
}
KNOWN_UNITS = {word for spellings in _UNITS.values() for word in spellings}
_NO_ANGLES = (KNOWN_UNITS - _UNITS["angle"].keys()).union(
    ("s", "sec", "secs", "second", "seconds", "hz", "mm", "km", "k", "kelvin", "percent"),
    ("degc", "degf", "celsius", "degreec", "degreesc", "degreecelsius", "degreescelsius"),
)
# Not the step of "nearest 10 degrees", nor the height of "at 10 m".
_MULTIPLE = re.compile(
    r"(?:^|[,;] ?|\bin )(?:(?P<number>0[.,]0?1|0\.9(?= degrees)"
    r"|10(?=.? ?s? ?(?:of )?(?:deg|°))|1/100?)(?!\d)"
    r"|(?P<word>tens|tenths|hundredths)\b)"
)
_MULTIPLES = {"1/10": 0.1, "1/100": 0.01, "tens": 10, "tenths": 0.1, "hundredths": 0.01}
# "deg x 10" may be tens or tenths, and a code or a sector has no one size.
_UNCLEAR = re.compile(r"[x×*/] ?10+\b(?! ?m)|\b10+ ?[x×*]|sector|\bmils?\b|\bcoded?\b")
_GRADIANS = {"gon", "gons", "gradian", "gradians"}


@lru_cache(maxsize=1024)
def stated_unit(remark: str, quantity: str) -> Unit | None:
    """The unit of an `angle` or a covariate in a remark such as `kt`, `10s deg` or `in 0.1 m/s`."""
    words, spellings = unit_words(remark), _UNITS[quantity]
    if quantity == "angle" and _GRADIANS.intersection(words):
        return Unit("0.9 degrees", 0.9)
    if quantity == "angle" and {"tens", "decadegrees"}.intersection(words):
        return Unit("10 degrees", 10)
    if is_unclear(remark):
        return None
    unit = next((spellings[word] for word in words if word in spellings), None)
    if unit is None or not (found := _MULTIPLE.search(remark.casefold())):
        return unit
    multiple = _MULTIPLES.get(found[found.lastgroup or 0]) or float(found[1].replace(",", "."))
    return Unit(f"{multiple:g} {unit.name}", multiple * unit.factor)


def is_unclear(remark: str) -> bool:
    """Whether the remark says that the numbers are scaled or coded, but not how."""
    return _UNCLEAR.search(_MULTIPLE.sub("", remark.casefold())) is not None


def is_unit(text: str) -> bool:
    """Whether the text is a known unit, or a multiple of one, and nothing else."""
    words = unit_words(_MULTIPLE.sub("", text.casefold()).strip().removeprefix("of "))
    return bool(words) and words[0] in KNOWN_UNITS


@lru_cache(maxsize=1024)
def is_no_angle(remark: str) -> bool:
    """Whether the remark starts with the unit of something else, such as `s` or `°C`."""
    words = unit_words(remark.replace("%", "percent"))
    return (
        bool(words)
        and words[0] in _NO_ANGLES
        and ("deg" in words[0] or not stated_unit(remark, "angle"))
    )


def unit_words(text: str) -> list[str]:
    """The spellings to look up for a remark such as `mean, m s**-1`: wholes first, then words."""
    if not text:
        return []
    text = text.casefold().replace("°", " deg ")
    pieces = [*re.split("[,;]", text), *text.split()]
    return [word for piece in pieces if (word := re.sub("[^a-z0-9]", "", piece))]
