"""One way of generating data from the paper's model."""

from typing import Annotated

import numpy as np
from pydantic import Field

from toruscast.circular.angles import Angles, wrap
from toruscast.data.observations import Pairs
from toruscast.models.mobius import MobiusParameters, curve
from toruscast.records import Number, Record
from toruscast.simulation.distributions import Distribution, Location


class Scenario(Record):
    """A true model, and the distributions that its data are drawn from."""

    label: Annotated[str, Field(max_length=80)] = ""
    """A name to tell this scenario's rows from the others."""
    parameters: MobiusParameters
    """The true parameters."""
    covariates: Distribution
    """The distribution of the predictors."""
    errors: Distribution
    """The distribution of what is added to the curve."""
    branch_cut: Location = 0.0
    """Where x.phi wraps, in radians, in the true model and in the fits."""
    radius_ratio: Annotated[Number, Field(gt=0, le=1)] = 0.5
    """r/R of the torus on which the fits measure their loss."""

    def sample(self, n: int, rng: np.random.Generator) -> Pairs:
        """Draw `n` pairs with the generator `rng`, in radians (equation 4.4)."""
        x = self.covariates.sample(n, rng)
        y = np.add(curve(self.parameters, x, self.branch_cut), self.errors.sample(n, rng))
        return Pairs(x, Angles(*wrap(y)))
