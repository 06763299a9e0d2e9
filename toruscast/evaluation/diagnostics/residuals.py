"""The size, shape and order of one angle's residuals: predicted minus observed."""

from datetime import timedelta

import numpy as np

from toruscast.circular.angles import TURN, Floats, difference, to_degrees, wrap
from toruscast.circular.von_mises import WatsonTest, concentration, watson_test
from toruscast.data.observations import Pairs, Times
from toruscast.evaluation.diagnostics.correlation import circular_correlation, correlation_after
from toruscast.forecast import scores
from toruscast.records import PerAngle, Record

SECTORS = 12
_MIN_SECTOR_ROWS = 5


class ResidualSummary(Record):
    """One angle's residuals, predicted minus observed, on the rows that were fitted."""

    bias: float | None
    """Their mean direction, in degrees clockwise. None where they cancel out."""
    mae: float
    """The mean absolute error, in degrees."""
    rmse: float
    """The root mean square error, in degrees."""
    concentration: float
    """The κ of the von Mises distribution that fits them best: 0 is uniform, 1e9 is no spread."""
    watson: WatsonTest
    """Whether they follow that distribution."""
    correlation: float | None
    """The circular correlation of observed and predicted. None where either is constant."""
    serial_correlation: float | None
    """The circular correlation of each residual with the next, across no gap in time."""
    serial_correlation_at_lead: float | None
    """The same, one lead apart, where forecasts no longer overlap. None without such rows."""
    bias_by_predictor: PerAngle[tuple[float | None, ...]]
    """The bias in each 30° of each predictor from north, in degrees. None under 5 rows."""


def summarise(
    predicted: Floats, observed: Floats, pairs: Pairs, lead: timedelta | None
) -> ResidualSummary:
    residuals, time = difference(predicted, observed), pairs.time
    by_phi, by_theta = (bias_by_sector(residuals, predictor) for predictor in pairs.x)
    return ResidualSummary(
        bias=_degrees(scores.bias(predicted, observed)),
        mae=to_degrees(scores.mae(predicted, observed)),
        rmse=to_degrees(scores.rmse(predicted, observed)),
        concentration=concentration(residuals),
        watson=watson_test(residuals),
        correlation=circular_correlation(predicted, observed),
        serial_correlation=_serial_correlation(residuals, time),
        serial_correlation_at_lead=(
            None if time is None or lead is None else correlation_after(residuals, time, lead)
        ),
        bias_by_predictor=PerAngle(phi=by_phi, theta=by_theta),
    )


def bias_by_sector(
    residuals: Floats, predictor: Floats, start: float = 0.0
) -> tuple[float | None, ...]:
    """The bias in degrees in each 30° of the predictor, clockwise from `start`."""
    # Directions come in whole degrees, so the sector of one on a border must not hang on rounding.
    sector = np.floor(wrap(predictor - start + 1e-9) * (SECTORS / TURN))
    groups = (residuals[sector == index] for index in range(SECTORS))
    return tuple(
        _degrees(scores.bias(group, 0.0)) if len(group) >= _MIN_SECTOR_ROWS else None
        for group in groups
    )


def _serial_correlation(residuals: Floats, time: Times | None) -> float | None:
    if time is None:
        return circular_correlation(residuals[:-1], residuals[1:])
    steps = np.diff(time)
    usual = steps <= 1.5 * np.median(steps)
    return circular_correlation(residuals[:-1][usual], residuals[1:][usual])


def _degrees(angle: float | None) -> float | None:
    return None if angle is None else to_degrees(angle)
