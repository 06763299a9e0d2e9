"""The stored blends of one direction, and how they are applied."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cached_property, lru_cache
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from toruscast.circular.angles import Angles, Floats, Mask, Rows, wrap
from toruscast.circular.link import Phasors
from toruscast.data.conventions import Label
from toruscast.data.guidance import MAX_SOURCES, NO_RUN, Guidance
from toruscast.data.observations import MAX_NEIGHBOURS, Series, Times
from toruscast.features.feature_set import Columns, stack
from toruscast.features.guidance import default_trust, runs_alone, runs_and_station
from toruscast.features.input_settings import InputSettings
from toruscast.features.leads import BLEND_KNOTS, at_position, knot_shares, lead_conditions
from toruscast.features.neighbours import is_reporting, neighbour_vectors
from toruscast.features.past import Past
from toruscast.features.runs import NO_CORRECTION, Source
from toruscast.features.vectors import Vector
from toruscast.forecast.distribution import Distribution
from toruscast.forecast.error_table import ErrorTable
from toruscast.models.widths import Coefficient, Widths, tables_by_lead
from toruscast.records import Record

_ByKnot = Annotated[tuple[Coefficient, ...], Field(min_length=BLEND_KNOTS, max_length=BLEND_KNOTS)]
Weights = Annotated[dict[str, Coefficient] | dict[str, _ByKnot], Field(max_length=300)]
"""By the name of a vector. Where leads share the fit, each has one for every knot."""
Correction = Annotated[
    tuple[tuple[Coefficient, Coefficient], ...],
    Field(min_length=len(NO_CORRECTION), max_length=len(NO_CORRECTION)),
]

# For a run alone that nothing is known of: about the errors of a global model near a coast.
_UNVERIFIED = Widths(
    table=ErrorTable(
        rows=1000, quantiles=(3, 8, 15, 20, 27, 37, 54, 70, 95, 118, 137, 160, 172, 178, 180)
    )
)


class Blend(Record):
    """How one direction is forecast where all of some sources have a run."""

    sources: Annotated[tuple[Label, ...], Field(min_length=1, max_length=MAX_SOURCES)]
    with_station: bool
    """False for the forecast of a station that is silent."""
    weights: Weights | None = None
    """Of each vector. None for the default weights."""
    widths: Widths | None = None
    """None for the narrower of the station's own arcs and those of a typical run."""

    def at(self, position: float) -> "Blend":
        weights, widths = self.weights and weights_at(self.weights, position), self.widths
        return self.model_copy(
            update={"weights": weights, "widths": widths and widths.at(position)}
        )


class Blended(NamedTuple):
    distribution: Distribution
    runs: dict[str, Times]
    """For each source, the issue time of the run that each forecast used, or NaT."""
    unverified: set[str]
    """The sources that were blended by default weights."""
    missing: dict[str, Mask]
    """The rows on which each source and neighbour was wanted in vain."""


class Blending(Record):
    """What one direction's fit learned about its neighbours and its sources of guidance."""

    neighbours: Annotated[tuple[Label, ...], Field(max_length=MAX_NEIGHBOURS)] = ()
    """Those that proved useful."""
    neighbour_weights: Weights = Field(default_factory=dict)
    corrections: dict[Label, Correction] = Field(default_factory=dict, max_length=MAX_SOURCES)
    """The bias of each source that had runs enough of this direction to be judged."""
    blends: Annotated[tuple[Blend, ...], Field(max_length=2 * MAX_SOURCES + 1)] = ()
    """In order of preference. A judged source that is in none with the station is ignored."""

    @model_validator(mode="after")
    def _weights_can_be_applied(self) -> Self:
        if self.neighbours:
            _require_known(self.neighbour_weights, _vector_names("neighbours", self.neighbours))
        for blend in self.blends:
            kind = "station" if blend.with_station else "alone"
            _require_known(blend.weights or {}, _vector_names(kind, blend.sources))
        return self

    @cached_property
    def sources(self) -> list[str]:
        """Those that it blends with the station's forecast."""
        return list({name: 0 for each in self.blends if each.with_station for name in each.sources})

    @cached_property
    def wanted(self) -> list[str]:
        """The sources and neighbours that it would use, named as in a request."""
        sources = [f"guidance.{name}" for name in self.sources]
        return sources + [f"neighbours.{name}" for name in self.neighbours]

    def at(self, position: float) -> "Blending":
        """For the one lead at this position among those that share the fit."""
        return Blending(
            neighbours=self.neighbours,
            neighbour_weights=weights_at(self.neighbour_weights, position),
            corrections=self.corrections,
            blends=tuple(blend.at(position) for blend in self.blends),
        )

    def apply(self, past: Past, angle: int, station: Distribution) -> Blended:
        """Improve the station's own forecasts, each by the first blend that it can meet."""
        silent = np.isnan(station.centre)
        if self.neighbours:
            total = resultant(
                neighbour_vectors(past, angle, station.centre, self.neighbours),
                self.neighbour_weights,
                past.position,
            )
            station = station._replace(centre=np.where(silent, np.nan, wrap(np.angle(total))))
        result, left = station, np.ones_like(silent)
        runs: dict[str, Times] = {n: np.full(len(left), NO_RUN) for n in past.series.guidance}
        unverified: set[str] = set()
        for blend, sources in (*self._fitted(past, angle), *self._defaults(past, angle)):
            rows = left & (silent != blend.with_station) & all_present(sources)
            if not rows.any():
                continue
            unverified.update(blend.sources if blend.weights is None else ())
            result, left = result.where(rows, _blended(blend, sources, station)), left & ~rows
            for source in sources:
                runs[source.name][rows] = source.issued(rows)
        had = [
            *(name in runs and self._source(past, name, angle).present for name in self.sources),
            *(is_reporting(past, name) for name in self.neighbours),
        ]
        missing = {
            name: ~(np.ones_like(left) & has) for name, has in zip(self.wanted, had, strict=True)
        }
        return Blended(result, runs, unverified, missing)

    def _source(self, past: Past, name: str, angle: int) -> Source:
        pairs = self.corrections.get(name)
        correction = None if pairs is None else np.array([complex(*pair) for pair in pairs])
        return past.once(("source", name, angle), lambda: Source(past, name, angle, correction))

    def _fitted(self, past: Past, angle: int) -> Iterator[tuple[Blend, list[Source]]]:
        for blend in self.blends:
            if past.series.guidance.keys() >= set(blend.sources):
                yield blend, [self._source(past, name, angle) for name in blend.sources]

    def _defaults(self, past: Past, angle: int) -> Iterator[tuple[Blend, list[Source]]]:
        """For the sources that have not been judged: all together, then each alone."""
        new = [
            Source(past, name, angle, NO_CORRECTION)
            for name, guidance in sorted(past.series.guidance.items())
            if name not in self.corrections and len(guidance.runs[angle])
        ]
        for sources in [new] * (len(new) > 1) + [[source] for source in new]:
            names = tuple(source.name for source in sources)
            yield Blend(sources=names, with_station=True), sources
            yield Blend(sources=names, with_station=False, widths=_UNVERIFIED), sources


