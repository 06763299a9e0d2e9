"""A station's skill at its main leads, as rows of a table for each direction."""

from datetime import timedelta
from typing import NamedTuple

from toruscast.circular.angles import ANGLE_NAMES, AngleName
from toruscast.forecast.scores import skill
from toruscast.live import RunningScores
from toruscast_service.console.outlook import nearest
from toruscast_service.forecasters.schemas import Version

_MAIN_HOURS = (1, 3, 6, 12, 24, 48, 72, 120)


class ScoreRow(NamedTuple):
    lead: timedelta
    error: float
    """The mean absolute error, in degrees."""
    skill: float | None
    against_runs: dict[str, float | None]
    """The skill against each source's raw runs."""
    scored: int | None = None
    coverage: float | None = None


ScoreTables = dict[AngleName, list[ScoreRow]]


def of_issued(scores: RunningScores) -> ScoreTables:
    """How the forecasts that were really issued have done."""
    tables: ScoreTables = {}
    for name in ANGLE_NAMES:
        for index in nearest(scores.leads, _MAIN_HOURS):
            if score := scores.at(index, name):
                beside = {source: scores.beside(source, name, index) for source in scores.sources}
                against_runs = {source: each[-1] for source, each in beside.items() if each}
                row = scores.leads[index], score.mae, score.skill, against_runs
                tables.setdefault(name, []).append(ScoreRow(*row, score.verified, score.coverage))
    return tables


def of_held_out(version: Version) -> ScoreTables:
    """How a version did on the rows that its fit held out, where they were enough to tell."""
    tables: ScoreTables = {}
    for name in ANGLE_NAMES:
        for index in nearest([fit.lead for fit in version.fits], _MAIN_HOURS):
            fit = version.fits[index]
            if fit.verified and (error := getattr(fit.error, name, None)) is not None:
                beside = {source: getattr(each, name) for source, each in fit.guidance.items()}
                against_runs = {source: each.raw.value for source, each in beside.items() if each}
                gain = skill(error, getattr(fit.persistence, name))
                tables.setdefault(name, []).append(ScoreRow(fit.lead, error, gain, against_runs))
    return tables
