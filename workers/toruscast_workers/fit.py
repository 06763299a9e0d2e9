"""Fit one model, and store it."""

from toruscast.models.fitting import fit
from toruscast.records import Record
from toruscast_service.jobs.tasks import FitTask
from toruscast_service.models.storage import MODELS, StoredModel
from toruscast_service.storage.collection import expiry
from toruscast_service.storage.transaction import Transaction
from toruscast_workers.work import Commit, Work


def run(task: FitTask, work: Work) -> Commit:
    data = work.data.snapshot
    model = fit(work.data.unpack(), task.options, progress=work.progress)

    async def commit(transaction: Transaction) -> Record:
        stored = StoredModel(
            model=model, data=data, dataset=task.dataset, expires_at=expiry(task.ttl)
        )
        MODELS.put(transaction, stored)
        return stored.view()

    return commit
