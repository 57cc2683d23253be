"""Values with their intervals, one below the other."""

import math
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from .._base.messages import say
from .._inputs.errors import EVALUATE_WITH, ArgumentError, listing
from .._results.comparison import Comparison
from .._results.difference import Difference
from .._results.estimate import Estimate
from .._results.formatting import format_level, format_number
from .._results.group_table import format_key, title_of
from .._results.report import Report
from .._verbs.cross_validation.validation_result import CrossValidation
from ._drawing import AS_TYPED, GREY, axes_for, finish, next_style, reference_line, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED = 60
_POOLED = "(all rows)"

# For each model, the estimate on each line of the plot.
Series = dict[Hashable, dict[Hashable, Estimate]]

ModelName = TypeVar("ModelName", bound=Hashable)


def intervals(
    result: Report
    | CrossValidation
    | Mapping[ModelName, Report]
    | Mapping[ModelName, CrossValidation]
    | Comparison,
    metric: str | None = None,
    *,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw values with their intervals.

    Parameters
    ----------
    result : Report, CrossValidation, Comparison or dict
        What to draw:

        - A report from `evalkit.evaluate` with ``ci=`` gets a line for each metric, or with ``by=``
          for each group. Over 60 groups are sorted by value and not named.
        - A result of `evalkit.cross_validate` shows each fold, their mean and their range.
        - A result of `evalkit.compare` shows each model's difference from the baseline.
        - A dict of each model's name to its report, or to its cross-validation, draws the models
          together. The reports' intervals must all have one level.

    metric : str, optional
        The key of the one metric to draw. By default all are drawn, or with groups or a comparison
        the first.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on. Metrics that do not lie between -1 and 1 each get axes of their
        own, within the space of `ax`, and this is then the topmost.

    See Also
    --------
    evalkit.evaluate : With ``ci=``, makes a report that has intervals.
    evalkit.compare : Gives an interval for the difference between models.
    evalkit.plot.slices : Draws the weak slices that a search has found.

    Examples
    --------
    >>> import evalkit as ek
    >>> report = ek.evaluate([0, 1] * 50, [0, 1] * 40 + [1, 0] * 10, ci=0.9)
    >>> ek.plot.intervals(report).get_xlabel()
    'Value, with 90% interval'
    """
    if isinstance(result, Comparison):
        return draw_comparison(result, metric, ax)
    named: Mapping[Any, object] = {}
    if isinstance(result, (Report, CrossValidation)):
        named = {"": result}
    elif isinstance(result, Mapping):
        named = result
    learners = {name: own for name, own in named.items() if isinstance(own, CrossValidation)}
    if learners and len(learners) == len(named):
        return _draw_folds(learners, metric, ax)
    reports = {name: own for name, own in named.items() if isinstance(own, Report)}
    if not reports or len(reports) < len(named):
        raise ArgumentError(
            "result must be from evaluate, cross_validate or compare, or be a dict of reports or "
            "of cross-validations. A leaderboard goes to plot.leaderboard."
        )
    levels = {report.ci for report in reports.values()}
    if None in levels or len(levels) > 1:
        raise ValueError(
            say("Every report needs intervals of one level; {}{ci}.", EVALUATE_WITH, ci=0.95)
        )
    return draw_reports(reports, metric, ax)


def draw_reports(reports: dict[Hashable, Report], metric: str | None, ax: "Axes | None") -> "Axes":
    """Draw each model's report, by metric or by group. The reports need not have intervals."""
    first = next(iter(reports.values()))
    _check_metric(reports, metric)
    with_interval = "" if first.ci is None else f", with {format_level(first.ci)} interval"
    if first._groups is None:
        series: Series = {
            model: {key: value for key, value in report.items() if metric in (None, key)}
            for model, report in reports.items()
        }
        topmost, _ = _draw_metrics(series, reports, f"Value{with_interval}", ax)[0]
        return topmost
    key = metric or next(iter(first))
    series = {
        model: {group: own[key] for group, own in (report.groups or {}).items()}
        for model, report in reports.items()
    }
    ax = _draw(series, ax)
    if len(reports) == 1:
        label = f"all rows ({format_number(first[key])})"
        reference_line(ax, [first[key]] * 2, [0, 1], label, ax.get_xaxis_transform())
    return finish(ax, f"{key}{with_interval}", first._groups.title(), "above")


def _check_metric(reports: Mapping[Hashable, Report], metric: str | None) -> None:
    if metric is not None and not all(metric in report for report in reports.values()):
        first = next(iter(reports.values()))
        raise ValueError(
            f"metric is {metric!r}, which a report lacks; the first has {listing([*first])}."
        )


def _draw_metrics(
    series: Series, reports: Mapping[Hashable, Report], x_label: str, ax: "Axes | None"
) -> list[tuple["Axes", list[Hashable]]]:
    """Each panel's axes and keys. Metrics between -1 and 1 share one, and others have their own."""
    bounds = {key: entry.bounds for own in reports.values() for key, entry in own._entries.items()}
    panels: dict[Hashable, list[Hashable]] = {}
    for key in dict.fromkeys(key for found in series.values() for key in found):
        highest = (bounds[str(key)] or (0, math.inf))[1]
        values = [found[key] for found in series.values() if key in found]
        is_unit = 0 < highest <= 1 and not any(value < -1 for value in values)
        panels.setdefault(None if is_unit else key, []).append(key)
    heights = [0.2 * len(keys) * (len(series) + 0.5) + 0.1 for keys in panels.values()]
    ax = axes_for(ax, (6.4, min(1.2 + sum(heights) + 0.3 * len(panels), 12)))
    drawn = list(zip(_split(ax, heights), panels.values()))
    for own, keys in drawn:
        some = {name: {k: found[k] for k in keys if k in found} for name, found in series.items()}
        _draw(some, own)
        is_last, y_label = own is drawn[-1][0], "Metric" if len(drawn) == 1 else ""
        finish(own, x_label if is_last else "", y_label, "above" if own is ax else None)
    return drawn


def _split(ax: "Axes", heights: list[float]) -> list["Axes"]:
    """These axes at the top of their own space, and new ones below."""
    if len(heights) == 1:
        return [ax]
    if (space := ax.get_subplotspec()) is None:
        left, bottom, right, top = ax.get_position().extents
        grid = ax.figure.add_gridspec(left=left, bottom=bottom, right=right, top=top)
        space = grid[0]
    gap = 0.8 if ax.figure.figure.get_layout_engine() is None else None
    rows = space.subgridspec(len(heights), 1, height_ratios=heights, hspace=gap)
    ax.set_subplotspec(rows[0])
    return [ax, *(ax.figure.add_subplot(rows[at]) for at in range(1, len(heights)))]


def _draw_folds(
    learners: Mapping[Hashable, CrossValidation], metric: str | None, ax: "Axes | None"
) -> "Axes":
    """Each fold's value and their range. Folds share training rows, so they give no interval."""
    means = {name: own.mean for name, own in learners.items()}
    _check_metric(means, metric)
    series: Series = {
        name: {
            key: Estimate(means[name][key], np.fmin.reduce(values), np.fmax.reduce(values))
            for key, values in own._values.items()
            if metric in (None, key)
        }
        for name, own in learners.items()
    }
    panels = _draw_metrics(series, means, "Each fold's value, and their mean", ax)
    for own, keys in panels:
        lines = own.get_lines()[-len(learners) :]  # the axes may hold earlier ones too
        for number, (learner, line) in enumerate(zip(learners.values(), lines)):
            for place, key in enumerate(keys):
                values = learner._values.get(str(key), np.empty(0))
                y = np.full(len(values), place + _offset(number, len(learners)))
                own.scatter(values, y, 50, line.get_color(), marker="|", linewidths=1)
    return panels[0][0]


def _offset(number: int, n_series: int) -> float:
    """How far a series stands from the middle of its line, so that models do not overlap."""
    return 0.6 * ((number + 0.5) / n_series - 0.5)


def draw_comparison(whole: Comparison, metric: str | None, ax: "Axes | None") -> "Axes":
    """Draw each model's difference from the baseline, in all the rows and in any groups."""
    if metric not in (None, *whole.metrics):
        raise ValueError(
            f"metric is {metric!r}, but the comparison has {listing([*whole.metrics])}."
        )
    comparison = whole.metrics.get(metric or "", whole)

    def estimate(found: Difference) -> Estimate:
        return Estimate(found.difference, found.low, found.high)

    series: Series = {"": {model: estimate(found) for model, found in comparison.items()}}
    title, label = "Model", shorten(comparison.baseline)
    if comparison.groups is not None and comparison._groups is not None:
        parts = {_POOLED: comparison, **comparison.groups}
        series = {m: {key: estimate(part[m]) for key, part in parts.items()} for m in comparison}
        title = title_of(comparison._groups.names)
    else:
        label += f" ({format_number(comparison.scores[comparison.baseline])})"
    ax = _draw(series, ax)
    reference_line(ax, [0, 0], [0, 1], label, ax.get_xaxis_transform())
    if margin := comparison.margin:
        edge = -margin if comparison._compared[comparison.metric].greater_is_better else margin
        ax.axvline(edge, color=GREY, linestyle="--", linewidth=1, label=f"margin ({margin:g})")
    level = format_level(comparison.ci)
    what, target = comparison.metric, comparison._compared[comparison.metric].target
    what = what if target is None else f"the distance of {what} from {target:g}"
    return finish(ax, f"Difference in {what}, with {level} interval", title, "above")


def _draw(series: Series, ax: "Axes | None") -> "Axes":
    keys = list(dict.fromkeys(key for found in series.values() for key in found))
    if is_crowded := len(keys) > _MOST_NAMED:
        first = next(iter(series.values()))
        keys.sort(key=lambda key: -np.nan_to_num(first.get(key, math.nan), nan=-math.inf))
    height = 4.6 if is_crowded else min(1.6 + 0.2 * len(keys) * (len(series) + 0.5), 12)
    ax, place = axes_for(ax, (6.4, height)), {key: at for at, key in enumerate(keys)}
    for number, (model, found) in enumerate(series.items()):
        y = np.array([place[key] for key in found]) + _offset(number, len(series))
        points = np.array([(own, own.low, own.high) for own in found.values()], float)
        x, low, high = points.reshape(-1, 3).T
        style = next_style(ax, marker=True)
        style["linestyle"], style["markersize"] = "", 2 if is_crowded else 6
        if model == "":  # a lone series needs no line in the legend
            style["gid"] = None
        ax.plot(x, y, label=shorten(model), **style)
        # An unbounded interval runs to the edge of all that is finite.
        numbers = np.concatenate([x, low, high])
        finite = numbers[np.isfinite(numbers)]
        ends = np.clip([low, high], finite.min(), finite.max()) if len(finite) else (low, high)
        left, right = np.where(np.isnan(x), math.nan, ends)
        for limit, end, arrow in ((low, left, "<"), (high, right, ">")):
            if (is_open := np.isinf(limit) & ~np.isnan(x)).any():
                ax.scatter(end[is_open], y[is_open], 30, style["color"], marker=arrow, zorder=3)
        ax.hlines(y, left, right, color=style["color"], linewidth=0.5 if is_crowded else 1.5)
    if not is_crowded:
        ax.set_yticks(range(len(keys)), [shorten(format_key(key)) for key in keys], **AS_TYPED)
    ax.set_ylim(len(keys) - 0.5, -0.5)
    return ax
