"""Show results in the terminal or as a page. Only results go to standard output."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

import toruscast
from toruscast.live.verification import outcomes
from toruscast.progress import Progress, no_progress
from toruscast.reports import page_environment
from toruscast_service.cli.text_tables import Sheet

_TRACK_ROWS = 240


@contextmanager
def progress_bar(task: str) -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True) as bar:
        line = bar.add_task(task, total=1)
        yield lambda share: bar.update(line, completed=share)


def show(result: str | Sequence[Sheet]) -> None:
    if isinstance(result, str):
        click.echo(result)
        return
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    # Wide enough for any of the tables, so that no figure is ever cut short.
    console = Console(markup=False, emoji=False, highlight=False, width=200)
    for sheet in result:
        console.print(sheet.title, style="bold", soft_wrap=True)
        first, *others = sheet.headings
        table = Table(
            first, *(Column(name, justify="right") for name in others), box=box.SIMPLE_HEAD
        )
        for row in sheet.rows:
            table.add_row(*row)
        console.print(table)


def save(path: Path, report: str) -> None:
    path.write_text(report, encoding="utf-8")
    click.echo(f"Wrote {path}", err=True)


def page(title: str, sheets: Sequence[Sheet], image: bytes | None = None) -> str:
    template = page_environment("toruscast_service").get_template("sheets.html")
    return template.render(title=title, sheets=sheets, image=image)


def track(forecast: toruscast.Forecast, loaded: toruscast.Loaded) -> bytes | None:
    """A plot of the last forecasts against the file's own observations, if they have times."""
    series, recent = loaded.data, slice(-_TRACK_ROWS, None)
    if not isinstance(series, toruscast.Series) or forecast.valid_time is None or not len(series):
        return None
    valid_time, lead = forecast.valid_time[recent], (forecast.valid_time[0] - series.time[0]).item()
    return toruscast.draw_track(
        valid_time,
        outcomes(series, valid_time, lead),
        forecast.angles.take(recent),
        forecast.arcs.take(recent) if forecast.arcs else None,
        labels=loaded.labels,
        level=forecast.level,
    )
