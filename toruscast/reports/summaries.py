"""The main figures of a model, a forecast, a backtest or a study, as small tables."""

from collections.abc import Iterable, Sequence

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES, AngleName, Units, difference, to_degrees
from toruscast.data.conventions import UNDESCRIBED, Described
from toruscast.evaluation.backtest import BacktestResult, Scores
from toruscast.evaluation.reliability import EventScores
from toruscast.forecast.events import Event
from toruscast.forecast.forecast import Forecast
from toruscast.forecast.scores import skill
from toruscast.models.anchored import AnchoredModel
from toruscast.models.mobius import PARAMETER_NAMES, MobiusModel
from toruscast.models.mobius.parameters import CIRCULAR
from toruscast.models.model import Model
from toruscast.plots.backtests import scored_angles
from toruscast.plots.labels import MISSING, UPPER_BOUND, Notation, chance
from toruscast.records import PerAngle, duration
from toruscast.reports.guidance import (
    forecast_inputs,
    held_out_sources,
    scored_sources,
    skill_text,
    sources_table,
    uses,
)
from toruscast.reports.pages import degrees, listing, number, percent
from toruscast.reports.tables import Summary, Table
from toruscast.simulation import StudyResult
from toruscast.simulation.placement import PlacementSummary

_FORECAST_ROWS = 24
_GAP_CASES = 500


def model_summary(model: Model, *, signed: bool = False, neighbours: Iterable[str] = ()) -> Summary:
    """A model's estimates, and its held-out errors beside those of its rivals.

    Args:
        model: A fitted model.
        signed: Whether the angles among the estimates run from −π to π, and not from 0 to 2π.
        neighbours: The names of those that the fit was given, so that ignored ones are named too.

    Returns:
        Tables of the estimates, with angles in radians as in the paper; of the held-out errors in
        degrees; and of those errors beside each raw source of guidance.
    """
    notation, tables = Notation.of(model, signed=signed), []
    by_lead, model = held_out_by_lead(model, notation), first_lead(model)
    title = f"{model.model}: {model.n:,} pairs, {model.options.loss} loss"
    title += "" if model.loss is None else f" {number(model.loss, 5)}"
    title += f", at the first lead of {duration(model.leads[0])}" if by_lead else ""
    if isinstance(model, MobiusModel):
        estimates = estimates_table(model, notation)
        cut = float(difference(model.branch_cut, 0)) if signed else model.branch_cut
        rows = [*estimates.rows, ["branch_cut", number(cut, 4), "", ""]]
        tables.append(estimates._replace(title=title, rows=rows))
    elif isinstance(model, AnchoredModel):
        rows = [
            [getattr(model.labels, angle), str(len(rule.terms)), ", ".join(rule.needs) or MISSING]
            for angle, rule in model.parameters
            if rule
        ]
        tables.append(Table(title, ["Angle", "Terms", "Uses"], rows))
    held_out = by_lead or held_out_table(model, notation)
    tables += filter(None, (held_out, held_out_sources(model, notation)))
    return Summary(tables, [*on_network(model, notation), *uses(model, notation, neighbours)])


def first_lead(model: Model) -> Model:
    """Where leads share a fit, it has estimates only at each of them."""
    return model.at(model.leads[0]) if model.leads else model


def on_network(model: Model, notation: Notation) -> list[str]:
    if not (isinstance(model, AnchoredModel) and model.pretrained):
        return []
    which = listing([getattr(notation.labels, angle) for angle in model.on_network])
    weights, hemisphere = model.pretrained.weights, model.pretrained.hemisphere
    where = "" if hemisphere == "unknown" else f", read for the {hemisphere}ern hemisphere"
    return [f"For {which}, it builds on the pretrained weights {weights}{where}."]


def held_out_by_lead(model: Model, notation: Notation) -> Table | None:
    """Of a fit that several leads share."""
    if not isinstance(model, AnchoredModel) or len(model.leads) < 2:
        return None
    rows = []
    for band in model.bands:
        cells = [" to ".join(dict.fromkeys(map(duration, (band.leads[0], band.leads[-1]))))]
        for angle in model.forecasts:
            error, plain = (
                getattr(getattr(band.validation, name, None), angle, None)
                for name in ("error", "persistence")
            )
            gain = None if error is None or plain is None else skill(error, plain)
            cells += degrees(error), percent(gain, 1, signed=True)
        rows.append(cells)
    headings = [name for angle in model.forecasts for name in (notation.heading(angle), "Skill")]
    note = "Skill is against persistence. A lead without figures is not yet tested at this station."
    return Table("Mean absolute error on held-out rows, by lead", ["Lead", *headings], rows, note)


