"""Descend from many guesses at once, and drop those that cannot win."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from toruscast.circular.angles import Floats
from toruscast.circular.link import Reals
from toruscast.models.losses import Loss
from toruscast.models.mobius.chart import Guesses
from toruscast.models.mobius.constraints import Constraints
from toruscast.models.mobius.objective import evaluate
from toruscast.models.optimiser import Contenders, Mask, Members, Quadratic, minimise
from toruscast.progress import Progress

NOISE = 1e-9
"""Single precision cannot tell a loss below this from zero."""

_ROUGH_TOLERANCE = 3e-4
_FINE_STEPS = 100
# A descent may trail the best by this share, which shrinks with every step.
_FIRST_LAG, _LAG_DECAY, _LAST_LAG = 0.12, 0.65, 0.002


class Descended(NamedTuple):
    """Where descents stopped."""

    guesses: Guesses
    value: Floats
    converged: Mask

    def take(self, rows: Members | Mask) -> "Descended":
        return Descended(self.guesses.take(rows), self.value[rows], self.converged[rows])

    def join(self, other: "Descended") -> "Descended":
        return Descended(
            Guesses.join([self.guesses, other.guesses]),
            np.concatenate([self.value, other.value]),
            np.concatenate([self.converged, other.converged]),
        )


@dataclass
class Descent:
    """The moves of a search. Each takes the progress from where it stands up to `until`."""

    loss: Loss
    group: Members
    """For each sample, rising. Samples in one group are rivals: the same pairs, cut differently."""
    progress: Progress
    constraints: Constraints | None = None
    done: float = 0.0

    def evaluate(self, columns: Reals, guesses: Guesses) -> Quadratic:
        return evaluate(self.loss, columns, guesses, lambda: self.progress(self.done))

    def race(
        self,
        columns: Reals,
        guesses: Guesses,
        *,
        steps: int,
        margin: float,
        until: float,
        spared: int = 0,
        record: Floats | None = None,
    ) -> Descended:
        """Descend roughly, and drop a guess once it is unlikely to end within `margin` of the best
        of its group, or of the group's earlier `record`. The first `spared` guesses always stay.
        """
        groups = self.group[guesses.sample]
        best = np.full(self.group[-1] + 1, np.inf) if record is None else record.copy()

        def contenders(taken: int, members: Members, value: Floats, promised: Floats) -> Mask:
            np.minimum.at(best, groups, value)
            lag = margin + _LAST_LAG + _FIRST_LAG * _LAG_DECAY**taken
            hopeful = value[members] - 2 * promised < best[groups[members]] * (1 + lag) + NOISE
            return hopeful | (members < spared)

        return self._descend(columns, guesses, _ROUGH_TOLERANCE, steps, contenders, until)

    def polish(self, columns: Reals, guesses: Guesses, tolerance: float) -> Descended:
        """Take guesses that are near their minima all the way there."""
        return self._descend(columns, guesses, tolerance, _FINE_STEPS, None, until=1)

    def _descend(
        self,
        columns: Reals,
        guesses: Guesses,
        tolerance: float,
        steps: int,
        contenders: Contenders | None,
        until: float,
    ) -> Descended:
        began, held = self.done, self.constraints

        def objective(points: Floats, members: Members) -> Quadratic:
            if held:
                running = held.guesses(points, guesses.sample[members])
                return held.restrict(self.evaluate(columns, running), points, running)
            running = Guesses(points, guesses.pivots[members], guesses.sample[members])
            return self.evaluate(columns, running)

        def advance(share: float) -> None:
            self.done = began + share * (until - began)

        points, value, converged = minimise(
            objective,
            held.parameters(guesses) if held else guesses.points,
            tolerance=tolerance,
            max_steps=steps,
            warm=contenders is None,
            contenders=contenders,
            progress=advance,
        )
        self.done = until
        ends = held.guesses(points, guesses.sample) if held else guesses._replace(points=points)
        return Descended(ends, value, converged)

    def lowest(self, found: Descended) -> Floats:
        """The lowest loss in each group."""
        best = np.full(self.group[-1] + 1, np.inf)
        np.minimum.at(best, self.group[found.guesses.sample], found.value)
        return best

    def within(self, found: Descended, margin: float) -> Mask:
        """Which losses exceed the best of their group by no more than this share."""
        best = self.lowest(found)[self.group[found.guesses.sample]]
        return found.value <= best * (1 + margin) + NOISE

    def leaders(self, found: Descended, count: int, margin: float) -> Members:
        """Up to `count` distinct minima of each sample, within `margin` of their group's best."""
        order = np.lexsort((found.value, found.guesses.sample))
        sample, value = found.guesses.sample[order], found.value[order]
        kept = self.within(found, margin)[order]
        # Descents that end at the same loss have found the same minimum.
        kept[1:] &= (sample[1:] != sample[:-1]) | (value[1:] > value[:-1] * (1 + _ROUGH_TOLERANCE))
        order, sample = order[kept], sample[kept]
        return order[np.arange(len(order)) - np.searchsorted(sample, sample) < count]
