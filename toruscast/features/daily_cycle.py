"""The time of day, as in a sea breeze."""

from collections.abc import Iterator

from toruscast.circular.link import Phasors
from toruscast.features.feature_set import Group, Term, View
from toruscast.features.past import Past


def clocks(past: Past) -> dict[str, tuple[Phasors, float]]:
    """The time of issue and the valid time, by their terms' prefix, with a share of their sizes.

    At one lead the second says nothing new.
    """
    return {"": (past.clock, 1), "valid_": (past.valid_clock, float(bool(past.settings.leads)))}


def groups(view: View, past: Past) -> Iterator[Group]:
    change = past.direction(view.angle).daily_change
    terms = {"past_days": Term(change * view.fixed, (0.12, 0.06), (0.12, 0.04))}
    for prefix, (clock, share) in clocks(past).items():
        steady, turning = (0.025 * share, 0.06 * share), (0.02 * share, 0.035 * share)
        terms |= {
            f"{prefix}cos_hour": Term(clock.real, *steady, True),
            f"{prefix}sin_hour": Term(clock.imag, *steady, True),
            f"{prefix}clockwise": Term(clock * view.fixed, *turning, True),
            f"{prefix}anticlockwise": Term(clock.conj() * view.fixed, *turning, True),
        }
    yield Group([view.has_history], terms, {})
