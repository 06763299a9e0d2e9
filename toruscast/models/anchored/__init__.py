"""The model that forecasts: ŷ = x + α + 2·arg(1 + Σ β·h·e^(−i·x)), for each angle."""

from toruscast.models.anchored.draft import draft_anchored
from toruscast.models.anchored.finish import finish_anchored
from toruscast.models.anchored.model import AnchoredModel
from toruscast.models.anchored.rule import Coefficients, Rule

__all__ = ["AnchoredModel", "Coefficients", "Rule", "draft_anchored", "finish_anchored"]
