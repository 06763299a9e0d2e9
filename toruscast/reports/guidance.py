"""What pages and summaries say of weather models' runs and of neighbours."""

import math
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from toruscast.circular.angles import AngleName
from toruscast.data.guidance import ALWAYS
from toruscast.forecast.forecast import Forecast
from toruscast.models.anchored import AnchoredModel
from toruscast.models.blend.blending import Blend, Blending, weights_at
from toruscast.models.model import Model
from toruscast.models.skill import Skill, SourceScores
from toruscast.plots.labels import UPPER_BOUND, Notation
from toruscast.records import PerAngle
from toruscast.reports.pages import degrees, listing, number, percent
from toruscast.reports.tables import Table

# A blend's other vectors are differences, which turn it and leave these shares as they are.
_OF_THE_STATION = ("station", "now", "direction_now", "mean_24h")
_OF_A_SOURCE = ("raw", "run")
_RECENT_ERRORS = ("error_now", "error_3h", "error_24h")


def scored_sources(
    guidance: Mapping[str, PerAngle[SourceScores | None]], angle: AngleName
) -> dict[str, SourceScores]:
    """Those whose raw runs give this direction."""
    return {name: scores for name, both in guidance.items() if (scores := getattr(both, angle))}


def skill_text(skill: Skill) -> str:
    value, interval = percent(skill.value, 1, signed=True), skill.interval
    if interval is None:
        return value
    return f"{value} ({number(100 * interval.lower, 1)} to {number(100 * interval.upper, 1)})"


def sources_table(
    title: str, key: str, cases: Iterable[tuple[str, Mapping[str, SourceScores]]], *, bound: bool
) -> Table | None:
    """A row for each case and source. `key` heads the cases' names. None without a source."""
    rows = [
        [
            case,
            name + " (hindcast)" * scores.hindcast,
            f"{scores.rows:,}",
            *map(degrees, (scores.mae, scores.raw.reference_mae, scores.persistence.reference_mae)),
            *map(skill_text, (scores.raw, scores.persistence)),
        ]
        for case, sources in cases
        for name, scores in sources.items()
    ]
    headings = [key, "Source", "Rows", "MAE", "Raw", "Persistence"]
    headings += ["Skill over raw", "Skill over persistence"]
    note = "On the rows that had a run. Raw is the newest run known then. Intervals are 95%."
    return Table(title, headings, rows, note + f" {UPPER_BOUND}" * bound) if rows else None


def held_out_sources(model: Model, notation: Notation) -> Table | None:
    if (validation := model.validation) is None:
        return None
    cases = ((notation.heading(a), scored_sources(validation.guidance, a)) for a in model.forecasts)
    title = "Held-out error beside the raw sources"
    return sources_table(title, "Direction", cases, bound=validation.upper_bound)


def uses(model: Model, notation: Notation, neighbours: Iterable[str] = ()) -> list[str]:
    """A sentence on each source and neighbour. A model forgets the `neighbours` that it ignores."""
    sources, neighbours = model.validation.guidance if model.validation else {}, [*neighbours]
    if not isinstance(model, AnchoredModel):
        if ignored := [*sources, *neighbours]:
            return [
                f"The {model.model} model reads only the station, and ignores {listing(ignored)}."
            ]
        return []
    return [
        f"{notation.heading(angle)}: {sentence}"
        for angle in model.forecasts
        for blending in [getattr(model.blending, angle)]
        for sentence in (
            *(_use_of_source(name, blending, getattr(sources[name], angle)) for name in sources),
            *_use_of_neighbours(neighbours, blending),
        )
    ]


def _use_of_source(name: str, blending: Blending, scores: SourceScores | None) -> str:
    blends = [blend for blend in blending.blends if name in blend.sources]
    blend = next((blend for blend in blends if blend.with_station), None)
    if blend is None and name in blending.corrections:
        unless = " It is used only while the station is silent." * bool(blends)
        return f"{name} is ignored, since it did not lower the held-out error.{unless}"
    if blend is None and scores is None:
        return (
            f"{name} had no run of this direction for the fitted rows, and is ignored unless it "
            "brings one. That would be blended by default weights."
        )
    if blend is None:
        return (
            f"{name} has too few runs to be judged, so it is blended by default weights, which "
            "are untested here. Refit once more runs have collected."
        )
    first = blending.blends[0]
    when = "" if blend is first else f", but only where {listing(first.sources)} cannot be used"
    return f"{name} is used{when}. {_trust(name, blend)}"


def _trust(name: str, blend: Blend) -> str:
    weights = weights_at(blend.weights or {})
    if raw := [source for source in blend.sources if weights.keys() == {f"raw({source})"}]:
        return f"The raw run of {raw[0]} is taken as it comes, since no blend did better."
    if f"run({name})" not in weights:
        return "It gives only the other direction, which helps to forecast this one."

    def of(source: str, terms: Iterable[str]) -> float:
        return max(0, sum(weights.get(f"{term}({source})", 0) for term in terms))

    station = max(0, sum(weights.get(term, 0) for term in _OF_THE_STATION))
    total = station + sum(of(source, _OF_A_SOURCE) for source in blend.sources) or 1
    run = of(name, _OF_A_SOURCE)
    line = (
        f"With its bias corrected, it has about {_roughly(run / total)} of the weight, and the "
        f"station's own forecast {_roughly(station / total)}."
    )
    if run and (kept := min(1, of(name, _RECENT_ERRORS) / run)) >= 0.05:
        line += (
            f" About {_roughly(kept)} of its recent error is expected to last, and is taken off."
        )
    return line


def _roughly(share: float) -> str:
    return percent(round(20 * share) / 20)


def _use_of_neighbours(offered: Iterable[str], blending: Blending) -> Iterator[str]:
    for name in blending.neighbours:
        # Pressure's weights are per hPa, and do not compare with those of directions.
        weights = [
            weight
            for term, weight in weights_at(blending.neighbour_weights).items()
            if term.endswith(f"({name})") and "pressure" not in term.removesuffix(f"({name})")
        ]
        yield (
            f"the neighbour {name} is used. What differs or changes there counts about "
            f"{percent(math.hypot(*weights))} as much as the station's own forecast."
        )
    for name in offered:
        if name not in blending.neighbours:
            yield f"the neighbour {name} is ignored: it was silent, or did not lower the error."


def forecast_inputs(forecast: Forecast) -> list[str]:
    """Which runs the last forecast used, and what the forecasts lacked."""
    count, lines = len(forecast.angles.phi), []
    for name, issued in forecast.runs.items():
        used = f"{np.count_nonzero(~np.isnat(issued)):,} of {count:,} forecasts used {name}"
        if (issued == ALWAYS).any():
            lines.append(f"{used}, a hindcast: their accuracy is an upper bound.")
        elif np.isnat(issued[-1]):
            lines.append(f"{used}; the last had no run.")
        else:
            run = np.datetime_as_string(issued[-1], "m", "UTC")
            lines.append(f"{used}; the last used its run of {run}.")
    if forecast.unverified:
        lines.append(f"The weights of {listing(forecast.unverified)} are untested defaults.")
    for name, rows in forecast.missing.items():
        kind, _, which = name.partition(".")
        if kind in ("guidance", "neighbours"):
            lacked = f"a run of {which}" if kind == "guidance" else f"the neighbour {which}"
            lines.append(f"{rows:,} of {count:,} forecasts lacked {lacked}, and did without.")
    return lines
