"""The two present directions: a prevailing direction, a channel, and a turn toward the other."""

from collections.abc import Iterator

from toruscast.features.feature_set import Group, Term, View
from toruscast.features.past import Numbers

PRESENT_TERMS = ("fixed", "axis", "other", "other*sector")


def present_terms(fixed: Numbers, other: Numbers) -> tuple[Numbers, ...]:
    """The `PRESENT_TERMS`, from north and the other direction as the anchor sees them."""
    return fixed, fixed * fixed, other, other * fixed


def groups(view: View) -> Iterator[Group]:
    fixed, axis, other, sector = present_terms(view.fixed, view.other)
    yield Group(
        [],
        {"fixed": Term(fixed, 0.2, 0.03, True), "axis": Term(axis, 0.05, 0.05, True)},
        {"fixed": fixed},
    )
    yield Group(
        [view.has_other],
        {"other": Term(other, 0.2, 0.03), "other*sector": Term(sector, 0.1, 0.02, True)},
        {"other": other},
    )
