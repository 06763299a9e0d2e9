"""A forecaster as it is stored, with its versions, and as it is shown."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

import zstandard
from orjson import Fragment
from pydantic import TypeAdapter

from toruscast.circular.angles import ANGLE_NAMES, AngleName
from toruscast.records import Record, iso_duration
from toruscast_service.datasets.storage import OUTDATED
from toruscast_service.forecasters.event_schemas import StateChanged, Trouble
from toruscast_service.forecasters.schemas import (
    ForecasterSettings,
    ForecasterState,
    ForecasterView,
    Gap,
    LeadFit,
    Recipe,
    VersionFacts,
)
from toruscast_service.jobs.schemas import Ending
from toruscast_service.jobs.storage import JOBS, Job
from toruscast_service.jobs.tasks import RefitTask
from toruscast_service.models.storage import MODELS
from toruscast_service.schemas.events import EventType
from toruscast_service.schemas.outputs import Fields, to_json
from toruscast_service.storage import events
from toruscast_service.storage.collection import Collection, Stored
from toruscast_service.storage.connection import Store
from toruscast_service.storage.keys import key
from toruscast_service.storage.transaction import Transaction

DUE = key("due")
"""When each forecaster next re-fits."""
TRIMS = key("trims")
"""When each next deletes the forecasts that it need not keep."""
STANDINGS, OUTLOOKS = key("standings"), key("outlooks")
"""The two halves of each one's status."""

_MAX_GAPS = 50


_FITS = TypeAdapter(tuple[LeadFit, ...])


class KeptVersion(VersionFacts):
    """A version as every append reads it. Its fits are long, so they are stored beside it."""

    models: tuple[str, ...] = ()
    forecasts: tuple[AngleName, ...] = ()
    longest_verified: timedelta | None = None
    fully_verified: bool = True
    fits: tuple[LeadFit, ...] = ()
    """Format 1 has these in place of the fields above."""

    @property
    def model_ids(self) -> tuple[str, ...]:
        return self.models or tuple(fit.model_id for fit in self.fits)

    @property
    def directions(self) -> tuple[AngleName, ...]:
        """Those that it forecasts at every lead."""
        return self.forecasts or tuple(
            name
            for name in ANGLE_NAMES
            if all(getattr(fit.error, name, None) is not None for fit in self.fits)
        )

    @property
    def verified_up_to(self) -> timedelta | None:
        """The longest lead that was tested at the station."""
        return max((fit.lead for fit in self.fits if fit.error), default=self.longest_verified)


class Standing(Record):
    """The half of a status that follows from the forecaster's own record."""

    dataset: str
    state: ForecasterState
    reason: str | None
    version: int | None
    pinned: bool
    paused: bool
    gate_passed: bool | None
    """Whether the latest version passed the gate."""
    next_refit: datetime | None
    stale_after: timedelta
    max_age: timedelta | None
    unrecorded: int
    """How many forecasts went unrecorded for lack of memory."""


