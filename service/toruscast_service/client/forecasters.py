"""The client's methods for forecasters and their forecasts."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, cast

from toruscast.circular.angles import Units
from toruscast.io.writing import TableFormat
from toruscast_service.client.connection import (
    Events,
    path_of,
)
from toruscast_service.forecasters.fleet_schemas import FleetForecast, StateFilter
from toruscast_service.forecasters.forecast_schemas import ForecastView
from toruscast_service.forecasters.schemas import (
    ForecasterSettings,
    ForecasterView,
    RecordedForecasts,
    Verification,
    Version,
)
from toruscast_service.jobs.schemas import JobView
from toruscast_service.schemas.common import Page

if TYPE_CHECKING:
    import pandas as pd

from toruscast_service.client.jobs import Jobs


class Forecasters(Jobs):
    def put_forecaster(self, name: str, settings: ForecasterSettings) -> ForecasterView:
        """Create a forecaster, or replace its settings. The same settings again change nothing.

        Args:
            name: The forecaster's name.
            settings: Its dataset, leads, schedule and any neighbours.

        Returns:
            The forecaster. Its `refit_job` can be waited for.
        """
        return self._call(ForecasterView, "PUT", path_of("forecasters", name), settings)

    def update_forecaster(self, name: str, **settings: Any) -> ForecasterView:
        """Change some of a forecaster's settings, and leave the others.

        Args:
            name: The forecaster's name.
            settings: Fields of `ForecasterSettings`, such as `paused=True`. None is the default.

        Returns:
            The forecaster, with its state and versions.
        """
        return self._call(ForecasterView, "PATCH", path_of("forecasters", name), settings)

    def forecaster(self, name: str) -> ForecasterView:
        """Look a forecaster up.

        Args:
            name: The forecaster's name.

        Returns:
            The forecaster, with its state and versions.
        """
        return self._call(ForecasterView, "GET", path_of("forecasters", name))

    def forecasters(
        self, *, name: str | None = None, state: StateFilter | None = None
    ) -> Iterator[ForecasterView]:
        """List the forecasters.

        Args:
            name: Only those whose name holds this, in any case.
            state: Only those in this state, such as "failing" or "stale".

        Returns:
            All of them by name, fetched a page at a time.
        """
        return self._all(Page[ForecasterView], "/v1/forecasters", name=name, state=state)

    def refit(self, name: str) -> Version:
        """Re-fit now, or join the re-fit under way, and wait for it.

        Args:
            name: The forecaster's name.

        Returns:
            The new version, which says whether it passed the gate and went live.
        """
        job = self._call(JobView, "POST", path_of("forecasters", name, "refit"))
        return cast(Version, self.wait(job.id))

    def pin(self, name: str, version: int) -> ForecasterView:
        """Keep a version live until `unpin`. Re-fits go on meanwhile.

        Args:
            name: The forecaster's name.
            version: The number of a version that passed the gate.

        Returns:
            The forecaster, with its state and versions.
        """
        path = path_of("forecasters", name, "pin")
        return self._call(ForecasterView, "POST", path, {"version": version})

    def unpin(self, name: str) -> ForecasterView:
        """Remove the pin. The newest version that it held back goes live.

        Args:
            name: The forecaster's name.

        Returns:
            The forecaster, with its state and versions.
        """
        return self._call(ForecasterView, "DELETE", path_of("forecasters", name, "pin"))

    def roll_back(self, name: str, version: int) -> ForecasterView:
        """Make an earlier version live, until the next re-fit passes the gate.

        Args:
            name: The forecaster's name.
            version: Its number. It is named, so that a retry cannot go back twice.

        Returns:
            The forecaster, with its state and versions.
        """
        path = path_of("forecasters", name, "rollback")
        return self._call(ForecasterView, "POST", path, {"version": version})

    def forecast(
        self,
        name: str,
        *,
        units: Units = "degrees",
        level: float | None = None,
        max_age: timedelta | None = None,
        valid_time: Sequence[datetime] = (),
        bins: int | None = None,
        events: Events | None = None,
        members: int | None = None,
    ) -> ForecastView:
        """Fetch the present forecast.

        Args:
            name: The forecaster's name.
            units: "degrees" or "radians".
            level: The level of the arcs. By default the forecaster's.
            max_age: Refuse a forecast that starts longer ago. By default the forecaster's.
            valid_time: Forecast for these times, and not at the forecaster's leads.
            bins: Give the probability of each of this many equal sectors.
            events: Give the probability of each of these, such as `[{"theta": [200, 250]}]`.
            members: Give this many equally likely outcomes.

        Returns:
            For each lead, directions ("coming from") and half-widths in `units`, with the runs used
            and notes.
        """
        body: dict[str, Any] = {
            "units": units,
            "level": level,
            "max_age": max_age,
            "valid_time": valid_time,
        }
        body |= {"bins": bins, "events": events, "members": members}
        return self._call(ForecastView, "POST", path_of("forecasters", name, "forecast"), body)

    def forecasts(
        self, *, name: str | None = None, state: StateFilter | None = None, units: Units = "degrees"
    ) -> Iterator[FleetForecast]:
        """Fetch every forecaster's present forecast.

        Args:
            name: Only those whose name holds this, in any case.
            state: Only those in this state, such as "failing" or "stale".
            units: "degrees" or "radians".

        Returns:
            Each by name. One that has no forecast says why.
        """
        return self._all(
            Page[FleetForecast], "/v1/forecasts", name=name, state=state, units=units, limit=200
        )

    def forecasts_frame(
        self, *, name: str | None = None, state: StateFilter | None = None, units: Units = "degrees"
    ) -> "pd.DataFrame":
        """Fetch every forecaster's present forecast as a DataFrame.

        Args:
            name: Only those whose name holds this, in any case.
            state: Only those in this state, such as "failing" or "stale".
            units: "degrees" or "radians".

        Returns:
            A row for each forecaster and lead. One that has no forecast has a row that says why.
        """
        return self._frame("/v1/forecasts", name=name, state=state, units=units)

    def export_forecasts(
        self,
        format: TableFormat,
        *,
        name: str | None = None,
        state: StateFilter | None = None,
        units: Units = "degrees",
    ) -> bytes:
        """Fetch every forecaster's present forecast as a file.

        Args:
            format: "csv", "parquet" or "netcdf".
            name: Only those whose name holds this, in any case.
            state: Only those in this state, such as "failing" or "stale".
            units: "degrees" or "radians".

        Returns:
            The file's bytes, with the columns of `forecasts_frame`.
        """
        query = {"format": format, "name": name, "state": state, "units": units}
        return self._send("GET", "/v1/forecasts", query=query)

    def recorded_forecasts(
        self, name: str, *, start: datetime | None = None, end: datetime | None = None
    ) -> RecordedForecasts:
        """Fetch the forecasts as they were issued.

        Args:
            name: The forecaster's name.
            start: Those issued from this time on. By default, within the last window.
            end: Up to, but not including, this time.

        Returns:
            An entry for each forecast and lead, in degrees, oldest first.
        """
        path = path_of("forecasters", name, "forecasts")
        return self._call(RecordedForecasts, "GET", path, query={"start": start, "end": end})

    def recorded_forecasts_frame(
        self,
        name: str,
        *,
        units: Units = "degrees",
        start: datetime | None = None,
        end: datetime | None = None,
    ) -> "pd.DataFrame":
        """Fetch the forecasts that were issued as a DataFrame.

        Args:
            name: The forecaster's name.
            units: "degrees" or "radians".
            start: Those issued from this time on. By default, within the last window.
            end: Up to, but not including, this time.

        Returns:
            A row for each forecast and lead, with its outcome and error.
        """
        return self._frame(
            path_of("forecasters", name, "forecasts"), units=units, start=start, end=end
        )

    def export_recorded_forecasts(
        self,
        name: str,
        format: TableFormat,
        *,
        units: Units = "degrees",
        start: datetime | None = None,
        end: datetime | None = None,
    ) -> bytes:
        """Fetch the forecasts that were issued as a file.

        Args:
            name: The forecaster's name.
            format: "csv", "parquet" or "netcdf".
            units: "degrees" or "radians".
            start: Those issued from this time on. By default, within the last window.
            end: Up to, but not including, this time.

        Returns:
            The file's bytes, with the columns of `recorded_forecasts_frame`.
        """
        query = {"format": format, "units": units, "start": start, "end": end}
        return self._send("GET", path_of("forecasters", name, "forecasts"), query=query)

    def delete_recorded_forecasts(
        self, name: str, *, start: datetime | None = None, end: datetime | None = None
    ) -> None:
        """Delete the record of the forecasts that were issued in a period.

        Args:
            name: The forecaster's name.
            start: From this time on. By default from the first.
            end: Up to, but not including, this time.
        """
        query = {"start": start, "end": end}
        self._send("DELETE", path_of("forecasters", name, "forecasts"), query=query)

    def verification(
        self, name: str, *, start: datetime | None = None, end: datetime | None = None
    ) -> Verification:
        """Score the recorded forecasts against the observations.

        Args:
            name: The forecaster's name.
            start: Those issued from this time on. By default, within the last window.
            end: Up to, but not including, this time.

        Returns:
            For each lead, errors in degrees beside persistence and each raw source, and coverage.
        """
        path = path_of("forecasters", name, "verification")
        return self._call(Verification, "GET", path, query={"start": start, "end": end})
