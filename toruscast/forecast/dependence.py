"""How errors go together: between the two directions, and from lead to lead.

Waves and wind are drawn to each other, wherever each turns out to lie. So the joint density is
a(phi)·b(theta)·exp(attraction·closeness(phi − theta)), where a and b keep each direction's own
distribution. That ties a wind sea to its wind, and leaves a swell from elsewhere free.
"""

from collections.abc import Callable
from functools import lru_cache
from statistics import NormalDist
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from toruscast.circular.angles import Floats, Indices
from toruscast.data.observations import Leads, Times
from toruscast.data.thinning import spread_rows
from toruscast.forecast.distribution import Distribution, ErrorCurve
from toruscast.forecast.error_table import ErrorTable
from toruscast.records import Number, Record

Margins = Callable[[Indices], Distribution]

_HOUR = np.timedelta64(1, "h")
_GOLDEN = (5**0.5 - 1) / 2
# Waves take hours to follow the wind: at this lead the attraction has half its strength.
_RESPONSE_HOURS = 5.0
# Closeness halves at about 60°.
_PEAK = 1.4
_MAX_ATTRACTION, _MAX_CORRELATION = 6.0, 0.98
_CELLS, _FITTING_CELLS, _ROUNDS = 32, 16, 6
_FITTING_ROWS = 800
# The defaults count for this many rows of a station's own.
_DEFAULT_ROWS = 400
# Where closeness changes less than this with the attraction, as at short leads, it says little.
_FLAT = 0.006
# Pairs of leads are grouped by the nearest of these differences in age.
_GAPS = np.array([0.03, 0.1, 0.25, 0.5, 1, 2])


