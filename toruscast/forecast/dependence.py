"""How errors go together: between the two directions, and from lead to lead."""

from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from toruscast.circular.angles import Floats
from toruscast.data.observations import Times
from toruscast.records import Number, Record

Leads = NDArray[np.timedelta64]
Correlation = Annotated[Number, Field(ge=-0.99, le=0.99)]

_HOUR = np.timedelta64(1, "h")
# Waves take hours to follow the wind: at this lead the tie has half its strength.
_RESPONSE_HOURS = 4.0
# The defaults count for this many rows of a station's own.
_DEFAULT_ROWS = 200


class Dependence(Record):
    """A Gaussian copula of the errors. The defaults are those of buoys in the open sea."""

    aligned: Correlation = 0.6
    """The correlation of the two directions' errors at long leads, where their forecasts agree."""
    crossed: Correlation = 0.0
    """The same where the forecasts are far apart, as with swell."""

    @classmethod
    def of(
        cls,
        errors: Floats,
        forecast: Floats,
        time: Times | None = None,
        lead: Leads | None = None,
    ) -> Self:
        """Fit to held-out rows, in any order.

        Args:
            errors: Outcome − forecast in radians, of shape (2, rows). NaN where there is none.
            forecast: The point forecasts, likewise.
            time: When each was issued. None for plain pairs.
            lead: The lead of each. None for plain pairs.
        """
        both = ~np.isnan(errors + forecast).any(axis=0)
        # Nothing is assumed of plain pairs, which need not be waves and wind.
        default, weight = (cls(), _DEFAULT_ROWS) if lead is not None else (cls(aligned=0.0), 5)
        prior = np.array([default.aligned, default.crossed])
        design = _weights(forecast, lead)[:, both]
        agreement = np.sign(errors[:, both]).prod(axis=0) * np.pi / 2
        fitted = np.linalg.solve(
            design @ design.T + weight * np.eye(2), design @ agreement + weight * prior
        )
        aligned, crossed = fitted.clip(-0.99, 0.99).round(3).tolist()
        return cls(aligned=aligned, crossed=crossed)

    def correlation(self, forecast: Floats, lead: Leads | None) -> Floats:
        """Of the two directions' errors on each row."""
        return np.asarray(np.array([self.aligned, self.crossed]) @ _weights(forecast, lead))


def _weights(forecast: Floats, lead: Leads | None) -> Floats:
    """How far each row is aligned, and how far crossed."""
    aligned = np.cos(np.nan_to_num(forecast[0] - forecast[1]) / 2) ** 8
    growth = 1.0 if lead is None else 1 - _RESPONSE_HOURS / (lead / _HOUR + _RESPONSE_HOURS)
    return np.asarray(np.array([aligned, 1 - aligned]) * growth)
