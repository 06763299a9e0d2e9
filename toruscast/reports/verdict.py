"""The plain answer that opens a report: is this worth using, and what next?"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from toruscast.circular.angles import AngleName, to_degrees
from toruscast.evaluation.diagnostics import Diagnostics
from toruscast.forecast.scores import skill
from toruscast.models.anchored import AnchoredModel
from toruscast.models.cross_validation import Validation
from toruscast.models.model import Model
from toruscast.models.skill import Skill, SourceScores
from toruscast.plots.labels import UPPER_BOUND, Notation
from toruscast.reports.guidance import scored_sources, skill_text
from toruscast.reports.pages import degrees, listing, percent

Standing = Literal["better", "level", "worse"]
Tone = Literal["good", "fair", "poor"]

NO_RELATIONSHIP = "No relationship found"
WORST_FIRST: tuple[Standing, ...] = ("worse", "level", "better")

_LEVEL_SKILL = 0.01
_FEW_FORECASTS = 150
_BLIND_DEGREES, _GUESSING_DEGREES = 90, 75
# Over n rows, the skill of one blind guess against another has a standard deviation of 0.82/√n.
_BY_CHANCE = 3 * 0.82
_TRUST_NOTES = ("jump_among_data", "cut_matters", "not_converged")
_WORDS: dict[Standing, str] = {
    "better": "better than",
    "level": "level with",
    "worse": "worse than",
}


@dataclass(frozen=True)
class Verdict:
    tone: Tone
    headline: str
    findings: Sequence[str]
    trust: Sequence[str]
    advice: str

    def as_upper_bound(self) -> "Verdict":
        """For errors that rest on a hindcast."""
        live = "Before you rely on it, fit and backtest on real runs, with their issue times."
        return Verdict(
            "fair" if self.tone == "good" else self.tone,
            f"{self.headline} (an upper bound)",
            self.findings,
            [UPPER_BOUND, *self.trust],
            self.advice if self.tone == "poor" else live,
        )


def standing_of(skill: Skill) -> Standing:
    """A difference counts only where its interval excludes 0."""
    if skill.interval is None or skill.interval.lower <= 0 <= skill.interval.upper:
        return "level"
    return "better" if skill.interval.lower > 0 else "worse"


class _HeldOut(NamedTuple):
    """One angle's held-out errors in degrees, beside those of its rivals."""

    label: str
    error: float
    persistence: float
    constant: float | None
    nine_in_ten: float
    effective_rows: float
    sources: Mapping[str, SourceScores]

    @classmethod
    def of(
        cls, angle: AngleName, validation: Validation, diagnostics: Diagnostics, label: str
    ) -> "_HeldOut":
        residuals = getattr(diagnostics.residuals, angle, None)
        serial = max(0, (residuals and residuals.serial_correlation) or 0)
        return cls(
            label,
            getattr(validation.error, angle),
            getattr(validation.persistence, angle),
            getattr(validation.constant, angle, None),
            to_degrees(getattr(validation.error_table, angle).half_width(0.9)),
            # The effective size of a first-order autoregressive sample.
            max(1, validation.rows * (1 - serial) / (1 + serial)),
            scored_sources(validation.guidance, angle),
        )

    @property
    def standings(self) -> dict[str, Standing]:
        """Against the best naive forecast, and against each raw source."""
        naive = "a constant" if self.unrelated or self.best < self.persistence else "persistence"
        raw = {f"raw {name}": standing_of(scores.raw) for name, scores in self.sources.items()}
        return {naive: self._against_the_naive, **raw}

    @property
    def standing(self) -> Standing:
        return min(self.standings.values(), key=WORST_FIRST.index)

    @property
    def rivals(self) -> list[str]:
        """Those that decide its standing."""
        return [name for name, standing in self.standings.items() if standing == self.standing]

    @property
    def rival(self) -> str:
        return listing(self.rivals)

    @property
    def best(self) -> float:
        """The error of the best naive forecast."""
        return self.persistence if self.constant is None else min(self.persistence, self.constant)

    @property
    def unrelated(self) -> bool:
        """Whether neither the model nor persistence beats the constant by more than chance."""
        if self.constant is None:
            return False
        chance = _BY_CHANCE * self.constant / _BLIND_DEGREES / math.sqrt(self.effective_rows)
        to_beat = self.constant * (1 - min(max(chance, _LEVEL_SKILL), 0.5))
        return min(self.error, self.persistence) >= to_beat

    @property
    def _against_the_naive(self) -> Standing:
        if abs(self.error - self.best) <= _LEVEL_SKILL * self.best + 1e-9:
            return "level"
        return "worse" if self.error > self.best else "level" if self.unrelated else "better"


def model_verdict(
    model: Model, diagnostics: Diagnostics, notation: Notation, objections: Sequence[str] = ()
) -> Verdict:
    """Judge a model against the better of persistence and a constant, and each raw source."""
    verdict = _on_its_errors(model, diagnostics, notation)
    if model.validation and model.validation.upper_bound:
        verdict = verdict.as_upper_bound()
    if not objections:
        return verdict
    return replace(
        verdict,
        tone="poor",
        headline="Refused by its forecaster",
        findings=[*objections, *verdict.findings],
        advice="Do not forecast with this model. Mend what it was refused for, and refit.",
    )


def tone_of(standings: Sequence[Standing]) -> Tone:
    return "poor" if "worse" in standings else "good" if "better" in standings else "fair"


