"""Issued forecasts as bytes, to be kept and verified later.

A record in format 1 is a row of `FORECAST_RECORD` for each lead, and its first byte is 1. Where
the station has guidance it is in format 2: the byte 2, a line of JSON that names the sources, the
same rows, and then each source's rows of `SOURCE_RECORD`.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toruscast.circular.angles import Indices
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

_NO_SOURCE = np.array((NO_RUN, (np.nan, np.nan), False), SOURCE_RECORD)
_WITH_SOURCES = b"\x02"


def encode_record(
    forecast: IssuedForecast,
    guidance: Mapping[str, Guidance],
    *,
    version: int,
    level: float,
    revision: int,
) -> bytes:
    """Of two records for one time, the one with the higher `revision` of the data is the later."""
    rows = np.zeros(len(forecast.valid_time), FORECAST_RECORD)
    rows["format_version"], rows["version"], rows["level"] = 1, version, level
    rows["time"], rows["valid_time"] = forecast.time, forecast.valid_time
    for field in ("observed", "angles", "arcs"):
        rows[field] = np.transpose(getattr(forecast, field))
    if not guidance:
        return rows.tobytes()
    sources = np.zeros((len(guidance), len(rows)), SOURCE_RECORD)
    for source, (name, runs) in zip(sources, guidance.items(), strict=True):
        source["run"], source["hindcast"] = forecast.runs.get(name, NO_RUN), runs.hindcast
        source["raw"] = np.transpose(forecast.raw[name])
    header = json.dumps({"revision": revision, "leads": len(rows), "sources": list(guidance)})
    return b"".join([_WITH_SOURCES, header.encode(), b"\n", rows.tobytes(), sources.tobytes()])


@dataclass(frozen=True, eq=False)
class ForecastRecords:
    """Recorded forecasts, a row for each forecast and lead, in the order of their making."""

    rows: NDArray[Any]
    """Of `FORECAST_RECORD`."""
    sources: Mapping[str, NDArray[Any]]
    """Of `SOURCE_RECORD`, row for row."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, field: str) -> NDArray[Any]:
        return self.rows[field]

    def take(self, rows: Indices) -> "ForecastRecords":
        sources = {name: each.take(rows) for name, each in self.sources.items()}
        return ForecastRecords(self.rows.take(rows), sources)

    @classmethod
    def decode(cls, records: Sequence[bytes]) -> "ForecastRecords":
        """From what `encode_record` gave, in order of time."""
        plain = b"".join([record for record in records if record[0] == 1])
        blocks, count = [plain], len(plain) // FORECAST_RECORD.itemsize
        revisions, places = [0] * count, dict[str, tuple[list[int], list[bytes]]]()
        for record in [record for record in records if record[0] != 1]:
            line, _, body = record[1:].partition(b"\n")
            header = json.loads(line)
            leads = header["leads"]
            start, size = leads * FORECAST_RECORD.itemsize, leads * SOURCE_RECORD.itemsize
            blocks.append(body[:start])
            for number, name in enumerate(header["sources"]):
                at, parts = places.setdefault(name, ([], []))
                at += range(len(revisions), len(revisions) + leads)
                parts.append(body[start + number * size :][:size])
            revisions += [header["revision"]] * leads
        rows = np.frombuffer(b"".join(blocks), FORECAST_RECORD)
        sources = {name: np.full(len(rows), _NO_SOURCE) for name in places}
        for name, (at, parts) in places.items():
            sources[name][at] = np.frombuffer(b"".join(parts), SOURCE_RECORD)
        found = cls(rows, sources)
        return found.take(np.lexsort((np.array(revisions), rows["time"]))) if sources else found
