"""What a fit settles about its inputs, and keeps so that forecasts read them alike."""

import math
from datetime import timedelta
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from toruscast.circular.angles import Floats
from toruscast.records import Number, Record

WIND_SPEED = "wind_speed"
MAX_USED_COVARIATES = 4

_HUGE = 1e100


class Scale(Record):
    """How a covariate is standardised, from the training rows."""

    centre: Annotated[Number, Field(ge=-_HUGE, le=_HUGE)]
    """Its median."""
    spread: Annotated[Number, Field(ge=1 / _HUGE, le=_HUGE)]
    """Half the range of its middle 90%."""

    @classmethod
    def of(cls, values: Floats) -> Self | None:
        """None for a covariate that is mostly missing, or nearly constant."""
        known = values[np.abs(values) < _HUGE]
        if 2 * len(known) < len(values):
            return None
        low, centre, high = np.quantile(known, [0.05, 0.5, 0.95]).tolist()
        return cls(centre=centre, spread=(high - low) / 2) if high - low > 2 / _HUGE else None

    def standardise(self, values: Floats) -> Floats:
        reach = 5 * self.spread
        clipped: Floats = values.clip(self.centre - reach, self.centre + reach)
        return (clipped - self.centre) / self.spread


class LeadRange(Record):
    """The leads that share a fit, in seconds."""

    shortest: Annotated[Number, Field(ge=1, le=1e9)]
    longest: Annotated[Number, Field(ge=1, le=1e9)]

    @property
    def log_ratio(self) -> float:
        return max(math.log(self.longest / self.shortest), 1e-9)

    def position(self, seconds: ArrayLike) -> Floats:
        """From 0 at the shortest to 1 at the longest, by the logarithm."""
        return np.asarray(np.log(np.divide(seconds, self.shortest)) / self.log_ratio).clip(0, 1)

    def ramp(self, position: ArrayLike) -> Floats:
        """The lead at a position, as a share of the longest."""
        return np.asarray(np.exp(np.subtract(position, 1) * self.log_ratio))


class InputSettings(Record):
    """What the training rows settled about how a series is read."""

    step_seconds: Annotated[Number, Field(ge=0, le=1e15)] = 0
    """The usual time between rows."""
    max_age_seconds: Annotated[Number, Field(ge=0, le=86_400)] = 0
    """A direction this old still counts as present. It informs the other for twice as long."""
    scales: dict[str, Scale] = Field(default_factory=dict, max_length=MAX_USED_COVARIATES + 1)
    """The covariates that are used as numbers."""
    directions: Annotated[tuple[str, ...], Field(max_length=MAX_USED_COVARIATES)] = ()
    """The covariates that are used as directions."""
    leads: LeadRange | None = None
    """None for a fit of one lead."""

    def spans(self, pairs: int, lead: timedelta) -> float:
        """How many times over this many pairs span the lead, and so how many are independent."""
        return pairs * min(max(self.step_seconds, 1) / lead.total_seconds(), 1)

    @property
    def has_speed(self) -> bool:
        """Whether there is a `wind_speed` that can be the length of theta's vector."""
        return WIND_SPEED in self.scales and self.scales[WIND_SPEED].centre > 0

    @property
    def covariates(self) -> list[str]:
        """All but a wind speed that makes a vector."""
        numbers = (name for name in self.scales if name != WIND_SPEED or not self.has_speed)
        return [*numbers, *self.directions]
