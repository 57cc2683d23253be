"""Metrics, and the net benefit, against the decision threshold."""

from typing import TYPE_CHECKING, NamedTuple, Unpack

import numpy as np

from .._base.typing import Array, Data
from .._core.score_rows import AnyScoreRows, BinaryRows
from .._reading.options import WITHOUT_MASKS, Declared
from .._registry import Metrics, metric, resolve
from .._registry.direction import has_best
from .._verbs.keywords import taking_options
from .._verbs.tuning.boundaries import (
    are_lost_in_rounding,
    as_probabilities,
    digits_needed,
    format_boundary,
    reach,
)
from .._verbs.tuning.class_columns import read_scores
from .._verbs.tuning.thresholds.binary_search import BinarySearch
from .._verbs.tuning.thresholds.goal import Goal
from ..probabilistic._benefit import harm_of_false_alarm
from ._cases import ALL_THRESHOLDS, NOT_DRAWN, scored, to_draw
from ._drawing import axes_for, entry, finish, next_style, reference_line, shorten, thin

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_THRESHOLDS = np.arange(500) / 500


class _Best(NamedTuple):
    """A metric's best value, its threshold, and the scores next to that."""

    value: float
    at: float
    near: Array


@taking_options(NOT_DRAWN, WITHOUT_MASKS, ALL_THRESHOLDS)
def thresholds(
    y_true: Data,
    y_score: Data,
    metrics: Metrics | None = None,
    *,
    sample_weight: Data = None,
    ax: "Axes | None" = None,
    **options: Unpack[Declared],
) -> "Axes":
    """Draw metrics against the threshold, and mark where each is best on these rows.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        Each row's true label, which is one of two classes.
    y_score : array-like of shape (n_rows,) or (n_rows, 2), CrossValidation, or dict of them
        The positive class's score, or a column for each class. A row is predicted positive where
        its score is at or above the threshold. A dict of each model's name to its scores draws the
        models together. A result of `cross_validate` stands for its `oof`.
    metrics : metric, list of metrics or dict of key to metric, optional
        Metrics of predicted labels. Each is a name, one of evalkit's functions, or the result of
        `evalkit.metric`. By default precision, recall and F1, or for several models F1 alone.
    input : {"proba", "score", "logit"}, optional
        What the predictions are: probabilities, scores on any scale, or logits, which go through
        the sigmoid or, with a column for each class, the softmax. By default their values tell, and
        they are never taken for logits. For logits, the thresholds are drawn as probabilities,
        unless a best one is so far out that no probability marks it.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.
    **options
        What the data means, such as `pos_label`, `labels` and `ignore_label`.
        ``help()`` lists each.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on. The legend has each best value and its threshold, except for a
        metric that is always best at one end, such as recall.

    See Also
    --------
    evalkit.tune_threshold : Chooses a threshold, and can apply it to new rows.
    evalkit.metric_at_thresholds : A metric at every threshold, as arrays.
    evalkit.plot.decision_curve : Draws the net benefit against the threshold.

    Examples
    --------
    >>> import evalkit as ek
    >>> ax = ek.plot.thresholds([0, 0, 1, 1], [0.1, 0.2, 0.4, 0.9])
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['precision', 'recall', 'f1 (best 1.000 at 0.3)']
    """
    predictions = to_draw(y_true, y_score, "y_score", sample_weight, options, takes_composite=False)
    default = "f1" if len(predictions.models) > 1 else ["precision", "recall", "f1"]
    chosen = resolve(default if metrics is None else metrics)
    goals = [Goal(metric(found, name=key), None, None) for key, found in chosen.items()]
    # One goal that holds every metric, so that a single sweep serves them all.
    everything = Goal(goals[0].metrics[goals[0].key], None, None)
    for goal in goals[1:]:
        everything.add(goal.metrics[goal.key])
    sweeps, bests, kinds = {}, {}, set()
    for model in predictions.models:
        task = read_scores("thresholds", predictions, model)
        kinds.add(task.problem.prediction)
        if task.problem.task != "binary":
            raise ValueError("A threshold separates two classes; pass y_true == c and c's scores.")
        search = BinarySearch(everything, task)
        sweeps[model] = descending, values = search.sweep(slice(None))
        for goal in goals:
            own, found = goal.metrics[goal.key], values[goal.key]
            is_at_an_end = own._plan and own._plan.rate and own._plan.rate.is_best_at_an_end
            if has_best(own) and not is_at_an_end and not np.isnan(found).all():
                k = goal.choose(values, descending[0])
                near = descending[max(k - 1, 0) : k + 1]
                bests[model, goal.key] = _Best(found[k], search.place(descending, k), near)
    quantity = "score"
    if "logit" in kinds:
        if len(kinds) > 1:
            raise ValueError(
                "Only some of the runs give logits, so their thresholds share no axis; draw each "
                "by itself."
            )
        are_lost = any(are_lost_in_rounding(b.near, b.at, reach) for b in bests.values())
        quantity = "logit" if are_lost else "probability"

    ax = axes_for(ax, (6.4, 4.4))
    for model, (descending, values) in sweeps.items():
        drawn = as_probabilities(descending) if quantity == "probability" else descending
        drawn = drawn.astype(np.float64)
        is_finite = abs(drawn) < np.finfo(np.float64).max  # where infinite logits were put
        for goal in goals:
            found, label, style = values[goal.key], entry(model, goal.key), next_style(ax)
            if np.isnan(found).all():
                label = entry(model, goal.key, value="undefined")
            elif (model, goal.key) in bests:
                value, at, near = bests[model, goal.key]
                if quantity == "probability":
                    at, near = as_probabilities(at).item(), as_probabilities(near)
                printed = format_boundary(at, digits_needed(near, [at], 3))
                label = entry(model, goal.key, value=f"best {value:.3f} at {printed}")
                ax.scatter(at, value, color=style["color"], zorder=3)
            # A value holds from its score down to the next lower one.
            x, y = thin(drawn[is_finite], found[1:][is_finite])
            ax.plot(x, y, label=label, drawstyle="steps-post", **style)
    y_label = shorten(goals[0].key) if len(goals) == 1 else "Value"
    return finish(ax, f"Threshold (positive where {quantity} ≥ threshold)", y_label, "best")


