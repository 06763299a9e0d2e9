"""A provider's quality flags: which column is about which, and which codes are bad."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from toruscast.circular.angles import Indices
from toruscast.io.columns import Mask
from toruscast.io.tables.cells import numbers
from toruscast.io.tables.headings import FlagMeaning, Heading, flag_subject, is_flag
from toruscast.io.tables.table import Cells

_SENSORS = {"wave": ("phi", "wave_height"), "wind": ("theta", "wind_u", "wind_v", "wind_speed")}
_BAD = re.compile(
    "(?<!not_)(bad|fail|suspect|questionable|doubtful|invalid|erroneous|reject|missing)|not?_good"
    "|(?<!not_)(outside_valid|out_of_range|non_?functional|malfunction)"
)
# The scale that Copernicus, QARTOD and CDIP share: 3 is suspect, 4 bad and 9 missing.
_SHARED_SCALE = re.compile(
    "qartod|qcagg|flagprimary|.qc(flag|results?|[a-z]+test)?$|^qc(?!flag|code|level)."
)
_BAD_CODES, _GOOD_CODES = (3, 4, 9), (1, 2)
_MOST_LISTED = 8


def flags_of(column: Heading, headings: Sequence[Heading]) -> list[Heading]:
    """The flags that the file names for this column, or that are named for it or for the row."""
    return [flag for flag in headings if is_flag(flag) and _is_about(flag, column)]


def _is_about(flag: Heading, column: Heading) -> bool:
    subject = flag_subject(flag.key)
    if flag.name in column.flagged_by:
        return True
    if subject is None or flag_subject(column.key) is not None:
        return False
    if subject == column.key:
        return flag.height in (None, column.height)
    return subject in ("", "time") or column.role in _SENSORS.get(subject, ())


def flagged_rows(cells: Cells, flag: Heading, good: str | None) -> tuple[Mask, str | None]:
    """Which rows are marked as bad, and a note where the codes' meaning is unknown.

    `good` lists the codes to keep, and overrules the file. A row without a code is kept.
    """
    rows, distinct = pd.factorize(cells)
    codes = [_plain(code) for code in distinct]
    values = numbers(pd.Series(distinct), flag.name).values
    unknown = False
    if good is not None:
        kept = {"", *map(_plain, good.split(","))}
        bad = np.array([code not in kept for code in codes], dtype=bool)
    elif flag.flag_meanings:
        bad = np.array([_means_bad(value, flag.flag_meanings) for value in values], dtype=bool)
    elif _SHARED_SCALE.search(flag.key) and np.isin(values, range(10)).all():
        bad = np.isin(values, _BAD_CODES)
        unknown = len(codes) > 1 and not np.isin(values, _BAD_CODES + _GOOD_CODES).all()
    else:
        bad = np.array([_BAD.search(code) is not None for code in codes], dtype=bool)
        unknown = bool(
            {code for code in codes if not _BAD.search(code)} - {"", "good", "ok", "pass"}
        )
        unknown &= codes not in (["0"], ["1"]) or bool((rows < 0).any())
    return np.append(bad, False)[rows], _note(flag, codes, rows) if unknown else None


def _plain(code: object) -> str:
    return str(code).strip().casefold().removesuffix(".0")


def _means_bad(code: float, meanings: Sequence[FlagMeaning]) -> bool:
    return bool(np.isfinite(code)) and any(
        int(code) & mask == value and _BAD.search(meaning.casefold())
        for meaning, value, mask in meanings
    )


def _note(flag: Heading, codes: Sequence[str], rows: Indices) -> str:
    counts = np.bincount(rows[rows >= 0]).tolist()
    listed = [
        f"{code[:20]} on {n:,} rows" for code, n in zip(codes[:_MOST_LISTED], counts, strict=False)
    ]
    return (
        f"The file does not say what the codes in {flag.name} mean ({', '.join(listed)}). "
        "To keep only some, set good_flags to the good codes."
    )
