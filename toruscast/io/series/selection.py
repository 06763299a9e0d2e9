"""Decide which column plays which part."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from toruscast.circular.angles import ANGLE_NAMES
from toruscast.data.conventions import MARINE_LABELS
from toruscast.errors import InputError
from toruscast.io.columns import COVARIATE_UNITS
from toruscast.io.options import PAIR_FIELDS, SERIES_FIELDS, ReadOptions
from toruscast.io.series.precedent import Request
from toruscast.io.tables.headings import (
    CALENDAR,
    CLOCK,
    PEAK_RANK,
    TIME_ROLES,
    Heading,
    best_matches,
    called,
    is_flag,
    listed,
    meaning,
    named,
    only,
)
from toruscast.io.tables.units import is_no_angle
from toruscast.io.times.dates import is_clock
from toruscast.io.times.row_times import says_utc

COMPONENTS = ("wind_u", "wind_v")

_SAYS_DIRECTION = re.compile("dir|bearing|heading|angle|azimuth|richt|ri[ck]tning|retning")
_SUBJECTS = {"phi": re.compile("wave|^wv"), "theta": re.compile("wi?nd")}
# Columns that are surely neither the waves' nor the wind's direction.
_SOMETHING_ELSE = re.compile(
    "swell|windwave|windsea|^marde|curr|spread|spr$|std|sd$|sigma|gust|max|min|flag|qc|quality|period"
    r"|temp|height|speed|depth|^(t[a-z]?\d*|sst|gst|[ad]pd|[aw]tmp|dewp|vis|tide|record|)$"
    "|^(number|expver|latitude|longitude|index.*|.*time|mill?isec.*)$"
)


@dataclass
class Selection:
    time: dict[str, Heading]
    """By role: `time`, `date`, `half` (a.m. or p.m.), and the parts in `CALENDAR` and `CLOCK`."""
    angles: dict[str, Heading]
    """Any of `phi`, and of `theta` or the wind's `COMPONENTS`."""
    covariates: dict[str, Heading] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def measured(self) -> list[Heading]:
        return [*self.angles.values(), *self.covariates.values()]


def holds_pairs(headings: Sequence[Heading], options: ReadOptions) -> bool:
    if options.given(*PAIR_FIELDS):
        return True
    recognised = any(column.role in PAIR_FIELDS for column in headings)
    return recognised and not options.given(*SERIES_FIELDS)


def has_times(headings: Sequence[Heading], options: ReadOptions) -> bool:
    return bool(options.time) or any(c.role in ("time", "date", "year") for c in headings)


def require_named_columns(headings: Sequence[Heading], options: ReadOptions) -> None:
    """Each column that an option names must be in one of the tables, whose `headings` these are."""
    for role in options.given(*SERIES_FIELDS):
        given = getattr(options, role)
        is_list = role == "covariates" or (role == "time" and not called(headings, given))
        for name in filter(str.strip, given.split(",") if is_list else [given]):
            named(headings, name, role)


def select_pairs(
    headings: Sequence[Heading], options: ReadOptions, roles: Sequence[str]
) -> dict[str, Heading]:
    columns = {}
    for role in roles:
        name = getattr(options, role)
        matches = named(headings, name, role) if name else best_matches(headings, role)
        columns[role] = only(matches, role, headings)
    return _distinct(columns)


def select_series(
    headings: Sequence[Heading], request: Request, *, timed: bool = True
) -> Selection:
    found = {
        role: _angle_matches(headings, request, role) for role in _angle_roles(headings, request)
    }
    angles = {role: only(matches, role, headings) for role, matches in found.items() if matches}
    if request.alone and len(angles.keys() & COMPONENTS) == 1:
        if request.options.given(*COMPONENTS):
            raise InputError("wind_u, wind_v: only one of them was found; set both.")
        angles = {role: column for role, column in angles.items() if role == "phi"}
    if request.alone and not angles:
        raise no_direction(headings)
    exported = {column.name: column for column in headings if column.role == "covariate"}
    selection = Selection({}, _distinct(angles), exported)
    for role in COVARIATE_UNITS:
        _add_covariate(selection, role, headings, request)
    _add_further_covariates(selection, headings, request)
    if timed and selection.measured:
        selection.time = _time_columns(headings, request)
    return selection


