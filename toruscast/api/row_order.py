"""Where the rows of a frame went, once the reader had sorted and merged them by time."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from toruscast.circular.angles import Indices
from toruscast.data.observations import Series, Times
from toruscast.io import Loaded, ReadOptions
from toruscast.io.formats.frames import frame_table
from toruscast.io.series.interpret import interpret
from toruscast.io.series.precedent import Precedent, Request

_ROW = "toruscast row"


def given_rows(
    frame: Any, names: Mapping[str, Any], loaded: Loaded, series: Series, options: ReadOptions
) -> tuple["pd.Index[Any] | None", Indices | None]:
    """The index of the rows as they came, and where the reader's sorting put each."""
    column = names.get(loaded.quality.columns["time"].name)
    if not isinstance(frame, pd.DataFrame):
        if column is None or frame[column].ndim != 1 or frame[column].dtype.kind != "M":
            return None, None
        frame, column = (
            pd.DataFrame({"phi": 0.0}, pd.Index(frame[column].data, name=column)),
            None,
        )
        options = ReadOptions(timezone=options.timezone)
    times = frame.index if column is None else frame[column]
    if len(frame) == len(series) and times.dtype.kind == "M" and times.is_monotonic_increasing:
        return frame.index, None
    return frame.index, _positions(frame, options, series.time)


def _positions(frame: pd.DataFrame, options: ReadOptions, time: Times) -> Indices:
    # Row numbers ride through the reader as a covariate. The quarter keeps 999 from being a filler.
    numbered = frame.assign(**{_ROW: np.arange(len(frame)) + 0.25})
    table = replace(frame_table(numbered, {}), from_program=True)
    sent = interpret(table, Request(options.model_copy(update={"covariates": _ROW}), Precedent()))
    rows = np.full(len(frame), -1)
    rows[sent.columns[_ROW].values.astype(np.intp)] = time.searchsorted(np.asarray(sent.time))
    return rows
