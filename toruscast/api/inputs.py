"""Whatever a user passes as data, turned into the library's own types."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from numpy.typing import ArrayLike
from pydantic import StrictBool

from toruscast.api.settings import Settings, record_from
from toruscast.circular.angles import ANGLE_NAMES, Angles, Indices, Units
from toruscast.data.conventions import Label, Labels, Layout, resolve_directions
from toruscast.data.guidance import Guidance
from toruscast.data.observations import Data, Pairs, Series
from toruscast.data.plausibility import require_plausible
from toruscast.errors import InputError
from toruscast.io import (
    Loaded,
    LoadedGuidance,
    ReadOptions,
    read_file,
    read_guidance,
    require_dataset,
    require_right_units,
)
from toruscast.models.model import Model
from toruscast.records import Record

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    Input: TypeAlias = (
        pd.DataFrame
        | xr.Dataset
        | Mapping[str, ArrayLike]
        | ArrayLike
        | os.PathLike[str]
        | Loaded
        | Data
        | Angles
    )

Purpose = Literal["fit", "predict", "check"]
"""A check compares a model with data like its own, and so needs no units."""


class _Presentation(Record):
    units: Units | None = None
    signed: StrictBool | None = None
    labels: Labels | tuple[Label, Label] | None = None


DATA_SETTINGS = (*ReadOptions.model_fields, "signed", "labels", "guidance", "neighbours")
CONVENTION = ("units", "phi_direction", "theta_direction")
_ESSENTIAL = (*CONVENTION, *ANGLE_NAMES, "x_phi", "x_theta", "wind_u", "wind_v", "timezone")
_FILES = (str, bytes, os.PathLike)


@dataclass(frozen=True, eq=False)
class Given:
    """Data, with what it takes to answer in the form in which it came."""

    data: Data
    """Predictors alone stand on both sides of pairs."""
    layout: Layout | None = None
    """None for the library's own types."""
    index: "pd.Index[Any] | None" = None
    """Of the rows as they were given."""
    rows: Indices | None = None
    """Where each of those is in `data`, or −1. None if they are the same rows."""


def read(
    data: "Input",
    y: "Input | None",
    settings: Settings,
    purpose: Purpose,
    like: Model | None = None,
) -> Given:
    """Read the data and its guidance and neighbours; for a model `like`, as its own were read."""
    given = _read_alone(data, y, settings, purpose, like)
    asked = record_from(_Presentation, settings)
    if asked.labels:
        labels = asked.labels
        labels = Labels(phi=labels[0], theta=labels[1]) if isinstance(labels, tuple) else labels
        description = given.data.description.model_copy(update={"labels": labels})
        given = replace(given, data=replace(given.data, description=description))
    if shown := asked.model_dump(include={"units", "signed"}, exclude_none=True):
        given = replace(given, layout=(given.layout or Layout()).model_copy(update=shown))
    return _with_other_inputs(given, settings, purpose)


def _read_alone(
    data: Any, y: Any, settings: Settings, purpose: Purpose, like: Model | None
) -> Given:
    if isinstance(data, Angles) and (isinstance(y, Angles) or (y is None and purpose == "predict")):
        data, y = Pairs(data, y or data), None
    is_file = _are_files(data)
    if y is not None and (is_file or isinstance(data, Loaded | Pairs | Series)):
        raise InputError(
            "y: this data holds its own responses; leave y out, and give settings as keywords, "
            'such as lead="PT6H".'
        )
    if is_file:
        earlier = like.layout if like else None
        return checked(read_files(data, settings, purpose, earlier), purpose, like)
    if not isinstance(data, Loaded | Pairs | Series):
        from toruscast.api.frames import read_table

        return read_table(data, y, settings, purpose, like)
    for name in settings.keys() & ReadOptions.model_fields.keys() - {"units"}:
        raise InputError(f"{name}: this data is read already; give that to read_file instead.")
    return checked(data, purpose, like) if isinstance(data, Loaded) else Given(data)


def read_files(files: Any, settings: Settings, purpose: Purpose, like: Layout | None) -> Loaded:
    """The earlier options hold, if they find the same columns here."""
    read = partial(read_file, files, predictors_only=purpose == "predict")
    if like and like.options:
        # Units and conventions belong to their columns.
        same = all(settings.get(role, name) == name for role, name in like.columns.items())
        kept = {k: v for k, v in like.options.items() if same or k not in CONVENTION}
        # A file that lacks a covariate or a sheet still has its angles and its zone.
        for earlier in (kept, {k: v for k, v in kept.items() if k in _ESSENTIAL}):
            with suppress(InputError):
                loaded = read(read_options({**earlier, **settings}))
                found = {n for role, n in angle_columns(loaded).items() if role not in settings}
                if found <= {*like.columns.values()}:
                    return loaded
    return read(read_options(settings))


