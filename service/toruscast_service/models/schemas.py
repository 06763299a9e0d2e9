"""Stored models, which are the library's records with a few more fields, and predictions."""

from datetime import datetime
from typing import Annotated, Self

from pydantic import Field, model_validator
from typing_extensions import TypeAliasType

from toruscast.circular.angles import TURN, Units
from toruscast.data.conventions import Described
from toruscast.forecast.events import ProbabilityOptions
from toruscast.models.anchored import AnchoredModel
from toruscast.models.mobius import MobiusModel, MobiusParameters
from toruscast.models.options import Lead, Level
from toruscast.records import Number, Record
from toruscast_service.schemas.columns import DirectionColumns, SeriesColumns
from toruscast_service.schemas.common import Expiring, StatedDirections
from toruscast_service.schemas.inputs import Inputs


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


class PredictRequest(ProbabilityOptions, StatedDirections, Inputs):
    """Either `x` with its `units` and directions, or a `series`, which has its own."""

    units: Units | None = None
    x: DirectionColumns | None = None
    series: SeriesColumns | None = None
    level: Level = 0.9
    """The probability that an arc holds the outcome."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.x is None) == (self.series is None):
            raise ValueError("give exactly one of x, series")
        if self.series is None and self.units is None:
            raise ValueError('units: say whether x is in "degrees" or "radians"')
        if self.series is None and self.has_inputs:
            raise ValueError("guidance and neighbours are looked up by time; send a series, not x")
        if self.series is not None:
            for name in ("units", "phi_direction", "theta_direction"):
                if getattr(self, name) not in (None, getattr(self.series, name)):
                    raise ValueError(f"{name}: a series carries its own; move this into it")
        return self


class Arcs(Record):
    """Half-widths: the outcome lies this close to the forecast with probability `level`."""

    level: float
    phi: list[float | None] | None
    theta: list[float | None] | None


class RunsUsed(Record):
    runs: dict[str, list[datetime | None]] = Field(default_factory=dict)
    """For each source that was used, the issue time of each entry's run, or `null` for none."""
    hindcasts: list[str] = Field(default_factory=list)
    """The hindcasts that were used. With any, the skill of these forecasts is an upper bound."""


class ByDirection(Record):
    """A list for each row. It is `null` on a row without a forecast."""

    phi: list[list[float] | None] | None
    theta: list[list[float] | None] | None


class Probabilities(Record):
    """Each is present only if it was asked for."""

    probabilities: ByDirection | None = None
    """For each row, the probability of each of the `bins`. Bin k is centred on k/bins of a turn."""
    events: list[list[float | None]] | None = None
    """For each event, its probability on each row."""
    members: ByDirection | None = None
    """For each row, equally likely outcomes. Those at one place in the lists belong together."""


class Prediction(Probabilities, RunsUsed, Described):
    """One prediction a row, in the request's units and directions.

    A direction that the model or the request lacks is `null` as a whole.
    """

    units: Units
    phi: list[float | None] | None
    theta: list[float | None] | None
    arcs: Arcs | None
    """None for a model with no held-out errors."""
    missing: dict[str, int]
    """What the model wanted and did not get, and on how many rows."""
    unverified: list[str] = Field(default_factory=list)
    """The sources that the model does not know, and blended by default weights."""
    time: list[datetime] | None = None
    """For a series: when each forecast is issued, oldest first."""
    valid_time: list[datetime] | None = None
    """For a series: the time that each forecast is for."""
