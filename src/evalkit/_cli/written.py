"""The picture that --plot saves, and the report of --html."""

import io
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from .._base.optional import require
from .._base.warnings import held_back
from .._base.writing import write_whole
from .._reading.demands import Demands
from .._results.comparison import Comparison
from .._results.leaderboard import Leaderboard
from .._results.report import Report
from .._verbs.predictions import ALONE
from ..plot._choice import pictures_of
from ..plot._intervals import draw_comparison, draw_reports
from ..plot._leaderboard import leaderboard
from ..plot._report.write_report import write_page
from .call import Call
from .options import TableOptions, TrecOptions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PER_ROW = 3

# A plot that has its data, and lacks only a place.
Panel = Callable[["Axes"], "Axes"]


def write_outputs(
    options: TableOptions | TrecOptions, call: Call, panels: Callable[[], list[Panel]]
) -> None:
    """The plot is drawn first and written last, so that a refusal replaces neither file."""
    picture = b"" if options.plot is None else drawn(panels(), options.plot)
    # Either may be a pipe whose reader has left, which must not change the exit status.
    if options.html is not None:
        columns = call.features, call.by, call.clusters, call.time
        with suppress(BrokenPipeError), held_back():  # its warnings are in it
            write_page(Path(options.html), call.predictions, call.demands, call.design(), *columns)
    if options.plot is not None:
        with suppress(BrokenPipeError):
            write_whole(Path(options.plot), picture)


def panels_of_report(call: Call, report: Report) -> list[Panel]:
    """What suits the task and the predictions, and then the report's own values."""
    panels = _panels(call, call.demands, ALONE)
    if not panels or report.ci is not None or report.groups is not None:
        panels.append(partial(draw_reports, {ALONE: report}, None))
    return panels


def panels_of_comparisons(call: Call, demands: Demands, found: list[Comparison]) -> list[Panel]:
    """What shows all the models together, and then their differences."""
    return [*_panels(call, demands, None), *(partial(draw_comparison, own, None) for own in found)]


def panels_of_leaderboard(board: Leaderboard) -> list[Panel]:
    """The one plot of a leaderboard."""
    return [lambda ax: leaderboard(board, ax=ax)]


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
