"""The present forecast as a distribution over lead, after the observations that led up to it."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from toruscast.circular.angles import ANGLE_NAMES, TURN, Floats, wrap
from toruscast.data.guidance import Guidance
from toruscast.data.observations import Series, Times
from toruscast.forecast.dependence import even_levels
from toruscast.forecast.distribution import ErrorCurve
from toruscast.live import IssuedForecast, LatestForecast
from toruscast.plots.axis import DirectionScale, days, mark_times
from toruscast.plots.canvas import INK, MUTED, OBSERVED, Canvas, Style, dots
from toruscast.plots.labels import Notation
from toruscast.plots.track import COPIES, shortest_path

_HOUR = np.timedelta64(3600, "s")
# The smallest sets of directions that hold the outcome with these probabilities.
_SHADES = {0.5: "#eda66b", 0.75: "#f5cba4", 0.9: "#fbe9d8"}
_LINE: Style = {"color": "#8f3d00", "linewidth": 1.8, "label": "Forecast"}
_NOW: Style = {"color": MUTED, "linewidth": 1, "linestyle": ":"}
_RUN_COLOURS = ("#009e73", "#332288", "#cc79a7", INK)
_DASHES = ((4, 1.5), (1.2, 1.2), (5, 1.2, 1.2, 1.2))
_COLUMNS, _CELLS, _QUANTILES = 97, 360, 200
_FEW_LEADS = 12


def fan_chart(
    canvas: Canvas,
    latest: LatestForecast,
    series: Series,
    notation: Notation,
    now: np.datetime64 | None,
    *,
    narrow: bool,
) -> None:
    issues = [each for each in (latest.complete, latest.survivor) if each]
    issued = {name: each for each in issues for name in each.directions}
    shown = [at for at, name in enumerate(ANGLE_NAMES) if name in (*issued, *series.measured)]
    start = min((each.time for each in issues), default=series.time[-1])
    end = max((each.valid_time.max() for each in issues), default=start)
    past = series.between(start - np.clip(2 * (end - start), 24 * _HOUR, 48 * _HOUR), end + _HOUR)
    period = days(np.array([min(past.time[:1], default=start), end]))

    width, top, pitch = (3.6, 0.92, 2.0) if narrow else (11.0, 0.66, 2.3)
    height = pitch * len(shown) + (1.0 if narrow else 0.8)
    canvas.begin("", "", height=height, panels=len(shown), width=width, dpi=200 if narrow else 150)
    sources: dict[str, Style] = {
        name: {"color": colour, "dashes": dashes, "linewidth": 1.3, "label": f"Run of {name[:12]}"}
        for name, colour, dashes in zip(
            series.guidance if issues else (), cycle(_RUN_COLOURS), cycle(_DASHES)
        )
    }
    for place, angle in enumerate(shown):
        name, issue = ANGLE_NAMES[angle], issued.get(ANGLE_NAMES[angle])
        title = notation.heading(name) + (", from" if narrow else ", coming from")
        box = 0.62, top + pitch * place, width - 0.74, pitch - 0.54
        axes = canvas.chart(*box, title, x="", y="")
        ahead = issue.angles[angle] if issue else np.empty(0)
        # The forecast weighs more than the past in where the scale is cut.
        scale = DirectionScale.around(notation, past.angles[angle], np.resize(ahead, 3 * len(past)))
        if issue:
            _forecast(axes, scale, issue, angle)
            for source, style in sources.items():
                _run(axes, scale, series.guidance[source], issue, angle, style)
        seen = scale.place(past.angles[angle])
        dots(axes, days(past.time), seen, crowd=len(past) * (2 + 6 * narrow), zorder=4, **OBSERVED)
        if now is not None and period[0] <= (moment := days(np.array([now]))[0]) <= period[1]:
            axes.axvline(moment, **_NOW)
            axes.annotate(
                "now",
                (moment, 1),
                (3, -10),
                ("data", "axes fraction"),
                "offset points",
                size=8.5,
                color=INK,
            )
        scale.mark(axes.yaxis)
        mark_times(axes, period, most_ticks=5 if narrow else 16, least_ticks=2 if narrow else 7)
        axes.xaxis.get_offset_text().set_visible(False)
    canvas.write(width - 0.12, height - 0.1, f"{_date(start)}. Times are UTC.", ha="right")
    shades: list[Style] = [
        {"color": colour, "linewidth": 9, "label": f"Likeliest {level:.0%}"}
        for level, colour in _SHADES.items()
    ]
    keys = [OBSERVED, _LINE, *shades, *sources.values()]
    canvas.legend(
        *keys if issues else [OBSERVED], columns=2 + (len(keys) > 8) if narrow else 7, top=0.0
    )


def _date(issued: np.datetime64) -> str:
    return f"As of {issued.item():%d %b %Y %H:%M}"


def _forecast(axes: Axes, scale: DirectionScale, issue: IssuedForecast, angle: int) -> None:
    rows = np.flatnonzero(~np.isnan(issue.angles[angle] + issue.arcs[angle]))
    rows = rows[issue.valid_time[rows].argsort()]
    if len(rows) == 0:
        return
    curve = ErrorCurve(issue.forecast.distribution.take(rows))
    errors = curve.quantile(even_levels(_QUANTILES))[angle]
    when, centre = days(issue.valid_time[rows]), issue.angles[angle][rows]
    marks = when, scale.place(centre)
    # The track starts from what was observed, with no spread.
    if not np.isnan(observed := issue.observed[angle]).any():
        when, centre = np.append(days(np.array([issue.time])), when), np.append(observed, centre)
        errors = np.vstack([np.zeros(_QUANTILES), errors])
    if len(when) > 1:
        columns = np.linspace(when[0], when[-1], _COLUMNS)
        outcomes = np.unwrap(centre)[:, None] + errors
        between = np.array([np.interp(columns, when, quantile) for quantile in outcomes.T]).T
        levels = _likeliest(wrap(between - np.radians(scale.start)))
        axes.contourf(
            columns,
            scale.start + (np.arange(-1, _CELLS + 1) + 0.5) * (360 / _CELLS),
            np.pad(levels, ((0, 0), (1, 1)), "wrap").T,
            levels=[-1, *_SHADES],
            colors=list(_SHADES.values()),
            zorder=0.4,
        )
    _line(axes, when, scale.place(centre), _LINE)
    if len(rows) <= _FEW_LEADS:
        axes.plot(*marks, "D", color=_LINE["color"], markersize=4)


def _likeliest(outcomes: Floats) -> Floats:
    """For each cell of direction, the probability of all the cells that are likelier than it."""
    cells = (outcomes * (_CELLS / TURN)).astype(int) % _CELLS
    counts = np.array([np.bincount(row, minlength=_CELLS) for row in cells]) / outcomes.shape[1]
    # Smoothing decides only the cells' order, in proportion to the spread. The sums stay exact.
    spectrum = np.fft.rfft(counts)
    spread = np.sqrt(2 - 2 * np.abs(spectrum[:, 1:2]).clip(0, 1)) / 4 + 0.01
    kernel = np.exp(-((spread * np.arange(spectrum.shape[1])) ** 2) / 2)
    order = np.argsort(-np.fft.irfft(spectrum * kernel))
    levels = np.empty_like(counts)
    np.put_along_axis(levels, order, np.take_along_axis(counts, order, 1).cumsum(axis=1), 1)
    return np.asarray(levels - counts)


def _run(
    axes: Axes,
    scale: DirectionScale,
    guidance: Guidance,
    issue: IssuedForecast,
    angle: int,
    style: Style,
) -> None:
    valid: Times = issue.time + (issue.valid_time.max() - issue.time) * np.linspace(0, 1, _COLUMNS)
    runs = guidance.runs[angle]
    newest = runs.newest(np.full(len(valid), issue.time), valid)
    said = wrap(np.angle(runs.at(newest, valid).unit))
    if (known := ~np.isnan(said)).any():
        _line(axes, days(valid[known]), scale.place(said[known]), style)


def _line(axes: Axes, when: Floats, degrees: Floats, style: Style) -> None:
    x, y, _ = shortest_path(when, degrees, degrees, np.ones(len(when) - 1, bool))
    axes.plot(np.tile(x, len(COPIES)), np.add.outer(COPIES, y).ravel(), **style)
