"""One method for each thing that the service does."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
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
from toruscast.io import GuidanceOptions, ReadOptions
from toruscast.models.fitting import AnyModel, load_model
from toruscast.models.options import FitOptions
from toruscast.plots import ImageFormat, PlotKind
from toruscast.simulation import Study, StudyResult
from toruscast_service.client.columns import direction_columns
from toruscast_service.client.transport import JobFailedError, Transport, parsed
from toruscast_service.datasets.schemas import Corrections, DatasetView, EditedDataset, StoredRuns
from toruscast_service.forecasters.forecast_schemas import ForecastView
from toruscast_service.forecasters.schemas import (
    ForecasterSettings,
    ForecasterView,
    RecordedForecasts,
    Verification,
    Version,
)
from toruscast_service.jobs.schemas import JobResult, JobSummary, JobView
from toruscast_service.models.schemas import ModelView, Prediction
from toruscast_service.schemas.columns import PairColumns, SeriesColumns
from toruscast_service.schemas.common import Page
from toruscast_service.schemas.inputs import GuidanceColumns

T = TypeVar("T")

Source = PairColumns | SeriesColumns | str
"""Data to send with a request, or the id of a stored dataset."""
File = Path | str | bytes
"""A path, or a file's content."""
Sources = Mapping[str, GuidanceColumns]
"""Weather models' runs, by the name of their source."""
Neighbours = Mapping[str, SeriesColumns | str]
"""Other stations by name: each its observations, or the id of a stored dataset."""
Resource = Literal["datasets", "models", "jobs", "forecasters"]

_WAIT_SECONDS = 30
_FIT_DEFAULTS, _READ_DEFAULTS, _RUN_DEFAULTS = FitOptions(), ReadOptions(), GuidanceOptions()


