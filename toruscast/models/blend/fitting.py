"""Learn one direction's blends, on top of the held-out forecasts of the station's own rules."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from toruscast.circular.angles import Floats, Mask, difference
from toruscast.circular.link import Phasors
from toruscast.features.guidance import default_trust, runs_alone, runs_and_station
from toruscast.features.leads import BLEND_KNOTS, knot_shares
from toruscast.features.neighbours import is_reporting, neighbour_vectors
from toruscast.features.past import HOUR, Past
from toruscast.features.runs import NO_CORRECTION, Source, harmonics
from toruscast.features.vectors import Vector
from toruscast.forecast.scores import absolute_error
from toruscast.models.blend.blending import Blend, Blending, Weights, all_present, arc_conditions
from toruscast.models.blend.descent import fit_correction, fit_weights
from toruscast.models.cross_validation import Folds, HeldOut, blocked_folds
from toruscast.models.widths import fit_widths
from toruscast.progress import Progress

# With fewer independent rows than this, the default weights are the better guess.
_MIN_SAMPLE_SIZE = 40
# The share of error that must be saved before a simpler forecast gives way, or takes over.
_CLEAR_GAIN = 0.003


class _Rows(NamedTuple):
    """The training rows that have some input."""

    mask: Mask
    folds: Folds
    sample_size: float


class _Fitted(NamedTuple):
    blend: Blend
    rows: Mask
    forecast: Floats
    """Held out, and NaN beyond the `rows`."""


def fit_blending(past: Past, station: HeldOut, progress: Progress) -> tuple[Blending, HeldOut]:
    """The blends for the pairs that `station` forecasts, and their own held-out forecasts."""
    fit = _Fit(past, station, progress)
    neighbours, neighbour_weights = fit.neighbours()
    sources = [source for name in past.series.guidance if (source := fit.corrected(name))]
    singles = [fitted for source in sources if (fitted := fit.blend([source], with_station=True))]
    useful = sorted(
        (each for each in singles if fit.gain(each.forecast, fit.forecast) > _CLEAR_GAIN),
        key=lambda each: -fit.gain(each.forecast, fit.forecast),
    )
    if len(useful) > 1:
        together = [s for s in sources if any(s.name in each.blend.sources for each in useful)]
        joint = fit.blend(together, with_station=True)
        if joint and fit.gain(joint.forecast, useful[0].forecast) > 0:
            useful.insert(0, joint)
    giving = (source for source in sources if source.gives_direction)
    alone = [fitted for source in giving if (fitted := fit.blend([source], with_station=False))]
    alone.sort(key=lambda each: -fit.gain(each.forecast, fit.forecast))
    blending = Blending(
        neighbours=neighbours,
        neighbour_weights=neighbour_weights,
        corrections={
            source.name: [(part.real, part.imag) for part in source.correction.tolist()]
            for source in sources
            if source.correction is not None
        },
        blends=tuple(each.blend for each in (*useful, *alone)),
    )
    forecast = fit.forecast
    for each in reversed(useful):
        forecast = np.where(each.rows, each.forecast, forecast)
    return blending, station._replace(forecast=forecast)


class _Fit:
    def __init__(self, past: Past, station: HeldOut, progress: Progress) -> None:
        self._past, self._pairs, self._angle = past, station.pairs, station.angle
        self._outcome, self._progress = station.pairs.y[station.angle], progress
        self._knot_shares = knot_shares(past.position, BLEND_KNOTS if past.settings.leads else 1)
        self.forecast = station.forecast
        """The station's, with its neighbours once those are fitted."""

    def gain(self, forecast: Floats, rival: Floats) -> float:
        """The share of the rival's error that is saved, on the rows that both forecast."""
        rows = ~np.isnan(forecast + rival)
        ours, theirs = (
            absolute_error(each, self._outcome)[rows].sum() for each in (forecast, rival)
        )
        return float(1 - (ours + 1e-9) / (theirs + 1e-9))

    def neighbours(self) -> tuple[tuple[str, ...], Weights]:
        reporting = {name: is_reporting(self._past, name) for name in self._past.series.neighbours}
        names = tuple(name for name, rows in reporting.items() if rows.any())
        if not names or (rows := self._rows(np.any(list(reporting.values()), axis=0))) is None:
            return (), {}
        weights, total = self._weigh(
            neighbour_vectors(self._past, self._angle, self.forecast, names), rows
        )
        forecast = self._spread(total, rows)
        if self.gain(forecast, self.forecast) <= 0:
            return (), {}
        self.forecast = np.where(rows.mask, forecast, self.forecast)
        return names, weights

    def corrected(self, name: str) -> Source | None:
        """The source with its bias taken out. None if it has too few runs to be judged."""
        source = Source(self._past, name, self._angle, NO_CORRECTION)
        if (rows := self._rows(source.present)) is None:
            source = Source(self._past, name, self._angle, None)
            return source if self._rows(source.present) else None
        basis = harmonics(source.raw, self._angle)[:, rows.mask]
        source.correction = fit_correction(basis, self._outcome[rows.mask], rows.sample_size)
        return source

    def blend(self, sources: Sequence[Source], *, with_station: bool) -> _Fitted | None:
        """The fitted weights, or a raw run where that does clearly better."""
        if (rows := self._rows(all_present(sources))) is None:
            return None
        errors = absolute_error(self.forecast, self._outcome)
        near = (errors[share >= share.max() / 2] for share in self._knot_shares)
        trust = default_trust(np.array([np.median(each) for each in near]))
        found = (
            runs_and_station(sources, self.forecast, trust) if with_station else runs_alone(sources)
        )
        weights, total = self._weigh(found.vectors, rows)
        for source in (each for each in sources if each.gives_direction):
            raw = source.raw.unit[rows.mask]
            if self.gain(self._spread(raw, rows), self._spread(total, rows)) > _CLEAR_GAIN:
                weights, total = {f"raw({source.name})": 1.0}, raw
        forecast = self._spread(total, rows)
        widths = fit_widths(
            difference(self._outcome, forecast)[rows.mask],
            {name: each[rows.mask] for name, each in found.conditions.items()}
            | arc_conditions(total, self._past, rows.mask),
            np.ones(len(total), np.bool_),
            rows.folds,
            rows.sample_size * len(self._knot_shares) ** 0.5,
            found.default_slopes,
        )
        names = tuple(source.name for source in sources)
        blend = Blend(sources=names, with_station=with_station, weights=weights, widths=widths)
        return _Fitted(blend, rows.mask, forecast)

    def _rows(self, mask: Mask) -> _Rows | None:
        """None if they are too few to learn from."""
        # A run's errors last some hours, and longer at long leads.
        span = np.clip(np.median(self._past.leads.view(np.int64)) / 3, 4 * HOUR, 12 * HOUR)
        size = len(np.unique(self._past.times[mask].view(np.int64) // span))
        folds = blocked_folds(self._pairs.take(mask))
        return _Rows(mask, folds, size) if folds and size >= _MIN_SAMPLE_SIZE else None

    def _weigh(self, vectors: Mapping[str, Vector], rows: _Rows) -> tuple[Weights, Phasors]:
        outcome, folds = self._outcome[rows.mask], rows.folds
        shares = self._knot_shares[:, rows.mask]
        weights, sums = fit_weights(
            vectors, rows.mask, outcome, folds.training, shares, rows.sample_size, self._progress
        )
        return weights, folds.held_out(sums)

    def _spread(self, total: Phasors, rows: _Rows) -> Floats:
        forecast = np.full(len(rows.mask), np.nan)
        forecast[rows.mask] = np.angle(total)
        return forecast
