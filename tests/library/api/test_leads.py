import numpy as np
import pandas as pd
import pytest

import toruscast

FRAME = toruscast.example_series(days=30).to_frame("degrees")


@pytest.fixture(scope="module")
def models():
    return toruscast.fit_leads(FRAME, ["12h", "1h", "6h"], units="degrees")


def test_a_track_has_each_leads_own_forecast(models):
    track = toruscast.predict_leads(models, FRAME).to_frame(events=[{"theta": [0, 360]}])
    leads = track.valid_time - track.index
    assert leads.tolist() == pd.to_timedelta(["1h", "6h", "12h"]).tolist()
    alone = models[0].at(models[0].leads[1]).predict(FRAME).to_frame().loc[track.index[0]]
    assert track.theta.iloc[1] == pytest.approx(alone.theta, abs=0.01)
    assert track["theta 0 to 360"].tolist() == [1, 1, 1]
    asked = toruscast.predict_leads(models, FRAME, valid_time=[track.valid_time.iloc[1]])
    assert asked.theta == pytest.approx([track.theta.iloc[1]])


def test_a_shared_fit_is_summarised_by_lead(models):
    (model,) = models
    errors = model.to_frame("validation").xs("anchored", level="method")
    assert errors.index.tolist() == list(model.leads)
    assert f"{errors.theta.iloc[-1]:.1f}°" in repr(model.summary())
    assert model.pretrained.weights in repr(model.summary())
    assert model.to_frame().index.names == ["lead", "angle", "parameter"]


def test_a_new_station_is_forecast_drawn_and_reported_as_not_verified():
    day = FRAME.iloc[-12:]
    models = toruscast.fit_leads(day, ["6h", "24h"], units="degrees")
    track = toruscast.predict_leads(models, day)
    assert not track.verified.any()
    assert track.bins(8).theta.sum(axis=1) == pytest.approx(1)
    assert "Not yet verified at this station" in toruscast.model_report(models[0], day)
    assert "not yet tested" in repr(models[0].summary())
    assert len(toruscast.plot_forecast(models, day).axes) == 2


def test_the_plot_shades_the_directions_that_are_likely(models):
    track = toruscast.predict_leads(models, FRAME)
    wind = toruscast.plot_forecast(models, FRAME).axes[1]
    (shading,), low = wind.collections, wind.get_ylim()[0]
    when = wind.convert_xunits(track.valid_time[1])
    inside = [
        any(path.contains_point((when, low + (theta - low) % 360)) for path in shading.get_paths())
        for theta in track.members(200).theta[1]
    ]
    assert np.mean(inside) == pytest.approx(0.9, abs=0.05)
