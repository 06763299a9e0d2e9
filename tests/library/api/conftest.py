import numpy as np
import pandas as pd
import pytest

import toruscast


@pytest.fixture(scope="package")
def series():
    return toruscast.example_series(days=30)


@pytest.fixture(scope="package")
def frame(series):
    phi, theta = np.degrees(series.angles)
    return pd.DataFrame({"phi": phi, "theta": theta, **series.covariates}, index=series.time)


@pytest.fixture(scope="package")
def model(frame):
    return toruscast.fit(frame, lead="PT6H", units="degrees")


@pytest.fixture(scope="package")
def dihedrals():
    """Each response is its predictor turned by a known angle, give or take 5°."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-180, 180, (120, 2))
    y = (x + np.array([30, -50]) + rng.normal(0, 5, x.shape) + 180) % 360 - 180
    names = ["phi", "psi", "next_phi", "next_psi"]
    return pd.DataFrame(np.hstack([x, y]), [f"residue {i}" for i in range(120)], names)


@pytest.fixture(scope="package")
def sides(dihedrals):
    return dihedrals.iloc[:, :2], dihedrals.iloc[:, 2:]


@pytest.fixture(scope="package")
def pair_model(sides):
    return toruscast.fit(*sides, units="degrees")
