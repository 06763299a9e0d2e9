"""Stored models: the library's own records, with what the service adds to them."""

from datetime import datetime
from typing import Annotated

from pydantic import Field
from typing_extensions import TypeAliasType

from toruscast.circular.angles import TURN
from toruscast.models.anchored import AnchoredModel
from toruscast.models.mobius import MobiusModel, MobiusParameters
from toruscast.models.options import Lead
from toruscast.records import Number, Record
from toruscast_service.schemas.common import Expiring


class ModelInfo(Record):
    """Where a model came from."""

    model_id: str
    dataset: str | None
    """The dataset that it was fitted to, if any. The model keeps those rows as they were."""
    forecaster: str | None
    """The forecaster that it belongs to, if any."""
    created_at: datetime
    expires_at: datetime | None


class MobiusView(MobiusModel, ModelInfo):
    pass


class AnchoredView(AnchoredModel, ModelInfo):
    pass


ModelView = TypeAliasType(
    "ModelView", Annotated[MobiusView | AnchoredView, Field(discriminator="model")]
)


class GivenParameters(Expiring):
    """A `mobius` model with parameters from elsewhere, in radians."""

    parameters: MobiusParameters
    branch_cut: Annotated[Number, Field(ge=-TURN, le=TURN)] = 0.0
    lead: Lead | None = None
