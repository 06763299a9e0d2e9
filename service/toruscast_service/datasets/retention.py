"""Delete observations and runs, now or as they age. All of it works however full Redis is."""

from datetime import timedelta

from toruscast.records import iso_duration
from toruscast_service.datasets.revisions import Revision, revise
from toruscast_service.datasets.schemas import DatasetChanges, DatasetView, Deletion
from toruscast_service.datasets.storage import span_needed
from toruscast_service.errors import NeededError
from toruscast_service.forecasters.storage import FORECASTERS
from toruscast_service.http.services import Services


async def update(services: Services, dataset_id: str, changes: DatasetChanges) -> DatasetView:
    async def change(revision: Revision) -> DatasetView:
        sent = {name: getattr(changes, name) for name in changes.model_fields_set}
        revision.after = revision.before.with_details(sent)
        if changes.keep_observations or changes.keep_runs:
            revision.after.data.require_series("`keep_observations` and `keep_runs` need")
            for name, window in (await _windows(revision)).items():
                revision.after.require_kept_for(name, window)
            await revision.remove_expired()
        revision.store(None)
        return revision.after.view()

    return await revise(services, dataset_id, change)


async def delete_observations(services: Services, dataset_id: str, deletion: Deletion) -> None:
    async def change(revision: Revision) -> None:
        revision.before.data.require_series("deleting a period needs")
        await revision.remove_rows(deletion)
        await _store_unless_needed(revision, deletion)

    await revise(services, dataset_id, change)


async def delete_runs(services: Services, dataset_id: str, name: str, deletion: Deletion) -> None:
    """Without a period, the source itself goes."""

    async def change(revision: Revision) -> None:
        if deletion.start or deletion.end:
            await revision.remove_runs(name, deletion)
            await _store_unless_needed(revision, deletion)
        else:
            revision.after = revision.before.without_source(name)
            revision.store(None)

    await revise(services, dataset_id, change)


async def _store_unless_needed(revision: Revision, deletion: Deletion) -> None:
    if revision.after == revision.before:
        return
    for name, window in ({} if deletion.force else await _windows(revision)).items():
        since = revision.before.kept_from(span_needed(window))
        if since and (deletion.end is None or deletion.end > since):
            raise NeededError(
                f"The forecaster {name}, with its window of {iso_duration(window)}, needs all "
                f"since {since:%Y-%m-%dT%H:%M:%SZ}, so nothing was deleted. End the period by "
                "then, shorten its `window`, or set force to true."
            )
    revision.store(None)


async def _windows(revision: Revision) -> dict[str, timedelta]:
    """Of the forecasters that read the dataset, longest first."""
    windows = {
        name: (await FORECASTERS.get(revision.transaction, name)).settings.window
        for name in (*revision.before.forecasters, *revision.before.neighbour_of)
    }
    return dict(sorted(windows.items(), key=lambda item: -item[1]))
