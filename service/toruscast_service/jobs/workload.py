"""How much work a fit is: which lane it takes, and whether it is too much."""

from toruscast.errors import InputError
from toruscast.models.options import ModelOptions
from toruscast_service.storage.broker import Lane

# Work is counted in rows fitted. Starting a fit costs about as much as this many more rows.
_OVERHEAD_ROWS = 300
_STARTS_PER_FIT = 25
_QUICK_WORK = 30_000
MAX_WORK = 30_000_000


def lane_for(rows: int, options: ModelOptions) -> Lane:
    return "quick" if _work(rows, options) <= _QUICK_WORK else "bulk"


def require_bearable(rows: int, options: ModelOptions, *, fits: int = 1) -> None:
    excess = fits * _work(rows, options) / MAX_WORK
    if excess > 1:
        raise InputError(
            f"This is {excess:.1f} times the work that one job may do; "
            "ask for fewer `bootstrap` resamples or `starts`, or fit fewer rows or less often."
        )


def _work(rows: int, options: ModelOptions) -> float:
    searches = (1 + options.bootstrap) * (1 + (options.starts or 0) / _STARTS_PER_FIT)
    return searches * (rows + _OVERHEAD_ROWS)
