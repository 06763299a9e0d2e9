"""The model that forecasts: each direction turns away from its own present value."""

from collections.abc import Iterator
from datetime import timedelta
from functools import cached_property, lru_cache
from typing import Annotated, Any, Literal, Self, cast

import numpy as np
from pydantic import Field, model_validator
from typing_extensions import TypeAliasType

from toruscast.circular.angles import ANGLE_NAMES, AngleName, Angles, Floats, Mask
from toruscast.data.as_of import latest
from toruscast.data.observations import Leads, Series, Times
from toruscast.features import build_features
from toruscast.features.covariates import covariate
from toruscast.features.feature_set import PRETRAINED, Opinion, View
from toruscast.features.input_settings import WIND_SPEED, InputSettings, LeadRange, Scale
from toruscast.features.leads import RULE_KNOTS
from toruscast.features.past import Past
from toruscast.features.wind import wind_vector
from toruscast.forecast.distribution import Distribution
from toruscast.models.anchored.present import CHUNK, PresentRules
from toruscast.models.anchored.rule import Coefficients, Rule, RuleBook
from toruscast.models.bands import Band
from toruscast.models.blend import Blending
from toruscast.models.cross_validation import Validation
from toruscast.models.model import PAIRS_TO_VERIFY, Answer, Model
from toruscast.models.options import MAX_LEADS
from toruscast.models.pretrained import Pretrained
from toruscast.models.pretrained.inputs import MAX_AGE
from toruscast.models.training import Training
from toruscast.models.uncertainty import Uncertainty
from toruscast.records import PerAngle

Fallbacks = TypeAliasType("Fallbacks", Annotated[tuple[Rule, ...], Field(max_length=8)])

# A lead is verified once the station's rows span it this many times.
_SPANS_TO_VERIFY = 10

NO_BLENDING = PerAngle[Blending](phi=Blending(), theta=Blending())


