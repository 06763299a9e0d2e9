"""Other stations: weather that has reached them may be on its way here."""

from collections.abc import Iterator, Sequence

import numpy as np

from toruscast.circular.angles import Floats, Mask
from toruscast.circular.link import phasor
from toruscast.features.past import Numbers, Past, Trace
from toruscast.features.vectors import Vector, observed, with_turned

# For a forecast of phi, and of theta: how much a neighbour's waves, and its wind, tend to count.
_SIZES = ((0.15, 0.1), (0.045, 0.22))
_PRESSURE_SIZE_PER_HPA = 0.12


def is_reporting(past: Past, name: str) -> Mask:
    """At which issue times a neighbour has a recent direction."""
    if name not in past.series.neighbours:
        return np.zeros(len(past.times), np.bool_)
    there = past.neighbour(name)
    return ~(np.isnan(observed(there, 0).now) & np.isnan(observed(there, 1).now))


def neighbour_vectors(
    past: Past, angle: int, station: Floats, names: Sequence[str]
) -> dict[str, Vector]:
    """The station's own forecast, and what may turn it. A silent neighbour's vectors are NaN."""
    # A strong wind turns less, and so does one that has kept its direction for days.
    steadiness = np.square(np.abs(past.direction(angle).means[216]))
    inertia = (np.abs(observed(past, angle).now) + 0.2) * (0.55 + 1.1 * steadiness)
    vectors = {"station": Vector(phasor(station) * inertia, 1, 0)}
    for name in (name for name in names if name in past.series.neighbours):
        # Neighbours see much the same weather, so they share the weight that one would get.
        found = {
            f"{kind}({name})": vector._replace(size=vector.size / len(names) ** 0.5)
            for kind, vector in _compared(past, past.neighbour(name), angle)
        }
        vectors |= with_turned(found, 0.7)
    return vectors


def _compared(here: Past, there: Past, angle: int) -> Iterator[tuple[str, Vector]]:
    for kind, quantity in enumerate(("waves", "wind")):
        ours, theirs = observed(here, kind), observed(there, kind)
        size, change = _SIZES[angle][kind], theirs.now - theirs.means[6]
        # Less the usual difference, which the station's own forecast has learned already.
        apart = theirs.now - ours.now - (theirs.means[216] - ours.means[216])
        yield quantity, Vector(apart, 0, size)
        yield f"{quantity}_change_6h", Vector(change, 0, size)
        if kind:
            yield "wind_change_24h", Vector(theirs.now - theirs.means[24], 0, size / 2)
    ours, theirs = _pressure(here), _pressure(there)
    for hours, size in ((216, 1), (24, 1), (3, 2)):
        gradient: Numbers = (theirs.now - theirs.means[hours]) - (ours.now - ours.means[hours])
        yield f"pressure_{hours}h", Vector(gradient.clip(-10, 10), 0, size * _PRESSURE_SIZE_PER_HPA)


def _pressure(past: Past) -> Trace:
    return past.trace("pressure", lambda series: series.covariate("pressure"))
