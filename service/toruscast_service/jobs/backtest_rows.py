"""Every forecast of a backtest, beside its outcome."""

from datetime import datetime
from typing import Any

from toruscast.circular.angles import Units
from toruscast.data.conventions import Described, Labels, Layout
from toruscast.evaluation.backtest import BacktestResult
from toruscast.io.writing import OutputTable
from toruscast.records import Record
from toruscast_service.schemas.outputs import to_json

_Column = list[float | None]


class BacktestRows(Record):
    """An entry for each forecast and lead, "coming from". An error is forecast minus observed."""

    units: Units
    lead_hours: list[float]
    time: list[datetime]
    """When the forecast was issued."""
    valid_time: list[datetime]
    phi: _Column
    theta: _Column
    phi_observed: _Column
    theta_observed: _Column
    phi_error: _Column
    theta_error: _Column
    phi_arc: _Column
    """The half-width of the arc."""
    theta_arc: _Column


def as_table(result_json: bytes, labels: Labels, units: Units) -> OutputTable:
    shown = {"description": Described.of(labels), "layout": Layout(units=units)}
    frame = (
        BacktestResult.model_validate_json(result_json)
        .model_copy(update=shown)
        .to_frame("forecasts")
    )
    columns: dict[str, Any] = {"lead_hours": frame["lead"].dt.total_seconds().to_numpy() / 3600}
    columns |= {name: frame[name].to_numpy("datetime64[s]") for name in ("time", "valid_time")}
    angles = (name for name in BacktestRows.model_fields if name.startswith(("phi", "theta")))
    return OutputTable(columns | {name: frame[name].to_numpy() for name in angles}, units, labels)


def as_json(result_json: bytes, labels: Labels, units: Units) -> bytes:
    return to_json({"units": units, **as_table(result_json, labels, units).columns})
