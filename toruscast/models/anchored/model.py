"""The model that forecasts: each angle turns away from its own present value."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import cached_property, lru_cache
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from typing_extensions import TypeAliasType

from toruscast.circular.angles import Angles, Floats, wrap
from toruscast.data.observations import Series
from toruscast.models.anchored.present import CHUNK, PresentRules
from toruscast.models.anchored.rule import Coefficients, Rule, RuleBook
from toruscast.models.anchored.situation import Indices, Past, Reading, Scale, Situation
from toruscast.models.anchored.terms import Evidence, gather
from toruscast.models.model import HISTORY, Model, RowForecasts
from toruscast.models.training import Training
from toruscast.models.uncertainty import Uncertainty
from toruscast.records import PerAngle

Fallbacks = TypeAliasType("Fallbacks", Annotated[tuple[Rule, ...], Field(max_length=5)])


class AnchoredModel(Model):
    """Each forecast is the angle's present value, turned by a Möbius map of some terms."""

    model: Literal["anchored"] = "anchored"
    parameters: PerAngle[Rule]
    """The rule for a row that has every input."""
    fallbacks: PerAngle[Fallbacks]
    """Rules that need less, in order of preference."""
    reading: Reading = Reading()
    """How a series is read."""
    standard_errors: PerAngle[Coefficients] | None = None
    """Of `parameters`, at the chosen terms and penalty. None without `bootstrap`."""
    uncertainty: Uncertainty | None = None
    """How the standard errors were had."""

    @model_validator(mode="after")
    def _rules_can_be_applied(self) -> Self:
        inputs = (tuple(self.reading.scales), self.reading.has_speed, self.options.lead)
        for rules, evidence in zip(self._rules(), _possible_evidence(*inputs), strict=True):
            if rules[-1].needs:
                raise ValueError("the last rule of each angle must need nothing")
            for rule in rules:
                _require_applicable(rule, evidence, with_arcs=self.validation is not None)
        return self

    def respond(self, x: Angles) -> Angles:
        return Angles(*self._present.issue(x, 0.5)[0])

    def arcs_at(self, series: Series, rows: Indices, levels: Sequence[float]) -> Floats:
        return self._apply_to_rows(series, rows, levels).arcs

    def fitted(self, training: Training) -> Angles:
        series, time = training.series, training.pairs.time
        if series is None or time is None:
            return self.respond(training.pairs.x)
        series = series.between(time[0] - np.timedelta64(HISTORY, "s"), time[-1] + 1)
        rows = series.time.searchsorted(time)
        return Angles(*self._issue_series(series, rows, 0.5, partial=False).angles)

    def _issue(self, x: Angles, level: float, partial: bool) -> RowForecasts:
        if partial:
            angles, by_level, _ = self._apply(x, None, [level])
            arcs = by_level[:, 0]
        else:
            angles, arcs = self._present.issue(x, level)
        rows = int(np.count_nonzero(~np.isnan(x.phi + x.theta))) if self._wanted else 0
        return RowForecasts(angles, arcs, dict.fromkeys(self._wanted, rows) if rows else {})

    def _issue_series(
        self, series: Series, rows: Indices, level: float, partial: bool
    ) -> RowForecasts:
        issue = self._apply_to_rows(series, rows, [level])
        return issue._replace(arcs=issue.arcs[:, 0])

    def _apply_to_rows(
        self, series: Series, rows: Indices, levels: Sequence[float]
    ) -> RowForecasts:
        past = self._past(series) if self._wanted else None
        issues = [
            self._apply(series.angles.take(chunk), past.at(chunk) if past else None, levels)
            for chunk in np.array_split(rows, 1 + len(rows) // CHUNK)
        ]
        return RowForecasts(
            np.hstack([issue.angles for issue in issues]),
            np.dstack([issue.arcs for issue in issues]),
            dict(sum((Counter(issue.missing) for issue in issues), Counter())),
        )

    def _apply(
        self, x: Angles, situation: Situation | None, levels: Sequence[float]
    ) -> RowForecasts:
        """Its arcs have shape (2, levels, rows)."""
        evidence = [gather(x, situation, angle) for angle in range(2)]
        turns, arcs = zip(*map(RuleBook.apply, self._books, evidence, [levels] * 2), strict=True)
        missing = dict(self._missing(x, situation)) if situation else {}
        return RowForecasts(wrap(np.add(x, turns)), np.array(arcs), missing)

    def _missing(self, x: Angles, situation: Situation) -> Iterator[tuple[str, int]]:
        """What the best rules needed and did not get, on the rows with both angles."""
        lacking = {name: np.isnan(trace.now) for name, trace in situation.covariates.items()}
        lacking["history"] = ~np.logical_and(*situation.has_history)
        if situation.wind is not None:
            lacking["wind_speed"] = np.isnan(situation.wind.now)
        for name in self._wanted:
            yield name, int(np.count_nonzero(lacking[name] & x.complete))

    def _past(self, series: Series) -> Past | None:
        lead = self.options.lead
        return None if lead is None else Past(series, self.reading, lead)

    def _rules(self) -> tuple[tuple[Rule, ...], tuple[Rule, ...]]:
        return (
            (self.parameters.phi, *self.fallbacks.phi),
            (self.parameters.theta, *self.fallbacks.theta),
        )

    @cached_property
    def _books(self) -> list[RuleBook]:
        return [RuleBook(rules) for rules in self._rules()]

    @cached_property
    def _present(self) -> PresentRules:
        return PresentRules(self._rules())

    @cached_property
    def _wanted(self) -> list[str]:
        """What the model uses besides the two present angles."""
        uses_history = any("history" in rule.needs for rules in self._rules() for rule in rules)
        return ["history", *self.reading.scales] if uses_history else []


@lru_cache(maxsize=64)
def _possible_evidence(
    covariates: tuple[str, ...], has_speed: bool, lead: timedelta | None
) -> list[Evidence]:
    """For each angle, on a made-up row: only the names of its terms matter."""
    row = Series(np.zeros(1, "datetime64[s]"), Angles(np.zeros(1), np.zeros(1)))
    reading = Reading(scales=dict.fromkeys(covariates, Scale(centre=float(has_speed), spread=1)))
    situation = None if lead is None else Past(row, reading, lead).at(np.arange(1))
    return [gather(row.angles, situation, angle) for angle in range(2)]


def _require_applicable(rule: Rule, evidence: Evidence, *, with_arcs: bool) -> None:
    groups = evidence.within(set(rule.needs))
    unknown = set(rule.names).difference(*(group.terms | group.conditions for group in groups))
    if unknown:
        raise ValueError(f"a rule that needs {list(rule.needs)} has no term {min(unknown)[:80]!r}")
    if (rule.widths is not None) != with_arcs:
        raise ValueError("every rule must have widths if the model has a validation, and else none")
