"""The estimator keeps to scikit-learn's conventions, and scores on the circle."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score, cross_validate
from sklearn.utils.estimator_checks import estimator_checks_generator

import toruscast
from toruscast.api import arrays
from toruscast.sklearn import TorusRegressor

CANNOT_APPLY = {
    "check_fit_score_takes_y": "It scores against one response, and there are two.",
    "check_pipeline_consistency": "It scores against one response, and there are two.",
    "check_regressors_train": "It wants predictions of one response.",
    "check_regressor_multioutput": "It wants predictions of five responses.",
    "check_fit2d_1sample": "It wants the refusal to count samples, where ours counts pairs.",
    "check_array_api_input": "The estimator works in NumPy alone.",
}
CHECKS = [
    pytest.param(estimator, check, id=check.func.__name__)
    for estimator, check in estimator_checks_generator(TorusRegressor("radians", model="anchored"))
    if check.func.__name__ not in CANNOT_APPLY
]


@pytest.mark.parametrize(("estimator", "check"), CHECKS)
def test_estimator_checks(estimator, check, monkeypatch):
    # The checks make up any number of columns of any size, so those are first made two angles.
    def two_angles(data, *_):
        return np.reshape(data, (len(data), -1))[:, [0, -1]] % (2 * np.pi)

    monkeypatch.setattr(arrays, "numbers", two_angles)
    check(estimator)


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    x = rng.uniform(-180, 180, (90, 2))
    y = (x + 40 + rng.normal(0, 10, x.shape) + 180) % 360 - 180
    return pd.DataFrame(x, columns=["phi", "psi"]), pd.DataFrame(y, columns=["φ", "ψ"])


@pytest.fixture(scope="module")
def fitted(data):
    return toruscast.sklearn.TorusRegressor(units="degrees").fit(*data)


def test_it_predicts_as_the_library_does_and_survives_a_pickle(data, fitted):
    expected = toruscast.fit(*data, units="degrees").predict(data[0])
    assert_allclose(pickle.loads(pickle.dumps(fitted)).predict(data[0]), expected)
    assert fitted.model_.labels.both == ("φ", "ψ")
    assert not hasattr(clone(fitted), "model_")


def test_the_score_is_r_squared_for_small_angles_wherever_they_lie():
    rng = np.random.default_rng(1)
    x = rng.normal(0, 4, (90, 2))
    y = x + rng.normal(0, 2, x.shape)
    estimator = TorusRegressor("degrees", model="anchored").fit(x, y)
    expected = r2_score(y, estimator.predict(x))
    assert estimator.score(x, y) == pytest.approx(expected, abs=1e-3)
    assert estimator.score(x % 360, y % 360) == pytest.approx(expected, abs=1e-3)


def test_model_selection(data):
    estimator, groups = TorusRegressor("degrees", model="anchored"), np.arange(90) // 10
    assert cross_val_score(estimator, *data, groups=groups, cv=GroupKFold(3)).min() > 0.95
    search = GridSearchCV(estimator, {"model": ["mobius", "anchored"], "seed": np.arange(1)}, cv=2)
    assert search.fit(*data).best_params_["model"] == "anchored"


def test_groups_reach_the_fits_own_validation(data):
    with sklearn.config_context(enable_metadata_routing=True):
        estimator = TorusRegressor("degrees", model="anchored").set_fit_request(groups=True)
        groups = {"groups": np.arange(90) // 30}
        run = cross_validate(
            estimator, *data, cv=GroupKFold(3), params=groups, return_estimator=True
        )
    assert [each.model_.validation.folds for each in run["estimator"]] == [2, 2, 2]


def test_it_needs_its_units(data):
    with pytest.raises(toruscast.InputError, match="set units"):
        TorusRegressor().fit(*data)
