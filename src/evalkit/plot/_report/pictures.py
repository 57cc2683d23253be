"""The plots of a report's results, and any plot as inline SVG within a budget of bytes."""

import io
import re
from functools import partial
from typing import TYPE_CHECKING

from ..._base.optional import require
from ..._base.warnings import held_back, muted
from ..._results.leaderboard import Leaderboard
from .._choice import WIDE, Picture, of_model
from .._intervals import draw_reports
from .._leaderboard import leaderboard, size_of
from .._slices import slices
from .findings import Findings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A plot with too many marks has them as pixels, at the first of these resolutions that fits.
_RESOLUTIONS = (130, 90, 60, 40, 25, 12)
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "evalkit",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def picture_of_groups(found: Findings) -> Picture:
    """Every model's first metric in each group."""
    reports = found.reports
    if len(reports) == 1:
        reports = {"": reports[found.leader]}
    n_groups = len(found.reports[found.leader].groups or ())
    height = min(1.2 + 0.2 * n_groups * (len(reports) + 0.3), 10) if n_groups <= 60 else 4
    title = f"{next(iter(found.metrics))} in each group"
    caption = "Each mark is a group's value, and the true one likely lies on its line."
    return Picture(title, caption, partial(draw_reports, reports, None), (WIDE, height))


def picture_of_leaderboard(board: Leaderboard) -> Picture:
    """How far each model is from the first."""
    caption = "The lines allow for every pair of models. One that misses the dotted line is worse."
    return Picture(
        "Behind the first", caption, lambda ax: leaderboard(board, ax=ax), size_of(board)
    )


def picture_of_slices(found: Findings) -> Picture:
    """The weak slices of the leading model."""
    result = found.slices[found.leader]
    has_faults = any(own.kind == "wrong" for own in result.slices)  # which take two more lines
    size = WIDE, 1.1 + (0.9 if has_faults else 0.6) * len(result.slices)
    title = of_model("Weak slices", found.leader, len(found.reports))
    caption = "The longer a line, the more the slice's value differs from that of the other rows."
    return Picture(title, caption, lambda ax: slices(result, ax=ax), size)


def as_svg(picture: Picture, most_bytes: int, number: int) -> str:
    """Draw a picture in matplotlib's default style, whatever the caller's is.

    `number` keeps its ids apart from those of the other pictures on the page.
    """
    new_figure = require("matplotlib.figure", "plot", "write_report").Figure
    style = require("matplotlib.style", "plot", "write_report")
    # The browser has the fonts, so a letter that matplotlib's own lacks needs no warning.
    with style.context(["default", _STYLE]), held_back(), muted():
        figure = new_figure(picture.size, layout="constrained")
        picture.draw(figure.subplots())
        svg = _saved(figure, _RESOLUTIONS[0])
        for resolution in _RESOLUTIONS:
            if len(svg.encode()) <= most_bytes:
                break
            for ax in figure.axes:
                ax.set_rasterization_zorder(4)  # the axes and all text go above, and stay sharp
                for part in (ax.xaxis, ax.yaxis, *ax.spines.values(), *ax.texts, ax.title):
                    part.set_zorder(5)
            svg = _saved(figure, resolution)
    with_own_ids = partial(re.sub, r'( id="|url\(#|href="#)', rf"\g<1>p{number}-")
    return re.sub(r"<[^>]*>", lambda tag: with_own_ids(tag[0]), svg)


def _saved(figure: "Figure", resolution: int) -> str:
    """Without the preamble and the namespaces, which HTML does not need."""
    text = io.StringIO()
    metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(text, format="svg", dpi=resolution, metadata=metadata)
    svg = text.getvalue()
    svg = re.sub(r"<[^>]*>", lambda tag: _shortened(tag[0]), svg[svg.index("<svg") :])
    return re.sub(r">\s*\n\s*<", "><", svg)


def _shortened(tag: str) -> str:
    tag = re.sub(r' xmlns(:\w+)?="[^"]*"|(?<=^<g) id="[^"]*"', "", tag)
    tag = tag.replace("xlink:href", "href")
    tag = re.sub(r'font-family: [^;"]*;? ?', "", tag)  # the page's own font serves
    return tag if tag.startswith("<image") else re.sub(r"(?<=\.\d\d)\d+|(?<= )\s+", "", tag)
