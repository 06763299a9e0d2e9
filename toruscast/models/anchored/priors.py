"""How hard each term is pulled toward 0, relative to the others.

The sizes are rounded from those that forecast best over buoy and hindcast years from five sites,
with waves as phi and wind as theta. They favour no sign, so they suit both hemispheres, and
validation scales them all for the data at hand.
"""

from typing import NamedTuple

Size = float | tuple[float, float]


class Prior(NamedTuple):
    """How large a term's coefficient tends to be for each angle. The penalty is 1/size².

    A pair gives the real and imaginary parts their own sizes. 0 leaves the term out.
    """

    phi: Size
    theta: Size


OFFSET_SIZES = (0.15, 0.1)
_COVARIATE = Prior(0.05, 0.04)
_PRIORS = {
    "fixed": Prior(0.2, 0.03),
    "axis": Prior(0.05, 0.05),
    "other": Prior(0.2, 0.03),
    "other*sector": Prior(0.1, 0.02),
    "mean_2h": Prior((1.0, 0.06), 0.12),
    "mean_3h": Prior((0.3, 0.06), 0),
    "mean_6h": Prior((0.1, 0.05), (0.05, 0.1)),
    "mean_12h": Prior(0, 0.09),
    "mean_24h": Prior((0.08, 0.03), (0.08, 0.04)),
    "mean_216h": Prior(0, (0.08, 0.035)),
    "jump_3h": Prior((0.35, 0.06), 0.2),
    "jump_6h": Prior((0.3, 0.04), 0),
    "cluster_6h": Prior(0.2, 0),
    "unsteady*fixed": Prior(0.2, 0),
    "unsteady*mean_24h": Prior(0, (0.14, 0.06)),
    "unsteady*other": Prior(0.12, 0),
    "past_days": Prior((0.12, 0.06), (0.12, 0.04)),
    "cos_hour": Prior(0.025, 0.06),
    "sin_hour": Prior(0.025, 0.06),
    "clockwise": Prior(0.02, 0.035),
    "anticlockwise": Prior(0.02, 0.035),
    "wind_2h": Prior(0.2, (0.23, 0.12)),
    "wind_3h": Prior(0, 0.25),
    "wind_6h": Prior(0.1, (0.09, 0.22)),
    "wind_12h": Prior(0, (0.13, 0.22)),
    "wind_24h": Prior(0, (0.2, 0.05)),
    "wind_past_days": Prior(0, (0.13, 0.05)),
    "light*fixed": Prior(0, 0.16),
    "light*clockwise": Prior(0, 0.05),
    "light*anticlockwise": Prior(0, 0.05),
    "speed": Prior(0.03, 0.03),
    "speed*other": Prior(0.12, 0.03),
    "speed*mean_6h": Prior((0.25, 0.14), 0.18),
    "speed*mean_24h": Prior(0, 0.1),
}


def prior(term: str) -> Prior:
    return _COVARIATE if term.startswith(("level(", "trend(")) else _PRIORS.get(term, Prior(0, 0))
