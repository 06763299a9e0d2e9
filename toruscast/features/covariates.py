"""Any other column of a series: its level and its trend, alone and with the main terms."""

from collections.abc import Iterator

import numpy as np

from toruscast.circular.angles import Floats
from toruscast.circular.link import phasor
from toruscast.data.as_of import latest
from toruscast.data.observations import Pairs, Series, Times
from toruscast.features.feature_set import Group, Input, Term, View
from toruscast.features.input_settings import MAX_USED_COVARIATES, WIND_SPEED, Scale
from toruscast.features.past import HOUR, Numbers, Past, Trace

COVARIATES = "covariates"

_MAX_AGE = 1.5 * HOUR - 1


def standardised(past: Past, name: str) -> Trace:
    scale = past.settings.scales[name]
    return past.trace(("covariate", name), lambda s: scale.standardise(s.covariate(name)))


def groups(view: View, past: Past) -> Iterator[Group]:
    traces = {name: standardised(past, name) for name in past.settings.covariates}
    if not traces:
        return
    present = ~np.isnan(sum(trace.now for trace in traces.values()))
    inputs = [view.has_history, Input(COVARIATES, present, must_prove_itself=True)]
    gates: dict[str, Numbers] = {}
    for name, trace in traces.items():
        gates[f"level({name})"] = np.tanh(trace.now)
        gates[f"trend({name})"] = np.tanh(6 * (trace.now - trace.means[6]))

    def gated(partners: dict[str, Numbers | float]) -> dict[str, Term]:
        return {
            gate + suffix: Term(gates[gate] * partner, 0.05, 0.04)
            for gate in gates
            for suffix, partner in partners.items()
        }

    yield Group(inputs, gated({"": 1, "*fixed": view.fixed, "*mean_24h": view.back[24]}), gates)
    yield Group([view.has_other, *inputs], gated({"*other": view.other}), {})


def choose_scales(series: Series, pairs: Pairs, times: Times) -> dict[str, Scale]:
    """Keep the wind speed, and the few other covariates that go most with the pairs' turns."""
    scales: dict[str, Scale] = {}
    promise: dict[str, float] = {}
    for name, values in sorted(series.covariates.items()):
        now = latest(series.time, values, times, _MAX_AGE)
        if scale := Scale.of(now):
            before = latest(series.time, values, times - 3 * HOUR, _MAX_AGE)
            scales[name] = scale
            promise[name] = _promise(scale.standardise(now), scale.standardise(before), pairs)
    others = sorted(scales.keys() - {WIND_SPEED}, key=lambda name: (-promise[name], name))
    kept = {WIND_SPEED, *others[:MAX_USED_COVARIATES]}
    return {name: scale for name, scale in scales.items() if name in kept}


def _promise(now: Floats, before: Floats, pairs: Pairs) -> float:
    """The summed squared correlations of a covariate's terms with both turns."""
    gates = np.nan_to_num([now, now - before])
    gates -= gates.mean(axis=1, keepdims=True)
    gates /= gates.std(axis=1, keepdims=True) + 1e-9
    fixed = phasor(-np.array(pairs.x))
    turns = np.nan_to_num(np.sin(np.subtract(pairs.y, pairs.x)))
    turns /= turns.std(axis=1, keepdims=True) + 1e-9
    terms = np.nan_to_num([turns, turns * fixed, turns * fixed * fixed[::-1].conj()])
    return float(np.square(abs(terms @ gates.T)).sum())
