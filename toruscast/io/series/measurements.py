"""The measured columns of a table: its directions and its covariates."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from toruscast.circular.angles import Floats, Units
from toruscast.data.conventions import COMING_FROM, WAVE, WIND, Direction, resolve_directions
from toruscast.data.names import is_direction_name, may_be_direction
from toruscast.errors import InputError
from toruscast.io.assembly import Account
from toruscast.io.columns import COVARIATE_UNITS, LARGEST_ANGLE, Column, ColumnUse, is_nines
from toruscast.io.series.precedent import Request
from toruscast.io.series.rows import Rows
from toruscast.io.series.selection import COMPONENTS, Selection
from toruscast.io.tables import cells
from toruscast.io.tables.facts import unit_in_title
from toruscast.io.tables.flags import flagged_rows, flags_of
from toruscast.io.tables.headings import ANGLE_ROLES, Heading
from toruscast.io.tables.table import Table
from toruscast.io.tables.units import Unit, is_no_angle, is_unclear, stated_unit

_CALM_CODE = re.compile(r"(\d+) ?= ?calm")
_MAGNETIC = re.compile(r"(?<!not )\bmag(netic)?\b|(°|\bdeg(rees?)?)[ _]?m(ag(netic)?)?\b")
# The largest code, the rows that it takes to tell it from a steady direction, and its name.
_CODES = ((16, 12, "sectors"), (36, 48, "tens of degrees"))
_STUCK_ROWS = 12
_STRAY_SHARE = 0.05


@dataclass(frozen=True)
class Measurements:
    """Turns the numbers of a table's rows into values, by what the file and the user state."""

    table: Table
    rows: Rows
    request: Request
    account: Account
    timed: bool

    def columns(self, selection: Selection) -> dict[str, Column]:
        """Phi and theta in radians, and the covariates. A lone u or v keeps its own name."""
        columns = {}
        for role, heading in selection.angles.items():
            if role not in COMPONENTS:
                columns[role] = self.angle(heading, role)
            elif self.request.options.theta_direction == "to":
                raise InputError(
                    "theta_direction: the wind is given as u and v, which leave no doubt; "
                    "leave it out."
                )
            elif component := self._measurement(heading, role, "wind_speed"):
                columns[role] = component
        for name, heading in selection.covariates.items():
            if name not in COVARIATE_UNITS:
                columns[name] = self._further(name, heading)
            elif covariate := self._measurement(heading, name, name):
                columns[name] = covariate
        waves, heights = selection.angles.get("phi"), selection.covariates.get("wave_height")
        if (
            waves
            and heights
            and (waves.key, heights.key) == ("mwd", "wvht")
            and "wave_height" in columns
        ):
            dead = (self.rows.numbers[waves].values == 0) & np.isnan(columns["wave_height"].values)
            columns["phi"] = columns["phi"].without(dead, "dead_sensor")
        return with_wind_from_components(columns)

    def angle(self, heading: Heading, role: str) -> Column:
        if is_no_angle(heading.remark):
            raise InputError(
                f"{role}: {heading.name} is in {heading.remark!r}, which is no angle; "
                f"set {role} to a column of directions."
            )
        if _MAGNETIC.search(heading.remark.casefold()):
            self.account.notes.append(
                f"{heading.name} is measured from magnetic north, and so will its forecasts be. "
                "Add the declination before using it beside true directions."
            )
        column = self._trusted(heading)
        unit = self._angle_unit(column, heading, role)
        units: Units = "radians" if unit.name.endswith("radians") else "degrees"
        if calm := _CALM_CODE.search(heading.remark.casefold()):
            column = column.without(column.values == int(calm[1]), "calm")
        if unit.factor == 10 and heading.role == "theta":  # WMO's code: north is 36.
            column = column.without(column.values == 0, "calm")
        column = _scaled(column, unit.factor)
        angle = cells.angle(column, units, self._direction(heading, role), self._negatives(heading))
        if self._is_stuck_at_zero(column, role):
            angle = angle.without(column.values == 0, "dead_sensor")
        if self.table.export and unit.name == heading.remark:
            return replace(angle, like_radians=None)
        if unit.name == units:
            return angle
        return replace(angle, use=angle.use.model_copy(update={"units": unit.name}))

    def _further(self, name: str, heading: Heading) -> Column:
        """A covariate that the user asked for. A direction keeps the values that it was given."""
        column, stated = self._trusted(heading), stated_unit(heading.remark, "angle")
        if self.table.export:
            use = ColumnUse(name=name, units=heading.remark or None)
            return replace(cells.bounded(column), use=use)
        is_named = heading.role in ANGLE_ROLES or is_direction_name(name)
        if is_no_angle(heading.remark) or not (is_named or (stated and may_be_direction(name))):
            return cells.other_covariate(column)
        earlier = self.request.earlier.covariates.get(name)
        given = (
            (stated and stated.name) or self.request.options.units or (earlier and earlier.units)
        )
        units: Units = "radians" if given and given.endswith("radians") else "degrees"
        column = _scaled(column, stated.factor if stated else 1)
        angle = cells.angle(column, units, "from", self._negatives(heading))
        values = np.where(np.isnan(angle.values), np.nan, column.values)
        return Column(values, angle.reasons, ColumnUse(name=heading.name, units=units))

    def _trusted(self, heading: Heading) -> Column:
        """Without the values that the file itself disowns."""
        column = self.rows.numbers[heading]
        if (filler := self.table.facts.filler) is not None:
            column = column.without(column.values == filler, "filler")
        for flag in flags_of(heading, self.table.flags):
            good = self.request.options.good_flags
            if good is None and not flag.flag_meanings:
                good = self.request.earlier.options.good_flags
            bad, note = flagged_rows(self.rows.cells[flag.position], flag, good)
            column = column.without(bad, "flagged")
            if note and note not in self.account.notes:
                self.account.notes.append(note)
        if heading.valid_range:
            low, high = heading.valid_range
            slack = 1e-6 * np.abs(column.values)  # For bounds in single precision.
            outside = (column.values + slack < low) | (column.values - slack > high)
            column = column.without(outside, "out_of_range")
        return column

    def _angle_unit(self, column: Column, heading: Heading, role: str) -> Unit:
        stated, asked = stated_unit(heading.remark, "angle"), self.request.options.units
        if stated and stated.factor == 10 and _exceeds_tens(column):
            self.account.notes.append(
                f"{heading.name} goes past 36, so it was read in degrees, and not in tens of them."
            )
            stated = Unit("degrees", 1)
        if stated and asked and not stated.name.endswith(asked):
            self.account.notes.append(
                f"The file gives {heading.name} in {stated.name}, but it was read in {asked}, "
                "as asked."
            )
        elif stated:
            return stated
        if asked:
            return Unit(asked, 1)
        earlier = self.request.earlier
        if use := earlier.use_of(role, heading):
            return stated_unit(use.units or "", "angle") or Unit("degrees", 1)
        if is_unclear(heading.remark):
            raise InputError(
                f"units: {heading.name} is given in {heading.remark!r}; convert it to degrees, "
                'or, if that is what it holds, set units to "degrees".'
            )
        if any(use.units == "radians" for use in earlier.columns.values()):
            real = column.values[~is_nines(column.values)]
            if not (np.abs(real) > LARGEST_ANGLE["radians"]).any():
                return Unit("radians", 1)
        if not self.table.from_program:
            _refuse_codes(column, role)
        self.account.assumed.add("units")
        return Unit("degrees", 1)

    def _direction(self, heading: Heading, role: str) -> Direction:
        name = role.rpartition("_")[2]
        declared: Direction | None = getattr(self.request.options, f"{name}_direction")
        if declared and heading.direction not in (None, declared):
            self.account.notes.append(
                f'The file gives {heading.name} as "{heading.direction}", '
                f'but it was read as "{declared}", as asked.'
            )
        earlier = self.request.earlier
        if not declared and role in earlier.columns and earlier.columns[role].direction == "to":
            # What a user once overruled in this column, the file cannot settle.
            overruled = earlier.use_of(role, heading) and heading.direction == "from"
            stated = None if overruled else heading.direction
            resolve_directions(stated, stated, COMING_FROM.model_copy(update={name: "to"}))
        if not (declared or heading.direction or role in earlier.columns):
            self.account.assumed.add(f"{name}_direction")
        return declared or heading.direction or "from"

    def _negatives(self, heading: Heading) -> cells.Negatives:
        if self.table.from_program:
            return "real"
        is_marine = heading.role in ("phi", "theta") and heading.key != heading.role
        return "unusual" if self.timed or is_marine else "usual"

    def _is_stuck_at_zero(self, column: Column, role: str) -> bool:
        """A column that was found by its name alone, and holds nothing but zeros, is not north."""
        if not self.timed or self.table.from_program or self.request.options.given(role):
            return False
        if self.request.earlier.columns or self.request.runs:
            return False
        zeros = np.count_nonzero(column.values == 0)
        return bool(zeros >= _STUCK_ROWS and zeros == np.count_nonzero(~np.isnan(column.values)))

    def _measurement(self, heading: Heading, role: str, quantity: str) -> Column | None:
        column = self._trusted(heading)
        use = self.request.earlier.use_of(role, heading)
        remark = heading.remark
        if not heading.unit_words:
            remark = unit_in_title(self.table.facts.title, quantity) or (use and use.units) or ""
        if quantity == "pressure" and not heading.unit_words and remark in ("", "Pa", "hPa"):
            remark = "Pa" if _mostly_over(column.values, 50_000) else "hPa"
        if unit := stated_unit(remark or COVARIATE_UNITS[quantity], quantity):
            return cells.measurement(column, unit, quantity, signed=role in COMPONENTS)
        self.account.notes.append(
            f"{heading.name} was not read as {role}, since its unit {heading.remark!r} is "
            f"unknown; convert it to {COVARIATE_UNITS[quantity]}."
        )
        return None


