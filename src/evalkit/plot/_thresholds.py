"""Metrics against the decision threshold."""

from typing import Any

import numpy as np

from .._core.score_arguments import check_scores, require_one_label
from .._engine.run import resolve
from .._inputs.classes import as_label_list
from .._registry import metric
from .._tuning.boundaries import boundary
from .._tuning.class_columns import assign_columns
from .._tuning.thresholds.binary_search import BinarySearch
from .._tuning.thresholds.goal import Goal
from .._typing import Data, Label
from ._drawing import axes_for, entry, finish, models_in, next_style, shorten, thin

# These are best at one end, where they say nothing.
_ONE_SIDED = ("precision", "recall", "specificity", "npv")


def thresholds(
    y_true: Data,
    y_score: Data,
    metrics: Any = None,
    *,
    pos_label: Label = None,
    labels: Data = None,
    sample_weight: Data = None,
    ax: Any = None,
) -> Any:
    """Draw metrics against the threshold, and mark where each is best on these rows.

    Parameters
    ----------
    y_true, pos_label, labels, sample_weight, ax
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
    everything = Goal(goals[0].metrics[goals[0].key], None, None)
    for goal in goals[1:]:
        everything.add(goal.metrics[goal.key])
    listed, sweeps = None if labels is None else as_label_list(labels), {}
    for model, given in models.items():
        truth, scores, weights = check_scores(y_true, given, sample_weight, "y_score")
        columns, codes = assign_columns(require_one_label(truth), scores, given, pos_label, listed)
        if not columns.is_binary:
            raise ValueError("A threshold separates two classes; pass y_true == c and c's scores.")
        classes, values = columns.negative_first(), columns.select(scores.values)
        sweeps[model] = BinarySearch(everything, classes, codes, values, weights).sweep(slice(None))

    ax = axes_for(ax, (6.4, 4.4))
    for model, (descending, values) in sweeps.items():
        is_finite = np.isfinite(descending)
        for goal in goals:
            found, label, style = values[goal.key], entry(model, goal.key), next_style(ax)
            if goal.metrics[goal.key]._record.name not in _ONE_SIDED:
                best = goal.choose(values, descending[0])
                at = boundary(descending, best)
                label = entry(model, goal.key, value=f"best {found[best]:.3f} at {at:.3g}")
                ax.scatter(at, found[best], color=style["color"], zorder=3)
            # A value holds from its score down to the next lower one.
            x, y = thin(descending[is_finite].astype(np.float64), found[1:][is_finite])
            ax.plot(x, y, label=label, drawstyle="steps-post", **style)
    y_label = shorten(goals[0].key) if len(goals) == 1 else "Value"
    return finish(ax, "Threshold (positive where score ≥ threshold)", y_label, "best")
