"""What a model's plots show: its predictions beside the observations."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from toruscast.circular.angles import AngleName, Angles, Floats, Indices
from toruscast.data.observations import Pairs
from toruscast.data.thinning import spread_rows
from toruscast.evaluation.diagnostics.fitted import Fitted
from toruscast.models.mobius import MobiusModel
from toruscast.models.model import Model
from toruscast.plots.labels import Notation


class Response(NamedTuple):
    """One angle, on rows where it was both observed and predicted."""

    heading: str
    observed: Floats
    predicted: Floats
    rows: Indices


@dataclass(frozen=True, eq=False)
class Comparison:
    pairs: Pairs
    predicted: Angles
    notation: Notation
    angles: tuple[AngleName, ...]
    """The responses to show."""
    branch_cut: float | None = None
    upper_bound: bool = False
    """Whether the predictions rest on a hindcast."""

    @classmethod
    def of(cls, model: Model, fitted: Fitted, notation: Notation) -> Self:
        cut = model.branch_cut if isinstance(model, MobiusModel) else None
        bound = bool(model.validation and model.validation.upper_bound)
        return cls(fitted.pairs, fitted.predicted, notation, fitted.angles, cut, bound)

    def __len__(self) -> int:
        return len(self.pairs)

    @property
    def has_both(self) -> bool:
        """Whether both angles are shown, and some row has both."""
        both = self.pairs.y.complete & self.predicted.complete
        return len(self.angles) == 2 and bool(both.any())

    def responses(self, limit: int | None = None) -> Iterator[Response]:
        """Each angle to show, on an even sample of at most `limit` rows."""
        for name in self.angles:
            observed, predicted = getattr(self.pairs.y, name), getattr(self.predicted, name)
            rows = np.flatnonzero(~np.isnan(observed - predicted))
            rows = rows[spread_rows(len(rows), limit or len(rows))]
            yield Response(self.notation.heading(name), observed[rows], predicted[rows], rows)

    def extent(self, limit: int | None = None) -> str:
        """Which rows a plot of at most `limit` shows, in words."""
        count = f"{len(self):,} fitted pairs"
        if limit is not None and limit < len(self):
            count = f"An even sample of {limit:,} of the {count}"
        if self.pairs.time is None:
            return f"{count}."
        first, last = np.datetime_as_string(self.pairs.time[[0, -1]], "D")
        bound = " With a hindcast, so an upper bound." * self.upper_bound
        return f"{count}, issued {first} to {last} (UTC).{bound}"
