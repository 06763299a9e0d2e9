"""Fit a station at many leads and forecast its track, from data in any form."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from toruscast import plots
from toruscast.api.inputs import DATA_SETTINGS, Given, read
from toruscast.api.predictions import Predictions, in_zone, layout_of
from toruscast.api.settings import Settings, record_from, require_known
from toruscast.data.conventions import is_signed
from toruscast.data.observations import Series, as_times
from toruscast.errors import InputError
from toruscast.live import LatestForecast, choose_basis
from toruscast.models import fitting
from toruscast.models.fitting import AnyModel
from toruscast.models.model import Model
from toruscast.models.options import FitOptions, Leads, Level
from toruscast.progress import Progress, no_progress
from toruscast.records import Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from toruscast.api.inputs import Input
    from toruscast.plots.canvas import GivenAxes


class _Fitting(Record):
    leads: Leads


class _Asking(Record):
    level: Level


def fit_leads(
    series: "Input", leads: Sequence[Any], *, progress: Progress = no_progress, **settings: Any
) -> list[AnyModel]:
    """Fit a station at several leads at once, as a forecaster does.

    Args:
        series: Observations in time, in any form that `fit` takes. A day of them is enough for a
            forecast by the pretrained network alone.
        leads: Up to 120 durations, such as `"PT6H"`, `"6h"` or a `timedelta`.
        progress: Is called with the share of the work that is done.
        **settings: As for `fit`, without `lead`.

    Returns:
        Models that between them cover the leads: normally one, which all the leads share.

    Examples:
        >>> frame = toruscast.example_series(days=30).to_frame("degrees")
        >>> models = toruscast.fit_leads(frame, ["1h", "6h", "24h"], units="degrees")
        >>> len(toruscast.predict_leads(models, frame))
        3
    """
    require_known(settings, (*FitOptions.model_fields.keys() - {"lead"}, *DATA_SETTINGS))
    rising = record_from(_Fitting, {"leads": np.atleast_1d(np.array(leads, object)).tolist()}).leads
    given = read(series, None, settings, "fit")
    options = record_from(FitOptions, settings)
    models = fitting.fit_leads(_series(given), options, rising, progress=progress)
    return [model.model_copy(update={"layout": given.layout}) for model in models]


def predict_leads(
    models: Model | Sequence[Model],
    series: "Input",
    *,
    valid_time: Any = None,
    level: float = 0.9,
    **settings: Any,
) -> Predictions:
    """Forecast every lead from the newest usable observation, as a forecaster does.

    Args:
        models: What `fit_leads` returned.
        series: The station's recent observations, in any form that `fit` takes.
        valid_time: Forecast for these times, and not at the fitted leads.
        level: The probability that an arc holds the outcome.
        **settings: The settings for data that `fit` takes. By default, those of the fit.

    Returns:
        A row for each lead, in the data's own units and convention. Its members are tracks.
    """
    first, given, latest = _latest(models, series, settings, level, valid_time)
    assert latest.complete is not None
    layout, directions = layout_of(first, given), given.data.description.directions
    predictions = Predictions.laid_out(latest.complete.forecast, layout, directions, None, None)
    return replace(predictions, verified=~latest.complete.unverified_leads)


def plot_forecast(
    models: Model | Sequence[Model],
    series: "Input",
    *,
    narrow: bool = False,
    ax: "GivenAxes | None" = None,
    **settings: Any,
) -> "Figure":
    """Plot the forecast's distribution over lead, with the recent observations and the runs.

    Args:
        models: What `fit_leads` returned.
        series: The station's recent observations, in any form that `fit` takes.
        narrow: Lay it out for a phone.
        ax: Axes to draw on: one for each panel, or one to divide among them.
        **settings: The settings for data that `fit` takes. By default, those of the fit.

    Returns:
        A new figure, or the one that `ax` belongs to. Directions are degrees, "coming from".
    """
    first, given, latest = _latest(models, series, settings)
    return plots.plot_forecast(
        latest,
        _series(given),
        labels=given.data.description.labels if "labels" in settings else first.labels,
        signed=is_signed(first.layout, settings.get("signed")),
        narrow=narrow,
        ax=ax,
    )


def _latest(
    models: Model | Sequence[Model],
    data: "Input",
    settings: Settings,
    level: float = 0.9,
    valid_time: Any = None,
) -> tuple[Model, Given, LatestForecast]:
    require_known(settings, DATA_SETTINGS)
    models = list(models) if isinstance(models, list | tuple) else [models]  # type: ignore[list-item]
    if not (models and all(isinstance(model, Model) and model.leads for model in models)):
        raise InputError("models: give what fit_leads returned, or a model with a lead.")
    given = read(data, None, settings, "predict", models[0])
    if valid_time is not None:
        if given.layout and (zone := given.layout.options.get("timezone")):
            valid_time = in_zone(valid_time, str(zone), "valid_time")
        valid_time = as_times(valid_time, "valid_time")
    basis = choose_basis(_series(given), models[0].forecasts, None)
    if basis.complete is None:
        raise InputError("series: it has no usable observation to forecast from; give some.")
    level = record_from(_Asking, {"level": level}).level
    return models[0], given, LatestForecast.of(models, basis, level, valid_time=valid_time)


def _series(given: Given) -> Series:
    if not isinstance(given.data, Series):
        raise InputError("series: these angles have no times; give observations in time.")
    return given.data