def estimates_table(model: MobiusModel, notation: Notation) -> Table:
    fixed = model.options.fixed.names if model.options.fixed else ()
    errors, intervals, rows = dict(model.standard_errors or ()), dict(model.intervals or ()), []
    for (name, value), circular in zip(model.parameters, CIRCULAR, strict=True):
        shift = float(difference(value, 0)) - value if circular and notation.signed else 0
        spread = ["fixed", ""] if name in fixed else [number(errors.get(name), 4), MISSING]
        if name in intervals and name not in fixed:
            spread[1] = " to ".join(number(end + shift, 3) for _, end in intervals[name])
        rows.append([name, number(value + shift, 4), *spread])
    how = model.uncertainty
    interval = f"{percent(how.level)} interval" if how else "Interval"
    headings = ["Parameter", "Estimate", "Standard error", interval]
    return Table("Estimates", headings, rows, how.note if how else None)


def held_out_table(model: Model, notation: Notation) -> Table | None:
    if (validation := model.validation) is None:
        return None
    naive = {"persistence (no change)": validation.persistence}
    naive |= {"constant": validation.constant} if validation.constant else {}
    tried = {
        candidate.model + " (this model)" * (candidate.model == model.model): candidate.error
        for candidate in validation.candidates
    }
    headings, rows = ["Method"], {name: [name] for name in tried | naive}
    for angle in model.forecasts:
        headings += [notation.heading(angle), "Skill"]
        best = min(getattr(errors, angle) for errors in naive.values())
        for name, errors in (tried | naive).items():
            error = getattr(errors, angle)
            gain = percent(None if error is None else skill(error, best), 1, signed=True)
            rows[name] += [degrees(error), gain if name in tried else ""]
    note = "Skill is the share of the lowest naive error that is removed."
    note += f" {UPPER_BOUND}" * validation.upper_bound
    return Table("Mean absolute error on held-out rows", headings, list(rows.values()), note)


def forecast_summary(
    forecast: Forecast,
    description: Described = UNDESCRIBED,
    *,
    signed: bool = False,
    events: Sequence[Event] = (),
    units: Units = "degrees",
) -> Summary:
    """The last 24 forecasts with their arcs, and the runs that they used.

    Args:
        forecast: What `model.predict` returned.
        description: Names the angles and gives their convention. A model is one.
        signed: Whether angles run from −180° to 180°, and not from 0° to 360°.
        events: Each gets a column with its probability.
        units: The unit of the events' ranges.

    Returns:
        A table in degrees, with a row for each forecast.
    """
    count, directions = len(forecast.angles.phi), description.directions
    shown = np.arange(count)[-_FORECAST_ROWS:]
    times = forecast.time if forecast.valid_time is None else forecast.valid_time
    notation = Notation.of_data(
        description.labels, directions, timed=times is not None, signed=signed
    )
    angles = [a for a in ANGLE_NAMES if not np.isnan(getattr(forecast.angles, a)).all()]

    def heading(angle: AngleName) -> str:
        return notation.heading(angle) + f" ({getattr(directions, angle)})" * notation.compass

    def cell(angle: AngleName, row: int) -> str:
        centre = to_degrees(getattr(forecast.angles, angle)[row])
        text = notation.whole_degrees(centre + 180 * (getattr(directions, angle) == "to"))
        if forecast.arcs is None or text == MISSING:
            return text
        return f"{text} ± {degrees(to_degrees(getattr(forecast.arcs, angle)[row]), 0)}"

    when = "Row" if times is None else "Issued at" if forecast.valid_time is None else "Valid at"
    keys = shown + 1 if times is None else np.datetime_as_string(times[shown], "m", "UTC")
    title = "Forecasts" if notation.compass else "Predictions"
    if forecast.arcs:
        title += f" with {percent(forecast.level)} arcs"
    if count > len(shown):
        title += f": the last {len(shown)} of {count:,}"
    asked = [event.in_radians(units, directions) for event in events]
    chances = forecast.joint.take(shown).events(asked).T if asked else np.empty((len(shown), 0))
    rows = [
        [str(key), *(cell(angle, row) for angle in angles), *map(chance, own)]
        for row, key, own in zip(shown, keys, chances, strict=True)
    ]
    headings = [when, *map(heading, angles), *(notation.event(each, units) for each in events)]
    return Summary([Table(title, headings, rows)], forecast_inputs(forecast))


