"""What a forecast can draw on. Each group of features is a module, and is listed here.

A group declares the inputs that it needs, its terms with their priors, and the conditions that
the width of an arc may follow. A term is seen from the anchor x, as h·e^(−i·x), so it is 1 where
h points the same way. No term knows north or the hemisphere.
"""

from toruscast.features import covariates, daily_cycle, history, leads, present, pretrained, wind
from toruscast.features.feature_set import FeatureSet, View

# Inputs are tried in the order in which these first need them.
_FROM_THE_PAST = (history, daily_cycle, wind, covariates, leads)


def build_features(view: View) -> FeatureSet:
    """Every feature of one direction's forecasts. Plain pairs have only the present."""
    groups = [*present.groups(view), *pretrained.groups(view)]
    if view.past is not None:
        groups += [group for module in _FROM_THE_PAST for group in module.groups(view, view.past)]
    return FeatureSet(view, groups)
