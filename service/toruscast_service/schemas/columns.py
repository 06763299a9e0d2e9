"""Data as JSON carries it: in columns, with `null` for a missing value."""

from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from toruscast.circular.angles import ANGLE_NAMES, AngleName, Units
from toruscast.data.conventions import (
    COMING_FROM,
    Described,
    Directions,
    Label,
    Labels,
)
from toruscast.data.limits import MAX_COVARIATES, MAX_ROWS
from toruscast.data.observations import Series
from toruscast.io import Loaded, ReadOptions, load_pairs, load_series
from toruscast.records import Number, Record
from toruscast_service.schemas.common import Latitude, StatedDirections

Shape = Literal["pairs", "series"]

_ROWS = Field(max_length=MAX_ROWS, fail_fast=True)

Column = Annotated[list[Number | None], _ROWS]
TimeColumn = Annotated[list[str], _ROWS]
Covariates = Annotated[dict[Label, Column], Field(max_length=MAX_COVARIATES)]


class AngleColumns(Record):
    phi: Column
    theta: Column


class DirectionColumns(Record):
    """One direction or both."""

    phi: Column | None = None
    """Left out, or `null`, where it is not measured."""
    theta: Column | None = None

    @property
    def given(self) -> tuple[AngleName, ...]:
        return tuple(name for name in ANGLE_NAMES if getattr(self, name) is not None)

    @model_validator(mode="after")
    def _some_direction(self) -> Self:
        if self.phi is None and self.theta is None:
            raise ValueError("there is no direction; give phi, theta or both")
        return self


class _Table(Record):
    units: Units
    labels: Labels | None = None
    """What to call the two angles in responses, plots and reports."""

    def _labelled(self, loaded: Loaded) -> Loaded:
        if self.labels is None:
            return loaded
        description = Described.of(self.labels, loaded.directions)
        return replace(loaded, data=replace(loaded.data, description=description))


class PairColumns(_Table):
    """Predictors `x` and responses `y`, row by row."""

    x: AngleColumns
    y: AngleColumns

    def load(self) -> Loaded:
        x, y = self.x, self.y
        return self._labelled(load_pairs(x.phi, x.theta, y.phi, y.theta, units=self.units))


class SeriesColumns(DirectionColumns, _Table, StatedDirections):
    """Observations in time, in any order. In marine data phi is waves and theta is wind."""

    time: TimeColumn
    """ISO 8601. A time without an offset is in `timezone`, or else UTC."""
    covariates: Covariates | None = None
    """Further numeric columns. `wind_speed` is in m/s."""
    timezone: Label | None = None
    """An IANA name, such as `Europe/Oslo`."""
    latitude: Latitude | None = None
    """Where the station lies, in degrees north. It tells a model which way the weather turns."""

    def load(self, remembered: Directions = COMING_FROM) -> Loaded:
        directions = self.resolve(remembered, self.given)
        loaded = load_series(
            self.time,
            self.phi,
            self.theta,
            self.covariates,
            units=self.units,
            phi_direction=directions.phi,
            theta_direction=directions.theta,
            timezone=self.timezone,
            latitude=self.latitude,
        )
        return self._labelled(loaded)


def require_stated_directions(loaded: Loaded, options: ReadOptions, remembered: Directions) -> None:
    """A file states its convention by an option, or by saying "going to" itself."""
    if loaded.quality.export:
        return
    stated = {
        f"{name}_direction": "to" if applied == "to" else getattr(options, f"{name}_direction")
        for name, applied in loaded.directions
    }
    sent = loaded.data.measured if isinstance(loaded.data, Series) else ANGLE_NAMES
    StatedDirections(**stated).resolve(remembered, sent)
