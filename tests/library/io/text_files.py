"""Read lines as a file, and show what came out."""

import math

import numpy as np

from toruscast.io import ReadOptions, read_file


def read(*lines, end="\n", **options):
    return read_file(("\n".join(lines) + end).encode(), ReadOptions(**options))


def read_hourly(header, *rows, **options):
    lines = (f"2020-01-01T{hour:02}:00Z,{row}" for hour, row in enumerate(rows))
    return read(f"time,{header}", *lines, **options)


def listed(values):
    return [None if math.isnan(value) else round(value, 4) for value in values]


def angles(loaded):
    return list(zip(*(listed(np.degrees(angle)) for angle in loaded.data.angles), strict=True))


def utc(loaded):
    return loaded.data.time.astype("datetime64[m]").astype(str).tolist()