class Forecaster(Stored):
    settings: ForecasterSettings
    versions: tuple[KeptVersion, ...] = ()
    """Newest first."""
    live: int | None = None
    pinned: bool = False
    held_back: int | None = None
    """The newest version that only the pin has kept from going live."""
    choices: int = 0
    """How often a version has been pinned or rolled back to."""
    fitted_revision: int | None = None
    """The dataset's revision at the latest version made with the present recipe."""
    refit_job: str | None = None
    refit_failure: str | None = None
    """Why the latest re-fit gave no version. Its job says so too, but only until it expires."""
    told_failing: bool = False
    next_refit: datetime | None = None
    datasets: tuple[str, ...] = ()
    """Every dataset that it has had. Its forecasts are recorded apart for each."""
    deletions: int = 0
    """How often recorded forecasts have been deleted."""
    gaps: tuple[Gap, ...] = ()

    @property
    def recipe(self) -> Recipe:
        return self.settings.narrowed(Recipe)

    @property
    def timing(self) -> tuple[str, bool]:
        return self.settings.schedule, self.settings.paused

    @property
    def state(self) -> ForecasterState:
        if self.refit_failure or (self.versions and not self.versions[0].passed):
            return "failing"
        if self.live is None:
            return "fitting"
        if self.settings.paused:
            return "paused"
        return "pinned" if self.pinned else "live"

    @property
    def reason(self) -> str | None:
        """Why it is `failing` or `fitting`."""
        if self.refit_failure or self.state not in ("failing", "fitting"):
            return self.refit_failure
        if self.state == "fitting":
            return "No version is live yet: the first fit has not ended. Try again shortly."
        latest = self.versions[0]
        which = f"Version {latest.version} has not" if self.live else "No version has"
        return f"{which} passed the gate. {' '.join(latest.reasons)}"

    @property
    def standing(self) -> Standing:
        settings = self.settings
        return Standing(
            dataset=settings.dataset,
            state=self.state,
            reason=self.reason,
            version=self.live,
            pinned=self.pinned,
            paused=settings.paused,
            gate_passed=self.versions[0].passed if self.versions else None,
            next_refit=self.next_refit,
            stale_after=settings.stale_after,
            max_age=settings.max_age,
            unrecorded=sum(gap.forecasts for gap in self.gaps),
        )

    def with_gap(self, times: Sequence[datetime], goes_on: bool) -> "Forecaster":
        """With the forecasts of these times noted as unrecorded, in the last gap if it goes on."""
        gaps = [*self.gaps, Gap(first=min(times), last=max(times), forecasts=len(times))]
        if len(gaps) > (1 if goes_on else _MAX_GAPS):
            gaps[-2:] = [gaps[-2].joined(gaps[-1])]
        return self.changed(gaps=tuple(gaps))

    def version(self, number: int | None) -> KeptVersion | None:
        return next((version for version in self.versions if version.version == number), None)

    def version_with(self, model_id: str) -> KeptVersion | None:
        """The version that this model, or this lead of a model, belongs to."""
        stored_as = MODELS.key(model_id)
        return next((v for v in self.versions if stored_as in map(MODELS.key, v.model_ids)), None)

    def after_refit(self, ending: Ending | None, error: str | None) -> "Forecaster":
        """With what this end of its latest re-fit means. A cancelled one matters only if first."""
        fit = "re-fit" if self.live else "first fit"
        if ending == "failed":
            return self.changed(refit_failure=f"The {fit} failed. {error}")
        if ending == "cancelled" and not self.versions:
            return self.changed(refit_failure=f"The {fit} was cancelled. Ask for a re-fit.")
        return self


class _Forecasters(Collection[Forecaster]):
    """Whoever changes a forecaster thereby updates its status, and tells the webhooks."""

    def put(
        self,
        transaction: Transaction,
        record: Forecaster,
        *,
        replacing: Forecaster | None = None,
        new_chunks: Mapping[str, bytes] | None = None,
    ) -> None:
        if record.state != "fitting" and (record.state == "failing") != record.told_failing:
            record = record.changed(told_failing=not record.told_failing)
            tell_change(transaction, record, "failing", has_begun=record.told_failing)
        super().put(transaction, record, replacing=replacing, new_chunks=new_chunks)
        name, old = record.id, replacing
        transaction.write("HSET", STANDINGS, name, record.standing.model_dump_json())
        if old is None or _outlook_inputs(old) != _outlook_inputs(record):
            transaction.write("ZADD", OUTDATED, 0, name)
        if record.settings.keep_forecasts != (old and old.settings.keep_forecasts):
            transaction.write("ZADD", TRIMS, 0, name)

    def remove(self, transaction: Transaction, record: Forecaster) -> None:
        super().remove(transaction, record)
        for timetable in (DUE, TRIMS, OUTDATED):
            transaction.write("ZREM", timetable, record.id)
        for half in (STANDINGS, OUTLOOKS):
            transaction.write("HDEL", half, record.id)


FORECASTERS = _Forecasters("forecaster", Forecaster, newest_first=False)


def _outlook_inputs(forecaster: Forecaster) -> tuple[object, ...]:
    return forecaster.settings, forecaster.live, forecaster.deletions


