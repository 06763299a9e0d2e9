"""How a fit that many leads share tells them apart.

A lead has a position from 0 to 1, by its logarithm. A coefficient has a value at each of a few
evenly spaced positions, its knots, and runs straight from one to the next. So the track is smooth,
and a fit of one lead is the case of one knot.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from toruscast.circular.angles import Floats
from toruscast.features.feature_set import Group, Term, View
from toruscast.features.input_settings import LeadRange
from toruscast.features.past import Past

RULE_KNOTS, BLEND_KNOTS = 2, 4
"""The network leaves the rules little to learn of the lead, but trust in a run grows fast."""

# Errors grow about as this power of the lead.
_GROWTH = 0.4


def knot_shares(position: Floats, knots: int) -> Floats:
    """How much each knot counts at each position. Shape (knots, positions)."""
    shares: Floats = 1 - np.abs(position * (knots - 1) - np.arange(knots)[:, None])
    return shares.clip(min=0)


def term_shares(position: Floats, leads: LeadRange | None) -> Floats:
    """The same for a rule's terms, whose effect sets out from 0 with the lead and then levels off.

    Without that, what the long leads learn would swamp the small turns of the first hour.
    """
    if leads is None:
        return np.ones((1, len(position)))
    growth = 2 / (1 + np.exp(leads.log_ratio * (0.5 - position)))
    return np.asarray(knot_shares(position, RULE_KNOTS) * growth)


def at_position(by_knot: Sequence[float], position: float) -> float:
    place = position * (len(by_knot) - 1)
    return sum(value * max(1 - abs(place - knot), 0) for knot, value in enumerate(by_knot))


def row_weights(past: Past | None, rows: int) -> Floats:
    """What each row counts in a loss, so that the small errors of short leads matter as much."""
    weights = 1 / np.sqrt(past.ramp) if past else np.ones(rows)
    return np.asarray(weights / weights.mean())


def lead_conditions(position: Floats) -> dict[str, Floats]:
    return {"lead": position, "lead^2": np.square(2 * position - 1)}


def widening(past: Past) -> dict[str, float]:
    """How arcs that know nothing of the lead open along it, until the errors say otherwise."""
    leads = past.settings.leads
    return {"lead": _GROWTH * leads.log_ratio} if leads else {}


def groups(view: View, past: Past) -> Iterator[Group]:
    shared = past.settings.leads is not None
    # The offset grows in step with the lead, so a term carries a turn that levels off.
    size = (1e-3, 0.05) if shared else 0
    yield Group([view.has_history], {"steady_turn": Term(np.ones(len(view.own)), size, size)}, {})
    if shared:
        yield Group([], {}, lead_conditions(past.position))