def no_direction(headings: Sequence[Heading]) -> InputError:
    return InputError(
        "phi: no column has one of the usual names of a direction; for waves, set phi to one of "
        f"the columns found: {listed(headings)}. For wind, set theta."
    )


def unread_direction_notes(
    unread: Sequence[Heading], read: Sequence[str], peak: Heading | None
) -> list[str]:
    """A direction under a name that is not known must not be lost, or passed over, in silence."""
    if len(read) == len(ANGLE_NAMES) and not (peak and peak.rank >= PEAK_RANK):
        return []
    unknown = [
        column
        for column in unread
        if column.role in (None, "direction", *COMPONENTS)
        and (column.role in COMPONENTS or not is_no_angle(column.remark))
        and not (_SOMETHING_ELSE.search(column.key) or is_flag(column))
    ]
    likely = [column for column in unknown if _SAYS_DIRECTION.search(column.key)]
    notes = []
    for name in ANGLE_NAMES:
        if name in read or not unknown:
            continue
        label = getattr(MARINE_LABELS, name)
        if surely := [column for column in likely if _SUBJECTS[name].search(column.key)]:
            raise InputError(
                f"{name}: {listed(surely)} may be the {label}, under a name that is not usual; "
                f"set {name} to the right column, or remove it."
            )
        notes.append(
            f"No {label} was found, so the data has one direction. If it is in one of the "
            f"columns that were not read ({listed([*likely, *unknown])}), set {name} to that."
        )
    if peak and peak.rank >= PEAK_RANK and likely:
        notes.append(
            f"{peak.name} is a peak direction. If the mean is in {listed(likely)}, set phi."
        )
    return notes


def _wished(headings: Sequence[Heading], request: Request, role: str) -> list[Heading]:
    """The columns that an option names, or else that the earlier file had, for this role."""
    if name := getattr(request.options, role):
        return called(headings, name)
    if use := request.earlier.columns.get(role):
        if request.earlier.was_chosen(role):
            return called([c for c in headings if c.role not in TIME_ROLES], use.name)
        return called([column for column in headings if column.role == role], use.name)
    return []


def _insisted_on(request: Request, role: str, usual: Sequence[Heading]) -> str | None:
    """The name of a column that is wished for, where the `usual` ones cannot stand in for it."""
    if name := getattr(request.options, role):
        return str(name)
    if not (use := request.earlier.columns.get(role)):
        return None
    earlier = meaning(use.name)
    other_height = earlier.height and all(c.height not in (None, earlier.height) for c in usual)
    is_peak = earlier.rank >= PEAK_RANK
    other_kind = earlier.rank and any(c.rank and (c.rank >= PEAK_RANK) != is_peak for c in usual)
    return use.name if other_height or other_kind or request.earlier.was_chosen(role) else None


def _angle_matches(headings: Sequence[Heading], request: Request, role: str) -> list[Heading]:
    if wished := _wished(headings, request, role):
        return wished
    usual = best_matches(headings, role)
    # A wind that was named as one column is not to be replaced by two, nor the reverse.
    rival = {"theta": "wind_u", "wind_u": "theta"}.get(role, role)
    name = _insisted_on(request, role, usual)
    if not request.options.given(*COMPONENTS) or role == "theta":
        name = name or _insisted_on(request, rival, usual)
    if usual and name:
        raise InputError(
            f"{role}: the other data has {name!r}, but this file has {listed(usual)} instead. If "
            f"it is the same quantity, set {role} to it, and send this file alone."
        )
    return usual


