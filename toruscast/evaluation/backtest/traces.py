"""Forecasts beside observations, in few enough rows to draw."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES, from_radians
from toruscast.evaluation.backtest.fold import Verified
from toruscast.evaluation.backtest.plan import seconds
from toruscast.evaluation.backtest.records import Trace
from toruscast.records import PerAngle

_COLUMNS = ("observed", "forecast", "arcs")
_Column = PerAngle[list[float | None] | None]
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
    valid_time = (verified.time[rows] + seconds(lead)).tolist()
    return _trace([moment.replace(tzinfo=UTC) for moment in valid_time], columns)


def _trace(valid_time: list[datetime], columns: Sequence[Sequence[Any]]) -> Trace:
    """Not validated, which with many leads would take as long as their forecasts."""
    observed, forecast, arcs = (_Column.model_construct(phi=a, theta=b) for a, b in columns)
    return Trace.model_construct(
        valid_time=valid_time, observed=observed, forecast=forecast, arcs=arcs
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

        columns = [[column(name, angle) for angle in ANGLE_NAMES] for name in _COLUMNS]
        return _trace([time[row] for row in rows], columns)

    whole = _thinned(0, len(time), len(time) if every_row else _WHOLE_ROWS)
    return pick(whole), pick(_thinned(older, len(time), _RECENT_ROWS))


def _thinned(first: int, stop: int, size: int) -> list[int]:
    return list(range(first, stop, -(-(stop - first) // size)))
