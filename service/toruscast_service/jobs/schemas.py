"""Jobs, and the requests that start them."""

from datetime import datetime
from typing import ClassVar, Literal

from toruscast.evaluation.backtest import BacktestOptions, BacktestResult
from toruscast.models.options import FitOptions
from toruscast.records import Record
from toruscast.simulation import StudyResult
from toruscast_service.datasets.schemas import DataSource
from toruscast_service.forecasters.schemas import Version
from toruscast_service.models.schemas import ModelView
from toruscast_service.schemas.columns import PairColumns, SeriesColumns
from toruscast_service.schemas.common import Expiring, Id
from toruscast_service.schemas.inputs import Inputs

JobKind = Literal["fit", "backtest", "simulation", "refit"]
Ending = Literal["succeeded", "failed", "cancelled"]
JobResult = ModelView | BacktestResult | StudyResult | Version


class FitRequest(FitOptions, DataSource, Inputs, Expiring):
    sources: ClassVar[tuple[str, ...]] = ("pairs", "series", "dataset")

    pairs: PairColumns | None = None
    series: SeriesColumns | None = None
    dataset: Id | None = None
    """The id of a stored dataset. The fit uses its rows and runs as they are now."""


class BacktestRequest(BacktestOptions, DataSource, Inputs):
    sources: ClassVar[tuple[str, ...]] = ("series", "dataset")

    series: SeriesColumns | None = None
    dataset: Id | None = None
    """The id of a stored series. The backtest uses its rows and runs as they are now."""


class JobSummary(Record):
    id: str
    kind: JobKind
    status: Literal["queued", "running"] | Ending
    progress: float
    """The share done, from 0 to 1."""
    error: str | None
    """Why the job failed."""
    retries: int
    """How often some of its work had to start again, as after a worker's crash."""
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    expires_at: datetime | None
    """When the job will be forgotten. A model that it made stays."""

    @property
    def ended(self) -> bool:
        return self.finished_at is not None


class JobEnded(Record):
    """The data of a `job.ended` event."""

    id: str
    kind: JobKind
    status: Ending
    error: str | None
    forecaster: str | None
    """The one that a re-fit was for."""
    model_id: str | None
    """The model that a fit made."""


class JobView(JobSummary):
    result: JobResult | None
    """None until the job has succeeded."""
