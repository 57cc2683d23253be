"""F-scores: precision and recall in one number, or side by side."""

from collections.abc import Collection
from functools import partial
from typing import Any, Literal, TypeAlias

from .._core.arithmetic import ratio
from .._core.counts import Outcomes
from .._core.label_arguments import label_rows
from .._core.label_rows import AnyLabelRows
from .._inputs.options import as_real
from .._registry import register
from .._typing import Array, Data, Label, LabelList, Numbers, Score
from ._per_class import (
    Average,
    Averaging,
    Rate,
    RatePlan,
    ZeroDivision,
    rate_plan,
    weighted_support,
)
from ._rates import JACCARD, PRECISION, RECALL

RateName: TypeAlias = Literal["precision", "recall", "f-score"]


def f_rate(beta: float) -> Rate:
    """F-beta, which is precision at beta = 0 and tends to recall."""
    beta = as_real("beta", beta, 0)
    if beta > 1e100:
        return RECALL
    emphasis = beta * beta

    def formula(c: Outcomes) -> Numbers:
        hits = (1 + emphasis) * c.tp
        return ratio(hits, hits + emphasis * c.fn + c.fp)

    return Rate("The F-score", formula, (JACCARD if beta else PRECISION).lacking)


F1 = f_rate(1)


def _fbeta_plan(
    labels: LabelList | None,
    pos_label: Label | None,
    average: Average,
    zero_division: ZeroDivision,
    beta: float = 1,
) -> RatePlan:
    return rate_plan(f_rate(beta), labels, pos_label, average, zero_division)


def precision_recall_f(
    rows: AnyLabelRows, averaging: Averaging, f_score: Rate, warn_for: Collection[RateName]
) -> tuple[Score, Score, Score]:
    """The three rates of the same rows, with warnings for those named in `warn_for`."""
    precision, recall, f = (
        averaging.plan(rate)
        ._replace(finish=partial(averaging.finish, rate, warns=name in warn_for))
        .run(rows)
        for name, rate in (("precision", PRECISION), ("recall", RECALL), ("f-score", f_score))
    )
    return precision, recall, f


@register("f1", partial(rate_plan, F1), needs="label", greater_is_better=True)
def f1_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: LabelList | None = None,
    pos_label: Label | None = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Score:
    """The harmonic mean of precision and recall: 2 tp / (2 tp + fp + fn).

    Parameters
    ----------
    y_true, y_pred : array-like or sparse matrix
        One label per row, or 0/1 indicator matrices with one column per label.
    labels, pos_label, average, sample_weight, zero_division
        As for `precision_score`.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better; one per class with ``average=None``.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.f1_score([0, 1, 2, 2], [0, 2, 2, 2], average=None)
    array([1. , 0. , 0.8])
    """
    plan = rate_plan(F1, labels, pos_label, average, zero_division)
    return plan.run(label_rows(y_true, y_pred, sample_weight))


@register("fbeta", _fbeta_plan, needs="label", greater_is_better=True)
def fbeta_score(
    y_true: Data,
    y_pred: Data,
    *,
    beta: float,
    labels: LabelList | None = None,
    pos_label: Label | None = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Score:
    """The F-score in which recall matters `beta` times as much as precision.

    Parameters
    ----------
    y_true, y_pred : array-like or sparse matrix
        One label per row, or 0/1 indicator matrices with one column per label.
    beta : float
        0 gives precision, 1 gives F1 and infinity gives recall.
    labels, pos_label, average, sample_weight, zero_division
        As for `precision_score`.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better; one per class with ``average=None``.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.fbeta_score([0, 1, 1, 1], [1, 1, 1, 1], beta=2)
    0.9375
    """
    plan = _fbeta_plan(labels, pos_label, average, zero_division, beta)
    return plan.run(label_rows(y_true, y_pred, sample_weight))


def precision_recall_fscore_support(
    y_true: Data,
    y_pred: Data,
    *,
    beta: float = 1.0,
    labels: LabelList | None = None,
    pos_label: Label | None = 1,
    average: Average = None,
    warn_for: Collection[RateName] = ("precision", "recall", "f-score"),
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> tuple[Score, Score, Score, Array | Any]:
    """Precision, recall, F-score and the number of true rows, from one count.

    Parameters
    ----------
    y_true, y_pred : array-like or sparse matrix
        One label per row, or 0/1 indicator matrices with one column per label.
    beta : float, default 1.0
        As for `fbeta_score`.
    labels, pos_label, average, sample_weight, zero_division
        As for `precision_score`, except that `average` defaults to None.
    warn_for : collection of str
        Which of the three rates may warn of being undefined.

    Returns
    -------
    precision, recall, f_score : float or ndarray
        One per class with ``average=None``.
    support : ndarray or None
        Each class's true rows, or their weight; None when averaging.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.precision_recall_fscore_support([0, 1, 1, 1], [1, 1, 0, 1])[3]
    array([1, 3])
    """
    averaging, f_score = Averaging(labels, pos_label, average, zero_division), f_rate(beta)
    rows = label_rows(y_true, y_pred, sample_weight)
    rates = precision_recall_f(rows, averaging, f_score, warn_for)
    if average is not None:
        return *rates, None
    return *rates, weighted_support(rows.class_counts().select(averaging.labels))
