"""Distributions on the torus, for covariates and errors: exact samplers and normalised densities.

SciPy is imported where it is used, so that the service can validate a study without it.
"""

from abc import abstractmethod
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from toruscast.circular.angles import TURN, Angles, Floats, wrap
from toruscast.records import Number, Record
from toruscast.simulation.marginal import Marginal

# NumPy's von Mises sampler turns into an approximation above 1e6.
MAX_CONCENTRATION = 100_000

Concentration = Annotated[Number, Field(ge=0, le=MAX_CONCENTRATION)]
Dependence = Annotated[Number, Field(ge=-MAX_CONCENTRATION, le=MAX_CONCENTRATION)]
Location = Annotated[Number, Field(ge=-TURN, le=TURN)]


class _Distribution(Record):
    @abstractmethod
    def sample(self, n: int, rng: np.random.Generator) -> Angles:
        """Draw `n` independent points with the generator `rng`, in [0, 2π)."""

    @abstractmethod
    def density(self, angles: Angles) -> Floats:
        """The density at these points, per square radian, in their shape."""


class _BivariateVonMises(_Distribution):
    """Proportional to exp(κ₁·cos φ + Re(conj(pull(φ))·e^(iθ))): θ given φ is von Mises."""

    kappa1: Concentration
    """The concentration of phi."""
    kappa2: Concentration
    """The concentration of theta."""
    kappa3: Dependence = 0.0
    """The dependence between the angles; 0 makes them independent."""
    mu_phi: Location = 0.0
    """The centre of phi, in radians."""
    mu_theta: Location = 0.0
    """The centre of theta, in radians."""

    @abstractmethod
    def _pull(self, phi: Floats) -> tuple[Floats, Floats]:
        """The coefficients of cos θ and sin θ in the exponent, for centred angles."""

    def _log_marginal(self, phi: Floats) -> Floats:
        from scipy.special import i0e

        strength = np.hypot(*self._pull(phi))
        return self.kappa1 * np.cos(phi) + strength + np.log(TURN * i0e(strength))

    def sample(self, n: int, rng: np.random.Generator) -> Angles:
        phi = _marginal(self).sample(n, rng)
        along, across = self._pull(phi)
        theta = rng.vonmises(np.arctan2(across, along), np.hypot(along, across))
        return Angles(wrap(phi + self.mu_phi), wrap(theta + self.mu_theta))

    def density(self, angles: Angles) -> Floats:
        phi, theta = angles.phi - self.mu_phi, angles.theta - self.mu_theta
        along, across = self._pull(phi)
        exponent = self.kappa1 * np.cos(phi) + along * np.cos(theta) + across * np.sin(theta)
        return np.exp(exponent - _marginal(self).log_integral)


@lru_cache(maxsize=32)
def _marginal(distribution: _BivariateVonMises) -> Marginal:
    # The integral of this marginal is the normalising constant. The usual Bessel series for it
    # overflows at high concentration, and cancels catastrophically where the cosine model's κ₃ < 0.
    return Marginal(distribution._log_marginal, distribution.kappa1 + abs(distribution.kappa3))


class VonMisesSine(_BivariateVonMises):
    """The sine model (equation 6.1): exp(κ₁·cos φ + κ₂·cos θ + κ₃·sin φ·sin θ), normalised."""

    kind: Literal["sine"] = "sine"
    """Names the distribution."""

    def _pull(self, phi: Floats) -> tuple[Floats, Floats]:
        return np.full_like(phi, self.kappa2), self.kappa3 * np.sin(phi)


class VonMisesCosine(_BivariateVonMises):
    """The cosine model (equation 6.2): exp(κ₁·cos φ + κ₂·cos θ + κ₃·cos(φ − θ)), normalised."""

    kind: Literal["cosine"] = "cosine"
    """Names the distribution."""

    def _pull(self, phi: Floats) -> tuple[Floats, Floats]:
        return self.kappa2 + self.kappa3 * np.cos(phi), self.kappa3 * np.sin(phi)


class VonMises(_Distribution):
    """Two independent angles, each von Mises (equation 6.3)."""

    kind: Literal["von_mises"] = "von_mises"
    """Names the distribution."""
    kappa: Concentration
    """The concentration; 0 is uniform."""
    mu: Location = 0.0
    """The mean direction, in radians."""

    def sample(self, n: int, rng: np.random.Generator) -> Angles:
        from scipy.stats import vonmises

        return Angles(*wrap(self.mu + vonmises.rvs(self.kappa, size=(2, n), random_state=rng)))

    def density(self, angles: Angles) -> Floats:
        from scipy.stats import vonmises

        phi, theta = (vonmises.pdf(angle - self.mu, self.kappa) for angle in angles)
        return phi * theta


class WrappedCauchy(_Distribution):
    """Two independent angles, each wrapped Cauchy (equation 6.5)."""

    kind: Literal["wrapped_cauchy"] = "wrapped_cauchy"
    """Names the distribution."""
    zeta: Annotated[Number, Field(gt=0, lt=1)]
    """The concentration, which is the mean resultant length."""
    mu: Location = 0.0
    """The mean direction, in radians."""

    def sample(self, n: int, rng: np.random.Generator) -> Angles:
        from scipy.stats import wrapcauchy

        return Angles(*wrap(self.mu + wrapcauchy.rvs(self.zeta, size=(2, n), random_state=rng)))

    def density(self, angles: Angles) -> Floats:
        from scipy.stats import wrapcauchy

        phi, theta = (wrapcauchy.pdf(wrap(angle - self.mu), self.zeta) for angle in angles)
        return phi * theta


_Single = VonMisesSine | VonMisesCosine | VonMises | WrappedCauchy
Component = Annotated[_Single, Field(discriminator="kind")]


class Mixture(_Distribution):
    """Each point comes from one of two distributions (equation 6.4)."""

    kind: Literal["mixture"] = "mixture"
    """Names the distribution."""
    first: Component
    """The distribution of a share `weight` of the points."""
    second: Component
    """The distribution of the rest."""
    weight: Annotated[Number, Field(ge=0, le=1)] = 0.5
    """The probability of `first`."""

    def sample(self, n: int, rng: np.random.Generator) -> Angles:
        from_first = rng.random(n) < self.weight
        points = np.empty((2, n))
        for component, rows in ((self.first, from_first), (self.second, ~from_first)):
            points[:, rows] = component.sample(int(rows.sum()), rng)
        return Angles(*points)

    def density(self, angles: Angles) -> Floats:
        first, second = self.first.density(angles), self.second.density(angles)
        return self.weight * first + (1 - self.weight) * second


Distribution = Annotated[_Single | Mixture, Field(discriminator="kind")]
