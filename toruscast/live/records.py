"""Issued forecasts as bytes, to be kept and verified later.

Format 1 is one forecast: a row of `FORECAST_RECORD` for each lead, whose first byte is 1.

Format 2 is a block of forecasts: the byte 2, a line of JSON that names the sources, and then the
columns in Zstandard. Directions and arcs are whole hundredths of a degree. Each column is stored
as its steps from row to row, less those some rows earlier where that leaves smaller numbers: a
track is smooth, and much like the one before it. The bytes are then grouped by their significance,
so that the high ones, which are nearly all zero, compress to little.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np
import zstandard
from numpy.typing import NDArray

from toruscast.circular.angles import TURN, Floats, Rows
from toruscast.data.guidance import NO_RUN, Guidance
from toruscast.live.issuing import IssuedForecast

FORECAST_RECORD = np.dtype(
    [
        ("format_version", "u1"),
        ("version", "<u4"),
        ("time", "<M8[s]"),
        ("valid_time", "<M8[s]"),
        ("level", "<f8"),
        ("observed", "<f8", 2),
        ("angles", "<f8", 2),
        ("arcs", "<f8", 2),
    ]
)
"""One issued forecast at one lead. The pairs of numbers are phi and theta."""

SOURCE_RECORD = np.dtype([("run", "<M8[s]"), ("raw", "<f8", 2), ("hindcast", "?")])
"""The issue time of the run that the forecast used, or NaT, and what the source itself said."""

BLOCK_FORMAT = 2

_NO_SOURCE = np.array((NO_RUN, (np.nan, np.nan), False), SOURCE_RECORD)
_PAIRS = ("observed", "angles", "arcs")
_TURN_STEPS, _MISSING = 36_000, 0xFFFF
_SAMPLED_ROWS = 512


def as_recorded(angles: Floats) -> Floats:
    """Radians, rounded to the nearest hundredth of a degree."""
    return _radians(_hundredths(angles))


@dataclass(frozen=True, eq=False)
class ForecastRecords:
    """Recorded forecasts, a row for each forecast and lead, by time and then as they were made."""

    rows: NDArray[Any]
    """Of `FORECAST_RECORD`."""
    sources: Mapping[str, NDArray[Any]]
    """Of `SOURCE_RECORD`, row for row."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, field: str) -> NDArray[Any]:
        return self.rows[field]

    @property
    def leads(self) -> NDArray[np.timedelta64]:
        leads: NDArray[np.timedelta64] = self["valid_time"] - self["time"]
        return leads

    def take(self, rows: Rows) -> "ForecastRecords":
        sources = {
            name: _raw(each)[rows].view(SOURCE_RECORD) for name, each in self.sources.items()
        }
        return ForecastRecords(_raw(self.rows)[rows].view(FORECAST_RECORD), sources)

    def between(self, start: np.datetime64 | None, end: np.datetime64 | None) -> "ForecastRecords":
        """Those issued from `start` up to, but not including, `end`. None leaves a side open."""
        first, last = (None if t is None else self["time"].searchsorted(t) for t in (start, end))
        return self.take(slice(first, last))

    @classmethod
    def of(
        cls, forecast: IssuedForecast, guidance: Mapping[str, Guidance], version: int, level: float
    ) -> "ForecastRecords":
        """The record of one forecast, rounded as it will be stored."""
        rows = np.zeros(len(forecast.valid_time), FORECAST_RECORD)
        rows["format_version"], rows["version"], rows["level"] = BLOCK_FORMAT, version, level
        rows["time"], rows["valid_time"] = forecast.time, forecast.valid_time
        for field in _PAIRS:
            rows[field] = as_recorded(np.transpose(getattr(forecast, field)))
        sources = {name: np.zeros(len(rows), SOURCE_RECORD) for name in guidance}
        for name, source in sources.items():
            source["run"], source["hindcast"] = (
                forecast.runs.get(name, NO_RUN),
                guidance[name].hindcast,
            )
            source["raw"] = as_recorded(np.transpose(forecast.raw[name]))
        return cls(rows, sources)

    @classmethod
    def joined(cls, parts: Sequence["ForecastRecords"]) -> "ForecastRecords":
        """In order of time. Of records for one time, that in the later part is the later."""
        if len(parts) == 1:
            return parts[0]
        rows = _concatenate([part.rows for part in parts], FORECAST_RECORD)
        sources = {
            name: _concatenate([part._source(name) for part in parts], SOURCE_RECORD)
            for name in dict.fromkeys(name for part in parts for name in part.sources)
        }
        records, time = cls(rows, sources), rows["time"]
        return records.take(time.argsort(stable=True)) if (time[1:] < time[:-1]).any() else records

    def _source(self, name: str) -> NDArray[Any]:
        return self.sources[name] if name in self.sources else np.full(len(self), _NO_SOURCE)

    def encode(self) -> bytes:
        """One block in format 2."""
        sources = self.sources.values()
        wide = [self["version"], self["time"], self.leads, self["level"].view("<i8")]
        wide += [source[field] for source in sources for field in ("run", "hindcast")]
        pairs = [*(self[field] for field in _PAIRS), *(source["raw"] for source in sources)]
        steps = _steps(_hundredths(np.concatenate([pair.T for pair in pairs])))
        leads = int(self["time"].searchsorted(self["time"][0], "right"))
        # No earlier step; the last; and the forecast before, at that valid time or at that lead.
        lags = np.array([0, 1, leads - 1, leads])
        tried = np.array([_zigzag(_steps(steps, lag)) for lag in lags])
        best = np.log2(tried[..., -_SAMPLED_ROWS:] + np.float32(1)).sum(axis=2).argmin(axis=0)
        narrow = tried[best, np.arange(len(steps))]
        header = {
            "rows": len(self),
            "span": [int(t.astype(np.int64)) for t in (self["time"][0], self["valid_time"].max())],
            "sources": list(self.sources),
            "lags": lags[best].tolist(),
        }
        packed = [bytes([BLOCK_FORMAT]), json.dumps(header, separators=(",", ":")).encode(), b"\n"]
        whole = _planes(_steps(np.array([column.astype("<i8") for column in wide])))
        stream = zstandard.ZstdCompressor().compressobj(whole.nbytes + narrow.nbytes)
        # Each part that is flushed gets a code of its own.
        for part in (whole, *_planes(narrow)):
            packed += stream.compress(part.data), stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
        return b"".join([*packed, stream.flush()])

    @classmethod
    def decode(cls, stored: Sequence[bytes]) -> "ForecastRecords":
        """From records and blocks of either format, in order of time."""
        parts: list[ForecastRecords] = []
        for format_version, alike in groupby(stored, key=lambda each: each[0]):
            if format_version == BLOCK_FORMAT:
                parts += map(_decode_block, alike)
            else:
                parts.append(cls(np.frombuffer(b"".join(alike), FORECAST_RECORD), {}))
        return cls.joined(parts)


