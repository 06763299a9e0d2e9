"""What a weather model's runs say, and how far they have been right of late."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from toruscast.circular.angles import Floats, Indices, Mask
from toruscast.circular.link import Phasors, phasor
from toruscast.data.guidance import RunValues
from toruscast.data.observations import Times
from toruscast.features.past import HOUR, Numbers, Past
from toruscast.features.vectors import (
    Vector,
    VectorSet,
    firmness,
    observed,
    observed_vectors,
    with_turned,
)

NO_CORRECTION = np.array([1, 0, 0, 0, 0, 0, 0, 0, 0, 0], np.complex128)

# The hours round the valid time at which a run is read, since its timing may be off.
_AROUND = np.array([0, -1, 1, -2, 2, -3, 3, -6, 6])
# By default the station's share of a blend falls by e over this many hours of lead.
_STATION_HOURS = 7
# How well a usable run agrees with the observations: as a mean cosine, and as a mean distance.
_USUAL_AGREEMENT, _USUAL_MISS = 0.8, 0.45


def harmonics(values: RunValues, angle: int) -> Phasors:
    """What a correction weighs, along the first axis. The first is the run's own vector."""
    unit = values.unit
    twice, one = unit * unit, 0 * unit + 1
    firm = np.array([unit, one, twice, unit.conj(), twice * unit, twice.conj(), twice * twice])
    return np.concatenate([firm * firmness(values.strength, angle), [unit, one, twice]])


class Source:
    """One source's runs, as they bear on one direction at each of a past's issue times.

    `correction` weighs the `harmonics` of a run into the vector that is expected at the station.
    """

    def __init__(self, past: Past, name: str, angle: int, correction: Phasors) -> None:
        self.past, self.name, self.angle, self.correction = past, name, angle, correction
        self._runs, self._other = (past.series.guidance[name].runs[a] for a in (angle, 1 - angle))
        self._valid = past.times + np.timedelta64(past.lead, "s")
        self._run = self._runs.newest(past.times, self._valid)
        self._other_run = self._other.newest(past.times, self._valid)
        self.raw = self._runs.at(self._run, self._valid)

    @property
    def gives_direction(self) -> bool:
        """Whether it forecasts this direction, and not only the other."""
        return len(self._runs) > 0

    @cached_property
    def present(self) -> Mask:
        own = self.raw if self.gives_direction else self._other.at(self._other_run, self._valid)
        return ~np.isnan(own.unit)

    @property
    def issued(self) -> Times:
        """Of the run that each forecast reads. Meaningless where it is not `present`."""
        runs, run = (
            (self._runs, self._run) if self.gives_direction else (self._other, self._other_run)
        )
        return runs.issued[run]

    @cached_property
    def vector(self) -> Numbers:
        """At the valid time."""
        return self._corrected(self.raw)

    def _corrected(self, values: RunValues) -> Numbers:
        return np.tensordot(self.correction, harmonics(values, self.angle), 1)

    @cached_property
    def of_the_run(self) -> dict[str, Vector]:
        """The vectors that need no observation, with weights for a forecast from the run alone."""
        vectors = self._of_the_other_direction()
        if not self.gives_direction:
            return vectors
        moments = self._valid + _AROUND[1:, None] * HOUR
        around = self._corrected(self._runs.at(self._run, moments)) - self.vector
        around[np.isnan(around)] = 0
        return vectors | {
            "raw": Vector(self.raw.unit, 0, 0),
            "run": Vector(self.vector, 1, 0.25),
            "turned run": Vector(1j * self.vector, 0, 0.04),
            "within_2h": Vector(around[:4].mean(axis=0), 0.3, 0.25),
            "within_6h": Vector(around[4:].mean(axis=0), 0.1, 0.25),
            "too_early": Vector((around[0:6:2] - around[1:6:2]).mean(axis=0), 0, 0.12),
            "earlier_runs": Vector(self._with_earlier_runs() - self.vector, 0.7, 0.25),
        }

    def _with_earlier_runs(self) -> Numbers:
        """The mean of three runs. A value counts less the older it is, or the more interpolated."""
        run: Indices = self._run
        total, weights = np.zeros(len(run), np.complex128), np.full(len(run), 1e-12)
        for age in range(3):
            run = self._runs.newest(self.past.times, self._valid, run) if age else run
            values = self._runs.at(run, self._valid) if age else self.raw
            weight = np.nan_to_num(0.5**age / (1 + np.square(values.hours_from_step / 1.5)))
            if weight.any():
                total += weight * np.nan_to_num(self._corrected(values) if age else self.vector)
                weights += weight
        return np.asarray(total / weights)

    def _of_the_other_direction(self) -> dict[str, Vector]:
        """The wind of the hours before raises the waves. Waves say less of the wind."""
        if len(self._other) == 0:
            return {}
        lead = int(self.past.lead.total_seconds())
        ages = np.minimum(np.array([0, 2, 4, 7, 11]) * HOUR, lead)
        values = self._other.at(self._other_run, self._valid - np.append(ages, lead)[:, None])
        vectors = values.unit * firmness(values.strength, 1 - self.angle)
        vectors = np.where(np.isnan(vectors), vectors[0], vectors)
        size = (0.3, 0.08)[self.angle]
        return with_turned(
            {
                "other": Vector(vectors[:2].mean(axis=0), 0, size),
                "other_before": Vector(vectors[2:5].mean(axis=0), 0, size),
                "other_change": Vector(vectors[:3].mean(axis=0) - vectors[5], 0, size),
            },
            0.25,
        )

    @cached_property
    def _lately(self) -> tuple[Numbers, Numbers]:
        """At each observation: its vector less the run's, and its turn from the run."""
        series = self.past.series
        expected = self._corrected(
            self._runs.at(self._runs.newest(series.time, series.time), series.time)
        )
        turn = phasor(series.angles[self.angle]) * expected.conj() * (1 / (np.abs(expected) + 1e-9))
        return observed_vectors(series, self.angle) - expected, turn

    def against_the_station(self, station: Numbers, trust: float) -> VectorSet:
        """What its recent errors say. `trust` is the run's share of the blend by default."""
        if not self.gives_direction:
            return VectorSet({}, {})
        error, turn = self._lately
        errors, turns = self.past.trace_of(error), self.past.trace_of(turn - _USUAL_AGREEMENT)
        misses = self.past.trace_of(np.abs(turn - 1) - _USUAL_MISS)
        toward_station, doubt = station - self.vector, 0.15 * np.sqrt(trust * (1 - trust))
        vectors = {
            "error_now": Vector(errors.now, 0, 0.25),
            "error_3h": Vector(errors.shrunk_mean(3), 0, 0.12),
            "error_24h": Vector(errors.shrunk_mean(24), 0, 0.12),
            "error_past_days": Vector(errors.at_valid_hour, 0, 0.25),
        }
        conditions = {"firmness": np.log(np.abs(self.vector) + 0.1)}
        # A run that has been off for hours or days counts for less, and is turned as it was off.
        for hours, default in ((6, 0), (72, 0.6 * trust)):
            off = turns.shrunk_mean(hours)
            vectors[f"agreement_{hours}h"] = Vector(self.vector * off.real, default, 0.25)
            vectors[f"turn_{hours}h"] = Vector(self.vector * 1j * off.imag, default, 0.25)
        for hours in (3, 24, 72):
            conditions[f"miss_{hours}h"] = miss = misses.shrunk_mean(hours)
            vectors[f"miss_{hours}h"] = Vector(toward_station * miss, 2 * doubt, 0.15)
        conditions["disagreement"] = np.abs(np.angle(station * self.vector.conj()))
        return VectorSet(vectors, conditions)


