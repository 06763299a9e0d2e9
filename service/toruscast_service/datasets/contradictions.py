"""Tell other data from a revision, by how the rows sent compare with those that they overlap."""

from datetime import timedelta

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES, Floats, difference, to_degrees
from toruscast.data.observations import Series
from toruscast.data.pairing import SAME_MOMENT, nearest
from toruscast_service.errors import ConflictError

# Fewer differing values than this, or a smaller share of the overlap, are a revision. On buoys,
# a shift of five hours moves about half of all directions by over 10°.
_FEWEST_VALUES = 8
_SMALLEST_SHARE = 0.25

# Twice what the rounding of a realtime feed can do.
_TOLERANCES = {"phi": 10.0, "theta": 10.0, "wind_speed": 1.0, "wave_height": 0.3, "pressure": 1.5}

# Between stamps a direction really moves, so only a far clearer case tells another station.
_FEWEST_NEIGHBOURING, _NEIGHBOURING_DEGREES = 24, 45

_WIDEST_ZONE = np.timedelta64(14, "h")
_EXACTLY = timedelta(0)
_SAMPLE = 48
_MATCHING_SHARE = 0.9


class OtherDataError(ConflictError):
    """An append that does not look like more of the dataset."""

    problem_type = "other-data"

    def __str__(self) -> str:
        return (
            f"This looks like other data, so nothing was stored: {self.args[0]} "
            "If it is right as it is, set overwrite to true."
        )


def contradiction(stored: Series, sent: Series) -> str | None:
    """Why `sent` cannot be a continuation or a revision of `stored`. None if it can."""
    if len(sent) < _FEWEST_VALUES or sent.time[0] > stored.time[-1]:
        return None
    _, old, new = np.intersect1d(stored.time, sent.time, assume_unique=True, return_indices=True)
    return (
        _shifted(stored, sent)
        or _differing(stored.take(old), sent.take(new))
        or _unlike_nearby(stored, sent)
    )


def _differing(stored: Series, sent: Series) -> str | None:
    before = stored.angles._asdict() | dict(stored.covariates)
    for name, values in (sent.angles._asdict() | dict(sent.covariates)).items():
        both = ~np.isnan(values + before.get(name, np.nan))
        if both.sum() < _FEWEST_VALUES:
            continue
        old, new, is_angle = before[name][both], values[both], name in ANGLE_NAMES
        gap = np.abs(to_degrees(difference(new, old)) if is_angle else new - old)
        far = gap > _tolerance(name, old) + 1e-9
        if far.sum() >= max(_FEWEST_VALUES, _SMALLEST_SHARE * len(far)):
            causes = "time zone or convention" if is_angle else "time zone or unit"
            return (
                f"{name} differs from the stored value at {far.sum():,} of the {len(far):,} times "
                f"that have both, typically by {np.median(gap[far]):.3g}{'°' * is_angle}, first at "
                f"{sent.time[both][far][0]}Z. It may be another station, column, {causes}."
            )
    return None


def _unlike_nearby(stored: Series, sent: Series) -> str | None:
    """Another station may report at other minutes, and so share no time with this one."""
    for name in (name for name in sent.measured if name in stored.measured):
        old, new = (series.take(series.angles.having([name])) for series in (stored, sent))
        rows = nearest(old.time, new.time, SAME_MOMENT)
        near = rows >= 0
        if len(np.unique(rows[near])) < _FEWEST_NEIGHBOURING:
            continue
        gaps = difference(getattr(new.angles, name)[near], getattr(old.angles, name)[rows[near]])
        if (typical := np.median(np.abs(to_degrees(gaps)))) > _NEIGHBOURING_DEGREES:
            return (
                f"{name} is typically {typical:.0f}° from the stored value that is nearest in "
                f"time, over {near.sum():,} rows. It may be another station, column or convention."
            )
    return None


def _tolerance(name: str, values: Floats) -> float:
    return _TOLERANCES.get(name) or max(values.std() / 2, np.abs(values).mean() / 20)


def _shifted(stored: Series, sent: Series) -> str | None:
    """Rows in the wrong zone may fall between the stored ones, and so contradict none."""
    for name in sent.measured:
        old, new = (series.take(series.angles.having([name])) for series in (stored, sent))
        if len(old) == 0:
            continue
        new = new.between(old.time[0], old.time[-1]).take(slice(_SAMPLE))
        values = getattr(new.angles, name)
        if len(np.unique(values)) < _FEWEST_VALUES:
            continue
        nearby = old.between(new.time[0] - _WIDEST_ZONE, new.time[-1] + _WIDEST_ZONE)
        shifts = np.unique(np.append(nearby.time - new.time[len(new) // 2], np.timedelta64(0, "s")))
        shifts = shifts[(abs(shifts) <= _WIDEST_ZONE) & (shifts.astype(np.int64) % 900 == 0)]
        rows = nearest(nearby.time, (new.time + shifts[:, None]).ravel(), _EXACTLY)
        found = np.append(getattr(nearby.angles, name), np.nan)[rows].reshape(len(shifts), -1)
        matches = (np.abs(difference(found, values)) < 1e-9).sum(axis=1)
        compared = np.count_nonzero(~np.isnan(found), axis=1)
        fitting = shifts[matches >= np.maximum(_FEWEST_VALUES, _MATCHING_SHARE * compared)]
        if len(fitting) and fitting.astype(np.int64).all():
            hours = fitting[0] / np.timedelta64(1, "h")
            return (
                f"these are the dataset's own values of {name}, stamped {abs(hours):g} h "
                f"{'earlier' if hours > 0 else 'later'}. Set timezone, or add the offsets."
            )
    return None
