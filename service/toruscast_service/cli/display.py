"""What the commands show beside their results. Only results go to standard output."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

import toruscast
from toruscast.live.verification import outcomes
from toruscast.progress import Progress, no_progress
from toruscast.reports import Context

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


def save(path: Path, report: str) -> None:
    path.write_text(report, encoding="utf-8")
    click.echo(f"Wrote {path}", err=True)


def context(files: Sequence[Path]) -> Context:
    more = f" and {len(files) - 1:,} more" * (len(files) > 1)
    return Context(f"From {click.format_filename(files[0].name)}{more}")


def columns(quality: toruscast.Quality, name: str | None = None) -> None:
    """Say which columns were taken, and how they were read."""
    for role, use in quality.columns.items():
        how = ", ".join(filter(None, (use.units, "going to" * (use.direction == "to"))))
        whose = f" of {name}" if name else ""
        click.echo(f"Column for {role}{whose}: {use.name!r}{f' ({how})' * bool(how)}", err=True)


def track(forecast: toruscast.Forecast, loaded: toruscast.Loaded, *, signed: bool) -> bytes | None:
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
        signed=signed,
        level=forecast.level,
    )
