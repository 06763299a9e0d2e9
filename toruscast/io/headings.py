"""What a column holds, going by its name, its unit and its CF standard name."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from toruscast.data.conventions import Direction
from toruscast.errors import InputError
from toruscast.io.units import KNOWN_UNITS, unit_words

_DIR = "(from|to)?(dir|dirn|direction)(from|to|towards?)?"
# For each role, patterns for a name in lower case without its punctuation, unit and height.
# A later pattern counts only where no column matches an earlier one.
_PATTERNS = {
    "phi": (
        "phi",
        f"mwd|thq|vmdr|mdir|wvdir|(seasurface)?(mean)?waves?(mean)?{_DIR}(mean)?",
        f"pdir|dp|dirp|vped|pwd|(peak|dominant)wave{_DIR}|(wave)?peak{_DIR}"
        f"|seasurfacewave{_DIR}atvariancespectraldensitymaximum?",
    ),
    "theta": ("theta", rf"(wdir|wd|dd|drct|(mean|avg)?wi?nd{_DIR})\d*"),
    "wind_u": ("u10|u|uwnd|uwind|windu|u10m|eastwardwind|ucomponentofwind",),
    "wind_v": ("v10|v|vwnd|vwind|windv|v10m|northwardwind|vcomponentofwind",),
    "wind_speed": (r"(wspd|ws|ff|si10|(mean|avg)?wi?nd(speed|spd))\d*",),
    "wave_height": (
        "wvht|hs|hm0|swh|vhm0|hsig|(sig|significant)?wave(height|ht)"
        "|seasurfacewavesignificantheight|significantheightofcombinedwindwavesandswell",
    ),
    "pressure": (
        "msl|mslp|slp|prmsl|(mean)?sealevelpressure|pressuremsl|airpressureat(mean)?sealevel",
        "pres|bar|baro|(air|surface|surfaceair|barometric|atmospheric)?pressure",
    ),
    "time": (
        "validtime",
        "time|datetime|dateandtime|timestamp|isotime|obstime|observationtime|observedat"
        "|epoch(time|seconds)?|unix(time|timestamp)?",
        "utc|gmt|hhmm|clock|timeofday",
        "t|ts",
    ),
    "date": ("date|yyyymmdd|obsdate",),
    "year": ("yy|yyyy|yr|year",),
    "month": ("month|mo|mon",),
    "day": ("day|dy",),
    "hour": ("hh|hr|hour", "hrs|hours"),
    "minute": ("minute|min|mn", "minutes|mins"),
    "second": ("ss|second", "seconds|secs?"),
    "half": ("ampm",),
    "zone": ("timezone|tz|(utc|gmt|tz|timezone)offset",),
    "site": (
        "(station|buoy|site|platform|wmo)(id|name|code|number|no)?|stn"
        "|location|lat|latitude|lon|longitude",
    ),
    "x_phi": ("xphi|phix",),
    "x_theta": ("xtheta|thetax",),
    "y_phi": ("yphi|phiy",),
    "y_theta": ("ytheta|thetay",),
}
_ROLES = [
    (role, rank, re.compile(pattern))
    for role, patterns in _PATTERNS.items()
    for rank, pattern in enumerate(patterns)
]
_BRACKETS = re.compile(r"[(\[{]([^()\[\]{}]*)[)\]}]")
_HEIGHT = re.compile(r"(?:(?<![a-z])at[ _]?)?(?<!\d)(\d+)[ _]?m(?![a-z/])")
# Not any "to": a heading may also say "0 to 360", "relative to north" or "according to WMO".
_GOING_TO = re.compile(
    r"\b(go|travell?|blow|propagat|mov|head|flow|point)ing to\b|\btowards?\b|\bto dir"
    r"|\bdir(ection)? to\b(?! \d)|(^|, |\bdeg\w* )to( ,|$)"
    r"|\boceanographic(al)? (conv|dir)|, oceanographic(al)?( ,|$)"
)
_OF_THE_SCALE = re.compile(
    r"(?<!coming )\bfrom (true |magnetic )?(north|n|0)\b|\b(increasing|positive) towards?\b"
)
_SUFFIXES = KNOWN_UNITS | {"utc", "gmt", "z", "s", "local", "lst"}
_LONGEST_NAME = 200
_MOST_LISTED = 40


class Meaning(NamedTuple):
    """A column's name taken apart: `Wind dir 10m (deg)` is `winddir`, `deg`, `10`, `theta`."""

    key: str
    remark: str
    height: str | None
    role: str | None
    rank: int


