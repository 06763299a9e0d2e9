"""Print the seconds that another version of Toruscast takes to fit series.npz."""

import time
import timeit

import numpy as np

from toruscast import Angles, FitOptions, Series, fit

arrays = dict(np.load("series.npz"))
series = Series(arrays.pop("time"), Angles(*arrays.pop("angles")), arrays)
print(
    min(
        timeit.repeat(
            lambda: fit(series, FitOptions(lead="PT6H")),
            timer=time.process_time,
            number=1,
            repeat=3,
        )
    )
)
