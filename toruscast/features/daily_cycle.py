"""The time of day, as in a sea breeze."""

from collections.abc import Iterator

from toruscast.features.feature_set import Group, Term, View
from toruscast.features.past import Past


def groups(view: View, past: Past) -> Iterator[Group]:
    clock, change = past.clock, past.direction(view.angle).daily_change
    terms = {
        "past_days": Term(change * view.fixed, (0.12, 0.06), (0.12, 0.04)),
        "cos_hour": Term(clock.real, 0.025, 0.06),
        "sin_hour": Term(clock.imag, 0.025, 0.06),
        "clockwise": Term(clock * view.fixed, 0.02, 0.035),
        "anticlockwise": Term(clock.conj() * view.fixed, 0.02, 0.035),
    }
    yield Group([view.has_history], terms, {})
