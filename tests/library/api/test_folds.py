"""Validation in the user's own groups and folds."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

from toruscast import Angles, InputError, Pairs, fit
from toruscast.models.cross_validation import blocked_folds

CHAIN = np.arange(120) % 4


@pytest.mark.parametrize("model", ["anchored", "mobius"])
def test_a_group_is_held_out_whole(sides, model):
    # The two groups turn by 90° in opposite ways, so neither teaches anything of the other.
    x = sides[0].to_numpy()
    y = (x + np.where(np.arange(120) % 3 == 0, 90, -90)[:, None]) % 360
    groups = np.arange(120) % 3 == 0
    apart, mixed = (fit(x, y, units="degrees", model=model, groups=g) for g in (groups, None))
    assert apart.validation.folds == 2
    assert apart.validation.error.theta > 89 > 1.1 * mixed.validation.error.theta


def test_every_way_to_give_folds_agrees(sides):
    x, y = sides
    ways = [
        {"groups": CHAIN},
        {"folds": [f"chain {number}" for number in CHAIN]},
        {"groups": pd.Series(CHAIN, x.index).sample(frac=1, random_state=0)},
        {"groups": CHAIN, "folds": GroupKFold(4)},
        {"folds": GroupKFold(4).split(x, groups=CHAIN)},
    ]
    errors = [fit(x, y, units="degrees", model="anchored", **way).validation for way in ways]
    assert {each.folds for each in errors} == {4}
    assert [each.error.phi for each in errors] == pytest.approx([errors[0].error.phi] * 5, rel=1e-3)


def test_groups_follow_their_rows_when_a_series_is_sorted(frame):
    weekly = frame.assign(week=frame.index.isocalendar().week)
    first, second = (
        fit(data, lead="PT6H", units="degrees", groups="week", folds=3).validation
        for data in (weekly, weekly.sample(frac=1, random_state=0))
    )
    assert first.folds == 3
    assert first == second


def test_no_pair_that_is_learned_from_overlaps_one_held_out():
    hours = np.arange(600)
    angles = Angles(np.zeros(600), np.zeros(600))
    pairs = Pairs(
        angles, angles, hours.astype("datetime64[h]").astype("M8[s]"), fold=hours // 50 % 3
    )
    folds = blocked_folds(pairs.at_lead(timedelta(hours=6)))
    for fold, rows in enumerate(folds.training):
        distance = np.abs(hours[:, None] - hours[pairs.fold == fold]).min(axis=1)
        assert (rows == (distance > 6)).all()


@pytest.mark.parametrize(
    ("remedy", "settings"),
    [
        ("one label for each", {"groups": CHAIN[1:]}),
        ("at least 2", {"groups": np.zeros(120)}),
        ("no label", {"groups": np.where(CHAIN, CHAIN, np.nan)}),
        ("no column", {"groups": "chain"}),
        ("from 2 to 100", {"folds": 1}),
        ("held out once", {"folds": TimeSeriesSplit()}),
        ("split a group", {"groups": CHAIN, "folds": KFold()}),
        ("under 8 pairs", {"folds": np.arange(120) < 3}),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_folds_that_cannot_be_used_are_refused(sides, remedy, settings):
    with pytest.raises(InputError, match=remedy):
        fit(*sides, units="degrees", **settings)
