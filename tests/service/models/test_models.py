import numpy as np
import pytest

from tests.browser import broken_images, browser_page
from tests.service.requests import (
    TRUTH,
    alone,
    arc_between,
    equation_4_1,
    fit,
    ok,
    pairs,
    problem,
    rows,
    series,
)
from tests.service.stack import WAIT
from toruscast.plots import PLOT_KINDS

BUOY = series(60)


@pytest.fixture(scope="module")
def given(stack):
    created = ok(stack.http.post("/v1/models", json={"parameters": TRUTH}), 201)
    return f"/v1/models/{created['model_id']}"


@pytest.fixture(scope="module")
def fitted(stack):
    return f"/v1/models/{fit(stack.http, series=BUOY, lead='PT6H')['model_id']}"


def predict(http, model, phi, theta, **more):
    body = {"units": "degrees", "x": {"phi": phi, "theta": theta}} | more
    return ok(http.post(f"{model}/predict", json=body))


@pytest.mark.parametrize("n", [0, 1, 20_000])
def test_predictions_follow_equation_4_1(http, given, n):
    x = np.random.default_rng(n).uniform(0, 360, (2, n))
    answer = predict(http, given, *x.tolist())
    predicted = np.array([answer["phi"], answer["theta"]])
    assert predicted.shape == (2, n)
    assert (arc_between(predicted, equation_4_1(*x, **TRUTH)) < 1e-8).all()
    assert ((predicted >= 0) & (predicted < 360)).all()
    assert answer["arcs"] is None


def test_one_direction_written_two_ways_gives_one_prediction(http, given):
    answer = predict(http, given, [0, 360, -10, 350, None], [99] * 5)
    assert answer["phi"][0] == answer["phi"][1]
    assert answer["phi"][2] == answer["phi"][3]
    assert (answer["phi"][4], answer["theta"][4]) == (None, None)


def test_answers_come_in_the_units_asked(http, fitted):
    degrees = predict(http, fitted, [90], [180])
    radians = predict(http, fitted, [np.pi / 2], [np.pi], units="radians")
    assert radians["units"] == "radians"
    assert np.degrees(radians["phi"]) == pytest.approx(degrees["phi"])
    assert np.degrees(radians["arcs"]["theta"]) == pytest.approx(degrees["arcs"]["theta"])


def test_arcs_widen_with_the_level(http, fitted):
    arcs = [predict(http, fitted, [90], [120], level=level)["arcs"] for level in (0.5, 0.9, 0.99)]
    assert 0 < arcs[0]["phi"][0] < arcs[1]["phi"][0] < arcs[2]["phi"][0] <= 180


def test_a_series_is_answered_oldest_first_and_never_from_later_rows(http, fitted):
    def answer(part):
        return ok(http.post(f"{fitted}/predict", json={"series": rows(BUOY, part)}))

    newest_first, first_part = answer(slice(None, None, -1)), answer(slice(500))

    assert newest_first["time"] == BUOY["time"]
    assert newest_first["valid_time"][-1] == "2025-01-01T06:00:00Z"
    assert newest_first["phi"][:500] == pytest.approx(first_part["phi"], abs=1e-6)
    assert [phi is None for phi in newest_first["phi"]] == [phi is None for phi in BUOY["phi"]]


def test_a_model_of_going_to_data_needs_the_convention_and_answers_in_it(http):
    model = (
        f"/v1/models/{fit(http, series=BUOY | {'phi_direction': 'to'}, lead='PT6H')['model_id']}"
    )
    unstated = {"units": "degrees", "x": {"phi": [90], "theta": [270]}}
    assert "phi_direction" in problem(http.post(f"{model}/predict", json=unstated))
    assert "phi_direction" in problem(http.post(f"{model}/predict", json={"series": BUOY}))

    imported = http.post("/v1/models/import", content=http.get(f"{model}/export").content)
    assert ok(imported, 201)["labels"]["phi"] == "wave direction"
    problem(http.post(f"{imported.headers['Location']}/predict", json=unstated))

    going = predict(http, model, [90], [270], phi_direction="to")
    coming = predict(http, model, [270], [270], phi_direction="from")

    assert (going["phi_direction"], coming["phi_direction"]) == ("to", "from")
    assert arc_between(going["phi"], coming["phi"]) == pytest.approx(180)
    assert going["theta"] == pytest.approx(coming["theta"])


def test_an_exported_model_imports_and_predicts_the_same(http, fitted):
    exported = http.get(f"{fitted}/export").content
    imported = http.post("/v1/models/import", content=exported)
    assert ok(imported, 201)["format_version"] == 2
    original, copy = (
        predict(http, model, [10, 200], [30, 250])
        for model in (fitted, imported.headers["Location"])
    )
    assert (copy["phi"], copy["arcs"]) == (original["phi"], original["arcs"])
    problem(http.post("/v1/models/import", json={"model": "mobius"}))


