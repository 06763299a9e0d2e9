"""Each forecaster's metrics, written as text: prometheus_client is too slow for a large fleet."""

import math
from collections.abc import Iterator, Sequence

from toruscast.circular.angles import ANGLE_NAMES
from toruscast_service.forecasters.status import Status

_ALL_LEADS_UP_TO = 24
_MEANINGS = {
    "data_age_seconds": "The age of the newest usable, complete row.",
    "gate_passed": "1 if the latest version passed the gate.",
    "unrecorded_forecasts": "Forecasts that went unrecorded for lack of memory.",
    "statuses_behind": "Forecasters whose figures are still being renewed.",
    "skill": "Running skill against persistence.",
    "coverage": "The share of observations within their arcs.",
}


def as_text(statuses: Sequence[Status], now: float) -> str:
    lines = {
        name: [f"# HELP toruscast_{name} {meaning}\n# TYPE toruscast_{name} gauge\n"]
        for name, meaning in _MEANINGS.items()
    }
    samples = [sample for status in statuses for sample in _samples(status, now)]
    samples.append(("statuses_behind", "", sum(status.behind for status in statuses)))
    for name, labels, value in samples:
        lines[name].append(f"toruscast_{name}{labels} {float(value)}\n")
    return "".join(line for family in lines.values() for line in family)


def _samples(status: Status, now: float) -> Iterator[tuple[str, str, float]]:
    # A forecaster's name has no character that a label would have to escape.
    station, scores = f'forecaster="{status.name}"', status.scores
    if status.observed_at is not None:
        yield "data_age_seconds", f"{{{station}}}", now - status.observed_at.timestamp()
    if status.gate_passed is not None:
        yield "gate_passed", f"{{{station}}}", status.gate_passed
    if status.unrecorded:
        yield "unrecorded_forecasts", f"{{{station}}}", status.unrecorded
    leads = scores.lead_seconds.tolist()
    skills, coverages = scores.skill.tolist(), scores.coverage.tolist()
    for lead in range(len(leads)) if len(leads) <= _ALL_LEADS_UP_TO else scores.headline:
        for angle, skill, coverage in zip(ANGLE_NAMES, skills[lead], coverages[lead], strict=True):
            if not math.isnan(skill):
                labels = f'{{angle="{angle}",{station},lead_seconds="{leads[lead]}"}}'
                yield "skill", labels, skill
                yield "coverage", labels, coverage
