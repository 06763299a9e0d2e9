from dataclasses import replace

import numpy as np
import pytest

from toruscast import Angles, FitOptions, Series, fit, load_model, wrap


def steered():
    """A wind that turns toward another direction, which wanders all round the compass."""
    rng = np.random.default_rng(0)
    steer, wind = wrap(rng.normal(0, 0.8, 800).cumsum()), [0.0]
    for toward in steer[:-1]:
        wind.append(wind[-1] + 0.4 * np.sin(toward - wind[-1]) + rng.normal(0, 0.03))
    time = np.datetime64("2020-01-01T00") + np.arange(800)
    return Series(time, Angles(np.full(800, np.nan), wrap(wind))), steer


@pytest.mark.parametrize(
    ("name", "scale", "units"),
    [("swell_direction", 180 / np.pi, {}), ("aloft", 1, {"aloft": "radians"})],
)
def test_a_covariate_that_is_an_angle_is_used_as_a_direction(name, scale, units):
    series, steer = steered()
    series = replace(series, covariates={name: steer * scale}, angle_units=units)
    model = load_model(fit(series, FitOptions(lead="PT1H")).to_json())
    assert (model.reading.directions, model.reading.scales) == ((name,), {})
    assert model.validation.error.theta < 0.25 * model.validation.persistence.theta
    other_units = replace(
        series, covariates={name: np.degrees(steer) - 360}, angle_units={name: "degrees"}
    )
    np.testing.assert_allclose(model.predict(other_units).angles, model.predict(series).angles)
