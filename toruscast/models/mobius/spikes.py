"""Find the optima next to |β₁| = 1 or |γ₁| = 1, which are too narrow for any grid.

There the prediction is constant, but for a quick swing through a whole turn. For a concentrated
response the lowest loss often comes from passing that swing through a few outliers. It meets a row
that lies r from the constant where τ = pivot + width·2·cot(r/2). That is linear in the pivot, the
width and η, so each one, two or three of the worst outliers give a curve.
"""

from itertools import combinations

import numpy as np

from toruscast.circular.angles import Floats, difference
from toruscast.circular.link import Phasors, Reals, phasor
from toruscast.models.mobius.objective import SHARE, X_PHI, X_THETA, Y
from toruscast.models.mobius.scan import ETAS, Candidates, Profile, is_peak

_OUTLIERS = 12
# Every one, two or three of them, with the last one repeated to fill three places.
_TRIPLES = np.array(
    [
        (*rows, rows[-1], rows[-1])[:3]
        for k in (1, 2, 3)
        for rows in combinations(range(_OUTLIERS), k)
    ]
).T
_DISTINCT = np.diff(_TRIPLES, axis=0, prepend=-1) > 0
_PEAKS = 3
_SCORED = 200
_WIDEST = 0.12
# Fewer than three leave unknowns free. These weights settle them on a nearby η and a narrow swing.
_ETA_RIDGE, _WIDTH_RIDGE, _USUAL_WIDTH = 1e-5, 1e-3, 5e-4


def spikes(columns: Reals, scanned: Profile, angle: int, to_beat: float) -> Candidates | None:
    """Curves with a narrow swing in one angle. None where they could not score `to_beat`."""
    target = phasor(-columns[Y][angle]) * columns[SHARE]
    constant, other_score = target.sum(), scanned.score[:, 1 - angle].max(axis=0)
    # A row that the swing meets adds at most twice its share, and it rarely meets over six.
    if abs(constant) + 12 * columns[SHARE, 0] + other_score.max() < to_beat:
        return None

    residual = difference(columns[Y][angle], -np.angle(constant))
    worst = np.resize(np.argsort(-np.abs(residual) * columns[SHARE]), _OUTLIERS)
    near = ETAS[np.argsort(other_score + is_peak(other_score))[-_PEAKS:]]
    eta, pivot, width = _through_triples(columns[:2, worst].astype(float), residual[worst], near)
    gain = ((1 - np.cos(residual[worst]))[_TRIPLES] * _DISTINCT).sum(axis=0) * columns[SHARE, 0]
    hope = np.interp(eta, ETAS, other_score, -np.inf, -np.inf) + gain - np.abs(width)
    hope = np.where(np.abs(width) < _WIDEST, hope, -np.inf).ravel()
    kept = np.argpartition(-hope, _SCORED)[:_SCORED]
    kept = kept[np.isfinite(hope[kept])]
    eta, pivot, width = eta.ravel()[kept], pivot.ravel()[kept], width.ravel()[kept]

    resultant = _resultants(columns, target, np.array([eta, pivot, width], np.float32))
    cell = np.rint(np.interp(eta, ETAS, np.arange(len(ETAS)))).astype(np.intp)
    side = scanned.score[:, 1 - angle, cell].argmax(axis=0)
    shapes = np.empty((3, len(kept), 2))
    shapes[..., angle] = -np.angle(resultant), pivot, width
    shapes[..., 1 - angle] = scanned.shapes[:, side, 1 - angle, cell]
    return Candidates(np.abs(resultant) + np.interp(eta, ETAS, other_score), eta, shapes)


def _through_triples(x: Floats, residual: Floats, near: Floats) -> tuple[Floats, Floats, Floats]:
    """The η, pivot and width that meet each triple, with τ wrapped as at each η in `near`."""
    tau = (near[:, None] * x[X_PHI] - x[X_THETA])[:, _TRIPLES]
    phi, reach = x[X_PHI, _TRIPLES], (2 / np.tan(residual.astype(float) / 2 + 1e-6))[_TRIPLES]
    # Differences from the first row drop the pivot: width·by_width + change·by_eta = gap.
    gap, by_eta, by_width = (
        difference(tau[:, 1:], tau[:, :1]),
        phi[0] - phi[1:],
        reach[1:] - reach[0],
    )
    eta_eta = (by_eta * by_eta).sum(axis=0) + _ETA_RIDGE
    width_width = (by_width * by_width).sum(axis=0) + _WIDTH_RIDGE
    cross = (by_eta * by_width).sum(axis=0)
    eta_gap = (by_eta * gap).sum(axis=1)
    width_gap = (by_width * gap).sum(axis=1) + _WIDTH_RIDGE * _USUAL_WIDTH
    determinant = np.maximum(eta_eta * width_width - cross * cross, _ETA_RIDGE * _WIDTH_RIDGE)
    change = (width_width * eta_gap - cross * width_gap) / determinant
    width = (eta_eta * width_gap - cross * eta_gap) / determinant
    return near[:, None] + change, tau[:, 0] + change * phi[0] - width * reach[0], width


def _resultants(columns: Reals, target: Phasors, curves: Reals) -> Phasors:
    """Σ target·e^(i·prediction) for each curve. The prediction's phasor is w²/|w|²."""
    eta, pivot, width = curves[..., None]
    half = (eta * columns[X_PHI] - columns[X_THETA] - pivot) * 0.5
    real, imag = np.sin(half), np.cos(half) * width
    scaled = 2 * real / (real * real + imag * imag + 1e-20)
    resultant: Phasors = (real * scaled - 1) @ target + 1j * ((imag * scaled) @ target)
    return resultant
