"""What a model answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from toruscast.circular.angles import Angles, Floats, Units
from toruscast.data.conventions import UNDESCRIBED, Described
from toruscast.data.observations import Times
from toruscast.forecast.dependence import Dependence
from toruscast.forecast.distribution import Distribution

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

    def __repr__(self) -> str:
        arcs = "no arcs" if self.arcs is None else f"{100 * self.level:g}% arcs"
        return f"<Forecast: {self.angles.phi.size:,} rows in radians, {arcs}>"

    def to_frame(self, units: Units = "radians") -> "pd.DataFrame":
        """As `Predictions.to_frame`, in `units` and "coming from", by time of issue."""
        from toruscast.api.predictions import Predictions

        return Predictions.of(self, units).to_frame()

    def summary(self, *, signed: bool = False) -> "Summary":
        """The last 24 forecasts with their arcs, in degrees; with `signed`, from −180° to 180°."""
        from toruscast.reports.summaries import forecast_summary

        return forecast_summary(self, self.description, signed=signed)
