"""The direction's own last hours and days: a return to their mean, or a turn that carries on."""

from collections.abc import Iterator

import numpy as np

from toruscast.features.feature_set import Group, Term, View
from toruscast.features.past import Numbers, Past, by_window


def groups(view: View, past: Past) -> Iterator[Group]:
    fixed, back = view.fixed, view.back
    scatter = _scatter(past.direction(view.angle).all_means)
    log_scatter = by_window(np.log(scatter + 0.05))
    unsteady = np.tanh(3 * by_window(scatter)[6] - 0.7)
    terms = {
        "mean_2h": Term(back[2], (1.0, 0.06), 0.12),
        "mean_3h": Term(back[3], (0.3, 0.06), 0),
        "mean_6h": Term(back[6], (0.1, 0.05), (0.05, 0.1)),
        "mean_12h": Term(back[12], 0, 0.09),
        "mean_24h": Term(back[24], (0.08, 0.03), (0.08, 0.04)),
        "mean_216h": Term(back[216], 0, (0.08, 0.035)),
        # The direction at the peak period jumps between swell and wind sea, and mostly comes back.
        "jump_3h": Term(back[3] * np.abs(back[3]), (0.35, 0.06), 0.2),
        "jump_6h": Term(back[6] * np.abs(back[6]), (0.3, 0.04), 0),
        "unsteady*fixed": Term(unsteady * fixed, 0.2, 0, True),
        "unsteady*mean_24h": Term(unsteady * back[24], 0, (0.14, 0.06)),
    }
    if view.angle == 0:
        terms["cluster_6h"] = Term(_toward_cluster(view, past), 0.2, 0)
    conditions = {f"scatter_{hours}h": log_scatter[hours] for hours in (3, 6, 24, 216)}
    conditions |= {f"distance_{hours}h": np.abs(back[hours]) for hours in (6, 216)}
    yield Group([view.has_history], terms, conditions)
    yield Group(
        [view.has_other, view.has_history],
        {"unsteady*other": Term(unsteady * view.other, 0.12, 0)},
        {},
    )


def _scatter(mean: Numbers) -> Numbers:
    """The angular deviation of the directions that have this mean phasor."""
    scatter: Numbers = np.sqrt(2.0001 - 2 * np.abs(mean))
    return scatter


def _toward_cluster(view: View, past: Past) -> Numbers:
    """The third harmonic finds the nearest cluster, where a mean falls between two."""
    unit = past.direction(view.angle).values
    tripled = past.trace_of(unit * unit * unit)
    toward: Numbers = 1j * (tripled.mean(6) * view.fixed * view.fixed * view.fixed).imag
    return toward