def backtest_summary(result: BacktestResult, labels: PerAngle[str] | None = None) -> Summary:
    """Each angle's scores by lead, beside those of its rivals.

    Args:
        result: What `run_backtest` returned.
        labels: What to call the angles. By default, what the backtest calls them.

    Returns:
        For each angle a table in degrees, and another if it has raw sources of guidance. Then
        one of the events' probabilities.
    """
    labels, tables = labels or result.description.labels, list[Table | None]()
    for angle in scored_angles(result):
        tables += backtest_scores(angle, result, labels), backtest_sources(angle, result, labels)
    tables.append(backtest_events(result, labels))
    return Summary([*filter(None, tables)], on_weights(*result.pretrained))


def backtest_scores(angle: AngleName, result: BacktestResult, labels: PerAngle[str]) -> Table:
    headings = ["Lead", "Rows", "MAE", "CRPS", "Coverage", "Persistence", "Climatology"]
    note = "Skill is against the better of persistence and climatology."
    note += f" {UPPER_BOUND}" * result.upper_bound
    rows = [
        [duration(lead.lead), *_scores(scores)]
        for lead in result.leads
        if (scores := getattr(lead.scores, angle))
    ]
    return Table(getattr(labels, angle), [*headings, "Skill (95% interval)"], rows, note)


def backtest_sources(
    angle: AngleName, result: BacktestResult, labels: PerAngle[str]
) -> Table | None:
    cases = ((duration(lead.lead), scored_sources(lead.guidance, angle)) for lead in result.leads)
    title = f"{getattr(labels, angle)}, beside the raw sources"
    return sources_table(title, "Lead", cases, bound=result.upper_bound)


def backtest_events(result: BacktestResult, labels: PerAngle[str]) -> Table | None:
    rows = [
        [
            Notation(labels).events(scores.events),
            f"{scores.cases:,}",
            percent(scores.frequency, 1),
            number(scores.brier, 3),
            percent(scores.brier_skill, 1, signed=True),
            percent(scores.largest_gap(_GAP_CASES), 1),
        ]
        for scores in EventScores.pooled(each for lead in result.leads for each in lead.events)
    ]
    headings = ["Event", "Cases", "Happened", "Brier score", "Brier skill", "Largest gap"]
    note = (
        "Skill is against the event's frequency in each training window. The gap is between what "
        f"was said and what happened, in the tenths of probability with {_GAP_CASES} cases."
    )
    note += f" {UPPER_BOUND}" * result.upper_bound
    title = "Events" + ", over all leads" * (len(result.leads) > 1)
    return Table(title, headings, rows, note) if rows else None


def on_weights(*names: str) -> list[str]:
    return [f"It builds on the pretrained weights {name}." for name in names]


def _scores(scores: Scores) -> list[str]:
    errors = [degrees(scores.mae), degrees(scores.crps), percent(scores.coverage)]
    naive = scores.persistence, scores.climatology
    errors += [degrees(rival.reference_mae) for rival in naive]
    best = min(naive, key=lambda rival: rival.reference_mae)
    return [f"{scores.rows:,}", *errors, skill_text(best)]


def study_summary(result: StudyResult) -> Summary:
    """For each scenario and sample size, how the estimates lie about the truth.

    Args:
        result: What `run_study` returned.

    Returns:
        A table of the seven parameters for each row of the study, with angles in radians.
    """
    tables = []
    for row in result.rows:
        title = f"n = {row.n}, {row.scenario.label}"
        rows = [
            [summary, *(number(getattr(estimate, summary), 4) for _, estimate in row.estimates)]
            for summary in ("truth", "mean", "median", "spread")
        ]
        tables.append(Table(title, ["", *PARAMETER_NAMES], rows))
        if row.cut_placement:
            tables.append(_cut_placement(row.cut_placement, title))
    return Summary(tables)


def _cut_placement(placement: PlacementSummary, title: str) -> Table:
    rows = [
        [
            f"{rotation.degrees}°",
            *(number(change, 1, unit="%") for _, change in rotation.percent_change),
            *(degrees(change) for _, change in rotation.prediction_change),
        ]
        for rotation in placement.rotations
    ]
    headings = ["Rotation", *PARAMETER_NAMES, *ANGLE_NAMES]
    return Table(f"{title}: changes when the predictors are rotated", headings, rows)
