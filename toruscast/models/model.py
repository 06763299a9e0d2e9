"""What every fitted model is and does."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from toruscast.circular.angles import ANGLE_NAMES, AngleName, Angles, Floats, wrap
from toruscast.data.as_of import latest
from toruscast.data.conventions import Described
from toruscast.data.observations import Series, Times
from toruscast.errors import InputError
from toruscast.features.past import HISTORY as HISTORY
from toruscast.forecast.distribution import Distribution
from toruscast.forecast.forecast import Forecast as Forecast
from toruscast.models.cross_validation import Validation
from toruscast.models.options import FitOptions, ModelName
from toruscast.models.training import Training, require_radians
from toruscast.records import Integer, Number

_EACH_ITS_OWN = np.array([[0], [1]])


class Answer(NamedTuple):
    """A model's distributions, before the rows that lack a direction are dealt with."""

    present: Floats
    """The directions that it started from. Like the distribution, of shape (2, rows)."""
    distribution: Distribution
    missing: Mapping[str, int]
    """Counted on the rows that have every direction."""
    runs: Mapping[str, Times] = {}
    unverified: tuple[str, ...] = ()


class Model(Described):
    """A fitted model: a frozen record that predicts.

    It works in radians, "coming from". Its labels and directions say how its data was given.
    """

    format_version: Literal[1, 2] = 2
    model: ModelName
    n: Annotated[Integer, Field(ge=0, lt=2**53)]
    """The number of pairs fitted; where the directions differ in that, the smaller one."""
    loss: Annotated[Number, Field(ge=0)] | None = None
    """The loss at the fit. None for a model made from given parameters."""
    options: FitOptions
    """The settings of the fit, with the model and the loss filled in."""
    validation: Validation | None = None
    """Held-out errors. None where there were too few rows to hold any out."""

    @property
    def forecasts(self) -> tuple[AngleName, ...]:
        """The directions that it forecasts."""
        return ANGLE_NAMES

    @abstractmethod
    def respond(self, x: Angles) -> Angles:
        """The response to these predictors alone, in [0, 2π). NaN where one is lacking."""

    def predict(
        self,
        data: Angles | Series,
        *,
        level: float = 0.9,
        partial: bool = False,
        start: np.datetime64 | None = None,
        at: Times | None = None,
    ) -> Forecast:
        """Forecast from each row, using that row and earlier ones only.

        A row that lacks an angle gives NaN; with `partial`, the angle that it has is still
        forecast. Rows of a series before `start` serve only as history. With `at`, forecasts are
        issued at those rising times, from what was known by each, and not at the rows.
        """
        if not 0 < level < 1:
            raise InputError(f"level: {level} is no probability; give one such as 0.9.")
        if not isinstance(data, Series):
            x = np.array(data, np.float64)
            require_radians(x)
            return self._forecast(self._from_angles(x, partial), level, partial, None)
        times = data.time if start is None else data.time[data.time.searchsorted(start) :]
        times = times if at is None else np.asarray(at, "datetime64[s]")
        return self._forecast(self._from_series(data, times, partial), level, partial, times)

    def predict_newest(self, series: Series, *, level: float = 0.9) -> Forecast:
        """The forecast from the last row, of whichever angles it has."""
        start = series.time[-1] if len(series) else None
        return self.predict(series, level=level, partial=True, start=start)

    def fitted(self, training: Training) -> Angles:
        """In-sample predictions for `training.pairs`. NaN where a direction has no pair."""
        return self.respond(training.pairs.x)

    def to_json(self) -> str:
        """All that `load_model` needs to give the same predictions."""
        return self.model_dump_json()

    def _from_angles(self, x: Floats, partial: bool) -> Answer:
        """`respond` with arcs of fixed width, and persistence for an angle that is alone."""
        centre, table = np.array(self.respond(Angles(x[0], x[1]))), _EACH_ITS_OWN
        if partial:
            alone = np.isnan(centre)
            centre, table = np.where(alone, wrap(x), centre), table + 2 * alone
        tables = self.validation.tables if self.validation else [None] * 4
        return Answer(x, Distribution(centre, tables, table), {})

    def _from_series(self, series: Series, times: Times, partial: bool) -> Answer:
        """At any rising times."""
        series = series.between(times[0], None) if len(times) else series
        present = [latest(series.time, angle, times, 0) for angle in series.angles]
        return self._from_angles(np.array(present), partial)

    def _forecast(
        self, answer: Answer, level: float, partial: bool, time: Times | None
    ) -> Forecast:
        distribution, missing, absent = (
            answer.distribution,
            answer.missing,
            np.isnan(answer.present),
        )
        if np.count_nonzero(absent):
            angles = [ANGLE_NAMES.index(name) for name in self.forecasts]
            counts = {ANGLE_NAMES[a]: int(absent[a].sum()) for a in angles if absent[a].any()}
            missing = counts | dict(missing)
            if not partial:
                void = np.isnan(distribution.centre[angles]).any(axis=0)
                distribution = distribution._replace(
                    centre=np.where(void, np.nan, distribution.centre)
                )
        centre, lead = distribution.centre, self.options.lead
        arcs = None if self.validation is None else distribution.half_width(level)
        return Forecast(
            Angles(centre[0], centre[1]),
            None if arcs is None else Angles(arcs[0], arcs[1]),
            level,
            distribution,
            time,
            None if time is None or lead is None else time + np.timedelta64(lead, "s"),
            missing,
            answer.runs,
            answer.unverified,
        )
