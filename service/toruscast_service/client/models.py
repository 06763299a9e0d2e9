"""The client's methods for models: predictions, diagnostics and reports."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

from numpy.typing import ArrayLike

from toruscast.circular.angles import Units
from toruscast.data.conventions import Direction
from toruscast.evaluation.diagnostics import Diagnostics
from toruscast.models.fitting import AnyModel, load_model
from toruscast.plots import ImageFormat, PlotKind
from toruscast_service.client.columns import direction_columns
from toruscast_service.client.connection import (
    Connection,
    Events,
    Neighbours,
    Sources,
    body_of,
    path_of,
)
from toruscast_service.models.schemas import ModelView, Prediction
from toruscast_service.schemas.columns import SeriesColumns
from toruscast_service.schemas.common import Page

if TYPE_CHECKING:
    pass

_MODEL: Any = ModelView


class Models(Connection):
    def predict(
        self,
        model: str,
        phi: ArrayLike | None = None,
        theta: ArrayLike | None = None,
        *,
        units: Units,
        level: float = 0.9,
        phi_direction: Direction | None = None,
        theta_direction: Direction | None = None,
        bins: int | None = None,
        events: Events | None = None,
        members: int | None = None,
    ) -> Prediction:
        """Predict from present directions alone.

        Args:
            model: The model's id.
            phi: Wave directions in `units`, with NaN for a gap. None if there are none.
            theta: Wind directions, likewise.
            units: "degrees" or "radians".
            level: The probability that an arc holds the outcome.
            phi_direction: Whether phi is where it comes "from" (the default) or goes "to".
            theta_direction: The same for theta.
            bins: Give the probability of each of this many equal sectors.
            events: Give the probability of each of these, such as `[{"theta": [200, 250]}]`.
            members: Give this many equally likely outcomes.

        Returns:
            Directions and the half-widths of their arcs, in `units` and the convention given.
        """
        body: dict[str, Any] = {"units": units, "x": direction_columns(phi, theta), "level": level}
        body |= {"bins": bins, "events": events, "members": members}
        directions = {"phi_direction": phi_direction, "theta_direction": theta_direction}
        return self._call(
            Prediction, "POST", path_of("models", model, "predict"), body | directions
        )

    def predict_series(
        self,
        model: str,
        series: SeriesColumns,
        *,
        guidance: Sources | None = None,
        neighbours: Neighbours | None = None,
        level: float = 0.9,
        bins: int | None = None,
        events: Events | None = None,
        members: int | None = None,
    ) -> Prediction:
        """Forecast from each row of a series, using what was known at its time.

        Args:
            model: The model's id.
            series: The observations. Up to ten days of history bear on a forecast.
            guidance: Weather models' runs by source, as `guidance_columns` gives them.
            neighbours: Other stations by name, each a series or a dataset's id.
            level: The probability that an arc holds the outcome.
            bins: Give the probability of each of this many equal sectors.
            events: Give the probability of each of these, such as `[{"theta": [200, 250]}]`.
            members: Give this many equally likely outcomes.

        Returns:
            Directions and the half-widths of their arcs in the series' units, and the runs used.
        """
        body = body_of(series, guidance, neighbours) | {"level": level}
        body |= {"bins": bins, "events": events, "members": members}
        return self._call(Prediction, "POST", path_of("models", model, "predict"), body)

    def model(self, model: str) -> ModelView:
        """Look a model up.

        Args:
            model: The model's id.

        Returns:
            The model, as its fit gave it.
        """
        return cast(ModelView, self._call(_MODEL, "GET", path_of("models", model)))

    def models(self) -> Iterator[ModelView]:
        """List the models.

        Returns:
            All of them, newest first, fetched a page at a time.
        """
        return self._all(Page[ModelView], "/v1/models")

    def export_model(self, model: str) -> AnyModel:
        """Fetch a model for use without the service.

        Args:
            model: The model's id.

        Returns:
            The library's own model, which works in radians.
        """
        return load_model(self._send("GET", path_of("models", model, "export")))

    def import_model(self, model: AnyModel) -> ModelView:
        """Store a model that the library fitted, or that was exported.

        Args:
            model: The library's model.

        Returns:
            The model, with its new `model_id`.
        """
        return cast(ModelView, self._call(_MODEL, "POST", "/v1/models/import", model))

    def diagnostics(self, model: str) -> Diagnostics:
        """Judge a model on the rows that it was fitted to.

        Args:
            model: The model's id.

        Returns:
            Its residuals, tests and notes.
        """
        return self._call(Diagnostics, "GET", path_of("models", model, "diagnostics"))

    def plot(
        self, model: str, kind: PlotKind, format: ImageFormat = "png", *, signed: bool = False
    ) -> bytes:
        """Draw a model with the rows that it was fitted to.

        Args:
            model: The model's id.
            kind: Which plot.
            format: "png" or "svg".
            signed: Show angles from −180° to 180°, and not from 0° to 360°.

        Returns:
            The image's bytes.
        """
        path = path_of("models", model, f"plots/{kind}.{format}")
        return self._send("GET", path, query={"signed": signed})

    def report(self, model: str, *, signed: bool = False) -> str:
        """Fetch a model's report: a verdict, then estimates, diagnostics and plots.

        Args:
            model: The model's id.
            signed: Show angles from −180° to 180°, and not from 0° to 360°.

        Returns:
            One self-contained HTML page.
        """
        return self._send(
            "GET", path_of("models", model, "report"), query={"signed": signed}
        ).decode()

    def backtest_report(self, job: str, *, signed: bool = False) -> str:
        """Fetch the report of a backtest that has succeeded.

        Args:
            job: The job's id.
            signed: Show angles from −180° to 180°, and not from 0° to 360°.

        Returns:
            One self-contained HTML page.
        """
        return self._send("GET", path_of("jobs", job, "report"), query={"signed": signed}).decode()
