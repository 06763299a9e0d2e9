"""The plain answer that opens a report: is this worth using, and what next?"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from toruscast.evaluation.diagnostics import Diagnostics
from toruscast.forecast.scores import skill
from toruscast.models.cross_validation import Validation
from toruscast.models.model import Model
from toruscast.records import PerAngle
from toruscast.reports.pages import degrees, percent

Standing = Literal["better", "level", "worse"]
Tone = Literal["good", "fair", "poor"]

_LEVEL_SKILL = 0.01
_FEW_FORECASTS = 150
_GUESSING_DEGREES = 75
_TRUST_NOTES = ("jump_among_data", "cut_matters", "not_converged")


@dataclass(frozen=True)
class Verdict:
    tone: Tone
    headline: str
    findings: Sequence[str]
    trust: Sequence[str]
    advice: str


def model_verdict(
    model: Model, diagnostics: Diagnostics, labels: PerAngle[str], objections: Sequence[str] = ()
) -> Verdict:
    verdict = _on_its_errors(model, diagnostics, labels)
    if not objections:
        return verdict
    return replace(
        verdict,
        tone="poor",
        headline="Refused by its forecaster",
        findings=[*objections, *verdict.findings],
        advice="Do not forecast with this model. Mend what it was refused for, and refit.",
    )


def _on_its_errors(model: Model, diagnostics: Diagnostics, labels: PerAngle[str]) -> Verdict:
    warnings = [note.message for note in diagnostics.notes if note.code in _TRUST_NOTES]
    validation = model.validation
    if validation is None:
        return _untested(model, warnings)
    errors = validation.error.phi, validation.error.theta
    references = validation.persistence.phi, validation.persistence.theta
    names = labels.phi, labels.theta
    standings = list(map(_standing, errors, references))
    tone = tone_of(standings)
    doubts = list(_doubts(validation, diagnostics))
    tables = validation.error_table.phi, validation.error_table.theta
    wide = [degrees(math.degrees(table.half_width(0.9)), 0) for table in tables]
    return Verdict(
        "fair" if doubts and tone == "good" else tone,
        _headline(standings, names),
        findings=[
            *map(_finding, names, errors, references),
            f"Nine misses in ten are within about {wide[0]} and {wide[1]}, respectively.",
        ],
        trust=[_evidence(validation), *doubts, *warnings],
        advice=_advice(model, standings, names, doubtful=bool(doubts)),
    )


def tone_of(standings: Sequence[Standing]) -> Tone:
    return "poor" if "worse" in standings else "good" if "better" in standings else "fair"


def _headline(standings: Sequence[Standing], names: Sequence[str]) -> str:
    first, second = standings
    words = {"better": "better than", "level": "level with", "worse": "worse than"}
    if first == second:
        line = f"{words[first]} persistence on both angles"
    else:
        line = f"{words[first]} persistence on {names[0]}, {words[second]} it on {names[1]}"
    return line[0].upper() + line[1:]


def _standing(error: float, persistence: float) -> Standing:
    if abs(error - persistence) <= _LEVEL_SKILL * persistence + 1e-9:
        return "level"
    return "better" if error < persistence else "worse"


def _finding(name: str, error: float, persistence: float) -> str:
    line = (
        f"On {name}, it misses by {degrees(error)} on average, "
        f"where “no change” misses by {degrees(persistence)}"
    )
    gain = skill(error, persistence)
    if gain is None or abs(gain) < 0.0005:
        return f"{line}."
    return f"{line}: {percent(abs(gain), 1)} {'less' if gain > 0 else 'more'} error."


def _evidence(validation: Validation) -> str:
    return (
        f"These errors come from {validation.rows:,} forecasts of rows that were held out of the "
        f"fit, in {validation.folds} blocks. Where the same rows chose the model or its settings, "
        "they flatter it a little."
    )


def _doubts(validation: Validation, diagnostics: Diagnostics) -> Iterator[str]:
    summaries = [summary for _, summary in diagnostics.residuals or ()]
    serial = max([0, *(summary.serial_correlation or 0 for summary in summaries)])
    # The effective size of a first-order autoregressive sample.
    if validation.rows * (1 - serial) / (1 + serial) < _FEW_FORECASTS:
        yield "That is few independent forecasts: a difference of 10% either way can be chance."
    if min(validation.error.phi, validation.error.theta) > _GUESSING_DEGREES:
        yield "Its misses are nearly those of a blind guess, which is 90° off on average."


def _advice(
    model: Model, standings: Sequence[Standing], names: Sequence[str], *, doubtful: bool
) -> str:
    losing = [name for name, standing in zip(names, standings, strict=True) if standing == "worse"]
    if losing:
        remedy = (
            "Fit the anchored model, which starts from persistence."
            if model.model == "mobius"
            else "Use persistence there, or fit a longer period."
        )
        return f"Do not forecast {' or '.join(losing)} with this model. {remedy}"
    if doubtful:
        return "Do not rely on it yet. Fit a longer period, and check it with a backtest."
    if "better" in standings:
        return "Use it, with its arcs. Before you rely on it in another season, run a backtest."
    return (
        "It adds arcs to persistence, and little else. A longer hourly series with wind speed "
        "gives it more to learn from."
    )


def _untested(model: Model, warnings: Sequence[str]) -> Verdict:
    given = model.loss is None
    cause = "was made from given parameters" if given else "has too few rows to hold any out"
    return Verdict(
        "fair",
        "Not tested against persistence",
        findings=[f"This model {cause}, so it has no held-out errors, and no arcs."],
        trust=["Nothing here shows how well it forecasts.", *warnings],
        advice=f"Before you forecast with it, fit {'your own data' if given else 'more rows'}.",
    )
