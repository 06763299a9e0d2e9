"""The report on one model."""

from collections.abc import Sequence

from toruscast.data.observations import Data, Series
from toruscast.evaluation.diagnostics.diagnosis import Diagnostics, diagnose_fitted
from toruscast.evaluation.diagnostics.fitted import Fitted
from toruscast.models.model import Model
from toruscast.plots.comparison import Comparison
from toruscast.plots.drawing import image, plot_comparison
from toruscast.plots.kinds import PlotKind
from toruscast.plots.labels import Notation
from toruscast.records import PerAngle
from toruscast.reports.guidance import held_out_sources, uses
from toruscast.reports.pages import Context, page_environment
from toruscast.reports.summaries import (
    estimates_table,
    first_lead,
    held_out_by_lead,
    held_out_table,
    on_network,
)
from toruscast.reports.verdict import model_verdict

# In reading order, with the text that stands in for each picture.
_PLOTS: dict[PlotKind, str] = {
    "scatter": "Observed and predicted angles in order, and one against the other",
    "residuals": "Residuals against each predictor",
    "circular-scatter": "Observed and predicted angles on a dial, from the centre outward",
    "density": "How often each angle is observed and predicted",
    "qq": "Quantiles of the predictions against those of the observations",
    "spoke": "Lines from each observed angle to its prediction",
    "donut": "The size of each error, by predicted angle",
    "torus": "Observed and predicted pairs of angles on a torus",
}


def model_report(
    model: Model,
    data: Data | None,
    *,
    labels: PerAngle[str] | None = None,
    signed: bool = False,
    diagnostics: Diagnostics | None = None,
    objections: Sequence[str] = (),
    context: Context | None = None,
) -> str:
    """Report on a model: a verdict, then its errors, inputs, estimates, diagnostics and plots.

    Args:
        model: A fitted model, or one made from given parameters.
        data: What it was fitted to. With None there are no residuals and no plots.
        labels: What to call the angles. By default, what the model calls them.
        signed: Whether angles run from −180° to 180°, and not from 0° to 360°.
        diagnostics: What `diagnose` returned, if you have that already.
        objections: A forecaster's reasons for refusing the model. With any, the verdict gives
            them and advises against it.
        context: What the page says that it is about, and its links.

    Returns:
        A self-contained HTML page, with errors in degrees.
    """
    notation = Notation.of(model, labels, signed=signed)
    by_lead, model = held_out_by_lead(model, notation), first_lead(model)
    fitted = Fitted.if_any(model, data)
    diagnostics = diagnostics or diagnose_fitted(model, fitted)
    extent, plots = None, {}
    if fitted:
        comparison = Comparison.of(model, fitted, notation)
        extent = comparison.extent()
        plots = {
            text: image(plot_comparison(kind, comparison), "png")
            for kind, text in _PLOTS.items()
            if kind != "torus" or comparison.has_both
        }
    template = page_environment().get_template("model.html")
    return template.render(
        model=model,
        context=context,
        by_lead=by_lead,
        network=on_network(model, notation),
        labels=notation.labels,
        notation=notation,
        held_out=held_out_table(model, notation),
        sources=held_out_sources(model, notation),
        uses=uses(model, notation, data.neighbours if isinstance(data, Series) else ()),
        verdict=model_verdict(model, diagnostics, notation, objections),
        diagnostics=diagnostics,
        estimates_table=estimates_table,
        extent=extent,
        plots=plots,
    )