class Dependence(Record):
    """A copula of the errors. The defaults are those of buoys in the open sea."""

    attraction: Annotated[Number, Field(ge=0, le=_MAX_ATTRACTION)] = 2.7
    """How strongly the two directions are drawn together at long leads. 0 is not at all."""
    correlation: Annotated[Number, Field(ge=-_MAX_CORRELATION, le=_MAX_CORRELATION)] = 0.0
    """Of the two directions' errors besides that, as in a Gaussian copula."""
    noise: Annotated[Number, Field(ge=0, le=1)] = 0.15
    """The share of an error's variance that no other lead has."""
    forgetting: Annotated[Number, Field(gt=0, le=100)] = 0.9
    """How fast the rest is forgotten from one lead to the next. About 1 is typical."""

    @classmethod
    def default(cls, *, timed: bool) -> Self:
        """Nothing is assumed of plain pairs, which need not be waves and wind."""
        return cls() if timed else cls(attraction=0.0)

    @classmethod
    def of(
        cls,
        errors: Floats,
        forecast: Floats,
        time: Times | None = None,
        lead: Leads | None = None,
        margins: Margins | None = None,
    ) -> Self:
        """Fit to held-out rows.

        Args:
            errors: Outcome − forecast in radians, of shape (2, rows). NaN where there is none.
            forecast: The point forecasts, likewise.
            time: When each was issued, in rising order. None for plain pairs.
            lead: The lead of each, rising within one time. None for plain pairs.
            margins: Gives the model's distribution on some of these rows. Without it, all rows'
                errors are taken to be alike.
        """
        fitted = cls.default(timed=lead is not None)
        if time is not None and lead is not None:
            fitted = fitted._across_leads(np.sign(errors), time, _age(lead))
        both = np.flatnonzero(~np.isnan(errors + forecast).any(axis=0))
        if len(both) == 0:
            return fitted
        rows = both[spread_rows(len(both), _FITTING_ROWS)]
        if margins is None:
            tables = [ErrorTable.of(each[both]) for each in errors]
            distribution = Distribution(forecast[:, rows], tables, np.array([[0], [1]]))
        else:
            distribution = margins(rows)._replace(centre=forecast[:, rows])
        cells = ErrorCurve(distribution).quantile(even_levels(_FITTING_CELLS))
        known = ~np.isnan(cells[..., 0]).any(axis=0)
        if not known.any():
            return fitted
        rows = rows[known]
        return fitted._between_directions(
            cells[:, known],
            errors[:, rows],
            forecast[:, rows],
            None if lead is None else lead[rows],
        )

    def ranks(
        self,
        count: int,
        margins: ErrorCurve,
        centre: Floats,
        lead: Leads | None,
        leads: Leads | None,
    ) -> Indices:
        """Each member's place among `count` equally likely errors, of shape (2, rows, count).

        Given all the distinct `leads`, a member's errors at each go together as real ones do.
        """
        places = _lattice(count)[:, None]
        if leads is not None and lead is not None and len(leads) > 1:
            places = self._tracks(count, leads)[:, leads.searchsorted(lead)]
        outcomes = np.nan_to_num(centre[..., None] + margins.quantile(even_levels(_CELLS)))
        below = np.zeros((centre.shape[1], _CELLS, _CELLS + 1))
        np.cumsum(self._coupled(_closeness(outcomes), lead), axis=-1, out=below[..., 1:])
        # Phi's level, given theta's cell. One interpolation serves every row and cell.
        below += 2 * np.arange(below.size // (_CELLS + 1)).reshape(-1, _CELLS, 1)
        cell = np.arange(len(below))[:, None] * _CELLS + (places[1] * 2 + 1) * _CELLS // (2 * count)
        level = np.interp(
            2 * cell + (places[0] + 0.5) / count, below.ravel(), np.arange(below.size)
        ) - cell * (_CELLS + 1)
        return np.array(np.broadcast_arrays(_rank(level), places[1]))

    def _coupled(self, closeness: Floats, lead: Leads | None) -> Floats:
        """The chance of each of phi's cells given each of theta's, by Sinkhorn's scaling."""
        normals, rho = _normals(closeness.shape[-1]), self.correlation
        tie = -((normals - rho * normals[:, None]) ** 2) / (2 - 2 * rho**2) + normals**2 / 2
        strength = self.attraction * _growth(lead)[:, None, None]
        kernel = np.exp((strength * closeness + tie.clip(-30)).astype(np.float32))
        by_phi = np.ones((len(kernel), 1, len(normals)), np.float32)
        for _ in range(_ROUNDS):
            by_phi = 1 / (1 / (by_phi @ kernel.mT) @ kernel)
        kernel *= by_phi
        return np.asarray(kernel / kernel.sum(axis=-1, keepdims=True))

    def _tracks(self, count: int, leads: Leads) -> Indices:
        """Ranks of shape (2, leads, members), for rising leads."""
        kept = np.exp(-self.forgetting * np.diff(_age(leads)))
        fresh, noise = np.random.default_rng(0).standard_normal((2, len(leads), 2, count))
        lasting = [_normals(count)[_lattice(count)]]
        for share, new in zip(kept, fresh, strict=False):
            lasting.append(share * lasting[-1] + np.sqrt(1 - share**2) * new)
        tracks = np.sqrt(1 - self.noise) * np.array(lasting) + np.sqrt(self.noise) * noise
        return _rank(tracks.swapaxes(0, 1))

    def _between_directions(
        self, cells: Floats, errors: Floats, forecast: Floats, lead: Leads | None
    ) -> Self:
        """So that the two lie as close, and err the same way as often, as they were seen to."""
        closeness, sides = _closeness(forecast[..., None] + cells), np.sign(cells)
        alike = sides[1][..., None] * sides[0][:, None]
        growth, rows = _growth(lead), errors.shape[1]

        def expected(dependence: Self) -> tuple[float, float]:
            chances = dependence._coupled(closeness, lead) / cells.shape[-1]
            close = np.mean(growth * (chances * closeness).sum(axis=(1, 2)))
            return float(close), float(np.sin(np.pi / 2 * (chances * alike).sum() / rows))

        seen_close = np.mean(growth * _closeness((forecast + errors)[..., None])[:, 0, 0])
        seen_alike = np.sin(np.pi / 2 * np.sign(errors).prod(axis=0).mean())
        fitted, (close, same_way) = self, expected(self)
        # Most stations need no correlation, so it must stand clear of chance.
        chance = np.pi / np.sqrt(rows) * (1 + (lead is not None))
        if abs(excess := seen_alike - same_way) > chance:
            correlation = np.clip(
                excess / (1 - np.sign(excess) * same_way), -_MAX_CORRELATION, _MAX_CORRELATION
            )
            fitted = self.model_copy(update={"correlation": round(float(correlation), 3)})
            close = expected(fitted)[0]
        # Closeness is nearly linear in the attraction, so one step finds it.
        slope = expected(fitted.model_copy(update={"attraction": self.attraction + 1}))[0] - close
        step = rows / (rows + _DEFAULT_ROWS) * (seen_close - close) * slope / (slope**2 + _FLAT**2)
        attraction = np.clip(self.attraction + step, 0, _MAX_ATTRACTION)
        return fitted.model_copy(update={"attraction": round(float(attraction), 2)})

    def _across_leads(self, sides: Floats, time: Times, age: Floats) -> Self:
        """By how often two leads of one issue time erred the same way."""
        later = np.flatnonzero(time[1:] == time[:-1]) + 1
        alike, apart = sides[:, later] * sides[:, later - 1], age[later] - age[later - 1]
        known = ~np.isnan(alike)
        group = np.broadcast_to(np.abs(_GAPS - apart[:, None]).argmin(axis=1), alike.shape)[known]
        counts, sums = (np.bincount(group, each, len(_GAPS)) for each in (None, alike[known]))

        def agreement(noise: Floats | float, forgetting: Floats | float) -> Floats:
            return np.asarray(2 / np.pi * np.arcsin((1 - noise) * np.exp(-forgetting * _GAPS)))

        prior = _DEFAULT_ROWS / len(_GAPS)
        seen = (sums + prior * agreement(self.noise, self.forgetting)) / (counts + prior)
        trials = np.reshape(
            np.meshgrid(np.arange(19) / 20, 2 ** (np.arange(-12, 13) / 4)), (2, -1, 1)
        )
        best = ((agreement(*trials) - seen) ** 2 @ (counts + prior)).argmin()
        noise, forgetting = trials[:, best, 0].round(2).tolist()
        return self.model_copy(update={"noise": noise, "forgetting": forgetting})


def even_levels(count: int) -> Floats:
    """The middles of this many equal shares of probability."""
    return (np.arange(count) + 0.5) / count


def _closeness(outcomes: Floats) -> Floats:
    """From shape (2, rows, cells) to (rows, theta's cells, phi's): 1 where the two agree."""
    angles = outcomes.astype(np.float32)
    phi, theta = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    return np.asarray(np.exp(_PEAK * (theta @ phi.mT - 1)))


def _growth(lead: Leads | None) -> Floats:
    hours = np.array([np.inf]) if lead is None else lead / _HOUR
    return np.asarray(1 - _RESPONSE_HOURS / (hours + _RESPONSE_HOURS))


def _age(lead: Leads) -> Floats:
    """A scale of leads on which errors are forgotten at an even rate."""
    return np.asarray(0.7 * np.log(lead / _HOUR) + lead / _HOUR / 40)


@lru_cache(maxsize=16)
def _normals(count: int) -> Floats:
    return np.array(list(map(NormalDist().inv_cdf, even_levels(count))))


@lru_cache(maxsize=16)
def _lattice(count: int) -> Indices:
    """Pairs of ranks that cover the square evenly, in no order."""
    order = np.random.default_rng(0).permutation(count)
    return np.array([_rank((order + 0.5) * _GOLDEN % 1), order])


def _rank(values: Floats) -> Indices:
    ranks = np.empty(values.shape, np.intp)
    np.put_along_axis(ranks, values.argsort(), np.arange(values.shape[-1]), axis=-1)
    return ranks
