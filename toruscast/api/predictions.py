"""Forecasts and residuals, in the units, convention and order that their data came in."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from toruscast.api.inputs import DATA_SETTINGS, Given, read
from toruscast.api.settings import Settings, record_from, require_known
from toruscast.circular.angles import (
    ANGLE_NAMES,
    FULL_TURN,
    TURN,
    Floats,
    Indices,
    Mask,
    Units,
    difference,
    from_radians,
)
from toruscast.data.conventions import COMING_FROM, Described, Directions, Layout
from toruscast.data.observations import Pairs, Series, Times
from toruscast.errors import InputError
from toruscast.forecast.events import GivenEvents, ProbabilityOptions, asked_for
from toruscast.forecast.forecast import Forecast
from toruscast.io.times.utc import zone_named
from toruscast.models.model import Model
from toruscast.models.training import Training, pairing_for

if TYPE_CHECKING:
    from toruscast.api.inputs import Input
    from toruscast.reports import Summary


class Columns(NamedTuple):
    """A value of each angle for each row, in the units of the result that holds them."""

    phi: Floats
    theta: Floats


def directions_out(angles: Any, layout: Layout, directions: Directions = COMING_FROM) -> Floats:
    """From radians and "coming from", of shape (2, rows), to the user's own way."""
    if directions != COMING_FROM:
        angles = np.add(angles, [[np.pi * (each == "to")] for each in directions.both])
    converted, turn = from_radians(angles, layout.units), FULL_TURN[layout.units]
    if layout.signed:
        converted = np.where(converted > turn / 2, converted - turn, converted).round(12)
    return converted


def sizes_out(sizes: Any, layout: Layout) -> Floats:
    """An error or a half-width, from radians."""
    return np.asarray(sizes, np.float64) * (FULL_TURN[layout.units] / TURN)


def in_utc(times: Times, name: str) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(times, tz="UTC", name=name)


