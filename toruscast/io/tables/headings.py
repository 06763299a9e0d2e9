"""What a column holds, going by its name, its unit and its CF standard name."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from toruscast.data.conventions import Direction
from toruscast.errors import InputError
from toruscast.io.options import ChoiceError
from toruscast.io.tables.units import KNOWN_UNITS, is_no_angle, unit_words

_DIR = "(from|to)?(dir|dirn|direction)(from|to|towards?)?"
# For each role, patterns for a name in lower case without its punctuation, unit and height.
# A later pattern counts only where no column matches an earlier one.
_PATTERNS = {
    "phi": (
        "phi",
        f"mwd|thq|vmdr|mdir|wvdir|(seasurface)?(mean|avg)?waves?(mean)?{_DIR}(mean|avg)?"
        "|(mean)?directionofwaves|direc(c|ción)?mediadeproced(encia)?|vågriktning(medel)?",
        "dm|dirm|wavedm|dmean",
        "dpm",
        f"pdir|dp|dirp|dirpw|dpeak|wavedp|vped|pwd|(peak|dominant)wave{_DIR}|(wave)?peak{_DIR}"
        f"|wave{_DIR}peak|seasurfacewave{_DIR}atvariancespectraldensitymaximum?",
    ),
    "theta": (
        "theta",
        rf"(wdir|wd|dd|drct|(mean|avg)?wi?nd{_DIR}(mean|avg)?)\d*|vindr[ie]k?tning"
        "|windricht[iu]ng|directionduvent|direc(c|ción)?(deproced(encia)?)?delviento",
    ),
    # Of waves or of wind, as the other columns show.
    "direction": (f"(mean|avg)?{_DIR}(mean|avg)?",),
    "wind_u": ("u10|10u|u|ugrd|uwnd|uwind|windu|u10m|eastwardwind|ucomponentofwind",),
    "wind_v": ("v10|10v|v|vgrd|vwnd|vwind|windv|v10m|northwardwind|vcomponentofwind",),
    "wind_speed": (
        r"(wspd|wsp|ws|ff|si10|(mean|avg)?wi?nd(speed|spd)(mean|avg)?)\d*|vindhastig(het|hed)"
        "|windgeschwindigkeit|windsnelheid|vitesseduvent|velocidaddelviento",
    ),
    "wave_height": (
        "wvht|htsgw|hs|hm0|swh|vhm0|hsig|(sig|significant)?wave(height|ht)"
        "|seasurfacewavesignificantheight|significantheightofcombinedwindwavesandswell"
        "|wavehs|våghöjd|alturasignif(icante)?deloleaje",
    ),
    "pressure": (
        "msl|mslp|slp|prmsl|(mean)?sealevelpressure|pressuremsl|airpressureat(mean)?sealevel",
        "pres|bar|baro|(air|surface|surfaceair|barometric|atmospheric)?pressure",
    ),
    "time": (
        "validtime",
        "time|datetime|dateandtime|timestamp|isotime|obstime|observationtime|observedat"
        "|epoch(time|seconds)?|unix(time|timestamp)?|tid|zeit|heure|hora",
        "utc|gmt|hhmm|clock|timeofday",
        "t|ts",
        "valid(at|datetime)?|(target|forecast)(date)?time|ftime",
    ),
    "date": ("date|yyyymmdd|obsdate|validdate|datum|dato|fecha",),
    "issued": (
        "issued(at)?|issued?(date|time|datetime)|(forecast|model)(reference|run|init|issue)(time)?"
        "|reftime|init(iali[sz]ation)?(date|time|datetime)",
        "issue|init|(run|cycle|base|reference|analysis|initial)(date|time|datetime)",
        "run|cycle|(run|init|issue|cycle)(hour|hr)",
    ),
    "lead": (
        "(lead(time)?|(forecast|fcst)(lead|period|step|horizon))"
        "(h|hrs?|hours?|min(ute)?s?|seconds?|d|days?)?|(forecast|fcst|f)(hour|hr)s?"
        "|predictiontimedelta",
        "(step|horizon)(h|hrs?|hours?)?|tau|fh|fxx",
    ),
    "model": ("model(name|id)?",),
    "year": ("yy|yyyy|yr|year",),
    "month": ("month|mo|mon",),
    "day": ("day|dy",),
    "hour": ("hh|hr|hour", "hrs|hours"),
    "minute": ("minute|min|mn", "minutes|mins"),
    "second": ("ss|second", "seconds|secs?"),
    "half": ("ampm",),
    "zone": ("timezone|tz|(utc|gmt|tz|timezone)offset",),
    "station": (
        "(station|buoy|site|platform|wmo|spotter|location)(id|code|number|no)|stn",
        "station|buoy|site|platform|wmo",
        "(station|buoy|site|platform)name",
    ),
    "location": ("location",),
    "latitude": ("lat|latitude",),
    "longitude": ("lon|longitude",),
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
CALENDAR = ("year", "month", "day")
CLOCK = ("hour", "minute", "second")
TIME_ROLES = ("time", "date", *CALENDAR, *CLOCK)
ANGLE_ROLES = ("phi", "theta", "direction", "x_phi", "x_theta", "y_phi", "y_theta")
PEAK_RANK = 3
BARE_T_RANK = _PATTERNS["time"].index("t|ts")
STANDARD_WIND_HEIGHT = 10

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
_OTHER_SPEED = re.compile("(.*curr.*)?(speed|spd|velocity)")
_FLAG = (
    "(?:qc|qa|qartod|qf|quality|flag|kvalitet)"
    "(?:qc|flags?|agg|aggregate|rollup|primary|code|level|control|indicator|results?)*"
)
_FLAG_NAME = re.compile(
    f"(?:data)?(?:{_FLAG}(?P<after>.*)"
    f"|(?P<before>.+?)(?:{_FLAG}|(?:qartod|qc)[a-z]+test(?:flag)?|status))"
)
# A unit or a zone that ends a name in camel case, as in `windSpeedKnots`.
_JOINED_SUFFIX = re.compile(
    "(?<=[a-z])(?=[A-Z])(?=(?i:knots|kts?|mph|km?ph|kmh|deg(rees?)?|radians|feet|ft|utc|local)$)"
)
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
    text = _JOINED_SUFFIX.sub(" ", unicodedata.normalize("NFKC", name)).casefold()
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


class FlagMeaning(NamedTuple):
    """As in CF: it holds where a cell's bits within `mask` equal `value`."""

    meaning: str
    value: int
    mask: int = -1


