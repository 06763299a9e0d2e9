"""The report on one model."""

from collections.abc import Sequence

from toruscast.data.observations import Data
from toruscast.evaluation.diagnostics.diagnosis import Diagnostics, diagnose_fitted
from toruscast.evaluation.diagnostics.fitted import Fitted
from toruscast.forecast.scores import skill
from toruscast.models.model import Model
from toruscast.plots.comparison import Comparison
from toruscast.plots.drawing import draw_comparison
from toruscast.plots.kinds import PlotKind
from toruscast.records import PerAngle
from toruscast.reports.pages import page_environment
from toruscast.reports.verdict import model_verdict

# In reading order, with the text that stands in for each picture.
_PLOTS: dict[PlotKind, str] = {
    "scatter": "Observed and predicted directions in order, and one against the other",
    "residuals": "Residuals against each predictor",
    "circular-scatter": "Observed and predicted directions on a compass, from the centre outward",
    "density": "How often each direction is observed and predicted",
    "qq": "Quantiles of the predictions against those of the observations",
    "spoke": "Lines from each observed direction to its prediction",
    "donut": "The size of each error, by predicted direction",
    "torus": "Observed and predicted pairs of directions on a torus",
}


def model_report(
    model: Model,
    data: Data | None,
    *,
    labels: PerAngle[str] | None = None,
    diagnostics: Diagnostics | None = None,
    objections: Sequence[str] = (),
) -> str:
    """A self-contained HTML page: a verdict, then estimates, diagnostics and plots.

    `data` is what the model was fitted to, or None. Pass `diagnostics` if you have them already.
    `labels` default to the model's own. `objections` are a forecaster's reasons for refusing the
    model; with any, the verdict gives them and advises against it.
    """
    labels = labels or model.labels
    fitted = None if data is None else Fitted.of(model, data)
    diagnostics = diagnostics or diagnose_fitted(model, fitted)
    extent, plots = None, {}
    if fitted:
        comparison = Comparison.of(model, fitted, labels)
        extent = comparison.extent()
        plots = {text: draw_comparison(kind, comparison, "png") for kind, text in _PLOTS.items()}
    template = page_environment().get_template("model.html")
    return template.render(
        model=model,
        labels=labels,
        verdict=model_verdict(model, diagnostics, labels, objections),
        diagnostics=diagnostics,
        extent=extent,
        plots=plots,
        skill=skill,
    )
