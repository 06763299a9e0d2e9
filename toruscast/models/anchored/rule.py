"""One angle's forecasting rule, and how a list of rules is applied."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from toruscast.circular.angles import Floats, wrap
from toruscast.circular.link import Phasors, swing
from toruscast.features.feature_set import FeatureSet, stack
from toruscast.forecast.distribution import Distribution, ErrorTable
from toruscast.models.widths import Coefficient, ComplexByName, Widths
from toruscast.records import Number, Record


class Coefficients(Record):
    """The forecast is x + offset + 2·arg(1 + Σ β·term)."""

    offset: Coefficient = 0.0
    """In radians."""
    terms: ComplexByName = Field(default_factory=dict)
    """The real and imaginary part of β, for each term. With none, this is persistence."""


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

    def matrix(self, names: Sequence[str]) -> NDArray[np.complex128]:
        """β, then γ, for these columns. Shape (2, names)."""
        parts = (self.terms, self.widths.conditions if self.widths else {})
        return np.array([[complex(*part.get(name, ())) for name in names] for part in parts])


def turned(anchor: Floats, offset: Floats, pull: Phasors) -> Floats:
    """The forecast, in [0, 2π)."""
    return wrap(anchor + swing(offset, pull))


class RuleBook:
    """Rules in order of preference, as arrays. The last one must need nothing."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._needs = [set(rule.needs) for rule in rules]
        self._names = sorted({name for rule in rules for name in rule.names})
        self._matrices = np.stack([rule.matrix(self._names) for rule in rules], axis=1)
        self._offsets = np.array([rule.offset for rule in rules])
        self._log_factors = np.array([rule.log_factor for rule in rules])
        self._tables = [rule.table for rule in rules]

    def apply(self, features: FeatureSet) -> Distribution:
        """Forecast each row by the first rule that it can meet."""
        chosen = np.argmax([features.rows_with(needs) for needs in self._needs], axis=0)
        sums = self._matrices @ stack(features.columns(), self._names, len(chosen))
        pull, log_factor = sums[:, chosen, np.arange(len(chosen))]
        return Distribution(
            turned(features.anchor, self._offsets[chosen], pull),
            self._tables,
            chosen,
            self._log_factors[chosen] + log_factor.real,
        )
