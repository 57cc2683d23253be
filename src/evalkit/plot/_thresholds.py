"""Metrics against the decision threshold."""

from typing import TYPE_CHECKING

import numpy as np

from .._direction import has_best
from .._problem.options import as_options
from .._registry import Metrics, metric, resolve
from .._tuning.boundaries import boundary, digits_needed, format_boundary
from .._tuning.class_columns import read_scores
from .._tuning.thresholds.binary_search import BinarySearch
from .._tuning.thresholds.goal import Goal
from .._typing import Data, InputKind, Label
from ._drawing import axes_for, entry, finish, models_in, next_style, shorten, thin

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def thresholds(
    y_true: Data,
    y_score: Data,
    metrics: Metrics | None = None,
    *,
    input: InputKind | None = None,
    pos_label: Label | None = None,
    labels: Data = None,
    ignore_label: Label | None = None,
    sample_weight: Data = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw metrics against the threshold, and mark where each is best on these rows.

    Parameters
    ----------
    y_true, input, pos_label, labels, ignore_label, sample_weight, ax
        As for `roc`, on binary data.
    y_score : array-like, or dict of model to array-like
        Scores.
    metrics : metric or list of metrics, optional
        Metrics of labels. By default precision, recall and F1, or for several models F1 alone.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import evalkit as ek
    >>> ax = ek.plot.thresholds([0, 0, 1, 1], [0.1, 0.2, 0.4, 0.9])
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['precision', 'recall', 'f1 (best 1.000 at 0.3)']
    """
    models = models_in(y_score, "y_score")
    default = "f1" if len(models) > 1 else ["precision", "recall", "f1"]
    chosen = resolve(default if metrics is None else metrics)
    goals = [Goal(metric(found, name=key), None, None) for key, found in chosen.items()]
    # One goal that holds every metric, so that a single sweep serves them all.
    everything = Goal(goals[0].metrics[goals[0].key], None, None)
    for goal in goals[1:]:
        everything.add(goal.metrics[goal.key])
    options = as_options(input=input, pos_label=pos_label, labels=labels, ignore_label=ignore_label)
    sweeps = {}
    for model, given in models.items():
        task = read_scores("thresholds", y_true, ("y_score", given), sample_weight, options)
        if task.problem.task != "binary":
            raise ValueError("A threshold separates two classes; pass y_true == c and c's scores.")
        sweeps[model] = BinarySearch(everything, task).sweep(slice(None))

    ax = axes_for(ax, (6.4, 4.4))
    for model, (descending, values) in sweeps.items():
        is_finite = np.isfinite(descending)
        for goal in goals:
            found, label, style = values[goal.key], entry(model, goal.key), next_style(ax)
            if has_best(own := goal.metrics[goal.key]) and not own._record.is_best_at_an_end:
                best = goal.choose(values, descending[0])
                at = boundary(descending, best)
                digits = digits_needed(descending[max(best - 1, 0) : best + 1], [at], 3)
                printed = format_boundary(at, digits)
                label = entry(model, goal.key, value=f"best {found[best]:.3f} at {printed}")
                ax.scatter(at, found[best], color=style["color"], zorder=3)
            # A value holds from its score down to the next lower one.
            x, y = thin(descending[is_finite].astype(np.float64), found[1:][is_finite])
            ax.plot(x, y, label=label, drawstyle="steps-post", **style)
    y_label = shorten(goals[0].key) if len(goals) == 1 else "Value"
    quantity = "probability" if input == "logit" else "score"
    return finish(ax, f"Threshold (positive where {quantity} ≥ threshold)", y_label, "best")
