"""Read files as an upload would, store nothing, and say what is still to be settled."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple, Self

from toruscast.errors import InputError
from toruscast.io import (
    ChoiceError,
    GuidanceOptions,
    Loaded,
    LoadedGuidance,
    Quality,
    ReadOptions,
    column_names,
    read_file,
    read_guidance,
    require_dataset,
)
from toruscast.io.columns import Reason
from toruscast.io.options import TableOptions
from toruscast_service.schemas.messages import faults_of


class Field(NamedTuple):
    """A reading option, as a form asks for it."""

    name: str
    title: str
    hint: str = ""
    choices: Mapping[str, str] | None = None
    """The text for each value. None for free text."""
    blank: str = "As the files say"
    value: str = ""


_CONVENTIONS = {"from": "Where it comes from", "to": "Where it goes to"}
_COLUMNS = (
    Field("phi", "Wave direction"),
    Field("theta", "Wind direction"),
    Field("time", "Time"),
    Field("valid", "Valid time"),
    Field("wind_u", "Eastward wind"),
    Field("wind_v", "Northward wind"),
    Field("wind_speed", "Wind speed"),
    Field("wave_height", "Wave height"),
    Field("pressure", "Air pressure"),
)
_FIELDS = (
    *_COLUMNS,
    Field("units", "Unit of the directions", choices={"degrees": "Degrees", "radians": "Radians"}),
    Field("phi_direction", "The wave direction says", choices=_CONVENTIONS),
    Field("theta_direction", "The wind direction says", choices=_CONVENTIONS),
    Field("timezone", "Time zone of the files", "Such as UTC, Europe/Oslo or +01:00"),
    Field(
        "date_order",
        "Order of dates",
        choices={"dmy": "Day, month, year", "mdy": "Month, day, year", "ymd": "Year, month, day"},
    ),
    Field("time_format", "Format of times", "Such as %d%m%y %H%M"),
    Field("station", "Station", "In a file of several"),
    Field("sheet", "Sheet", "In a workbook"),
    Field("good_flags", "Quality flags to keep", "Such as 0,1"),
    Field("latitude", "Latitude", "Degrees north"),
    Field("longitude", "Longitude", "Degrees east"),
    Field("covariates", "Further columns to keep", "With commas between"),
    Field("issued", "Issue time", "Its column, or a time such as 2025-01-31T06:00Z"),
    Field("lead", "Leads", "Their column, or hours such as 12,24,36"),
    Field(
        "delay",
        "A run is available after",
        choices={f"PT{hours}H": f"{hours} hours" for hours in (2, 3, 4, 5, 6, 8, 12)},
        blank="12 hours, or on arrival",
    ),
    Field(
        "hindcast", "Kind of runs", choices={"true": "A hindcast or reanalysis"}, blank="Forecasts"
    ),
    Field("model", "Weather model", "In a file of several"),
)
_TITLES = {each.name: each.title for each in _FIELDS}
_REASONS: dict[Reason, str] = {
    "missing": "with an empty value",
    "filler": "with a filler such as 999",
    "out_of_range": "out of range",
    "calm": "in a calm",
    "dead_sensor": "from a dead sensor",
    "no_time": "without a time",
    "flagged": "flagged as bad",
    "before_issue": "from before their run",
}
_OPTION_TO_SET = rf"(?<=\b[Ss]et )(?:{'|'.join(_TITLES)})\b"


@dataclass(frozen=True)
class Reading:
    """Either an account of the files, or the reader's refusal."""

    fields: list[Field]
    asked: tuple[str, ...]
    """The options that the reader needs, or had to assume."""
    quality: Quality | None = None
    refusal: str = ""

    @classmethod
    def of(cls, files: list[Path | bytes], options: ReadOptions | GuidanceOptions) -> Self:
        columns: list[str] = []
        with suppress(InputError):  # Reading them is refused below, with the reason.
            columns = column_names(files, ReadOptions(**dict(options.narrowed(TableOptions))))
        choices = dict.fromkeys((each.name for each in _COLUMNS), columns)
        try:
            quality, assumed = _read(files, options)
        except InputError as error:
            named = re.findall(_OPTION_TO_SET, str(error))
            asked = [name for name in (faults_of(error)[0].field, *named) if name in _TITLES]
            if isinstance(error, ChoiceError) and asked:
                choices[asked[0]] = list(error.choices)
            asked += ["longitude"] * ("latitude" in asked)
            return cls(_fields(options, choices), tuple(asked), refusal=_plain(str(error)))
        return cls(_fields(options, choices), assumed, quality)

    @property
    def step(self) -> timedelta | None:
        seconds = self.quality and self.quality.step_seconds
        return timedelta(seconds=seconds) if seconds else None

    @property
    def step_hours(self) -> int:
        """The spacing of leads at which these observations can check a forecast."""
        return max(round(self.step / timedelta(hours=1)), 1) if self.step else 1

    @property
    def offered(self) -> list[str]:
        """The options that are worth a look, though they need no answer."""
        notes = " ".join(self.quality.notes) if self.quality else ""
        return ["delay", *re.findall(_OPTION_TO_SET, notes)]

    @property
    def notes(self) -> list[str]:
        return [_plain(note) for note in self.quality.notes] if self.quality else []

    @staticmethod
    def title_of(role: str) -> str:
        return _TITLES.get(role, role)

    @staticmethod
    def told(counts: Mapping[Reason, int]) -> str:
        return ", ".join(f"{n:,} {_REASONS.get(reason, reason)}" for reason, n in counts.items())


def _read(
    files: list[Path | bytes], options: ReadOptions | GuidanceOptions
) -> tuple[Quality, tuple[str, ...]]:
    """The account of the files, and the options that had to be assumed."""
    loaded: Loaded | LoadedGuidance
    if isinstance(options, GuidanceOptions):
        loaded = read_guidance(files, options)
    else:
        loaded = read_file(files, options)
        require_dataset(loaded)
    if loaded.quality.start is None:
        raise InputError("A station needs observations with times, and these files hold pairs.")
    # Degrees need no question: angles that could be radians are refused.
    return loaded.quality, tuple(name for name in loaded.quality.assumed if name != "units")


def _fields(options: ReadOptions | GuidanceOptions, found: Mapping[str, list[str]]) -> list[Field]:
    """Those that these options have, with their values and with the choices that were found."""
    given, fields = options.model_dump(mode="json", exclude_defaults=True), []
    known = set(type(options).model_fields)
    known -= {"time"} if "valid" in known else set()  # For runs the two say the same.
    for field in _FIELDS:
        if field.name in known:
            value = "true" if given.get(field.name) is True else str(given.get(field.name, ""))
            choices = field.choices or {each: each for each in found.get(field.name, ())}
            if choices and value not in (*choices, ""):
                choices = {**choices, value: value}
            fields.append(field._replace(value=value, choices=choices))
    return fields


def _plain(message: str) -> str:
    """A reader's message, with the options called as the form calls them."""
    text = re.sub(r"^\w+: | The columns found are .*", "", message)
    text = re.sub(_OPTION_TO_SET, lambda found: f"“{_TITLES[found[0]]}”", text)
    return re.sub(r"^(no|several|these|this|the|there)\b", lambda word: word[0].title(), text)
