"""One angle's forecasting rule, and how a list of rules is applied."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from toruscast.circular.angles import Floats, wrap
from toruscast.circular.link import Phasors, swing
from toruscast.features.feature_set import PRETRAINED, FeatureSet, stack
from toruscast.features.input_settings import LeadRange
from toruscast.features.leads import RULE_KNOTS, term_shares
from toruscast.forecast.distribution import Distribution
from toruscast.forecast.error_table import ErrorTable
from toruscast.forecast.rings import EVEN_RINGS
from toruscast.models.widths import Coefficient, Widths, tables_by_lead
from toruscast.records import Number, Record

_Parts = Annotated[tuple[Coefficient, ...], Field(min_length=2, max_length=2 * RULE_KNOTS)]


class Coefficients(Record):
    """The forecast is x + offset + 2·arg(1 + Σ β·term).

    The anchor x is the present value, or the network's forecast in a rule that needs `pretrained`.
    """

    offset: Coefficient = 0.0
    """In radians. Where leads share the fit, it is the longest one's, and others get their part."""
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

    def at(self, position: float, leads: LeadRange) -> "Rule":
        """For the one lead at this position among those that share the fit."""
        shares, ramp = term_shares(np.array([position]), leads)[:, 0], float(leads.ramp(position))
        values = shares @ self.matrix(list(self.terms), len(shares))[:-1]
        terms = {
            name: (z.real, z.imag) for name, z in zip(self.terms, values.tolist(), strict=True)
        }
        widths = self.widths and self.widths.at(position)
        return self.model_copy(
            update={"offset": self.offset * ramp, "terms": terms, "widths": widths}
        )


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
        self._rules = rules

    def apply(self, features: FeatureSet) -> Distribution:
        """Forecast each row by the first rule that it can meet."""
        chosen = np.argmax([features.rows_with(needs) for needs in self._needs], axis=0)
        sums = self._matrices @ stack(features.columns(), self._names, len(chosen))
        sums = sums[:, chosen, np.arange(len(chosen))]
        anchor, offset, pull, rings = features.anchor, self._offsets[chosen], sums[0], None
        tables, table = [rule.table for rule in self._rules], chosen
        if len(sums) > 2 and features.past:
            pull = (
                sums[:-1] * term_shares(features.past.position, features.past.settings.leads)
            ).sum(axis=0)
            offset = offset * features.past.ramp
            widths = [rule.widths for rule in self._rules]
            tables, table = tables_by_lead(widths, chosen, features.past.position)
        if features.opinion:
            on_network = self._on_network[chosen]
            anchor = anchor + np.where(on_network, features.opinion.turn, 0)
            rings = np.where(on_network[:, None, None], features.opinion.rings, EVEN_RINGS)
        return Distribution(
            turned(anchor, offset, pull),
            tables,
            table,
            self._log_factors[chosen] + sums[-1].real,
            rings,
        )