def guidance_vectors(sources: Sequence[Source], station: Floats | None) -> VectorSet:
    """For a blend of these sources with the station's own forecast, or without one."""
    past, angle = sources[0].past, sources[0].angle
    giving = [source for source in sources if source.gives_direction]
    trust = (
        1.0 if station is None else -np.expm1(-past.lead.total_seconds() / HOUR / _STATION_HOURS)
    )
    trust, share = (trust, 1 / len(giving)) if giving else (0, 0)
    clock = past.clock * phasor(np.array(past.lead.total_seconds() * np.pi / (12 * HOUR)))
    vectors = with_turned(
        {
            "fixed": Vector(np.ones_like(clock), 0, 0.04),
            "clockwise": Vector(clock, 0, 0.04),
            "anticlockwise": Vector(clock.conj(), 0, 0.04),
        }
    )
    conditions: dict[str, Numbers] = {}
    if station is not None:
        own = observed(past, angle)
        forecast = phasor(station) * np.abs(own.now)
        steadiness = np.abs(past.direction(angle).means[6])
        consensus = share * sum(source.vector for source in giving)
        vectors |= {
            "station": Vector(forecast, 1 - trust, 0.25),
            "turned station": Vector(1j * forecast, 0, 0.04),
            "now": Vector(own.now, 0, 0.25),
            "direction_now": Vector(past.direction(angle).now, 0, 0.12),
            "mean_24h": Vector(own.means[24], 0, 0.1),
            "steady": Vector((forecast - consensus) * (steadiness - 0.8), 0, 0.3),
        }
        conditions["firmness"] = np.log(np.abs(own.now) + 0.1)
        conditions["scatter_6h"] = np.log(np.sqrt(2.0001 - 2 * steadiness) + 0.05)
    for source in sources:
        own_set = (
            VectorSet({}, {}) if station is None else source.against_the_station(forecast, trust)
        )
        scaled = {
            name: v._replace(default=trust * v.default) for name, v in source.of_the_run.items()
        }
        for name, vector in (scaled | own_set.vectors).items():
            vectors[f"{name}({source.name})"] = vector._replace(default=share * vector.default)
        conditions |= {f"{name}({source.name})": c for name, c in own_set.conditions.items()}
    return VectorSet(vectors, conditions)