def tell_change(
    transaction: Transaction, forecaster: Forecaster, trouble: Trouble, *, has_begun: bool
) -> None:
    event: EventType = "forecaster.recovered"
    reason = None
    if has_begun and trouble == "failing":
        event, reason = "forecaster.failing", forecaster.reason
    elif has_begun:
        limit = iso_duration(forecaster.settings.stale_after)
        event, reason = "forecaster.stale", f"Its newest usable observation is older than {limit}."
    change = StateChanged(
        forecaster=forecaster.id, trouble=trouble, state=forecaster.state, reason=reason
    )
    events.emit(transaction, event, change, forecaster=forecaster.id)


async def adopted(transaction: Transaction, old: Forecaster) -> Forecaster:
    """Give a standing to a forecaster that was stored in format 1."""
    if old.format_version > 1:
        return old
    new = await with_refit_ending(transaction.store, old)
    new = new.changed(told_failing=new.state == "failing")
    FORECASTERS.put(transaction, new, replacing=old)
    return new


def _fits_field(version: KeptVersion) -> str:
    return f"fits:{version.version}"


def keep_fits(
    transaction: Transaction, name: str, version: KeptVersion, fits: tuple[LeadFit, ...]
) -> None:
    packed = zstandard.compress(_FITS.dump_json(fits))
    transaction.write("HSET", FORECASTERS.key(name), _fits_field(version), packed)


async def with_refit_ending(store: Store, forecaster: Forecaster) -> Forecaster:
    """Format 1 left a re-fit's failure with its job."""
    job = await JOBS.find(store, forecaster.refit_job) if forecaster.refit_job else None
    return forecaster.after_refit(job.ending, job.error) if job else forecaster


async def view(store: Store, name: str) -> ForecasterView:
    return ForecasterView.model_validate_json(to_json(await view_fields(store, name)))


async def view_fields(store: Store, name: str) -> Fields:
    """The fields of `ForecasterView`, with the fits passed on unparsed."""
    stored = await store.command("HGETALL", FORECASTERS.key(name))
    if not stored:
        raise FORECASTERS.not_found(name)
    forecaster = await with_refit_ending(store, Forecaster.model_validate_json(stored[b"record"]))

    def shown(version: KeptVersion) -> Fields:
        packed = stored.get(_fits_field(version).encode())
        fits = zstandard.decompress(packed) if packed else _FITS.dump_json(version.fits)
        facts = version.model_dump(mode="json", include=set(VersionFacts.model_fields))
        return facts | {"fits": Fragment(fits)}

    return forecaster.settings.model_dump(mode="json") | {
        "name": name,
        "version": forecaster.live,
        "pinned": forecaster.pinned,
        "state": forecaster.state,
        "reason": forecaster.reason,
        "next_refit": forecaster.next_refit,
        "refit_job": forecaster.refit_job,
        "created_at": forecaster.created_at,
        "versions": [shown(version) for version in forecaster.versions],
        "gaps": [gap.model_dump() for gap in forecaster.gaps],
    }


async def pruned(transaction: Transaction, forecaster: Forecaster) -> Forecaster:
    """Without the versions that it need not keep, whose models are freed."""
    kept: list[KeptVersion] = []
    for version in forecaster.versions:
        needed = version.version in (forecaster.live, forecaster.held_back)
        if needed or len(kept) < forecaster.settings.keep_versions:
            kept.append(version)
        else:
            await free_version(transaction, forecaster, version)
    return forecaster.changed(versions=tuple(kept))


async def free_version(
    transaction: Transaction, forecaster: Forecaster, version: KeptVersion
) -> None:
    transaction.write("HDEL", FORECASTERS.key(forecaster.id), _fits_field(version))
    for model_id in version.model_ids:
        if stored := await MODELS.find(transaction, model_id):
            MODELS.remove(transaction, stored)


async def refit_stopped(
    transaction: Transaction, job: Job, ending: Ending, error: str | None
) -> None:
    """Tell a forecaster that its re-fit has failed or was cancelled. Other jobs have none."""
    if isinstance(job.task, RefitTask):
        old = await FORECASTERS.find(transaction, job.task.forecaster)
        if old and old.refit_job == job.id:
            FORECASTERS.put(transaction, old.after_refit(ending, error), replacing=old)
