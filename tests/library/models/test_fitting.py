from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from toruscast.circular.angles import Angles, difference, wrap
from toruscast.data.conventions import Described
from toruscast.data.examples import example_series
from toruscast.data.observations import Pairs, Series
from toruscast.data.pairing import pair
from toruscast.errors import InputError
from toruscast.models.cross_validation import MAX_SAMPLE, blocked_folds
from toruscast.models.fitting import fit, load_model
from toruscast.models.mobius import MobiusModel, MobiusParameters, curve
from toruscast.models.options import FitOptions

LEAD = timedelta(hours=6)
TRUTH = MobiusParameters(phi0=1.0, b1=-0.6, b2=0.4, b3=1.5, b4=0.7, theta0=2.0, eta=1.6)


def from_the_papers_model(n, seed=0):
    rng = np.random.default_rng(seed)
    x = Angles(*wrap(rng.vonmises(3, 1, (2, n))))
    return Pairs(x, Angles(*wrap(np.add(curve(TRUTH, x), rng.vonmises(0, 8, (2, n))))))


@pytest.fixture(scope="module")
def mobius():
    return fit(from_the_papers_model(600), FitOptions(model="mobius"))


@pytest.mark.parametrize("n", [40, 91, 500])
def test_auto_picks_mobius_on_data_from_the_papers_model(n):
    model = fit(from_the_papers_model(n))
    assert (model.model, model.options.model, model.options.loss) == (
        "mobius",
        "mobius",
        "geometric",
    )
    errors = {candidate.model: candidate.error for candidate in model.validation.candidates}
    assert errors["mobius"] == model.validation.error
    assert errors["mobius"].phi < errors["anchored"].phi


def test_auto_picks_mobius_on_a_series_from_the_papers_model():
    rows = [np.array([[1.0], [2.0]])]
    for noise in np.random.default_rng(0).vonmises(0, 8, (400, 2, 1)):
        rows.append(wrap(curve(TRUTH, Angles(*rows[-1])) + noise))
    time = np.datetime64("2020-01-01") + np.arange(401) * np.timedelta64(LEAD)
    assert fit(Series(time, Angles(*np.hstack(rows))), FitOptions(lead=LEAD)).model == "mobius"


def test_auto_picks_anchored_on_weather_and_shows_every_error():
    series = example_series(days=40)
    model = fit(series, FitOptions(lead=LEAD))
    assert (model.model, model.options.loss) == ("anchored", "absolute")
    assert [candidate.model for candidate in model.validation.candidates] == ["anchored", "mobius"]
    wind = dict(zip(series.time.tolist(), np.degrees(series.angles.theta), strict=True))
    turns = [(wind[t + LEAD] - wind[t] + 180) % 360 - 180 for t in wind if t + LEAD in wind]
    assert model.validation.persistence.theta == pytest.approx(np.abs(turns).mean())


def test_each_candidate_shows_what_a_fit_of_it_alone_reports():
    series = example_series(days=20)
    for candidate in fit(series, FitOptions(lead=LEAD)).validation.candidates:
        alone = fit(series, FitOptions(lead=LEAD, model=candidate.model))
        assert candidate.error == alone.validation.error


def test_the_constant_is_scored_as_a_rival():
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, 2 * np.pi, (2, 2000)), wrap(rng.normal(0, 0.3, (2, 2000)))
    constant = fit(Pairs(Angles(*x), Angles(*y)), FitOptions(model="anchored")).validation.constant
    assert constant.both == pytest.approx([np.degrees(0.3 * np.sqrt(2 / np.pi))] * 2, rel=0.04)


def test_a_fit_keeps_the_labels_and_conventions_of_its_data():
    description = Described(labels={"phi": "swell", "theta": "breeze"}, phi_direction="to")
    model = fit(replace(example_series(days=5), description=description), FitOptions(lead=LEAD))
    assert (model.labels.phi, model.phi_direction, model.theta_direction) == ("swell", "to", "from")


def test_degrees_are_not_taken_for_radians_in_a_prediction(mobius):
    with pytest.raises(InputError, match="look like degrees"):
        mobius.predict(Angles(np.array([250.0]), np.array([220.0])))