def _by_row(values: Any, rows: Indices | None) -> Any:
    """Along the last axis. A row that the reader left out has NaN or NaT."""
    if rows is None:
        return values
    gap = np.full(
        (*values.shape[:-1], 1), "NaT" if values.dtype.kind == "M" else "NaN", values.dtype
    )
    return np.concatenate([values, gap], axis=-1)[..., rows]


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """A forecast for each row given, in the order, units and convention of the data.

    As an array it has shape (rows, 2).
    """

    phi: Floats
    """Shape (rows,). NaN where there is no forecast."""
    theta: Floats
    """Likewise."""
    arcs: Columns | None
    """Half-widths of the arcs that hold the outcome with probability `level`."""
    valid_time: Times | None
    """The UTC time that each forecast is for. None for angles without times."""
    index: "pd.Index[Any] | None"
    """That of the frame, or else the UTC times of issue."""
    layout: Layout
    """The units and the range of the angles."""
    radians: Forecast
    """The same forecasts in the library's own terms: radians, "coming from", in order of time."""
    verified: Mask | None = None
    """From `predict_leads`: the leads at which the station has had rows enough to test them."""
    _directions: Directions = COMING_FROM
    _rows: Indices | None = None

    @classmethod
    def of(cls, forecast: Forecast, units: Units) -> Self:
        """A forecast in these units, "coming from"."""
        layout = record_from(Layout, {"units": units})
        return cls.laid_out(forecast, layout, COMING_FROM, None, None)

    @classmethod
    def laid_out(
        cls,
        forecast: Forecast,
        layout: Layout,
        directions: Directions,
        index: "pd.Index[Any] | None",
        rows: Indices | None,
    ) -> Self:
        """In this layout and convention, with the row of the forecast for each one of `index`."""
        phi, theta = _by_row(directions_out(forecast.angles, layout, directions), rows)
        arcs = forecast.arcs and Columns(*_by_row(sizes_out(forecast.arcs, layout), rows))
        valid_time = None if forecast.valid_time is None else _by_row(forecast.valid_time, rows)
        if index is None and forecast.time is not None:
            index = in_utc(forecast.time, "time")
        return cls(phi, theta, arcs, valid_time, index, layout, forecast, None, directions, rows)

    @property
    def angles(self) -> Columns:
        """`phi` and `theta` together."""
        return Columns(self.phi, self.theta)

    @property
    def level(self) -> float:
        """The probability of each arc."""
        return self.radians.level

    @property
    def missing(self) -> Mapping[str, int]:
        """What the model wanted and did not get, and on how many rows."""
        return self.radians.missing

    def __len__(self) -> int:
        return len(self.phi)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.stack(self.angles, axis=-1, dtype=dtype)

    def __repr__(self) -> str:
        arcs = "no arcs" if self.arcs is None else f"{100 * self.level:g}% arcs"
        missing = f"; missing: {dict(self.missing)}" if self.missing else ""
        return f"<Predictions: {len(self):,} rows in {self.layout.units}, {arcs}{missing}>"

    def bins(self, count: int) -> Columns:
        """The probability of each of some equal sectors, in the data's convention.

        Args:
            count: How many. Bin k is centred on k/count of a turn.

        Returns:
            For each direction, shape (rows, count). NaN on a row without a forecast.
        """
        return self._spread(self.radians.bins(count, self._directions))

    def events(self, events: GivenEvents) -> Floats:
        """The probability of each of some events.

        Args:
            events: Each an `Event` or its fields, in the data's units and convention.

        Returns:
            Shape (events, rows). NaN on a row that lacks a forecast which the event needs.

        Examples:
            >>> frame = toruscast.example_series(days=30).to_frame("degrees")
            >>> forecast = toruscast.fit(frame, lead="PT6H", units="degrees").predict_newest(frame)
            >>> forecast.events([{"theta": [0, 360]}, {"misalignment": [0, 180]}]).tolist()
            [[1.0], [1.0]]
        """
        chances = self.radians.events(events, self.layout.units, self._directions)
        return np.asarray(_by_row(chances, self._rows))

    def members(self, count: int) -> Columns:
        """Equally likely outcomes, in the data's units and convention. The same at every call.

        Args:
            count: How many. A member's two directions belong together.

        Returns:
            For each direction, shape (rows, count). NaN on a row without a forecast.
        """
        members = np.array(self.radians.members(count))
        converted = directions_out(members.reshape(2, -1), self.layout, self._directions)
        return self._spread(converted.reshape(members.shape))

    def _spread(self, values: Any) -> Columns:
        """From shape (2, rows, count), with the rows in order of time."""
        return Columns(*_by_row(np.swapaxes(values, 1, 2), self._rows).swapaxes(1, 2))

    def to_frame(
        self,
        *,
        bins: int | None = None,
        events: GivenEvents | None = None,
        members: int | None = None,
    ) -> pd.DataFrame:
        """A row for each row given, under the same index.

        Args:
            bins: Add this many bins' probabilities, as `phi_bin_0`, `phi_bin_1` and so on.
            events: Add each one's probability, under a name such as `theta 200 to 250`.
            members: Add this many members, as `phi_member_0` and so on.

        Returns:
            `phi` and `theta`; the half-widths `phi_arc` and `theta_arc`, which are NaN for a
            model without arcs; and for a series, `valid_time` in UTC.
        """
        arcs = self.arcs or Columns(*np.full((2, len(self)), np.nan))
        columns: dict[str, Any] = self.angles._asdict()
        columns |= {f"{angle}_arc": width for angle, width in arcs._asdict().items()}
        if self.valid_time is not None:
            columns["valid_time"] = in_utc(self.valid_time, "valid_time").array
        if self.verified is not None:
            columns["verified"] = self.verified
        if asked := asked_for(events=events).events:
            columns |= zip((event.name for event in asked), self.events(asked), strict=True)
        for kind, find, count in (("bin", self.bins, bins), ("member", self.members, members)):
            for angle, values in () if count is None else find(count)._asdict().items():
                if angle in self.radians.forecasts:
                    columns |= {f"{angle}_{kind}_{k}": each for k, each in enumerate(values.T)}
        return pd.DataFrame(columns, self.index)

    def summary(self) -> "Summary":
        """The last 24 forecasts with their arcs, in degrees, as text and as HTML."""
        return self.radians.summary(signed=bool(self.layout.signed))


@dataclass(frozen=True, eq=False, repr=False)
class Residuals:
    """Predicted minus observed, the short way round, for each row given and in its units.

    In a series, a row's residual is that of the forecast issued from it.
    """

    phi: Floats
    """Shape (rows,). NaN where a row has no forecast or no outcome."""
    theta: Floats
    """Likewise."""
    predicted: Columns
    """In the data's own convention."""
    observed: Columns
    """Likewise."""
    index: "pd.Index[Any] | None"
    """That of the frame, or else the UTC times of issue."""
    layout: Layout
    """The units and the range of the angles."""

    def __repr__(self) -> str:
        return f"<Residuals: {len(self.phi):,} rows in {self.layout.units}>"

    def to_frame(self) -> pd.DataFrame:
        """The residuals `phi` and `theta`, then `phi_predicted`, `phi_observed` and so on."""
        columns = {"phi": self.phi, "theta": self.theta}
        for angle in ANGLE_NAMES:
            for name in ("predicted", "observed"):
                columns[f"{angle}_{name}"] = getattr(getattr(self, name), angle)
        return pd.DataFrame(columns, self.index)