def extent_of(stored: Sequence[bytes]) -> tuple[int, np.datetime64, np.datetime64]:
    """The number of rows, the first issue time and the last valid time, with no block unpacked."""
    plain = ForecastRecords.decode([each for each in stored if each[0] != BLOCK_FORMAT])
    headers = [json.loads(b[1 : b.index(b"\n")]) for b in stored if b[0] == BLOCK_FORMAT]
    spans = np.array([header["span"] for header in headers], "M8[s]").ravel()
    times = np.concatenate([spans, plain["time"], plain["valid_time"]])
    return len(plain) + sum(header["rows"] for header in headers), times.min(), times.max()


# An append reads the newest block twice: to score it, and to add to it.
@lru_cache(maxsize=8)
def _decode_block(block: bytes) -> ForecastRecords:
    line, _, body = block[1:].partition(b"\n")
    header = json.loads(line)
    names, lags = header["sources"], header["lags"]
    planes = np.frombuffer(zstandard.decompress(body), np.uint8).reshape(-1, header["rows"])
    whole, narrow = np.split(planes, [-2 * len(lags)])
    wide = iter(_from_planes(whole, "<i8").cumsum(axis=1))
    numbers = _unzigzag(_from_planes(narrow, "<u2"))
    steps = np.array([_summed(column, lag) for column, lag in zip(numbers, lags, strict=True)])
    pairs = iter(_radians(steps.cumsum(axis=1, dtype=np.uint16)).reshape(-1, 2, header["rows"]))

    rows = np.empty(header["rows"], FORECAST_RECORD)
    rows["format_version"], rows["version"], time = BLOCK_FORMAT, next(wide), next(wide)
    rows["time"], rows["valid_time"] = time.view("M8[s]"), (time + next(wide)).view("M8[s]")
    rows["level"] = next(wide).view("<f8")
    for field in _PAIRS:
        rows[field] = next(pairs).T
    sources = {name: np.empty(len(rows), SOURCE_RECORD) for name in names}
    for source in sources.values():
        source["run"], source["hindcast"] = next(wide).view("M8[s]"), next(wide)
        source["raw"] = next(pairs).T
    return ForecastRecords(rows, sources)


