"""The model that forecasts: each direction turns away from its own present value."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import timedelta
from functools import cached_property, lru_cache
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from typing_extensions import TypeAliasType

from toruscast.circular.angles import ANGLE_NAMES, AngleName, Angles, Floats, Mask
from toruscast.data.observations import Series, Times
from toruscast.features import build_features
from toruscast.features.covariates import covariate
from toruscast.features.feature_set import View
from toruscast.features.input_settings import WIND_SPEED, InputSettings, Scale
from toruscast.features.past import Past
from toruscast.features.wind import wind_vector
from toruscast.forecast.distribution import Distribution
from toruscast.models.anchored.present import CHUNK, PresentRules
from toruscast.models.anchored.rule import Coefficients, Rule, RuleBook
from toruscast.models.blend import Blending
from toruscast.models.model import Answer, Model
from toruscast.models.training import Training
from toruscast.models.uncertainty import Uncertainty
from toruscast.records import PerAngle

Fallbacks = TypeAliasType("Fallbacks", Annotated[tuple[Rule, ...], Field(max_length=8)])


NO_BLENDING = PerAngle[Blending](phi=Blending(), theta=Blending())


class AnchoredModel(Model):
    """Each forecast is the direction's present value, turned by a Möbius map of some terms."""

    model: Literal["anchored"] = "anchored"
    parameters: PerAngle[Rule | None]
    """The rule for a row that has every input. None for a direction that is not forecast."""
    fallbacks: PerAngle[Fallbacks]
    """Rules that need less, in order of preference."""
    blending: PerAngle[Blending] = NO_BLENDING
    """How neighbours and weather models' runs improve on those rules."""
    reading: InputSettings = InputSettings()
    """How a series is read."""
    standard_errors: PerAngle[Coefficients | None] | None = None
    """Of `parameters`, at the chosen terms and penalty. None without `bootstrap`."""
    uncertainty: Uncertainty | None = None
    """How the standard errors were had."""

    @model_validator(mode="after")
    def _rules_can_be_applied(self) -> Self:
        if not self._rules:
            raise ValueError("there must be a rule for phi or theta")
        inputs = (
            tuple(self.reading.scales),
            self.reading.directions,
            self.reading.has_speed,
            self.options.lead,
        )
        for angle, rules in self._rules.items():
            if rules[-1].needs:
                raise ValueError("the last rule of each angle must need nothing")
            for rule in rules:
                if unknown := set(rule.names) - _possible_names(angle, rule.needs, *inputs):
                    needs, name = list(rule.needs), min(unknown)[:80]
                    raise ValueError(f"a rule that needs {needs} has no term {name!r}")
                if (rule.widths is None) != (self.validation is None):
                    raise ValueError("rules have widths if, and only if, there is a validation")
        return self

    @cached_property
    def forecasts(self) -> tuple[AngleName, ...]:
        return tuple(ANGLE_NAMES[angle] for angle in self._rules)

    def respond(self, x: Angles) -> Angles:
        return self.predict(x).angles

    def fitted(self, training: Training) -> Angles:
        pairs = training.pairs
        if training.series is None or pairs.time is None:
            return self.respond(pairs.x)
        answer = self._from_series(training.series, pairs.time, partial=True)
        return Angles(*np.where(np.isnan(pairs.y), np.nan, answer.distribution.centre))

    def _from_angles(self, x: Floats, partial: bool) -> Answer:
        if partial or len(self._rules) == 1:
            distribution = _both(self._by_rules(Angles(*x)))
        else:
            distribution = self._present.apply(x)
        wanted = self._wanted_besides
        rows = x.shape[1] - int(np.count_nonzero(self._incomplete(x))) if wanted else 0
        return Answer(x, distribution, dict.fromkeys(wanted, rows) if rows else {})

    def _from_series(self, series: Series, times: Times, partial: bool) -> Answer:
        lead = self.options.lead or timedelta()
        answers = [
            self._from_past(Past(series, times[first : first + CHUNK], lead, self.reading))
            for first in range(0, max(len(times), 1), CHUNK)
        ]
        if len(answers) == 1:
            return answers[0]._replace(runs=_used(answers[0].runs))
        runs = {name: np.hstack([each.runs[name] for each in answers]) for name in answers[0].runs}
        return Answer(
            np.hstack([answer.present for answer in answers]),
            Distribution.concatenate([answer.distribution for answer in answers]),
            dict(sum((Counter(answer.missing) for answer in answers), Counter())),
            _used(runs),
            tuple(sorted({name for answer in answers for name in answer.unverified})),
        )

    def _from_past(self, past: Past) -> Answer:
        found, lacking, runs = self._by_rules(past), dict(self._lacks(past)), dict[str, Times]()
        unverified: set[str] = set()
        for angle in found if self.options.lead else ():
            blending = self.blending.both[angle]
            if past.series.guidance or blending.wanted:
                found[angle], used, by_default, missing = blending.apply(past, angle, found[angle])
                unverified |= by_default
                runs |= {name: np.fmax(each, runs.get(name, each)) for name, each in used.items()}
                lacking |= {name: rows | lacking.get(name, False) for name, rows in missing.items()}
        present = np.array(past.present)
        complete = ~self._incomplete(present)
        counts = {name: int(np.count_nonzero(rows & complete)) for name, rows in lacking.items()}
        counts = {name: count for name, count in counts.items() if count}
        return Answer(present, _both(found), counts, runs, tuple(sorted(unverified)))

    def _by_rules(self, given: Angles | Past) -> dict[int, Distribution]:
        return {a: book.apply(build_features(View(a, given))) for a, book in self._books.items()}

    def _incomplete(self, present: Floats) -> Mask:
        first, *rest = self._rules
        lacking: Mask = np.isnan(present[0] + present[1] if rest else present[first])
        return lacking

    def _lacks(self, past: Past) -> Iterator[tuple[str, Mask]]:
        """The rows without each thing that the best rules need."""
        for name in self._wanted[:1]:
            yield name, ~np.all([past.direction(angle).has_history for angle in self._rules], 0)
        for name in self._wanted[1:]:
            is_wind = name == WIND_SPEED and self.reading.has_speed
            yield name, np.isnan((wind_vector(past) if is_wind else covariate(past, name)).now)

    @cached_property
    def _rules(self) -> dict[int, tuple[Rule, ...]]:
        by_angle = zip(self.parameters.both, self.fallbacks.both, strict=True)
        return {angle: (best, *rest) for angle, (best, rest) in enumerate(by_angle) if best}

    @cached_property
    def _books(self) -> dict[int, RuleBook]:
        return {angle: RuleBook(rules) for angle, rules in self._rules.items()}

    @cached_property
    def _present(self) -> PresentRules:
        return PresentRules(list(self._rules.values()))

    @cached_property
    def _wanted(self) -> list[str]:
        """What the rules use besides the present angles."""
        uses_history = any("history" in r.needs for rules in self._rules.values() for r in rules)
        return ["history", *self.reading.scales, *self.reading.directions] if uses_history else []

    @cached_property
    def _wanted_besides(self) -> list[str]:
        return [*self._wanted, *(name for each in self.blending.both for name in each.wanted)]


