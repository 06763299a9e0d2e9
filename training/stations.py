"""Read the series that the network learns from."""

import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from toruscast.data.observations import Series
from toruscast.data.stuck_sensors import without_stuck
from toruscast.io import ReadOptions, read_file


class Station(NamedTuple):
    series: Series
    hemisphere: int
    """1 for north and −1 for south."""


def read_stations(data: Path, listing: Path, held_out: Sequence[str]) -> Iterator[Station]:
    """Each series once for each of its passes, but for files whose names begin with `held_out`."""
    for entry in tomllib.loads(listing.read_text())["stations"]:
        found = sorted(path for pattern in entry["files"] for path in data.glob(pattern))
        paths = [path for path in found if not path.name.startswith(tuple(held_out))]
        for files in [paths] if entry.get("merge") and paths else [[path] for path in paths]:
            series = read_file(files, ReadOptions(**entry.get("options", {}))).data
            assert isinstance(series, Series)
            yield from [Station(without_stuck(series), entry["hemisphere"])] * entry.get(
                "passes", 1
            )
