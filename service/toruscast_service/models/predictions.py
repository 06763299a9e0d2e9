"""Asking a model for predictions."""

from datetime import datetime
from typing import Self, cast

from pydantic import model_validator

from toruscast.circular.angles import Angles, Units
from toruscast.data.conventions import Described, Directions
from toruscast.data.observations import Series
from toruscast.io import load_angles
from toruscast.models.options import Level
from toruscast.records import Record
from toruscast_service.schemas.columns import AngleColumns, SeriesColumns
from toruscast_service.schemas.common import StatedDirections


class PredictRequest(StatedDirections):
    """Either `x` with its `units` and directions, or a `series`, which has its own."""

    units: Units | None = None
    x: AngleColumns | None = None
    series: SeriesColumns | None = None
    level: Level = 0.9
    """The probability that an arc holds the outcome."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.x is None) == (self.series is None):
            raise ValueError("give exactly one of x, series")
        if self.series is None and self.units is None:
            raise ValueError('units: say whether x is in "degrees" or "radians"')
        if self.series is not None:
            for name in ("units", "phi_direction", "theta_direction"):
                if getattr(self, name) not in (None, getattr(self.series, name)):
                    raise ValueError(f"{name}: a series carries its own; move this into it")
        return self

    def load(self, directions: Directions) -> tuple[Angles | Series, Units]:
        """The predictors, and the units that they came in."""
        if self.series is not None:
            return cast(Series, self.series.load().data), self.series.units
        x, units = cast(AngleColumns, self.x), cast(Units, self.units)
        return load_angles(x.phi, x.theta, units=units, directions=directions), units


class Arcs(Record):
    """Half-widths: the outcome lies this close to the forecast with probability `level`."""

    level: float
    phi: list[float | None]
    theta: list[float | None]


class Prediction(Described):
    """One prediction a row, in the request's units and directions; `null` without both angles."""

    units: Units
    phi: list[float | None]
    theta: list[float | None]
    arcs: Arcs | None
    """None for a model with no held-out errors."""
    missing: dict[str, int]
    """What the model wanted and did not get, and on how many rows."""
    time: list[datetime] | None = None
    """For a series: when each forecast is issued, oldest first."""
    valid_time: list[datetime] | None = None
    """For a series: the time that each forecast is for."""