def _scaled(column: Column, factor: float) -> Column:
    if factor == 1:
        return column
    column = column.without(is_nines(column.values) & (factor > 1), "filler")
    return replace(column, values=column.values * factor)


def _mostly_over(values: Floats, level: float) -> bool:
    if not (values > level).any():
        return False
    real = values[~is_nines(values) & ~np.isnan(values)]
    return 2 * int(np.count_nonzero(real > level)) > len(real)


def _exceeds_tens(column: Column) -> bool:
    """`10 deg` may also be the step that a direction is rounded to."""
    values = column.values[~is_nines(column.values) & (column.values <= 360)]
    return bool(np.count_nonzero(values > 36) > _STRAY_SHARE * len(values))


def _refuse_codes(column: Column, role: str) -> None:
    """Directions that are numbered, as sectors are, would pass for degrees near north."""
    if ((column.values > _CODES[-1][0]) & (column.values < 99)).any():
        return
    values = column.values[~np.isnan(column.values) & ~is_nines(column.values)]
    for largest, rows, name in _CODES:
        if len(values) < rows or values.max() > largest:
            continue
        if np.isin(values, range(largest + 1)).all() and values.min() < values.max():
            raise InputError(
                f"{role}: {column.use.name} holds only whole numbers from 0 to {largest}, which "
                f"look like {name}; convert them to degrees, or, if that is what they are, "
                'set units to "degrees".'
            )


