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
        text = [self.title, *lines, *([self.note] if self.note else [])]
        # A label from a file must not be able to steer the terminal.
        return "\n".join("".join(filter(str.isprintable, line)) for line in text)


@dataclass(frozen=True, repr=False)
class Summary:
    """A result's main figures. It prints as text, and a notebook shows it as HTML."""

    tables: Sequence[Table]

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self.tables))

    def _repr_html_(self) -> str:
        return page_environment().get_template("summary.html").render(tables=self.tables)

    def page(self, title: str, image: bytes | None = None) -> str:
        """A self-contained HTML page of the tables, under a PNG `image` if there is one."""
        template = page_environment().get_template("summary_page.html")
        return template.render(title=title, tables=self.tables, image=image)
