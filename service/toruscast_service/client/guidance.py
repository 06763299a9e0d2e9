"""The client's methods for weather models' runs."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from toruscast.circular.angles import Units
from toruscast.io import GuidanceOptions
from toruscast.io.writing import TableFormat
from toruscast_service.client.connection import (
    Connection,
    File,
    contents,
    escaped,
    path_of,
)
from toruscast_service.datasets.schemas import EditedDataset, StoredRuns
from toruscast_service.schemas.inputs import GuidanceColumns

if TYPE_CHECKING:
    import pandas as pd

_RUN_DEFAULTS = GuidanceOptions()


class Runs(Connection):
    def add_guidance(self, dataset: str, source: str, runs: GuidanceColumns) -> EditedDataset:
        """Add a weather model's runs to a dataset, whose fits and forecasters then use them.

        Args:
            dataset: The dataset's id.
            source: The source's name, such as `ecmwf`.
            runs: As `guidance_columns` gives them. Without a delay, they take the source's.

        Returns:
            The dataset, with the counts of added, changed and unchanged rows.
        """
        return self._call(EditedDataset, "POST", _source_path(dataset, source), runs)

    def upload_guidance(
        self,
        dataset: str,
        source: str,
        file: File | Sequence[File],
        options: GuidanceOptions = _RUN_DEFAULTS,
    ) -> EditedDataset:
        """Add the runs in files, which are read as the source's earlier ones were.

        Args:
            dataset: The dataset's id.
            source: The source's name, such as `ecmwf`.
            file: A path or a file's bytes, or several of them.
            options: What the files do not say themselves, such as the issue time or the delay.

        Returns:
            The dataset, with the counts of added, changed and unchanged rows.
        """
        path = _source_path(dataset, source) + "/upload"
        return self._call(EditedDataset, "POST", path, form=dict(options), files=contents(file))

    def guidance(
        self,
        dataset: str,
        source: str,
        *,
        units: Units = "degrees",
        start: datetime | None = None,
        end: datetime | None = None,
    ) -> StoredRuns:
        """Read a source's runs back.

        Args:
            dataset: The dataset's id.
            source: The source's name, such as `ecmwf`.
            units: "degrees" or "radians".
            start: The runs issued from this time on; of a hindcast, the rows valid from then.
            end: Up to, but not including, this time.

        Returns:
            An entry for each run and valid time, in `units` and "coming from".
        """
        query = {"units": units, "start": start, "end": end}
        return self._call(StoredRuns, "GET", _source_path(dataset, source), query=query)

    def guidance_frame(
        self,
        dataset: str,
        source: str,
        *,
        units: Units = "degrees",
        start: datetime | None = None,
        end: datetime | None = None,
    ) -> "pd.DataFrame":
        """Fetch a source's runs as a DataFrame.

        Args:
            dataset: The dataset's id.
            source: The source's name, such as `ecmwf`.
            units: "degrees" or "radians".
            start: The runs issued from this time on; of a hindcast, the rows valid from then.
            end: Up to, but not including, this time.

        Returns:
            A row for each run and valid time, "coming from". `toruscast.read_guidance` takes it.
        """
        return self._frame(_source_path(dataset, source), units=units, start=start, end=end)

    def export_guidance(
        self,
        dataset: str,
        source: str,
        format: TableFormat,
        *,
        units: Units = "degrees",
        start: datetime | None = None,
        end: datetime | None = None,
    ) -> bytes:
        """Fetch a source's runs as a file.

        Args:
            dataset: The dataset's id.
            source: The source's name, such as `ecmwf`.
            format: "csv", "parquet" or "netcdf".
            units: "degrees" or "radians".
            start: The runs issued from this time on; of a hindcast, the rows valid from then.
            end: Up to, but not including, this time.

        Returns:
            The file's bytes, with the columns of `guidance_frame`.
        """
        query = {"format": format, "units": units, "start": start, "end": end}
        return self._send("GET", _source_path(dataset, source), query=query)

    def trim_guidance(
        self,
        dataset: str,
        source: str,
        before: datetime | None,
        *,
        start: datetime | None = None,
        force: bool = False,
    ) -> None:
        """Delete a period of a source's runs. Models keep the runs that they were fitted to.

        Args:
            dataset: The dataset's id.
            source: The source's name, such as `ecmwf`.
            before: The runs issued before this time go; of a hindcast, the rows valid before it.
            start: Only those from this time on. With it, `before` may be None.
            force: Delete even what a forecaster's window needs, which is otherwise a 409.
        """
        if before is None and start is None:
            raise ValueError("Give before or start; delete_guidance deletes the whole source.")
        query = {"start": start, "end": before, "force": force}
        self._send("DELETE", _source_path(dataset, source), query=query)

    def delete_guidance(self, dataset: str, source: str) -> None:
        """Delete a source with all its runs. Models keep the runs that they were fitted to.

        Args:
            dataset: The dataset's id.
            source: The source's name, such as `ecmwf`.
        """
        self._send("DELETE", _source_path(dataset, source))


def _source_path(dataset: str, source: str) -> str:
    return path_of("datasets", dataset, "guidance", escaped(source))
