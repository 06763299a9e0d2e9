import io
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from PIL import Image
from scipy import stats

from toruscast.circular.angles import TURN, Angles, wrap
from toruscast.data.observations import Pairs
from toruscast.data.thinning import spread_rows
from toruscast.errors import InputError
from toruscast.models.mobius import MobiusModel, MobiusParameters
from toruscast.plots import PLOT_KINDS, draw, draw_track, plot, roses
from toruscast.plots.axis import DirectionScale
from toruscast.plots.canvas import BLUE, ORANGE
from toruscast.plots.comparison import Comparison
from toruscast.plots.drawing import image, plot_comparison
from toruscast.plots.labels import Notation
from toruscast.plots.torus import is_hidden
from toruscast.plots.track import shortest_path
from toruscast.records import PerAngle

MODEL = MobiusModel.from_parameters(MobiusParameters.from_array([1, 0.3, 0.2, 2, 0.4, 3, 0.5]))
AWKWARD = PerAngle[str](phi=r"$\nosuch{$ <b>--> & 5$", theta="a\x00\nb" + "x" * 5000)


def pairs_of(n):
    rng = np.random.default_rng(0)
    x = Angles(*rng.uniform(0, TURN, (2, n)))
    return Pairs(x, Angles(*wrap(MODEL.respond(x) + rng.normal(0, 0.3, (2, n)))))


def hours(n):
    return np.datetime64("2024-03-01", "s") + 3600 * np.arange(n)


def ink(png, colour):
    """The columns and rows of the pixels of about this colour, below the legend."""
    pixels = np.asarray(Image.open(io.BytesIO(png)).convert("RGB")) / 255
    rows, columns = np.nonzero(np.abs(pixels - to_rgb(colour)).max(axis=2) < 0.15)
    return columns[rows > 80], rows[rows > 80]


@pytest.mark.parametrize("kind", PLOT_KINDS)
def test_each_kind_is_a_png_with_the_data_on_it_whatever_the_labels(kind):
    settings = dict(matplotlib.rcParams.copy(), backend=None)
    png = draw(kind, MODEL, pairs_of(90), labels=AWKWARD)
    assert len(ink(png, BLUE)[0]) > 1000
    assert dict(matplotlib.rcParams.copy(), backend=None) == settings


@pytest.fixture(scope="module")
def many_pairs():
    return pairs_of(50_000)


@pytest.mark.parametrize("kind", PLOT_KINDS)
def test_an_svg_of_many_rows_is_small_and_keeps_labels_as_text(kind, many_pairs):
    svg = draw(kind, MODEL, many_pairs, labels=AWKWARD, format="svg")
    tags = {element.tag.split("}")[1] for element in ElementTree.fromstring(svg).iter()}
    assert "svg" in tags
    assert not tags & {"b", "script"}
    assert rb"$\nosuch{$" in svg
    assert len(svg) < 1_000_000


