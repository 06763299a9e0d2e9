"""What is kept of each station's present forecast and scores, so that all can be read at once."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from toruscast.circular.angles import AngleName
from toruscast.data.conventions import MARINE_LABELS, Labels
from toruscast.live import RunningScores
from toruscast.records import PerAngle, Record


class Conditions(Record):
    """What follows from a station's observations and its live version."""

    dataset_name: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    labels: Labels = MARINE_LABELS
    directions: tuple[AngleName, ...] = ()
    """Those that are forecast."""
    observed_at: datetime | None = None
    """The time of the newest usable row with every direction that the station has."""
    observed: PerAngle[float | None] | None = None
    """The newest usable value of each direction, in degrees."""
    from_runs_alone: tuple[AngleName, ...] = ()
    unverified: bool = False
    """Whether some lead is not yet verified at this station."""
    stale_at: float | None = None
    """The Unix time after which the forecast is stale."""
    expires_at: float | None = None
    """The Unix time after which it is past `max_age`."""
    obstacle: str | None = None
    """Why the live version gives no forecast."""

    # What the last renewal leaves for the next.
    scored: str = ""
    """The fingerprint of the window that the scores are of."""
    told_stale: bool = False
    watches_above: tuple[str, ...] = ()
    in_gap: bool = False
    """Whether the latest forecast went unrecorded."""


@dataclass(frozen=True)
class Outlook:
    conditions: Conditions
    forecast: bytes = b""
    """A `PreparedForecast` as JSON, if there is one."""
    scores: bytes = RunningScores.none().encode()

    def encode(self) -> bytes:
        return b"\n".join([self.conditions.model_dump_json().encode(), self.forecast, self.scores])

    @classmethod
    def decode(cls, stored: bytes | None) -> Self:
        if stored is None:
            return cls(Conditions())
        conditions, forecast, scores = stored.split(b"\n", 2)
        return cls(Conditions.model_validate_json(conditions), forecast, scores)
