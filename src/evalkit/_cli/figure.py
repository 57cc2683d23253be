"""The picture that --plot saves."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from .. import plot
from .._optional import require
from .._problem.problem import Problem
from .._registry import Metric
from .._results.report import Report
from .._warnings import held_back
from ..plot._intervals import draw_reports
from .call import problem_of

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
    shared = ("input", "pos_label", "labels", "ignore_label", "sample_weight")
    return {key: keywords.get(key) for key in shared}


def panels_of_scores(true: Any, scores: Any, keywords: dict[str, Any]) -> list[Panel]:
    """The two curves, of one model or a dict of them."""
    options = _options(keywords)
    return [partial(draw, true, scores, **options) for draw in (plot.roc, plot.precision_recall)]


def panels_of(
    report: Report,
    metrics: dict[str, Metric] | None,
    true: Any,
    predicted: Any,
    keywords: dict[str, Any],
) -> list[Panel]:
    """What suits the task and the predictions, and then the report's own values."""
    options = _options(keywords)
    panels: list[Panel] = []
    if report.task == "regression" and true.ndim == 1:
        of_rows = {key: options[key] for key in ("ignore_label", "sample_weight")}
        panels.append(partial(plot.residuals, true, predicted, **of_rows))
    elif report.task in ("binary", "multiclass"):
        panels += _panels_of_classes(
            report, problem_of(true, predicted, keywords, metrics), true, predicted, keywords
        )
    if not panels or report.ci is not None or report.groups is not None:
        panels.append(partial(draw_reports, {"": report}, None))
    return panels


def _panels_of_classes(
    report: Report, problem: Problem, true: Any, predicted: Any, keywords: dict[str, Any]
) -> list[Panel]:
    options, threshold = _options(keywords), keywords["threshold"]
    confusion = partial(
        plot.confusion, true, predicted, task=report.task, threshold=threshold, **options
    )
    if problem.prediction == "value":  # a regressor's ratings
        return [partial(plot.residuals, true, predicted, ignore_label=options["ignore_label"])]
    if problem.prediction == "label":
        return [confusion]
    panels = panels_of_scores(true, predicted, keywords)
    if problem.prediction != "score":
        return [*panels, partial(plot.calibration, true, predicted, **options), confusion]
    if report.task == "multiclass" or threshold is not None:
        panels.append(confusion)
    return panels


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