def _on_its_errors(model: Model, diagnostics: Diagnostics, notation: Notation) -> Verdict:
    warnings = [note.message for note in diagnostics.notes if note.code in _TRUST_NOTES]
    validation = model.validation
    if validation is None:
        return _untested(model, warnings)
    angles = [
        _HeldOut.of(angle, validation, diagnostics, getattr(notation.labels, angle))
        for angle in model.forecasts
    ]
    doubts, tone = list(_doubts(angles)), tone_of([angle.standing for angle in angles])
    if all(angle.unrelated for angle in angles):
        tone = "poor"
    wide = listing([degrees(angle.nine_in_ten, 0) for angle in angles])
    return Verdict(
        "fair" if doubts and tone == "good" else tone,
        _headline(angles),
        findings=[
            *map(_finding, angles),
            f"Nine misses in ten are within about {wide}{', respectively' * (len(angles) - 1)}.",
        ],
        trust=[*_evidence(validation), *doubts, *warnings],
        advice=_advice(model, angles, doubtful=bool(doubts)),
    )


def _headline(angles: Sequence[_HeldOut]) -> str:
    claims = [
        NO_RELATIONSHIP.lower() if angle.unrelated else f"{_WORDS[angle.standing]} {angle.rival}"
        for angle in angles
    ]
    if len(set(claims)) == 1:
        line = claims[0] + " on both angles" * (len(angles) - 1)
    else:
        first, second = angles
        if first.rival == second.rival and not first.unrelated:
            claims[1] = claims[1].replace(second.rival, "them" if second.rivals[1:] else "it")
        line = f"{claims[0]} on {first.label}, {claims[1]} on {second.label}"
    return line[0].upper() + line[1:]


def _finding(angle: _HeldOut) -> str:
    rival = "“no change”" if angle.best == angle.persistence else "a constant"
    line = (
        f"On {angle.label}, it misses by {degrees(angle.error)} on average, "
        f"where {rival} misses by {degrees(angle.best)}"
    )
    gain = skill(angle.error, angle.best)
    if gain is not None and abs(gain) >= 0.0005:
        line += f": {percent(abs(gain), 1)} {'less' if gain > 0 else 'more'} error"
    if angle.unrelated:
        line += (
            ". It does not beat a constant by more than chance would, so these rows show no "
            "relationship with the predictors"
        )
    for name, scores in angle.sources.items():
        line += (
            f". Where {name} had a run, it misses by {degrees(scores.mae)} and the raw run by "
            f"{degrees(scores.raw.reference_mae)}: a skill of {skill_text(scores.raw)}"
        )
    return f"{line}."


def _evidence(validation: Validation) -> Iterator[str]:
    yield (
        f"These errors come from {validation.rows:,} predictions of rows that were held out of the "
        f"fit, in {validation.folds} blocks. Where the same rows chose the model or its settings, "
        "they flatter it a little."
    )
    if validation.constant is None:
        yield "This model was never compared with a constant, which may do better. Refit it to see."


def _doubts(angles: Sequence[_HeldOut]) -> Iterator[str]:
    if min(angle.effective_rows for angle in angles) < _FEW_FORECASTS:
        yield "That is few independent predictions: a difference of 10% either way can be chance."
    if min(angle.error for angle in angles) > _GUESSING_DEGREES:
        yield "Its misses are nearly those of a blind guess, which is 90° off on average."


def _advice(model: Model, angles: Sequence[_HeldOut], *, doubtful: bool) -> str:
    in_time = model.options.lead is not None
    more = "a longer period" if in_time else "more rows"
    losing = [angle for angle in angles if angle.standing == "worse" or angle.unrelated]
    if losing:
        rivals = _rivals(losing)
        remedy = f"Use {rivals} there, or fit {more}."
        if rivals == "persistence" and model.model == "mobius":
            remedy = "Fit the anchored model, which starts from persistence."
        elif model.model == "mobius" and any(angle.sources for angle in losing):
            remedy = "Fit the anchored model, which uses the runs."
        names = " or ".join(angle.label for angle in losing)
        return f"Do not {'forecast' if in_time else 'predict'} {names} with this model. {remedy}"
    if doubtful:
        return f"Do not rely on it yet. Fit {more}{', and check it with a backtest' * in_time}."
    if any(angle.standing == "better" for angle in angles):
        if in_time:
            return "Use it, with its arcs. Before you rely on it in another season, run a backtest."
        return "Use it, with its arcs, on rows like those that it was fitted to."
    if any(angle.sources for angle in angles):
        return f"It adds arcs to {_rivals(angles)}, and no clear gain. Refit as runs collect."
    longer = " A longer hourly series with wind speed gives it more to learn from."
    return f"It adds arcs to persistence, and little else.{longer * in_time}"


def _rivals(angles: Sequence[_HeldOut]) -> str:
    return " or ".join(dict.fromkeys(name for angle in angles for name in angle.rivals))


def _untested(model: Model, warnings: Sequence[str]) -> Verdict:
    if isinstance(model, AnchoredModel) and model.pretrained:
        return Verdict(
            "fair",
            "Not yet verified at this station",
            findings=[
                "The station has too few rows to hold any out, so it has no held-out errors."
            ],
            trust=["Its forecasts and arcs rest on what was learned at other stations.", *warnings],
            advice="Use it with care, and refit as observations collect.",
        )
    given = model.loss is None and model.n == 0
    cause = "was made from given parameters" if given else "has too few rows to hold any out"
    return Verdict(
        "fair",
        "Not tested against persistence",
        findings=[f"This model {cause}, so it has no held-out errors, and no arcs."],
        trust=["Nothing here shows how well it predicts.", *warnings],
        advice=f"Before you rely on it, fit {'your own data' if given else 'more rows'}.",
    )
