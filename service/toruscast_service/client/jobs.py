"""The client's methods for fits, backtests and studies."""

import math
import time
from collections.abc import Iterator
from datetime import timedelta
from typing import TYPE_CHECKING, Literal, cast

from toruscast.circular.angles import Units
from toruscast.evaluation.backtest import BacktestOptions, BacktestResult
from toruscast.io.writing import TableFormat
from toruscast.models.options import FitOptions
from toruscast.simulation import Study, StudyResult
from toruscast_service.client.connection import (
    Connection,
    Neighbours,
    Source,
    Sources,
    body_of,
    path_of,
)
from toruscast_service.client.transport import JobFailedError
from toruscast_service.jobs.schemas import Ending, JobKind, JobResult, JobSummary, JobView
from toruscast_service.models.schemas import ModelView
from toruscast_service.schemas.columns import SeriesColumns
from toruscast_service.schemas.common import Page

if TYPE_CHECKING:
    import pandas as pd

_WAIT_SECONDS = 30
_FIT_DEFAULTS = FitOptions()


class Jobs(Connection):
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
        body = body_of(data, guidance, neighbours) | dict(options) | {"ttl": ttl}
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
        body = body_of(data, guidance, neighbours) | dict(options)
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
            state = self._call(JobView, "GET", path_of("jobs", job), wait=wait)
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
        return self._call(JobView, "GET", path_of("jobs", job))

    def jobs(
        self,
        *,
        state: Literal["queued", "running", Ending] | None = None,
        kind: JobKind | None = None,
    ) -> Iterator[JobSummary]:
        """List the jobs.

        Args:
            state: Only those with this status, such as "failed".
            kind: Only those of this kind, such as "backtest".

        Returns:
            All of them, newest first, without their results.
        """
        return self._all(Page[JobSummary], "/v1/jobs", state=state, kind=kind)

    def cancel(self, job: str) -> JobView:
        """Stop a job. One that has ended stays as it is.

        Args:
            job: The job's id.

        Returns:
            The job.
        """
        return self._call(JobView, "POST", path_of("jobs", job, "cancel"))

    def backtest_frame(self, job: str, *, units: Units = "degrees") -> "pd.DataFrame":
        """Fetch every forecast of a backtest as a DataFrame.

        Args:
            job: The id of a backtest that was run with `every_row`, and has succeeded.
            units: "degrees" or "radians".

        Returns:
            A row for each forecast and lead, with its arc, outcome and error.
        """
        return self._frame(path_of("jobs", job, "forecasts"), units=units)

    def export_backtest(self, job: str, format: TableFormat, *, units: Units = "degrees") -> bytes:
        """Fetch every forecast of a backtest as a file.

        Args:
            job: The id of a backtest that was run with `every_row`, and has succeeded.
            format: "csv", "parquet" or "netcdf".
            units: "degrees" or "radians".

        Returns:
            The file's bytes, with the columns of `backtest_frame`.
        """
        query = {"format": format, "units": units}
        return self._send("GET", path_of("jobs", job, "forecasts"), query=query)
