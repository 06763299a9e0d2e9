"""What a group of features is given, and what it declares."""

from collections.abc import Mapping, Sequence, Set
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toruscast.circular.angles import Angles, Floats, Mask
from toruscast.circular.link import Phasors, phasor
from toruscast.features.past import Numbers, Past, by_window

Columns = dict[str, Numbers]
Needs = frozenset[str]
Size = float | tuple[float, float]

PRETRAINED = "pretrained"


class Term(NamedTuple):
    """A regressor, and how large its coefficient tends to be for each direction.

    The penalty is 1/size². A pair gives the real and imaginary parts their own sizes, and 0 leaves
    the term out. Sizes favour no sign, so they suit both hemispheres. They are rounded from those
    that forecast best over buoy and hindcast years, and validation scales them all.
    """

    values: Numbers
    phi: Size
    theta: Size
    is_local: bool = False
    """Whether it knows north or the clock, which the pretrained network does not."""

    def size(self, angle: int) -> Size:
        return self.theta if angle else self.phi


class Input(NamedTuple):
    """Something that a forecast may have to do without."""

    name: str
    present: Mask
    """Which rows have it."""
    must_prove_itself: bool = False
    """False for an input that helps at most stations, and so gets the benefit of the doubt."""


class Opinion(NamedTuple):
    """The pretrained network's forecasts of one direction, in radians."""

    turn: Floats
    """From the present value."""
    rings: Floats
    """Of its errors: see `toruscast.forecast.rings`."""
    expected_error: Floats


class Group(NamedTuple):
    """Features that need the same inputs."""

    inputs: Sequence[Input]
    terms: Mapping[str, Term]
    conditions: Mapping[str, Numbers]
    """What the width of an arc may follow. A condition and a term of one name are the same."""

    @property
    def needs(self) -> Needs:
        return frozenset(each.name for each in self.inputs)


class FeatureSet:
    """All that one direction's forecasts can draw on, with one value for each forecast."""

    def __init__(self, view: "View", groups: Sequence[Group]) -> None:
        self.anchor, self.past, self.opinion, self.groups = (
            view.own,
            view.past,
            view.opinion,
            groups,
        )
        self.inputs = {each.name: each for group in groups for each in group.inputs}
        self._every_row = np.ones(len(view.own), np.bool_)

    def terms(self, needs: Set[str], angle: int) -> dict[str, Term]:
        allowed = (group.terms.items() for group in self.groups if group.needs <= needs)
        return {name: term for terms in allowed for name, term in terms if term.size(angle)}

    def conditions(self, needs: Set[str]) -> Columns:
        allowed = (group.conditions.items() for group in self.groups if group.needs <= needs)
        return {name: column for conditions in allowed for name, column in conditions}

    def columns(self, needs: Set[str] | None = None) -> Columns:
        """Every term and condition, or those that these needs allow."""
        groups = [group for group in self.groups if needs is None or group.needs <= needs]
        terms = {name: term.values for group in groups for name, term in group.terms.items()}
        return terms | {name: c for group in groups for name, c in group.conditions.items()}

    def rows_with(self, needs: Set[str]) -> Mask:
        rows = self._every_row
        for name in needs:
            rows = rows & (name in self.inputs and self.inputs[name].present)
        return rows


def stack(columns: Columns, names: Sequence[str], rows: int) -> NDArray[np.complex128]:
    """Shape (names, rows). What is not known is 0, and so has no effect."""
    unknown = np.zeros(rows)
    listed = [columns.get(name, unknown) for name in names]
    matrix = np.array(listed, np.complex128).reshape(len(names), rows)
    matrix[np.isnan(matrix)] = 0
    return matrix


class View:
    """The inputs of some forecasts, seen from the direction that is forecast.

    `angle` is 0 for phi and 1 for theta.
    """

    def __init__(self, angle: int, given: Angles | Past, opinion: Opinion | None = None) -> None:
        self.angle, self.opinion = angle, opinion
        if isinstance(given, Past):
            self.past: Past | None = given
            self.own, other = given.present[angle], given.recent[1 - angle]
        else:
            self.past, self.own, other = None, given[angle], given[1 - angle]
        self.fixed: Phasors = phasor(self.own).conj()
        """North, and so what turns any phasor into this view."""
        self.other = phasor(other) * self.fixed
        self.has_other = Input("other", ~np.isnan(other))

    @cached_property
    def has_history(self) -> Input:
        assert self.past is not None
        return Input("history", self.past.direction(self.angle).has_history)

    @cached_property
    def back(self) -> dict[int, Numbers]:
        """The way back to this direction's mean over each window."""
        assert self.past is not None
        return by_window(self.past.direction(self.angle).all_means * self.fixed - 1)
