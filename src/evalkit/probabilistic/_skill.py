"""Skill scores, or D²: the share of a loss on probabilities that a model removes."""

import math
from collections.abc import Callable

import numpy as np

from .._base.typing import Array, Data, Label, LabelList, Numbers
from .._core.arithmetic import ratio, total
from .._core.finish import AT_MOST_ONE, TypedPlan, fill_undefined
from .._core.score_rows import AnyScoreRows
from .._core.sums import Sums
from .._registry import register
from ._losses import EPSILON, brier_sums, clipped_log, either_name, log_loss_sums, probability_rows


def _skill_plan(
    loss: Callable[[AnyScoreRows], Sums], base_rate_loss: Callable[[Array, Array], Numbers]
) -> TypedPlan[AnyScoreRows, tuple[Sums, Sums]]:
    """1 - loss / the loss of always predicting each class's share of the rows.

    `base_rate_loss` gives the latter, from the shares of the rows in each class and outside it.
    """

    def finish(summary: tuple[Sums, Sums]) -> Numbers:
        losses, classes = summary
        present, absent = np.moveaxis(np.asarray(classes.mean()), 1, -1)
        # With one class the baseline must be exactly 0, which a clipped logarithm misses.
        truth_varies = (present * absent).any(-1)
        baseline = base_rate_loss(present, absent) * truth_varies
        return fill_undefined(
            1 - ratio(losses.mean(), baseline),
            math.nan,
            lambda: "D² is undefined with one class in y_true; it is NaN.",
        )

    return TypedPlan(
        lambda rows: (loss(rows), rows.class_weights()), finish, AT_MOST_ONE, is_symmetric=True
    )


def _d2_log_loss_plan() -> TypedPlan[AnyScoreRows, tuple[Sums, Sums]]:
    return _skill_plan(log_loss_sums, lambda share, _: -total(share * clipped_log(share, EPSILON)))


@register("d2_log_loss", _d2_log_loss_plan, needs="proba", greater_is_better=True)
def d2_log_loss_score(
    y_true: Data,
    y_proba: Data = None,
    *,
    sample_weight: Data = None,
    labels: LabelList | None = None,
    y_pred: Data = "deprecated",
) -> float:
    """The share of log loss removed, against always predicting the classes' frequencies.

    It is 1 - loss / the loss of those frequencies, also known as McFadden's pseudo-R².

    Parameters
    ----------
    y_true : array-like or sparse matrix
        The true label of each row (integers, booleans or strings), or one-hot rows with one column
        per class.
    y_proba : array-like of shape (n_rows,) or (n_rows, n_classes)
        Every class's probability in the order of `labels`, or for two classes that of the greater
        label alone. A value outside [0, 1] is refused. So are rows that do not sum to 1.
        Required, unless passed as `y_pred`.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    labels : array-like, optional
        The class of each column of `y_proba`, in order. By default, the classes of `y_true`,
        sorted, so it is needed when `y_true` lacks a class. For a single column it lists the two
        classes. An order that is not sorted gives a warning, since scikit-learn ignores it. Not
        used with one-hot rows.
    y_pred : array-like, optional
        scikit-learn's former name for `y_proba`, which gives a `FutureWarning`. Passing both is
        refused.

    Returns
    -------
    float
        At most 1, higher is better. The classes' frequencies in `y_true` score 0, and a worse model
        less. NaN with a warning if `y_true` has one class.

    See Also
    --------
    log_loss : The loss itself.
    d2_brier_score : The same comparison, with squared errors.

    References
    ----------
    McFadden, D. (1974). Conditional logit analysis of qualitative choice behavior. In Frontiers in
    Econometrics. Academic Press.

    Examples
    --------
    >>> import evalkit as ek
    >>> round(ek.d2_log_loss_score([0, 1, 1, 0], [0.2, 0.9, 0.7, 0.4]), 4)
    0.5686
    """
    y_proba = either_name(y_proba, y_pred)
    plan = _d2_log_loss_plan()
    return plan.run(probability_rows(y_true, y_proba, sample_weight, None, labels, "greater"))


def _d2_brier_plan() -> TypedPlan[AnyScoreRows, tuple[Sums, Sums]]:
    return _skill_plan(brier_sums, lambda share, rest: total(share * rest))


@register("d2_brier", _d2_brier_plan, needs="proba", greater_is_better=True)
def d2_brier_score(
    y_true: Data,
    y_proba: Data,
    *,
    sample_weight: Data = None,
    pos_label: Label | None = None,
    labels: LabelList | None = None,
) -> float:
    """The Brier skill score, against always predicting the classes' frequencies.

    It is the share of the Brier score removed: 1 - loss / the loss of those frequencies.

    Parameters
    ----------
    y_true : array-like or sparse matrix
        The true label of each row (integers, booleans or strings), or one-hot rows with one column
        per class.
    y_proba : array-like of shape (n_rows,) or (n_rows, n_classes)
        Every class's probability in the order of `labels`, or for two classes that of `pos_label`
        alone. A value outside [0, 1] is refused. Rows are used as given, with a warning if they do
        not sum to 1.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    pos_label : label, optional
        The class that a single column of `y_proba` speaks of. By default, the greater label if they
        are numbers or booleans. For strings, a single column requires it.
    labels : array-like, optional
        The class of each column of `y_proba`, in order. By default, the classes of `y_true`,
        sorted, so it is needed when `y_true` lacks a class. For a single column it lists the two
        classes. An order that is not sorted gives a warning, since scikit-learn ignores it. Not
        used with one-hot rows.

    Returns
    -------
    float
        At most 1, higher is better. The classes' frequencies in `y_true` score 0, and a worse model
        less. NaN with a warning if `y_true` has one class.

    See Also
    --------
    brier_score_loss : The loss itself.
    d2_log_loss_score : The same comparison, with log loss.

    References
    ----------
    Brier, G. W. (1950). Verification of forecasts expressed in terms of probability. Monthly
    Weather Review.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.d2_brier_score([1, 0], [0.75, 0.5])
    0.375
    """
    plan = _d2_brier_plan()
    return plan.run(probability_rows(y_true, y_proba, sample_weight, pos_label, labels, "numbers"))
