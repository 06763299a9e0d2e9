"""What every fitted model is and does."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, Self, overload

import numpy as np
from pydantic import Field

from toruscast.circular.angles import ANGLE_NAMES, AngleName, Angles, Floats, Indices, wrap
from toruscast.data.as_of import latest
from toruscast.data.conventions import Described, OptionalLayout, is_signed
from toruscast.data.guidance import NO_RUN
from toruscast.data.observations import Leads, Pairs, Series, Times, as_times
from toruscast.errors import InputError
from toruscast.forecast.dependence import Dependence
from toruscast.forecast.distribution import Distribution
from toruscast.forecast.forecast import Forecast
from toruscast.models.cross_validation import Validation
from toruscast.models.options import FitOptions, ModelName
from toruscast.models.training import Training, require_radians
from toruscast.records import Integer, LargeRecord, Number, iso_duration

if TYPE_CHECKING:
    import pandas as pd

    from toruscast import Summary
    from toruscast.api.inputs import Input
    from toruscast.api.predictions import Predictions, Residuals

PAIRS_TO_VERIFY = 60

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

    @classmethod
    def concatenate(cls, parts: Sequence["Answer"]) -> "Answer":
        """Runs of rows, one after another, without the sources that no row used."""
        runs = {
            name: np.hstack([p.runs.get(name, np.full(p.present.shape[1], NO_RUN)) for p in parts])
            for name in dict.fromkeys(name for part in parts for name in part.runs)
        }
        runs = {name: issued for name, issued in runs.items() if not np.isnat(issued).all()}
        if len(parts) == 1:
            return parts[0]._replace(runs=runs)
        return cls(
            np.hstack([part.present for part in parts]),
            Distribution.concatenate([part.distribution for part in parts]),
            dict(sum((Counter(part.missing) for part in parts), Counter())),
            runs,
            tuple(sorted({name for part in parts for name in part.unverified})),
        )

    def take(self, rows: Indices) -> "Answer":
        """The same rows in another order."""
        runs = {name: issued[rows] for name, issued in self.runs.items()}
        distribution = self.distribution.take(rows)
        return self._replace(present=self.present[:, rows], distribution=distribution, runs=runs)


class Model(Described, LargeRecord):
    """A fitted model: a frozen record that predicts.

    It works in radians, "coming from". Its labels and directions say how its data was given.
    """

    format_version: Literal[1, 2] = 2
    """The version of the JSON that it is saved as."""
    model: ModelName
    """`mobius` or `anchored`."""
    n: Annotated[Integer, Field(ge=0, lt=2**53)]
    """The number of pairs fitted; where the directions differ in that, the smaller one."""
    loss: Annotated[Number, Field(ge=0)] | None = None
    """The loss at the fit. None for a model made from given parameters."""
    options: FitOptions
    """The settings of the fit, with the model and the loss filled in."""
    validation: Validation | None = None
    """Held-out errors. None where there were too few rows to hold any out."""
    dependence: Dependence | None = None
    """How the errors of the two directions, and of different leads, go together."""
    layout: OptionalLayout = None
    """How the frame, file or arrays that it was fitted to held the angles."""

    def __repr__(self) -> str:
        lead = f" at a lead of {iso_duration(self.options.lead)}" if self.options.lead else ""
        errors = [
            f"{getattr(self.labels, angle)} {error:.1f}°"
            for angle, error in (self.validation.error if self.validation else ())
            if error is not None
        ]
        held_out = f"; held-out error: {', '.join(errors)}" if errors else ""
        return f"<{type(self).__name__}: {self.n:,} pairs{lead}{held_out}>"

    @property
    def forecasts(self) -> tuple[AngleName, ...]:
        """The directions that it forecasts."""
        return ANGLE_NAMES

    @property
    def leads(self) -> tuple[timedelta, ...]:
        """Those that it was fitted for, shortest first. None for plain pairs."""
        return (self.options.lead,) if self.options.lead else ()

    @property
    def lead_array(self) -> Leads:
        """`leads` as `timedelta64`. A model of plain pairs has one of 0."""
        return np.array(self._lead_seconds, "m8[s]")

    @cached_property
    def _lead_seconds(self) -> list[int]:
        return [int(lead.total_seconds()) for lead in self.leads] or [0]

    @property
    def verified_leads(self) -> tuple[bool, ...]:
        """Which of its `leads` have had rows enough at this station to be tested."""
        return (self.validation is not None and self.n >= PAIRS_TO_VERIFY,)

    def tested_at(self, lead: timedelta) -> tuple[int, Validation | None]:
        """The number of pairs at one of its `leads`, and the held-out errors there."""
        return self.n, self.validation

    def at(self, lead: timedelta) -> Self:
        """The model of one of its `leads`."""
        return self

    @abstractmethod
    def respond(self, x: Angles) -> Angles:
        """The response to these predictors alone, in [0, 2π). NaN where one is lacking."""

    @overload
    def predict(  # type: ignore[overload-overlap]
        self,
        data: Angles | Series | Pairs,
        *,
        level: float = ...,
        partial: bool = ...,
        start: np.datetime64 | None = ...,
        at: Times | None = ...,
    ) -> Forecast: ...

    @overload
    def predict(self, data: "Input", **settings: Any) -> "Predictions": ...

    def predict(
        self,
        data: "Input",
        *,
        level: float = 0.9,
        partial: bool = False,
        start: Any = None,
        at: Any = None,
        **settings: Any,
    ) -> "Forecast | Predictions":
        """Forecast from each row, using that row and earlier ones only.

        Args:
            data: Anything that `fit` takes, of which only the predictors are needed; an array of
                shape (rows, 2); one `(phi, theta)`; or `Angles`. A frame that has the columns
                that the model was fitted to is read as those were.
            level: The probability that an arc holds the outcome.
            partial: Forecast the angle that a row has, even if it lacks the other.
            start: Rows of a series before this time serve only as history.
            at: Issue forecasts at these rising times, from what was known by each, and not at
                the rows.
            **settings: As for `fit`: `units`, which plain numbers need, `signed`, `guidance`,
                `neighbours` and the fields of `ReadOptions`.

        Returns:
            A row for each row given, with NaN where a row lacks an angle. That is `Predictions`,
            in the data's own units and convention; or for `Angles`, `Pairs` or a `Series`
            without `units` or `signed`, a `Forecast` in radians.

        Examples:
            >>> frame = toruscast.example_series(days=30).to_frame("degrees")
            >>> model = toruscast.fit(frame, lead="PT6H", units="degrees")
            >>> model.predict(frame, level=0.8).to_frame().columns.tolist()
            ['phi', 'theta', 'phi_arc', 'theta_arc', 'valid_time']
        """
        try:
            if not 0 < level < 1:
                raise TypeError
        except TypeError:
            raise InputError(f"level: {level!r} is no probability; give one such as 0.9.") from None
        if isinstance(data, Angles) and not settings and start is None and at is None:
            try:
                x = np.array(data, np.float64)
            except (TypeError, ValueError):
                raise InputError("phi, theta: give two arrays of numbers, of one length.") from None
            require_radians(x)
            if x.ndim != 2:
                return self._from_grid(x, level, partial)
            return self.forecast_from(self._from_angles(x, partial), level, partial)
        if isinstance(data, Series) and not settings:
            times = _issue_times(data, start, at)
            leads = np.full(len(times), self.lead_array[0])
            answer = self.answer(data, times, leads, partial)
            return self.forecast_from(answer, level, partial, times, leads)
        from toruscast.api.predictions import predict

        return predict(self, data, settings, level=level, partial=partial, start=start, at=at)

    @overload
    def predict_newest(self, series: Series, *, level: float = ...) -> Forecast: ...  # type: ignore[overload-overlap]

    @overload
    def predict_newest(self, series: "Input", **settings: Any) -> "Predictions": ...

    def predict_newest(
        self, series: "Input", *, level: float = 0.9, **settings: Any
    ) -> "Forecast | Predictions":
        """As `predict`, from the last time of a series alone, of whichever angles it has."""
        if isinstance(series, Series) and not settings:
            start = series.time[-1] if len(series) else None
            return self.predict(series, level=level, partial=True, start=start)
        from toruscast.api.predictions import predict

        return predict(self, series, settings, newest=True, level=level, partial=True)

    def residuals(self, data: "Input", y: "Input | None" = None, **settings: Any) -> "Residuals":
        """Compare the predictions with what was observed.

        Args:
            data: What the model was fitted to, or other data like it.
            y: The responses, where `data` holds only the predictors.
            **settings: As for `predict`.

        Returns:
            Predicted minus observed for each row given, in the data's own units.
        """
        from toruscast.api.predictions import residuals

        return residuals(self, data, y, settings)

    def summary(self, *, signed: bool | None = None) -> "Summary":
        """The estimates and the held-out errors, as text and as HTML.

        Args:
            signed: Whether angles run from −π to π. By default, as the data's did.
        """
        from toruscast.reports.summaries import model_summary

        return model_summary(self, signed=is_signed(self.layout, signed))

    def to_frame(
        self, table: Literal["estimates", "covariance", "validation"] = "estimates"
    ) -> "pd.DataFrame":
        """One of the model's tables.

        Args:
            table: `estimates` has a row for each parameter, with its standard error and, for
                `mobius`, its interval. Angles among them are radians, as in the paper.
                `covariance` is the 7 × 7 matrix of `mobius`. `validation` has the held-out mean
                absolute error of each method that was tried, in the data's own units.
        """
        from toruscast.api.tables import model_frame

        return model_frame(self, table)

    def fitted(self, training: Training) -> Angles:
        """In-sample predictions for `training.pairs`. NaN where a direction has no pair."""
        return self.respond(training.pairs.x)

    def to_json(self) -> str:
        """All that `load_model` needs to give the same predictions."""
        return self.model_dump_json()

    def _from_grid(self, x: Floats, level: float, partial: bool) -> Forecast:
        """Scalars give one row, and a grid gives angles and arcs of its own shape."""
        flat = self.predict(Angles(*x.reshape(2, -1)), level=level, partial=partial)
        shape = (2, *(x.shape[1:] or (1,)))
        arcs = flat.arcs and Angles(*np.reshape(flat.arcs, shape))
        return replace(flat, angles=Angles(*np.reshape(flat.angles, shape)), arcs=arcs)

    def _from_angles(self, x: Floats, partial: bool) -> Answer:
        """`respond` with arcs of fixed width, and persistence for an angle that is alone."""
        centre, table = np.array(self.respond(Angles(x[0], x[1]))), _EACH_ITS_OWN
        if partial:
            alone = np.isnan(centre)
            centre, table = np.where(alone, wrap(x), centre), table + 2 * alone
        tables = self.validation.tables if self.validation else [None] * 4
        return Answer(x, Distribution(centre, tables if partial else tables[:2], table), {})

    def answer(self, series: Series, times: Times, leads: Leads, partial: bool) -> Answer:
        """At any times that do not fall, each with a lead within the model's reach."""
        series = series.between(times[0], None) if len(times) else series
        present = [latest(series.time, angle, times, 0) for angle in series.angles]
        return self._from_angles(np.array(present), partial)

    def forecast_from(
        self,
        answer: Answer,
        level: float,
        partial: bool,
        time: Times | None = None,
        leads: Leads | None = None,
    ) -> Forecast:
        """Count what was missing, and read the arcs off."""
        present, distribution, missing, runs, unverified = answer
        absent = np.isnan(present)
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
        has_arcs = self.validation is not None or distribution.rings is not None
        arcs = distribution.half_width(level) if has_arcs else None
        return Forecast(
            Angles(centre[0], centre[1]),
            None if arcs is None else Angles(arcs[0], arcs[1]),
            level,
            distribution,
            time,
            None if time is None or leads is None or lead is None else time + leads,
            missing,
            runs,
            unverified,
            self,
            present,
            self.dependence,
            lead,
            self.forecasts,
        )


def _issue_times(series: Series, start: Any, at: Any) -> Times:
    if at is not None:
        times = as_times(at, "at")
        if not (times[1:] >= times[:-1]).all():
            raise InputError("at: the times must rise; sort them.")
        return times
    first = 0 if start is None else series.time.searchsorted(as_times(start, "start")[0])
    return series.time[first:]