def predict(
    model: Model, data: "Input", settings: Settings, *, newest: bool = False, **how: Any
) -> Forecast | Predictions:
    """`Model.predict` for all but `Angles` and a `Series` without settings."""
    for name in settings.keys() & ProbabilityOptions.model_fields:
        raise InputError(f"{name}: ask the result for these, as in predict(data).{name}(...).")
    require_known(settings, (*DATA_SETTINGS, "level", "partial", "start", "at"))
    given = read(data, None, settings, "predict", model)
    if isinstance(given.data, Series):
        how |= {"start": given.data.time[-1]} if newest and len(given.data) else {}
    chooses_times = how.get("start") is not None or how.get("at") is not None
    if isinstance(given.data, Pairs) and (newest or chooses_times):
        raise InputError("These angles have no times; give a series, or predict from every row.")
    _require_the_predictors(model, given, how["partial"])
    if chooses_times and given.layout and (zone := given.layout.options.get("timezone")):
        how |= {name: in_zone(how.get(name), str(zone), name) for name in ("start", "at")}
    forecast: Forecast = model.predict(getattr(given.data, "x", given.data), **how)
    if given.layout is None:
        return forecast
    own, directions = given.data.description, given.data.description.directions
    if "labels" in settings or directions != model.directions:
        labels = own.labels if "labels" in settings else model.labels
        forecast = replace(forecast, description=Described.of(labels, directions))
    index, rows = (None, None) if chooses_times else (given.index, given.rows)
    return Predictions.laid_out(forecast, layout_of(model, given), directions, index, rows)


def residuals(model: Model, data: "Input", y: "Input | None", settings: Settings) -> Residuals:
    require_known(settings, DATA_SETTINGS)
    given = read(data, y, settings, "check", model)
    data, layout, index = given.data, layout_of(model, given), given.index
    if isinstance(data, Pairs):
        predicted, observed = np.array(model.respond(data.x)), np.array(data.y)
    elif (lead := model.options.lead) is None:
        raise InputError("This model has no lead to pair a series by; give pairs, or X and y.")
    else:
        pairs = pairing_for(model.options)(data, lead, issue_hour=model.options.issue_hour)
        predicted, observed = np.full((2, 2, len(data)), np.nan)
        issued = data.time.searchsorted(np.asarray(pairs.time))
        predicted[:, issued], observed[:, issued] = model.fitted(Training(pairs, data)), pairs.y
        index = in_utc(data.time, "time") if index is None else index
    phi, theta = _by_row(sizes_out(difference(predicted, observed), layout), given.rows)
    ours, theirs = (
        Columns(*_by_row(directions_out(each, layout, data.description.directions), given.rows))
        for each in (predicted, observed)
    )
    return Residuals(phi, theta, ours, theirs, index, layout)


def in_zone(times: Any, zone: str, field: str) -> Any:
    """Times without an offset are in the data's zone. NumPy's are UTC, as everywhere."""
    if times is None or isinstance(times, np.ndarray | np.datetime64):
        return times
    try:
        stamps = pd.DatetimeIndex(times if pd.api.types.is_list_like(times) else [times])
        return stamps if stamps.tz else stamps.tz_localize(zone_named(zone))
    except (TypeError, ValueError):
        raise InputError(f"{field}: this is no clear time in {zone}; give it an offset.") from None


def layout_of(model: Model, given: Given) -> Layout:
    layout = given.layout or Layout()
    if given.layout and layout.signed is None and model.layout:
        return layout.model_copy(update={"signed": model.layout.signed})
    return layout


def _require_the_predictors(model: Model, given: Given, partial: bool) -> None:
    """A column that was not found would give NaN on every row, and say nothing."""
    found = given.layout.columns if given.layout else {}
    lacking = [name for name in model.forecasts if not found.keys() & {name, f"x_{name}"}]
    if found and lacking and (not partial or len(lacking) == len(model.forecasts)):
        raise InputError(
            f"{lacking[0]}: the data has no such column; set {lacking[0]} to the right one"
            + ", or set partial=True to forecast the other angle alone" * (len(model.forecasts) > 1)
            + "."
        )