class AnchoredModel(Model):
    """Each forecast is the direction's present value, turned by a Möbius map of some terms."""

    model: Literal["anchored"] = "anchored"
    parameters: PerAngle[Rule | None]
    """The rule for a row that has every input. None for a direction that is not forecast."""
    fallbacks: PerAngle[Fallbacks]
    """Rules that need less, in order of preference."""
    pretrained: Pretrained | None = None
    """The network that the rules build on. None where validation did without it."""
    blending: PerAngle[Blending] = NO_BLENDING
    """How neighbours and weather models' runs improve on those rules."""
    reading: InputSettings = InputSettings()
    """How a series is read."""
    bands: Annotated[tuple[Band, ...], Field(max_length=MAX_LEADS)] = ()
    """The leads that share the fit. `options`, `n` and `validation` are then the first one's."""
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
            self.reading.leads,
        )
        for angle, rules in self._rules.items():
            if rules[-1].needs:
                raise ValueError("the last rule of each angle must need nothing")
            for rule in rules:
                if unknown := set(rule.names) - _possible_names(angle, rule.needs, *inputs):
                    needs, name = list(rule.needs), min(unknown)[:80]
                    raise ValueError(f"a rule that needs {needs} has no term {name!r}")
                if any(len(parts) != 2 * self._knots for parts in rule.terms.values()):
                    raise ValueError(f"each term must have {2 * self._knots} numbers")
                if PRETRAINED in rule.needs and not (self.pretrained and rule.widths):
                    raise ValueError("a rule that needs `pretrained` must have that, and widths")
                if rule.widths is None and self.validation:
                    raise ValueError("rules must have widths if there is a validation")
        if self.bands and self.options.lead != self.leads[0]:
            raise ValueError("the first band must begin with `options.lead`")
        return self

    @cached_property
    def leads(self) -> tuple[timedelta, ...]:
        return tuple(lead for band in self.bands for lead in band.leads) or super().leads

    def at(self, lead: timedelta) -> Self:
        if not self.bands:
            return self
        pairs, validation = self.tested_at(lead)
        shared = self.reading.leads
        position = float(shared.position(lead.total_seconds())) if shared else 0
        rules = {
            a: tuple(r.at(position, shared) if shared else r for r in each)
            for a, each in self._rules.items()
        }
        own = {
            "n": pairs,
            "loss": None,
            "options": self.options.model_copy(update={"lead": lead}),
            "validation": validation,
            "parameters": PerAngle[Rule | None].of({a: each[0] for a, each in rules.items()}),
            "fallbacks": PerAngle[Fallbacks].of({a: rules.get(a, ())[1:] for a in range(2)}),
            "blending": PerAngle[Blending].of(
                dict(enumerate(b.at(position) for b in self.blending.both))
            ),
            "reading": self.reading.model_copy(update={"leads": None}),
            "bands": (),
        }
        # A copy would take along what has been worked out from the shared rules.
        fields: Any = {name: getattr(self, name) for name in type(self).model_fields} | own
        return cast(Self, self.model_construct(**fields))

    def tested_at(self, lead: timedelta) -> tuple[int, Validation | None]:
        for band in self.bands:
            if lead in band.leads:
                return band.pairs[band.leads.index(lead)], band.validation
        return self.n, self.validation

    @cached_property
    def verified_leads(self) -> tuple[bool, ...]:
        def is_verified(lead: timedelta) -> bool:
            pairs, validation = self.tested_at(lead)
            # A model that rests on the network can forecast meanwhile, and wait for a telling test.
            telling = not self.pretrained or self.reading.spans(pairs, lead) >= _SPANS_TO_VERIFY
            return validation is not None and pairs >= PAIRS_TO_VERIFY and telling

        return tuple(map(is_verified, self.leads))

    @cached_property
    def on_network(self) -> tuple[AngleName, ...]:
        """The directions whose forecasts start from the pretrained network's."""
        return tuple(
            ANGLE_NAMES[a] for a, rules in self._rules.items() if PRETRAINED in rules[0].needs
        )

    @cached_property
    def forecasts(self) -> tuple[AngleName, ...]:
        return tuple(ANGLE_NAMES[angle] for angle in self._rules)

    def respond(self, x: Angles) -> Angles:
        return self.predict(x).angles

    def fitted(self, training: Training) -> Angles:
        pairs = training.pairs
        if training.series is None or pairs.time is None:
            return self.respond(pairs.x)
        leads = np.full(len(pairs), self.lead_array[0])
        answer = self.answer(training.series, pairs.time, leads, partial=True)
        return Angles(*np.where(np.isnan(pairs.y), np.nan, answer.distribution.centre))

    def _from_angles(self, x: Floats, partial: bool) -> Answer:
        if self.bands:
            return self._first._from_angles(x, partial)
        if partial or len(self._rules) == 1:
            distribution = _both(self._by_rules(Angles(*x)))
        else:
            distribution = self._present.apply(x)
        wanted = self._wanted_besides
        rows = x.shape[1] - int(np.count_nonzero(self._incomplete(x))) if wanted else 0
        return Answer(x, distribution, dict.fromkeys(wanted, rows) if rows else {})

    def answer(self, series: Series, times: Times, leads: Leads, partial: bool) -> Answer:
        pieces = (slice(first, first + CHUNK) for first in range(0, max(len(times), 1), CHUNK))
        return Answer.concatenate(
            [
                self._from_past(Past(series, times[rows], leads[rows], self.reading))
                for rows in pieces
            ]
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
        opinions = self._opinions(given) if isinstance(given, Past) else {}
        views = {angle: View(angle, given, opinions.get(angle)) for angle in self._books}
        return {angle: self._books[angle].apply(build_features(v)) for angle, v in views.items()}

    def _opinions(self, past: Past) -> dict[int, Opinion]:
        if self.pretrained is None:
            return {}
        shown = self.pretrained.shown(past)
        return {
            angle: self.pretrained.opinion(shown, angle, past.times, past.leads)
            for angle in map(ANGLE_NAMES.index, self.on_network)
        }

    def _incomplete(self, present: Floats) -> Mask:
        first, *rest = self._rules
        lacking: Mask = np.isnan(present[0] + present[1] if rest else present[first])
        return lacking

    def _lacks(self, past: Past) -> Iterator[tuple[str, Mask]]:
        """The rows without each thing that the best rules need."""
        for name in self._wanted:
            if name == "history":
                yield name, ~np.all([past.direction(angle).has_history for angle in self._rules], 0)
            elif name == WIND_SPEED and self.reading.has_speed:
                yield name, np.isnan(wind_vector(past).now)
            elif name in self.reading.covariates:
                yield name, np.isnan(covariate(past, name).now)
            else:
                values = past.series.covariate(name)
                yield name, np.isnan(latest(past.series.time, values, past.times, MAX_AGE))

    @cached_property
    def _rules(self) -> dict[int, tuple[Rule, ...]]:
        by_angle = zip(self.parameters.both, self.fallbacks.both, strict=True)
        return {angle: (best, *rest) for angle, (best, rest) in enumerate(by_angle) if best}

    @property
    def _knots(self) -> int:
        return RULE_KNOTS if self.reading.leads else 1

    @cached_property
    def _first(self) -> Self:
        return self.at(self.leads[0])

    @cached_property
    def _books(self) -> dict[int, RuleBook]:
        return {angle: RuleBook(rules, self._knots) for angle, rules in self._rules.items()}

    @cached_property
    def _present(self) -> PresentRules:
        return PresentRules(list(self._rules.values()))

    @cached_property
    def _wanted(self) -> list[str]:
        """What the rules use besides the present angles."""
        uses_history = any("history" in r.needs for rules in self._rules.values() for r in rules)
        own = ["history", *self.reading.scales, *self.reading.directions] if uses_history else []
        return list(dict.fromkeys([*own, *(self.pretrained.covariates if self.pretrained else ())]))

    @cached_property
    def _wanted_besides(self) -> list[str]:
        return [*self._wanted, *(name for each in self.blending.both for name in each.wanted)]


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
    leads: LeadRange | None,
) -> set[str]:
    """The terms and conditions that these needs allow, from a made-up row."""
    row = Series(np.zeros(1, "datetime64[s]"), Angles(np.zeros(1), np.zeros(1)))
    scales = dict.fromkeys(numbers, Scale(centre=float(has_speed), spread=1))
    settings = InputSettings(scales=scales, directions=directions, leads=leads)
    given = row.angles if lead is None else Past(row, row.time, lead, settings)
    features = build_features(View(angle, given, Opinion(*np.ones((3, 1))) if lead else None))
    if unknown := set(needs) - features.inputs.keys():
        raise ValueError(f"there is no input {min(unknown)[:80]!r}")
    return set(features.columns(set(needs)))
