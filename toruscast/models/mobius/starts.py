"""Where the descents begin: the model's structure, the paper's random starts, and hops."""

import numpy as np

from toruscast.circular.angles import TURN, Floats
from toruscast.circular.link import Reals
from toruscast.models.mobius.chart import Guesses
from toruscast.models.mobius.objective import SHARE
from toruscast.models.mobius.scan import MAX_ETA, best_on_grid, profile
from toruscast.models.mobius.spikes import spikes
from toruscast.models.optimiser import Quadratic

_FROM_GRID = 8
_FROM_SPIKES = 16
# The score only resembles the loss. They can disagree by about this over √n.
_SLACK = 0.48
# A hop goes to where the loss would be this much higher, were it quadratic.
_HOP_RISE = 0.6
_HOP_DIRECTIONS = np.concatenate([np.eye(7), -np.eye(7)])


def structured(columns: Reals, sample: int) -> Guesses:
    """The most promising curves for one sample's columns."""
    slack = _SLACK * float(columns[SHARE, 0]) ** 0.5
    scanned = profile(columns)
    grid = best_on_grid(scanned, _FROM_GRID, slack)
    to_beat = float(grid.score.max()) - slack
    starts = [grid.guesses(grid.score > to_beat - 2 * slack, sample)]
    for angle in (0, 1):
        if narrow := spikes(columns, scanned, angle, to_beat):
            top = np.argsort(-narrow.score)[:_FROM_SPIKES]
            starts.append(narrow.guesses(top[narrow.score[top] > to_beat], sample))
    return Guesses.join(starts)


def papers_starts(count: int, seed: int, centres: Floats) -> Guesses:
    """The uniform starts of the paper's section 7, the same ones for each sample."""
    lower = np.array([0, -5, -5, -5, -5, 0, -MAX_ETA])
    upper = np.array([TURN, 5, 5, 5, 5, TURN, MAX_ETA])
    drawn = np.random.default_rng(seed).uniform(lower, upper, (count, 7))
    sample = np.repeat(np.arange(len(centres)), count)
    return Guesses.from_paper(np.tile(drawn, (len(centres), 1)), centres, sample)


def hops(minima: Guesses, there: Quadratic) -> Guesses:
    """Points all round each minimum, about equally far up its sides.

    The loss has a ridge wherever a residual passes π or two normals are at right angles, so a
    minimum often has a slightly lower one next door.
    """
    diagonal = np.einsum("bii->bi", there.curvature)[:, None]
    stiffness, axes = np.linalg.eigh(there.curvature + np.eye(7) * (1e-4 * diagonal + 1e-9))
    lengths = np.sqrt(2 * _HOP_RISE * there.value[:, None] / np.abs(stiffness))
    moves = _HOP_DIRECTIONS @ (axes * lengths[:, None]).mT
    around = minima.take(np.repeat(np.arange(len(moves)), len(_HOP_DIRECTIONS)))
    return around._replace(points=around.points + moves.reshape(-1, 7))
