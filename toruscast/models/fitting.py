"""Fit a model to data, and load one that was saved."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Annotated, cast

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from toruscast.circular.angles import Indices
from toruscast.data.observations import Data, Leads, Pairs, Series, Times
from toruscast.errors import InputError
from toruscast.forecast.distribution import Distribution
from toruscast.models.anchored import AnchoredModel, network_alone, refit, select
from toruscast.models.bands import score_bands
from toruscast.models.cross_validation import (
    HeldOut,
    Scored,
    Validation,
    blocked_folds,
    dependence_of,
    sample,
)
from toruscast.models.mobius import MobiusModel, curve, fit_mobius, search_many
from toruscast.models.options import FitOptions, ModelName
from toruscast.models.training import MIN_PAIRS, Training, prepare, prepare_leads
from toruscast.progress import Progress, no_progress, stage

AnyModel = Annotated[MobiusModel | AnchoredModel, Field(discriminator="model")]

_ANY_MODEL: TypeAdapter[AnyModel] = TypeAdapter(AnyModel)
_DEFAULTS = FitOptions()

# Seven parameters settle on few rows.
_MOBIUS_FOLD_ROWS = 1000
# In a series, a narrow win by `mobius` does not last once the season moves on, and `mobius` has no
# persistence to fall back on.
_SERIES_HANDICAP = 1.05
# With this share of persistence's error or less, it has no need to fall back.
_FAR_AHEAD = 0.8
_MOSTLY = 0.8
_DAY = timedelta(days=1)


def check_fit(data: Data, options: FitOptions) -> Training:
    """Raise, cheaply, any `InputError` that `fit` would."""
    return prepare(data, options)


def fit(
    data: Data,
    options: FitOptions = _DEFAULTS,
    *,
    fold: Indices | None = None,
    progress: Progress = no_progress,
) -> AnyModel:
    """Fit a model, with held-out errors and arcs where there are rows enough.

    Of two candidates, the one with the lower held-out error, summed over the angles, is kept.
    `fold` says which fold of cross-validation each row of the data is in.
    """
    training = prepare(data, options, fold)
    halfway = 0.1 if options.bootstrap or options.starts else 0.8
    guidance = training.series.guidance if training.series else {}
    selection, held_out = None, dict[ModelName, list[HeldOut]]()
    if "anchored" in options.candidates:
        selection = select(training, options, stage(progress, 0, 0.8 * halfway))
        held_out["anchored"] = selection.held_out
    if "mobius" in options.candidates:
        trying = stage(progress, 0.8 * halfway if selection else 0, halfway)
        held_out["mobius"] = _mobius_held_out(training.paired.pairs, options, trying)
    scored = {
        name: [Scored.of(one, guidance) for one in each] for name, each in held_out.items() if each
    }
    if fold is not None and not scored:
        raise InputError(
            f"folds: holding one out leaves under {MIN_PAIRS} pairs to learn from that do not "
            "overlap it in time; give more rows, or other groups or folds."
        )
    chosen = _best(scored, training) if scored else options.candidates[0]
    validation = Validation.of(scored, chosen, guidance) if scored else None
    finishing = stage(progress, halfway, 1)
    if selection and chosen == "anchored":
        model: AnyModel = refit(selection, training, validation, options, finishing)
    else:
        model = fit_mobius(training.paired, options, finishing)
    return _finished(model.model_copy(update={"validation": validation}), data, held_out[chosen])


def fit_leads(
    series: Series,
    options: FitOptions,
    leads: Sequence[timedelta],
    *,
    progress: Progress = no_progress,
) -> list[AnyModel]:
    """Fit a station at several leads, as a forecaster does.

    Args:
        series: The observations, with any guidance and neighbours. A few hours of them are enough
            for a forecast by the pretrained network alone.
        options: The settings of the fit. Their `lead` is ignored.
        leads: Up to 120 of them, rising.
        progress: Is told the share that is done.

    Returns:
        One `anchored` model that all the leads share. Where the options call for `mobius`, a
        bootstrap, an issue hour or the geometric loss, or where `mobius` does better at the first
        lead, one model for each lead.
    """
    options = options.model_copy(update={"lead": leads[0]})
    if options.shares_leads and (shared := _fit_shared(series, options, leads, progress)):
        return [shared]
    return [
        fit(
            series,
            options.model_copy(update={"lead": lead}),
            progress=stage(progress, done / len(leads), (done + 1) / len(leads)),
        )
        for done, lead in enumerate(leads)
    ]


def _fit_shared(
    series: Series, options: FitOptions, leads: Sequence[timedelta], progress: Progress
) -> AnyModel | None:
    training = prepare_leads(series, options, leads)
    if not any(blocked_folds(training.of(angle)) for angle in training.angles):
        new = network_alone(training, options, score_bands(training, [], {}))
        return _finished(new, series, []) if new and _is_new(training) else None
    if len(leads) == 1:
        return None
    selection = select(training, options, stage(progress, 0, 0.7))
    if "mobius" in options.candidates and _mobius_wins(training, selection.held_out, options):
        return None
    bands = score_bands(training, selection.held_out, series.guidance)
    model = refit(selection, training, None, options, stage(progress, 0.8, 1), bands)
    return _finished(model, series, selection.held_out)


def _is_new(training: Training) -> bool:
    """A long series with no pairs has leads that do not suit its step, and is told so."""
    time, longest = np.asarray(training.series and training.series.time), max(training.counts)
    return bool(len(training.pairs) or time[-1] - time[0] < np.timedelta64(longest + _DAY, "s"))


def _mobius_wins(training: Training, anchored: list[HeldOut], options: FitOptions) -> bool:
    """At the first lead."""
    lead = min(training.counts)
    first = replace(training, pairs=training.pairs.take(training.at(lead)))
    if not (mobius := _mobius_held_out(first.paired.pairs, options, no_progress)):
        return False
    ours = (Scored.of(each, {}) for each in anchored)
    scored: dict[ModelName, list[Scored]] = {
        "anchored": [each.take(each.lead == np.timedelta64(lead, "s")) for each in ours],
        "mobius": [Scored.of(each, {}) for each in mobius],
    }
    return _best(scored, first) == "mobius"


def _finished(model: AnyModel, data: Data, held_out: list[HeldOut]) -> AnyModel:
    def margins(times: Times, leads: Leads) -> Distribution:
        return model.answer(cast(Series, data), times, leads, partial=True).distribution

    dependence = dependence_of(held_out, margins) if held_out else None
    return model.model_copy(update={"dependence": dependence, **dict(data.description)})


def load_model(json: str | bytes) -> AnyModel:
    """Read a model that was saved.

    Args:
        json: The text that `Model.to_json` wrote, or that the service exported.

    Returns:
        The model, which predicts exactly as it did.
    """
    try:
        return _ANY_MODEL.validate_json(json)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][1:])) or "model"
        raise InputError(
            f"{place[:200]}: {first['msg'][:300]}; give a model as it was exported."
        ) from None


def _best(scored: dict[ModelName, list[Scored]], training: Training) -> ModelName:
    errors = {name: sum(one.mae() for one in each) for name, each in scored.items()}
    if len(errors) == 2 and training.series is not None:
        # Errors on few of the rows say little of a model for all of them.
        if len(training.paired.pairs) < _MOSTLY * len(training.pairs):
            return "anchored"
        persistence = sum(one.mae("persistence") for one in scored["mobius"])
        errors["mobius"] *= _SERIES_HANDICAP if errors["mobius"] > _FAR_AHEAD * persistence else 1
    return min(errors, key=errors.__getitem__)


def _mobius_held_out(pairs: Pairs, options: FitOptions, progress: Progress) -> list[HeldOut]:
    """Empty where there are too few pairs to hold any out."""
    pairs = sample(pairs, options.seed)
    folds = blocked_folds(pairs)
    if folds is None:
        return []
    samples = [sample(pairs.take(rows), options.seed, _MOBIUS_FOLD_ROWS) for rows in folds.training]
    options = options.model_copy(update={"starts": None})
    optima = search_many(samples, options, progress, quick=True)
    forecast = np.empty((2, len(pairs)))
    for fold, optimum in enumerate(optima):
        rows = folds.block == fold
        forecast[:, rows] = curve(optimum.parameters, pairs.x.take(rows), optimum.branch_cut)
    return [HeldOut(pairs, angle, folds, forecast[angle]) for angle in range(2)]
