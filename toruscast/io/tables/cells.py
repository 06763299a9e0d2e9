"""Cells as numbers: however they are spelled, and without their fillers."""

import re
import unicodedata
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from toruscast.circular.angles import Floats, Units
from toruscast.data.conventions import Direction
from toruscast.errors import InputError
from toruscast.io.columns import (
    ANY_COVARIATE_RANGE,
    COVARIATE_RANGES,
    LARGEST_ANGLE,
    REASONS,
    Column,
    ColumnUse,
    Mask,
    is_nines,
)
from toruscast.io.tables.table import MISSING_MARKS, Cells
from toruscast.io.tables.units import Unit, unit_words

Negatives = Literal["unusual", "usual", "real"]
"""Negative angles are unusual on a compass, usual in plain pairs, and real from a program."""

_POINTS = "N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW"
_COMPASS = {point: 22.5 * i for i, point in enumerate(_POINTS.split())}
_BLANKS = {"", "NA", "N/A", "NAN", "NULL", "NONE", *MISSING_MARKS}
_TIDY = str.maketrans({"−": "-", **dict.fromkeys("°º\ufffd'", "")})
_MAYBE_GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_SPACE_IN_THOUSANDS = re.compile(r"(?<=\d) (?=\d{3}\b)")
_WITH_UNIT = re.compile(r"(-?[\d.,]+) ?([A-Z][A-Z/]*)")
_NUMBER = re.compile(r"-?[\d.,]+")
# Up to this share of values beyond 2π are strays, and not a column of degrees.
_STRAY_SHARE = 0.05
_SMALL_FILLERS = (-1, -9, -9.9, -9.99)


def numbers(cells: Cells, name: str, *, compass: bool = False, unit: str = "") -> Column:
    """The cells as they stand. One that holds something other than a number is `unreadable`.

    A cell may repeat the column's `unit`.
    """
    use = ColumnUse(name=name)
    if cells.dtype.kind in "fiu":
        return Column.of(cells.to_numpy(dtype=np.float64), use)
    codes, distinct = pd.factorize(cells.astype(str))
    tidy = [unicodedata.normalize("NFKC", t.translate(_TIDY)).strip().upper() for t in distinct]
    if words := unit_words(unit) + ["deg"] * compass:
        suffixed = map(_WITH_UNIT.fullmatch, tidy)
        tidy = [
            found[1] if found and unit_words(found[2])[0] in words else text
            for text, found in zip(tidy, suffixed, strict=True)
        ]
    marks = {
        _last_mark(t) for t in tidy if _NUMBER.fullmatch(t) and not _MAYBE_GROUPED.fullmatch(t)
    }
    plain = [_COMPASS[t] if compass and t in _COMPASS else _with_point(t, marks) for t in tidy]
    values = pd.to_numeric(pd.Series([*plain, None], dtype=object), errors="coerce").to_numpy(float)
    unreadable = np.isnan(values) & [text not in _BLANKS for text in (*tidy, "")]
    reasons = (unreadable * REASONS.index("unreadable")).astype(np.int8)
    return Column(values[codes], reasons[codes], use)


def as_array(cells: Cells) -> NDArray[Any]:
    """With times that have a zone in UTC, and not as one object each."""
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        return cells.to_numpy(f"datetime64[{cells.dtype.unit}]")
    return np.asarray(cells.array)


def texts(cells: Cells) -> list[str]:
    written: list[str] = cells.astype(str).to_numpy(dtype=object, na_value="").tolist()
    return written


