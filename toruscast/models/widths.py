"""Learn how the size of an error follows the conditions."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from toruscast.circular.angles import Floats, Indices, Mask
from toruscast.data.thinning import rows_worth_fitting, spread_rows
from toruscast.features.feature_set import Columns, stack
from toruscast.features.leads import lead_conditions
from toruscast.forecast.distribution import widen
from toruscast.forecast.error_table import UNIFORM, ErrorTable
from toruscast.forecast.rings import clockwise_chance, unwarp
from toruscast.models.cross_validation import Folds
from toruscast.models.optimiser import Members, Quadratic, minimise
from toruscast.records import Number, Record

_PRIOR_SIZE = 0.5
_MIN_SAMPLE_SIZE = 50
_FEW_ROWS = 1000
_LEAD_GROUPS, _ROWS_A_GROUP = 4, 200
# Tables are worked out for this many steps from the shortest lead to the longest.
_STEPS = 32
# The network's own arcs count as much as this many independent errors at the station.
_NETWORK_ROWS = 20
_THE_NETWORK_S = UNIFORM.model_copy(update={"rows": 1000})
_TRIAL_LEVELS = (0.5, 0.8, 0.9, 0.95)


_Position = Annotated[Number, Field(ge=0, le=1)]
Coefficient = Annotated[Number, Field(ge=-1e9, le=1e9)]
ComplexByName = Annotated[dict[str, tuple[Coefficient, Coefficient]], Field(max_length=120)]


class Widths(Record):
    """Arcs. The table's tan(half-width/2) is multiplied by exp(offset + Re Σ γ·condition)."""

    table: ErrorTable
    """The held-out errors, brought to average conditions."""
    offset: Coefficient = 0.0
    conditions: ComplexByName = Field(default_factory=dict)
    """The real and imaginary part of γ, for each condition. With none, the width is fixed."""
    by_lead: Annotated[
        tuple[tuple[_Position, ErrorTable], ...], Field(max_length=_LEAD_GROUPS)
    ] = ()
    """Where leads share the fit, the tables at some of their rising positions.

    Errors change their shape as they grow, since none can pass half a turn.
    """

    def table_at(self, step: int) -> ErrorTable:
        """At a position of `step / _STEPS`."""
        if not self.by_lead:
            return self.table
        if step not in self._tables:
            positions, tables = zip(*self.by_lead, strict=True)
            shares = [np.interp(step / _STEPS, positions, each) for each in np.eye(len(tables))]
            self._tables[step] = _mixed(tables, shares)
        return self._tables[step]

    @cached_property
    def _tables(self) -> dict[int, ErrorTable]:
        return {}

    def log_factor(self, conditions: Columns, rows: int) -> Floats:
        slopes = np.array([complex(*slope) for slope in self.conditions.values()])
        sums = slopes @ stack(conditions, list(self.conditions), rows)
        return np.asarray(self.offset + sums.real)

    def at(self, position: float) -> "Widths":
        """For the one lead at this position."""
        of_lead = lead_conditions(np.array([position]))
        rest = {name: slope for name, slope in self.conditions.items() if name not in of_lead}
        offset = float(self.log_factor(dict(of_lead), 1)[0])
        return Widths(table=self.table_at(round(position * _STEPS)), offset=offset, conditions=rest)


def tables_by_lead(
    widths: Sequence[Widths | None], chosen: Indices, position: Floats
) -> tuple[list[ErrorTable | None], Indices]:
    """The tables of rows that follow the `chosen` widths at these positions, and which each has."""
    keys, table = np.unique(
        chosen * (_STEPS + 1) + np.rint(position * _STEPS).astype(np.intp), return_inverse=True
    )
    places = (divmod(key, _STEPS + 1) for key in keys.tolist())
    return [(each := widths[number]) and each.table_at(step) for number, step in places], table


def by_name(names: Sequence[str], values: NDArray[np.complex128]) -> dict[str, Any]:
    """Six decimals move a forecast by under a thousandth of a degree, and keep a model small."""
    parts = np.round(values, 6).view(np.float64).reshape(len(names), -1) if names else values
    return dict(zip(names, map(tuple, parts.tolist()), strict=True))


