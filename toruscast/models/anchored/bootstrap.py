"""Standard errors of the coefficients, from refits to resamples of the rows."""

from collections.abc import Mapping
from itertools import islice

import numpy as np

from toruscast.circular.angles import Floats
from toruscast.models.anchored.descent import FINE_TOLERANCE, RowLoss
from toruscast.models.anchored.regression import Choice
from toruscast.models.anchored.rule import Coefficients
from toruscast.models.options import FitOptions
from toruscast.models.uncertainty import MIN_RESAMPLES, Uncertainty, block_length, resample_rows
from toruscast.models.widths import by_name
from toruscast.progress import Progress, stage
from toruscast.records import PerAngle

_ROWS_A_BATCH = 50_000


def bootstrap(
    best: Mapping[int, Choice],
    losses: Mapping[int, RowLoss],
    in_blocks: bool,
    options: FitOptions,
    progress: Progress,
) -> tuple[PerAngle[Coefficients | None] | None, Uncertainty | None]:
    """Of each direction's best choice, with its terms and penalty held fixed."""
    if options.bootstrap == 0:
        return None, None
    slopes = (losses[angle](best[angle].fitted_residuals()[None]).slope for angle in best)
    block = max(block_length(each.T.astype(np.float64)) for each in slopes) if in_blocks else 1
    uncertainty = Uncertainty(method="bootstrap", block_length=block, resamples=options.bootstrap)
    if options.bootstrap < MIN_RESAMPLES:
        return None, uncertainty.model_copy(update={"note": "One resample has no spread."})
    errors = {
        angle: _standard_errors(
            choice, losses[angle], block, options, stage(progress, angle / 2, (angle + 1) / 2)
        )
        for angle, choice in best.items()
    }
    return PerAngle[Coefficients | None].of(errors), uncertainty


def _standard_errors(
    choice: Choice, loss: RowLoss, block: int, options: FitOptions, progress: Progress
) -> Coefficients:
    if choice.design is None:
        return Coefficients()
    rows = len(choice.residuals)
    resamples = resample_rows(rows, block, options.bootstrap, options.seed)
    refits: list[Floats] = []
    while batch := list(islice(resamples, min(_ROWS_A_BATCH // rows, 200))):
        counts = np.array([np.bincount(resample, minlength=rows) for resample in batch])
        starts = np.tile(choice.parameters, (len(batch), 1))
        share = len(refits) / options.bootstrap
        refits.extend(
            choice.design.fit(
                loss, choice.strength, counts, starts, FINE_TOLERANCE, stage(progress, share, share)
            )
        )
    fits = np.array(refits)
    spreads = choice.design.coefficients(fits).view(np.float64).std(axis=0, ddof=1)
    return Coefficients(
        offset=round(float(fits[:, 0].std(ddof=1)), 6),
        terms=by_name(choice.design.names, spreads.view(np.complex128)),
    )
