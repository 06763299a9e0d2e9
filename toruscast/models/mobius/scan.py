"""Score a grid of curves over all η at once.

Given η the two responses are separate maps of τ. A map's score is the mean resultant length of its
residuals, whose direction is the best offset. That mean is the map's Fourier series times the
data's harmonics, so one matrix product scores the whole grid.
"""

from typing import NamedTuple

import numpy as np

from toruscast.circular.angles import TURN, Floats
from toruscast.circular.link import Phasors, Reals, phasor, turn
from toruscast.models.mobius.chart import Guesses
from toruscast.models.mobius.objective import SHARE, X_PHI, X_THETA, Y
from toruscast.models.optimiser import Mask, Members

MAX_ETA = 5.0
ETAS = np.linspace(-MAX_ETA, MAX_ETA, 101)

_HARMONICS = 20
# Each width with its number of pivots. Narrower swings are left to `spikes`.
_RINGS = {1.0: 1, 0.67: 8, 0.43: 16, 0.28: 24, 0.18: 32, 0.11: 48, 0.065: 64}
_PIVOTS = np.concatenate([np.arange(count) * (TURN / count) for count in _RINGS.values()])
_WIDTHS = -np.repeat(list(_RINGS), list(_RINGS.values()))
_SIDES = np.array([1.0, -1.0])[:, None, None]
# Rows in one pass, so that the powers of e^(iτ) stay in cache.
_ROWS = 128


def _fourier_series() -> Phasors:
    tau = np.arange(256)[:, None] * (TURN / 256)
    maps = phasor(turn(np.tan((tau - _PIVOTS) / 2) + 1j * _WIDTHS))
    return np.fft.fft(maps, axis=0, norm="forward")[: _HARMONICS + 1].astype(np.complex64)


_SERIES = _fourier_series()


class Profile(NamedTuple):
    """The best map of the grid for each side (plain or mirrored), angle and η."""

    score: Reals
    """Shape (side, angle, η). 1 is a perfect fit."""
    shapes: Floats
    """Its offset, pivot and width: shape (3, side, angle, η)."""


class Candidates(NamedTuple):
    """Curves worth descending from."""

    score: Reals
    """The two angles' scores, summed."""
    eta: Floats
    shapes: Floats
    """Offset, pivot and width: shape (3, curves, angle)."""

    def guesses(self, rows: Members | Mask, sample: int) -> Guesses:
        return Guesses.from_shapes(self.shapes[:, rows], self.eta[rows], sample)


def profile(columns: Reals) -> Profile:
    """Scan one sample."""
    # A mirrored map fits y as the plain one fits −y.
    targets = phasor(np.concatenate([-columns[Y], columns[Y]])) * columns[SHARE]
    harmonics = sum(
        _harmonics(columns[:, row : row + _ROWS], targets[:, row : row + _ROWS])
        for row in range(0, columns.shape[1], _ROWS)
    )
    resultants = np.transpose(harmonics).reshape(-1, _HARMONICS + 1) @ _SERIES
    cells = np.abs(resultants).argmax(axis=1)
    best = resultants[np.arange(len(cells)), cells].reshape(2, 2, -1)
    cells = cells.reshape(best.shape)
    shapes = np.array([-_SIDES * np.angle(best), _PIVOTS[cells], _SIDES * _WIDTHS[cells]])
    return Profile(np.abs(best), shapes)


def _harmonics(columns: Reals, targets: Phasors) -> Phasors:
    """Σ target·e^(ikτ), of shape (k, η, target)."""
    spin = phasor(ETAS.astype(np.float32)[:, None] * columns[X_PHI] - columns[X_THETA])
    powers = np.empty((_HARMONICS + 1, *spin.shape), np.complex64)
    powers[0] = 1
    for k in range(_HARMONICS):
        np.multiply(powers[k], spin, out=powers[k + 1])
    sums: Phasors = powers.reshape(-1, spin.shape[1]) @ targets.T
    return sums.reshape(_HARMONICS + 1, len(ETAS), -1)


def is_peak(score: Reals) -> Mask:
    """Which scores are at least their neighbours along the last axis."""
    peak = np.ones(score.shape, np.bool_)
    peak[..., 1:] = score[..., 1:] >= score[..., :-1]
    peak[..., :-1] &= score[..., :-1] >= score[..., 1:]
    return peak


def best_on_grid(scanned: Profile, count: int, slack: float) -> Candidates:
    """The best pairs of maps. A peak in η counts `slack` more, which spreads them over basins."""
    total = scanned.score[:, None, 0] + scanned.score[None, :, 1]
    order = np.argsort(total + slack * is_peak(total), axis=None)[: -count - 1 : -1]
    phi_side, theta_side, eta = np.unravel_index(order, total.shape)
    shapes = scanned.shapes[:, np.array([phi_side, theta_side]).T, [0, 1], eta[:, None]]
    return Candidates(total.ravel()[order], ETAS[eta], shapes)
