"""The network itself. It is written once, for NumPy to predict with and for JAX to train.

A trunk sums up the station's past. For each lead, a small head then gives the forecast turn, and
the probability of each ring of errors about it.
"""

from collections.abc import Mapping
from types import ModuleType
from typing import Any

import numpy as np

from toruscast.circular.angles import Floats
from toruscast.forecast.rings import RING_EDGES
from toruscast.models.pretrained.inputs import CYCLES, POINTERS, cycle_weights

Array = Any
Weights = Mapping[str, Array]

SHORTEST_HOURS, LONGEST_HOURS = 1 / 6, 168
"""The leads that it was trained for. Beyond them it answers as for the nearest."""
SHARED_COLUMNS = 2 * POINTERS + 4 * CYCLES
"""The head reads this many of the first inputs too."""
RING_MIDDLES = np.tile((RING_EDGES[1:] + RING_EDGES[:-1]) / 2, 2)
"""The size of error that each of its logits stands for."""

_LEAD_KNOTS = np.log([0.3, 1, 2, 4, 8, 16, 32, 80])


def lead_inputs(hours: Floats) -> Floats:
    """What the head is told of each lead, on a new last axis."""
    log = np.log(hours.clip(SHORTEST_HOURS, LONGEST_HOURS))[..., None]
    return np.concatenate([cycle_weights(hours), log / 2 - 1, np.tanh(log - _LEAD_KNOTS)], axis=-1)


def trunk(xp: ModuleType, weights: Weights, inputs: Array) -> Array:
    """From `network_inputs`, what every lead starts from."""
    scaled = xp.clip((inputs - weights["centre"]) / weights["spread"], -8, 8)
    hidden = _swish(xp, _dense(weights, "first", scaled))
    hidden = hidden + _dense(weights, "third", _swish(xp, _dense(weights, "second", hidden)))
    return _dense(weights, "summary", hidden)


def head(
    xp: ModuleType, weights: Weights, summary: Array, shared: Array, lead: Array
) -> tuple[Array, Array]:
    """The turn in radians, and the logits of the rings. All but the last axes broadcast."""
    amplitudes = shared[..., 2 * POINTERS :].reshape(*shared.shape[:-1], 4, CYCLES)
    changes = (amplitudes * lead[..., :4, None]).sum(-2)
    hidden = summary * (1 + _dense(weights, "gain", lead))
    hidden = hidden + _dense(weights, "lead", xp.concatenate([lead, xp.tanh(changes)], axis=-1))
    hidden = _swish(xp, _dense(weights, "head", _swish(xp, hidden)))
    # The forecast is a weighted sum of directions that were seen, so it can return to one exactly.
    pull = _dense(weights, "pull", hidden)
    toward, cycle = pull[..., :POINTERS], pull[..., POINTERS:-2]
    along = (toward * shared[..., :POINTERS]).sum(-1) + (cycle * changes[..., :4]).sum(-1)
    across = (toward * shared[..., POINTERS : 2 * POINTERS]).sum(-1) + (
        cycle * changes[..., 4:8]
    ).sum(-1)
    turn = xp.arctan2(pull[..., -1] + across, 1 + pull[..., -2] + along)
    return turn, _dense(weights, "rings", hidden)


def _dense(weights: Weights, name: str, inputs: Array) -> Array:
    return inputs @ weights[name] + weights[f"{name}_bias"]


def _swish(xp: ModuleType, x: Array) -> Array:
    half = x / 2
    return half * (1 + xp.tanh(half))
