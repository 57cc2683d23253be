"""The plots of a report, as inline SVG within a budget of bytes."""

import io
import re
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from ... import plot
from ..._base.optional import require
from ..._base.warnings import held_back, muted
from ..._results.report import Report
from .._confusion import MOST_CLASSES
from .._drawing import shorten
from .._intervals import draw_reports
from .findings import Findings, Request

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SQUARE, _WIDE = (4.6, 3.9), 6.0
_MOST_NAMED_CLASSES = 12
# A plot with too many marks has them as pixels, at the first of these resolutions that fits.
_RESOLUTIONS = (130, 90, 60, 40, 25, 12)
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "evalkit",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


class Picture(NamedTuple):
    """A plot that is yet to be drawn, its size in inches, and how to read it."""

    title: str
    caption: str
    draw: Callable[..., "Axes"]
    size: tuple[float, float] = _SQUARE


def pictures_of_task(request: Request, found: Findings) -> Iterator[Picture]:
    """The plots that the task and every model's kind of prediction allow."""
    true, problems = request.y_true, list(found.problems.values())
    first, kinds = problems[0], {problem.prediction for problem in problems}
    models = request.models if len(request.models) > 1 else next(iter(request.models.values()))
    weighted = {key: request.reading[key] for key in ("input", "ignore_label")}
    weighted["sample_weight"] = request.sampling["sample_weight"]
    options = weighted | {key: request.reading[key] for key in ("pos_label", "labels")}
    if kinds == {"value"} and not any(problem.width for problem in problems):
        draw = partial(plot.residuals, true, models, **weighted | {"input": None})
        yield Picture("Errors", _CAPTIONS["residuals"], draw, (_WIDE, 3.9))
    is_named = first.task != "binary" or first.pos_label is not None
    if kinds <= {"proba", "logit", "score"} and is_named and found.has_curves:
        for title, curve in (
            ("ROC curve", plot.roc),
            ("Precision and recall", plot.precision_recall),
        ):
            draw = partial(curve, true, models, task=first.task, **options)
            yield Picture(title, _CAPTIONS[curve.__name__], draw)
        if "score" not in kinds and first.has_one_label:
            draw = partial(plot.calibration, true, models, ci=request.sampling["ci"], **options)
            yield Picture("Calibration", _CAPTIONS["calibration"], draw)
    report, problem = found.reports[found.leader], found.problems[found.leader]
    n_classes = report._confusion.shape[0] if report._confusion and problem.has_one_label else 0
    if 0 < n_classes <= MOST_CLASSES and problem.prediction != "value":
        threshold, predicted = request.thresholds[found.leader], request.models[found.leader]
        draw = partial(
            plot.confusion, true, predicted, task=first.task, threshold=threshold, **options
        )
        size = _SQUARE if n_classes <= _MOST_NAMED_CLASSES else (8.0, 7.2)
        yield Picture(_of_leader("Confusion matrix", found), _CAPTIONS["confusion"], draw, size)


def picture_of_groups(found: Findings) -> Picture:
    """Every model's first metric in each group."""
    reports = found.reports
    if len(reports) == 1:
        reports = {"": reports[found.leader]}
    n_groups = len(found.reports[found.leader].groups or ())
    height = min(1.2 + 0.2 * n_groups * (len(reports) + 0.3), 10) if n_groups <= 60 else 4
    draw = partial(_draw_groups, reports)
    return Picture(
        f"{next(iter(found.metrics))} in each group", _CAPTIONS["groups"], draw, (_WIDE, height)
    )


def _draw_groups(reports: dict[Hashable, Report], *, ax: "Axes") -> "Axes":
    return draw_reports(reports, None, ax)


def picture_of_slices(found: Findings) -> Picture:
    """The weak slices of the leading model."""
    slices = found.slices[found.leader]
    has_faults = any(own.kind == "wrong" for own in slices.slices)  # which take two more lines
    size = _WIDE, 1.1 + (0.9 if has_faults else 0.6) * len(slices.slices)
    return Picture(
        _of_leader("Weak slices", found), _CAPTIONS["slices"], partial(plot.slices, slices), size
    )


def _of_leader(title: str, found: Findings) -> str:
    return title if len(found.reports) == 1 else f"{title} of {shorten(found.leader)}"


def as_svg(picture: Picture, most_bytes: int, number: int) -> str:
    """Draw a picture in matplotlib's default style, whatever the caller's is.

    `number` keeps its ids apart from those of the other pictures on the page.
    """
    new_figure = require("matplotlib.figure", "plot", "write_report").Figure
    style = require("matplotlib.style", "plot", "write_report")
    # The browser has the fonts, so a letter that matplotlib's own lacks needs no warning.
    with style.context(["default", _STYLE]), held_back(), muted():
        figure = new_figure(picture.size, layout="constrained")
        picture.draw(ax=figure.subplots())
        svg = _saved(figure, _RESOLUTIONS[0])
        for resolution in _RESOLUTIONS:
            if len(svg.encode()) <= most_bytes:
                break
            for ax in figure.axes:
                ax.set_rasterization_zorder(4)  # the axes and all text go above, and stay sharp
                for part in (ax.xaxis, ax.yaxis, *ax.spines.values(), *ax.texts, ax.title):
                    part.set_zorder(5)
            svg = _saved(figure, resolution)
    return re.sub(r"<[^>]*>", lambda tag: _with_own_ids(tag[0], f"p{number}-"), svg)


def _saved(figure: "Figure", resolution: int) -> str:
    """Without the preamble and the namespaces, which HTML does not need."""
    text = io.StringIO()
    metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(text, format="svg", dpi=resolution, metadata=metadata)
    svg = text.getvalue()
    svg = re.sub(r"<[^>]*>", lambda tag: _shortened(tag[0]), svg[svg.index("<svg") :])
    return re.sub(r">\s*\n\s*<", "><", svg)


def _shortened(tag: str) -> str:
    tag = re.sub(r' xmlns(:\w+)?="[^"]*"|(?<=^<g) id="[^"]*"', "", tag).replace(
        "xlink:href", "href"
    )
    tag = re.sub(r'font-family: [^;"]*;? ?', "", tag)  # the page's own font serves
    return tag if tag.startswith("<image") else re.sub(r"(?<=\.\d\d)\d+|(?<= )\s+", "", tag)


def _with_own_ids(tag: str, prefix: str) -> str:
    return re.sub(r'( id="|url\(#|href="#)', rf"\g<1>{prefix}", tag)


_CAPTIONS = {
    "residuals": (
        "Each dot is a row, and its height is how much too low the prediction was. The line is the "
        "mean error, and should stay near zero."
    ),
    "roc": (
        "How many of the positives are found, for each rate of false alarms. The nearer to the top "
        "left, the better; the diagonal is guessing."
    ),
    "precision_recall": (
        "How often an alarm is right (precision), for each share of the positives found (recall). "
        "The nearer to the top right, the better."
    ),
    "calibration": (
        "Whether a stated probability comes true that often. Where the band misses the diagonal, "
        "the probabilities are off by more than chance."
    ),
    "confusion": "What each true class was predicted as. Only the diagonal is right.",
    "groups": "Each mark is a group's value, and the true one likely lies on its line.",
    "slices": "The longer a line, the more the slice's value differs from that of the other rows.",
}
