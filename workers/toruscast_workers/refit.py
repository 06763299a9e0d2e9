"""Fit every lead of a forecaster, and add the result as its next version."""

from dataclasses import replace
from functools import partial

import numpy as np

from toruscast.data.observations import as_instant
from toruscast.errors import InputError
from toruscast.live import objections, scarce_direction
from toruscast.models.fitting import AnyModel, fit_leads
from toruscast.models.options import FitOptions, ModelOptions
from toruscast_service.forecasters import versions
from toruscast_service.forecasters.schemas import Recipe
from toruscast_service.jobs import workload
from toruscast_service.jobs.tasks import RefitTask
from toruscast_workers.work import Commit, Work


def run(task: RefitTask, work: Work) -> Commit:
    try:
        models, found = _fit_and_judge(task.recipe, work)
    except InputError as error:
        models, found = [], [str(error)]
    return partial(versions.add, job=work.step.job, task=task, models=models, objections=found)


def _fit_and_judge(recipe: Recipe, work: Work) -> tuple[list[AnyModel], list[str]]:
    newest = work.data.snapshot.newest
    start = None if newest is None else newest - recipe.window
    series, options = work.data.series(), dict(recipe.narrowed(ModelOptions))
    window = series.between(as_instant(start) if start else None, None)
    leads = len(recipe.leads)
    workload.require_bearable(workload.of_fit(len(window), recipe, work.data.snapshot, leads=leads))
    if scarce := scarce_direction(window, recipe.leads):
        blank = {scarce: np.full(len(series), np.nan)}
        series = replace(series, angles=series.angles._replace(**blank))
    models = fit_leads(
        series, FitOptions(**options, start=start), recipe.leads, progress=work.progress
    )
    return models, objections(window, models)
