"""The picture that --plot saves."""

import io
from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from .._base.optional import require
from .._base.warnings import held_back
from .._base.writing import check_writable
from .._reading.demands import Demands
from .._results.comparison import Comparison
from .._results.report import Report
from .._verbs.predictions import ALONE
from ..plot._choice import pictures_of
from ..plot._intervals import draw_comparison, draw_reports
from .call import Call

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FORMATS = (".png", ".svg", ".pdf")
_PER_ROW = 3

# A plot that has its data, and lacks only a place.
Panel = Callable[["Axes"], "Axes"]


def check_target(path: str) -> None:
    """Refuse before any file is read what would fail after."""
    require("matplotlib.figure", "plot", "--plot")
    if Path(path).suffix.lower() not in _FORMATS:
        raise ValueError(f"--plot is {path!r}; end the name with one of {', '.join(_FORMATS)}.")
    check_writable(Path(path))


def panels_of_report(call: Call, demands: Demands, report: Report) -> list[Panel]:
    """What suits the task and the predictions, and then the report's own values."""
    panels = _panels(call, demands, ALONE)
    if not panels or report.ci is not None or report.groups is not None:
        panels.append(partial(draw_reports, {ALONE: report}, None))
    return panels


def panels_of_comparisons(call: Call, demands: Demands, found: list[Comparison]) -> list[Panel]:
    """What shows all the models together, and then their differences."""
    return [*_panels(call, demands, None), *(partial(draw_comparison, own, None) for own in found)]


def _panels(call: Call, demands: Demands, leader: Hashable | None) -> list[Panel]:
    predictions = call.predictions
    with held_back():  # the result has said it already
        tasks = {name: predictions.task(name, demands) for name in predictions.models}
        first = next(iter(tasks.values()))
        design = predictions.design(call.design(), first, call.clusters, call.time)
        return [picture.draw for picture in pictures_of(predictions, tasks, design, leader)]


def drawn(panels: list[Panel], path: str) -> bytes:
    """The panels side by side, in the format that the name tells. There is no global state."""
    n_rows = -(-len(panels) // _PER_ROW)
    n_columns = -(-len(panels) // n_rows)
    new_figure = require("matplotlib.figure", "plot", "--plot").Figure
    figure = new_figure((5.2 * n_columns, 4.4 * n_rows), layout="constrained")
    with held_back():  # the report has said it already
        for number, draw in enumerate(panels, 1):
            draw(figure.add_subplot(n_rows, n_columns, number))
    figure.savefig(content := io.BytesIO(), format=Path(path).suffix[1:].lower(), dpi=120)
    return content.getvalue()
