"""Decide from the training rows how a series is read, and which covariates are tried."""

import numpy as np

from toruscast.circular.angles import Floats
from toruscast.circular.link import phasor
from toruscast.data.observations import Pairs, Series
from toruscast.models.anchored.situation import (
    MAX_USED_COVARIATES,
    WIND_SPEED,
    Indices,
    Reading,
    Scale,
)
from toruscast.models.anchored.terms import present_terms


def read_training(series: Series, rows: Indices, pairs: Pairs) -> Reading:
    """Keep the wind speed, and the few other covariates that go most with the turn.

    `rows` are the rows of the series at which the pairs were issued.
    """
    seconds = series.time.astype(np.int64)
    scales: dict[str, Scale] = {}
    promise: dict[str, float] = {}
    for name, values in sorted(series.covariates.items()):
        known = ~np.isnan(values)
        if not known.any():
            continue
        times, values = seconds[known], values[known]
        now, before = (_latest(times, values, seconds[rows] - age) for age in (0, 3 * 3600))
        if scale := Scale.of(now):
            scales[name] = scale
            promise[name] = _promise(scale.standardise(now), scale.standardise(before), pairs)
    others = sorted(scales.keys() - {WIND_SPEED}, key=lambda name: (-promise[name], name))
    kept = {WIND_SPEED, *others[:MAX_USED_COVARIATES]}
    return Reading(
        step_seconds=float(np.median(np.diff(seconds[series.angles.complete]))),
        scales={name: scale for name, scale in scales.items() if name in kept},
    )


def _latest(times: Indices, values: Floats, moments: Indices) -> Floats:
    """The last value at or before each moment, if it is under an hour and a half old."""
    latest = times.searchsorted(moments, side="right") - 1
    return np.where((latest >= 0) & (moments - times[latest] < 5400), values[latest], np.nan)


def _promise(now: Floats, before: Floats, pairs: Pairs) -> float:
    """The summed squared correlations of a covariate's terms with both turns."""
    gates = np.nan_to_num([now, now - before])
    gates -= gates.mean(axis=1, keepdims=True)
    gates /= gates.std(axis=1, keepdims=True) + 1e-9
    phasors = phasor(np.array(pairs.x))
    fixed, _, toward_other, _ = present_terms(phasors, phasors[::-1])
    turns = np.sin(np.subtract(pairs.y, pairs.x))
    turns /= turns.std(axis=1, keepdims=True) + 1e-9
    return float(
        np.square(abs(np.array([turns, turns * fixed, turns * toward_other]) @ gates.T)).sum()
    )
