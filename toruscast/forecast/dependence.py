"""How errors go together: between the two directions, and from lead to lead."""

from functools import lru_cache
from statistics import NormalDist
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from toruscast.circular.angles import Floats, Indices
from toruscast.data.observations import Times
from toruscast.records import Number, Record

Leads = NDArray[np.timedelta64]
Correlation = Annotated[Number, Field(ge=-0.99, le=0.99)]

_GOLDEN = (5**0.5 - 1) / 2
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
    forgetting: Annotated[Number, Field(gt=0, le=100)] = 1.0
    """How fast an error is forgotten from one lead to the next. 1 is typical."""

    @classmethod
    def default(cls, *, timed: bool) -> Self:
        """Nothing is assumed of plain pairs, which need not be waves and wind."""
        return cls() if timed else cls(aligned=0.0, crossed=0.0)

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
        default, weight = cls.default(timed=lead is not None), 5 if lead is None else _DEFAULT_ROWS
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

    def ranks(
        self, count: int, forecast: Floats, lead: Leads | None, leads: Leads | None
    ) -> Indices:
        """Each member's place among `count` equally likely errors, of shape (2, rows, count).

        Given all the distinct `leads`, a member's errors at each go together as real ones do.
        """
        normals = _lattice(count)[:, None]
        if leads is not None and lead is not None and len(leads) > 1:
            normals = self._tracks(_lattice(count), leads)[:, leads.searchsorted(lead)]
        correlation = self.correlation(forecast, lead)[:, None]
        phi = correlation * normals[1] + np.sqrt(1 - correlation**2) * normals[0]
        return np.array(np.broadcast_arrays(_rank(phi), _rank(normals[1])))

    def _tracks(self, start: Floats, leads: Leads) -> Floats:
        """Standard normals of shape (2, leads, members), for rising leads."""
        kept = np.exp(-self.forgetting * np.diff(_age(leads)))
        fresh = np.random.default_rng(0).standard_normal((len(kept), *start.shape))
        tracks = [start]
        for share, noise in zip(kept, fresh, strict=True):
            tracks.append(share * tracks[-1] + np.sqrt(1 - share**2) * noise)
        return np.stack(tracks, axis=1)


def _age(lead: Leads) -> Floats:
    return np.asarray(np.log(lead / _HOUR) / 2 + lead / _HOUR / 24)


@lru_cache(maxsize=16)
def _lattice(count: int) -> Floats:
    """Pairs of standard normals that cover the plane evenly, in no order."""
    normals = np.array([NormalDist().inv_cdf((k + 0.5) / count) for k in range(count)])
    order = np.random.default_rng(0).permutation(count)
    return normals[[_rank((order + 0.5) * _GOLDEN % 1), order]]


def _rank(values: Floats) -> Indices:
    ranks = np.empty(values.shape, np.intp)
    np.put_along_axis(ranks, values.argsort(), np.arange(values.shape[-1]), axis=-1)
    return ranks


def _weights(forecast: Floats, lead: Leads | None) -> Floats:
    """How far each row is aligned, and how far crossed."""
    aligned = np.cos(np.nan_to_num(forecast[0] - forecast[1]) / 2) ** 8
    growth = 1.0 if lead is None else 1 - _RESPONSE_HOURS / (lead / _HOUR + _RESPONSE_HOURS)
    return np.asarray(np.array([aligned, 1 - aligned]) * growth)
