"""What is refused as Redis fills, and in which order."""

from enum import Enum


class Room(float, Enum):
    """The share of Redis's memory above which each kind of write is refused.

    A transaction that asks for no room commits even past the limit, so that a full store can
    always be emptied. Only one that frees memory, or adds a bounded amount, may ask for none.
    """

    NEW_WORK = 0.8
    """Datasets, forecasters, models and the jobs that users start."""
    UPKEEP = 0.9
    """Scheduled re-fits, runs and recorded forecasts."""
    OBSERVATIONS = 0.95

    @property
    def refusal(self) -> str:
        return (
            f"The store is over {self.value:.0%} full, and nothing was written. {REMEDY} "
            "GET /v1/memory lists the largest users."
        )


REMEDY = (
    "To make room, export and then DELETE a period of a forecaster's `forecasts` or of a "
    "dataset's `observations` or `guidance`; PATCH `keep_forecasts`, `keep_runs` or "
    "`keep_observations`; or delete models and jobs. These work however full it is. Or give "
    "Redis more memory, with TORUSCAST_REDIS_MEMORY or its own `maxmemory`."
)
