"""Both directions' distribution together, and the bins, events and members that come from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from toruscast.circular.angles import TURN, Floats, Rows, difference, wrap
from toruscast.data.conventions import Directions
from toruscast.data.observations import Leads
from toruscast.forecast.dependence import Dependence, even_levels
from toruscast.forecast.distribution import Distribution, ErrorCurve
from toruscast.forecast.events import POINTS, Event, in_sector
from toruscast.forecast.scores import crps

# Values at a time. Pieces that fit in the cache are faster, and bound the memory.
_PIECE = 2**16
_DECIMALS = 10
# The CRPS of this many quantiles is within 0.2% of the distribution's.
_QUANTILES = 32


@dataclass(frozen=True, eq=False)
class JointDistribution:
    """All is in radians and "coming from". A row without a forecast gives NaN."""

    margins: Distribution
    """Of shape (2, rows)."""
    dependence: Dependence
    present: Floats
    lead: Leads | None

    def take(self, rows: Rows) -> "JointDistribution":
        lead = None if self.lead is None else self.lead[rows]
        return JointDistribution(
            self.margins.take(rows), self.dependence, self.present[:, rows], lead
        )

    def bins(self, count: int, directions: Directions) -> Floats:
        """Of shape (2, rows, count), in the convention given."""
        north = np.array([[[np.pi * (each == "to")]] for each in directions.both])
        edges = north + (np.arange(count + 1) - 0.5) * (TURN / count)
        return _tidy(self._in_pieces(lambda piece: np.diff(piece._unwound(edges)), count))

    def events(self, events: Sequence[Event], points: int = POINTS) -> Floats:
        """Of shape (events, rows). The events are as `Event.in_radians` gives them."""
        joint = any(len(event.directions) == 2 for event in events)

        def chances(piece: JointDistribution) -> Floats:
            outcomes = piece._outcomes(points, None) if joint else None
            found = [piece._chance(event, outcomes) for event in events]
            return np.reshape(found, (len(events), piece.present.shape[1]))

        return _tidy(self._in_pieces(chances, points if joint else 0))

    def members(self, count: int) -> Floats:
        """Of shape (2, rows, count)."""
        leads = None if self.lead is None else np.unique(self.lead)
        return self._in_pieces(lambda piece: wrap(piece._outcomes(count, leads)), count)

    def crps(self, observed: Floats) -> Floats:
        """Of each direction on each row, in radians. Like `observed`, of shape (2, rows)."""
        errors = difference(observed, self.margins.centre)
        scores = np.empty_like(errors)
        for rows in self._pieces(0):
            quantiles = ErrorCurve(self.margins.take(rows)).quantile(even_levels(_QUANTILES))
            members = np.nan_to_num(quantiles).reshape(-1, _QUANTILES)
            scores[:, rows] = crps(members, errors[:, rows].ravel()).reshape(2, -1)
            scores[:, rows] += 0 * quantiles[..., 0]
        return scores

    @cached_property
    def _curve(self) -> ErrorCurve:
        return ErrorCurve(self.margins)

    def _in_pieces(self, work: Callable[["JointDistribution"], Floats], width: int) -> Floats:
        return np.concatenate([work(self.take(rows)) for rows in self._pieces(width)], axis=1)

    def _pieces(self, width: int) -> list[slice]:
        step = max(_PIECE // max(width, 128), 1)
        return [slice(first, first + step) for first in range(0, self.present.shape[1] or 1, step)]

    def _unwound(self, angles: Floats) -> Floats:
        """The distribution function at these directions. It rises by 1 with each turn."""
        rotation = angles - np.nan_to_num(self.margins.centre)[..., None]
        turns = np.floor(rotation / TURN + 0.5)
        return np.asarray(turns + self._curve.below(rotation - TURN * turns))

    def _outcomes(self, count: int, leads: Leads | None) -> Floats:
        """Each direction's stratified quantiles, paired by the copula; as tracks over `leads`."""
        centre = self.margins.centre
        errors = self._curve.quantile(even_levels(count))
        if errors.size == 0:
            return errors
        ranks = self.dependence.ranks(count, self._curve, centre, self.lead, leads)
        return np.asarray(centre[..., None] + np.take_along_axis(errors, ranks, axis=-1))

    def _chance(self, event: Event, outcomes: Floats | None) -> Floats:
        sectors = [list(event.sectors(a, self.present[a, :, None])) for a in range(2)]
        alone = [self._within(angle, own) for angle, own in enumerate(sectors) if own]
        if outcomes is None or len(event.directions) == 1:
            return alone[0]
        holds = event.is_misaligned(outcomes)
        alone.append(holds.mean(axis=-1) + 0 * outcomes[..., 0].sum(axis=0))
        for outcome, own in zip(outcomes, sectors, strict=True):
            for sector in own:
                holds &= in_sector(outcome, *sector)
        # Counting must not contradict the exact chance of each part.
        least = np.sum(alone, axis=0) - (len(alone) - 1)
        return np.asarray(holds.mean(axis=-1).clip(least, np.min(alone, axis=0)))

    def _within(self, angle: int, sectors: Sequence[tuple[Floats | float, float]]) -> Floats:
        """The exact chance that one direction lies in all of these sectors."""
        row = np.zeros((self.present.shape[1], 1))
        ends = np.hstack([row + start + reach for start, width in sectors for reach in (0, width)])
        cuts = np.sort(wrap(ends))
        cuts = np.hstack([cuts, cuts[:, :1] + TURN])
        middles = (cuts[:, 1:] + cuts[:, :-1]) / 2
        inside = np.all([in_sector(middles, *sector) for sector in sectors], axis=0)
        return np.asarray((np.diff(self._unwound(cuts)[angle]) * inside).sum(axis=-1))


def _tidy(probabilities: Floats) -> Floats:
    return np.asarray(probabilities.clip(0, 1).round(_DECIMALS) + 0.0)
