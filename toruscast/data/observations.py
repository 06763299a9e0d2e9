"""The two shapes that data comes in: a series in time, and predictor-response pairs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from toruscast.circular.angles import (
    ANGLE_NAMES,
    AngleName,
    Angles,
    Floats,
    Indices,
    Mask,
    Rows,
    Units,
)
from toruscast.data.as_of import Times as Times
from toruscast.data.conventions import UNDESCRIBED, Described
from toruscast.data.guidance import MAX_SOURCES, Guidance
from toruscast.errors import InputError, TooLargeError

if TYPE_CHECKING:
    import pandas as pd

MAX_NEIGHBOURS = 8

Leads = NDArray[np.timedelta64]


def as_instant(moment: datetime) -> np.datetime64:
    """An aware datetime as the UTC second that a `Series` would hold."""
    return np.datetime64(int(moment.timestamp()), "s")


def as_times(moments: Any, field: str) -> Times:
    """One time or several, in any form that pandas reads. One without an offset is UTC."""
    given = np.atleast_1d(moments)
    if given.dtype.kind != "M":
        import pandas as pd

        try:
            if len(given) and given.dtype.kind not in "OU":
                raise ValueError
            given = pd.to_datetime(given, utc=True, format="ISO8601").tz_localize(None).to_numpy()
        except (TypeError, ValueError):
            raise InputError(f'{field}: this is no time; write "2005-08-29T06:00:00Z".') from None
    return given.astype("datetime64[s]", copy=False)


def as_datetime(instant: np.datetime64) -> datetime:
    naive: datetime = instant.astype("datetime64[s]").item()
    return naive.replace(tzinfo=UTC)


@dataclass(frozen=True, eq=False, repr=False)
class Series:
    """Observations at strictly rising UTC times (`datetime64[s]`).

    Angles are radians, "coming from". NaN marks a missing angle or covariate. A station that
    measures one direction has NaN throughout for the other.
    """

    time: Times
    """Shape (rows,)."""
    angles: Angles
    """One value of each angle for each time."""
    covariates: Mapping[str, Floats] = field(default_factory=dict)
    """By name: `wind_speed` in m/s, `wave_height` in m, `pressure` in hPa, and any others."""
    description: Described = UNDESCRIBED
    """What the angles are called, and the convention that they were given in."""
    guidance: Mapping[str, Guidance] = field(default_factory=dict)
    """Weather models' runs for this place, by source. Each is used only once it is known."""
    neighbours: Mapping[str, "Series"] = field(default_factory=dict)
    """The observations of other stations, by name."""
    angle_units: Mapping[str, Units] = field(default_factory=dict)
    """The covariates that are directions, and the unit of each."""
    latitude: float | None = None
    """In degrees north, where it is known. Weather turns the other way south of the equator."""

    def __post_init__(self) -> None:
        if len(self.guidance) > MAX_SOURCES or len(self.neighbours) > MAX_NEIGHBOURS:
            raise TooLargeError(
                f"A station takes at most {MAX_SOURCES} sources of guidance and {MAX_NEIGHBOURS} "
                "neighbours; leave some out."
            )
        object.__setattr__(self, "time", np.asarray(self.time, dtype="datetime64[s]"))
        if any(len(column) != len(self) for column in (*self.angles, *self.covariates.values())):
            raise InputError("The columns of a series differ in length; give one value per time.")
        if not (self.time[1:] > self.time[:-1]).all():
            raise InputError(
                "The times of a series must rise strictly; sort them, and drop repeats."
            )

    def __len__(self) -> int:
        return len(self.time)

    def __repr__(self) -> str:
        period = f" from {self.time[0]}Z to {self.time[-1]}Z" if len(self) else ""
        columns = ", ".join([*self.measured, *self.covariates, *self.guidance, *self.neighbours])
        return f"<Series: {len(self):,} rows{period}; {columns}>"

    def to_frame(self, units: Units = "radians") -> "pd.DataFrame":
        """A row for each UTC time: `phi` and `theta` in `units`, "coming from", and covariates."""
        from toruscast.api.tables import data_frame

        return data_frame(self, units)

    @property
    def measured(self) -> tuple[AngleName, ...]:
        """The directions that have any value."""
        columns = zip(ANGLE_NAMES, self.angles, strict=True)
        return tuple(name for name, angle in columns if not np.isnan(angle).all())

    @property
    def complete(self) -> Mask:
        """Which rows have every direction that the series has."""
        return self.angles.having(self.measured or ANGLE_NAMES)

    def covariate(self, name: str) -> Floats:
        """NaN throughout where the series lacks it."""
        return self.covariates[name] if name in self.covariates else np.full(len(self), np.nan)

    def take(self, rows: Rows) -> "Series":
        """These rows, given as a slice, a mask or rising positions."""
        covariates = {name: values[rows] for name, values in self.covariates.items()}
        return replace(
            self, time=self.time[rows], angles=self.angles.take(rows), covariates=covariates
        )

    def renewed(self, issue_time: np.datetime64, now: np.datetime64) -> "Series":
        """For a forecast from `issue_time` that is made `now`: with the runs known meanwhile."""
        guidance = {
            source: replace(
                runs,
                known=np.where(runs.known <= now, np.minimum(runs.known, issue_time), runs.known),
            )
            for source, runs in self.guidance.items()
        }
        return replace(self, guidance=guidance)

    def between(self, start: np.datetime64 | None, end: np.datetime64 | None) -> "Series":
        """The rows from `start` up to, but not including, `end`. None leaves that side open.

        Guidance and neighbours stay whole, since they are looked up as of each forecast's time.
        """
        first = None if start is None else int(np.searchsorted(self.time, start))
        last = None if end is None else int(np.searchsorted(self.time, end))
        return self.take(slice(first, last))


