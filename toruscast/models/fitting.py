"""Fit a model to data, and load one that was saved."""

from typing import Annotated

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from toruscast.circular.angles import Angles
from toruscast.data.observations import Data, Pairs
from toruscast.errors import InputError
from toruscast.forecast.scores import mae
from toruscast.models.anchored import AnchoredModel, draft_anchored, finish_anchored
from toruscast.models.cross_validation import Folds, Validation, blocked_folds, sample
from toruscast.models.mobius import MobiusModel, curve, fit_mobius, search_many
from toruscast.models.options import FitOptions, ModelName
from toruscast.models.training import Training, prepare
from toruscast.progress import Progress, no_progress, stage

AnyModel = Annotated[MobiusModel | AnchoredModel, Field(discriminator="model")]

_ANY_MODEL: TypeAdapter[AnyModel] = TypeAdapter(AnyModel)
_DEFAULTS = FitOptions()

# Seven parameters settle on few rows. A first look at fewer still tells whether `mobius` has a
# chance against `anchored`.
_MOBIUS_FOLD_ROWS = 1000
_FIRST_LOOK_ROWS = 150
_NO_CHANCE = 1.1
# In a series, a narrow win by `mobius` does not last once the season moves on, and `mobius` has no
# persistence to fall back on.
_SERIES_HANDICAP = 1.05
# With this share of persistence's error or less, it has no need to fall back.
_FAR_AHEAD = 0.8


def check_fit(data: Data, options: FitOptions) -> Training:
    """Raise, cheaply, any `InputError` that `fit` would."""
    return prepare(data, options)


def fit(
    data: Data, options: FitOptions = _DEFAULTS, *, progress: Progress = no_progress
) -> AnyModel:
    """Fit a model, with held-out errors and arcs where there are rows enough.

    Of two candidates, the one with the lower held-out error, summed over the angles, is kept.
    """
    training = check_fit(data, options)
    pairs = sample(training.pairs, options.seed)
    folds = blocked_folds(pairs, options.lead)
    halfway = 0.1 if options.bootstrap or options.starts else 0.8
    draft, chosen, validation = None, options.candidates[0], None
    if "anchored" in options.candidates:
        drafting = stage(progress, 0, 0.8 * halfway)
        draft = draft_anchored(pairs, training.series, folds, options, drafting)
    if folds is not None:
        held_out: dict[ModelName, Angles] = {"anchored": draft.held_out()} if draft else {}
        if "mobius" in options.candidates:
            trying = stage(progress, 0.8 * halfway if draft else 0, halfway)
            held_out["mobius"] = _try_mobius(
                pairs, folds, held_out.get("anchored"), options, trying
            )
        chosen = _best(held_out, pairs)
        validation = Validation.of(pairs, held_out, chosen)
    finishing = stage(progress, halfway, 1)
    if draft and chosen == "anchored":
        model: AnyModel = finish_anchored(draft, training, validation, options, finishing)
    else:
        model = fit_mobius(training, options, finishing)
    return model.model_copy(update={"validation": validation, **dict(data.description)})


def load_model(json: str | bytes) -> AnyModel:
    """Read what `Model.to_json` wrote."""
    try:
        return _ANY_MODEL.validate_json(json)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][1:])) or "model"
        raise InputError(
            f"{place[:200]}: {first['msg'][:300]}; give a model as it was exported."
        ) from None


def _best(held_out: dict[ModelName, Angles], pairs: Pairs) -> ModelName:
    errors = {name: _error(forecast, pairs) for name, forecast in held_out.items()}
    if pairs.time is not None and errors.get("mobius", 0) > _FAR_AHEAD * _error(pairs.x, pairs):
        errors["mobius"] *= _SERIES_HANDICAP
    return min(errors, key=errors.__getitem__)


def _error(forecast: Angles, pairs: Pairs) -> float:
    return sum(map(mae, forecast, pairs.y))


def _try_mobius(
    pairs: Pairs, folds: Folds, rival: Angles | None, options: FitOptions, progress: Progress
) -> Angles:
    """The held-out forecasts of `mobius`."""
    if rival is not None and folds.training.sum(axis=1).max() > _FIRST_LOOK_ROWS:
        first = _mobius_held_out(pairs, folds, _FIRST_LOOK_ROWS, options, stage(progress, 0, 0))
        if _error(first, pairs) > _NO_CHANCE * _error(rival, pairs):
            return first
    return _mobius_held_out(pairs, folds, _MOBIUS_FOLD_ROWS, options, progress)


def _mobius_held_out(
    pairs: Pairs, folds: Folds, rows: int, options: FitOptions, progress: Progress
) -> Angles:
    samples = [sample(pairs.take(training), options.seed, rows) for training in folds.training]
    optima = search_many(samples, options.model_copy(update={"starts": None}), progress)
    forecasts = [
        curve(optimum.parameters, pairs.x.take(folds.block == fold), optimum.branch_cut)
        for fold, optimum in enumerate(optima)
    ]
    return Angles(*np.hstack(forecasts))
