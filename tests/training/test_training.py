import subprocess
import sys
from datetime import timedelta

import numpy as np
import pytest

from toruscast.circular.angles import Angles, difference, wrap
from toruscast.data.examples import example_series
from toruscast.data.observations import Series
from toruscast.data.pairing import pair
from toruscast.models.fitting import fit_leads
from toruscast.models.options import FitOptions
from toruscast.models.pretrained import weights
from training.examples import epoch
from training.stations import Station


def test_an_example_s_turn_is_that_of_its_lead_and_is_mirrored_in_the_south():
    hours = np.arange(24 * 200)
    time = np.datetime64("2026-01-01", "s") + hours.astype("m8[h]")
    series = Series(time, Angles(wrap(0.01 * hours), wrap(0.01 * hours)))
    for hemisphere in (1, -1):
        inputs, leads, turns = epoch([Station(series, hemisphere)], 1, np.random.default_rng(0))
        told = inputs[:, -1] == 1
        assert np.nanmedian(np.abs(turns - hemisphere * 0.01 * leads)[told]) < 1e-6


@pytest.mark.slow
def test_the_command_trains_a_network_with_skill_and_the_same_one_again(tmp_path, monkeypatch):
    pytest.importorskip("jax")
    for seed in range(3):
        example_series(days=400, seed=seed).to_frame("degrees").to_csv(tmp_path / f"{seed}.csv")
    (tmp_path / "stations.toml").write_text(
        '[[stations]]\nfiles = ["*.csv"]\nhemisphere = 1\noptions = { units = "degrees" }'
    )
    for name in ("first", "second"):
        command = [sys.executable, "-m", "training", tmp_path, tmp_path / f"{name}.npz"]
        subprocess.run([*command, "--stations", tmp_path / "stations.toml"], check=True)
    first, second = (dict(np.load(tmp_path / f"{name}.npz")) for name in ("first", "second"))
    np.testing.assert_equal(first, second)

    monkeypatch.setattr(weights, "FOLDER", tmp_path)
    monkeypatch.setattr(weights, "NEWEST", "first")
    unseen, lead = example_series(days=100, seed=9), timedelta(hours=6)
    (model,) = fit_leads(unseen.take(slice(3)), FitOptions(), [lead])
    pairs = pair(unseen, lead)
    forecast = model.predict(unseen, at=pairs.time).angles
    errors = (np.abs(difference(each, pairs.y)).mean() for each in (forecast, pairs.x))
    assert next(errors) < 0.95 * next(errors)
