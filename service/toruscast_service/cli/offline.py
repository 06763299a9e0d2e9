"""The commands that need no server. They make the same library calls as the workers."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

import toruscast
from toruscast_service.cli.options import RecordCommand, given

_INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)


def _in_an_existing_folder(context: click.Context, option: Any, path: Path | None) -> Path | None:
    """Checked at the start, so that long work is not lost at its end."""
    if path is not None and not path.parent.is_dir():
        raise click.BadParameter(f"the folder {path.parent} does not exist.")
    return path


def _output_option(name: str, meaning: str) -> Callable[[Any], Any]:
    kind = click.Path(dir_okay=False, writable=True, path_type=Path)
    return click.option(name, type=kind, callback=_in_an_existing_folder, help=meaning)


_files = click.argument("files", metavar="FILE...", type=_INPUT, nargs=-1, required=True)
_signed = click.option("--signed", is_flag=True, help="Run tables and plots from −180° to 180°.")
_as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON in place of tables.")
_report = _output_option("--report", "Write a self-contained HTML report here.")


@click.command(cls=RecordCommand, records=lambda: [toruscast.FitOptions, toruscast.ReadOptions])
@_files
@_output_option("--output", "Save the model here, for `toruscast predict`.")
@_as_json
@_report
@_signed
def fit(
    files: Sequence[Path],
    output: Path | None,
    as_json: bool,
    report: Path | None,
    signed: bool,
    **options: Any,
) -> None:
    """Fit a model to a file, or to several files of one station."""
    from toruscast import reports
    from toruscast_service.cli import display

    fit_options, loaded = given(toruscast.FitOptions, options), _dataset(files, options)
    with display.progress_bar("Fitting") as progress:
        model = toruscast.fit(loaded.data, fit_options, progress=progress)
    display.columns(loaded.quality)
    if output:
        output.write_text(model.to_json(), encoding="utf-8")
    if report:
        display.save(report, toruscast.model_report(model, loaded.data, signed=signed))
    click.echo(model.to_json() if as_json else reports.model_summary(model, signed=signed))


@click.command(cls=RecordCommand, records=lambda: [toruscast.ReadOptions])
@click.argument("model_file", metavar="MODEL", type=_INPUT)
@_files
@click.option("--level", default=0.9, help="The probability that an arc holds the outcome.")
@_as_json
@_report
@_signed
def predict(
    model_file: Path,
    files: Sequence[Path],
    level: float,
    as_json: bool,
    report: Path | None,
    signed: bool,
    **options: Any,
) -> None:
    """Forecast from each row of a file, with a saved model."""
    from toruscast import reports
    from toruscast.io import require_right_units
    from toruscast_service.cli import display
    from toruscast_service.schemas.columns import require_stated_directions
    from toruscast_service.schemas.outputs import prediction, to_json

    model = toruscast.load_model(model_file.read_bytes())
    read_options = given(toruscast.ReadOptions, options)
    loaded = _noted(toruscast.read_file(files, read_options, predictors_only=True))
    require_stated_directions(loaded, read_options, model.directions)
    if loaded.quality.rows == 0:
        toruscast.require_dataset(loaded)
    require_right_units(loaded)
    data = loaded.data
    forecast = model.predict(data.x if isinstance(data, toruscast.Pairs) else data, level=level)
    summary = reports.forecast_summary(forecast, data.description, signed=signed)
    if report:
        display.save(
            report, summary.page("Predictions", display.track(forecast, loaded, signed=signed))
        )
    fields = prediction(forecast, options["units"] or "degrees", loaded.labels, loaded.directions)
    click.echo(to_json(fields).decode() if as_json else summary)


@click.command(
    cls=RecordCommand, records=lambda: [toruscast.BacktestOptions, toruscast.ReadOptions]
)
@_files
@_as_json
@_report
@_signed
def backtest(
    files: Sequence[Path], as_json: bool, report: Path | None, signed: bool, **options: Any
) -> None:
    """Score rolling forecasts on one station's files, against persistence and climatology."""
    from toruscast import reports
    from toruscast_service.cli import display

    backtest_options, loaded = given(toruscast.BacktestOptions, options), _dataset(files, options)
    if not isinstance(loaded.data, toruscast.Series):
        raise toruscast.InputError("The file holds pairs, and a backtest needs a series.")
    with display.progress_bar("Backtesting") as progress:
        result = toruscast.run_backtest(loaded.data, backtest_options, progress=progress)
    display.columns(loaded.quality)
    if report:
        display.save(report, toruscast.backtest_report(result, labels=loaded.labels, signed=signed))
    click.echo(
        result.model_dump_json() if as_json else reports.backtest_summary(result, loaded.labels)
    )


@click.command(cls=RecordCommand, records=lambda: [toruscast.Study])
@click.option("--design", type=_INPUT, help="A JSON file with a list of scenarios of your own.")
@_as_json
@_report
def simulate(design: Path | None, as_json: bool, report: Path | None, **options: Any) -> None:
    """Run a Monte Carlo study, such as one of the paper's tables."""
    from pydantic_core import from_json

    from toruscast import reports
    from toruscast_service.cli import display

    try:
        scenarios = from_json(design.read_bytes()) if design else None
    except ValueError as error:
        raise toruscast.InputError(f"design: this is not JSON ({error}).") from None
    study = given(toruscast.Study, options | {"design": scenarios})
    with display.progress_bar("Simulating") as progress:
        result = toruscast.run_study(study, progress=progress)
    summary = reports.study_summary(result)
    if report:
        display.save(report, summary.page("Monte Carlo study"))
    click.echo(result.model_dump_json() if as_json else summary)


@click.command()
@click.option("--days", type=click.IntRange(min=1), default=120)
@click.option("--seed", type=click.IntRange(min=0), default=0)
def example(days: int, seed: int) -> None:
    """Print generated buoy data that ends now, as an NDBC file."""
    click.echo(toruscast.example_ndbc(days, seed, datetime.now(UTC)), nl=False)


def _noted(loaded: "toruscast.Loaded") -> "toruscast.Loaded":
    for note in loaded.quality.notes:
        click.echo(f"Note: {note}", err=True)
    return loaded


def _dataset(files: Sequence[Path], options: dict[str, Any]) -> "toruscast.Loaded":
    loaded = _noted(toruscast.read_file(files, given(toruscast.ReadOptions, options)))
    toruscast.require_dataset(loaded)
    return loaded
