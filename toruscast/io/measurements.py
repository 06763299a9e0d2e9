"""The measured columns of a table: its two directions and its covariates."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from toruscast.data.conventions import WAVE, WIND, Direction
from toruscast.errors import InputError
from toruscast.io import cells
from toruscast.io.assembly import Account
from toruscast.io.columns import COVARIATE_UNITS, Column, ColumnUse
from toruscast.io.headings import Heading
from toruscast.io.options import ReadOptions
from toruscast.io.plan import SeriesPlan
from toruscast.io.rows import Rows
from toruscast.records import PerAngle


def measurements(
    rows: Rows, plan: SeriesPlan, options: ReadOptions, account: Account
) -> tuple[list[Column], dict[str, Column], PerAngle[str]]:
    """The two angles in radians, the covariates, and the angles' labels."""
    covariates = _covariates(rows, plan.covariates, account)
    phi = angle_column(rows, plan.phi, options.phi_direction, options, account)
    if plan.phi.key == "mwd" and _has_ndbc_heights(plan, covariates):
        unmeasured = np.isnan(covariates["wave_height"].values)
        phi = phi.without((rows.numbers[plan.phi].values == 0) & unmeasured, "dead_sensor")
    if len(plan.wind) == 1:
        theta = angle_column(rows, plan.wind[0], options.theta_direction, options, account)
    else:
        theta, speed = _wind_from_components(rows, plan.wind, options)
        covariates = {"wind_speed": speed, **covariates}
    labels = PerAngle[str](phi=_label(plan.phi, WAVE), theta=_label(plan.wind[0], WIND))
    return [phi, theta], covariates, labels


def _has_ndbc_heights(plan: SeriesPlan, covariates: Mapping[str, Column]) -> bool:
    return "wave_height" in covariates and plan.covariates["wave_height"].key == "wvht"


def _label(heading: Heading, usual: str) -> str:
    if heading.key in ("phi", "theta"):
        return usual
    return {"phi": WAVE, "theta": WIND}.get(heading.role or "", usual)


def angle_column(
    rows: Rows, heading: Heading, declared: Direction | None, options: ReadOptions, account: Account
) -> Column:
    if declared and heading.direction not in (None, declared):
        account.notes.append(
            f'The file gives {heading.name} as "{heading.direction}", '
            f'but it was read as "{declared}", as asked.'
        )
    stated = cells.stated_units(heading)
    units = options.units or stated or "degrees"
    if stated not in (None, units):
        account.notes.append(
            f"The file gives {heading.name} in {stated}, but it was read in {units}, as asked."
        )
    return cells.angle(rows.numbers[heading], units, declared or heading.direction or "from")


def _covariates(rows: Rows, headings: Mapping[str, Heading], account: Account) -> dict[str, Column]:
    covariates = {}
    for name, heading in headings.items():
        if name not in COVARIATE_UNITS:
            covariates[name] = cells.other_covariate(rows.numbers[heading])
        elif cells.has_unknown_unit(heading, name):
            account.notes.append(
                f"{heading.name} was not read as {name}, since its unit {heading.remark!r} is "
                f"unknown; convert it to {COVARIATE_UNITS[name]}."
            )
        else:
            covariates[name] = cells.measurement(rows.numbers[heading], heading, name)
    return covariates


def _wind_from_components(
    rows: Rows, headings: Sequence[Heading], options: ReadOptions
) -> tuple[Column, Column]:
    """The direction and the speed. With u = 4 and v = 0 it blows east, and comes from 270°."""
    if options.theta_direction == "to":
        raise InputError(
            "theta_direction: the wind is given as u and v, which leave no doubt; leave it out."
        )
    u, v = (
        cells.measurement(rows.numbers[heading], heading, "wind_speed", signed=True)
        for heading in headings
    )
    speed = Column(
        np.hypot(u.values, v.values),
        np.where(np.isnan(u.values), u.reasons, v.reasons),
        ColumnUse(name=f"{u.use.name}, {v.use.name}", units=u.use.units),
    )
    bearing = replace(speed, values=np.arctan2(-u.values, -v.values)).in_radians("radians", "from")
    use = ColumnUse(name=speed.use.name, units=u.use.units, direction="from")
    return replace(bearing, use=use).without(speed.values == 0, "calm"), speed
