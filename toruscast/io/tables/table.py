"""What every format is reduced to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

from toruscast.circular.angles import Indices
from toruscast.errors import TooLargeError
from toruscast.io.columns import Mask
from toruscast.io.positions import Position
from toruscast.io.quality import Export
from toruscast.io.tables.facts import Facts
from toruscast.io.tables.headings import Heading, is_flag

if TYPE_CHECKING:
    import pandas as pd

Cells: TypeAlias = "pd.Series[Any]"

MAX_COLUMNS = 1000
MAX_CELLS = 12_000_000
MISSING_MARKS = ["MM", "-", "--", "---", "?", "."]


@dataclass(frozen=True, eq=False)
class Body:
    """The cells of some columns, keyed by position."""

    cells: dict[int, Cells]
    row_word: str
    row_numbers: Indices
    """As the file itself counts its rows."""
    malformed: Mask | None = None
    """Rows whose cells may have been cut or shifted."""
    not_data: Mask | None = None
    """Comments and blank lines."""
    notes: list[str] = field(default_factory=list)
    position: Position | None = None
    """Where in a grid the cells were read."""


@dataclass(frozen=True, eq=False)
class Table:
    """A file's columns, of which only the ones that are needed get read."""

    headings: list[Heading]
    read: Callable[[Sequence[Heading]], Body]
    facts: Facts = field(default_factory=Facts)
    from_program: bool = False
    """A program says NaN for a gap, so a small or negative number is what it seems."""
    export: Export | None = None

    @cached_property
    def flags(self) -> list[Heading]:
        """The columns that are quality flags."""
        return [column for column in self.headings if is_flag(column)]


def limit_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise TooLargeError(f"There are more than {MAX_COLUMNS} columns; send only those needed.")
