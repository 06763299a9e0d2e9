"""The station and the position that a table's columns state."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from toruscast.circular.angles import Indices
from toruscast.io.assembly import Account
from toruscast.io.positions import typical_position
from toruscast.io.series.precedent import Request
from toruscast.io.series.rows import Rows
from toruscast.io.tables.cells import numbers
from toruscast.io.tables.headings import Heading
from toruscast.io.tables.stations import choose_station, same_station

PLACE_ROLES = ("station", "location", "latitude", "longitude")


def at_one_station(
    rows: Rows, places: Sequence[Heading], request: Request, account: Account
) -> Rows:
    """The rows of the only station, or of the one asked for. Its name and position are noted."""
    asked = request.options.station
    labelled = sorted((c for c in places if c.role == "station"), key=lambda column: column.rank)
    # A location may be a position in words, which drifts, so it is a name only if one is asked for.
    if not labelled and request.hints.station:
        labelled = [column for column in places if column.role == "location"]
    names = {column: _names(rows, column) for column in labelled}
    several = [column for column in labelled if len(names[column][1]) > 1]
    stated = [name for column in labelled for name in names[column][1]] or [account.station or ""]
    if several:
        wanted = request.hints.station
        holding = (
            c for c in several if wanted and any(same_station(n, wanted) for n in names[c][1])
        )
        column = next(holding, several[0])
        row_names, distinct = names[column]
        account.station = choose_station(distinct, wanted, column.name)
        account.position = None
        rows = rows.take(row_names == distinct.index(account.station))
    elif asked and any(stated):
        account.station = choose_station(stated, asked, "the file")
    else:
        account.station = stated[0] or asked

    axes = {
        c.role: numbers(rows.cells[c.position], c.name).values
        for c in places
        if c.role in PLACE_ROLES[2:]
    }
    if len(axes) == 2:
        account.position = typical_position(axes["latitude"], axes["longitude"]) or account.position
    return rows


def _names(rows: Rows, column: Heading) -> tuple[Indices, list[str]]:
    """The distinct names, and each row's place among them. A blank continues the name above."""
    codes, written = pd.factorize(rows.cells[column.position].ffill())
    names = [" ".join(str(name)[:200].split()).removesuffix(".0") for name in written]
    distinct: dict[str, str] = {}
    # A footnote or a repeated header has no numbers beside it, and is no station.
    for name in filter(
        None, (names[code] for code in pd.unique(codes[rows.measured]) if code >= 0)
    ):
        distinct.setdefault(name.casefold(), name)
    places = {name: place for place, name in enumerate(distinct)}
    row_places = np.array([*(places.get(name.casefold(), -1) for name in names), -1])[codes]
    return row_places, list(distinct.values())
