"""What a weather model's runs say of the valid time, with their bias taken out."""

import weakref
from functools import cached_property

import numpy as np

from toruscast.circular.angles import Mask
from toruscast.circular.link import Phasors, phasor
from toruscast.data.guidance import RunValues
from toruscast.data.observations import Times
from toruscast.features.past import HOUR, Numbers, Past
from toruscast.features.vectors import Vector, firmness, observed_vectors, with_turned

NO_CORRECTION = np.array([1, 0, 0, 0, 0, 0, 0, 0, 0, 0], np.complex128)

# The hours round the valid time at which a run is read too, since its timing may be off.
_AROUND = np.array([-1, 1, -2, 2, -3, 3, -6, 6])
# The hours before the valid time at which the other direction is read.
_BEFORE = np.array([0, 2, 4, 7, 11])


def harmonics(values: RunValues, angle: int) -> Phasors:
    """What a correction weighs, along the first axis. The first is the run's own vector."""
    unit = values.unit
    twice, one = unit * unit, 0 * unit + 1
    firm = np.array([unit, one, twice, unit.conj(), twice * unit, twice.conj(), twice * twice])
    return np.concatenate([firm * firmness(values.strength, angle), [unit, one, twice]])


class Source:
    """One source's runs, as they bear on one direction at each of a past's issue times.

    `correction` weighs the `harmonics` of a run into the vector that is expected at the station.
    With None, the source informs this direction only through its runs of the other one.
    """

    def __init__(self, past: Past, name: str, angle: int, correction: Phasors | None) -> None:
        self.past: Past = weakref.proxy(past)
        self.name, self.angle, self.correction = name, angle, correction
        self.gives_direction = correction is not None
        self._both = past.series.guidance[name].runs
        self._runs = self._both[angle if self.gives_direction else 1 - angle]
        self._valid = past.times + past.leads
        self._run = self._runs.newest(past.times, self._valid)
        self.raw = self._runs.at(self._run, self._valid)
        self.present: Mask = ~np.isnan(self.raw.unit)

    def issued(self, rows: Mask) -> Times:
        """Of the runs that are read on some rows where the source is present."""
        return self._runs.issued[self._run[rows]]

    @cached_property
    def expected(self) -> Numbers:
        """At the valid time."""
        return self._corrected(self.raw)

    @cached_property
    def vectors(self) -> dict[str, Vector]:
        """Those that need no observation, with the weights of a forecast from the run alone."""
        if not self.gives_direction:
            return self._of_the_other_direction()
        moments = self._valid + _AROUND[:, None] * HOUR
        around = self._corrected(self._runs.at(self._run, moments)) - self.expected
        around[np.isnan(around)] = 0
        return {
            "raw": Vector(self.raw.unit, 0, 0),
            "run": Vector(self.expected, 1, 0.25),
            "turned run": Vector(1j * self.expected, 0, 0.04),
            "within_2h": Vector(around[:4].mean(axis=0), 0.3, 0.25),
            "within_6h": Vector(around[4:].mean(axis=0), 0.1, 0.25),
            "too_early": Vector((around[0:6:2] - around[1:6:2]).mean(axis=0), 0, 0.12),
            "earlier_runs": Vector(self._with_earlier_runs() - self.expected, 0.7, 0.25),
            **self._of_the_other_direction(),
        }

    @cached_property
    def errors(self) -> tuple[Numbers, Numbers]:
        """At each observation: its vector less that of the run known then, and its turn from it."""
        series, time = self.past.series, self.past.series.time
        expected = self._corrected(self._runs.at(self._runs.newest(time, time), time))
        turn = phasor(series.angles[self.angle]) * expected.conj() * (1 / (np.abs(expected) + 1e-9))
        return observed_vectors(series, self.angle) - expected, turn

    def _corrected(self, values: RunValues) -> Numbers:
        return np.tensordot(np.asarray(self.correction), harmonics(values, self.angle), 1)

    def _with_earlier_runs(self) -> Numbers:
        """The mean of three runs. A value counts less the older it is, or the more interpolated."""
        run, values, vector = self._run, self.raw, self.expected
        total, weights = np.zeros(len(run), np.complex128), np.full(len(run), 1e-12)
        for age in range(min(3, len(self._runs))):
            if age:
                run = self._runs.newest(self.past.times, self._valid, before=run)
                values = self._runs.at(run, self._valid)
                vector = self._corrected(values)
            weight = np.nan_to_num(0.5**age / (1 + np.square(values.hours_from_step / 1.5)))
            total += weight * np.nan_to_num(vector)
            weights += weight
        return np.asarray(total / weights)

    def _of_the_other_direction(self) -> dict[str, Vector]:
        """The wind of the hours before raises the waves. Waves say less of the wind."""
        runs, lead = self._both[1 - self.angle], self.past.leads.view(np.int64)
        if len(runs) == 0:
            return {}
        moments = self._valid - np.vstack([np.minimum(_BEFORE[:, None] * HOUR, lead), lead])
        values = runs.at(runs.newest(self.past.times, self._valid), moments)
        vectors = values.unit * firmness(values.strength, 1 - self.angle)
        vectors = np.where(np.isnan(vectors), vectors[0], vectors)
        size = (0.3, 0.08)[self.angle]
        found = {
            "other": Vector(vectors[:2].mean(axis=0), 0, size),
            "other_before": Vector(vectors[2:5].mean(axis=0), 0, size),
            "other_change": Vector(vectors[:3].mean(axis=0) - vectors[-1], 0, size),
        }
        return with_turned(found, 0.25)