def test_drawing_never_starts_pyplot():
    code = (
        "import sys, numpy as np; from toruscast.circular.angles import Angles;"
        "from toruscast.plots import draw_track; a = Angles(np.ones(2), np.ones(2));"
        "draw_track(np.arange(2).astype('M8[h]'), a, a, a);"
        "print('matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_the_circular_scatter_is_a_compass_that_fills_from_the_centre():
    east, north = (Angles(*np.full((2, 40), angle)) for angle in (TURN / 4, 0.0))
    comparison = Comparison(Pairs(east, east), north, Notation(), ("phi", "theta"))
    png = image(plot_comparison("circular-scatter", comparison), "png")
    (seen_x, seen_y), (expected_x, expected_y) = ink(png, BLUE), ink(png, ORANGE)
    seen_x, expected_x = seen_x[seen_x < 600], expected_x[expected_x < 600]
    centre_x, centre_y = np.median(expected_x), np.median(seen_y)
    assert seen_x.min() == pytest.approx(centre_x, abs=12)
    assert seen_x.max() - centre_x == pytest.approx(centre_y - expected_y.min(), abs=4)
    assert seen_x.max() - centre_x > 200


def test_the_density_is_a_normal_kernel_that_wraps_round_north():
    share = roses.share_per_10_degrees(np.radians([358.0]), np.radians(8))
    distance = (np.arange(360) - 358 + 180) % 360 - 180
    assert share == pytest.approx(10 * stats.norm.pdf(distance, scale=8), abs=1e-9)


def test_a_flat_axis_does_not_split_a_cluster_at_north():
    directions = np.radians([350, 355, 0, 5, 10])
    assert np.diff(
        DirectionScale.around(Notation(), directions).place(directions)
    ) == pytest.approx([5] * 4)


def test_the_torus_hides_its_underside_and_shows_its_top():
    ring = np.linspace(0, TURN, 12)
    assert is_hidden(Angles(ring, np.full(12, -TURN / 4))).all()
    assert not is_hidden(Angles(ring, np.full(12, TURN / 4))).any()


def test_thinning_is_even_and_does_not_lock_on_to_the_hour_of_day():
    rows = spread_rows(24 * 1000, 1000)
    assert (rows // 24).tolist() == list(range(1000))
    assert len(set(rows % 24)) == 24


def test_a_forecast_line_crosses_north_the_short_way_and_breaks_at_gaps():
    linked = np.array([True, True, False])
    _, y, _ = shortest_path(np.arange(4.0), np.array([350.0, 10, 20, 30]), np.ones(4), linked)
    np.testing.assert_equal(y, [350, 370, np.nan, 10, 20, np.nan, 30, np.nan])


@pytest.mark.parametrize("rows", [1, 2, 200, 50_000])
def test_a_track_shows_forecasts_that_nothing_has_verified_yet(rows):
    forecast, nothing = Angles(*np.ones((2, rows))), Angles(*np.full((2, rows), np.nan))
    png = draw_track(hours(rows), nothing, forecast, forecast, labels=AWKWARD, title="$\\x$")
    assert len(ink(png, ORANGE)[0]) > 10
    assert len(ink(png, BLUE)[0]) == 0


def test_a_track_shows_observations_before_the_first_forecast():
    observed, nothing = Angles(*np.ones((2, 50))), Angles(*np.full((2, 50), np.nan))
    png = draw_track(hours(50), observed, nothing, None)
    assert len(ink(png, BLUE)[0]) > 100
    assert len(ink(png, ORANGE)[0]) == 0


def test_what_cannot_be_drawn_is_refused_with_the_reason():
    one = Angles(np.ones(1), np.ones(1))
    with pytest.raises(InputError, match="without its data"):
        draw("qq", MODEL, None)
    with pytest.raises(InputError, match=r"kind: 'pie' .* circular-scatter"):
        draw("pie", MODEL, pairs_of(10))
    with pytest.raises(InputError, match=r"format: 'gif' .* png, svg"):
        draw("qq", MODEL, pairs_of(10), format="gif")
    with pytest.raises(InputError, match="differ in length"):
        draw_track(hours(2), one, one, None)
    with pytest.raises(InputError, match="nothing to draw"):
        draw_track(hours(0), one, one, None)


def test_a_plot_is_a_figure_or_is_drawn_on_the_axes_given():
    pairs, figure = pairs_of(50), Figure()
    left, right, whole, single = figure.subplots(1, 4)
    assert len(plot("qq", MODEL, pairs).axes) == 2
    assert plot("scatter", MODEL, pairs, angle="theta", signed=True, ax=[left, right]) is figure
    assert (left.get_title(), left.get_ylim()) == ("theta", (-180, 180))
    observed = np.degrees(np.angle(np.exp(1j * pairs.y.theta)))
    assert left.lines[0].get_ydata() == pytest.approx(observed)
    plot("density", MODEL, pairs, ax=whole)
    plot("density", MODEL, pairs, angle="phi", ax=single)
    assert (len(whole.child_axes), len(single.child_axes), figure.texts) == (2, 0, [])
    with pytest.raises(InputError, match="2 axes were given for 4 panels"):
        plot("residuals", MODEL, pairs, ax=[left, right])
