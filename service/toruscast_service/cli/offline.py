"""The commands that need no server. They make the same library calls as the workers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import toruscast
from toruscast_service.cli.inputs import (
    INPUT,
    input_options,
    read_station,
    require_series,
    show_notes,
    with_inputs,
)
from toruscast_service.cli.options import RecordCommand, given

if TYPE_CHECKING:
    from toruscast.records import Record


def _in_an_existing_folder(context: click.Context, option: Any, path: Path | None) -> Path | None:
    """Checked at the start, so that long work is not lost at its end."""
    if path is not None and not path.parent.is_dir():
        raise click.BadParameter(f"the folder {path.parent} does not exist.")
    return path


def _output_option(name: str, meaning: str) -> Callable[[Any], Any]:
    kind = click.Path(dir_okay=False, writable=True, path_type=Path)
    return click.option(name, type=kind, callback=_in_an_existing_folder, help=meaning)


_files = click.argument("files", metavar="FILE...", type=INPUT, nargs=-1, required=True)
_signed = click.option("--signed", is_flag=True, help="Run tables and plots from −180° to 180°.")
_as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON in place of tables.")
_report = _output_option("--report", "Write a self-contained HTML report here.")


@click.command(cls=RecordCommand, records=lambda: [toruscast.FitOptions, toruscast.ReadOptions])
@_files
@input_options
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

    fit_options, loaded = given(toruscast.FitOptions, options), read_station(files, options)
    data = with_inputs(loaded.data, options)
    # The model remembers the reading options, where there are any.
    as_read = replace(loaded, data=data) if loaded.quality.options else data
    with display.progress_bar("Fitting") as progress:
        model = toruscast.fit(as_read, fit_options, progress=progress)
    display.columns(loaded.quality)
    if output:
        output.write_text(model.to_json(), encoding="utf-8")
    if report:
        display.save(
            report, reports.model_report(model, data, signed=signed, context=display.context(files))
        )
    summary = reports.model_summary(model, signed=signed, neighbours=options["neighbour"])
    click.echo(model.to_json() if as_json else summary)


def _predict_records() -> list[type["Record"]]:
    from toruscast.forecast.events import ProbabilityOptions

    return [ProbabilityOptions, toruscast.ReadOptions]


@click.command(cls=RecordCommand, records=_predict_records)
@click.argument("model_file", metavar="MODEL", type=INPUT)
@_files
@input_options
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
    import numpy as np

    from toruscast import reports
    from toruscast.api.inputs import CONVENTION, angle_columns, read_files
    from toruscast.forecast.events import ProbabilityOptions
    from toruscast.io import require_right_units
    from toruscast_service.cli import display
    from toruscast_service.schemas.columns import require_stated_directions
    from toruscast_service.schemas.outputs import prediction, probabilities, to_json

    model = toruscast.load_model(model_file.read_bytes())
    read_options, asked = given(toruscast.ReadOptions, options), given(ProbabilityOptions, options)
    units = read_options.units or "degrees"
    asked.check(units, model.forecasts)
    if (asked.bins or asked.members) and not as_json:
        raise toruscast.InputError("bins, members: these are too many for a table; add --json.")
    # The model's columns and zone hold here. Units and "going to" are stated for each file.
    if like := model.layout:
        kept = {name: value for name, value in like.options.items() if name not in CONVENTION}
        like = like.model_copy(update={"options": kept})
    loaded = read_files(files, read_options.as_given(), "predict", like)
    options["timezone"] = loaded.quality.options.get("timezone")
    show_notes(loaded.quality)
    require_stated_directions(loaded, read_options, model.directions)
    if loaded.quality.rows == 0:
        toruscast.require_dataset(loaded)
    require_right_units(loaded)
    data = with_inputs(loaded.data, options)
    found = {role.removeprefix("x_") for role in angle_columns(loaded)}
    lacking = [name for name in model.forecasts if name not in found]
    predictors = data.x if isinstance(data, toruscast.Pairs) else data
    forecast = model.predict(predictors, level=level, partial=bool(lacking))
    if lacking and np.isnan(forecast.angles).all():
        raise toruscast.InputError(
            f"{lacking[0]}: this model needs it, and the file has no such column; name it with "
            f"--{lacking[0]}, or fit a model to this file."
        )
    summary = reports.forecast_summary(
        forecast, data.description, signed=signed, events=asked.events or (), units=units
    )
    remarks = [
        f"No forecast used {name}." for name in options["guidance"] if name not in forecast.runs
    ]
    if model.validation and model.validation.upper_bound:
        remarks.append("The model was fitted with a hindcast, so its arcs may be too narrow.")
    summary = replace(summary, remarks=[*summary.remarks, *remarks])
    for remark in summary.remarks if as_json else ():
        click.echo(f"Note: {remark}", err=True)
    if report:
        display.save(
            report, summary.page("Predictions", display.track(forecast, loaded, signed=signed))
        )
    fields = prediction(forecast, units, loaded.labels, loaded.directions, model.forecasts)
    if as_json and asked.asks:
        fields |= probabilities(forecast, asked, units, loaded.directions, model.forecasts)
    click.echo(to_json(fields).decode() if as_json else summary)


@click.command(
    cls=RecordCommand, records=lambda: [toruscast.BacktestOptions, toruscast.ReadOptions]
)
@_files
@input_options
@_as_json
@_report
@_signed
def backtest(
    files: Sequence[Path], as_json: bool, report: Path | None, signed: bool, **options: Any
) -> None:
    """Score rolling forecasts on one station's files, against naive ones and raw runs."""
    from toruscast import reports
    from toruscast_service.cli import display

    backtest_options, loaded = (
        given(toruscast.BacktestOptions, options),
        read_station(files, options),
    )
    series = require_series(with_inputs(loaded.data, options))
    with display.progress_bar("Backtesting") as progress:
        result = toruscast.run_backtest(series, backtest_options, progress=progress)
    display.columns(loaded.quality)
    if report:
        display.save(
            report, reports.backtest_report(result, signed=signed, context=display.context(files))
        )
    click.echo(result.model_dump_json() if as_json else reports.backtest_summary(result))


@click.command(cls=RecordCommand, records=lambda: [toruscast.Study])
@click.option("--design", type=INPUT, help="A JSON file with a list of scenarios of your own.")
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
@click.option("--guidance", is_flag=True, help="Print runs for that buoy, as a CSV file.")
def example(days: int, seed: int, guidance: bool) -> None:
    """Print generated buoy data that ends now, as an NDBC file."""
    from toruscast.data import examples

    now = datetime.now(UTC)
    if guidance:
        runs = examples.example_guidance(examples.example_series(days, seed, now), seed)
        hours = examples.EXAMPLE_DELAY.total_seconds() / 3600
        click.echo(f"Read these runs with --delay PT{hours:g}H.", err=True)
        click.echo(examples.example_guidance_csv(runs), nl=False)
    else:
        click.echo(examples.example_ndbc(days, seed, now), nl=False)