@dataclass(frozen=True)
class Heading:
    """One column of a file."""

    position: int
    name: str
    role: str | None
    rank: float
    """Of several columns with one role, the lowest has the best claim."""
    key: str
    height: str | None
    remark: str
    """What the file says of its unit or zone: in brackets, a units row or an attribute."""
    direction: Direction | None
    example: str = ""
    """Its first cell, in a file of text."""
    valid_range: tuple[float, float] | None = None
    flagged_by: tuple[str, ...] = ()
    """The columns that the file names as its quality flags."""
    flag_meanings: tuple[FlagMeaning, ...] = ()
    """For a quality flag, what its codes mean."""

    @property
    def unit_words(self) -> list[str]:
        return unit_words(self.remark)


@lru_cache(maxsize=1024)
def _heading(position: int, name: str, unit: str, standard_name: str, long_name: str) -> Heading:
    own = meaning(name)
    remark = ", ".join(filter(None, (unit, own.remark)))
    role, rank = _role(own, standard_name)
    if role == "phi" and long_name.casefold() == "direction of wind waves":  # GRIB's WVDIR.
        role = "wind_sea"
    if role in ANGLE_ROLES and is_no_angle(remark):
        role = None
    statements = map(_stated_direction, (standard_name, f"{name}, {remark}", long_name))
    direction = next(filter(None, statements), None)
    return Heading(position, name, role, rank, own.key, own.height, remark, direction)


def heading(
    position: int, name: str, unit: str = "", standard_name: str = "", long_name: str = ""
) -> Heading:
    texts = (name, unit, standard_name, long_name)
    return _heading(position, *(" ".join(text[:_LONGEST_NAME].split()) for text in texts))


def _role(own: Meaning, standard_name: str) -> tuple[str | None, float]:
    """A CF standard name says what a variable is, whatever it is called."""
    standard = meaning(standard_name)
    if own.role in ("time", *ANGLE_ROLES[3:]) or not (standard.role or "_" in standard_name):
        return own.role, own.rank
    # Some providers give a peak and a mean direction the same standard name.
    is_peak = own.role == standard.role == "phi" and own.rank >= PEAK_RANK
    return standard.role, standard.rank + is_peak / 2