def labels_of(angles: Mapping[str, Heading]) -> tuple[str, str]:
    """What the angles are called, where a user has put the wind in phi or the waves in theta."""
    usual = {"phi": WAVE, "theta": WIND}
    held = {name: c.role for name, c in angles.items() if c.role in usual and c.key not in usual}
    return usual[held.get("phi") or "phi"], usual[held.get("theta") or "theta"]


def with_wind_from_components(columns: Mapping[str, Column]) -> dict[str, Column]:
    """With u = 4 and v = 0 the wind blows east, and comes from 270° at 4 m/s."""
    if not columns.keys() >= set(COMPONENTS):
        return dict(columns)
    u, v = (columns[role] for role in COMPONENTS)
    speed = Column(
        np.hypot(u.values, v.values),
        np.where(np.isnan(u.values), u.reasons, v.reasons),
        ColumnUse(name=f"{u.use.name}, {v.use.name}", units=u.use.units),
    )
    bearing = replace(speed, values=np.arctan2(-u.values, -v.values)).in_radians("radians", "from")
    use = ColumnUse(name=speed.use.name, units=u.use.units, direction="from")
    theta = replace(bearing, use=use).without(speed.values == 0, "calm")
    others = {name: column for name, column in columns.items() if name not in COMPONENTS}
    return {"theta": theta, "wind_speed": speed, **others}
