"""Generated request bodies, and short ways to send them."""

from datetime import UTC, datetime, timedelta

import numpy as np

from tests.service.stack import WAIT
from toruscast.data.examples import EXAMPLE_DELAY, example_guidance, example_series

TRUTH = {"phi0": 1.0, "b1": 0.3, "b2": -0.5, "b3": 1.7, "b4": 0.5, "theta0": 2.0, "eta": 0.7}
LONG_STUDY = {"preset": "table2", "replicates": 1000}


def equation_4_1(x_phi, x_theta, phi0, b1, b2, b3, b4, theta0, eta):
    """The paper's link in its complex form, in degrees: independent of the library's."""
    z, w = np.exp(1j * eta * np.radians(np.mod(x_phi, 360))), np.exp(1j * np.radians(x_theta))
    beta, gamma = complex(b1, b2), complex(b3, b4)
    u = np.exp(1j * phi0) * (z + w * beta) / (w + beta.conjugate() * z)
    v = np.exp(1j * theta0) * (w + z * gamma) / (z + gamma.conjugate() * w)
    return np.angle([u, v], deg=True) % 360


def pairs(n=91, seed=0, noise=5.0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 360, (2, n))
    y = (equation_4_1(*x, **TRUTH) + rng.normal(0, noise, (2, n))) % 360
    return {
        "units": "degrees",
        "x": {"phi": x[0].tolist(), "theta": x[1].tolist()},
        "y": {"phi": y[0].tolist(), "theta": y[1].tolist()},
    }


def series(days=30, seed=0, end=datetime(2025, 1, 1, tzinfo=UTC)):
    generated = example_series(days, seed, end)

    def column(values):
        return [None if np.isnan(value) else float(value) for value in values]

    return {
        "units": "degrees",
        "time": [f"{time}Z" for time in generated.time],
        "phi": column(np.degrees(generated.angles.phi).round()),
        "theta": column(np.degrees(generated.angles.theta).round()),
        "covariates": {"wind_speed": column(generated.covariates["wind_speed"])},
    }


def runs(days=30, seed=0, end=datetime(2025, 1, 1, tzinfo=UTC)):
    """A weather model's runs for the `series` of the same arguments."""
    generated = example_guidance(example_series(days, seed, end), seed)
    return {
        "units": "degrees",
        "issued": [f"{time}Z" for time in generated.issued],
        "valid": [f"{time}Z" for time in generated.valid],
        "phi": np.degrees(generated.angles.phi).round(1).tolist(),
        "theta": np.degrees(generated.angles.theta).round(1).tolist(),
        "covariates": {"wind_speed": generated.covariates["wind_speed"].tolist()},
        "delay": "PT6H",
    }


def known_between(body, start, end):
    """The `runs` that became known after `start`, up to and including `end`."""
    first, last = (stamp(time - EXAMPLE_DELAY) if time else "" for time in (start, end))
    return rows(body, np.array([first < issued <= last for issued in body["issued"]]))


def stamp(time):
    return f"{time:%Y-%m-%dT%H:%M:%S}Z"


def rows(body, part):
    """Some rows of a series or of runs, by a slice or a mask."""

    def take(values):
        return np.array(values, object)[part].tolist()

    covariates = {name: take(values) for name, values in body.get("covariates", {}).items()}
    names = ("time", "issued", "valid", "phi", "theta")
    return (
        body
        | {name: take(body[name]) for name in names if name in body}
        | {"covariates": covariates}
    )


def alone(body, direction, minutes_later=0):
    """What a sensor of one direction would send of a series."""
    stamps = np.array([time.removesuffix("Z") for time in body["time"]], "datetime64[s]")
    time = [f"{stamp}Z" for stamp in stamps + np.timedelta64(minutes_later, "m")]
    return {"units": body["units"], "time": time, direction: body[direction]}


def hourly(phi, theta, start=0, **more):
    """A small series, `start` hours after the start of 2024."""
    first = datetime(2024, 1, 1) + timedelta(hours=start)
    time = [f"{first + timedelta(hours=row):%Y-%m-%dT%H:%M:%S}Z" for row in range(len(phi))]
    return {"units": "degrees", "time": time, "phi": phi, "theta": theta} | more


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def problem(response, status=422):
    """The detail of a refusal."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()["detail"]


def result(response):
    job = ok(response)
    assert job["status"] == "succeeded", job
    return job["result"]


def create_dataset(http, **body):
    return ok(http.post("/v1/datasets", json=body), 201)["id"]


def fit(http, **body):
    return result(http.post("/v1/fits", json=body, headers=WAIT))


def arc_between(a, b):
    return np.abs((np.subtract(a, b) + 180) % 360 - 180)
