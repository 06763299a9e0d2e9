"""The settings of a fit, shared by the library, the service and the command line."""

from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictBool,
    WithJsonSchema,
    model_validator,
)

from toruscast.circular.angles import TURN
from toruscast.records import Integer, Number, Record, UtcTime

ModelName = Literal["mobius", "anchored"]
LossName = Literal["geometric", "torus", "absolute"]

MAX_LEADS = 120
MAX_STARTS = 10_000
MAX_BOOTSTRAP = 10_000


def _not_a_bare_number(duration: Any) -> Any:
    # Pydantic would read 6 as six seconds, where six hours is the likelier meaning.
    if isinstance(duration, int | float):
        raise ValueError('a bare number has no unit; send an ISO 8601 duration such as "PT6H"')
    return duration


def _at_most(days: int) -> AfterValidator:
    def check(duration: timedelta) -> timedelta:
        if not timedelta(seconds=1) <= duration <= timedelta(days=days):
            raise ValueError(f"this must be from a second (PT1S) to {days:,} days")
        return duration

    return AfterValidator(check)


# A pattern, since JSON Schema's own `duration` format leaves out forms such as PT1H30S.
_ISO_8601 = r"^P(\d{1,3}Y)?(\d{1,5}D)?(T(\d{1,6}H)?(\d{1,6}M)?(\d{1,9}(\.\d{1,6})?S)?)?$"

Duration = Annotated[
    timedelta,
    BeforeValidator(_not_a_bare_number),
    WithJsonSchema({"type": "string", "pattern": _ISO_8601, "examples": ["PT6H", "P90D"]}),
]
Lead = Annotated[Duration, _at_most(days=366)]
Leads = Annotated[
    tuple[Lead, ...],
    Field(min_length=1, max_length=MAX_LEADS),
    AfterValidator(lambda leads: tuple(sorted(set(leads)))),
]
Span = Annotated[Duration, _at_most(days=36_600)]
Seed = Annotated[Integer, Field(ge=0, lt=2**53)]
Level = Annotated[Number, Field(gt=0, lt=1)]

_RADIUS_RATIO = 0.5


_FixedAngle = Annotated[Number, Field(ge=-TURN, le=TURN)]
_FixedNumber = Annotated[Number, Field(ge=-1000, le=1000)]


class FixedParameters(Record):
    """Parameters of `mobius` to hold at given values. `phi0` and `theta0` are radians.

    Each is named as in `MobiusParameters`. One that is None is fitted.
    """

    phi0: _FixedAngle | None = None
    b1: _FixedNumber | None = None
    b2: _FixedNumber | None = None
    b3: _FixedNumber | None = None
    b4: _FixedNumber | None = None
    theta0: _FixedAngle | None = None
    eta: _FixedNumber | None = None

    @property
    def names(self) -> tuple[str, ...]:
        """Of those that are fixed."""
        return tuple(name for name, value in self if value is not None)


class ModelOptions(Record):
    """Which model to fit, and how. Each attribute is an optional keyword argument."""

    model: Literal["auto", "mobius", "anchored"] = "auto"
    """`auto` keeps the model with the lower held-out error."""
    loss: LossName | None = None
    """By default `geometric` for `mobius`, and `absolute` for `anchored`."""
    radius_ratio: Annotated[Number, Field(gt=0, le=1)] = _RADIUS_RATIO
    """r/R of the torus on which the `geometric` and `torus` losses measure areas."""
    branch_cut: Annotated[Number, Field(ge=-TURN, le=TURN)] | None = None
    """`mobius` only. Where x.phi wraps, in radians. By default 0 or its emptiest arc."""
    starts: Annotated[Integer, Field(ge=0, le=MAX_STARTS)] | None = None
    """`mobius` only. The paper's random starts, on top of the structured ones."""
    fixed: FixedParameters | None = None
    """`mobius` only. Parameters to hold at given values, such as eta = 1."""
    pretrained: StrictBool = True
    """`anchored` only. Build on the pretrained network, where validation does not drop it."""
    bootstrap: Annotated[Integer, Field(ge=0, le=MAX_BOOTSTRAP)] = 0
    """Resamples for bootstrap standard errors and intervals."""
    seed: Seed = 0
    """Fixes random starts, resamples and subsamples, so that a fit can be repeated."""

    @property
    def candidates(self) -> tuple[ModelName, ...]:
        """The models that these options leave open."""
        if self.model != "auto":
            return (self.model,)
        # By default only `mobius` has a loss with a radius ratio.
        needs_ratio = self.loss is None and self.radius_ratio != _RADIUS_RATIO
        return ("mobius",) if self._mobius_only or needs_ratio else ("anchored", "mobius")

    @property
    def _mobius_only(self) -> list[str]:
        names = "branch_cut", "starts", "fixed"
        return [name for name in names if getattr(self, name) is not None]

    @model_validator(mode="after")
    def _options_suit_the_model(self) -> Self:
        if self.model == "anchored" and self._mobius_only:
            names = " and ".join(self._mobius_only)
            raise ValueError(f"`anchored` has no {names}; leave that out, or choose `mobius`")
        return self


class FitOptions(ModelOptions):
    """The model's options, and which rows of a series to fit it to.

    A duration is a `timedelta` or ISO 8601 text. Times are UTC.
    """

    lead: Lead | None = None
    """How far ahead to forecast, such as `PT6H`. A series needs it."""
    start: UtcTime | None = None
    """Use the rows from this time on."""
    end: UtcTime | None = None
    """Use the rows before this time."""
    issue_hour: Annotated[Integer, Field(ge=0, le=23)] | None = None
    """Fit one pair a day, issued at this UTC hour. The paper's design is 6."""

    @property
    def shares_leads(self) -> bool:
        """Whether these options let several leads be fitted as one."""
        apart = self.bootstrap or self.issue_hour is not None or self.loss == "geometric"
        return "anchored" in self.candidates and not apart