def meaning(name: str) -> Meaning:
    return _meaning(name[:_LONGEST_NAME])


@lru_cache(maxsize=1024)
def _meaning(name: str) -> Meaning:
    text = unicodedata.normalize("NFKC", name).casefold()
    height = _HEIGHT.search(text)
    text = _HEIGHT.sub(" ", text)
    remarks = [remark for remark in _BRACKETS.findall(text) if remark.strip()]
    words = re.findall(r"[^\W_]+", _BRACKETS.sub(" ", text))
    for length in (2, 1):
        if len(words) > length and (suffix := "".join(words[-length:])) in _SUFFIXES:
            remarks.append(suffix)
            del words[-length:]
            break
    if len(words) > 1 and words[0] in ("local", "utc") and words[1] != "offset":
        remarks.append(words.pop(0))
    key = "".join(words)
    matches = ((role, rank) for role, rank, pattern in _ROLES if pattern.fullmatch(key))
    return Meaning(
        key, ", ".join(remarks), height[1] if height else None, *next(matches, (None, 0))
    )


@dataclass(frozen=True)
class Heading:
    """One column of a file."""

    position: int
    name: str
    role: str | None
    rank: int
    key: str
    height: str | None
    remark: str
    """What the file says of its unit or zone: in brackets, a units row or an attribute."""
    direction: Direction | None

    @property
    def unit_words(self) -> list[str]:
        return unit_words(self.remark)


def heading(position: int, name: str, unit: str = "", standard_name: str = "") -> Heading:
    name = " ".join(name[:_LONGEST_NAME].split())
    own, standard = meaning(name), meaning(standard_name)
    remark = ", ".join(filter(None, (unit[:_LONGEST_NAME].strip(), own.remark)))
    known = own if own.role and (own.role == "time" or not standard.role) else standard
    direction = _stated_direction(standard_name) or _stated_direction(f"{name}, {remark}")
    return Heading(position, name, known.role, known.rank, own.key, own.height, remark, direction)


def _stated_direction(text: str) -> Direction | None:
    words = " ".join(re.findall("[a-z0-9]+|,", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).casefold()))
    words = _OF_THE_SCALE.sub("", words)
    going, coming = _GOING_TO.search(words), re.search(r"\bfrom\b", words)
    # Where both are named, the second explains the first.
    if going and (coming is None or going.start() < coming.start()):
        return "to"
    return "from" if coming else None


def best_matches(headings: Sequence[Heading], role: str) -> list[Heading]:
    """The columns that have the best claim to this role."""
    matches = [column for column in headings if column.role == role]
    best = min((column.rank for column in matches), default=0)
    return [column for column in matches if column.rank == best]


def named(headings: Sequence[Heading], name: str, field: str) -> Heading:
    """The column that the user named. Case, punctuation and the unit may differ."""
    wanted = heading(0, name)
    matches = [column for column in headings if column.name == wanted.name] or [
        column
        for column in headings
        if wanted.key and (column.key, column.height) == (wanted.key, wanted.height)
    ]
    if not matches:
        raise InputError(
            f"{field}: there is no column {name!r}; set {field} to one of {listed(headings)}."
        )
    return only(matches, field, headings)


def only(matches: Sequence[Heading], field: str, headings: Sequence[Heading]) -> Heading:
    """The one column for this field, or a message that lists the choices."""
    if len(matches) == 1:
        return matches[0]
    if not matches:
        raise InputError(
            f"{field}: no column has one of its usual names; "
            f"set {field} to one of the columns found: {listed(headings)}."
        )
    if len({column.name for column in matches}) == 1:
        raise InputError(
            f"{field}: {len(matches)} columns are named {matches[0].name!r}; rename all but one."
        )
    raise InputError(
        f"{field}: several columns could be meant ({listed(matches)}); set {field} to one of "
        f"them. The columns found are {listed(headings)}."
    )


def listed(headings: Sequence[Heading]) -> str:
    names = [column.name for column in headings if column.name]
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more
