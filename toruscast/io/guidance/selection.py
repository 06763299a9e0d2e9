"""Decide which columns of a table say when a run was issued, for when, and by which model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from toruscast.errors import InputError
from toruscast.io.options import ChoiceError, GuidanceOptions
from toruscast.io.tables.headings import (
    STANDARD_WIND_HEIGHT,
    TIME_ROLES,
    Heading,
    best_matches,
    called,
    heading,
    listed,
    named,
    only,
)
from toruscast.io.times.utc import PLAIN_ISO

_WIND_ROLES = ("theta", "wind_u", "wind_v", "wind_speed")
_PREFIX = re.compile(r"(model|forecast|fcst|fc|nwp)[ _.]", re.IGNORECASE)
# Open-Meteo ends each name with the model's, where several were asked for.
_OF_A_MODEL = re.compile(r"(wave_(?:direction|height)|wind_?(?:direction|speed)_\d+m)_(\w+)")


@dataclass(frozen=True)
class RunColumns:
    issued: dict[str, Heading]
    """By role, as `Selection.time`."""
    lead: Heading | None
    model: Heading | None
    others: list[Heading]
    """With the roles that they have in a run."""
    has_valid: bool

    @property
    def wanted(self) -> list[Heading]:
        return [*self.issued.values(), *filter(None, (self.lead, self.model))]


def run_columns(headings: list[Heading], options: GuidanceOptions, *, dated: bool) -> RunColumns:
    """With `dated`, an option gives the issue time itself."""
    # A frame's index is otherwise its only time.
    headings = [replace(c, role="time") if c.key in ("valid", "validtime") else c for c in headings]
    valid_name = options.valid or options.time
    claimed = called(headings, valid_name) if valid_name else []
    free = [column for column in headings if column not in claimed]
    issued = {} if dated else _issue_columns(free, options, claimed)
    lead = None
    if options.lead and not options.leads:
        lead = only(named(headings, options.lead, "lead"), "lead", headings)
    elif not options.lead and (leads := best_matches(free, "lead")):
        lead = only(leads, "lead", headings)
    others = [column for column in headings if column not in (*issued.values(), lead)]
    model = next(iter(best_matches(others, "model")), None)
    others = [_without_prefix(c) for c in _of_one_model(others, options.model, model)]
    others = _at_the_surface(others, options)

    times = [column for column in others if column.role in TIME_ROLES]
    if lead and not (issued or dated or valid_name or any(map(_says_valid, times))) and times:
        raise InputError(
            f"issued: beside {lead.name}, {times[0].name} may be the issue time or the valid "
            f"time; set issued or valid to {times[0].name!r}."
        )
    if not (times or valid_name or lead or options.leads):
        stamps = [c for c in others if c.role is None and PLAIN_ISO.fullmatch(c.example)]
        if len(stamps) != 1:
            raise InputError(
                f"valid: no column gives valid times or leads; set valid or lead to one of "
                f'{listed(headings)}, or set lead to the leads themselves, such as "12,24,36".'
            )
        times = [replace(stamps[0], role="time")]
        others = [*times, *(column for column in others if column not in stamps)]
    elif valid := [column for column in times if column.role == "time" and _says_valid(column)]:
        others = [column for column in others if column.role != "time" or column in valid]
    return RunColumns(issued, lead, model, others, bool(times or valid_name) and not options.leads)


def _says_valid(column: Heading) -> bool:
    return column.key.startswith(("valid", "target"))


def _issue_columns(
    headings: Sequence[Heading], options: GuidanceOptions, valid: Sequence[Heading]
) -> dict[str, Heading]:
    """One column, or a date and a clock."""
    if name := options.issued:
        parts = [name] if called(headings, name) else name.split(",", 1)
        found = [only(named(headings, part, "issued"), "issued", headings) for part in parts]
        return dict(zip(("date", "time")[-len(found) :], found, strict=True))
    found = [column for column in headings if column.role == "issued"]
    days = [column for column in found if column.key.endswith("date")]
    times = [column for column in headings if column.role in TIME_ROLES]
    # NOAA's way: a date, the hour of its cycle, and a lead.
    is_cycle = len(found) == 1 and re.fullmatch(r"\d\d?[zZ]?", found[0].example)
    if is_cycle and [c.role for c in times] == ["date"] and best_matches(headings, "lead"):
        return {"date": times[0], "time": found[0]}
    if len(days) == 1 and len(found) == 2:
        return {"date": days[0], "time": next(c for c in found if c not in days)}
    found = best_matches(found, "issued")
    if not found and any(c.role == "time" and _says_valid(c) for c in (*headings, *valid)):
        # So cfgrib names it, and the tables that are made with it.
        found = [c for c in headings if c.key in ("time", "forecasttime") and c.role == "time"]
    return {"time": only(found, "issued", headings)} if found else {}


def _of_one_model(
    headings: list[Heading], wanted: str | None, column: Heading | None
) -> list[Heading]:
    """Where each model has columns of its own, those of the one that is `wanted`."""
    found = {c: match for c in headings if c.role is None and (match := _OF_A_MODEL.match(c.name))}
    models = list(dict.fromkeys(match[2] for match in found.values()))
    has_plain = any(c.role in ("phi", "theta", "wind_u") for c in headings)
    if column or (not wanted and (has_plain or not models)):
        return headings
    model = choose_model(models, wanted)
    rivals = ("phi", "wave_height", *_WIND_ROLES)
    return [
        *(_read_as(c, match[1]) for c, match in found.items() if match[2] == model),
        *(c for c in headings if c not in found and c.role not in rivals),
    ]


def choose_model(models: Sequence[str], wanted: str | None) -> str:
    matches = [model for model in models if (wanted or model).casefold() == model.casefold()]
    if len(matches) == 1:
        return matches[0]
    if not models:
        raise InputError("model: the file names no models; leave it out.")
    cause = f"there is no {wanted!r}" if wanted else "the file holds several models"
    raise ChoiceError(
        f"model: {cause}; set model to one of {', '.join(models[:40])}, and send each as a source "
        "of its own.",
        models,
    )


def _without_prefix(column: Heading) -> Heading:
    prefix = _PREFIX.match(column.name)
    return _read_as(column, column.name[prefix.end() :]) if prefix and not column.role else column


def _read_as(column: Heading, name: str) -> Heading:
    plain = heading(column.position, name, column.remark)
    return replace(column, role=plain.role, rank=plain.rank, height=plain.height)


def _at_the_surface(headings: list[Heading], options: GuidanceOptions) -> list[Heading]:
    """A model gives the wind at many heights, and much that a run does not keep."""
    height = str(STANDARD_WIND_HEIGHT)
    prefer = not options.given("theta", "wind_u") and any(
        column.role in ("theta", "wind_u") and column.height == height for column in headings
    )
    return [
        replace(c, role=None)
        if c.role == "pressure"
        or (prefer and c.role in _WIND_ROLES and c.height not in (None, height))
        else c
        for c in headings
    ]
