"""Reading each format, against the bare library call that only splits it into columns."""

import gzip
import io
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import xarray as xr

from benchmarks.harness import duration, print_table, timed
from toruscast.circular.angles import from_radians
from toruscast.data.examples import example_guidance, example_guidance_csv, example_series
from toruscast.io import load_angles, load_series, read_file, read_frame, read_guidance

SIZES = (90, 2_000, 350_000)
OTHER_COLUMNS = ("GST", "DPD", "APD", "ATMP", "WTMP", "DEWP", "VIS", "TIDE")


def buoy_table(rows: int, seed: int = 0) -> pd.DataFrame:
    """Generated rows with as many columns as an NDBC file."""
    series = example_series(rows // 23 + 2, seed).take(slice(-rows, None))
    phi, theta = (from_radians(angle, "degrees") for angle in series.angles)
    speed, height, pressure = series.covariates.values()
    others = np.random.default_rng(0).uniform(1, 30, (len(OTHER_COLUMNS), rows)).round(1)
    measured = {"WDIR": theta, "WSPD": speed, "WVHT": height, "MWD": phi, "PRES": pressure}
    return pd.DataFrame(
        {"time": series.time, **measured, **dict(zip(OTHER_COLUMNS, others, strict=True))}
    )


def as_ndbc(table: pd.DataFrame) -> bytes:
    time = table["time"].dt
    parts = {"#YY": time.year, "MM": time.month, "DD": time.day, "hh": time.hour, "mm": time.minute}
    values = table.drop(columns="time").fillna({"MWD": 999, "WVHT": 99})
    return pd.DataFrame(parts).join(values).to_csv(sep=" ", index=False).encode()


def as_xlsx(table: pd.DataFrame) -> bytes:
    stream = io.BytesIO()
    table.drop(columns=list(OTHER_COLUMNS)).to_excel(stream, index=False, engine="openpyxl")
    return stream.getvalue()


def formats(table: pd.DataFrame) -> Iterator[tuple[str, bytes, Callable[[io.BytesIO], object]]]:
    ndbc = as_ndbc(table)
    yield "NDBC", ndbc, partial(pd.read_csv, sep=r"\s+")
    yield (
        "NDBC, gzipped",
        gzip.compress(ndbc, 6),
        partial(pd.read_csv, sep=r"\s+", compression="gzip"),
    )
    yield "CSV", table.to_csv(index=False).encode(), partial(pd.read_csv, parse_dates=["time"])
    european = table.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M")
    bare = partial(pd.read_csv, sep=";", decimal=",", parse_dates=["time"], dayfirst=True)
    yield "CSV, `31.12.2024`", european.encode(), bare
    yield "xlsx", as_xlsx(table), partial(pd.read_excel, engine="calamine")
    yield "JSON records", table.to_json(orient="records", date_format="iso").encode(), pd.read_json
    parquet = io.BytesIO()
    pl.DataFrame(
        {name: table[name].to_numpy("M8[ms]" if name == "time" else float) for name in table}
    ).write_parquet(parquet)
    yield "Parquet", parquet.getvalue(), pl.read_parquet
    netcdf = bytes(table.set_index("time").to_xarray().to_netcdf(engine="h5netcdf"))
    yield "NetCDF 4", netcdf, partial(xr.load_dataset, engine="h5netcdf")


def compare(ours: Callable[[], object], bare: Callable[[], object], repeats: int) -> list[str]:
    ours_seconds, bare_seconds = timed(ours, repeats)[0], timed(bare, repeats)[0]
    return [duration(ours_seconds), duration(bare_seconds), f"{bare_seconds / ours_seconds:.1f}×"]


def file_rows() -> Iterator[list[str]]:
    for rows in SIZES:
        for name, content, bare in formats(buoy_table(rows)):
            repeats = 15 if rows < 10_000 else 1 if name == "xlsx" else 3
            bare_call = partial(lambda read, content: read(io.BytesIO(content)), bare, content)
            yield [name, f"{rows:,}", *compare(partial(read_file, content), bare_call, repeats)]


def list_rows() -> Iterator[list[str]]:
    table = buoy_table(SIZES[-1])
    stamps = [f"{moment}Z" for moment in table["time"].to_numpy("datetime64[s]")]
    phi, theta = (table[name].fillna(0).tolist() for name in ("MWD", "WDIR"))

    def bare_angles(*columns: list[float]) -> object:
        return [np.radians(np.array(column, dtype=float) % 360) for column in columns]

    for rows in (1, 100_000):
        columns = phi[:rows], theta[:rows]
        ours = partial(load_angles, *columns, units="degrees")
        yield ["`load_angles`", f"{rows:,}", *compare(ours, partial(bare_angles, *columns), 200)]

    def bare_series() -> object:
        return pd.to_datetime(stamps, format="ISO8601"), bare_angles(phi, theta)

    ours = partial(load_series, stamps, phi, theta, units="degrees")
    yield ["`load_series`", f"{len(stamps):,}", *compare(ours, bare_series, 5)]


def frame_rows() -> Iterator[list[str]]:
    frame = buoy_table(2_000).set_index("time")
    for name, columns in (("Two directions", frame[["MWD", "WDIR"]]), ("NDBC's columns", frame)):
        yield [name, f"{len(frame):,}", duration(timed(partial(read_frame, columns), 200)[0])]


def guidance_rows() -> Iterator[list[str]]:
    year = example_guidance(example_series(days=365))
    for name, runs in (("One run", year.take(slice(year.run_starts[1]))), ("A year", year)):
        content = example_guidance_csv(runs)
        yield [name, f"{len(runs):,}", duration(timed(partial(read_guidance, content), 5)[0])]


def main() -> None:
    header = ["Rows", "Toruscast", "Bare call", "Speed-up"]
    print_table("Lists", ["Call", *header], list_rows())
    print_table("Frames", ["Columns", "Rows", "Toruscast"], frame_rows())
    print_table("Guidance in CSV", ["Runs", "Rows", "Toruscast"], guidance_rows())
    print_table("Files", ["Format", *header], file_rows())


if __name__ == "__main__":
    main()
