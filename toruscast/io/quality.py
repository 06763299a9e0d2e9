"""The account of what was loaded and what was left out, and the checks that rest on it."""

from collections.abc import Mapping
from dataclasses import dataclass

from toruscast.data.conventions import Directions, Labels
from toruscast.data.observations import Data
from toruscast.errors import InputError
from toruscast.io.columns import ColumnUse, Reason
from toruscast.records import Record, UtcTime

_TELLING_ROWS = 12


class Quality(Record):
    """What was read, and how. `rows_read` is `rows` plus the sum of `left_out`."""

    rows_read: int
    """Rows of data in the input, without headers, comments and empty rows."""
    rows: int
    """Rows that have every angle."""
    left_out: dict[Reason, int]
    """The other rows, each under its first reason. A series keeps what values they do have."""
    missing: dict[str, dict[Reason, int]]
    """For each column with gaps, its missing values by reason."""
    conflicts: int
    """Times that were given more than once with different values. The later value won."""
    columns: dict[str, ColumnUse]
    """Where each column came from, and how it was read."""
    start: UtcTime | None = None
    """The first time of a series."""
    end: UtcTime | None = None
    """The last time of a series."""
    step_seconds: int | None = None
    """The median time between complete rows."""
    mean_offset_degrees: float | None = None
    """The mean of phi − theta, from −180 to 180. Near ±180, one may be "going to"."""
    notes: list[str]
    """What deserves a look before the data is trusted."""


@dataclass(frozen=True, eq=False)
class Loaded:
    """Data in radians and "coming from", with the account of how it was read."""

    data: Data
    quality: Quality
    like_radians: bool = False
    """Whether angles that were taken as degrees all lie within ±2π."""
    local_times: bool = False
    """Whether some time was given with nothing that ties it to UTC."""

    @property
    def labels(self) -> Labels:
        return self.data.description.labels

    @property
    def directions(self) -> Directions:
        """The convention that each angle was converted from."""
        return self.data.description.directions


def require_dataset(loaded: Loaded) -> None:
    """Refuse data that is no use to store or fit. An append or a prediction needs less."""
    if loaded.quality.rows == 0:
        raise InputError(f"There is no complete row: {_why_incomplete(loaded)}.")
    if loaded.like_radians:
        raise InputError(
            "units: these angles look like radians, since all lie within ±2π, but were taken "
            'as degrees; set units to "radians".'
        )


def require_right_units(loaded: Loaded) -> None:
    """The check for rows to append or to predict from, of which a few may all lie near north."""
    if loaded.quality.rows >= _TELLING_ROWS:
        require_dataset(loaded)


def _why_incomplete(loaded: Loaded) -> str:
    quality = loaded.quality
    kept = len(loaded.data)
    if kept == 0:
        left_out = f" ({_listed(quality.left_out)})" if quality.left_out else ""
        return f"there are no rows of data{left_out}; send some"
    empty = [
        f"{_described(role, loaded)} is never valid ({_listed(reasons)})"
        for role, reasons in quality.missing.items()
        if quality.columns[role].direction and sum(reasons.values()) == kept
    ]
    cause = " and ".join(empty) or "the angles are never all valid on one row"
    return f"{cause}; send data in which both directions were measured"


def _described(role: str, loaded: Loaded) -> str:
    name = loaded.quality.columns[role].name
    label = loaded.labels.model_dump().get(role, role)
    aliases = [alias for alias in dict.fromkeys((role, label)) if alias != name]
    return f"column {name} ({', '.join(aliases)})" if aliases else f"column {name}"


def _listed(counts: Mapping[Reason, int]) -> str:
    return ", ".join(f"{reason}: {count}" for reason, count in counts.items())
