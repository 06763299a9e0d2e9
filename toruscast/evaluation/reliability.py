"""Do events happen as often as was said, and are their probabilities better than climatology's?"""

from collections.abc import Collection, Iterable
from typing import Self

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES, AngleName, Floats
from toruscast.forecast.events import Event
from toruscast.forecast.scores import skill
from toruscast.records import Record

_TENTHS = 10
_SECTORS = [(centre - 22.5, centre + 22.5) for centre in range(0, 360, 45)]


class Tenth(Record):
    """The cases whose probability lay in one tenth of the range from 0 to 1."""

    cases: int
    said: float
    """Their mean probability."""
    happened: float
    """The share of them in which the event happened."""


class EventScores(Record):
    """The probabilities of an event, or of several alike taken together."""

    name: str
    """Such as `theta_veer 30 to 180`, or `phi sectors` for the eight points of the compass."""
    events: tuple[Event, ...]
    """In degrees, "coming from"."""
    cases: int
    """Forecasts times events. With many leads, they are an even sample of the forecasts."""
    frequency: float
    """The share of cases in which the event happened."""
    brier: float
    """The mean of (probability − outcome)², where the outcome is 0 or 1."""
    climatology_brier: float
    """The same for the event's frequency in the rows that each fit learned from."""
    brier_skill: float | None
    """1 − `brier`/`climatology_brier`. None where climatology is perfect."""
    reliability: list[Tenth | None]
    """From the lowest tenth of probability to the highest. None for one that had no case."""

    @classmethod
    def of(cls, name: str, events: tuple[Event, ...], sums: Floats) -> Self | None:
        """From `event_sums`, or several added up. None without a case."""
        cases, _, happened, square, climatology = sums.sum(axis=1).tolist()
        if not cases:
            return None
        return cls(
            name=name,
            events=events,
            cases=round(cases),
            frequency=happened / cases,
            brier=square / cases,
            climatology_brier=climatology / cases,
            brier_skill=skill(square, climatology),
            reliability=[
                Tenth(
                    cases=round(count), said=round(said / count, 6), happened=round(true / count, 6)
                )
                if count
                else None
                for count, said, true in sums[:3].T.tolist()
            ],
        )

    @classmethod
    def pooled(cls, parts: Iterable["EventScores"]) -> list["EventScores"]:
        """Those of one name taken together, as over leads."""
        sums: dict[tuple[str, tuple[Event, ...]], Floats] = {}
        for part in parts:
            total = sums.setdefault((part.name, part.events), np.zeros((5, _TENTHS)))
            total[3:, 0] += part.cases * np.array([part.brier, part.climatology_brier])
            for place, tenth in enumerate(part.reliability):
                if tenth:
                    total[:3, place] += tenth.cases * np.array([1, tenth.said, tenth.happened])
        return [scores for key, total in sums.items() if (scores := cls.of(*key, total))]

    def largest_gap(self, cases: int) -> float | None:
        """Between what was said and what happened, among the tenths with this many cases."""
        tenths = (tenth for tenth in self.reliability if tenth and tenth.cases >= cases)
        return max((abs(tenth.said - tenth.happened) for tenth in tenths), default=None)


def event_sums(said: Floats, happened: Floats, climatology: Floats) -> Floats:
    """What forecasts add to the scores, for each tenth of probability.

    `said` and `happened` have shape (events, rows), with NaN where there is no case, and
    `climatology` has a probability for each event.
    """
    usual = np.broadcast_to(climatology[:, None], said.shape)
    known = ~np.isnan(said + happened + usual)
    said, happened, usual = said[known], happened[known], usual[known]
    tenth = np.minimum((said * _TENTHS).astype(int), _TENTHS - 1)
    columns = None, said, happened, (said - happened) ** 2, (usual - happened) ** 2
    return np.array([np.bincount(tenth, column, _TENTHS) for column in columns], float)


def usual_events(directions: Collection[AngleName]) -> dict[str, tuple[Event, ...]]:
    """What is scored where nothing else is asked for, in groups that are taken together."""
    names = [name for name in ANGLE_NAMES if name in directions]
    sectors = {f"{n} sectors": tuple(Event(**{n: ends}) for ends in _SECTORS) for n in names}
    single = [Event(misalignment=(60, 180))] * (len(names) == 2)
    single += [Event(**{f"{name}_{way}": (30, 180)}) for name in names for way in ("veer", "back")]
    return sectors | {event.name: (event,) for event in single}
