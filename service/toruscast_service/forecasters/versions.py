"""A forecaster's versions: adding one, and choosing which is live."""

from collections.abc import Sequence
from datetime import timedelta

from toruscast.circular.angles import ANGLE_NAMES
from toruscast.models.fitting import AnyModel
from toruscast.records import iso_duration
from toruscast_service.errors import ConflictError
from toruscast_service.forecasters import storage as forecasters
from toruscast_service.forecasters.schemas import LeadFit, Version, VersionFacts
from toruscast_service.forecasters.storage import FORECASTERS, Forecaster, KeptVersion
from toruscast_service.jobs.storage import Job
from toruscast_service.jobs.tasks import RefitTask
from toruscast_service.models.storage import MODELS, StoredModel
from toruscast_service.schemas.inputs import neighbour_ids
from toruscast_service.storage.collection import utc_now
from toruscast_service.storage.transaction import Transaction


async def add(
    transaction: Transaction,
    job: Job,
    task: RefitTask,
    models: Sequence[AnyModel],
    objections: Sequence[str],
) -> Version:
    """Keep a re-fit's models as the next version, and make it live unless something forbids it.

    A new recipe or a delete cancels the re-fit in the same step, so neither can be overridden.
    """
    old = await FORECASTERS.get(transaction, task.forecaster)
    stored = [
        StoredModel(model=model, data=job.data, dataset=task.recipe.dataset, forecaster=old.id)
        for model in models
    ]
    fits = tuple(_fit_at(each, lead) for each in stored for lead in each.model.leads)
    objections = objections or _less_verified(fits, old.version(old.held_back or old.live))
    reasons = list(objections)
    if old.pinned:
        reasons.append(f"Version {old.live} is pinned.")
    elif old.choices != task.choices:
        reasons.append("A version was chosen by hand while this re-fit ran.")
    facts = VersionFacts(
        version=old.versions[0].version + 1 if old.versions else 1,
        passed=not objections,
        went_live=not reasons,
        reasons=tuple(reasons),
        job=job.id,
        created_at=utc_now(),
        dataset=task.recipe.dataset,
        dataset_revision=task.dataset_revision,
        window_end=job.data.newest,
        neighbours=neighbour_ids(task.recipe.neighbours),
    )
    version = KeptVersion(
        **dict(facts),
        models=tuple(each.id for each in stored),
        forecasts=tuple(name for name in ANGLE_NAMES if all(name in m.forecasts for m in models)),
        longest_verified=max((fit.lead for fit in fits if fit.verified), default=None),
        fully_verified=all(fit.verified for fit in fits),
    )
    only_pinned = old.pinned and version.passed and old.choices == task.choices
    new = old.changed(
        versions=(version, *old.versions),
        live=version.version if version.went_live else old.live,
        held_back=version.version if only_pinned else old.held_back,
        fitted_revision=task.dataset_revision,
        refit_failure=None,
    )
    for each in stored:
        MODELS.put(transaction, each)
    forecasters.keep_fits(transaction, old.id, version, fits)
    FORECASTERS.put(transaction, await forecasters.pruned(transaction, new), replacing=old)
    return Version(**dict(facts), fits=fits)


def _fit_at(stored: StoredModel, lead: timedelta) -> LeadFit:
    model = stored.model
    pairs, held_out = model.tested_at(lead)
    return LeadFit.model_validate(
        {
            "lead": lead,
            "model_id": stored.id_at(lead),
            "model": model.model,
            "n": pairs,
            "verified": model.verified_leads[model.leads.index(lead)],
            "error": held_out and dict(held_out.error),
            "persistence": held_out and dict(held_out.persistence),
            "guidance": held_out.guidance if held_out else {},
            "upper_bound": bool(held_out and held_out.upper_bound),
        }
    )


def _less_verified(fits: Sequence[LeadFit], rival: KeptVersion | None) -> list[str]:
    """Untested forecasts are better than none, but never take the place of tested ones."""
    untested = [fit.lead for fit in fits if not fit.verified]
    if not (untested and rival and (reach := rival.verified_up_to)):
        return []
    # Where the window is too short for every lead, the last verified one wavers with each gap.
    if untested[0] > (reach if rival.fully_verified else reach / 2) and len(untested) < len(fits):
        return []
    return [
        f"The window has too few valid rows to verify a lead of {iso_duration(untested[0])}, so "
        f"this does not replace version {rival.version}, which was verified. Append the missing "
        "observations, or lengthen `window`."
    ]


async def pin(transaction: Transaction, name: str, number: int | None) -> None:
    forecaster = await FORECASTERS.get(transaction, name)
    _choose(transaction, forecaster, number or forecaster.live, pinned=True)


async def unpin(transaction: Transaction, name: str) -> None:
    forecaster = await FORECASTERS.get(transaction, name)
    live = forecaster.held_back or forecaster.live
    unpinned = forecaster.changed(pinned=False, live=live, held_back=None)
    FORECASTERS.put(transaction, unpinned, replacing=forecaster)


async def roll_back(transaction: Transaction, name: str, number: int | None) -> None:
    forecaster = await FORECASTERS.get(transaction, name)
    earlier = (
        version.version
        for version in forecaster.versions
        if version.passed and version.version < (forecaster.live or 0)
    )
    number = number or next(earlier, None)
    if number is None:
        raise ConflictError("No version that passed the gate is kept from before the live one.")
    _choose(transaction, forecaster, number, pinned=forecaster.pinned)


def _choose(
    transaction: Transaction, forecaster: Forecaster, number: int | None, *, pinned: bool
) -> None:
    usable = [version.version for version in forecaster.versions if version.passed]
    if number not in usable:
        raise ConflictError(
            "There is no such version to make live. Those that are kept and passed the gate "
            f"are: {', '.join(map(str, usable)) or 'none'}."
        )
    chosen = forecaster.changed(
        live=number, pinned=pinned, held_back=None, choices=forecaster.choices + 1
    )
    FORECASTERS.put(transaction, chosen, replacing=forecaster)
