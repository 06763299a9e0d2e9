"""The vectors of a blend with weather models' runs, and how far each is trusted by default."""

import math
from collections.abc import Sequence

import numpy as np

from toruscast.circular.angles import Floats
from toruscast.circular.link import phasor
from toruscast.features.past import Numbers, Past
from toruscast.features.runs import Source
from toruscast.features.vectors import Share, Vector, VectorSet, observed, with_turned

# A typical run: its median error, its mean cosine with the observations, and its mean distance.
_USUAL_ERROR, _USUAL_AGREEMENT, _USUAL_MISS = math.radians(17), 0.8, 0.45


def default_trust(median_error: Floats) -> Floats:
    """The share of a blend that a typical run earns, beside a station forecast with this error."""
    station = np.tan(np.minimum(median_error, 1.5)) ** 2
    return np.asarray(station / (station + math.tan(_USUAL_ERROR) ** 2))


def runs_alone(sources: Sequence[Source]) -> VectorSet:
    """For a station that is silent."""
    return _joined(_daily_cycle(sources[0].past), sources, [_of_runs(s, 1) for s in sources])


def runs_and_station(sources: Sequence[Source], station: Floats, trust: Share) -> VectorSet:
    """For a station with a forecast of its own. `trust` is the runs' share by default."""
    past, angle = sources[0].past, sources[0].angle
    giving = [source.expected for source in sources if source.gives_direction]
    own, direction = observed(past, angle), past.direction(angle)
    forecast, steadiness = phasor(station) * np.abs(own.now), np.abs(direction.means[6])
    toward_station = forecast - sum(giving) / max(len(giving), 1)
    vectors = {
        "station": Vector(forecast, 1 - trust * bool(giving), 0.25),
        "turned station": Vector(1j * forecast, 0, 0.04),
        "now": Vector(own.now, 0, 0.25),
        "direction_now": Vector(direction.now, 0, 0.12),
        "mean_24h": Vector(own.means[24], 0, 0.1),
        "steady": Vector(toward_station * (steadiness - 0.8), 0, 0.3),
    }
    conditions = {
        "firmness": np.log(np.abs(own.now) + 0.1),
        "scatter_6h": np.log(np.sqrt(2.0001 - 2 * steadiness) + 0.05),
    }
    shared = VectorSet(vectors | _daily_cycle(past).vectors, conditions)
    return _joined(shared, sources, [_with_errors(source, forecast, trust) for source in sources])


def _daily_cycle(past: Past) -> VectorSet:
    """What a model misses at each time of day, such as a sea breeze."""
    clock = past.valid_clock
    cycle = {"fixed": np.ones_like(clock), "clockwise": clock, "anticlockwise": clock.conj()}
    return VectorSet(with_turned({name: Vector(each, 0, 0.04) for name, each in cycle.items()}), {})


def _of_runs(source: Source, trust: Share) -> VectorSet:
    vectors = {name: each.scaled(trust) for name, each in source.vectors.items()}
    if not source.gives_direction:
        return VectorSet(vectors, {})
    return VectorSet(vectors, {"firmness": np.log(np.abs(source.expected) + 0.1)})


def _with_errors(source: Source, station: Numbers, trust: Share) -> VectorSet:
    """A run that has been off for hours or days counts for less, and is turned as it was off."""
    vectors, conditions, _ = found = _of_runs(source, trust)
    if not source.gives_direction:
        return found
    error, turn = source.errors
    errors, turns, misses = map(
        source.past.trace_of, (error, turn - _USUAL_AGREEMENT, np.abs(turn - 1) - _USUAL_MISS)
    )
    vectors["error_now"] = Vector(errors.now, 0, 0.25)
    vectors["error_past_days"] = Vector(errors.at_valid_hour, 0, 0.25)
    for hours in (3, 24):
        vectors[f"error_{hours}h"] = Vector(errors.shrunk_mean(hours), 0, 0.12)
    for hours, default in ((6, 0), (72, 0.6 * trust)):
        off = turns.shrunk_mean(hours)
        vectors[f"agreement_{hours}h"] = Vector(source.expected * off.real, default, 0.25)
        vectors[f"turn_{hours}h"] = Vector(source.expected * 1j * off.imag, default, 0.25)
    doubt = 0.3 * np.sqrt(trust * (1 - trust))
    for hours in (3, 24, 72):
        conditions[f"miss_{hours}h"] = miss = misses.shrunk_mean(hours)
        vectors[f"miss_{hours}h"] = Vector((station - source.expected) * miss, doubt, 0.15)
    conditions["disagreement"] = np.abs(np.angle(station * source.expected.conj()))
    # Training rows seldom hold a spell in which the run or the sensor has gone wrong.
    conditions["far_off"] = np.maximum(conditions["miss_24h"].real - _USUAL_MISS / 2, 0)
    usual = float(np.mean(trust)) if np.size(trust) else 0
    slopes = {"miss_24h": 0.5 * usual, "miss_72h": 1.5 * usual, "far_off": 4 * usual}
    return VectorSet(vectors, conditions, slopes)


def _joined(shared: VectorSet, sources: Sequence[Source], own: Sequence[VectorSet]) -> VectorSet:
    """Each source's own are named after it, and the sources share the default weights."""
    share = 1 / max(sum(source.gives_direction for source in sources), 1)
    vectors, conditions, slopes = dict(shared.vectors), dict(shared.conditions), dict[str, float]()
    for source, found in zip(sources, own, strict=True):
        vectors |= {f"{key}({source.name})": v.scaled(share) for key, v in found.vectors.items()}
        conditions |= {f"{key}({source.name})": c for key, c in found.conditions.items()}
        slopes |= {f"{key}({source.name})": share * s for key, s in found.default_slopes.items()}
    return VectorSet(vectors, conditions, slopes)