def _used(runs: Mapping[str, Times]) -> dict[str, Times]:
    return {name: issued for name, issued in runs.items() if not np.isnat(issued).all()}


def _both(by_angle: dict[int, Distribution]) -> Distribution:
    if len(by_angle) == 1:
        ((angle, one),) = by_angle.items()
        by_angle = {angle: one, 1 - angle: one._replace(centre=np.full_like(one.centre, np.nan))}
    return Distribution.stack([by_angle[0], by_angle[1]])


@lru_cache(maxsize=1024)
def _possible_names(
    angle: int,
    needs: tuple[str, ...],
    numbers: tuple[str, ...],
    directions: tuple[str, ...],
    has_speed: bool,
    lead: timedelta | None,
) -> set[str]:
    """The terms and conditions that these needs allow, from a made-up row."""
    row = Series(np.zeros(1, "datetime64[s]"), Angles(np.zeros(1), np.zeros(1)))
    scales = dict.fromkeys(numbers, Scale(centre=float(has_speed), spread=1))
    settings = InputSettings(scales=scales, directions=directions)
    given = row.angles if lead is None else Past(row, row.time, lead, settings)
    features = build_features(View(angle, given))
    if unknown := set(needs) - features.inputs.keys():
        raise ValueError(f"there is no input {min(unknown)[:80]!r}")
    return features.terms(set(needs), angle).keys() | features.conditions(set(needs)).keys()
