"""Tell from a covariate's name whether it is a direction."""

import re

_DIRECTION = re.compile(
    r"\b((?!nadir)[a-z]*dir(ection|n)?s?|dir(p|pw|m)|bearing|heading|hdg|azimuth|course|angle"
    r"|mwd|pwd|wwd|swd|wd|thq|vmdr|vped|[a-z]*(richtung|richting|riktning|retning))\b"
    r"|\bdeg(t|rees?)?$"
)
# These are measured in degrees, or named after a direction, and do not go round a circle.
_NO_DIRECTION = re.compile(
    r"\b([a-z]*(spread(ing)?|temp(erature)?)|spr|std(ev)?|sd|sigma|var(iance)?|sin|cos|[uvxy]"
    r"|flag|qc|quality|count|lat(itude)?|lon(gitude)?|sst|[aw]tmp|dew[a-z]*|rate|radiation"
    r"|(solar|net|global|[sl]w) rad)\b"
)


def is_direction_name(name: str) -> bool:
    """Whether a covariate of this name is a direction.

    Args:
        name: In any case, with any punctuation.

    Returns:
        True for a name that says direction, bearing, heading or the like, or ends in degrees.

    Example:
        >>> [is_direction_name(name) for name in ("current_dir", "SwD", "direction_spread")]
        [True, True, False]
    """
    said = _DIRECTION.search(_words(name)) or _DIRECTION.fullmatch(name.casefold())
    return bool(said) and may_be_direction(name)


def may_be_direction(name: str) -> bool:
    """Whether a covariate of this name is a direction, given that its unit is an angle's."""
    return not _NO_DIRECTION.search(_words(name))


def _words(name: str) -> str:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name[:200])
    return " ".join(re.findall("[a-z]+", spaced.casefold()))