def mostly_numbers(cells: Cells) -> Floats | None:
    """The column as numbers, if that is what it mostly holds."""
    sample = numbers(cells.iloc[:: len(cells) // 20 + 1], "")
    if np.count_nonzero(~np.isnan(sample.values)) <= np.count_nonzero(sample.reasons):
        return None
    return numbers(cells, "").values


def _last_mark(text: str) -> str:
    return text.rstrip("0123456789")[-1:] if text[-1].isdigit() else ""


def _with_point(text: str, decimal_marks: set[str]) -> str:
    """The last mark is the decimal one. In 1,013 or 1.013, the column's other cells decide."""
    text = _SPACE_IN_THOUSANDS.sub("", text)
    mark, other = (",", ".") if text.rfind(",") > text.rfind(".") else (".", ",")
    if _MAYBE_GROUPED.fullmatch(text) and mark not in decimal_marks:
        filler = text.lstrip("-") in ("9,999", "99,999")
        if other in decimal_marks or filler:
            return text.replace(mark, "")
    return text.replace(other, "").replace(mark, ".")


def angle(column: Column, units: Units, direction: Direction, negatives: Negatives) -> Column:
    """In radians and "coming from". A value beyond a full turn is missing, and never wrapped."""
    size = np.abs(column.values)
    beyond = size > LARGEST_ANGLE[units]
    if not (beyond.any() or (negatives != "real" and (column.values < 0).any())):
        return column.in_radians(units, direction)
    nines = is_nines(column.values)
    column = column.without(nines & beyond, "filler")
    if units == "degrees" and negatives != "real":
        column = column.without(_negative_fillers(column.values, nines, negatives), "filler")
    degrees = beyond & ~nines & (size <= LARGEST_ANGLE["degrees"])
    if degrees.sum() > max(1, _STRAY_SHARE * np.count_nonzero(~np.isnan(column.values))):
        raise InputError(
            f"units: {column.use.name} has values such as {column.values[degrees][0]:g}, which "
            'look like degrees and not radians; set units to "degrees".'
        )
    return column.without(beyond, "out_of_range").in_radians(units, direction)


def _negative_fillers(degrees: Floats, nines: Mask, negatives: Negatives) -> Mask:
    """-99.9 and -1 are directions only among other negative ones, and unless they stand out."""
    negative = (degrees < 0) & (degrees >= -360)
    if not negative.any():
        return negative
    nines = nines & negative
    usual = nines | np.isin(degrees.round(2), _SMALL_FILLERS)
    runs_to_360 = ((degrees > 180) & (degrees <= 360)).any()
    if usual.all(where=negative) and (negatives == "unusual" or runs_to_360):
        return usual
    neighbours = np.count_nonzero((np.abs(degrees + 100) <= 10) & ~nines)
    return nines & (runs_to_360 or nines.sum() > max(2, neighbours))


def measurement(column: Column, unit: Unit, role: str, *, signed: bool = False) -> Column:
    """A wind speed, wave height or pressure in m/s, m or hPa. `signed` is for u and v."""
    low, high = COVARIATE_RANGES[role]
    values = column.values * unit.factor
    bad = (values < (-high + 1e-9 if signed else low)) | (values >= high)
    scaled = Column(values, column.reasons, ColumnUse(name=column.use.name, units=unit.name))
    if unit.factor == 1 and not bad.any():
        return scaled
    nines = is_nines(column.values)
    # 999 is a real pressure; so is a speed of 99 km/h or knots, where others come near it.
    fillers = (
        nines & bad if role == "pressure" or unit.factor == 1 else _apart(column.values, nines)
    )
    return scaled.without(fillers, "filler").without(bad, "out_of_range")


def bounded(column: Column) -> Column:
    low, high = ANY_COVARIATE_RANGE
    column = replace(column, values=column.values.copy())  # It may be a view of a user's frame.
    return column.without((column.values < low) | (column.values >= high), "out_of_range")


def other_covariate(column: Column) -> Column:
    column = bounded(column)
    return column.without(_apart(column.values, is_nines(column.values)), "filler")


def _apart(values: Floats, nines: Mask) -> Mask:
    """The nines that lie far beyond every other value: a humidity of 99 is not among them."""
    largest = float(np.fmax.reduce(np.abs(values[~nines]), initial=0.0))
    return nines & (np.abs(values) > 1.5 * largest)
