"""Penalised fits of one angle's coefficients, to many weightings of the rows at once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from toruscast.circular.angles import TURN, Floats, Rows, mean_direction
from toruscast.circular.link import Reals, sensitivity, swing
from toruscast.models.losses import LossTerms
from toruscast.models.optimiser import Members, Quadratic, minimise
from toruscast.progress import Progress

RowLoss = Callable[[Reals], LossTerms]

FINE_TOLERANCE = 1e-5
_NEAR_POLE = 0.5


@dataclass(frozen=True, eq=False)
class Design:
    """A regression of the turn on some terms.

    Parameters come in pairs: the offset and an unused 0, then the two parts of each coefficient.
    A term has a coefficient at each knot.
    """

    names: list[str]
    knots: int
    terms: NDArray[np.complex64]
    """Shape (rows, 1 + names × knots), conjugated. The first column keeps the offset's place."""
    phases: NDArray[np.complex128]
    """What each term was multiplied by."""
    ridge: Floats
    """The penalty on the square of each parameter, at strength 1."""
    turns: NDArray[np.float32]
    ramp: NDArray[np.float32]
    """The share of the offset that each row gets."""
    fitted_rows: Rows
    """Those that are learned from. Residuals are given for all."""

    @classmethod
    def of(
        cls,
        names: list[str],
        terms: NDArray[np.complex128],
        shares: Floats,
        ridge: Floats,
        turns: Floats,
        ramp: Floats,
        fitted_rows: Rows,
    ) -> "Design":
        """Shapes are (names, rows), (knots, rows) and, for the ridge, (1 + names × knots, 2)."""
        # The optimiser damps real and imaginary parts separately. Turning each term to a standard
        # phase makes its path, and so the fit, the same however the data are rotated.
        knots = len(shares)
        isotropic = ridge[1::knots, 0] == ridge[1::knots, 1]
        phases = np.exp(-1j * np.angle(terms.sum(axis=1)) * isotropic)
        standard = (terms.astype(np.complex64) * phases[:, None].astype(np.complex64)).conj()
        conjugates = np.zeros((len(turns), len(ridge)), np.complex64)
        for knot, share in enumerate(shares.astype(np.float32)):
            conjugates[:, 1 + knot :: knots] = (standard * share).T
        single = turns.astype(np.float32), ramp.astype(np.float32)
        return cls(
            names, knots, conjugates, phases.repeat(knots), ridge.ravel(), *single, fitted_rows
        )

    def start(self) -> Floats:
        """The anchor, turned by the mean turn."""
        parameters = np.zeros(len(self.ridge))
        parameters[0] = mean_direction(self.turns) / self.ramp.mean()
        return parameters

    def starts_from(self, other: "Design", parameters: Floats) -> Floats:
        """Fits of another design on the same rows, carried over by the names of the terms."""
        places = {
            key: place for place, key in enumerate(product(other.names, range(self.knots)), 1)
        }
        keys = product(self.names, range(self.knots))
        padded = np.pad(parameters.view(np.complex128), ((0, 0), (0, 1)))
        taken = padded[:, [0, *(places.get(key, -1) for key in keys)]]
        return np.ascontiguousarray(taken).view(np.float64)

    def coefficients(self, parameters: Floats) -> NDArray[np.complex128]:
        """β for the terms as they were given."""
        return parameters[..., 2:].view(np.complex128) * self.phases

    def residuals(self, parameters: Floats) -> Reals:
        """Shape (batch, rows), from parameters of shape (batch, parameters)."""
        return self._residuals(parameters, self._sums(parameters))

    def fit(
        self,
        loss: RowLoss,
        strength: float,
        weights: NDArray[np.generic],
        starts: Floats,
        tolerance: float,
        progress: Progress,
    ) -> Floats:
        """One fit for each row of `weights`, which counts how often each pair is used."""
        ridge, fitted = strength * self.ridge, self._fitted
        shares = weights[:, self.fitted_rows].astype(np.float32) / np.float32(len(fitted.turns))

        def objective(parameters: Floats, members: Members) -> Quadratic:
            value, gradient, curvature = fitted._loss(loss, parameters, shares[members])
            return Quadratic(
                value + parameters**2 @ ridge / 2,
                gradient + ridge * parameters,
                curvature + np.diag(ridge),
            )

        warm = bool(starts[:, 2:].any())
        return minimise(
            objective, starts, tolerance=tolerance, max_steps=60, warm=warm, progress=progress
        ).parameters

    @cached_property
    def _fitted(self) -> "Design":
        rows = self.fitted_rows
        return replace(self, terms=self.terms[rows], turns=self.turns[rows], ramp=self.ramp[rows])

    def _sums(self, parameters: Floats) -> NDArray[np.complex64]:
        conjugates = parameters.astype(np.float32).view(np.complex64).conj()
        sums: NDArray[np.complex64] = (conjugates @ self.terms.T).conj()
        return sums

    def _residuals(self, parameters: Floats, sums: NDArray[np.complex64]) -> Reals:
        residuals: Reals = (
            swing(parameters[:, :1].astype(np.float32) * self.ramp, sums) - self.turns
        )
        residuals -= TURN * np.rint(residuals / TURN)
        return residuals

    def _loss(self, loss: RowLoss, parameters: Floats, shares: Reals) -> Quadratic:
        sums = self._sums(parameters)
        value, slope, weight = loss(self._residuals(parameters, sums))
        sums += 1
        root = np.sqrt(weight * shares)
        scaled_slope = slope * np.sqrt(shares / (weight + 1e-12))
        # Near a sum of 0 the forecast spins. Left alone, the huge derivatives of those few rows
        # would steer the descent, and make its end depend on rounding.
        trust = np.minimum(np.square(np.abs(sums) / _NEAR_POLE), 1)
        scaled_sensitivity = sensitivity(sums) * (root * trust)
        gradient = np.empty(parameters.shape)
        curvature = np.empty((*parameters.shape, parameters.shape[1]))
        # One Jacobian at a time stays in the cache.
        for member in range(len(parameters)):
            by_term = self.terms * scaled_sensitivity[member, :, None]
            by_term[:, 0] = root[member] * self.ramp
            jacobian = by_term.view(np.float32)
            gradient[member] = scaled_slope[member] @ jacobian
            curvature[member] = jacobian.T @ jacobian
        return Quadratic((value * shares).sum(axis=1, dtype=np.float64), gradient, curvature)