@dataclass(frozen=True, eq=False, repr=False)
class Pairs:
    """Predictors `x` and responses `y`, row by row, in radians."""

    x: Angles
    """The predictors, each of shape (rows,)."""
    y: Angles
    """The responses, likewise."""
    time: Times | None = None
    """When each predictor was observed, where the pairs were made from a series."""
    description: Described = UNDESCRIBED
    """What the angles are called, and the convention that they were given in."""
    fold: Indices | None = None
    """The fold of cross-validation that holds each row out. By default, consecutive blocks."""
    lead: Leads | None = None
    """How long after its predictor each response came, where that is known."""

    def __post_init__(self) -> None:
        if any(np.ndim(column) != 1 for column in (*self.x, *self.y)):
            raise InputError("Each angle of pairs is a column; give four flat arrays.")
        if any(len(column) != len(self) for column in (*self.x, *self.y)):
            raise InputError("The four columns of pairs differ in length; give one value per row.")

    def __len__(self) -> int:
        return len(self.x.phi)

    def __repr__(self) -> str:
        return f"<Pairs: {len(self):,} rows>"

    def to_frame(self, units: Units = "radians") -> "pd.DataFrame":
        """A row for each pair: `x_phi`, `x_theta`, `y_phi` and `y_theta`, in `units`."""
        from toruscast.api.tables import data_frame

        return data_frame(self, units)

    @property
    def complete(self) -> Mask:
        """Which rows have all four angles."""
        return self.x.complete & self.y.complete

    def take(self, rows: Rows) -> "Pairs":
        """These rows, given as a slice, a mask or positions."""
        given = {"time": self.time, "fold": self.fold, "lead": self.lead}
        taken: Any = {name: each[rows] for name, each in given.items() if each is not None}
        return replace(self, x=self.x.take(rows), y=self.y.take(rows), **taken)

    def at_lead(self, lead: timedelta) -> "Pairs":
        """The same, known to be this far apart."""
        return replace(self, lead=np.full(len(self), np.timedelta64(lead, "s")))


Data = Pairs | Series
