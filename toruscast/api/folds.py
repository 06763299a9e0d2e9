"""The user's own groups or folds, as the fold that holds each row out."""

import heapq
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from toruscast.api.inputs import Given
from toruscast.circular.angles import Indices
from toruscast.errors import InputError
from toruscast.models.cross_validation import FOLDS, MAX_FOLDS


def fold_of_rows(given: Given, source: Any, groups: Any, folds: Any) -> Indices:
    """For each row of `given.data`. A name is looked up among the columns of `source`."""
    count = len(given.data if given.rows is None else given.rows)
    group = None if groups is None else _codes(groups, "groups", source, count)
    if folds is None or isinstance(folds, Integral):
        fold = _dealt(group, None if folds is None else int(folds), len(given.data))
        if group is None:
            return fold
    elif hasattr(folds, "get_n_splits"):
        try:
            splits = list(folds.split(np.empty((count, 2)), groups=group))
        except (TypeError, ValueError) as error:
            raise InputError(f"folds: {error}") from None
        fold = _from_splits(splits, count)
    else:
        folds = list(folds) if hasattr(folds, "__next__") else folds
        are_splits = isinstance(folds, list | tuple) and all(type(f) is tuple for f in folds)
        fold = _from_splits(folds, count) if are_splits else _codes(folds, "folds", source, count)
    _require_count(len(np.unique(fold)))
    if group is not None and len(np.unique(group * MAX_FOLDS + fold)) > group.max() + 1:
        raise InputError("folds: they split a group; use GroupKFold, or give the groups alone.")
    if given.rows is None:
        return fold
    in_order = np.zeros(len(given.data), np.intp)
    in_order[given.rows[given.rows >= 0]] = fold[given.rows >= 0]
    return in_order


def _codes(labels: Any, field: str, source: Any, count: int) -> Indices:
    if isinstance(labels, str):
        try:
            in_index = isinstance(source, pd.DataFrame) and labels in source.index.names
            labels = source.index.get_level_values(labels) if in_index else source[labels]
        except (KeyError, IndexError, TypeError):
            raise InputError(
                f"{field}: there is no column {labels!r}; name one, or give a label for each row."
            ) from None
    elif isinstance(labels, pd.Series) and isinstance(source, pd.DataFrame):
        same_rows = labels.index.is_unique and source.index.isin(labels.index).all()
        labels = labels.loc[source.index] if same_rows else labels
    labels = np.asarray(labels, object)
    if labels.shape != (count,):
        raise InputError(f"{field}: give one label for each of the {count:,} rows.")
    codes: Indices = pd.factorize(labels)[0]
    if (codes < 0).any():
        raise InputError(f"{field}: row {codes.argmin()} has no label; give it one, or drop it.")
    return codes


def _dealt(group: Indices | None, folds: int | None, rows: int) -> Indices:
    """Consecutive blocks; or whole groups, the largest first, each to the smallest fold."""
    _require_count(count := FOLDS if folds is None else folds)
    if group is None:
        return np.arange(rows) * count // rows
    sizes = np.bincount(group)
    if len(sizes) < (folds or 2):
        raise InputError(f"groups: there are {len(sizes)}; give at least {folds or 2}.")
    loads, fold = [(0, each) for each in range(count)], np.empty(len(sizes), np.intp)
    for each in np.argsort(-sizes, kind="stable").tolist():
        load, fold[each] = loads[0]
        heapq.heapreplace(loads, (load + int(sizes[each]), loads[0][1]))
    return fold[group]


def _from_splits(splits: Iterable[Any], count: int) -> Indices:
    fold, times_held_out = np.zeros(count, np.intp), np.zeros(count, np.intp)
    try:
        for number, (training, test) in enumerate(splits):
            fold[test] = number
            times_held_out[test] += 1
            if not np.array_equal(np.sort(np.r_[training, test]), np.arange(count)):
                raise ValueError
        if (times_held_out != 1).any():
            raise ValueError
    except (IndexError, ValueError):
        raise InputError(
            "folds: each row must be held out once, and be learned from in the other folds; "
            "use KFold or GroupKFold, or run_backtest for rolling origins."
        ) from None
    return fold


def _require_count(folds: int) -> None:
    if not 2 <= folds <= MAX_FOLDS:
        raise InputError(f"folds: there are {folds:,}; give from 2 to {MAX_FOLDS}.")