def _raw(rows: NDArray[Any]) -> NDArray[np.void]:
    """NumPy copies plain bytes many times faster than it copies field by field."""
    return rows.view(f"V{rows.itemsize}")


def _concatenate(parts: Sequence[NDArray[Any]], dtype: np.dtype[Any]) -> NDArray[Any]:
    return np.concatenate([_raw(part) for part in (np.empty(0, dtype), *parts)]).view(dtype)


def _hundredths(angles: Floats) -> NDArray[np.uint16]:
    steps = np.rint(angles * (_TURN_STEPS / TURN))
    steps[steps == _TURN_STEPS] = 0
    steps[np.isnan(steps)] = _MISSING
    return steps.astype("<u2")


def _radians(hundredths: NDArray[np.uint16]) -> Floats:
    # By way of degrees, so that an observed 200° comes back as the very number that it was.
    return np.where(hundredths == _MISSING, np.nan, hundredths / 100 * (TURN / 360))


def _steps(columns: NDArray[Any], lag: int = 1) -> NDArray[Any]:
    """Each value less the one `lag` rows earlier. A lag of 0 changes nothing."""
    steps = columns.copy()
    if lag:
        steps[:, lag:] -= columns[:, :-lag]
    return steps


def _summed(steps: NDArray[np.uint16], lag: int) -> NDArray[np.uint16]:
    """One column as it was before `_steps`."""
    if not lag:
        return steps
    padded = np.append(steps, np.zeros(-len(steps) % lag, np.uint16)).reshape(-1, lag)
    return padded.cumsum(axis=0, dtype=np.uint16).ravel()[: len(steps)]


def _zigzag(steps: NDArray[np.uint16]) -> NDArray[Any]:
    """Number the steps 0, −1, 1, −2, … so that small ones of either sign are small."""
    signed = steps.view(np.int16)
    return ((signed << 1) ^ (signed >> 15)).view(np.uint16)


def _unzigzag(numbers: NDArray[np.uint16]) -> NDArray[Any]:
    return (numbers >> 1) ^ -(numbers & 1)


def _planes(columns: NDArray[Any]) -> NDArray[np.uint8]:
    """For each column, a row of its lowest bytes, then of the next, and so on."""
    count, rows = columns.shape
    by_byte = np.ascontiguousarray(columns).view(np.uint8).reshape(count, rows, -1)
    return np.ascontiguousarray(by_byte.transpose(0, 2, 1)).reshape(-1, rows)


def _from_planes(planes: NDArray[np.uint8], dtype: str) -> NDArray[Any]:
    by_byte = planes.reshape(-1, np.dtype(dtype).itemsize, planes.shape[1])
    return np.stack(list(by_byte.transpose(1, 0, 2)), axis=2).view(dtype)[..., 0]
