"""One method for each thing that the service does."""

import math
import time
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self, TypeVar, cast
from urllib.parse import quote

import httpx
from numpy.typing import ArrayLike

from toruscast.circular.angles import Units
from toruscast.data.conventions import Direction
from toruscast.evaluation.backtest import BacktestOptions, BacktestResult
from toruscast.evaluation.diagnostics import Diagnostics
from toruscast.io import ReadOptions
from toruscast.models.fitting import AnyModel, load_model
from toruscast.models.options import FitOptions
from toruscast.plots import ImageFormat, PlotKind
from toruscast.simulation import Study, StudyResult
from toruscast_service.client.columns import direction_columns
from toruscast_service.client.transport import JobFailedError, Transport, parsed
from toruscast_service.datasets.schemas import Corrections, DatasetView, EditedDataset
from toruscast_service.forecasters.schemas import (
    ForecasterSettings,
    ForecasterView,
    ForecastView,
    RecordedForecasts,
    Verification,
    Version,
)
from toruscast_service.jobs.schemas import JobResult, JobSummary, JobView
from toruscast_service.models.schemas import ModelView, Prediction
from toruscast_service.schemas.columns import PairColumns, SeriesColumns
from toruscast_service.schemas.common import Page

T = TypeVar("T")

Source = PairColumns | SeriesColumns | str
"""Data to send with a request, or the id of a stored dataset."""
File = Path | str | bytes
"""A path, or a file's content."""
Resource = Literal["datasets", "models", "jobs", "forecasters"]

_WAIT_SECONDS = 30
_FIT_DEFAULTS, _READ_DEFAULTS = FitOptions(), ReadOptions()


