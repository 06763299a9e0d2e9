"""How long diagnostics, plots and reports take as data grows: `python -m benchmarks.reports`."""

from datetime import timedelta

from benchmarks.harness import duration, print_table, timed
from toruscast.data.examples import example_series
from toruscast.evaluation.diagnostics import diagnose
from toruscast.models.fitting import fit
from toruscast.models.options import FitOptions, ModelName
from toruscast.plots import PLOT_KINDS, draw
from toruscast.reports import model_report

DAYS = (4, 375, 14_600)
MODELS: tuple[ModelName, ...] = ("mobius", "anchored")


def measure(name: ModelName, days: int) -> list[str]:
    series = example_series(days=days)
    model = fit(series, FitOptions(model=name, lead=timedelta(hours=6)))
    diagnosis, _ = timed(lambda: diagnose(model, series), repeats=2)
    plot = max(timed(lambda k=kind: draw(k, model, series), repeats=2)[0] for kind in PLOT_KINDS)
    report, page = timed(lambda: model_report(model, series), repeats=2)
    times = map(duration, (diagnosis, plot, report))
    return [f"`{name}`", f"{model.n:,}", *times, f"{len(page.encode()) / 1e6:.1f} MB"]


if __name__ == "__main__":
    print_table(
        "Diagnostics, plots and reports on generated hourly data",
        ["Model", "Pairs", "Diagnostics", "Slowest plot", "Whole report", "Report size"],
        (measure(name, days) for name in MODELS for days in DAYS),
    )
