"""The paper's model, fitted or made from given parameters."""

from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import Field

from toruscast.circular.angles import TURN, Angles
from toruscast.models.mobius.inference import estimate_spread
from toruscast.models.mobius.parameters import MobiusParameters, PerParameter, curve
from toruscast.models.mobius.search import SearchReport, loss_of, search
from toruscast.models.model import Model
from toruscast.models.options import FitOptions
from toruscast.models.training import Training
from toruscast.models.uncertainty import Interval, Uncertainty
from toruscast.progress import Progress, no_progress, stage
from toruscast.records import Number


class StandardErrors(PerParameter[Annotated[Number, Field(ge=0)]]):
    """How far each estimate would vary from one sample to the next."""


class Intervals(PerParameter[Interval]):
    """A confidence interval for each parameter."""


_Row = Annotated[tuple[Number, ...], Field(min_length=7, max_length=7)]
Covariance = Annotated[tuple[_Row, ...], Field(min_length=7, max_length=7)]


class MobiusModel(Model):
    """The paper's model: both responses are Möbius maps of τ = η·x.phi − x.theta.

    `fit` and `from_parameters` make one. Its parameters, errors and cut are in radians where
    they are angles. It reads the two present angles only: no history, guidance or neighbours.
    """

    model: Literal["mobius"] = "mobius"
    parameters: MobiusParameters
    """The seven estimates."""
    branch_cut: Annotated[Number, Field(ge=-TURN, le=TURN)]
    """x.phi is taken in [branch_cut, branch_cut + 2π), in radians."""
    search: SearchReport | None = None
    """How the search went. None for a model made from given parameters."""
    standard_errors: StandardErrors | None = None
    """None where they cannot be had; `uncertainty.note` then says why. 0 if fixed."""
    covariance: Covariance | None = None
    """The 7 × 7 covariance matrix of the estimates, in the order of `parameters`."""
    intervals: Intervals | None = None
    """Confidence intervals at `uncertainty.level`."""
    uncertainty: Uncertainty | None = None
    """How the errors and intervals were had. None for given parameters, or if not asked for."""

    @classmethod
    def from_parameters(
        cls, parameters: MobiusParameters, branch_cut: float = 0.0, lead: timedelta | None = None
    ) -> Self:
        """A model that predicts with parameters from elsewhere, such as the paper's Table 6.

        Args:
            parameters: The seven parameters.
            branch_cut: Where x.phi wraps, in radians. The paper's is 0.
            lead: How far ahead it forecasts, if it is to be given a series.

        Returns:
            A model without held-out errors, arcs or standard errors.
        """
        options = FitOptions(model="mobius", loss="geometric", branch_cut=branch_cut, lead=lead)
        return cls(n=0, loss=None, options=options, parameters=parameters, branch_cut=branch_cut)

    def respond(self, x: Angles) -> Angles:
        """The model's curve.

        Args:
            x: The predictors in radians, each of shape (rows,).

        Returns:
            The responses in [0, 2π), of the same shape. NaN where a predictor is.
        """
        return curve(self.parameters, x, self.branch_cut)


def fit_mobius(
    training: Training, options: FitOptions, progress: Progress = no_progress
) -> MobiusModel:
    """Search for the best parameters, and estimate their uncertainty.

    Args:
        training: Complete pairs, in radians.
        options: The loss, the search and the bootstrap.
        progress: Called with the share of the work that is done.

    Returns:
        The model, without the held-out errors that `fit` adds.
    """
    options = options.model_copy(update={"model": "mobius", "loss": loss_of(options).name})
    searching = 0.3 / (1 + options.bootstrap)
    optimum = search(training.pairs, options, stage(progress, 0, searching))
    spread, how = estimate_spread(training.pairs, optimum, options, stage(progress, searching, 1))
    progress(1)
    return MobiusModel(
        n=len(training.pairs),
        loss=optimum.loss,
        options=options,
        parameters=optimum.parameters,
        branch_cut=optimum.branch_cut,
        search=optimum.report,
        standard_errors=spread and StandardErrors.of(spread.errors.tolist()),
        covariance=spread and tuple(map(tuple, spread.covariance.tolist())),
        intervals=spread and Intervals.of(spread.intervals),
        uncertainty=how,
    )