def all_present(sources: Sequence[Source]) -> Mask:
    return np.asarray(np.all([source.present for source in sources], axis=0))


def weights_at(weights: Weights, position: float = 0) -> dict[str, float]:
    """At the lead with this position."""
    return {
        name: at_position(np.atleast_1d(each).tolist(), position) for name, each in weights.items()
    }


def resultant(vectors: Mapping[str, Vector], weights: Weights | None, position: Floats) -> Phasors:
    """The weighted sum at leads of these positions. What is not known has no effect."""
    if weights is None:
        return np.asarray(np.nansum([v.default * v.values for v in vectors.values()], axis=0))
    values = stack({name: v.values for name, v in vectors.items()}, list(weights), len(position))
    by_knot = np.array(list(weights.values())).reshape(len(weights), -1).T
    return np.asarray((by_knot @ values * knot_shares(position, len(by_knot))).sum(axis=0))


def arc_conditions(total: Phasors, past: Past, rows: Rows = slice(None)) -> Columns:
    """Vectors that disagree leave a short sum, and a longer lead is less sure."""
    of_lead = lead_conditions(past.position[rows]) if past.settings.leads else {}
    return {"length": np.log(np.abs(total) + 0.05), **of_lead}


def _blended(blend: Blend, sources: Sequence[Source], station: Distribution) -> Distribution:
    past, trust = sources[0].past, np.array(0.5)
    if blend.weights is None and blend.with_station:
        trust = np.nan_to_num(default_trust(station.half_width(0.5)), nan=0.5)
    found = (
        runs_and_station(sources, station.centre, trust)
        if blend.with_station
        else runs_alone(sources)
    )
    total = resultant(found.vectors, blend.weights, past.position)
    widths = blend.widths or _UNVERIFIED
    log_factor = widths.log_factor(found.conditions | arc_conditions(total, past), len(total))
    arcs = Distribution(
        station.centre,
        *tables_by_lead([widths], np.zeros(len(total), np.intp), past.position),
        log_factor,
    )
    if blend.widths is None:
        # A blend is seldom worse than its better part.
        arcs = arcs.where(~(station.half_width(0.9) > widths.table.half_width(0.9)), station)
    return arcs._replace(centre=wrap(np.angle(total)))


@lru_cache(maxsize=256)
def _vector_names(
    kind: Literal["neighbours", "station", "alone"], names: tuple[str, ...]
) -> set[str]:
    """Those that a blend could weigh, from a made-up row."""
    time, zero = np.zeros(1, "datetime64[s]"), np.zeros(1)
    row, run = Series(time, Angles(zero, zero)), Guidance(time, time, time, Angles(zero, zero))
    row = replace(row, guidance=dict.fromkeys(names, run), neighbours=dict.fromkeys(names, row))
    past = Past(row, time, timedelta(), InputSettings())
    if kind == "neighbours":
        return set(neighbour_vectors(past, 0, zero, names))
    sources = [Source(past, name, 0, NO_CORRECTION) for name in names]
    return set(
        (runs_alone(sources) if kind == "alone" else runs_and_station(sources, zero, 1)).vectors
    )


def _require_known(weights: Mapping[str, object], known: set[str]) -> None:
    if not weights:
        raise ValueError("a blend must have weights")
    if unknown := weights.keys() - known:
        raise ValueError(f"a blend has no vector {min(unknown)[:80]!r}")
