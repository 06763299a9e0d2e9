"""When a forecaster re-fits: a cron line in UTC, or an interval."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from toruscast.errors import InputError
from toruscast.models.options import Span

_INTERVAL: TypeAdapter[timedelta] = TypeAdapter(Span)


def next_due(schedule: str, *, last: datetime, now: datetime) -> datetime:
    """The first due time after `now`. Those missed since `last` are passed over."""
    if schedule.startswith("P"):
        interval = _INTERVAL.validate_python(schedule)
        return last + interval * ((now - last) // interval + 1)
    return next(CronSim(schedule, now.astimezone(UTC)))


def _comes_due(schedule: str) -> str:
    now = datetime.now(UTC)
    with suppress(CronSimError, ValidationError, StopIteration):
        next_due(schedule, last=now, now=now)
        return schedule
    raise ValueError(
        'this is not a schedule that comes due; give a cron line in UTC, such as "0 3 * * *", '
        'or an interval of a second or more, such as "PT6H"'
    )


def require_five_fields(schedule: str) -> None:
    """For new settings. A forecaster that was stored with six fields is still run and shown."""
    if len(schedule.split()) == 6:
        raise InputError(
            "schedule: a cron line has five fields (minute, hour, day, month, weekday), but this "
            'has six; write "0 3 * * *" for 03:00 UTC daily, or give an interval, such as "PT30S".'
        )


Schedule = Annotated[str, Field(max_length=200), AfterValidator(_comes_due)]
