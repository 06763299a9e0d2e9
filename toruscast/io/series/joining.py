"""Make one series, or one set of pairs, of what several tables gave."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES, difference
from toruscast.data.conventions import Described
from toruscast.data.limits import limit_covariates, limit_rows
from toruscast.data.observations import Times
from toruscast.errors import InputError
from toruscast.io.assembly import Account, assemble_pairs, assemble_series, in_time_order
from toruscast.io.columns import Column
from toruscast.io.quality import Loaded
from toruscast.io.series.interpret import Extract
from toruscast.io.series.measurements import labels_of, with_wind_from_components
from toruscast.io.series.precedent import Request
from toruscast.io.series.selection import COMPONENTS, no_direction, unread_direction_notes
from toruscast.io.tables.headings import PEAK_RANK
from toruscast.io.tables.stations import same_station

# A mooring swings by a few kilometres. Waves and wind may come from grids of their own.
_SAME_SENSOR_KM, _SAME_STATION_KM = 5, 50
# A feed that is rounded to 10° still agrees with its archive.
_AGREEMENT = np.radians(10.5)
_TELLING_ROWS, _CONTRADICTED_SHARE = 12, 0.25


def join(extracts: Sequence[Extract], request: Request) -> Loaded:
    """Series are merged by time, and a later table's value wins. Pairs follow one another."""
    whole = joined(extracts, request)
    if whole.time is None:
        loaded = assemble_pairs(whole.columns.values(), whole.account)
    else:
        loaded = assemble_series(whole.time, whole.columns, whole.account, labels_of(whole.angles))
        if whole.row_numbers is not None:
            loaded = replace(loaded, sent=(whole.row_numbers, whole.time))
    if export := whole.account.export:
        description = Described.of(export.labels, loaded.directions)
        loaded = replace(loaded, data=replace(loaded.data, description=description))
    return loaded


def joined(extracts: Sequence[Extract], request: Request) -> Extract:
    """The rows of all the tables, once they are seen to belong together."""
    unread = [column for extract in extracts for column in extract.unread]
    extracts = [extract for extract in extracts if extract.columns]
    if len({extract.time is None for extract in extracts}) > 1:
        raise InputError("Some of the files hold a series and some hold pairs; send one kind.")
    _require_one_station(extracts, by_values=not request.runs)
    _require_one_kind_of_waves(extracts)
    extracts = _with_components_joined(extracts)
    if not extracts:
        raise no_direction(unread)
    whole = extracts[0] if len(extracts) == 1 else _stacked(extracts)
    given = request.options if whole.account.export else request.hints
    whole.account.options = given.as_given() | whole.account.options
    if whole.angles:
        read = [name for name in ANGLE_NAMES if name in whole.angles]
        read += ["theta"] if "wind_u" in whole.angles else []
        peak = None if request.hints.phi else whole.angles.get("phi")
        whole.account.notes += unread_direction_notes(unread, read, peak)
    if whole.time is not None and whole.columns.keys().isdisjoint(ANGLE_NAMES):
        raise no_direction(unread)
    return whole


def _stacked(extracts: Sequence[Extract]) -> Extract:
    lengths = [len(next(iter(extract.columns.values())).values) for extract in extracts]
    limit_rows(sum(lengths))
    names = dict.fromkeys(name for extract in extracts for name in extract.columns)
    limit_covariates(len(names.keys() - {*ANGLE_NAMES, "x.phi", "x.theta", "y.phi", "y.theta"}))
    columns = {
        name: _stacked_column([extract.columns.get(name) for extract in extracts], lengths)
        for name in names
    }
    times = [extract.time for extract in extracts if extract.time is not None]
    # The waves' place stands for the station, whichever file comes first.
    by_waves = sorted(extracts, key=lambda extract: "phi" not in extract.columns)
    accounts = [extract.account for extract in by_waves]
    account = Account(
        sum((account.dropped for account in accounts[1:]), accounts[0].dropped),
        list(dict.fromkeys(note for account in accounts for note in account.notes)),
        any(account.local_times for account in accounts),
        next((account.station for account in accounts if account.station), None),
        next((account.position for account in accounts if account.position), None),
        {name: value for account in accounts for name, value in account.options.items()},
        assumed=set().union(*(account.assumed for account in accounts)),
        export=accounts[-1].export if all(account.export for account in accounts) else None,
    )
    uses = [use for extract in extracts for use in extract.account.times.items()]
    account.times = dict(uses) | {name: use for name, use in uses[::-1] if use.units != "UTC"}
    return Extract(
        columns,
        account,
        np.concatenate(times) if times else None,
        {role: column for extract in extracts for role, column in extract.angles.items()},
    )


