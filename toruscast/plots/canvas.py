"""The canvas that every plot is drawn on: its colours, type, panels and export.

Everything is styled and placed explicitly. That leaves Matplotlib's global settings alone, and
spares the second drawing pass that its automatic layouts need.
"""

import io
from collections.abc import Iterable
from typing import Any, cast, get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike
from PIL import Image

from toruscast.errors import InputError
from toruscast.plots.kinds import ImageFormat, require_one_of

Style = dict[str, Any]

# From Okabe and Ito's palette. Shape or dash always repeats what a colour says.
BLUE, ORANGE = "#0072b2", "#d55e00"
INK, MUTED, GRID = "#1b2733", "#566573", "#d9dfe5"

OBSERVED: Style = {"color": BLUE, "marker": "o", "label": "Observed"}
PREDICTED: Style = {"color": ORANGE, "marker": "x", "label": "Predicted"}

# Text is written as it is: a `$` starts no formula.
_TEXT: Style = {"size": 9, "color": MUTED, "parse_math": False, "usetex": False}
_TITLE: Style = {"size": 11, "color": INK}

WIDTH = 10.0
_DPI = 120
_MARGIN = 0.25
# More marks than this go into an SVG as one image, which keeps it small and quick to open.
_MAX_VECTOR_MARKS = 500


GivenAxes = Axes | Iterable[Axes]


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """Lets a notebook show it without pyplot."""
        return export(self, "png")


class Canvas:
    """A titled figure of panels. Positions are inches from its top left corner.

    On a user's own axes it draws the panels and the legend, and leaves the rest to the user.
    """

    figure: Figure

    def __init__(self, given: GivenAxes | None = None) -> None:
        self._given: list[Axes] = [] if given is None else list(np.ravel(np.array(given, object)))
        self._own, self._unused = given is None, iter(self._given)
        if not all(isinstance(axes, Axes) and axes.name == "rectilinear" for axes in self._given):
            raise InputError("ax: give plain Matplotlib axes, such as plt.subplots() makes.")

    def begin(
        self,
        title: str,
        guide: str,
        *,
        height: float,
        panels: int,
        width: float = WIDTH,
        dpi: int = _DPI,
    ) -> None:
        self._width = width
        self._height, self._divided = height, len(self._given) == 1 < panels
        if self._own:
            self.figure = _Figure((width, height), dpi=dpi, facecolor="white")
            self.figure.set_layout_engine("none")
        elif len(self._given) in (1, panels):
            self.figure = cast("Figure", self._given[0].get_figure(root=True))
        else:
            raise InputError(
                f"ax: {len(self._given)} axes were given for {panels} panels; give one for each "
                "panel, or one for all."
            )
        self.write(_MARGIN, 0.36, title, size=13, weight="bold", color=INK)
        self.write(_MARGIN, 0.6, guide, size=9.5)

    def write(self, left: float, top: float, text: str, **style: Any) -> None:
        if self._own and text:
            look: Style = _TEXT | style
            self.figure.text(*self._at(left, top), text, **look)

    def footnote(self, text: str) -> None:
        self.write(_MARGIN, self._height - 0.12, text, size=8.5)

    def legend(self, *styles: Style, columns: int | None = None, top: float = 0.12) -> None:
        look: Style = {"frameon": False, "fontsize": 9.5, "labelcolor": INK, "handletextpad": 0.6}
        look |= {"handles": [_key(style) for style in styles], "columnspacing": 1.2}
        if self._own:
            if self._width < WIDTH / 2:
                look |= {
                    "fontsize": 8.5,
                    "handlelength": 1.2,
                    "columnspacing": 0.8,
                    "labelspacing": 0.2,
                    "borderaxespad": 0,
                }
            corner, columns = self._at(self._width - 0.15, top), columns or len(styles)
            key = self.figure.legend(
                loc="upper right", bbox_to_anchor=corner, ncols=columns, **look
            )
        elif self._divided:
            key = self._given[0].legend(loc="upper center", ncols=len(styles), **look)
        else:
            look |= {"frameon": True, "fontsize": 8}
            key = self._given[0].legend(loc="upper right", **look)
        for text in key.get_texts():
            text.set_parse_math(False)

    def blank(self, left: float, top: float, width: float, height: float, title: str) -> Axes:
        """A panel with no axes drawn, under a centred title."""
        axes = self._add_axes(left, top, width, height)
        axes.set_axis_off()
        self.write(left + width / 2, top - 0.04, title, ha="center", **_TITLE)
        if not self._own:
            axes.set_aspect("equal")
            axes.set_title(title, **_TEXT | _TITLE)
        return axes

    def chart(
        self, left: float, top: float, width: float, height: float, title: str, *, x: str, y: str
    ) -> Axes:
        """A gridded panel, with a title and the names of its two axes."""
        self.write(left, top - 0.09, title, **_TITLE)
        self.write(left + width / 2, top + height + 0.44, x, ha="center")
        self.write(left - 0.72, top + height / 2, y, rotation=90, ha="center", va="center")
        axes = self._add_axes(left, top, width, height)
        if not self._own:
            axes.set_title(title, **_TEXT | _TITLE)
            axes.set_xlabel(x, **_TEXT)
            axes.set_ylabel(y, **_TEXT)
        axes.set_facecolor("white")
        axes.spines[:].set_color(GRID)
        axes.tick_params(
            left=False, bottom=False, pad=1, labelsize=8.5, labelcolor=MUTED, grid_color=GRID
        )
        axes.grid(visible=True, linewidth=0.6)
        axes.set_axisbelow(True)
        return axes

    def _add_axes(self, left: float, top: float, width: float, height: float) -> Axes:
        box = (*self._at(left, top + height), width / self._width, height / self._height)
        if self._own:
            return self.figure.add_axes(box)
        if self._divided:
            self._given[0].set_axis_off()
            return self._given[0].inset_axes(box)
        return next(self._unused)

    def _at(self, left: float, top: float) -> tuple[float, float]:
        return left / self._width, 1 - top / self._height


def beside(side: int, count: int) -> float:
    """How far right of the first of two panels this one lies. One alone is centred."""
    return 4.85 * (side + (2 - count) / 2)


def export(figure: Figure, format: ImageFormat) -> bytes:
    require_one_of("format", format, get_args(ImageFormat))
    buffer = io.BytesIO()
    if format == "svg":
        figure.savefig(buffer, format="svg", dpi=_DPI, metadata={"Date": None})
    else:
        rgba, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
        Image.frombuffer("RGBA", size, rgba).convert("RGB").save(buffer, "png", compress_level=3)
    return buffer.getvalue()


def dots(axes: Axes, x: ArrayLike, y: ArrayLike, *, crowd: int, **style: Any) -> None:
    """Mark points, smaller and fainter the larger the `crowd` that they belong to."""
    size = min(5.0, max(2.0, 18 / max(crowd, 1) ** 0.26))
    look: Style = {
        "markersize": size,
        "markeredgewidth": size / 4 if style["marker"] == "x" else 0,
        "alpha": min(0.9, 0.3 + size / 6),
        "rasterized": crowd > _MAX_VECTOR_MARKS,
        "clip_on": False,
    }
    axes.plot(x, y, linestyle="none", **look | style)


def _key(style: Style) -> Line2D:
    """A legend entry, at a size that can be read however small the marks are."""
    plain: Style = {"linestyle": "none"} if "marker" in style else {"solid_capstyle": "butt"}
    return Line2D([], [], markersize=6, markeredgewidth=1.4, **plain | style)
