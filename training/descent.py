"""Train one direction's network."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.random import Generator

from toruscast.circular.angles import ANGLE_NAMES, TURN
from toruscast.forecast.rings import RING_EDGES
from toruscast.models.pretrained import network
from toruscast.models.pretrained.inputs import CYCLES, POINTERS
from toruscast.models.pretrained.network import Array, Weights
from training.examples import Examples, epoch
from training.stations import Station

TRUNK, SUMMARY, HEAD = 192, 128, 96
# More epochs, and dropout, gained nothing on stations that it had not seen.
EPOCHS, BATCH = 3, 512
LEARNING_RATE, DECAY = 3e-3, 0.05
# The turn is what is scored first.
RINGS_WEIGHT = 0.5


def train(stations: Sequence[Station], angle: int, epochs: int, seed: int) -> Weights:
    """The weights for phi (0) or theta (1). The same arguments give the same weights."""
    random, began = np.random.default_rng([seed, angle]), time.process_time()
    examples = epoch(stations, angle, random)
    some = examples.inputs[random.integers(len(examples.inputs), size=50_000)].astype(float)
    fixed = {"centre": some.mean(axis=0), "spread": some.std(axis=0) + 0.02}
    weights = _initial(examples.inputs.shape[1], random)
    steps = max(len(examples.inputs) // BATCH, 1)
    schedule = optax.warmup_cosine_decay_schedule(
        0, LEARNING_RATE, epochs * steps // 30, epochs * steps
    )
    optimiser = optax.chain(
        optax.clip_by_global_norm(1.0), optax.adamw(schedule, b2=0.99, weight_decay=DECAY)
    )

    @jax.jit
    def step(weights: Any, state: Any, batch: Any) -> tuple[Any, Any, Array]:
        loss, gradient = jax.value_and_grad(lambda each: _loss(each | fixed, *batch))(weights)
        changes, state = optimiser.update(gradient, state, weights)
        return optax.apply_updates(weights, changes), state, loss

    state = optimiser.init(weights)
    for done in range(1, epochs + 1):
        losses = []
        for batch in _batches(examples, steps, random):
            weights, state, loss = step(weights, state, batch)
            losses.append(loss)
        spent = time.process_time() - began
        print(
            f"{ANGLE_NAMES[angle]}: epoch {done}, loss {np.mean(losses):.4f}, {spent:.0f} s",
            flush=True,
        )
        examples = epoch(stations, angle, random) if done < epochs else examples
    return {name: np.asarray(each, np.float16) for name, each in (weights | fixed).items()}


def _batches(examples: Examples, steps: int, random: Generator) -> Iterator[tuple[Array, ...]]:
    for rows in np.resize(random.permutation(len(examples.inputs)), (steps, BATCH)):
        inputs, hours, turns = (column[rows] for column in examples)
        yield inputs, hours, network.lead_inputs(hours).astype(np.float32), turns


def _loss(weights: Weights, inputs: Array, hours: Array, lead: Array, turns: Array) -> Array:
    """The absolute error, scaled so that all leads count, and the log loss of its ring."""
    summary, shared = network.trunk(jnp, weights, inputs), inputs[:, : network.SHARED_COLUMNS]
    forecast, logits = network.head(jnp, weights, summary[:, None], shared[:, None], lead)
    errors = (jnp.nan_to_num(turns) - forecast + jnp.pi) % TURN - jnp.pi
    miss = jnp.sqrt(errors**2 + 0.02**2) / (0.2 * jnp.minimum(hours, 36) ** 0.4)
    ring = (jnp.abs(errors)[..., None] > RING_EDGES[1:-1]).sum(-1) + (errors > 0) * (
        len(RING_EDGES) - 1
    )
    surprise = optax.softmax_cross_entropy(logits, jax.nn.one_hot(ring, logits.shape[-1]))
    known = ~jnp.isnan(turns)
    return ((miss + RINGS_WEIGHT * surprise) * known).sum() / known.sum()


def _initial(inputs: int, random: Generator) -> dict[str, Array]:
    """It starts out as persistence."""
    lead = network.lead_inputs(np.ones(1)).shape[-1]
    layers = {
        "first": (inputs, TRUNK, 1),
        "second": (TRUNK, TRUNK, 1),
        "third": (TRUNK, TRUNK, 0.3),
        "summary": (TRUNK, SUMMARY, 1),
        "gain": (lead, SUMMARY, 0.3),
        "lead": (lead + CYCLES, SUMMARY, 1),
        "head": (SUMMARY, HEAD, 1),
        "pull": (HEAD, POINTERS + 6, 0),
        "rings": (HEAD, 2 * (len(RING_EDGES) - 1), 0.1),
    }
    weights = {}
    for name, (rows, columns, size) in layers.items():
        weights[name] = jnp.asarray(random.normal(0, size / rows**0.5, (rows, columns)))
        weights[f"{name}_bias"] = jnp.zeros(columns)
    return weights
