"""The verdict on a backtest, against the better of persistence and climatology.

A difference counts only where its interval excludes 0.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from toruscast.circular.angles import ANGLE_NAMES
from toruscast.evaluation.backtest import BacktestResult, Scores, Skill
from toruscast.plots.labels import duration
from toruscast.records import PerAngle
from toruscast.reports.pages import listing, percent
from toruscast.reports.verdict import NO_RELATIONSHIP, Standing, Verdict, tone_of

_COVERAGE_SLACK = 0.05
# Persistence that is no better than this share of climatology's error shows no memory.
_NO_MEMORY = 0.95
_WORDS: dict[Standing, str] = {
    "better": "less error than",
    "level": "no clear difference from",
    "worse": "more error than",
}


class _Case(NamedTuple):
    """One angle at one lead."""

    label: str
    lead: str
    scores: Scores

    @property
    def rival(self) -> str:
        return "climatology" if self.unrelated else best_rival(self.scores)[0]

    @property
    def standing(self) -> Standing:
        """Better only if clearly better than both naive forecasts."""
        both = {_standing(self.scores.persistence), _standing(self.scores.climatology)}
        return "worse" if "worse" in both else "level" if "level" in both else "better"

    @property
    def unrelated(self) -> bool:
        """Whether neither the model nor persistence clearly beats the usual direction."""
        persistence, climatology = self.scores.persistence, self.scores.climatology
        no_memory = persistence.reference_mae > _NO_MEMORY * climatology.reference_mae
        return no_memory and climatology.interval is not None and _standing(climatology) != "better"

    @property
    def name(self) -> str:
        return f"{self.label} at {self.lead}"


def best_rival(scores: Scores) -> tuple[str, Skill]:
    """The naive forecast with the lower error, and the skill against it."""
    rivals = ("persistence", scores.persistence), ("climatology", scores.climatology)
    return min(rivals, key=lambda rival: rival[1].reference_mae)


def _standing(skill: Skill) -> Standing:
    if skill.interval is None or skill.interval.lower <= 0 <= skill.interval.upper:
        return "level"
    return "better" if skill.interval.lower > 0 else "worse"


def backtest_verdict(result: BacktestResult, labels: PerAngle[str]) -> Verdict:
    by_angle = [
        [
            _Case(getattr(labels, angle), duration(lead.lead), scores)
            for lead in result.leads
            if (scores := getattr(lead.scores, angle))
        ]
        for angle in ANGLE_NAMES
    ]
    cases = [*by_angle[0], *by_angle[1]]
    unrelated = all(case.unrelated for case in cases)
    return Verdict(
        "poor" if unrelated else tone_of([case.standing for case in cases]),
        NO_RELATIONSHIP if unrelated else _headline(cases),
        findings=[_finding(angle) for angle in by_angle if angle],
        trust=list(_trust(result, cases)),
        advice=_advice(cases),
    )


def _rival_of(cases: Sequence[_Case]) -> str:
    rivals = {case.rival for case in cases}
    return rivals.pop() if len(rivals) == 1 else "the better of persistence and climatology"


def _headline(cases: Sequence[_Case]) -> str:
    count, of_all = Counter(case.standing for case in cases), f"of {len(cases)} cases"
    rival = _rival_of(cases)
    if count["level"] == len(cases):
        return f"No clear difference from {rival}"
    if len(count) == 1:
        return f"{cases[0].standing.capitalize()} than {rival} in every case"
    if count["worse"]:
        losing = [case for case in cases if case.standing == "worse"]
        return f"Worse than {_rival_of(losing)} in {count['worse']} {of_all}"
    return f"Better than {rival} in {count['better']} {of_all}, and clearly worse in none"


def _finding(cases: Sequence[_Case]) -> str:
    leads: dict[str, list[str]] = {}
    for case in cases:
        rival, skill = best_rival(case.scores)
        claim = f"{_WORDS[case.standing]} {rival}"
        leads.setdefault(claim, []).append(
            f"{case.lead} (skill {percent(skill.value, 1, signed=True)})"
        )
    clauses = "; ".join(f"{claim} at {listing(at)}" for claim, at in leads.items())
    line = f"On {cases[0].label}: {clauses}."
    if unrelated := [case.lead for case in cases if case.unrelated]:
        line += f" At {listing(unrelated)} no relationship shows: a constant may do as well."
    return line


def _trust(result: BacktestResult, cases: Sequence[_Case]) -> Iterator[str]:
    yield (
        "Every forecast was made from earlier rows only. A case is one angle at one lead, and each "
        f"rests on at least {min(case.scores.rows for case in cases):,} forecasts."
    )
    if any(case.scores.persistence.interval is None for case in cases):
        yield "Where there is no interval, as for too short a period, a difference may be chance."
    level = result.options.level
    covered = [case.scores.coverage for case in cases if case.scores.coverage is not None]
    if covered:
        low, high = min(covered), max(covered)
        judgement = "about right"
        if low < level - _COVERAGE_SLACK:
            judgement = "too narrow in places, so allow more room"
        elif high > level + _COVERAGE_SLACK:
            judgement = "wider than needed in places"
        span = " to ".join(dict.fromkeys(map(percent, (low, high))))
        yield f"The {100 * level:g}% arcs held {span} of the outcomes: {judgement}."


def _advice(cases: Sequence[_Case]) -> str:
    losing = [case for case in cases if case.standing == "worse" or case.unrelated]
    if losing:
        names = listing([case.name for case in losing])
        return f"Use {_rival_of(losing)} instead for {names}, or try other settings."
    if any(case.standing == "better" for case in cases):
        return "Forecast with these settings, and refit at least as often as this backtest did."
    return "Backtest a longer period, or try a longer window. Until then, expect no gain."
