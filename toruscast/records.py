"""The base of every setting and result: frozen, validated and safe to write as JSON."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Any, Generic, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Strict
from pydantic_core import to_jsonable_python

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")
R = TypeVar("R", bound="Record")


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    def narrowed(self, base: type[R]) -> R:
        """Only the fields that this record has from one of its bases."""
        return base(**{name: getattr(self, name) for name in base.model_fields})

    def to_frame(self) -> "pd.DataFrame":
        """The fields as one row. Those of a record inside it are named as `outer.inner`."""
        import pandas as pd

        return pd.json_normalize(self.model_dump())

    def __reduce__(self) -> tuple[Any, ...]:
        """Lets a record go to a child process, where `PerAngle[str]` has no name to import."""
        origin = self.__pydantic_generic_metadata__["origin"] or type(self)
        return object.__new__, (origin,), self.__getstate__()


class PerAngle(Record, Generic[T]):
    """One value for each of the two angles."""

    # Pydantic would search the call stack for the source of each `PerAngle[T]`: 10 ms apiece.
    model_config = ConfigDict(use_attribute_docstrings=False)

    phi: T
    theta: T

    @classmethod
    def of(cls, by_angle: Mapping[int, T]) -> Self:
        """From values under 0 for phi and 1 for theta. One that is left out is None."""
        return cls(phi=by_angle.get(0), theta=by_angle.get(1))

    @property
    def both(self) -> tuple[T, T]:
        """The value for phi, and that for theta."""
        return self.phi, self.theta

    def to_frame(self) -> "pd.DataFrame":
        """A row for each angle that has a value. A record's fields are the columns."""
        import pandas as pd

        values = {angle: value for angle, value in self.model_dump().items() if value is not None}
        rows = [value if isinstance(value, dict) else {"value": value} for value in values.values()]
        return pd.json_normalize(rows).set_axis(pd.Index(list(values), name="angle"))


class LargeRecord(Record):
    """A record with a `__repr__` of one line, which printing it gives too."""

    def __str__(self) -> str:
        return repr(self)


def iso_duration(duration: timedelta) -> str:
    """As a user writes it, such as PT6H."""
    return str(to_jsonable_python(duration))


def duration(span: timedelta) -> str:
    """In the largest unit that divides it. Up to three days, forecasters count hours."""
    seconds = round(span.total_seconds())
    if seconds > 3 * 86400 and seconds % 86400 == 0:
        return f"{seconds // 86400} days"
    size, unit = next(
        step for step in ((3600, "h"), (60, "min"), (1, "s")) if seconds % step[0] == 0
    )
    return f"{seconds // size} {unit}"


def _not_a_count_of_seconds(moment: Any) -> Any:
    # Pydantic would read 20050801 as a moment in 1970.
    if isinstance(moment, int | float | str) and re.fullmatch(r"[-+]?[\d.]+", str(moment)):
        raise ValueError('a bare number is no time; write it as "2005-08-29T06:00:00Z"')
    return moment


def _in_utc(moment: datetime) -> datetime:
    if moment.tzinfo is None:
        return moment.replace(tzinfo=UTC)
    try:
        return moment.astimezone(UTC)
    except OverflowError:
        raise ValueError("the time lies outside the years 1 to 9999") from None


# Strict, so that `true` and "5" are refused where a number is meant.
Number = Annotated[float, Strict()]
Integer = Annotated[int, Strict()]
WrittenTime = Annotated[datetime, BeforeValidator(_not_a_count_of_seconds)]
UtcTime = Annotated[WrittenTime, AfterValidator(_in_utc)]