class Client:
    """Refusals raise `RefusedError`. Outages and 429s are retried for `retry_seconds`."""

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        *,
        key: str | None = None,
        retry_seconds: float = 60,
    ) -> None:
        self._http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(150, connect=5),
        )
        self._send = Transport(self._http, retry_seconds).send

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def wait_until_ready(self) -> None:
        self._send("GET", "/health/ready")

    # Datasets

    def create_dataset(
        self, data: PairColumns | SeriesColumns, *, ttl: timedelta | None = None
    ) -> DatasetView:
        return self._call(DatasetView, "POST", "/v1/datasets", _source(data) | {"ttl": ttl})

    def upload(
        self,
        file: File | Sequence[File],
        options: ReadOptions = _READ_DEFAULTS,
        *,
        ttl: timedelta | None = None,
    ) -> DatasetView:
        """Store a file, or several merged by time."""
        form = dict(options) | {"ttl": ttl}
        return self._call(DatasetView, "POST", "/v1/datasets/upload", form=form, files=_read(file))

    def append(
        self, dataset: str, rows: SeriesColumns, *, overwrite: bool = False, dry_run: bool = False
    ) -> EditedDataset:
        """Add rows. What looks like other data is refused with 409, unless `overwrite` is set.

        With `dry_run` the answer is the same, but nothing is stored.
        """
        path = _path("datasets", dataset, "observations")
        body = dict(rows) | {"overwrite": overwrite, "dry_run": dry_run}
        return self._call(EditedDataset, "POST", path, body)

    def append_file(
        self,
        dataset: str,
        file: File | Sequence[File],
        options: ReadOptions = _READ_DEFAULTS,
        *,
        overwrite: bool = False,
        dry_run: bool = False,
    ) -> EditedDataset:
        """As `append`, for files. They are read as the dataset's earlier files were."""
        path = _path("datasets", dataset, "upload")
        form = dict(options) | {"overwrite": overwrite, "dry_run": dry_run}
        return self._call(EditedDataset, "POST", path, form=form, files=_read(file))

    def correct(self, dataset: str, corrections: Corrections) -> EditedDataset:
        path = _path("datasets", dataset, "corrections")
        return self._call(EditedDataset, "POST", path, corrections)

    def dataset(self, dataset: str) -> DatasetView:
        return self._call(DatasetView, "GET", _path("datasets", dataset))

    def datasets(self) -> Iterator[DatasetView]:
        return self._all(Page[DatasetView], "datasets")

    def observations(
        self,
        dataset: str,
        *,
        units: Units = "degrees",
        start: datetime | None = None,
        end: datetime | None = None,
    ) -> SeriesColumns | PairColumns:
        path = _path("datasets", dataset, "observations")
        answer = self._send("GET", path, query={"units": units, "start": start, "end": end})
        return cast(SeriesColumns | PairColumns, parsed(SeriesColumns | PairColumns, answer))

    # Jobs

    def start_fit(
        self, data: Source, options: FitOptions = _FIT_DEFAULTS, *, ttl: timedelta | None = None
    ) -> JobView:
        return self._call(JobView, "POST", "/v1/fits", _source(data) | dict(options) | {"ttl": ttl})

    def start_backtest(self, data: SeriesColumns | str, options: BacktestOptions) -> JobView:
        return self._call(JobView, "POST", "/v1/backtests", _source(data) | dict(options))

    def start_simulation(self, study: Study) -> JobView:
        return self._call(JobView, "POST", "/v1/simulations", study)

    def fit(
        self, data: Source, options: FitOptions = _FIT_DEFAULTS, *, ttl: timedelta | None = None
    ) -> ModelView:
        return cast(ModelView, self.wait(self.start_fit(data, options, ttl=ttl).id))

    def backtest(self, data: SeriesColumns | str, options: BacktestOptions) -> BacktestResult:
        return cast(BacktestResult, self.wait(self.start_backtest(data, options).id))

    def simulate(self, study: Study) -> StudyResult:
        return cast(StudyResult, self.wait(self.start_simulation(study).id))

    def wait(self, job: str, *, timeout: float = math.inf) -> JobResult:
        """The job's result. Raises `JobFailedError`, or `TimeoutError` while the job goes on."""
        deadline = time.monotonic() + timeout
        while True:
            wait = math.ceil(min(max(deadline - time.monotonic(), 0), _WAIT_SECONDS))
            state = self._call(JobView, "GET", _path("jobs", job), wait=wait)
            if state.result is not None:
                return state.result
            if state.ended:
                raise JobFailedError(state)
            if time.monotonic() >= deadline:
                raise TimeoutError(f"Job {job} is still {state.status}.")

    def job(self, job: str) -> JobView:
        return self._call(JobView, "GET", _path("jobs", job))

    def jobs(self) -> Iterator[JobSummary]:
        return self._all(Page[JobSummary], "jobs")

    def cancel(self, job: str) -> JobView:
        return self._call(JobView, "POST", _path("jobs", job, "cancel"))

    # Models

    def predict(
        self,
        model: str,
        phi: ArrayLike | None = None,
        theta: ArrayLike | None = None,
        *,
        units: Units,
        level: float = 0.9,
        phi_direction: Direction | None = None,
        theta_direction: Direction | None = None,
    ) -> Prediction:
        body = {"units": units, "x": direction_columns(phi, theta), "level": level}
        directions = {"phi_direction": phi_direction, "theta_direction": theta_direction}
        return self._call(Prediction, "POST", _path("models", model, "predict"), body | directions)

    def predict_series(
        self, model: str, series: SeriesColumns, *, level: float = 0.9
    ) -> Prediction:
        body = {"series": series, "level": level}
        return self._call(Prediction, "POST", _path("models", model, "predict"), body)

    def model(self, model: str) -> ModelView:
        return cast(ModelView, self._call(_MODEL, "GET", _path("models", model)))

    def models(self) -> Iterator[ModelView]:
        return self._all(Page[ModelView], "models")

    def export_model(self, model: str) -> AnyModel:
        return load_model(self._send("GET", _path("models", model, "export")))

    def import_model(self, model: AnyModel) -> ModelView:
        return cast(ModelView, self._call(_MODEL, "POST", "/v1/models/import", model))

    def diagnostics(self, model: str) -> Diagnostics:
        return self._call(Diagnostics, "GET", _path("models", model, "diagnostics"))

    def plot(self, model: str, kind: PlotKind, format: ImageFormat = "png") -> bytes:
        return self._send("GET", _path("models", model, f"plots/{kind}.{format}"))

    def report(self, model: str) -> str:
        return self._send("GET", _path("models", model, "report")).decode()

    def backtest_report(self, job: str) -> str:
        return self._send("GET", _path("jobs", job, "report")).decode()

    # Forecasters

    def put_forecaster(self, name: str, settings: ForecasterSettings) -> ForecasterView:
        return self._call(ForecasterView, "PUT", _path("forecasters", name), settings)

    def forecaster(self, name: str) -> ForecasterView:
        return self._call(ForecasterView, "GET", _path("forecasters", name))

    def forecasters(self) -> Iterator[ForecasterView]:
        return self._all(Page[ForecasterView], "forecasters")

    def refit(self, name: str) -> Version:
        """Re-fit, or join the re-fit under way, and wait for its version."""
        job = self._call(JobView, "POST", _path("forecasters", name, "refit"))
        return cast(Version, self.wait(job.id))

    def pin(self, name: str, version: int) -> ForecasterView:
        path = _path("forecasters", name, "pin")
        return self._call(ForecasterView, "POST", path, {"version": version})

    def unpin(self, name: str) -> ForecasterView:
        return self._call(ForecasterView, "DELETE", _path("forecasters", name, "pin"))

    def roll_back(self, name: str, version: int) -> ForecasterView:
        """The version is named, so that a retry cannot go back twice."""
        path = _path("forecasters", name, "rollback")
        return self._call(ForecasterView, "POST", path, {"version": version})

    def forecast(
        self,
        name: str,
        *,
        units: Units = "degrees",
        level: float | None = None,
        max_age: timedelta | None = None,
    ) -> ForecastView:
        query = {"units": units, "level": level, "max_age": max_age}
        return self._call(ForecastView, "GET", _path("forecasters", name, "forecast"), query=query)

    def recorded_forecasts(
        self, name: str, *, start: datetime | None = None, end: datetime | None = None
    ) -> RecordedForecasts:
        path = _path("forecasters", name, "forecasts")
        return self._call(RecordedForecasts, "GET", path, query={"start": start, "end": end})

    def verification(
        self, name: str, *, start: datetime | None = None, end: datetime | None = None
    ) -> Verification:
        path = _path("forecasters", name, "verification")
        return self._call(Verification, "GET", path, query={"start": start, "end": end})

    def delete(self, resource: Resource, name: str) -> None:
        self._send("DELETE", _path(resource, name))

    def _call(self, schema: type[T], method: str, path: str, body: Any = None, **more: Any) -> T:
        answer: T = parsed(schema, self._send(method, path, body, **more))
        return answer

    def _all(self, schema: type[Page[T]], resource: Resource) -> Iterator[T]:
        cursor = None
        while True:
            page = self._call(schema, "GET", f"/v1/{resource}", query={"cursor": cursor})
            yield from page.items
            if (cursor := page.next_cursor) is None:
                return


_MODEL: Any = ModelView


def _path(resource: Resource, name: str, *rest: str) -> str:
    # Dots are escaped too, or a name of ".." would climb out of its route.
    return "/".join(("/v1", resource, quote(name, safe="").replace(".", "%2E"), *rest))


def _source(data: Source) -> dict[str, Any]:
    if isinstance(data, str):
        return {"dataset": data}
    return {"pairs" if isinstance(data, PairColumns) else "series": data}


def _read(file: File | Sequence[File]) -> list[bytes]:
    files = [file] if isinstance(file, PathLike | str | bytes) else file
    return [each if isinstance(each, bytes) else Path(each).read_bytes() for each in files]
