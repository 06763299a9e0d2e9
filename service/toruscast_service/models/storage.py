"""Stored models, each with the rows that it was fitted to."""

from datetime import timedelta

from toruscast.data.conventions import COMING_FROM, Labels
from toruscast.models.fitting import AnyModel
from toruscast.models.mobius import MobiusModel
from toruscast_service.errors import ConflictError
from toruscast_service.models.schemas import AnchoredView, MobiusView, ModelView
from toruscast_service.storage.collection import Collection, Stored
from toruscast_service.storage.connection import Store
from toruscast_service.storage.snapshots import Snapshot
from toruscast_service.storage.transaction import Transaction

NO_DATA = Snapshot(
    shape="pairs", labels=Labels(phi="phi", theta="theta"), directions=COMING_FROM, chunks=()
)


class StoredModel(Stored):
    model: AnyModel
    data: Snapshot = NO_DATA
    dataset: str | None = None
    forecaster: str | None = None

    @property
    def chunk_ids(self) -> set[str]:
        return self.data.chunk_ids

    def view(self) -> ModelView:
        view_type = MobiusView if isinstance(self.model, MobiusModel) else AnchoredView
        # The model has been validated already, which for `anchored` takes a millisecond.
        return view_type.model_construct(
            **{name: getattr(self.model, name) for name in type(self.model).model_fields},
            model_id=self.id,
            dataset=self.dataset,
            forecaster=self.forecaster,
            created_at=self.created_at,
            expires_at=self.expires_at,
        )

    def id_at(self, lead: timedelta) -> str:
        """The id under which one of its leads is a model of its own."""
        return self.id if len(self.model.leads) == 1 else f"{self.id}-{lead.total_seconds():.0f}"


class _Models(Collection[StoredModel]):
    """A model of several leads is stored once, and each lead is found by its `id_at`."""

    def key(self, record_id: str) -> str:
        return super().key(record_id.partition("-")[0])

    async def find(self, source: Store | Transaction, record_id: str) -> StoredModel | None:
        stored = await super().find(source, record_id)
        if stored is None or stored.id == record_id:
            return stored
        for lead in stored.model.leads:
            if stored.id_at(lead) == record_id:
                return stored.changed(id=record_id, model=stored.model.at(lead))
        return None


MODELS = _Models("model", StoredModel)


async def delete(transaction: Transaction, model_id: str) -> None:
    stored = await MODELS.get(transaction, model_id)
    if stored.forecaster is not None:
        raise ConflictError(
            f"This model belongs to the forecaster {stored.forecaster}, which frees it together "
            "with its version."
        )
    MODELS.remove(transaction, stored)
