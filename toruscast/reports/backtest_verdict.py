"""The verdict on a backtest. A difference counts only where its interval excludes 0."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from toruscast.circular.angles import ANGLE_NAMES
from toruscast.evaluation.backtest import BacktestResult, Scores, Skill
from toruscast.plots.labels import duration
from toruscast.records import PerAngle
from toruscast.reports.pages import listing, percent
from toruscast.reports.verdict import Standing, Verdict, tone_of

_COVERAGE_SLACK = 0.05
_WORDS: dict[Standing, str] = {
    "better": "less error than “no change”",
    "level": "no clear difference from “no change”",
    "worse": "more error than “no change”",
}


class _Case(NamedTuple):
    """One angle at one lead."""

    label: str
    lead: str
    scores: Scores

    @property
    def standing(self) -> Standing:
        return _standing(self.scores.persistence)

    @property
    def name(self) -> str:
        return f"{self.label} at {self.lead}"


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
    standings = [case.standing for case in cases]
    return Verdict(
        tone_of(standings),
        _headline(standings),
        findings=[_finding(angle) for angle in by_angle if angle],
        trust=list(_trust(result, cases)),
        advice=_advice(cases),
    )


def _headline(standings: Sequence[Standing]) -> str:
    count, cases = Counter(standings), f"of {len(standings)} cases"
    if count["level"] == len(standings):
        return "No clear difference from persistence"
    if len(count) == 1:
        return f"{standings[0].capitalize()} than persistence in every case"
    if count["worse"]:
        return f"Worse than persistence in {count['worse']} {cases}"
    return f"Better than persistence in {count['better']} {cases}, and clearly worse in none"


def _finding(cases: Sequence[_Case]) -> str:
    clauses = []
    for standing, words in _WORDS.items():
        leads = [
            f"{case.lead} (skill {percent(case.scores.persistence.value, 1, signed=True)})"
            for case in cases
            if case.standing == standing
        ]
        clauses += [f"{words} at {listing(leads)}"] if leads else []
    return f"On {cases[0].label}: {'; '.join(clauses)}."


def _trust(result: BacktestResult, cases: Sequence[_Case]) -> Iterator[str]:
    yield (
        "Every forecast was made from earlier rows only. A case is one angle at one lead, and each "
        f"rests on at least {min(case.scores.rows for case in cases):,} forecasts."
    )
    if any(case.scores.persistence.interval is None for case in cases):
        yield "Where there is no interval, as for too short a period, a difference may be chance."
    outdone = [case.name for case in cases if _standing(case.scores.climatology) == "worse"]
    if outdone:
        yield f"The usual direction (climatology) does better for {listing(outdone)}."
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
    losing = [case.name for case in cases if case.standing == "worse"]
    if losing:
        return f"Use persistence instead for {listing(losing)}, or try other settings."
    if any(case.standing == "better" for case in cases):
        return "Forecast with these settings, and refit at least as often as this backtest did."
    return "Backtest a longer period, or try a longer window. Until then, expect no gain."