def in_context(headings: list[Heading]) -> list[Heading]:
    """Settle the names that only their neighbours explain."""
    roles = {column.role for column in headings}
    changes: dict[Heading, tuple[str | None, int]] = {}
    if "year" in roles or "hour" in roles:
        changes = {column: (role, 0) for column, role in _calendar_roles(headings, roles).items()}
    changes |= dict.fromkeys(_temperatures(headings), (None, 0))
    waves = bool(roles & {"phi", "wave_height"})
    has_wind = "theta" in roles or "wind_u" in roles
    wind_wanted = "wind_speed" in roles and not has_wind
    # A bare "direction" beside the speed of something else, such as a current, goes with that.
    if any(column.role is None and _OTHER_SPEED.fullmatch(column.key) for column in headings):
        changes |= {
            c: (None, 0)
            for c in headings
            if c.key in ("dir", "direction") and c.role == "direction"
        }
    if waves != wind_wanted:
        role = ("phi", 2) if waves else ("theta", 2)
        changes = {column: role for column in headings if column.role == "direction"} | changes
    return [
        replace(c, role=changes[c][0], rank=changes[c][1]) if c in changes else c for c in headings
    ]


def _temperatures(headings: Sequence[Heading]) -> list[Heading]:
    """`T` is the time only as a last resort: not at a height, nor beside a date or a surer time."""
    bare = [c for c in headings if (c.role, c.rank) == ("time", BARE_T_RANK)]
    is_timed = bool(bare) and any(
        c.role in ("date", "year") or (c.role == "time" and c.rank < BARE_T_RANK) for c in headings
    )
    return [column for column in bare if is_timed or column.height]


def _calendar_roles(headings: Sequence[Heading], roles: set[str | None]) -> dict[Heading, str]:
    """Beside a year, `DD` is the day and not the wind, and `MM` the month, but `mm` the minute."""
    both = sorted((c for c in headings if c.key in ("mm", "m")), key=lambda c: c.name != "MM")
    follows = {"month": "year", "minute": "hour"}
    vacant = [role for role, after in follows.items() if role not in roles and after in roles]
    dated = "year" in roles and "day" not in roles and ("month" in roles or bool(both))
    days = [column for column in headings if column.key in ("dd", "d") and dated]
    return {**dict(zip(both, vacant, strict=False)), **dict.fromkeys(days[:1], "day")}


def _stated_direction(text: str) -> Direction | None:
    words = " ".join(re.findall("[a-z0-9]+|,", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).casefold()))
    words = _OF_THE_SCALE.sub("", words)
    going, coming = _GOING_TO.search(words), re.search(r"\bfrom\b", words)
    # Where both are named, the second explains the first.
    if going and (coming is None or going.start() < coming.start()):
        return "to"
    return "from" if coming else None


def is_flag(column: Heading) -> bool:
    return bool(column.flag_meanings) or flag_subject(column.key) is not None


@lru_cache(maxsize=1024)
def flag_subject(key: str) -> str | None:
    """`wdir` for `WDIR_QC`, nothing for `Flag`, and None for what is no flag."""
    found = _FLAG_NAME.fullmatch(key)
    return found and (found["before"] or found["after"] or "")


def best_matches(headings: Sequence[Heading], role: str) -> list[Heading]:
    """The columns that have the best claim to this role."""
    matches = [column for column in headings if column.role == role]
    if len(matches) < 2:
        return matches
    best = min(column.rank for column in matches)
    return [column for column in matches if column.rank == best]


def called(headings: Sequence[Heading], name: str) -> list[Heading]:
    """The columns of this name. Case, punctuation and the unit may differ."""
    wanted = heading(0, name)
    return [column for column in headings if column.name == wanted.name] or [
        column
        for column in headings
        if wanted.key and (column.key, column.height) == (wanted.key, wanted.height)
    ]


def named(headings: Sequence[Heading], name: str, field: str) -> list[Heading]:
    """As `called`, for a column that must be there."""
    if matches := called(headings, name):
        return matches
    raise InputError(
        f"{field}: there is no column {name!r}; set {field} to one of {listed(headings)}."
    )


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
    raise ChoiceError(
        f"{field}: several columns could be meant ({listed(matches)}); set {field} to one of "
        f"them. The columns found are {listed(headings)}.",
        [column.name for column in matches],
    )


def listed(headings: Sequence[Heading]) -> str:
    names = list(dict.fromkeys(column.name for column in headings if column.name))
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more