def test_a_deleted_model_stops_predicting(http):
    model = f"/v1/models/{fit(http, pairs=pairs())['model_id']}"
    predict(http, model, [1], [2])
    assert http.delete(model).status_code == 204
    body = {"units": "degrees", "x": {"phi": [1], "theta": [2]}}
    assert "no model" in problem(http.post(f"{model}/predict", json=body), 404)


def test_diagnostics_score_the_rows_that_were_fitted(http):
    body = pairs(seed=3)
    model = f"/v1/models/{fit(http, pairs=body, model='mobius')['model_id']}"
    errors = arc_between(predict(http, model, **body["x"])["phi"], body["y"]["phi"])
    diagnostics = ok(http.get(f"{model}/diagnostics"))
    assert diagnostics["residuals"]["phi"]["mae"] == pytest.approx(errors.mean())
    assert diagnostics["branch_cut"] is not None


@pytest.mark.parametrize("kind", PLOT_KINDS)
def test_every_plot_is_served(http, fitted, kind):
    assert http.get(f"{fitted}/plots/{kind}.png").content.startswith(b"\x89PNG")


def test_a_plot_comes_as_svg_that_can_run_nothing(http, fitted):
    response = http.get(f"{fitted}/plots/qq.svg")
    assert "<svg" in response.text
    assert "default-src 'none'" in response.headers["content-security-policy"]


def test_a_plot_that_cannot_be_drawn_says_why(http, given, fitted):
    assert "data" in problem(http.get(f"{given}/plots/qq.png"))
    assert "circular-scatter" in problem(http.get(f"{fitted}/plots/pie.png"))


def test_the_report_shows_labels_as_text(stack):
    labels = {"phi": "<script>alert(1)</script>", "theta": r"cost in $\oops$"}
    model = fit(stack.http, pairs=pairs() | {"labels": labels})
    with browser_page() as page:
        page.goto(f"{stack.url}/v1/models/{model['model_id']}/report")
        assert labels["phi"] in page.inner_text("body")
        assert page.locator("script").count() == 0
        assert page.locator("img").count() > 0
        assert broken_images(page) == []


@pytest.mark.parametrize(("has", "lacks"), [("phi", "theta"), ("theta", "phi")])
def test_one_direction_is_fitted_predicted_backtested_and_reported(http, has, lacks):
    feed = alone(series(20), has)
    model = fit(http, series=feed, lead="PT3H")
    path = f"/v1/models/{model['model_id']}"
    assert (model["parameters"][lacks], model["validation"]["error"][lacks]) == (None, None)
    for body in ({"series": feed}, {"units": "degrees", "x": {has: [200], lacks: [10]}}):
        answer = ok(http.post(f"{path}/predict", json=body))
        assert (answer[lacks], answer["arcs"][lacks]) == (None, None)
        assert min(answer[has][0], answer["arcs"][has][0]) > 0
    assert has in problem(http.post(f"{path}/predict", json={"series": alone(series(2), lacks)}))
    assert http.get(f"{path}/report").status_code == 200
    refused = http.post("/v1/fits", json={"series": feed, "lead": "PT3H", "model": "mobius"})
    assert "two directions" in problem(refused)
    backtest = {"series": feed, "leads": ["PT3H"], "window": "P10D"}
    job = http.post("/v1/backtests", json=backtest, headers=WAIT)
    assert http.get(f"/v1/jobs/{ok(job)['id']}/report").status_code == 200


def test_a_model_of_two_directions_predicts_the_one_that_it_is_given(http):
    feed = series(20)
    path = f"/v1/models/{fit(http, series=feed, lead='PT1H', model='anchored')['model_id']}/predict"
    answer = ok(http.post(path, json={"units": "degrees", "x": {"theta": [200]}}))
    assert answer["phi"] is None
    assert arc_between(answer["theta"], 200) < 20
    apart = {
        "units": "degrees",
        "time": ["2024-01-01T00:00Z", "2024-01-01T00:20Z"],
        "phi": [100, None],
        "theta": [None, 120],
    }
    answer = ok(http.post(path, json={"series": apart}))
    assert arc_between([answer["phi"][1], answer["theta"][1]], [100, 120]).max() < 20
    assert "phi, theta or both" in problem(http.post(path, json={"units": "degrees", "x": {}}))

    paired = f"/v1/models/{fit(http, pairs=pairs(), model='mobius')['model_id']}/predict"
    assert "phi" in problem(http.post(paired, json={"units": "degrees", "x": {"theta": [200]}}))
