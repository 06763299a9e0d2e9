"""Fit and backtest, from data in any form and settings as keywords."""

from typing import TYPE_CHECKING, Any

from toruscast.api.inputs import DATA_SETTINGS, read
from toruscast.api.settings import record_from, require_known
from toruscast.data.observations import Series
from toruscast.errors import InputError
from toruscast.evaluation import backtest
from toruscast.evaluation.backtest import BacktestOptions, BacktestResult
from toruscast.evaluation.backtest.plan import MAX_KEPT_ROWS
from toruscast.models import fitting
from toruscast.models.fitting import AnyModel
from toruscast.models.options import FitOptions, ModelOptions
from toruscast.progress import Progress, no_progress

if TYPE_CHECKING:
    from toruscast.api.inputs import Input

_FIT_SETTINGS = ("y", *FitOptions.model_fields, *DATA_SETTINGS, "groups", "folds")
_BACKTEST_SETTINGS = (*BacktestOptions.model_fields, "lead", *DATA_SETTINGS)


def fit(
    data: "Input",
    y: "Input | FitOptions | None" = None,
    *,
    options: FitOptions | None = None,
    groups: Any = None,
    folds: Any = None,
    progress: Progress = no_progress,
    **settings: Any,
) -> AnyModel:
    """Fit a model, with held-out errors and arcs where there are rows enough.

    Of two candidates, the one with the lower held-out error, summed over the angles, is kept.

    Args:
        data: A DataFrame, an xarray Dataset or a dict of columns, whose columns are found as a
            file's are and whose DatetimeIndex is the time. Or a file's path, what `read_file`
            returns, a `Series` or `Pairs`. Or an array of shape (rows, 2), with `y` or `time`.
        y: The responses to `data`, of shape (rows, 2). `FitOptions` may stand here instead.
        options: Settings as a record, which keywords override.
        groups: A label for each row, or the name of their column. Validation holds each group
            out whole, in five folds or in `folds`.
        folds: How many folds to validate in; or each row's fold, or the name of their column; or
            a scikit-learn splitter, such as `GroupKFold(3)`. By default, five consecutive blocks.
        progress: Is called with the share of the work that is done.
        **settings: The fields of `FitOptions`, such as `lead` and `model`, and of `ReadOptions`,
            such as `phi` and `time`. `units` is "degrees" or "radians"; plain numbers need it.
            `signed` says whether results run from −180° to 180°; by default they do if a frame
            or an array did. `labels` names the two angles. `guidance` maps the name of each
            weather model to its runs: a `Guidance`, a frame or a path. `neighbours` maps the
            name of each other station to its series, in any form that `data` takes.

    Returns:
        A `MobiusModel` or an `AnchoredModel`. It remembers the data's columns and convention.

    Raises:
        InputError: The data or a setting cannot be used. The message names the remedy.

    Examples:
        >>> frame = toruscast.example_series(days=30).to_frame("degrees")
        >>> model = toruscast.fit(frame, lead="PT6H", units="degrees")
        >>> model.validation.error.phi < model.validation.persistence.phi
        True
    """
    if "leads" in settings:
        raise InputError("leads: `fit` takes one lead; for several, call toruscast.fit_leads.")
    require_known(settings, _FIT_SETTINGS)
    if isinstance(y, ModelOptions):
        options, y = y, None
    elif isinstance(y, str):
        raise InputError('y: give the responses themselves, and settings as in lead="PT6H".')
    options = record_from(FitOptions, settings, _record(options, FitOptions))
    given, fold = read(data, y, settings, "fit"), None
    if groups is not None or folds is not None:
        from toruscast.api.folds import fold_of_rows

        fold = fold_of_rows(given, data, groups, folds)
    model = fitting.fit(given.data, options, fold=fold, progress=progress)
    return model.model_copy(update={"layout": given.layout}) if given.layout else model


def run_backtest(
    series: "Input",
    options: BacktestOptions | None = None,
    *,
    progress: Progress = no_progress,
    **settings: Any,
) -> BacktestResult:
    """Score the forecasts that a model refitted at each origin would have made.

    Args:
        series: Observations in time, in any form that `fit` takes.
        options: Settings as a record, which keywords override.
        progress: Is called with the share of the work that is done.
        **settings: The fields of `BacktestOptions`, with `lead` for a single one of `leads`, and
            the settings for data that `fit` takes. For a frame, a file or arrays, `every_row`
            is on by default, up to a million forecasts.

    Returns:
        The scores at each lead, beside those of persistence and climatology.

    Examples:
        >>> frame = toruscast.example_series(days=40).to_frame("degrees")
        >>> result = toruscast.run_backtest(frame, lead="6h", window="30D", units="degrees")
        >>> result.to_frame()["angle"].tolist()
        ['phi', 'theta']
    """
    require_known(settings, _BACKTEST_SETTINGS)
    if "lead" in settings and "leads" in settings:
        raise InputError("lead, leads: give only one of them.")
    if (leads := settings.pop("lead", settings.get("leads"))) is not None:
        is_one = isinstance(leads, str) or not hasattr(leads, "__len__")
        settings["leads"] = [leads] if is_one else list(leads)
    options = record_from(BacktestOptions, settings, _record(options, BacktestOptions))
    given = read(series, None, settings, "fit")
    if not isinstance(given.data, Series):
        raise InputError(
            "A backtest needs a series in time, and these are pairs; give a series, or fit the "
            "pairs and read the held-out errors in model.validation."
        )
    if given.layout and "every_row" not in options.model_fields_set:
        fits = len(given.data) * len(options.leads) <= MAX_KEPT_ROWS
        options = options.model_copy(update={"every_row": fits})
    result = backtest.run_backtest(given.data, options, progress=progress)
    return result.model_copy(update={"layout": given.layout})


def _record(options: Any, kind: type[ModelOptions]) -> ModelOptions | None:
    if options is None or isinstance(options, kind) or type(options) is ModelOptions:
        return options
    raise InputError(f'options: give {kind.__name__}, or keywords such as lead="PT6H".')
