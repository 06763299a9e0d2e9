"""The stored blends of one direction, and how they are applied."""

from collections.abc import Iterator, Mapping
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from toruscast.circular.angles import Floats, Mask, wrap
from toruscast.circular.link import Phasors
from toruscast.data.conventions import Label
from toruscast.data.guidance import MAX_SOURCES
from toruscast.data.observations import MAX_NEIGHBOURS, Times
from toruscast.features.feature_set import Columns, stack
from toruscast.features.guidance import NO_CORRECTION, Source, guidance_vectors
from toruscast.features.neighbours import is_reporting, neighbour_vectors
from toruscast.features.past import Past
from toruscast.features.vectors import Vector, VectorSet
from toruscast.forecast.distribution import Distribution, ErrorTable
from toruscast.models.widths import Coefficient, Widths
from toruscast.records import Record

NO_RUN = np.datetime64("NaT", "s")

Weights = Annotated[dict[str, Coefficient], Field(max_length=300)]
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
    """None where the arcs of the station's own forecast are kept."""


class Blended(NamedTuple):
    distribution: Distribution
    runs: dict[str, Times]
    """For each source, the issue time of the run that each forecast used, or NaT."""
    missing: dict[str, Mask]
    """The rows on which each source and neighbour was wanted in vain."""


class Blending(Record):
    """What one direction's fit learned about its neighbours and its sources of guidance."""

    neighbours: Annotated[tuple[Label, ...], Field(max_length=MAX_NEIGHBOURS)] = ()
    """Those that proved useful."""
    neighbour_weights: Weights = Field(default_factory=dict)
    corrections: dict[Label, Correction] = Field(default_factory=dict, max_length=MAX_SOURCES)
    """For each source that had runs enough to be judged, its bias by direction and strength."""
    blends: Annotated[tuple[Blend, ...], Field(max_length=2 * MAX_SOURCES + 1)] = ()
    """In order of preference. A judged source that is in none with the station is ignored."""

    @property
    def wanted(self) -> list[str]:
        """The sources and neighbours that it would use, named as in a request."""
        sources = {name: 0 for blend in self.blends if blend.with_station for name in blend.sources}
        return [*map("guidance.{}".format, sources), *map("neighbours.{}".format, self.neighbours)]

    def apply(self, past: Past, angle: int, station: Distribution) -> Blended:
        """Improve the station's own forecasts, each by the first blend that it can meet."""
        missing = {f"neighbours.{name}": ~is_reporting(past, name) for name in self.neighbours}
        if self.neighbours:
            vectors = neighbour_vectors(past, angle, station.centre)
            station = station._replace(
                centre=pointing(vectors, self.neighbour_weights, station.centre)
            )
        sources = {
            name: self._source(past, name, angle)
            for name, runs in past.series.guidance.items()
            if len(runs)
        }
        runs: dict[str, Times] = {name: np.full(len(past.times), NO_RUN) for name in sources}
        result, silent = station, np.isnan(station.centre)
        left = np.ones_like(silent)
        for blend in self._with_defaults(sources):
            used = [sources[name] for name in blend.sources]
            rows = left & (silent != blend.with_station) & np.all([s.present for s in used], axis=0)
            result = result.where(rows, _forecast(blend, used, station, rows.any()))
            left &= ~rows
            for source in used:
                runs[source.name][rows] = source.issued[rows]
        for wanted in self.wanted:
            if (name := wanted.removeprefix("guidance.")) != wanted:
                missing[wanted] = ~sources[name].present if name in sources else np.ones_like(left)
        return Blended(result, runs, missing)

    def _source(self, past: Past, name: str, angle: int) -> Source:
        pairs = self.corrections.get(name)
        correction = NO_CORRECTION if pairs is None else np.array([complex(*p) for p in pairs])
        return Source(past, name, angle, correction)

    def _with_defaults(self, sources: Mapping[str, Source]) -> Iterator[Blend]:
        """The blends that these sources allow, then default ones for those not yet judged."""
        given = set(sources)
        yield from (blend for blend in self.blends if given.issuperset(blend.sources))
        new = sorted(
            name for name in given - self.corrections.keys() if sources[name].gives_direction
        )
        for names in [tuple(new)] * (len(new) > 1) + [(name,) for name in new]:
            yield Blend(sources=names, with_station=True)
            yield Blend(sources=names, with_station=False, widths=_UNVERIFIED)


def resultant(vectors: Mapping[str, Vector], weights: Mapping[str, float] | None) -> Phasors:
    """The weighted sum, in which what is not known has no effect."""
    weights = {name: v.default for name, v in vectors.items()} if weights is None else weights
    names = [name for name, weight in weights.items() if weight]
    values = {name: vector.values for name, vector in vectors.items()}
    total: Phasors = np.array([weights[name] for name in names]) @ stack(
        values, names, len(next(iter(values.values())))
    )
    return total


def pointing(
    vectors: Mapping[str, Vector], weights: Mapping[str, float], station: Floats
) -> Floats:
    """Where the weighted sum points, on the rows that have a forecast."""
    return np.where(np.isnan(station), np.nan, wrap(np.angle(resultant(vectors, weights))))


def conditions_of(found: VectorSet, total: Phasors) -> Columns:
    """Vectors that disagree leave a short sum, and a doubtful direction."""
    return found.conditions | {"length": np.log(np.abs(total) + 0.05)}


def _forecast(
    blend: Blend, sources: list[Source], station: Distribution, needed: bool
) -> Distribution:
    kept = station if blend.widths is None else station.with_table(blend.widths.table)
    if not needed:
        return kept
    found = guidance_vectors(sources, station.centre if blend.with_station else None)
    total = resultant(found.vectors, blend.weights)
    kept = kept._replace(centre=wrap(np.angle(total)))
    if blend.widths is None:
        return kept
    return kept._replace(
        log_factor=blend.widths.log_factor(conditions_of(found, total), len(total))
    )
