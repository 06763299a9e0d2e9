"""What each kind of job is asked to do."""

from datetime import timedelta
from typing import Annotated, Literal

from pydantic import Field

from toruscast.evaluation.backtest import BacktestOptions
from toruscast.models.options import FitOptions
from toruscast.records import Record
from toruscast.simulation import Study
from toruscast_service.forecasters.schemas import Recipe


class FitTask(Record):
    kind: Literal["fit"] = "fit"
    options: FitOptions
    dataset: str | None
    ttl: timedelta | None


class BacktestTask(Record):
    kind: Literal["backtest"] = "backtest"
    options: BacktestOptions
    dataset: str | None = None


class SimulationTask(Record):
    kind: Literal["simulation"] = "simulation"
    study: Study


class RefitTask(Record):
    kind: Literal["refit"] = "refit"
    forecaster: str
    recipe: Recipe
    dataset_revision: int
    choices: int
    """How often a version had been pinned or rolled back to when this re-fit was accepted."""


Task = Annotated[FitTask | BacktestTask | SimulationTask | RefitTask, Field(discriminator="kind")]
