"""What the plots share: axes, line styles, a legend of literal text, and thinning."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal, Required, TypedDict

import numpy as np

from .._base.messages import printable
from .._base.optional import require
from .._base.typing import Array
from .._inputs.labels import starts_run

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.transforms import Transform


class LineStyle(TypedDict, total=False):
    """Keywords for `Axes.plot`. `gid` says whether and where the legend lists the line."""

    color: Required[str]
    gid: Required[Literal["series", "summary", "reference"] | None]
    linestyle: str | tuple[int, tuple[int, ...]]
    linewidth: float
    marker: str
    markersize: float
    alpha: float
    zorder: float
    label: str


class _TextStyle(TypedDict):
    parse_math: bool
    usetex: bool


LegendPlace = Literal["above", "best", "lower right", "upper left", "upper right"]

# Six of Okabe and Ito's colours, which stay apart under colour blindness, and a brown. The dashes
# keep the lines apart when printed in grey.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#8C6D31")
_DASHES = (
    "-",
    "--",
    "-.",
    (0, (1, 1)),
    (0, (6, 1, 1, 1, 1, 1)),
    (0, (8, 3)),
    (0, (3, 3)),
    (0, (8, 1, 3, 1)),
)
_MARKERS = "os^DvP*X"
_COLUMNS_DRAWN = 2000  # finer than the pixels of a page-wide figure
_LONGEST_TEXT = 40
GREY = "#888888"
AS_TYPED: _TextStyle = {"parse_math": False, "usetex": False}


def axes_for(ax: "Axes | None", size: tuple[float, float] = (5.4, 4.6)) -> "Axes":
    """The caller's axes, or those of a new figure."""
    if ax is not None:
        return ax
    pyplot = require("matplotlib.pyplot", "plot", "Plotting")
    new: Axes = pyplot.subplots(figsize=size, layout="constrained")[1]
    return new


def shorten(value: Hashable) -> str:
    """A name on one line, with its middle cut if it would crowd out the plot."""
    text, half = printable(" ".join(str(value).splitlines())), _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]}…{text[1 - half :]}"


def entry(*names: Hashable, value: str = "") -> str:
    """A line of a legend: whose it is, and its metric."""
    named = ", ".join(filter(None, map(shorten, names)))
    return f"{named} ({value})" if named and value else named or value


def next_style(ax: "Axes", marker: bool = False) -> LineStyle:
    """The style of a new series, apart from those already on the axes."""
    count = sum(line.get_gid() == "series" for line in ax.get_lines())
    return {
        "color": _COLOURS[count % len(_COLOURS)],
        "linestyle": _DASHES[count % len(_DASHES)],
        "gid": "series",
        "marker": _MARKERS[count % len(_MARKERS)] if marker else "",
    }


def reference_line(
    ax: "Axes",
    x: Sequence[float],
    y: Sequence[float],
    label: str,
    transform: "Transform | None" = None,
    dashes: str = ":",
) -> None:
    """Draw the line of chance or of perfection, unless an earlier call has."""
    if label not in (line.get_label() for line in ax.get_lines()):
        style: LineStyle = {"color": GREY, "linewidth": 1, "zorder": 1, "gid": "reference"}
        ax.plot(x, y, label=label, linestyle=dashes, transform=transform or ax.transData, **style)


def room_in(ax: "Axes") -> tuple[float, float]:
    """The width and the height of the axes in points, once the figure has been laid out."""
    ax.figure.figure.draw_without_rendering()
    points = 72 / ax.figure.dpi
    return points * ax.bbox.width, points * ax.bbox.height


def finish(ax: "Axes", x_label: str, y_label: str, legend_at: LegendPlace | None) -> "Axes":
    """Label the axes, and list the series and then the reference lines."""
    ax.set_xlabel(printable(x_label), **AS_TYPED)
    ax.set_ylabel(printable(y_label), **AS_TYPED)
    ours = [ln for ln in ax.get_lines() if ln.get_gid() in ("series", "summary", "reference")]
    others = [found for found in ax.get_legend_handles_labels()[0] if found not in ours]
    handles = others + sorted(ours, key=lambda line: line.get_gid() == "reference")
    if legend_at is not None and handles:
        # The texts are set afterwards, or one that starts with an underscore would be left out.
        draw = partial(ax.legend, handles, ["x"] * len(handles), fontsize="small", handlelength=3)
        if legend_at == "above":
            # Long names of rows leave the axes narrow, so the legend grows towards them.
            legend = draw(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False)
        else:
            legend = draw(loc=legend_at)
        for text, handle in zip(legend.get_texts(), handles):
            text.set_text(label := str(handle.get_label()))
            if handle in ours:
                text.update({"text": printable(label), **AS_TYPED})
    return ax


def unit_square(ax: "Axes") -> None:
    """Both axes from 0 to 1, with room for a line along an edge."""
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))


def thin(x: Array, y: Array, span: tuple[float, float] | None = None) -> tuple[Array, Array]:
    """Of a curve whose x only rises or only falls, the points that decide how it looks.

    Those are the first, last, lowest and highest in each narrow column of the plot, which
    reaches over `span`, or else as far as the curve.
    """
    if len(x) <= 4 * _COLUMNS_DRAWN:
        return x, y
    # Halved first, since the range of x could overflow.
    first, last = span or (x[0], x[-1])
    share = (x / 2 - first / 2) / ((last / 2 - first / 2) or 1)
    starts = np.flatnonzero(starts_run((share * _COLUMNS_DRAWN).astype(np.int16))).tolist()
    kept = set()
    for start, stop in zip(starts, [*starts[1:], len(x)]):
        column = y[start:stop]
        kept |= {start, stop - 1, start + int(column.argmin()), start + int(column.argmax())}
    at = sorted(kept)
    return x[at], y[at]
