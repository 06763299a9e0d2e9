"""What a file states of itself outside its columns: in a title, attributes or keys."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from toruscast.io.positions import Position, position_at
from toruscast.io.tables.headings import meaning
from toruscast.io.tables.units import is_unit, stated_unit

_STATION_KEYS = (
    *("wmoplatformcode", "wmoid", "platformcode", "stationid", "cdipstationid", "stationnumber"),
    *("buoyid", "spotterid", "siteid", "sitecode", "station", "buoy", "site"),
    *("stationname", "buoyname", "sitename"),
)
_FILLER_KEYS = ("missingvalue", "missingvalues", "fillvalue", "nodata", "nodatavalue", "valornulo")
_ISSUE_KEYS = (
    *("issued", "issuedat", "issuetime", "forecastreferencetime", "referencetime", "inittime"),
    *("modelrun", "updatedat"),
)
_STATEMENT = re.compile(r"([^\W\d][\w ]{0,40}?) ?[:=] *([^,;:=]*[^,;:=\s])(?= *(?:[,;]|$))")
_ISSUE_LINE = re.compile(
    r"(?i:\b(?:issued(?: at)?|(?:issue|init|reference)[ _]time|model run))[ :=]+"
    r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:Z+-]*)"
)
_DEGREES = re.compile(r"([-+]?\d+(?:[.,]\d+)?) ?°? ?([NSEW]?)")
_DESCRIPTION = re.compile(r"([^:=;,]+?) *[:=;,] *(.+)")
_UNIT_OF = r"s?\W+(?:(?:is|are|given|measured|units?|in)\W+)*([a-z/]+)\b(?!.{0,40}convert)"
_LONGEST_LINE = 1000


class Facts(NamedTuple):
    title: str = ""
    """The text above the header."""
    station: str | None = None
    position: Position | None = None
    zone: str | None = None
    """Of the times that have no offset."""
    filler: float | None = None
    """The number that stands for a missing value."""
    issued: str | None = None
    """When a forecast was made."""


def stated_facts(statements: Mapping[Any, Any], title: str = "") -> Facts:
    """From names and their values, such as `{"Latitude": "53.3N"}`."""
    stated = {
        re.sub("[^a-z0-9]", "", str(name).casefold()): text
        for name, value in statements.items()
        if not isinstance(value, list | dict | None) and (text := str(value).strip()[:200])
    }
    station = next((stated[key] for key in _STATION_KEYS if key in stated), None)
    latitude, longitude = _number(stated, "latitude", "lat"), _number(stated, "longitude", "lon")
    offset, filler = _number(stated, "utcoffsetseconds"), _number(stated, *_FILLER_KEYS)
    return Facts(
        title,
        station,
        position_at(latitude, longitude),
        _zone(int(offset)) if abs(offset) < 86400 else None,
        None if math.isnan(filler) else filler,
        next((stated[key] for key in _ISSUE_KEYS if key in stated), None),
    )


def _number(stated: Mapping[str, str], *keys: str) -> float:
    found = next(
        (_DEGREES.fullmatch(stated[key].replace("−", "-")) for key in keys if key in stated), None
    )
    if found is None:
        return math.nan
    return float(found[1].replace(",", ".")) * (-1 if found[2] in ("S", "W") else 1)


def _zone(seconds: int) -> str:
    hours, minutes = divmod(abs(seconds) // 60, 60)
    return f"{'-' if seconds < 0 else '+'}{hours:02}:{minutes:02}" if seconds else "UTC"


def title_facts(rows: Sequence[Sequence[str]]) -> Facts:
    """From `name: value`, a name beside its value, or a row of names above a row of values."""
    statements: dict[str, str] = {}
    for row, below in zip(rows, [*rows[1:], []], strict=False):
        if len(row) == len(below) and sum(bool(meaning(cell).role) for cell in row) >= 2:
            statements = dict(zip(row, below, strict=True)) | statements
        elif len(row) == 2:
            statements.setdefault(row[0], row[1])
        if issue := _ISSUE_LINE.search(" ".join(row)[:_LONGEST_LINE]):
            statements["issued"] = issue[1]
        for name, value in _STATEMENT.findall(";".join(row)[:_LONGEST_LINE]):
            statements.setdefault(name, value)
    if rows and rows[0][:1] == ["TOA5"]:  # A Campbell logger gives its station's name next.
        statements["station"] = "".join(rows[0][1:2])
    return stated_facts(statements, " ".join(cell for row in rows for cell in row))


def unit_in_title(title: str, quantity: str) -> str:
    """As in `Wind speeds are in knots`, or else nothing."""
    words = re.findall(quantity.replace("_", ".?") + _UNIT_OF, title.casefold()) if title else ()
    units = {word for word in words if stated_unit(word, quantity)}
    return units.pop() if len(units) == 1 else ""


def described_columns(
    rows: Sequence[Sequence[str]], names: Sequence[str]
) -> dict[str, tuple[str, str]]:
    """The unit and the CF standard name of each column that has a line of its own in the title.

    As in `# FF : speed (in 0.1 m/s)` and `#dd;wind_to_direction;Wind direction;degree`.
    """
    described, folded = {}, {name.casefold(): name for name in names}
    for row in rows:
        line = _DESCRIPTION.fullmatch(",".join(row)[:_LONGEST_LINE].lstrip("#% "))
        if line is None or not (name := folded.get(line[1].casefold())):
            continue
        standard_name, *rest = re.split(" *[;,] *", line[2])
        if rest and re.fullmatch("[a-z]+(_[a-z]+)+", standard_name):
            described[name] = rest[-1], standard_name
        else:
            ending = re.split(r", ?|\bin ", line[2])[-1].rstrip(". ")
            remarks = re.findall(r"[(\[]([^()\[\]]*)[)\]]", line[2]) + [ending] * is_unit(ending)
            described[name] = ", ".join(remarks), ""
    return described