def _are_files(data: Any) -> bool:
    files = data if isinstance(data, list | tuple) and data else [data]
    return all(isinstance(file, _FILES) for file in files)


def read_options(settings: Settings) -> ReadOptions:
    """Covariates may come as a list, and a column's name may be a number."""
    if isinstance(names := settings.get("covariates"), list | tuple):
        settings = {**settings, "covariates": ",".join(map(str, names)) or None}
    numbered = {
        name: str(value)
        for name, value in settings.items()
        if type(value) is int and name not in ("latitude", "longitude")
    }
    return record_from(ReadOptions, {**settings, **numbered})


def checked(loaded: Loaded, purpose: Purpose, like: Model | None, **layout: Any) -> Given:
    """Refuse what cannot serve the purpose, and note how it was laid out."""
    if purpose == "predict":
        require_right_units(loaded)
    else:
        require_dataset(loaded)
    options, uses = loaded.quality.options, angle_columns(loaded)
    if like and "to" in like.directions.both:
        stated: list[Any] = [
            "to" if applied == "to" else options.get(f"{angle}_direction")
            if uses.keys() & {angle, f"x_{angle}"} else "from"
            for angle, applied in loaded.directions
        ]  # fmt: skip
        resolve_directions(stated[0], stated[1], like.directions)
    measured = [use.units or "" for use in loaded.quality.columns.values() if use.direction]
    in_radians = {u.endswith("radians") for u in measured if u.endswith(("radians", "degrees"))}
    units = options.get("units") or ("radians" if in_radians == {True} else "degrees")
    return Given(loaded.data, Layout(units=units, columns=uses, options=options, **layout))


def angle_columns(loaded: Loaded) -> dict[str, str]:
    """The name of each angle's column, by the option that would name it."""
    columns = loaded.quality.columns.items()
    return {role.replace(".", "_"): use.name for role, use in columns if use.direction and use.name}


def _with_other_inputs(given: Given, settings: Settings, purpose: Purpose) -> Given:
    guidance, neighbours = (_by_name(settings, name) for name in ("guidance", "neighbours"))
    if not (guidance or neighbours):
        return given
    if not isinstance(series := given.data, Series):
        name = "guidance" if guidance else "neighbours"
        raise InputError(f"{name}: this is looked up by time; give a series, or leave it out.")
    runs, stations = dict(series.guidance), dict(series.neighbours)
    for name, source in guidance.items():
        with _naming(f"guidance.{name}"):
            runs[name] = _guidance(source, given.layout)
        if purpose == "fit":
            require_plausible(name, runs[name], series)
    for name, station in neighbours.items():
        with _naming(f"neighbours.{name}"):
            stations[name] = _neighbour(station, given.layout, purpose)
    return replace(given, data=replace(series, guidance=runs, neighbours=stations))


class _Name(Record):
    name: Label


def _by_name(settings: Settings, keyword: str) -> Mapping[str, Any]:
    if (given := settings.get(keyword)) is None:
        return {}
    if not isinstance(given, dict):
        raise InputError(f'{keyword}: give each under a name, as {keyword}={{"name": ...}}.')
    with _naming(keyword):
        return {record_from(_Name, {"name": name}).name: each for name, each in given.items()}


def _guidance(source: Any, layout: Layout | None) -> Guidance:
    if _are_files(source):
        source = read_guidance(source)
    if isinstance(source, LoadedGuidance | Guidance):
        return source if isinstance(source, Guidance) else source[0]
    from toruscast.api.frames import read_runs

    return read_runs(source, layout)


def _neighbour(station: Any, layout: Layout | None, purpose: Purpose) -> Series:
    """A frame is read as the station's own was."""
    if _are_files(station):
        station = read_files(station, {}, purpose, None)
        if station.local_times and layout and "timezone" in layout.options:
            # A wrong guess could show a backtest the neighbour's future.
            raise InputError(
                "its times have no zone, and the station's have one; give "
                "read_file(path, ReadOptions(timezone=...)) in place of the path."
            )
    if isinstance(station, Loaded | Pairs | Series):
        given = _read_alone(station, None, {}, purpose, None)
    else:
        from toruscast.api.frames import read_neighbour

        given = read_neighbour(station, layout, purpose)
    if not isinstance(given.data, Series):
        raise InputError(f"this has no times; give a series of {' or '.join(ANGLE_NAMES)}.")
    return given.data


@contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from None