class Client:
    """A connection to a running service. Use it in a `with` block, or `close` it.

    Every method raises `RefusedError` where the service refuses. Outages and 429s are retried, and
    a retry never creates anything twice.

    Args:
        url: Where the service listens.
        key: An API key, if the service has any.
        retry_seconds: How long outages and 429s are retried, in seconds.
    """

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
        """Close the connection."""
        self._http.close()

    def wait_until_ready(self) -> None:
        """Wait, for `retry_seconds` at most, until Redis is up and each lane has a worker."""
        self._send("GET", "/health/ready")

    # Datasets

    def create_dataset(
        self,
        data: PairColumns | SeriesColumns,
        *,
        guidance: Sources | None = None,
        ttl: timedelta | None = None,
    ) -> DatasetView:
        """Store pairs or a series.

        Args:
            data: As `pair_columns`, `series_columns` or `series_from_frame` gives it.
            guidance: Weather models' runs by source, as `guidance_columns` gives them.
            ttl: Delete it after so long. By default it is kept.

        Returns:
            The dataset, with its id and the account of how it was read.
        """
        body = _source(data, guidance) | {"ttl": ttl}
        return self._call(DatasetView, "POST", "/v1/datasets", body)

    def upload(
        self,
        file: File | Sequence[File],
        options: ReadOptions = _READ_DEFAULTS,
        *,
        ttl: timedelta | None = None,
    ) -> DatasetView:
        """Store a file, or several merged by time.

        Args:
            file: A path or a file's bytes, or several of them.
            options: What the file does not say itself.
            ttl: Delete it after so long. By default it is kept.

        Returns:
            The dataset, with its id and the account of how it was read.
        """
        form = dict(options) | {"ttl": ttl}
        return self._call(DatasetView, "POST", "/v1/datasets/upload", form=form, files=_read(file))

    def append(
        self, dataset: str, rows: SeriesColumns, *, overwrite: bool = False, dry_run: bool = False
    ) -> EditedDataset:
        """Add observations. Repeats are harmless, and a gap never erases a known value.

        Args:
            dataset: The dataset's id.
            rows: As `series_columns` gives them.
            overwrite: Store the rows even if they look like another station's, which is otherwise a
                409.
            dry_run: Answer as the append would, but store nothing.

        Returns:
            The dataset, with the counts of added, changed and unchanged rows.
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
        """Add the observations in files, which are read as the dataset's earlier ones were.

        Args:
            dataset: The dataset's id.
            file: A path or a file's bytes, or several of them.
            options: What is to be read differently this time.
            overwrite: Store the rows even if they look like another station's, which is otherwise a
                409.
            dry_run: Answer as the append would, but store nothing.

        Returns:
            The dataset, with the counts of added, changed and unchanged rows.
        """
        path = _path("datasets", dataset, "upload")
        form = dict(options) | {"overwrite": overwrite, "dry_run": dry_run}
        return self._call(EditedDataset, "POST", path, form=form, files=_read(file))

    def correct(self, dataset: str, corrections: Corrections) -> EditedDataset:
        """Set or retract values by hand. No later append undoes it.

        Args:
            dataset: The dataset's id.
            corrections: The times of existing rows, and their new values. None retracts one.

        Returns:
            The dataset, with the counts of changed and unchanged rows.
        """
        path = _path("datasets", dataset, "corrections")
        return self._call(EditedDataset, "POST", path, corrections)

    def dataset(self, dataset: str) -> DatasetView:
        """Look a dataset up.

        Args:
            dataset: The dataset's id.

        Returns:
            Its period, directions, sources of guidance and revision.
        """
        return self._call(DatasetView, "GET", _path("datasets", dataset))

    def datasets(self) -> Iterator[DatasetView]:
        """List the datasets.

        Returns:
            All of them, newest first, fetched a page at a time.
        """
        return self._all(Page[DatasetView], "datasets")

    def observations(
        self,
        dataset: str,
        *,
        units: Units = "degrees",
        start: datetime | None = None,
        end: datetime | None = None,
    ) -> SeriesColumns | PairColumns:
        """Read a dataset's rows back.

        Args:
            dataset: The dataset's id.
            units: "degrees" or "radians".
            start: From this time on. By default from the first.
            end: Up to, but not including, this time.

        Returns:
            The rows in `units` and "coming from", oldest first.
        """
        path = _path("datasets", dataset, "observations")
        answer = self._send("GET", path, query={"units": units, "start": start, "end": end})
        return cast(SeriesColumns | PairColumns, parsed(SeriesColumns | PairColumns, answer))

    # Guidance

    def add_guidance(self, dataset: str, source: str, runs: GuidanceColumns) -> EditedDataset:
        """Add a weather model's runs to a dataset, whose fits and forecasters then use them.

        Args:
            dataset: The dataset's id.
            source: The source's name, such as `ecmwf`.
            runs: As `guidance_columns` gives them. Without a delay, they take the source's.

        Returns:
            The dataset, with the counts of added, changed and unchanged rows.
        """
        return self._call(EditedDataset, "POST", _source_path(dataset, source), runs)

    def upload_guidance(
        self,
        dataset: str,
        source: str,
        file: File | Sequence[File],
        options: GuidanceOptions = _RUN_DEFAULTS,
    ) -> EditedDataset:
        """Add the runs in files, which are read as the source's earlier ones were.

        Args:
            dataset: The dataset's id.
            source: The source's name, such as `ecmwf`.
            file: A path or a file's bytes, or several of them.
            options: What the files do not say themselves, such as the issue time or the delay.

        Returns:
            The dataset, with the counts of added, changed and unchanged rows.
        """
        path = _source_path(dataset, source) + "/upload"
        return self._call(EditedDataset, "POST", path, form=dict(options), files=_read(file))

    def guidance(
        self,
        dataset: str,
        source: str,
        *,
        units: Units = "degrees",
        start: datetime | None = None,
        end: datetime | None = None,
    ) -> StoredRuns:
        """Read a source's runs back.

        Args:
            dataset: The dataset's id.
            source: The source's name, such as `ecmwf`.
            units: "degrees" or "radians".
            start: The runs issued from this time on; of a hindcast, the rows valid from then.
            end: Up to, but not including, this time.

        Returns:
            An entry for each run and valid time, in `units` and "coming from".
        """
        query = {"units": units, "start": start, "end": end}
        return self._call(StoredRuns, "GET", _source_path(dataset, source), query=query)

    def trim_guidance(self, dataset: str, source: str, before: datetime) -> None:
        """Delete a source's old runs. Models keep the runs that they were fitted to.

        Args:
            dataset: The dataset's id.
            source: The source's name, such as `ecmwf`.
            before: The runs issued before this time go; of a hindcast, the rows valid before it.
        """
        self._send("DELETE", _source_path(dataset, source), query={"before": before.isoformat()})

    def delete_guidance(self, dataset: str, source: str) -> None:
        """Delete a source with all its runs. Models keep the runs that they were fitted to.

        Args:
            dataset: The dataset's id.
            source: The source's name, such as `ecmwf`.
        """
        self._send("DELETE", _source_path(dataset, source))

    # Jobs

    def start_fit(
        self,
        data: Source,
        options: FitOptions = _FIT_DEFAULTS,
        *,
        guidance: Sources | None = None,
        neighbours: Neighbours | None = None,
        ttl: timedelta | None = None,
    ) -> JobView:
        """Start a fit, without waiting for it.

        Args:
            data: Pairs, a series, or the id of a dataset, whose guidance is then used too.
            options: The model and, for a series, the lead.
            guidance: Weather models' runs by source, as `guidance_columns` gives them.
            neighbours: Other stations by name, each a series or a dataset's id.
            ttl: Delete the model after so long. By default it is kept.

        Returns:
            The job, to `wait` for.
        """
        body = _source(data, guidance, neighbours) | dict(options) | {"ttl": ttl}
        return self._call(JobView, "POST", "/v1/fits", body)

    def start_backtest(
        self,
        data: SeriesColumns | str,
        options: BacktestOptions,
        *,
        guidance: Sources | None = None,
        neighbours: Neighbours | None = None,
    ) -> JobView:
        """Start a backtest, without waiting for it.

        Args:
            data: A series, or the id of one, whose guidance is then used too.
            options: The leads, the window, and the step between origins.
            guidance: Weather models' runs by source, as `guidance_columns` gives them.
            neighbours: Other stations by name, each a series or a dataset's id.

        Returns:
            The job, to `wait` for.
        """
        body = _source(data, guidance, neighbours) | dict(options)
        return self._call(JobView, "POST", "/v1/backtests", body)

    def start_simulation(self, study: Study) -> JobView:
        """Start a Monte Carlo study, without waiting for it.

        Args:
            study: A preset, or scenarios of your own.

        Returns:
            The job, to `wait` for.
        """
        return self._call(JobView, "POST", "/v1/simulations", study)

    def fit(
        self,
        data: Source,
        options: FitOptions = _FIT_DEFAULTS,
        *,
        guidance: Sources | None = None,
        neighbours: Neighbours | None = None,
        ttl: timedelta | None = None,
    ) -> ModelView:
        """Fit a model, and wait for it.

        Args:
            data: Pairs, a series, or the id of a dataset, whose guidance is then used too.
            options: The model and, for a series, the lead.
            guidance: Weather models' runs by source, as `guidance_columns` gives them.
            neighbours: Other stations by name, each a series or a dataset's id.
            ttl: Delete the model after so long. By default it is kept.

        Returns:
            The model, with its `model_id`. Its held-out errors are in degrees.
        """
        job = self.start_fit(data, options, guidance=guidance, neighbours=neighbours, ttl=ttl)
        return cast(ModelView, self.wait(job.id))

    def backtest(
        self,
        data: SeriesColumns | str,
        options: BacktestOptions,
        *,
        guidance: Sources | None = None,
        neighbours: Neighbours | None = None,
    ) -> BacktestResult:
        """Refit at rolling origins, and wait for the scores of the forecasts that follow each.

        Args:
            data: A series, or the id of one, whose guidance is then used too.
            options: The leads, the window, and the step between origins.
            guidance: Weather models' runs by source, as `guidance_columns` gives them.
            neighbours: Other stations by name, each a series or a dataset's id.

        Returns:
            For each lead, errors in degrees beside persistence and each raw source.
        """
        job = self.start_backtest(data, options, guidance=guidance, neighbours=neighbours)
        return cast(BacktestResult, self.wait(job.id))

    def simulate(self, study: Study) -> StudyResult:
        """Run a Monte Carlo study, and wait for it.

        Args:
            study: A preset, or scenarios of your own.

        Returns:
            The estimates of each scenario, summarised over its replicates.
        """
        return cast(StudyResult, self.wait(self.start_simulation(study).id))

    def wait(self, job: str, *, timeout: float = math.inf) -> JobResult:
        """Wait for a job to end.

        Args:
            job: The job's id.
            timeout: In seconds. By default there is no limit.

        Returns:
            Its result: a model, a backtest, a study or a forecaster's version.

        Raises:
            JobFailedError: It failed or was cancelled.
            TimeoutError: The time is up, and the job goes on.
        """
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
        """Look a job up, without waiting.

        Args:
            job: The job's id.

        Returns:
            Its status, its progress from 0 to 1, and its result once it has succeeded.
        """
        return self._call(JobView, "GET", _path("jobs", job))

    def jobs(self) -> Iterator[JobSummary]:
        """List the jobs.

        Returns:
            All of them, newest first, without their results.
        """
        return self._all(Page[JobSummary], "jobs")

    def cancel(self, job: str) -> JobView:
        """Stop a job. One that has ended stays as it is.

        Args:
            job: The job's id.

        Returns:
            The job.
        """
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
        """Predict from present directions alone.

        Args:
            model: The model's id.
            phi: Wave directions in `units`, with NaN for a gap. None if there are none.
            theta: Wind directions, likewise.
            units: "degrees" or "radians".
            level: The probability that an arc holds the outcome.
            phi_direction: Whether phi is where it comes "from" (the default) or goes "to".
            theta_direction: The same for theta.

        Returns:
            Directions and the half-widths of their arcs, in `units` and the convention given.
        """
        body = {"units": units, "x": direction_columns(phi, theta), "level": level}
        directions = {"phi_direction": phi_direction, "theta_direction": theta_direction}
        return self._call(Prediction, "POST", _path("models", model, "predict"), body | directions)

    def predict_series(
        self,
        model: str,
        series: SeriesColumns,
        *,
        guidance: Sources | None = None,
        neighbours: Neighbours | None = None,
        level: float = 0.9,
    ) -> Prediction:
        """Forecast from each row of a series, using what was known at its time.

        Args:
            model: The model's id.
            series: The observations. Up to ten days of history bear on a forecast.
            guidance: Weather models' runs by source, as `guidance_columns` gives them.
            neighbours: Other stations by name, each a series or a dataset's id.
            level: The probability that an arc holds the outcome.

        Returns:
            Directions and the half-widths of their arcs in the series' units, and the runs used.
        """
        body = _source(series, guidance, neighbours) | {"level": level}
        return self._call(Prediction, "POST", _path("models", model, "predict"), body)

    def model(self, model: str) -> ModelView:
        """Look a model up.

        Args:
            model: The model's id.

        Returns:
            The model, as its fit gave it.
        """
        return cast(ModelView, self._call(_MODEL, "GET", _path("models", model)))

    def models(self) -> Iterator[ModelView]:
        """List the models.

        Returns:
            All of them, newest first, fetched a page at a time.
        """
        return self._all(Page[ModelView], "models")

    def export_model(self, model: str) -> AnyModel:
        """Fetch a model for use without the service.

        Args:
            model: The model's id.

        Returns:
            The library's own model, which works in radians.
        """
        return load_model(self._send("GET", _path("models", model, "export")))

    def import_model(self, model: AnyModel) -> ModelView:
        """Store a model that the library fitted, or that was exported.

        Args:
            model: The library's model.

        Returns:
            The model, with its new `model_id`.
        """
        return cast(ModelView, self._call(_MODEL, "POST", "/v1/models/import", model))

    def diagnostics(self, model: str) -> Diagnostics:
        """Judge a model on the rows that it was fitted to.

        Args:
            model: The model's id.

        Returns:
            Its residuals, tests and notes.
        """
        return self._call(Diagnostics, "GET", _path("models", model, "diagnostics"))

    def plot(
        self, model: str, kind: PlotKind, format: ImageFormat = "png", *, signed: bool = False
    ) -> bytes:
        """Draw a model with the rows that it was fitted to.

        Args:
            model: The model's id.
            kind: Which plot.
            format: "png" or "svg".
            signed: Show angles from −180° to 180°, and not from 0° to 360°.

        Returns:
            The image's bytes.
        """
        path = _path("models", model, f"plots/{kind}.{format}")
        return self._send("GET", path, query={"signed": signed})

    def report(self, model: str, *, signed: bool = False) -> str:
        """Fetch a model's report: a verdict, then estimates, diagnostics and plots.

        Args:
            model: The model's id.
            signed: Show angles from −180° to 180°, and not from 0° to 360°.

        Returns:
            One self-contained HTML page.
        """
        return self._send(
            "GET", _path("models", model, "report"), query={"signed": signed}
        ).decode()

    def backtest_report(self, job: str, *, signed: bool = False) -> str:
        """Fetch the report of a backtest that has succeeded.

        Args:
            job: The job's id.
            signed: Show angles from −180° to 180°, and not from 0° to 360°.

        Returns:
            One self-contained HTML page.
        """
        return self._send("GET", _path("jobs", job, "report"), query={"signed": signed}).decode()

    # Forecasters

    def put_forecaster(self, name: str, settings: ForecasterSettings) -> ForecasterView:
        """Create a forecaster, or replace its settings. The same settings again change nothing.

        Args:
            name: The forecaster's name.
            settings: Its dataset, leads, schedule and any neighbours.

        Returns:
            The forecaster. Its `refit_job` can be waited for.
        """
        return self._call(ForecasterView, "PUT", _path("forecasters", name), settings)

    def forecaster(self, name: str) -> ForecasterView:
        """Look a forecaster up.

        Args:
            name: The forecaster's name.

        Returns:
            The forecaster, with its state and versions.
        """
        return self._call(ForecasterView, "GET", _path("forecasters", name))

    def forecasters(self) -> Iterator[ForecasterView]:
        """List the forecasters.

        Returns:
            All of them by name, fetched a page at a time.
        """
        return self._all(Page[ForecasterView], "forecasters")

    def refit(self, name: str) -> Version:
        """Re-fit now, or join the re-fit under way, and wait for it.

        Args:
            name: The forecaster's name.

        Returns:
            The new version, which says whether it passed the gate and went live.
        """
        job = self._call(JobView, "POST", _path("forecasters", name, "refit"))
        return cast(Version, self.wait(job.id))

    def pin(self, name: str, version: int) -> ForecasterView:
        """Keep a version live until `unpin`. Re-fits go on meanwhile.

        Args:
            name: The forecaster's name.
            version: The number of a version that passed the gate.

        Returns:
            The forecaster, with its state and versions.
        """
        path = _path("forecasters", name, "pin")
        return self._call(ForecasterView, "POST", path, {"version": version})

    def unpin(self, name: str) -> ForecasterView:
        """Remove the pin. The newest version that it held back goes live.

        Args:
            name: The forecaster's name.

        Returns:
            The forecaster, with its state and versions.
        """
        return self._call(ForecasterView, "DELETE", _path("forecasters", name, "pin"))

    def roll_back(self, name: str, version: int) -> ForecasterView:
        """Make an earlier version live, until the next re-fit passes the gate.

        Args:
            name: The forecaster's name.
            version: Its number. It is named, so that a retry cannot go back twice.

        Returns:
            The forecaster, with its state and versions.
        """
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
        """Fetch the present forecast.

        Args:
            name: The forecaster's name.
            units: "degrees" or "radians".
            level: The level of the arcs. By default the forecaster's.
            max_age: Refuse a forecast that starts longer ago. By default the forecaster's.

        Returns:
            For each lead, directions ("coming from") and half-widths in `units`, with the runs used
            and notes.
        """
        query = {"units": units, "level": level, "max_age": max_age}
        return self._call(ForecastView, "GET", _path("forecasters", name, "forecast"), query=query)

    def recorded_forecasts(
        self, name: str, *, start: datetime | None = None, end: datetime | None = None
    ) -> RecordedForecasts:
        """Fetch the forecasts as they were issued.

        Args:
            name: The forecaster's name.
            start: Those issued from this time on. By default, within the last window.
            end: Up to, but not including, this time.

        Returns:
            An entry for each forecast and lead, in degrees, oldest first.
        """
        path = _path("forecasters", name, "forecasts")
        return self._call(RecordedForecasts, "GET", path, query={"start": start, "end": end})

    def verification(
        self, name: str, *, start: datetime | None = None, end: datetime | None = None
    ) -> Verification:
        """Score the recorded forecasts against the observations.

        Args:
            name: The forecaster's name.
            start: Those issued from this time on. By default, within the last window.
            end: Up to, but not including, this time.

        Returns:
            For each lead, errors in degrees beside persistence and each raw source, and coverage.
        """
        path = _path("forecasters", name, "verification")
        return self._call(Verification, "GET", path, query={"start": start, "end": end})

    def delete(self, resource: Resource, name: str) -> None:
        """Delete a dataset, a model, a job that has ended, or a forecaster.

        Args:
            resource: Which kind it is.
            name: Its id, or a forecaster's name.
        """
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
    return "/".join(("/v1", resource, _escaped(name), *rest))


def _source_path(dataset: str, source: str) -> str:
    return _path("datasets", dataset, "guidance", _escaped(source))


def _escaped(name: str) -> str:
    # Dots are escaped too, or a name of ".." would climb out of its route.
    return quote(name, safe="").replace(".", "%2E")


def _source(
    data: Source, guidance: Sources | None = None, neighbours: Neighbours | None = None
) -> dict[str, Any]:
    shape = "pairs" if isinstance(data, PairColumns) else "series"
    inputs = {"guidance": guidance, "neighbours": neighbours}
    given = {name: dict(each) for name, each in inputs.items() if each}
    return {"dataset" if isinstance(data, str) else shape: data, **given}


def _read(file: File | Sequence[File]) -> list[bytes]:
    files = [file] if isinstance(file, PathLike | str | bytes) else file
    return [each if isinstance(each, bytes) else Path(each).read_bytes() for each in files]