@pytest.mark.parametrize("option", [{"branch_cut": 1.0}, {"radius_ratio": 0.3}])
def test_an_option_of_mobius_selects_it(option):
    model = fit(example_series(days=10), FitOptions(lead=LEAD, **option))
    assert [candidate.model for candidate in model.validation.candidates] == ["mobius"]


def test_held_out_errors_do_not_flatter_a_fit_to_noise():
    angles = np.random.default_rng(3).uniform(0, 2 * np.pi, (20, 4, 25))
    samples = [Pairs(Angles(*each[:2]), Angles(*each[2:])) for each in angles]
    errors = [fit(pairs, FitOptions(model="mobius")).validation.error.phi for pairs in samples]
    assert np.mean(errors) == pytest.approx(90, abs=8)


def test_no_training_pair_overlaps_a_held_out_one_in_time():
    pairs = pair(example_series(days=20), LEAD)
    folds = blocked_folds(pairs.at_lead(LEAD))
    for fold, training in enumerate(folds.training):
        apart = np.abs(pairs.time[training, None] - pairs.time[folds.block == fold])
        assert np.timedelta64(LEAD) < apart.min() < 2 * np.timedelta64(LEAD)


@pytest.mark.parametrize("model", ["auto", "mobius"])
def test_too_few_rows_to_hold_out_give_no_arcs(model):
    pairs = from_the_papers_model(8)
    fitted = load_model(fit(pairs, FitOptions(model=model)).to_json())
    forecast = fitted.predict(pairs.x)
    assert fitted.validation is None
    assert forecast.arcs is None
    assert np.isfinite(forecast.angles).all()


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_mobius_arcs_cover_new_rows(mobius, level):
    new = from_the_papers_model(5000, seed=1)
    forecast = mobius.predict(new.x, level=level)
    covered = np.abs(difference(forecast.angles, new.y)) <= forecast.arcs
    assert covered.mean(axis=1) == pytest.approx(level, abs=0.04)


def test_mobius_forecasts_a_lone_angle_by_persistence_with_its_arcs(mobius):
    new = from_the_papers_model(5000, seed=2)
    alone = Angles(new.x.phi, np.full(5000, np.nan))
    assert np.isnan(mobius.predict(alone).angles).all()
    forecast = mobius.predict(alone, partial=True)
    assert forecast.angles.phi == pytest.approx(new.x.phi)
    assert np.isnan([forecast.angles.theta, forecast.arcs.theta]).all()
    assert forecast.missing == {"theta": 5000}
    covered = np.abs(difference(new.x.phi, new.y.phi)) <= forecast.arcs.phi
    assert covered.mean() == pytest.approx(0.9, abs=0.04)


def test_a_model_from_given_parameters_has_no_arcs_and_dates_its_forecasts():
    series = example_series(days=1)
    forecast = MobiusModel.from_parameters(TRUTH, lead=LEAD).predict(series)
    assert forecast.arcs is None
    assert (forecast.valid_time - series.time == np.timedelta64(6, "h")).all()


@pytest.mark.parametrize("level", [0, 1, 90, np.nan])
def test_a_level_that_is_no_probability_is_refused(mobius, level):
    with pytest.raises(InputError, match="level"):
        mobius.predict(Angles.from_degrees([1], [2]), level=level)


def test_a_large_fit_counts_every_pair_and_validates_on_a_sample():
    model = fit(from_the_papers_model(MAX_SAMPLE + 500), FitOptions(model="mobius"))
    assert (model.n, model.validation.rows) == (MAX_SAMPLE + 500, MAX_SAMPLE)


def test_progress_rises_and_can_stop_a_fit():
    shares = []
    fit(example_series(days=10), FitOptions(lead=LEAD, bootstrap=5), progress=shares.append)
    assert shares == sorted(shares)
    assert 0 <= shares[0] < shares[-1] <= 1

    def cancel(share):
        raise TimeoutError

    with pytest.raises(TimeoutError):
        fit(example_series(days=10), FitOptions(lead=LEAD), progress=cancel)


@pytest.mark.parametrize("text", ["", "[]", '{"model": "other"}', '{"model": "anchored"}'])
def test_text_that_is_no_model_is_refused(text):
    with pytest.raises(InputError, match="as it was exported"):
        load_model(text)
