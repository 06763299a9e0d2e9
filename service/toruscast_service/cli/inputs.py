"""Read a station's files, with the runs and the neighbours that are named beside them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import toruscast
from toruscast.errors import InputError
from toruscast_service.cli.options import given

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)

Files = dict[str, list[Path]]


def _named_files(context: click.Context, option: click.Parameter, texts: Sequence[str]) -> Files:
    files: Files = {}
    for text in texts:
        name, _, path = text.partition("=")
        if not (path and re.fullmatch(r"[\w-]{1,64}", name)):
            raise click.BadParameter("write NAME=FILE, with a name of letters, digits, - and _.")
        files.setdefault(name, []).append(INPUT.convert(Path(path).expanduser(), option, context))
    return files


_OPTIONS = {
    "--guidance": ("NAME=FILE", "A weather model's runs. Repeat it for more files or sources."),
    "--delay": ("[NAME=]PT6H", "How long after its issue a run is known. By default 12 hours."),
    "--issued": ("[NAME=]TIME", "The issue time, where files lack it. Repeat it for each file."),
    "--hindcast": ("NAME", "This source is a hindcast, so scores are upper bounds."),
    "--neighbour": ("NAME=FILE", "Another station's observations. Repeat it likewise."),
    "--read": ("NAME.OPTION=VALUE", "How to read a source or neighbour, as in gfs.theta=dd."),
}


def input_options(command: Callable[..., None]) -> Callable[..., None]:
    """The options that `with_inputs` reads."""
    for flag, (form, meaning) in reversed(_OPTIONS.items()):
        parse = _named_files if form == "NAME=FILE" else None
        add = click.option(flag, multiple=True, metavar=form, help=meaning, callback=parse)
        command = add(command)
    return command


def read_station(
    files: Sequence[Path], options: Mapping[str, Any], name: str | None = None
) -> "toruscast.Loaded":
    loaded = toruscast.read_file(files, given(toruscast.ReadOptions, options))
    show_notes(loaded.quality, name)
    toruscast.require_dataset(loaded)
    return loaded


def show_notes(quality: "toruscast.Quality", name: str | None = None) -> None:
    for note in quality.notes:
        click.echo(f"Note{f' on {name}' * bool(name)}: {note}", err=True)


def with_inputs(
    data: "toruscast.Series | toruscast.Pairs", options: Mapping[str, Any]
) -> "toruscast.Series | toruscast.Pairs":
    """The data with its runs and neighbours, each read by its own options alone."""
    sources, stations, settings = options["guidance"], options["neighbour"], _settings(options)
    if not settings:
        return data
    from toruscast.data.plausibility import require_plausible
    from toruscast.io import GuidanceOptions, read_guidance
    from toruscast_service.cli import display

    data, guidance, neighbours = require_series(data), {}, {}
    for name, own in settings.items():
        try:
            record = GuidanceOptions if name in sources else toruscast.ReadOptions
            if unknown := own.keys() - record.model_fields.keys():
                known = ", ".join(record.model_fields)
                raise InputError(f"there is no option {min(unknown)!r}; choose from {known}.")
            if name in sources:
                guidance[name], quality = read_guidance(sources[name], given(GuidanceOptions, own))
                show_notes(quality, name)
            elif options["timezone"] and "timezone" not in own:
                # A wrong guess could show a backtest the neighbour's future.
                raise InputError(f"say which zone it has too, with --read {name}.timezone=ZONE.")
            else:
                loaded = read_station(stations[name], own, name)
                neighbours[name], quality = require_series(loaded.data), loaded.quality
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        display.columns(quality, name)
    for name, runs in guidance.items():
        require_plausible(name, runs, data)
    return replace(data, guidance=guidance, neighbours=neighbours)


def require_series(data: "toruscast.Series | toruscast.Pairs") -> "toruscast.Series":
    if not isinstance(data, toruscast.Series):
        raise InputError(
            "The file holds pairs, and a backtest, guidance or a neighbour needs a series; "
            "give a file with times."
        )
    return data


def _settings(options: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """The reading options of each source and neighbour."""
    sources, stations = options["guidance"], options["neighbour"]
    if both := sources.keys() & stations.keys():
        raise InputError(f"{min(both)} names both a source and a neighbour; rename one.")
    settings: dict[str, dict[str, Any]] = {name: {} for name in (*sources, *stations)}

    def of(name: str, flag: str, among: Mapping[str, object] = sources) -> dict[str, Any]:
        if name not in among:
            raise InputError(f"--{flag}: nothing is named {name!r}; give it as NAME=FILE first.")
        return settings[name]

    for name in options["hindcast"]:
        of(name, "hindcast")["hindcast"] = True
    for flag in ("delay", "issued"):
        values: dict[str, list[str]] = {}
        for text in options[flag]:
            name, _, value = text.rpartition("=")
            values.setdefault(name, []).append(value)
        # A value without a name is for every source that is no hindcast and has none of its own.
        if unnamed := values.pop("", None):
            runs = [name for name in sources if name not in options["hindcast"]]
            if not runs:
                raise InputError(f"--{flag} is for runs; give some with --guidance NAME=FILE.")
            values = dict.fromkeys(runs, unnamed) | values
        for name, each in values.items():
            of(name, flag)[flag] = ",".join(each)
    for text in options["read"]:
        if not (parts := re.fullmatch(r"([\w-]+)\.([\w-]+)=(.*)", text)):
            raise InputError("--read: write NAME.OPTION=VALUE, such as gfs.theta=dd.")
        of(parts[1], "read", settings)[parts[2].replace("-", "_")] = parts[3]
    return settings