def _angle_roles(headings: Sequence[Heading], request: Request) -> tuple[str, ...]:
    if request.options.theta and _wished(headings, request, "theta"):
        return ("phi", "theta")
    if any(_wished(headings, request, role) for role in COMPONENTS):
        return ("phi", *COMPONENTS)
    if _wished(headings, request, "theta") or best_matches(headings, "theta"):
        return ("phi", "theta")
    return ("phi", *COMPONENTS)


def _distinct(columns: dict[str, Heading]) -> dict[str, Heading]:
    roles: dict[Heading, str] = {}
    for role, column in columns.items():
        if roles.setdefault(column, role) != role:
            raise InputError(
                f"{roles[column]} and {role} are both {column.name!r}; name a column for each."
            )
    return columns


def _add_covariate(
    selection: Selection, role: str, headings: Sequence[Heading], request: Request
) -> None:
    if wished := _wished(headings, request, role):
        selection.covariates[role] = only(wished, role, headings)
        return
    matches = best_matches(headings, role)
    wind = selection.angles.get("theta") or selection.angles.get("wind_u")
    if role == "wind_speed" and wind and len(matches) > 1:
        matches = [column for column in matches if column.height == wind.height] or matches
    if len(matches) == 1 and not _insisted_on(request, role, matches):
        selection.covariates[role] = matches[0]
    elif matches:
        selection.notes.append(f"No {role} was read; set {role} to one of {listed(matches)}.")


def _add_further_covariates(
    selection: Selection, headings: Sequence[Heading], request: Request
) -> None:
    for key, use in request.earlier.covariates.items():
        if matches := called(headings, use.name):
            selection.covariates[key] = only(matches, "covariates", headings)
    for name in filter(str.strip, (request.options.covariates or "").split(",")):
        if not (matches := called(headings, name)):
            continue
        column = only(matches, "covariates", headings)
        if column.name in ("time", "phi", "theta", *COMPONENTS):
            raise InputError(f"covariates: a series has its own {column.name}; rename the column.")
        if column not in selection.covariates.values():
            selection.covariates.setdefault(column.name, column)


def _time_columns(headings: Sequence[Heading], request: Request) -> dict[str, Heading]:
    halves = best_matches(headings, "half")
    half = {"half": only(halves, "time", headings)} if halves else {}
    earlier = request.earlier.columns.get("time")
    name = request.hints.time or (earlier.name if earlier else "")
    whole = []
    if name:
        whole = [c for c in headings if c.name == name] if "," in name else called(headings, name)
    if not whole and "," in name and (request.hints.time or name.count(",") == 1):
        parts = [called(headings, part) for part in name.split(",", 1)]
        if all(parts):
            date, clock = (only(part, "time", headings) for part in parts)
            return {"date": date, "hour" if clock.role == "hour" else "time": clock, **half}

    present = {column.role for column in headings}
    matches = {r: best_matches(headings, r) if r in present else [] for r in TIME_ROLES}
    has_day = bool(matches["date"] or matches["year"])
    if has_day:
        # Beside a date, `valid` is a flag.
        matches["time"] = [column for column in matches["time"] if column.key != "valid"]
    if len(stamps := matches["time"]) > 1:
        stamps = [column for column in stamps if not is_clock(column.example)] or stamps
        matches["time"] = [column for column in stamps if says_utc(column)] or stamps
    if whole:
        column = only(whole, "time", headings)
        # With no day beside it, a column of seconds or hours is the whole time.
        is_part = column.role in matches and (has_day or column.role not in CLOCK)
        matches[column.role if column.role and is_part else "time"] = [column]
    if not all(matches[role] for role in CALENDAR):
        matches |= {role: [] for role in CALENDAR}
        if not matches["time"] and not matches["date"]:
            # pandas writes its index, often the times, as a first column without a name.
            matches["time"] = [only([c for c in headings[:1] if not c.name], "time", headings)]
    return {role: only(found, "time", headings) for role, found in matches.items() if found} | half
