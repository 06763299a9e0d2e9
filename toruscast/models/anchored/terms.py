"""The terms h·e^(−i·x) that turn a forecast away from the present angle x.

Each is seen from x, so it is 1 where h points the same way. A real coefficient pulls the forecast
toward h, and an imaginary one swings it round. No term knows north or the hemisphere.
"""

from collections.abc import Set
from typing import Literal, NamedTuple

import numpy as np

from toruscast.circular.angles import Angles
from toruscast.circular.link import phasor
from toruscast.models.anchored.situation import Mask, Numbers, Situation, Trace

Input = Literal["other", "history", "wind_speed", "covariates"]
"""What a term can need besides its own present angle. `other` is the other angle."""
Columns = dict[str, Numbers]

PRESENT_TERMS = ("fixed", "axis", "other", "other*sector")


class Group(NamedTuple):
    """Columns that need the same inputs."""

    needs: frozenset[Input]
    terms: Columns
    conditions: Columns
    """What the width of an arc may follow. A condition and a term of one name are the same."""


class Evidence(NamedTuple):
    """All that one angle's forecasts can draw on."""

    groups: list[Group]
    has: dict[Input, Mask]
    """Which rows have each input."""

    def within(self, needs: Set[Input]) -> list[Group]:
        return [group for group in self.groups if group.needs <= needs]

    def rows_with(self, needs: Set[Input]) -> Mask:
        rows = np.ones_like(self.has["other"])
        for need in needs:
            rows &= self.has.get(need, False)
        return rows


def gather(x: Angles, situation: Situation | None, angle: int) -> Evidence:
    """The evidence for one angle, 0 for phi and 1 for theta. Plain pairs have no situation."""
    groups = _present(phasor(x[angle]), phasor(x[1 - angle]))
    has: dict[Input, Mask] = {"other": ~np.isnan(x[1 - angle])}
    if situation is None:
        return Evidence(groups, has)
    view = _View(situation, angle)
    shared = Group(
        frozenset({"other", "history"}), {"unsteady*other": view.unsteady * view.other}, {}
    )
    groups += [_own_history(view), shared]
    has["history"] = situation.has_history[angle]
    if situation.wind is not None and situation.daily_wind_change is not None:
        groups.append(_wind(view, situation.wind, situation.daily_wind_change))
        has["wind_speed"] = ~np.isnan(situation.wind.now)
    if situation.covariates:
        groups += [_covariate(view, *named) for named in situation.covariates.items()]
        has["covariates"] = ~np.isnan(sum(trace.now for trace in situation.covariates.values()))
    return Evidence(groups, has)


def present_terms(own: Numbers, other: Numbers) -> tuple[Numbers, ...]:
    """The `PRESENT_TERMS`, from the phasors of the two present angles."""
    fixed = own.conj()
    toward_other = other * fixed
    return fixed, fixed * fixed, toward_other, toward_other * fixed


def _present(own: Numbers, other: Numbers) -> list[Group]:
    fixed, axis, toward_other, sector = present_terms(own, other)
    return [
        Group(frozenset(), {"fixed": fixed, "axis": axis}, {"fixed": fixed}),
        Group(
            frozenset({"other"}),
            {"other": toward_other, "other*sector": sector},
            {"other": toward_other},
        ),
    ]


class _View:
    """A situation, seen from one of its two present angles."""

    def __init__(self, situation: Situation, angle: int) -> None:
        self.situation, self.angle = situation, angle
        own = situation.directions[angle]
        self.fixed = own.now.conj()
        self.other = situation.directions[1 - angle].now * self.fixed
        self.back = {hours: mean * self.fixed - 1 for hours, mean in own.means.items()}
        """The way back to the mean of each window."""
        self.scatter = {hours: _scatter(own.means[hours]) for hours in (3, 6, 24, 216)}
        self.unsteady = np.tanh(3 * self.scatter[6] - 0.7)


def _scatter(mean: Numbers) -> Numbers:
    """The angular deviation of the directions that have this mean phasor."""
    scatter: Numbers = np.sqrt(2.0001 - 2 * np.abs(mean))
    return scatter


def _own_history(view: _View) -> Group:
    fixed, back, clock = view.fixed, view.back, view.situation.clock
    terms = {f"mean_{hours}h": way for hours, way in back.items()}
    # The direction at the peak period jumps between swell and wind sea. A far jump mostly comes
    # back, and the third harmonic finds the nearest cluster where a mean falls between two.
    terms |= {f"jump_{hours}h": back[hours] * np.abs(back[hours]) for hours in (3, 6)}
    terms |= {
        "cluster_6h": 1j * (view.situation.cubes[view.angle] * fixed * fixed * fixed).imag,
        "unsteady*fixed": view.unsteady * fixed,
        "unsteady*mean_24h": view.unsteady * back[24],
        "past_days": view.situation.daily_changes[view.angle] * fixed,
        "cos_hour": clock.real,
        "sin_hour": clock.imag,
        "clockwise": clock * fixed,
        "anticlockwise": clock.conj() * fixed,
    }
    conditions = {f"scatter_{hours}h": np.log(size + 0.05) for hours, size in view.scatter.items()}
    conditions |= {f"distance_{hours}h": np.abs(back[hours]) for hours in (6, 216)}
    return Group(frozenset({"history"}), terms, conditions)


def _wind(view: _View, wind: Trace, daily_change: Numbers) -> Group:
    # The same change of the vector turns a light wind further than a strong one.
    speed = np.abs(wind.now)
    leverage = view.fixed * (1 / (speed + (0.3, 0.1)[view.angle]))
    light, strong = 1.25 / (speed + 0.25), np.tanh(2 * (speed - 1))
    clock = view.situation.clock
    terms = {
        f"wind_{hours}h": _capped((mean - wind.now) * leverage)
        for hours, mean in wind.means.items()
    }
    terms |= {
        "wind_past_days": _capped(daily_change * leverage),
        "light*fixed": (light - 1) * view.fixed,
        "light*clockwise": light * clock * view.fixed,
        "light*anticlockwise": light * clock.conj() * view.fixed,
        "speed": strong,
        "speed*other": strong * view.other,
        "speed*mean_6h": strong * view.back[6],
        "speed*mean_24h": strong * view.back[24],
    }
    conditions = {
        "log_speed": np.log(speed + 0.25),
        "speed": strong,
        "speed*other": terms["speed*other"],
        "wind_change_6h": np.log(np.abs(terms["wind_6h"]) + 0.1),
        "light": light,
    }
    return Group(frozenset({"other", "history", "wind_speed"}), terms, conditions)


def _capped(term: Numbers) -> Numbers:
    """In a near calm a term could take the link's sum through 0, where the forecast spins."""
    capped: Numbers = term * (1 / np.sqrt(1 + np.square(np.abs(term) / 2)))
    return capped


def _covariate(view: _View, name: str, values: Trace) -> Group:
    level, trend = np.tanh(values.now), np.tanh(6 * (values.now - values.means[6]))
    gates = {f"level({name})": level, f"trend({name})": trend}
    partners = {"": 1, "*fixed": view.fixed, "*other": view.other, "*mean_24h": view.back[24]}
    terms = {gate + key: gates[gate] * partners[key] for gate in gates for key in partners}
    return Group(frozenset({"other", "history", "covariates"}), terms, gates)
