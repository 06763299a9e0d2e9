"""A frame that leaves nothing to work out is loaded as columns, in half the reader's time."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from toruscast.api.inputs import CONVENTION
from toruscast.circular.angles import ANGLE_NAMES
from toruscast.errors import InputError
from toruscast.io import Loaded, ReadOptions, load_series
from toruscast.io.columns import COVARIATE_UNITS

_OWN_NAMES = {*ANGLE_NAMES, *COVARIATE_UNITS}


def load_plain_series(frame: Any, options: ReadOptions) -> Loaded | None:
    """What `read_frame` would give, if these are sound numbers under the library's own names."""
    if not (isinstance(frame, pd.DataFrame) and isinstance(frame.index, pd.DatetimeIndex)):
        return None
    names, given = frame.columns.tolist(), options.as_given()
    plainly_named = _OWN_NAMES.issuperset(names) and len(set(names)) == len(names)
    if not (plainly_named and options.units and given.keys() <= set(CONVENTION)):
        return None
    if (values := frame.to_numpy()).dtype != np.float64 or not set(names) & set(ANGLE_NAMES):
        return None
    columns = dict(zip(names, values.T, strict=True))
    time = (frame.index.tz_convert(None) if frame.index.tz else frame.index).to_numpy()
    try:
        loaded = load_series(
            time,
            columns.get("phi"),
            columns.get("theta"),
            {name: columns[name] for name in COVARIATE_UNITS if name in columns},
            units=options.units,
            phi_direction=options.phi_direction or "from",
            theta_direction=options.theta_direction or "from",
        )
    except InputError:
        return None
    quality = loaded.quality.model_copy(update={"options": given})
    return replace(loaded, quality=quality, sent=(np.arange(len(time)), time.astype("M8[s]")))