def _stacked_column(parts: Sequence[Column | None], lengths: Sequence[int]) -> Column:
    """Described as the last table had it, unless another was given as "going to"."""
    given = [part for part in parts if part]
    use = next((part.use for part in given if part.use.direction == "to"), given[-1].use)
    if use.direction is None and (unit := given[-1].angle_unit):
        parts = [part and part.as_angle_in(unit) for part in parts]
    filled = [
        part or Column.of(np.full(n, np.nan), use) for part, n in zip(parts, lengths, strict=True)
    ]
    judged = [part.like_radians for part in given if part.like_radians is not None]
    return Column(
        np.concatenate([part.values for part in filled]),
        np.concatenate([part.reasons for part in filled]),
        use,
        any(judged) if judged else None,
    )


def _with_components_joined(extracts: Sequence[Extract]) -> list[Extract]:
    """Reanalyses may give the wind's u in one file and its v in another."""
    halves = [extract for extract in extracts if extract.columns.keys() & COMPONENTS]
    if not halves:
        return list(extracts)
    wind = _stacked(halves)
    if wind.time is None or not wind.columns.keys() >= set(COMPONENTS):
        raise InputError("wind_u, wind_v: only one of them could be read; send or set both.")
    time, columns, _ = in_time_order(wind.time, wind.columns, wind.account)
    others = [extract for extract in extracts if not extract.columns.keys() & COMPONENTS]
    return [*others, replace(wind, columns=with_wind_from_components(columns), time=time)]


def _require_one_station(extracts: Sequence[Extract], *, by_values: bool) -> None:
    timed = [(extract, extract.time) for extract in extracts if extract.time is not None]
    for (one, one_time), (other, other_time) in combinations(timed, 2):
        here, there = one.account, other.account
        shared = [name for name in ANGLE_NAMES if name in one.columns and name in other.columns]
        reach = _SAME_SENSOR_KM if shared else _SAME_STATION_KM
        cause = None
        if here.station and there.station:
            if not same_station(here.station, there.station):
                cause = f"they are from {here.station!r} and {there.station!r}"
        elif here.position and there.position:
            apart = here.position.kilometres_to(*there.position)
            cause = f"their positions are {apart:.0f} km apart" if apart > reach else None
        for name in shared if by_values else ():
            if _contradict(one_time, one.columns[name], other_time, other.columns[name]):
                cause = cause or f"they give different values of {name} for the same times"
        if cause:
            raise InputError(
                f"The files seem to be of different stations: {cause}; send one station at a time."
            )


def _require_one_kind_of_waves(extracts: Sequence[Extract]) -> None:
    waves = [extract.angles["phi"] for extract in extracts if "phi" in extract.angles]
    kinds = {c.rank >= PEAK_RANK: c.name for c in waves if c.role == "phi" and c.rank}
    if len(kinds) > 1:
        raise InputError(
            f"phi: {kinds[False]} is a mean direction, but {kinds[True]} in another file is a "
            "peak direction; send files that have the same one."
        )


def _contradict(one_time: Times, one: Column, other_time: Times, other: Column) -> bool:
    if not (len(one_time) and len(other_time)):
        return False
    if one_time.max() < other_time.min() or other_time.max() < one_time.min():
        return False
    _, here, there = np.intersect1d(one_time, other_time, return_indices=True)
    apart = np.abs(difference(one.values[here], other.values[there]))
    apart = apart[~np.isnan(apart)]
    return len(apart) >= _TELLING_ROWS and bool(np.mean(apart > _AGREEMENT) > _CONTRADICTED_SHARE)
