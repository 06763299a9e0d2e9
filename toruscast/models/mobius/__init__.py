"""The paper's model: both responses are Möbius maps of τ = η·x.phi − x.theta."""

from toruscast.models.mobius.model import MobiusModel, fit_mobius
from toruscast.models.mobius.parameters import (
    PARAMETER_NAMES,
    MobiusParameters,
    PerParameter,
    curve,
)
from toruscast.models.mobius.search import Optimum, SearchReport, loss_of, search, search_many

__all__ = [
    "PARAMETER_NAMES",
    "MobiusModel",
    "MobiusParameters",
    "Optimum",
    "PerParameter",
    "SearchReport",
    "curve",
    "fit_mobius",
    "loss_of",
    "search",
    "search_many",
]
