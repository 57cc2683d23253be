"""The picture that --plot saves."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from .. import plot
from .._engine.classification import Binary, Multiclass
from .._engine.observations import Request
from .._optional import require
from .._results.report import Report
from .._warnings import held_back
from ..plot._intervals import draw_reports

_FORMATS = (".png", ".svg", ".pdf")
_PER_ROW = 3

Panel = Callable[..., Any]


def check_target(path: str | None) -> None:
    """Refuse before any file is read what would fail after."""
    if path is None:
        return
    require("matplotlib.figure", "plot", "--plot")
    if Path(path).suffix.lower() not in _FORMATS:
        raise ValueError(f"--plot is {path!r}; end the name with one of {', '.join(_FORMATS)}.")
    if not Path(path).parent.is_dir():
        raise ValueError(f"--plot is {path!r}, but that folder does not exist; make it first.")


def _options(keywords: dict[str, Any]) -> dict[str, Any]:
    return {key: keywords.get(key) for key in ("pos_label", "labels", "sample_weight")}


def panels_of_scores(true: Any, scores: Any, keywords: dict[str, Any]) -> list[Panel]:
    """The two curves, of one model or a dict of them."""
    options = _options(keywords)
    return [partial(draw, true, scores, **options) for draw in (plot.roc, plot.precision_recall)]


def panels_of(report: Report, true: Any, predicted: Any, keywords: dict[str, Any]) -> list[Panel]:
    """What suits the task and the predictions, and then the report's own values."""
    options = _options(keywords)
    panels: list[Panel] = []
    if report.task == "regression" and true.ndim == 1:
        panels.append(
            partial(plot.residuals, true, predicted, sample_weight=options["sample_weight"])
        )
    elif report.task in ("binary", "multiclass"):
        panels += _panels_of_classes(report, true, predicted, keywords)
    if not panels or report.ci is not None or report.groups is not None:
        panels.append(partial(draw_reports, {"": report}, None))
    return panels


def _panels_of_classes(
    report: Report, true: Any, predicted: Any, keywords: dict[str, Any]
) -> list[Panel]:
    options, threshold = _options(keywords), keywords["threshold"]
    confusion = partial(
        plot.confusion, true, predicted, task=report.task, threshold=threshold, **options
    )
    request = Request(true, predicted, None, threshold, report.pos_label, options["labels"])
    if not (Binary if report.task == "binary" else Multiclass)(request).has_scores:
        return [confusion]
    panels = panels_of_scores(true, predicted, keywords)
    if request.predicted.scores.are_probabilities():
        return [*panels, partial(plot.calibration, true, predicted, **options), confusion]
    return panels + [confusion] * (report.task == "multiclass" or threshold is not None)


def save(panels: list[Panel], path: str) -> None:
    """Draw the panels side by side, with no window and no global state."""
    n_rows = -(-len(panels) // _PER_ROW)
    n_columns = -(-len(panels) // n_rows)
    new_figure = require("matplotlib.figure", "plot", "--plot").Figure
    figure = new_figure((5.2 * n_columns, 4.4 * n_rows), layout="constrained")
    with held_back():  # the report has said it already
        for number, draw in enumerate(panels, 1):
            draw(ax=figure.add_subplot(n_rows, n_columns, number))
    figure.savefig(path, dpi=120)
