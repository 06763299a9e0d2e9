"""The model that forecasts: ŷ = x + α + 2·arg(1 + Σ β·h·e^(−i·x)), for each direction."""

from toruscast.models.anchored.model import AnchoredModel
from toruscast.models.anchored.new_station import network_alone
from toruscast.models.anchored.refit import refit
from toruscast.models.anchored.rule import Coefficients, Rule
from toruscast.models.anchored.selection import Selection, select

__all__ = ["AnchoredModel", "Coefficients", "Rule", "Selection", "network_alone", "refit", "select"]
