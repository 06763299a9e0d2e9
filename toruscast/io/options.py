"""What a user can say about a file, where the file does not say it."""

import re
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from toruscast.circular.angles import Units
from toruscast.data.conventions import Direction
from toruscast.errors import InputError
from toruscast.records import Record

DateOrder = Literal["dmy", "mdy", "ymd"]
Name = Annotated[str, Field(min_length=1, max_length=200)]

PAIR_FIELDS = ("x_phi", "x_theta", "y_phi", "y_theta")
SERIES_FIELDS = (
    *("time", "phi", "theta", "wind_u", "wind_v"),
    *("wind_speed", "wave_height", "pressure", "covariates"),
)


class ChoiceError(InputError):
    """An option must be set to one of a few values. Its arguments are the message and those."""

    def __str__(self) -> str:
        return str(self.args[0])

    @property
    def choices(self) -> list[str]:
        """The values that the option may take."""
        return list(self.args[1]) if len(self.args) > 1 else []


class TableOptions(Record):
    """How to read the columns and the place of any table."""

    phi: Name | None = None
    """The column of the first angle: wave direction."""
    theta: Name | None = None
    """The column of the second angle: wind direction."""
    time: Name | None = None
    """The column of times, or a date and a clock column as `date,clock`."""
    units: Units | None = None
    """The unit of the angles. By default what the file says, or else degrees."""
    phi_direction: Direction | None = None
    """Whether phi is "coming from" or "going to". By default what the file says, or else `from`."""
    theta_direction: Direction | None = None
    """The same for theta."""
    timezone: Name | None = None
    """The zone of times without an offset, such as `Europe/Oslo` or `+01:00`. By default UTC."""
    date_order: DateOrder | None = None
    """The order of day, month and year in dates such as 01/02/2024."""
    time_format: Name | None = None
    """How times are written, in the codes of `strptime`, such as `%d%m%y %H%M`."""
    wind_u: Name | None = None
    """The column of eastward wind, in place of `theta`."""
    wind_v: Name | None = None
    """The column of northward wind, in place of `theta`."""
    wind_speed: Name | None = None
    """The column of wind speed."""
    wave_height: Name | None = None
    """The column of significant wave height."""
    station: Name | None = None
    """For a table of several stations: the one to read."""
    good_flags: Name | None = None
    """The codes of a quality flag whose values are kept, separated by commas."""
    sheet: Name | None = None
    """For a workbook: the sheet to read."""
    # Not `Number`, which is strict: a form sends these as text.
    latitude: Annotated[float, Field(ge=-90, le=90)] | None = None
    """Where the station lies, in degrees north. In a grid, the nearest point is read."""
    longitude: Annotated[float, Field(ge=-180, le=360)] | None = None
    """Likewise, in degrees east."""

    def given(self, *fields: str) -> list[str]:
        """Which of these fields are set."""
        values = vars(self)
        return [field for field in fields if values[field] is not None]

    @model_validator(mode="after")
    def _fields_agree(self) -> Self:
        if self.given("latitude", "longitude") == ["longitude"]:
            raise ValueError("latitude and longitude go together; give both")
        if self.theta and self.given("wind_u", "wind_v"):
            raise ValueError("give the wind either as theta, or as wind_u and wind_v")
        return self


class ReadOptions(TableOptions):
    """How to read a file. What is left out is taken from the file, or else is the default."""

    pressure: Name | None = None
    """The column of air pressure."""
    covariates: Annotated[str, Field(min_length=1, max_length=2000)] | None = None
    """Further columns to keep, separated by commas."""
    x_phi: Name | None = None
    """For pairs: the column of the predictor's phi."""
    x_theta: Name | None = None
    """For pairs: the column of the predictor's theta."""
    y_phi: Name | None = None
    """For pairs: the column of the response's phi."""
    y_theta: Name | None = None
    """For pairs: the column of the response's theta."""

    def as_given(self) -> dict[str, str | float]:
        """The reading options that are set, without the fields of a subclass."""
        values = vars(self)
        return {name: values[name] for name in _FIELDS if values[name] is not None}

    @model_validator(mode="after")
    def _holds_one_shape(self) -> Self:
        if (pairs := self.given(*PAIR_FIELDS)) and (series := self.given(*SERIES_FIELDS)):
            raise ValueError(f"{pairs[0]} is for pairs and {series[0]} for a series; leave one out")
        return self


_FIELDS = tuple(ReadOptions.model_fields)


def _written(moment: Any) -> Any:
    return moment.isoformat() if isinstance(moment, datetime) else moment


def _with_a_unit(delay: Any) -> Any:
    if isinstance(delay, int | float):
        raise ValueError('a bare number has no unit; write it as "PT6H"')
    return delay


class GuidanceOptions(TableOptions):
    """How to read a file of runs. What is left out is taken from the file."""

    issued: (
        Annotated[str, BeforeValidator(_written), Field(min_length=1, max_length=30_000)] | None
    ) = None
    """The issue time in ISO 8601, or one for each file with commas between, or their column."""
    valid: Name | None = None
    """The column of valid times. `time` says the same."""
    lead: Annotated[str, Field(min_length=1, max_length=4000)] | None = None
    """The column of leads, or each run's leads themselves: `12,24,36` in hours, or `PT12H,P1D`."""
    delay: Annotated[timedelta, BeforeValidator(_with_a_unit)] | None = None
    """How long after its issue a run is known. By default 12 hours, or on arrival if sooner."""
    hindcast: bool = False
    """The file is a hindcast or a reanalysis, so scores that rest on it are upper bounds."""
    model: Name | None = None
    """For a file of several models: the one to read."""

    @property
    def issue_times(self) -> list[str]:
        """Where `issued` gives times, and not a column."""
        return _listed(self.issued, r"\d{4}-?\d\d-?\d\d.*")

    @property
    def leads(self) -> list[str]:
        """Where `lead` gives leads, and not a column."""
        return _listed(self.lead, r"[\d.]+ ?[a-z]*|P[\dT][\d.DTHMS]+")

    @model_validator(mode="after")
    def _timing_agrees(self) -> Self:
        if self.hindcast and (self.issue_times or self.delay is not None):
            raise ValueError("a hindcast has no issue time and no delay; leave them out")
        if self.valid and self.time:
            raise ValueError("valid and time say the same; leave one out")
        return self


def _listed(text: str | None, pattern: str) -> list[str]:
    parts = [part.strip() for part in (text or "").split(",")]
    return parts if all(re.fullmatch(pattern, part) for part in parts) else []
