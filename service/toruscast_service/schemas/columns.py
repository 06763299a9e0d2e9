"""Data as JSON carries it: in columns, with `null` for a missing value."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from toruscast.circular.angles import Units
from toruscast.data.conventions import (
    COMING_FROM,
    Described,
    Directions,
    Label,
    Labels,
    resolve_directions,
)
from toruscast.data.limits import MAX_COVARIATES, MAX_ROWS
from toruscast.io import Loaded, ReadOptions, load_pairs, load_series
from toruscast.records import Number, Record
from toruscast_service.schemas.common import StatedDirections

Shape = Literal["pairs", "series"]

_ROWS = Field(max_length=MAX_ROWS, fail_fast=True)

Column = Annotated[list[Number | None], _ROWS]
TimeColumn = Annotated[list[str], _ROWS]
Covariates = Annotated[dict[Label, Column], Field(max_length=MAX_COVARIATES)]


class AngleColumns(Record):
    phi: Column
    theta: Column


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


class SeriesColumns(_Table, StatedDirections):
    """Observations in time, in any order. In marine data phi is waves and theta is wind."""

    time: TimeColumn
    """ISO 8601. A time without an offset is in `timezone`, or else UTC."""
    phi: Column
    theta: Column
    covariates: Covariates | None = None
    """Further numeric columns. `wind_speed` is in m/s."""
    timezone: Label | None = None
    """An IANA name, such as `Europe/Oslo`."""

    def load(self, remembered: Directions = COMING_FROM) -> Loaded:
        directions = self.resolve(remembered)
        loaded = load_series(
            self.time,
            self.phi,
            self.theta,
            self.covariates,
            units=self.units,
            phi_direction=directions.phi,
            theta_direction=directions.theta,
            timezone=self.timezone,
        )
        return self._labelled(loaded)


def require_stated_directions(loaded: Loaded, options: ReadOptions, remembered: Directions) -> None:
    """A file states its convention by an option, or by saying "going to" itself."""
    phi, theta = (
        applied if applied == "to" else getattr(options, f"{name}_direction")
        for name, applied in loaded.directions
    )
    resolve_directions(phi, theta, remembered)
