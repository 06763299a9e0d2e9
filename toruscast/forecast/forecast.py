"""What a model answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from toruscast.circular.angles import Angles
from toruscast.data.observations import Times
from toruscast.forecast.distribution import Distribution


@dataclass(frozen=True, eq=False)
class Forecast:
    """One forecast for each row given, in radians."""

    angles: Angles
    """NaN where there is no forecast."""
    arcs: Angles | None
    """Half-widths of the arcs that hold the outcome with probability `level`."""
    level: float
    distribution: Distribution
    """What the angles and arcs come from. Its shape is (2, rows)."""
    time: Times | None = None
    valid_time: Times | None = None
    missing: Mapping[str, int] = field(default_factory=dict)
    """What the model wanted and did not get, and on how many rows."""
    runs: Mapping[str, Times] = field(default_factory=dict)
    """For each source that was used, the issue time of each row's run, or NaT for none.

    A hindcast's is `ALWAYS`.
    """
    unverified: tuple[str, ...] = ()
    """The sources that were blended by default weights, since the fit had too few of their runs."""
