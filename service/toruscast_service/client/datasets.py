"""The client's methods for datasets and their observations."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, cast

from toruscast.circular.angles import Units
from toruscast.io import ReadOptions
from toruscast.io.writing import TableFormat
from toruscast_service.client.connection import (
    Connection,
    File,
    Sources,
    body_of,
    contents,
    path_of,
)
from toruscast_service.client.transport import parsed
from toruscast_service.datasets.schemas import (
    AppendedRound,
    Corrections,
    DatasetChanges,
    DatasetView,
    EditedDataset,
)
from toruscast_service.schemas.columns import PairColumns, SeriesColumns
from toruscast_service.schemas.common import Page

if TYPE_CHECKING:
    import pandas as pd

_READ_DEFAULTS = ReadOptions()


class Datasets(Connection):
    def create_dataset(
        self,
        data: PairColumns | SeriesColumns,
        *,
        guidance: Sources | None = None,
        name: str | None = None,
        latitude: float | None = None,
        longitude: float | None = None,
        ttl: timedelta | None = None,
    ) -> DatasetView:
        """Store pairs or a series.

        Args:
            data: As `pair_columns`, `series_columns` or `series_from_frame` gives it.
            guidance: Weather models' runs by source, as `guidance_columns` gives them.
            name: What people call the station.
            latitude: Where it lies, in degrees north.
            longitude: Likewise, in degrees east.
            ttl: Delete it after so long. By default it is kept.

        Returns:
            The dataset, with its id and the account of how it was read.
        """
        details = {"name": name, "latitude": latitude, "longitude": longitude, "ttl": ttl}
        body = body_of(data, guidance) | details
        return self._call(DatasetView, "POST", "/v1/datasets", body)

    def upload(
        self,
        file: File | Sequence[File],
        options: ReadOptions = _READ_DEFAULTS,
        *,
        name: str | None = None,
        ttl: timedelta | None = None,
    ) -> DatasetView:
        """Store a file, or several merged by time.

        Args:
            file: A path or a file's bytes, or several of them.
            options: What the file does not say itself, such as its position.
            name: What people call the station. By default what the file does.
            ttl: Delete it after so long. By default it is kept.

        Returns:
            The dataset, with its id and the account of how it was read.
        """
        form = dict(options) | {"name": name, "ttl": ttl}
        return self._call(
            DatasetView, "POST", "/v1/datasets/upload", form=form, files=contents(file)
        )

    def append(
        self, dataset: str, rows: SeriesColumns, *, overwrite: bool = False, dry_run: bool = False
    ) -> EditedDataset:
        """Add observations. Repeats are harmless, and a gap never erases a known value.

        Args:
            dataset: The dataset's id.
            rows: As `series_columns` gives them.
            overwrite: Store the rows even if they look like another station's, which is otherwise a
                409.
            dry_run: Answer as the append would, but store nothing.

        Returns:
            The dataset, with the counts of added, changed and unchanged rows.
        """
        path = path_of("datasets", dataset, "observations")
        body = dict(rows) | {"overwrite": overwrite, "dry_run": dry_run}
        return self._call(EditedDataset, "POST", path, body)

    def append_many(
        self, rows: Mapping[str, SeriesColumns], *, overwrite: bool = False, dry_run: bool = False
    ) -> AppendedRound:
        """Add observations to many datasets in one call. Each is stored or refused by itself.

        Args:
            rows: By the id of their dataset, as `series_columns` gives them.
            overwrite: Store the rows even if they look like another station's.
            dry_run: Answer as the appends would, but store nothing.

        Returns:
            The counts of each dataset, in the order given.

        Raises:
            RefusedError: Some were refused. `problem.errors` lists them; the others are stored.
        """
        appends = [{"dataset": dataset, "series": series} for dataset, series in rows.items()]
        query = {"overwrite": overwrite, "dry_run": dry_run}
        return self._call(
            AppendedRound, "POST", "/v1/observations", {"appends": appends}, query=query
        )

    def append_file(
        self,
        dataset: str,
        file: File | Sequence[File],
        options: ReadOptions = _READ_DEFAULTS,
        *,
        overwrite: bool = False,
        dry_run: bool = False,
    ) -> EditedDataset:
        """Add the observations in files, which are read as the dataset's earlier ones were.

        Args:
            dataset: The dataset's id.
            file: A path or a file's bytes, or several of them.
            options: What is to be read differently this time.
            overwrite: Store the rows even if they look like another station's, which is otherwise a
                409.
            dry_run: Answer as the append would, but store nothing.

        Returns:
            The dataset, with the counts of added, changed and unchanged rows.
        """
        path = path_of("datasets", dataset, "upload")
        form = dict(options) | {"overwrite": overwrite, "dry_run": dry_run}
        return self._call(EditedDataset, "POST", path, form=form, files=contents(file))

    def correct(self, dataset: str, corrections: Corrections) -> EditedDataset:
        """Set or retract values by hand. No later append undoes it.

        Args:
            dataset: The dataset's id.
            corrections: The times of existing rows, and their new values. None retracts one.

        Returns:
            The dataset, with the counts of changed and unchanged rows.
        """
        path = path_of("datasets", dataset, "corrections")
        return self._call(EditedDataset, "POST", path, corrections)

    def dataset(self, dataset: str) -> DatasetView:
        """Look a dataset up.

        Args:
            dataset: The dataset's id.

        Returns:
            Its period, directions, sources of guidance and revision.
        """
        return self._call(DatasetView, "GET", path_of("datasets", dataset))

    def update_dataset(self, dataset: str, changes: DatasetChanges) -> DatasetView:
        """Change a dataset's name or position, or how long it keeps observations and runs.

        Args:
            dataset: The dataset's id.
            changes: Only the fields that were given to it change. None clears one.

        Returns:
            The dataset as it is now.
        """
        body = changes.model_dump(exclude_unset=True)
        return self._call(DatasetView, "PATCH", path_of("datasets", dataset), body)

    def datasets(self, *, name: str | None = None) -> Iterator[DatasetView]:
        """List the datasets.

        Args:
            name: Only those whose name holds this, in any case.

        Returns:
            All of them, newest first, fetched a page at a time.
        """
        return self._all(Page[DatasetView], "/v1/datasets", name=name)

    def observations(
        self,
        dataset: str,
        *,
        units: Units = "degrees",
        start: datetime | None = None,
        end: datetime | None = None,
    ) -> SeriesColumns | PairColumns:
        """Read a dataset's rows back.

        Args:
            dataset: The dataset's id.
            units: "degrees" or "radians".
            start: From this time on. By default from the first.
            end: Up to, but not including, this time.

        Returns:
            The rows in `units` and "coming from", oldest first.
        """
        path = path_of("datasets", dataset, "observations")
        answer = self._send("GET", path, query={"units": units, "start": start, "end": end})
        return cast(SeriesColumns | PairColumns, parsed(SeriesColumns | PairColumns, answer))

    def observations_frame(
        self,
        dataset: str,
        *,
        units: Units = "degrees",
        start: datetime | None = None,
        end: datetime | None = None,
    ) -> "pd.DataFrame":
        """Fetch a dataset's rows as a DataFrame.

        Args:
            dataset: The dataset's id.
            units: "degrees" or "radians".
            start: From this time on. By default from the first.
            end: Up to, but not including, this time.

        Returns:
            A row for each UTC `time`, "coming from". `toruscast.fit` takes it as it is.
        """
        return self._frame(
            path_of("datasets", dataset, "observations"), units=units, start=start, end=end
        )

    def export_observations(
        self,
        dataset: str,
        format: TableFormat,
        *,
        units: Units = "degrees",
        start: datetime | None = None,
        end: datetime | None = None,
    ) -> bytes:
        """Fetch a dataset's rows as a file.

        Args:
            dataset: The dataset's id.
            format: "csv", "parquet" or "netcdf".
            units: "degrees" or "radians".
            start: From this time on. By default from the first.
            end: Up to, but not including, this time.

        Returns:
            The file's bytes, with the columns of `observations_frame`.
        """
        query = {"format": format, "units": units, "start": start, "end": end}
        return self._send("GET", path_of("datasets", dataset, "observations"), query=query)

    def delete_observations(
        self,
        dataset: str,
        *,
        start: datetime | None = None,
        end: datetime | None = None,
        force: bool = False,
    ) -> None:
        """Delete a period of observations. Jobs and models keep the rows that they use.

        Args:
            dataset: The dataset's id.
            start: From this time on. By default from the first.
            end: Up to, but not including, this time. Give at least one of the two.
            force: Delete even what a forecaster's window needs, which is otherwise a 409.
        """
        query = {"start": start, "end": end, "force": force}
        self._send("DELETE", path_of("datasets", dataset, "observations"), query=query)
