"""What a model answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES, AngleName, Angles, Floats, Units
from toruscast.data.conventions import COMING_FROM, UNDESCRIBED, Described, Directions
from toruscast.data.observations import Times
from toruscast.errors import InputError
from toruscast.forecast.dependence import Dependence
from toruscast.forecast.distribution import Distribution
from toruscast.forecast.events import GivenEvents, asked_for
from toruscast.forecast.joint import JointDistribution

if TYPE_CHECKING:
    import pandas as pd

    from toruscast import Summary


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """One forecast for each row given, in radians and "coming from"."""

    angles: Angles
    """NaN where there is no forecast."""
    arcs: Angles | None
    """Half-widths of the arcs that hold the outcome with probability `level`."""
    level: float
    """The probability of each arc."""
    distribution: Distribution
    """What the angles and arcs come from. Its shape is (2, rows)."""
    time: Times | None = None
    """When each forecast is issued, in UTC. None for angles without times."""
    valid_time: Times | None = None
    """The time that each forecast is for."""
    missing: Mapping[str, int] = field(default_factory=dict)
    """What the model wanted and did not get, and on how many rows."""
    runs: Mapping[str, Times] = field(default_factory=dict)
    """For each source that was used, the issue time of each row's run, or NaT for none.

    A hindcast's is `ALWAYS`.
    """
    unverified: tuple[str, ...] = ()
    """The sources that were blended by default weights, since the fit had too few of their runs."""
    description: Described = UNDESCRIBED
    """What the model calls the angles, and the convention that its data was given in."""
    present: Floats | None = None
    """The directions that it started from, of shape (2, rows)."""
    dependence: Dependence | None = None
    """How its errors go together. None for the defaults."""
    lead: timedelta | None = None
    """The model's, which counts where the rows have no times."""
    forecasts: tuple[AngleName, ...] = ANGLE_NAMES
    """The directions that the model forecasts."""

    def __repr__(self) -> str:
        arcs = "no arcs" if self.arcs is None else f"{100 * self.level:g}% arcs"
        return f"<Forecast: {self.angles.phi.size:,} rows in radians, {arcs}>"

    def bins(self, count: int, directions: Directions = COMING_FROM) -> Angles:
        """The probability of each of some equal sectors.

        Args:
            count: How many. Bin k is centred on k/count of a turn.
            directions: Whether the bins are of where each angle comes "from" or goes "to".

        Returns:
            For each direction, shape (rows, count). NaN on a row without a forecast.
        """
        asked_for(bins=count)
        return Angles(*self.joint.bins(count, directions))

    def events(
        self, events: GivenEvents, units: Units = "radians", directions: Directions = COMING_FROM
    ) -> Floats:
        """The probability of each of some events.

        Args:
            events: Each an `Event` or its fields, such as `{"theta": [200, 250]}`.
            units: The unit of their ranges.
            directions: Whether their sectors are of where each angle comes "from" or goes "to".

        Returns:
            Shape (events, rows). NaN on a row that lacks a forecast which the event needs.
        """
        asked = asked_for(events=events)
        asked.check(units, self.forecasts)
        return self.joint.events(
            [each.in_radians(units, directions) for each in asked.events or ()]
        )

    def members(self, count: int) -> Angles:
        """Equally likely outcomes. They are the same at every call.

        A member's two directions belong together, and so do its rows of one issue time.

        Args:
            count: How many.

        Returns:
            For each direction, radians of shape (rows, count). NaN on a row without a forecast.
        """
        asked_for(members=count)
        return Angles(*self.joint.members(count))

    @property
    def joint(self) -> JointDistribution:
        """The distribution of both directions together."""
        if self.arcs is None:
            raise InputError(
                "This model has no held-out errors, so it gives no probabilities or members; "
                "fit one to more rows."
            )
        centre, lead = self.distribution.centre, None
        if self.time is not None and self.valid_time is not None:
            lead = self.valid_time - self.time
        elif self.lead is not None:
            lead = np.full(centre.shape[1], np.timedelta64(self.lead, "s"))
        return JointDistribution(
            self.distribution,
            self.dependence or Dependence.default(timed=lead is not None),
            np.full_like(centre, np.nan) if self.present is None else self.present,
            lead,
        )

    def to_frame(self, units: Units = "radians", **wanted: Any) -> "pd.DataFrame":
        """As `Predictions.to_frame`, in `units` and "coming from", by time of issue."""
        from toruscast.api.predictions import Predictions

        return Predictions.of(self, units).to_frame(**wanted)

    def summary(self, *, signed: bool = False) -> "Summary":
        """The last 24 forecasts with their arcs, in degrees; with `signed`, from −180° to 180°."""
        from toruscast.reports.summaries import forecast_summary

        return forecast_summary(self, self.description, signed=signed)
