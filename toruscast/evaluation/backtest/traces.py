"""Forecasts beside observations, in few enough rows to draw."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import chain

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES, from_radians
from toruscast.data.observations import as_datetime
from toruscast.evaluation.backtest.fold import Verified
from toruscast.evaluation.backtest.plan import seconds
from toruscast.evaluation.backtest.records import Trace

_COLUMNS = ("observed", "forecast", "arcs")
_WHOLE_ROWS = 1000
_RECENT_ROWS = 400
_RECENT = timedelta(days=14)


def fold_trace(verified: Verified, lead: timedelta, size: int | None) -> Trace:
    """At most `size` of a fold's rows, to a tenth of a degree; or with None all, to a millionth."""
    rows = _thinned(0, len(verified.time), size or len(verified.time))
    unscored = ~np.array([verified.scored(angle)[rows] for angle in range(2)])
    rounded = (
        from_radians(getattr(verified, name)[:, rows], "degrees", decimals=1 if size else 6)
        for name in _COLUMNS
    )
    columns = [np.where(unscored | np.isnan(each), None, each).tolist() for each in rounded]  # type: ignore[call-overload]
    return Trace(
        valid_time=list(map(as_datetime, verified.time[rows] + seconds(lead))),
        **{
            name: dict(zip(ANGLE_NAMES, column, strict=True))
            for name, column in zip(_COLUMNS, columns, strict=True)
        },
    )


def whole_and_recent(traces: Sequence[Trace], every_row: bool) -> tuple[Trace, Trace]:
    """The folds' traces joined: thinned over the whole period, and its last days more finely."""
    time = list(chain.from_iterable(trace.valid_time for trace in traces))
    older = sum(time[-1] - moment > _RECENT for moment in time)

    scored = {
        angle
        for trace in traces
        for angle, column in trace.forecast
        if any(value is not None for value in column)
    }

    def pick(rows: list[int]) -> Trace:
        def column(name: str, angle: str) -> list[float | None] | None:
            parts = (getattr(getattr(trace, name), angle) for trace in traces)
            joined = list(chain.from_iterable(parts))
            return [joined[row] for row in rows] if angle in scored else None

        columns = {name: {angle: column(name, angle) for angle in ANGLE_NAMES} for name in _COLUMNS}
        return Trace.model_validate({"valid_time": [time[row] for row in rows], **columns})

    whole = _thinned(0, len(time), len(time) if every_row else _WHOLE_ROWS)
    return pick(whole), pick(_thinned(older, len(time), _RECENT_ROWS))


def _thinned(first: int, stop: int, size: int) -> list[int]:
    return list(range(first, stop, -(-(stop - first) // size)))
