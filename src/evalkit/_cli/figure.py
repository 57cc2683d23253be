"""The picture that --plot saves."""

import io
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypedDict

import numpy as np

from .. import plot
from .._base.optional import require
from .._base.typing import Array, InputKind, Label
from .._base.warnings import held_back
from .._base.writing import check_writable
from .._engine.tasks import Task
from .._registry import Metric
from .._results.report import Report
from ..plot._intervals import draw_reports
from ..plot._report.findings import ranks_rows
from .call import Call, Keywords
from .cells import Values

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FORMATS = (".png", ".svg", ".pdf")
_PER_ROW = 3


class Panel(Protocol):
    """A plot that has its data, and lacks only a place."""

    def __call__(self, *, ax: "Axes") -> "Axes":
        """Draw on these axes."""


class _PlotKeywords(TypedDict):
    """The keyword arguments that every plot of a classifier takes."""

    input: InputKind | None
    pos_label: Label | None
    labels: list[Label] | None
    ignore_label: Label | None
    sample_weight: Array | None


def check_target(path: str) -> None:
    """Refuse before any file is read what would fail after."""
    require("matplotlib.figure", "plot", "--plot")
    if Path(path).suffix.lower() not in _FORMATS:
        raise ValueError(f"--plot is {path!r}; end the name with one of {', '.join(_FORMATS)}.")
    check_writable(Path(path))


def _for_plots(keywords: Keywords) -> _PlotKeywords:
    return {
        "input": keywords["input"],
        "pos_label": keywords["pos_label"],
        "labels": keywords["labels"],
        "ignore_label": keywords["ignore_label"],
        "sample_weight": keywords["sample_weight"],
    }


def panels_of_scores(
    true: Values, scores: Values | dict[str, Values], keywords: Keywords
) -> list[Panel]:
    """The two curves, of one model or a dict of them."""
    options = _for_plots(keywords)
    return [partial(draw, true, scores, **options) for draw in (plot.roc, plot.precision_recall)]


def panels_of(report: Report, metrics: dict[str, Metric] | None, call: Call) -> list[Panel]:
    """What suits the task and the predictions, and then the report's own values."""
    true, (predicted,), _, keywords = call
    panels: list[Panel] = []
    are_vectors = all(isinstance(side, np.ndarray) and side.ndim == 1 for side in (true, predicted))
    if report.task == "regression" and are_vectors:
        ignored, weight = keywords["ignore_label"], keywords["sample_weight"]
        panels.append(
            partial(plot.residuals, true, predicted, ignore_label=ignored, sample_weight=weight)
        )
    elif report.task in ("binary", "multiclass"):
        panels += _panels_of_classes(report, call.task(metrics), call)
    if not panels or report.ci is not None or report.groups is not None:
        panels.append(partial(draw_reports, {"": report}, None))
    return panels


def _panels_of_classes(report: Report, task: Task, call: Call) -> list[Panel]:
    (true, (predicted,), _, keywords), problem = call, task.problem
    options, threshold = _for_plots(keywords), call.thresholds[0]
    confusion = partial(
        plot.confusion, true, predicted, task=report.task, threshold=threshold, **options
    )
    if problem.prediction == "value":  # a regressor's ratings
        return [partial(plot.residuals, true, predicted, ignore_label=options["ignore_label"])]
    if problem.prediction == "label" or not ranks_rows(task):
        return [confusion]
    panels = panels_of_scores(true, predicted, keywords)
    if problem.prediction != "score":
        return [*panels, partial(plot.calibration, true, predicted, **options), confusion]
    if report.task == "multiclass" or threshold is not None:
        panels.append(confusion)
    return panels


def drawn(panels: list[Panel], path: str) -> bytes:
    """The panels side by side, in the format that the name tells. There is no global state."""
    n_rows = -(-len(panels) // _PER_ROW)
    n_columns = -(-len(panels) // n_rows)
    new_figure = require("matplotlib.figure", "plot", "--plot").Figure
    figure = new_figure((5.2 * n_columns, 4.4 * n_rows), layout="constrained")
    with held_back():  # the report has said it already
        for number, draw in enumerate(panels, 1):
            draw(ax=figure.add_subplot(n_rows, n_columns, number))
    figure.savefig(content := io.BytesIO(), format=Path(path).suffix[1:].lower(), dpi=120)
    return content.getvalue()