@taking_options(NOT_DRAWN, ALL_THRESHOLDS)
def decision_curve(
    y_true: Data,
    y_proba: Data,
    *,
    sample_weight: Data = None,
    ax: "Axes | None" = None,
    **options: Unpack[Declared],
) -> "Axes":
    """Draw Vickers' decision curve: the net benefit of acting at each threshold of risk.

    A model is of use at the thresholds where it lies above both acting on all and acting on none.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        Each row's true label, which is one of two classes. Or with `task` a mask or a sequence of
        such labels, whose elements are pooled.
    y_proba : array-like of shape (n_rows,) or (n_rows, 2), CrossValidation, or dict of them
        The positive class's probability, or a column for each class. A dict of each model's name to
        its probabilities draws the models together. A result of `cross_validate` stands for its
        `oof`.
    input : {"proba", "logit"}, optional
        What the predictions are: probabilities, or logits, which go through the sigmoid or, with a
        column for each class, the softmax. By default they must be probabilities.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.
    **options
        What the data means, such as `task`, `pos_label` and `labels`. ``help()`` lists each.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on. Grey lines mark acting on all and acting on none.

    See Also
    --------
    evalkit.net_benefit : The value at one threshold.
    evalkit.plot.calibration : Shows whether the probabilities can be read as risks.
    evalkit.plot.thresholds : Draws other metrics against the threshold.

    References
    ----------
    Vickers and Elkin (2006). Decision curve analysis: a novel method for evaluating prediction
    models. Medical Decision Making.

    Examples
    --------
    >>> import evalkit as ek
    >>> ax = ek.plot.decision_curve([0, 0, 1, 1], [0.1, 0.4, 0.3, 0.9])
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['model', 'act on all', 'act on none']
    """
    predictions = to_draw(y_true, y_proba, "y_proba", sample_weight, options, has_one_label=True)
    jobs = scored(predictions, "net_benefit")
    ax, harm, highest = axes_for(ax), harm_of_false_alarm(_THRESHOLDS), 0.0
    for model, job in jobs.items():
        assert isinstance(job.rows, AnyScoreRows)
        rows = job.rows.ranked()
        assert isinstance(rows, BinaryRows)
        scores, positive, negative = rows.sorted_counts().joined()
        n_reached = np.searchsorted(-scores.astype(np.float64), -_THRESHOLDS, side="right")
        whole = positive.sum() + negative.sum()
        tp, fp = (np.append(0, side.cumsum())[n_reached] / whole for side in (positive, negative))
        ax.plot(_THRESHOLDS, tp - fp * harm, label=entry(model) or "model", **next_style(ax))
        highest = max(highest, float(scores[0]))
    share = float(tp[0])
    of_all = (share - (1 - share) * np.asarray(harm)).tolist()
    reference_line(ax, _THRESHOLDS.tolist(), of_all, "act on all", dashes="--")
    reference_line(ax, [0, 1], [0, 0], "act on none")
    # Far below zero nobody would act, and above the highest risk nobody is acted on.
    top = share or 1.0
    ax.set(xlim=(0, min(1.1 * max(highest, share, 0.01), 1)), ylim=(-0.25 * top, 1.1 * top))
    return finish(ax, "Threshold of risk", "Net benefit", "upper right")
