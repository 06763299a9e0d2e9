"""Any other column of a series: a number's level and trend, or a turn toward a direction."""

from collections.abc import Iterator

import numpy as np

from toruscast.circular.angles import Floats, to_radians
from toruscast.circular.link import phasor
from toruscast.data.as_of import latest
from toruscast.data.names import is_direction_name
from toruscast.data.observations import Pairs, Series, Times
from toruscast.features.feature_set import Group, Input, Term, View
from toruscast.features.input_settings import MAX_USED_COVARIATES, WIND_SPEED, Scale
from toruscast.features.past import HOUR, Numbers, Past, Trace

COVARIATES = "covariates"

_MAX_AGE = 1.5 * HOUR - 1


def covariate(past: Past, name: str) -> Trace:
    """Standardised, or for a direction as a phasor."""

    def values(series: Series) -> Numbers:
        if name in past.settings.directions:
            return phasor(
                to_radians(series.covariate(name), series.angle_units.get(name, "degrees"))
            )
        return past.settings.scales[name].standardise(series.covariate(name))

    return past.trace(("covariate", name), values)


def groups(view: View, past: Past) -> Iterator[Group]:
    traces = {name: covariate(past, name) for name in past.settings.covariates}
    if not traces:
        return
    present = ~np.isnan(sum(trace.now for trace in traces.values()))
    inputs = [view.has_history, Input(COVARIATES, present, must_prove_itself=True)]
    gates: dict[str, Numbers] = {}
    turns: dict[str, Term] = {}
    for name, trace in traces.items():
        change = trace.now - trace.means[6]
        if name in past.settings.directions:
            turns[f"toward({name})"] = Term(trace.now * view.fixed, 0.15, 0.1, True)
            turns[f"change({name})"] = Term(change * view.fixed, 0.1, 0.1, True)
        else:
            gates[f"level({name})"] = np.tanh(trace.now)
            gates[f"trend({name})"] = np.tanh(6 * change)

    def gated(partners: dict[str, Numbers | float]) -> dict[str, Term]:
        return {
            gate + suffix: Term(gates[gate] * partner, 0.05, 0.04, True)
            for gate in gates
            for suffix, partner in partners.items()
        }

    yield Group(
        inputs, turns | gated({"": 1, "*fixed": view.fixed, "*mean_24h": view.back[24]}), gates
    )
    yield Group([view.has_other, *inputs], gated({"*other": view.other}), {})


def choose_directions(series: Series, times: Times) -> tuple[str, ...]:
    """The covariates that are directions, and are known at most of these times."""
    known = (
        name
        for name, values in sorted(series.covariates.items())
        if _is_direction(series, name)
        and np.isnan(latest(series.time, values, times, _MAX_AGE)).mean() <= 0.5
    )
    return tuple(known)[:MAX_USED_COVARIATES]


def _is_direction(series: Series, name: str) -> bool:
    return name in series.angle_units or is_direction_name(name)


def choose_scales(series: Series, pairs: Pairs, times: Times) -> dict[str, Scale]:
    """Keep the wind speed, and the few other numbers that go most with the pairs' turns."""
    scales: dict[str, Scale] = {}
    promise: dict[str, float] = {}
    for name, values in sorted(series.covariates.items()):
        now = latest(series.time, values, times, _MAX_AGE)
        if not _is_direction(series, name) and (scale := Scale.of(now)):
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
