"""What a model's plots show: its predictions beside the observations."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from toruscast.circular.angles import Angles, Floats
from toruscast.data.observations import Pairs
from toruscast.data.thinning import spread_rows
from toruscast.evaluation.diagnostics.fitted import Fitted
from toruscast.models.mobius import MobiusModel
from toruscast.models.model import Model
from toruscast.records import PerAngle


@dataclass(frozen=True, eq=False)
class Comparison:
    pairs: Pairs
    predicted: Angles
    labels: PerAngle[str]
    branch_cut: float | None

    @classmethod
    def of(cls, model: Model, fitted: Fitted, labels: PerAngle[str]) -> Self:
        cut = model.branch_cut if isinstance(model, MobiusModel) else None
        return cls(fitted.pairs, fitted.predicted, labels, cut)

    def __len__(self) -> int:
        return len(self.pairs)

    def by_angle(self) -> Iterator[tuple[str, Floats, Floats]]:
        """The label, the observations and the predictions of each angle."""
        return zip((self.labels.phi, self.labels.theta), self.pairs.y, self.predicted, strict=True)

    def thinned(self, limit: int) -> tuple[Self, Floats]:
        """At most `limit` rows, and their row numbers from 1."""
        rows = spread_rows(len(self), limit)
        fewer = replace(self, pairs=self.pairs.take(rows), predicted=self.predicted.take(rows))
        return fewer, rows + np.float64(1)

    def extent(self, shown: int | None = None) -> str:
        """Which rows a plot shows, in words."""
        count = f"{len(self):,} fitted pairs"
        if shown is not None and shown < len(self):
            count = f"An even sample of {shown:,} of the {count}"
        if self.pairs.time is None:
            return f"{count}."
        first, last = np.datetime_as_string(self.pairs.time[[0, -1]], "D")
        return f"{count}, issued {first} to {last} (UTC)."
