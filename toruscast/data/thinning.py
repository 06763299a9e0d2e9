"""Choose a bounded number of rows to stand for many."""

import numpy as np
from numpy.typing import NDArray


def spread_rows(count: int, limit: int, seed: int = 0) -> NDArray[np.intp]:
    """At most `limit` rising row indices: one from each of equal stretches.

    A fixed stride would lock on to the daily cycle, and show one hour of the day only.
    """
    if count <= limit:
        return np.arange(count)
    edges = np.arange(limit + 1) * count // limit
    return np.random.default_rng(seed).integers(edges[:-1], edges[1:], dtype=np.intp)


def rows_worth_fitting(sample_size: float) -> int:
    """Of rows that are worth this many independent ones, more add time and little else."""
    return round(2.5 * sample_size)