def fit_widths(
    errors: Floats,
    conditions: Columns,
    rows: Mask,
    folds: Folds,
    sample_size: float,
    defaults: Mapping[str, float] | None = None,
    rings: Floats | None = None,
) -> Widths:
    """Arcs from the signed held-out errors on these rows, fixed unless the conditions score better.

    `sample_size` is how many independent pairs all the rows are worth. `defaults` are slopes that
    hold until the errors say otherwise, for conditions that training rows may never have met.
    With the network's `rings`, the errors only correct those, and few errors do so little.
    """
    sample_size *= rows.mean()
    signed, clockwise = errors[rows], np.full(rows.sum(), 0.5)
    if rings is not None:
        signed, clockwise = unwarp(signed, rings[rows]), clockwise_chance(signed, rings[rows])
    errors, names = np.abs(signed), list(conditions)
    columns = stack(conditions, names, len(rows)).T[rows].conj()
    centres = columns.mean(axis=0)
    parts = np.ascontiguousarray(columns - centres).view(np.float64)
    default = np.array([(defaults or {}).get(name, 0) for name in names], complex).view(np.float64)
    slopes, log_factors = default, parts @ default
    table = ErrorTable.symmetric(widen(errors, -log_factors))
    if sample_size >= _MIN_SAMPLE_SIZE:
        varying = np.flatnonzero(parts.any(axis=0))
        some = spread_rows(len(errors), max(rows_worth_fitting(sample_size), _FEW_ROWS))
        training = np.vstack([folds.training, rows])[:, rows][:, some]
        fits = np.tile(default, (len(training), 1))
        fits[:, varying] = _regress(
            errors[some], parts[some][:, varying], default[varying], training, sample_size
        )
        held_out = np.vecdot(fits[folds.block[rows]], parts)
        fitted = ErrorTable.symmetric(widen(errors, -held_out))
        if _score(errors, fitted, held_out) < _score(errors, table, log_factors):
            slopes, log_factors = fits[-1], held_out
    normalised = widen(signed, -log_factors)

    def table_of(some: Mask) -> ErrorTable:
        own = ErrorTable.of(normalised[some], clockwise[some])
        share = 1 if rings is None else sample_size / (sample_size + _NETWORK_ROWS)
        return _mixed([own, _THE_NETWORK_S], [share, 1 - share]) if share < 1 else own

    position = conditions["lead"].real[rows] if "lead" in conditions else np.zeros(0)
    group = np.minimum(position * _LEAD_GROUPS, _LEAD_GROUPS - 1).astype(np.intp)
    groups = [group == number for number in np.flatnonzero(np.bincount(group) >= _ROWS_A_GROUP)]
    by_condition = by_name(names, slopes.view(np.complex128))
    return Widths(
        table=table_of(np.ones(len(signed), np.bool_)),
        by_lead=tuple((round(position[some].mean(), 4), table_of(some)) for some in groups),
        offset=round(-slopes @ centres.view(np.float64), 6) + 0.0,
        conditions={name: slope for name, slope in by_condition.items() if any(slope)},
    )


def _mixed(tables: Sequence[ErrorTable], shares: Sequence[float]) -> ErrorTable:
    """The weighted mean of their quantiles."""
    even = [0.5] * len(UNIFORM.quantiles)
    parts = np.array([(each.quantiles, each.clockwise or even) for each in tables])
    quantiles, clockwise = np.average(parts, 0, shares).round(3).tolist()
    rows = round(np.average([each.rows for each in tables], weights=shares))
    return ErrorTable(rows=rows, quantiles=tuple(quantiles), clockwise=tuple(clockwise))


def _regress(
    errors: Floats, columns: Floats, default: Floats, training: Mask, sample_size: float
) -> Floats:
    """The slopes of log tan(mean error/2), for each row of `training`, by exponential deviance."""
    errors = errors + 0.01 * errors.mean() + 1e-9
    design, by_default = np.column_stack([np.ones(len(errors)), columns]), columns @ default
    ridge = np.append(0, np.full(columns.shape[1], 1 / (sample_size * _PRIOR_SIZE**2)))
    shares = training / len(errors)

    def objective(parameters: Floats, members: Members) -> Quadratic:
        mean = 2 * np.arctan(np.exp((parameters @ design.T + by_default).clip(-30, 30)))
        ratio, growth = errors / mean, np.sin(mean) / mean
        curvature = (design.T * (shares[members] * growth**2)[:, None]) @ design
        return Quadratic(
            np.vecdot(shares[members], ratio - np.log(ratio) - 1) + parameters**2 @ ridge / 2,
            (shares[members] * (1 - ratio) * growth) @ design + ridge * parameters,
            curvature + np.diag(ridge),
        )

    starts = np.zeros((len(training), design.shape[1]))
    starts[:, 0] = np.log(np.tan(min(errors.mean(), 3) / 2))
    # Damping depends on the axes, so only a tight stop gives the same arcs for rotated data.
    fits = minimise(objective, starts, tolerance=1e-5, max_steps=30)
    return np.asarray(default + fits.parameters[:, 1:])


def _score(errors: Floats, table: ErrorTable, log_factors: Floats) -> float:
    """The quantile score, summed over a few levels. Lower is better."""
    total = 0.0
    for level in _TRIAL_LEVELS:
        excess = errors - widen(table.half_width(level), log_factors)
        total += np.maximum(level * excess, (level - 1) * excess).sum()
    return total
