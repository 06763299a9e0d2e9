"""The verdict on a backtest, against persistence, climatology and each raw source."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from toruscast.circular.angles import ANGLE_NAMES
from toruscast.evaluation.backtest import BacktestResult, Scores, Skill
from toruscast.models.skill import SourceScores
from toruscast.records import PerAngle, duration
from toruscast.reports.guidance import scored_sources
from toruscast.reports.pages import listing, percent
from toruscast.reports.verdict import (
    NO_RELATIONSHIP,
    WORST_FIRST,
    Standing,
    Verdict,
    standing_of,
    tone_of,
)

_COVERAGE_SLACK = 0.05
_NAMED_LEADS = 4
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
    sources: Mapping[str, SourceScores]

    @property
    def skills(self) -> dict[str, Skill]:
        """Against each rival."""
        naive = {"persistence": self.scores.persistence, "climatology": self.scores.climatology}
        return naive | {f"raw {name}": scores.raw for name, scores in self.sources.items()}

    @property
    def toughest(self) -> tuple[str, Skill]:
        """The rival that it stands worst against."""

        def rank(rival: tuple[str, Skill]) -> tuple[int, float]:
            value = -math.inf if rival[1].value is None else rival[1].value
            return WORST_FIRST.index(standing_of(rival[1])), value

        return min(self.skills.items(), key=rank)

    @property
    def rival(self) -> str:
        return "climatology" if self.unrelated else self.toughest[0]

    @property
    def standing(self) -> Standing:
        """Better only if clearly better than every rival."""
        return standing_of(self.toughest[1])

    @property
    def unrelated(self) -> bool:
        """Whether neither the model nor persistence clearly beats the usual direction."""
        persistence, climatology = self.scores.persistence, self.scores.climatology
        no_memory = persistence.reference_mae > _NO_MEMORY * climatology.reference_mae
        unbeaten = climatology.interval is not None and standing_of(climatology) != "better"
        return no_memory and unbeaten


def backtest_verdict(result: BacktestResult, labels: PerAngle[str]) -> Verdict:
    by_angle = [
        [
            _Case(
                getattr(labels, angle),
                duration(lead.lead),
                scores,
                scored_sources(lead.guidance, angle),
            )
            for lead in result.leads
            if (scores := getattr(lead.scores, angle))
        ]
        for angle in ANGLE_NAMES
    ]
    cases = [*by_angle[0], *by_angle[1]]
    unrelated = all(case.unrelated for case in cases)
    verdict = Verdict(
        "poor" if unrelated else tone_of([case.standing for case in cases]),
        NO_RELATIONSHIP if unrelated else _headline(cases),
        findings=[_finding(angle) for angle in by_angle if angle],
        trust=list(_trust(result, cases)),
        advice=_advice(cases),
    )
    return verdict.as_upper_bound() if result.upper_bound else verdict


def _rival_of(cases: Sequence[_Case]) -> str:
    deciding = {case.rival for case in cases}
    return _best_of([name for name in _all_rivals(cases) if name in deciding])


def _all_rivals(cases: Sequence[_Case]) -> list[str]:
    return list(dict.fromkeys(name for case in cases for name in case.skills))


def _best_of(rivals: Sequence[str]) -> str:
    return (
        f"the {'best' if rivals[2:] else 'better'} of {listing(rivals)}"
        if rivals[1:]
        else rivals[0]
    )


def _headline(cases: Sequence[_Case]) -> str:
    count, of_all = Counter(case.standing for case in cases), f"of {len(cases)} cases"
    rival = _rival_of(cases)
    if count["level"] == len(cases):
        return f"No clear difference from {rival}"
    if count["better"] == len(cases) and any(case.sources for case in cases):
        return f"Better than {listing(_all_rivals(cases))} in every case"
    if len(count) == 1:
        return f"{cases[0].standing.capitalize()} than {rival} in every case"
    if count["worse"]:
        losing = [case for case in cases if case.standing == "worse"]
        return f"Worse than {_rival_of(losing)} in {count['worse']} {of_all}"
    return f"Better than {rival} in {count['better']} {of_all}, and clearly worse in none"


def _finding(cases: Sequence[_Case]) -> str:
    leads: dict[str, list[str]] = {}
    for claim, alike in groupby(cases, lambda case: f"{_WORDS[case.standing]} {case.toughest[0]}"):
        for run in _runs(list(alike)):
            skills = sorted((case.toughest[1].value for case in run), key=lambda skill: skill or 0)
            span = _span([percent(skill, 1, signed=True) for skill in skills])
            leads.setdefault(claim, []).append(f"{_span([c.lead for c in run])} (skill {span})")
    clauses = "; ".join(f"{claim} at {listing(at)}" for claim, at in leads.items())
    line = f"On {cases[0].label}: {clauses}."
    if unrelated := [_span([c.lead for c in run]) for run in _where(cases, lambda c: c.unrelated)]:
        line += f" At {listing(unrelated)} no relationship shows: a constant may do as well."
    return line


def _runs(cases: list[_Case]) -> list[list[_Case]]:
    """A few consecutive leads are each named, and more are named as one range."""
    return [cases] if len(cases) > _NAMED_LEADS else [[case] for case in cases]


def _where(cases: Sequence[_Case], holds: Callable[[_Case], bool]) -> list[list[_Case]]:
    groups = groupby(cases, lambda case: (holds(case), case.label))
    return [run for (held, _), alike in groups if held for run in _runs(list(alike))]


def _span(texts: Sequence[str]) -> str:
    return " to ".join(dict.fromkeys((texts[0], texts[-1])))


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
        span = _span([percent(low), percent(high)])
        yield f"The {100 * level:g}% arcs held {span} of the outcomes: {judgement}."


def _advice(cases: Sequence[_Case]) -> str:
    if losing := _where(cases, lambda case: case.standing == "worse" or case.unrelated):
        names = listing([f"{run[0].label} at {_span([c.lead for c in run])}" for run in losing])
        rival = _rival_of([case for run in losing for case in run])
        return f"Use {rival} instead for {names}, or try other settings."
    if any(case.standing == "better" for case in cases):
        return "Forecast with these settings, and refit at least as often as this backtest did."
    return "Backtest a longer period, or try a longer window. Until then, expect no gain."
