"""Decide which column plays which part."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from toruscast.data.limits import limit_covariates
from toruscast.errors import InputError
from toruscast.io.columns import COVARIATE_UNITS
from toruscast.io.headings import Heading, best_matches, listed, named, only
from toruscast.io.options import PAIR_FIELDS, SERIES_FIELDS, ReadOptions

CALENDAR = ("year", "month", "day")
CLOCK = ("hour", "minute", "second")


@dataclass
class SeriesPlan:
    time: dict[str, Heading]
    """By role: `time`, `date`, `half` (a.m. or p.m.), and the parts in `CALENDAR` and `CLOCK`."""
    phi: Heading
    wind: list[Heading]
    """Theta, or the wind's u and v."""
    sites: list[Heading]
    zones: list[Heading]
    covariates: dict[str, Heading] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def measured(self) -> list[Heading]:
        return [self.phi, *self.wind, *self.covariates.values()]


def holds_pairs(headings: Sequence[Heading], options: ReadOptions) -> bool:
    if options.given(*PAIR_FIELDS):
        return True
    recognised = any(column.role in PAIR_FIELDS for column in headings)
    return recognised and not options.given(*SERIES_FIELDS)


def plan_pairs(
    headings: Sequence[Heading], options: ReadOptions, roles: Sequence[str]
) -> list[Heading]:
    columns = {role: _column(headings, options, role) for role in roles}
    _require_distinct(columns)
    return list(columns.values())


def has_times(headings: Sequence[Heading], options: ReadOptions) -> bool:
    return bool(options.time or {"time", "date", "year"} & _roles(headings))


def _roles(headings: Sequence[Heading]) -> set[str | None]:
    return {column.role for column in headings}


def plan_series(
    headings: Sequence[Heading], options: ReadOptions, *, timed: bool = True
) -> SeriesPlan:
    angles = {role: _column(headings, options, role) for role in _angle_roles(headings, options)}
    _require_distinct(angles)
    phi, *wind = angles.values()
    sites, zones = best_matches(headings, "site"), best_matches(headings, "zone")
    plan = SeriesPlan(_time_columns(headings, options) if timed else {}, phi, wind, sites, zones)
    for role in COVARIATE_UNITS:
        _add_covariate(plan, role, headings, options)
    for name in filter(str.strip, (options.covariates or "").split(",")):
        column = named(headings, name, "covariates")
        if column.name in ("time", "phi", "theta"):
            raise InputError(f"covariates: a series has its own {column.name}; rename the column.")
        if column not in plan.covariates.values():
            plan.covariates.setdefault(column.name, column)
    limit_covariates(len(plan.covariates))
    return plan


def _column(headings: Sequence[Heading], options: ReadOptions, role: str) -> Heading:
    if name := getattr(options, role):
        return named(headings, name, role)
    return only(best_matches(headings, role), role, headings)


def _require_distinct(columns: dict[str, Heading]) -> None:
    roles: dict[Heading, str] = {}
    for role, column in columns.items():
        if roles.setdefault(column, role) != role:
            raise InputError(
                f"{roles[column]} and {role} are both {column.name!r}; name a column for each."
            )


def _angle_roles(headings: Sequence[Heading], options: ReadOptions) -> tuple[str, ...]:
    roles = _roles(headings)
    only_components = not options.theta and "theta" not in roles and {"wind_u", "wind_v"} <= roles
    if only_components or options.given("wind_u", "wind_v"):
        return ("phi", "wind_u", "wind_v")
    return ("phi", "theta")


def _add_covariate(
    plan: SeriesPlan, role: str, headings: Sequence[Heading], options: ReadOptions
) -> None:
    if options.given(role):
        plan.covariates[role] = _column(headings, options, role)
        return
    matches = best_matches(headings, role)
    if role == "wind_speed" and len(matches) > 1:
        matches = [column for column in matches if column.height == plan.wind[0].height] or matches
    if len(matches) == 1:
        plan.covariates[role] = matches[0]
    elif matches:
        plan.notes.append(f"No {role} was read; set {role} to one of {listed(matches)}.")


def _time_columns(headings: Sequence[Heading], options: ReadOptions) -> dict[str, Heading]:
    halves = best_matches(headings, "half")
    half = {"half": only(halves, "time", headings)} if halves else {}
    if options.time and "," in options.time and options.time not in (c.name for c in headings):
        date, clock = (named(headings, name, "time") for name in options.time.split(",", 1))
        return {"date": date, "hour" if clock.role == "hour" else "time": clock, **half}

    matches = {role: best_matches(headings, role) for role in ("time", "date", *CALENDAR, *CLOCK)}
    has_day = bool(matches["date"] or matches["year"])
    if has_day:
        # Beside a date, T is a temperature.
        matches["time"] = [column for column in matches["time"] if column.key not in ("t", "ts")]
    if options.time:
        column = named(headings, options.time, "time")
        # With no day beside it, a column of seconds or hours is the whole time.
        is_part = column.role in matches and (has_day or column.role not in CLOCK)
        matches[column.role if column.role and is_part else "time"] = [column]
    if not all(matches[role] for role in CALENDAR):
        matches |= {role: [] for role in CALENDAR}
        if not matches["time"] and not matches["date"]:
            # pandas writes its index, often the times, as a first column without a name.
            matches["time"] = [only([c for c in headings[:1] if not c.name], "time", headings)]
    return {role: only(found, "time", headings) for role, found in matches.items() if found} | half
