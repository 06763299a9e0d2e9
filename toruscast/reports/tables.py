"""Small tables of text, which show alike in a terminal, a notebook and a page."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from toruscast.reports.pages import page_environment


class Table(NamedTuple):
    """Each row is its heading, then its figures."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str | None = None

    def __str__(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.headings, *self.rows, strict=True)]
        rules = ["-" * width for width in widths]
        lines = [
            "  ".join([first.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
            for first, *cells in (self.headings, rules, *self.rows)
        ]
        return _printable([self.title, *lines, *([self.note] if self.note else [])])


def _printable(lines: Sequence[str]) -> str:
    """A label from a file must not be able to steer the terminal."""
    return "\n".join("".join(filter(str.isprintable, line)) for line in lines)


@dataclass(frozen=True, repr=False)
class Summary:
    """A result's main figures. It prints as text, and a notebook shows it as HTML.

    Attributes:
        tables: Each has a `title`, `headings`, `rows` of text and perhaps a `note`.
        remarks: Sentences that follow the tables.
    """

    tables: Sequence[Table]
    remarks: Sequence[str] = ()

    def __repr__(self) -> str:
        return "\n\n".join(filter(None, (*map(str, self.tables), _printable(self.remarks))))

    def _repr_html_(self) -> str:
        return page_environment().get_template("summary.html").render(summary=self)

    def page(self, title: str, image: bytes | None = None) -> str:
        """The summary as a page of its own.

        Args:
            title: The page's heading.
            image: The bytes of a PNG picture to show above the tables.

        Returns:
            Self-contained HTML.
        """
        template = page_environment().get_template("summary_page.html")
        return template.render(title=title, summary=self, image=image)
