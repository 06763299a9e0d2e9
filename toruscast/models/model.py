"""What every fitted model is and does."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Annotated, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from toruscast.circular.angles import ANGLE_NAMES, Angles, Floats, wrap
from toruscast.data.conventions import Described
from toruscast.data.observations import Series, Times
from toruscast.errors import InputError
from toruscast.forecast.arcs import ErrorTable
from toruscast.models.cross_validation import Validation
from toruscast.models.options import FitOptions, ModelName
from toruscast.models.training import Training
from toruscast.records import Integer, Number, PerAngle

HISTORY = timedelta(days=10)
"""Rows older than this before a row do not change its forecast."""


@dataclass(frozen=True, eq=False)
class Forecast:
    """One forecast for each row given, in radians."""

    angles: Angles
    """NaN where there is no forecast."""
    arcs: Angles | None
    """Half-widths of the arcs that hold the outcome with probability `level`."""
    level: float
    time: Times | None = None
    valid_time: Times | None = None
    missing: Mapping[str, int] = field(default_factory=dict)
    """What the model wanted and did not get, and on how many rows."""


class RowForecasts(NamedTuple):
    """Forecasts of shape (2, rows), before the rows that lack an angle are dealt with."""

    angles: Floats
    arcs: Floats
    """Meaningless for a model with no validation."""
    missing: Mapping[str, int]
    """Counted on the rows with both angles."""


class Model(Described):
    """A fitted model: a frozen record that predicts.

    It works in radians, "coming from". Its labels and directions say how its data was given.
    """

    format_version: Literal[1] = 1
    model: ModelName
    n: Annotated[Integer, Field(ge=0, lt=2**53)]
    """The number of pairs fitted."""
    loss: Annotated[Number, Field(ge=0)] | None = None
    """The loss at the fit. None for a model made from given parameters."""
    options: FitOptions
    """The settings of the fit, with the model and the loss filled in."""
    validation: Validation | None = None
    """Held-out errors. None where there were too few rows to hold any out."""

    @abstractmethod
    def respond(self, x: Angles) -> Angles:
        """The response to these predictors alone, in [0, 2π). NaN where either is NaN."""

    def predict(
        self,
        data: Angles | Series,
        *,
        level: float = 0.9,
        partial: bool = False,
        start: np.datetime64 | None = None,
    ) -> Forecast:
        """Forecast from each row, using that row and earlier ones only.

        A row that lacks an angle gives NaN; with `partial`, the angle that it has is still
        forecast. Rows of a series before `start` serve only as history.
        """
        if not 0 < level < 1:
            raise InputError(f"level: {level} is no probability; give one such as 0.9.")
        if not isinstance(data, Series):
            issue = self._issue(data, level, partial)
            return self._forecast(issue, data, level, partial, None)
        if start is not None:
            data = data.between(start - np.timedelta64(HISTORY, "s"), None)
        rows = np.arange(0 if start is None else data.time.searchsorted(start), len(data))
        issue = self._issue_series(data, rows, level, partial)
        return self._forecast(issue, data.angles.take(rows), level, partial, data.time[rows])

    def predict_newest(self, series: Series, *, level: float = 0.9) -> Forecast:
        """The forecast from the last row, of whichever angles it has."""
        start = series.time[-1] if len(series) else None
        return self.predict(series, level=level, partial=True, start=start)

    def arcs_at(self, series: Series, rows: NDArray[np.intp], levels: Sequence[float]) -> Floats:
        """The half-widths of these complete rows at several levels. Shape (2, levels, rows)."""
        arcs = [self._issue_series(series, rows, level, partial=False).arcs for level in levels]
        return np.stack(arcs, axis=1)

    def fitted(self, training: Training) -> Angles:
        """In-sample predictions for `training.pairs`."""
        return self.respond(training.pairs.x)

    def to_json(self) -> str:
        """All that `load_model` needs to give the same predictions."""
        return self.model_dump_json()

    def _issue(self, x: Angles, level: float, partial: bool) -> RowForecasts:
        """`respond` with arcs of fixed width, and persistence for an angle that is alone."""
        angles = np.array(self.respond(x))
        alone = np.isnan(angles) if partial else None
        if alone is not None:
            angles[alone] = wrap(x)[alone]
        arcs = np.empty_like(angles)
        if self.validation is not None:
            arcs[:] = _half_widths(self.validation.error_table, level)
            if alone is not None:
                np.copyto(arcs, _half_widths(self.validation.persistence_table, level), where=alone)
        return RowForecasts(angles, arcs, {})

    def _issue_series(
        self, series: Series, rows: NDArray[np.intp], level: float, partial: bool
    ) -> RowForecasts:
        return self._issue(series.angles.take(rows), level, partial)

    def _forecast(
        self, issue: RowForecasts, x: Angles, level: float, partial: bool, time: Times | None
    ) -> Forecast:
        angles, arcs, missing = issue
        absent = np.isnan(x)
        if np.count_nonzero(absent):
            counts = zip(ANGLE_NAMES, absent.sum(axis=1).tolist(), strict=True)
            missing = {name: count for name, count in counts if count} | dict(missing)
            void = absent if partial else absent.any(axis=0)
            angles, arcs = np.where(void, np.nan, (angles, arcs))
        lead = self.options.lead
        return Forecast(
            Angles(angles[0], angles[1]),
            None if self.validation is None else Angles(arcs[0], arcs[1]),
            level,
            time,
            None if time is None or lead is None else time + np.timedelta64(lead, "s"),
            missing,
        )


def _half_widths(tables: PerAngle[ErrorTable], level: float) -> list[list[float]]:
    return [[tables.phi.half_width(level)], [tables.theta.half_width(level)]]
