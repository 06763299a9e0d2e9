"""One angle's forecasting rule, and how a list of rules is applied."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from toruscast.circular.angles import Floats, wrap
from toruscast.circular.link import Phasors, swing
from toruscast.features.feature_set import PRETRAINED, FeatureSet, stack
from toruscast.features.leads import at_position, knot_shares
from toruscast.forecast.distribution import Distribution
from toruscast.forecast.error_table import ErrorTable
from toruscast.forecast.rings import EVEN_RINGS
from toruscast.models.widths import Coefficient, Widths
from toruscast.records import Number, Record

_Parts = tuple[Coefficient, Coefficient] | tuple[Coefficient, Coefficient, Coefficient, Coefficient]


class Coefficients(Record):
    """The forecast is x + offset + 2·arg(1 + Σ β·term).

    The anchor x is the present value, or the network's forecast in a rule that needs `pretrained`.
    """

    offset: Coefficient = 0.0
    """In radians."""
    terms: dict[str, _Parts] = Field(default_factory=dict, max_length=120)
    """The real and imaginary part of β, for each term. With none, this is the anchor.

    Where leads share the fit, those for the shortest lead are followed by those for the longest.
    """


class Rule(Coefficients):
    """How one angle is forecast on the rows that have what it needs."""

    needs: Annotated[tuple[str, ...], Field(max_length=16)] = ()
    """What it needs besides its own angle. `other` is the other angle."""
    penalty: Annotated[Number, Field(gt=0)] | None = None
    """The strength of the pull toward persistence; 1 is typical. None for persistence itself."""
    widths: Widths | None = None
    """None where there were too few rows to hold any out."""

    @property
    def names(self) -> list[str]:
        """The terms and conditions that it uses."""
        return [*self.terms, *(self.widths.conditions if self.widths else ())]

    @property
    def log_factor(self) -> float:
        return self.widths.offset if self.widths else 0.0

    @property
    def table(self) -> ErrorTable | None:
        return self.widths.table if self.widths else None

    def matrix(self, names: Sequence[str], knots: int = 1) -> NDArray[np.complex128]:
        """β at each knot, then γ, for these columns. Shape (knots + 1, names)."""
        slopes = self.widths.conditions if self.widths else {}
        parts = [
            (*self.terms.get(name, (0, 0) * knots), *slopes.get(name, (0, 0))) for name in names
        ]
        return np.array(parts, np.float64).reshape(-1, 2 * knots + 2).view(np.complex128).T

    def at(self, position: float) -> "Rule":
        """For the one lead at this position among those that share the fit."""
        terms = {
            name: (at_position(parts[::2], position), at_position(parts[1::2], position))
            for name, parts in self.terms.items()
        }
        widths = self.widths and self.widths.at(position)
        return self.model_copy(update={"terms": terms, "widths": widths})


def turned(anchor: Floats, offset: Floats, pull: Phasors) -> Floats:
    """The forecast, in [0, 2π)."""
    return wrap(anchor + swing(offset, pull))


class RuleBook:
    """Rules in order of preference, as arrays. The last one must need nothing."""

    def __init__(self, rules: Sequence[Rule], knots: int) -> None:
        self._needs = [set(rule.needs) for rule in rules]
        self._names = sorted({name for rule in rules for name in rule.names})
        self._matrices = np.stack([rule.matrix(self._names, knots) for rule in rules], axis=1)
        self._offsets = np.array([rule.offset for rule in rules])
        self._log_factors = np.array([rule.log_factor for rule in rules])
        self._on_network = np.array([PRETRAINED in rule.needs for rule in rules])
        self._tables = [rule.table for rule in rules]

    def apply(self, features: FeatureSet) -> Distribution:
        """Forecast each row by the first rule that it can meet."""
        chosen = np.argmax([features.rows_with(needs) for needs in self._needs], axis=0)
        sums = self._matrices @ stack(features.columns(), self._names, len(chosen))
        sums = sums[:, chosen, np.arange(len(chosen))]
        anchor, pull, rings = features.anchor, sums[0], None
        if len(sums) > 2 and features.past:
            pull = (sums[:-1] * knot_shares(features.past.position, len(sums) - 1)).sum(axis=0)
        if features.opinion:
            on_network = self._on_network[chosen]
            anchor = anchor + np.where(on_network, features.opinion.turn, 0)
            rings = np.where(on_network[:, None, None], features.opinion.rings, EVEN_RINGS)
        return Distribution(
            turned(anchor, self._offsets[chosen], pull),
            self._tables,
            chosen,
            self._log_factors[chosen] + sums[-1].real,
            rings,
        )
