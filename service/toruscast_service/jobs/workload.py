"""How much work a fit is: which lane it takes, and whether it is too much."""

from toruscast.errors import InputError
from toruscast.models.options import ModelOptions
from toruscast_service.storage.broker import Lane
from toruscast_service.storage.snapshots import Snapshot

# Work is counted in rows fitted. Starting a fit costs about as much as this many more rows.
_OVERHEAD_ROWS = 300
_STARTS_PER_FIT = 25
# As shares of the station's own fit.
_SOURCE_WORK, _NEIGHBOUR_WORK = 0.25, 0.15
_SHARED_LEAD_WORK = 4 / 47
_QUICK_WORK = 30_000
MAX_WORK = 30_000_000


def of_fit(rows: int, options: ModelOptions, data: Snapshot, leads: int = 1) -> float:
    """The work of fitting so many rows and leads, with the sources and neighbours of `data`."""
    is_shared = "anchored" in options.candidates
    fits = 1 + (leads - 1) * (_SHARED_LEAD_WORK if is_shared else 1)
    searches = (1 + options.bootstrap) * (1 + (options.starts or 0) / _STARTS_PER_FIT)
    blends = _SOURCE_WORK * len(data.guidance) + _NEIGHBOUR_WORK * len(data.neighbours)
    return fits * (searches + is_shared * blends) * (rows + _OVERHEAD_ROWS)


def lane_for(work: float) -> Lane:
    return "quick" if work <= _QUICK_WORK else "bulk"


def require_bearable(work: float) -> None:
    if work > MAX_WORK:
        raise InputError(
            f"This is {work / MAX_WORK:.1f} times the work that one job may do; "
            "ask for fewer `bootstrap` resamples, `starts` or `leads`, "
            "or fit fewer rows or less often."
        )
