"""Diagnostics, plots and reports, from data in any form that `fit` takes."""

from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from toruscast import plots, reports
from toruscast.api.inputs import DATA_SETTINGS, read
from toruscast.api.settings import Settings, plain, record_from, require_known
from toruscast.circular.angles import AngleName
from toruscast.data.conventions import is_signed
from toruscast.data.observations import Data
from toruscast.errors import InputError
from toruscast.evaluation import diagnostics as diagnosis
from toruscast.evaluation.diagnostics import Diagnostics, PermutationTest
from toruscast.models.model import Model
from toruscast.plots import ImageFormat, PlotKind
from toruscast.plots.drawing import image
from toruscast.progress import Progress, no_progress
from toruscast.records import Integer, PerAngle, Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from toruscast.api.inputs import Input
    from toruscast.plots.canvas import GivenAxes

Names = PerAngle[str] | tuple[str, str]


def diagnose(
    model: Model,
    data: "Input | None",
    y: "Input | None" = None,
    *,
    progress: Progress = no_progress,
    **settings: Any,
) -> Diagnostics:
    """Check a model's residuals, its coefficients and its branch cut.

    Args:
        model: A fitted model.
        data: What it was fitted to, or None to check its parameters alone.
        y: The responses, where `data` holds only the predictors.
        progress: Is called with the share of the work that is done.
        **settings: The settings for data that `fit` takes. By default, those of the fit.

    Returns:
        The checks, with angles in degrees, and notes on what deserves a look.

    Examples:
        >>> frame = toruscast.example_series(days=30).to_frame("degrees")
        >>> model = toruscast.fit(frame, lead="PT6H", units="degrees")
        >>> toruscast.diagnose(model, frame).residuals.to_frame().index.tolist()
        ['phi', 'theta']
    """
    return diagnosis.diagnose(model, _like_its_own(model, data, y, settings), progress=progress)


class _Shuffling(Record):
    permutations: Integer
    blocks: Integer | None


def permutation_test(
    data: "Input",
    y: "Input | None" = None,
    *,
    lead: timedelta | str | None = None,
    permutations: int = 999,
    blocks: int | None = None,
    seed: int = 0,
    **settings: Any,
) -> PermutationTest:
    """Test "no relationship": a small `p_value` says that the responses depend on the predictors.

    Args:
        data: Anything that `fit` takes.
        y: The responses, of shape (rows, 2), where `data` holds only the predictors.
        lead: How far apart a series is paired, such as "PT6H".
        permutations: How often the responses are shuffled against the predictors.
        blocks: How many runs of consecutive rows are shuffled. By default six for data with
            times, which keeps its serial dependence, and one for each row of pairs without.
        seed: Of the shuffles.
        **settings: The settings for data that `fit` takes, such as `units`.

    Returns:
        The statistic and its p-value.

    Examples:
        >>> x = np.random.default_rng(0).uniform(-180, 180, (50, 2))
        >>> toruscast.permutation_test(x, x[:, ::-1], units="degrees").p_value
        0.001
    """
    require_known(settings, (*DATA_SETTINGS, "lead", "permutations", "blocks", "seed"))
    how = record_from(_Shuffling, {"permutations": permutations, "blocks": blocks})
    data = read(data, y, settings, "fit").data
    return diagnosis.permutation_test(
        data, lead=plain("lead", lead), seed=plain("seed", seed), **dict(how)
    )


def plot(
    kind: PlotKind,
    model: Model,
    data: "Input | None",
    y: "Input | None" = None,
    *,
    labels: Names | None = None,
    signed: bool | None = None,
    angle: AngleName | None = None,
    ax: "GivenAxes | None" = None,
    **settings: Any,
) -> "Figure":
    """Plot a model's predictions against the data that it was fitted to, in degrees.

    Args:
        kind: `scatter`, `residuals`, `circular-scatter`, `density`, `qq`, `spoke`, `donut` or
            `torus`, which needs both angles.
        model: A fitted model.
        data: What it was fitted to.
        y: The responses, where `data` holds only the predictors.
        labels: What to call the two angles. By default, what the model calls them.
        signed: Whether angles run from −180° to 180°. By default, as the data's did.
        angle: Show this response alone.
        ax: Matplotlib axes to draw on: one for each panel, or one to divide among them.
        **settings: The settings for data that `fit` takes. By default, those of the fit.

    Returns:
        A new figure, or the one that `ax` belongs to.
    """
    data = _like_its_own(model, data, y, settings)
    return plots.plot(kind, model, data, angle=angle, ax=ax, **_notation(model, labels, signed))


def draw(
    kind: PlotKind,
    model: Model,
    data: "Input | None",
    y: "Input | None" = None,
    *,
    format: ImageFormat = "png",
    **settings: Any,
) -> bytes:
    """What `plot` shows, as an image.

    Args:
        kind: As for `plot`.
        model: A fitted model.
        data: What it was fitted to.
        y: The responses, where `data` holds only the predictors.
        format: `png` or `svg`.
        **settings: The keywords of `plot`.

    Returns:
        The bytes of the image.
    """
    return image(plot(kind, model, data, y, **settings), format)


def model_report(
    model: Model,
    data: "Input | None",
    y: "Input | None" = None,
    *,
    labels: Names | None = None,
    signed: bool | None = None,
    diagnostics: Diagnostics | None = None,
    objections: Sequence[str] = (),
    **settings: Any,
) -> str:
    """Write a report: a verdict, then estimates, diagnostics and plots.

    Args:
        model: A fitted model.
        data: What it was fitted to, or None.
        y: The responses, where `data` holds only the predictors.
        labels: What to call the two angles. By default, what the model calls them.
        signed: Whether angles run from −180° to 180°. By default, as the data's did.
        diagnostics: What `diagnose` gave, if you have it already.
        objections: Reasons for refusing the model. With any, the verdict advises against it.
        **settings: The settings for data that `fit` takes. By default, those of the fit.

    Returns:
        A self-contained HTML page.
    """
    return reports.model_report(
        model,
        _like_its_own(model, data, y, settings),
        diagnostics=diagnostics,
        objections=objections,
        **_notation(model, labels, signed),
    )


def _like_its_own(model: Any, data: Any, y: Any, settings: Settings) -> Data | None:
    if not isinstance(model, Model):
        raise InputError("model: give what fit returned, or the model_ of a TorusRegressor.")
    require_known(settings, DATA_SETTINGS)
    return None if data is None else read(data, y, settings, "check", model).data


def _notation(model: Model, labels: Names | None, signed: bool | None) -> dict[str, Any]:
    if isinstance(labels, tuple | list):
        labels = PerAngle[str].of(dict(enumerate(labels)))
    return {"labels": labels, "signed": is_signed(model.layout, signed)}
