"""F-scores: precision and recall in one number, or side by side."""

from collections.abc import Collection
from functools import partial
from typing import Any, Literal, TypeAlias

from .._base.typing import Array, Data, Label, LabelList, Numbers, Score
from .._core.arithmetic import ratio
from .._core.counts import Outcomes
from .._core.finish import Rate, ZeroDivision
from .._core.label_arguments import label_rows
from .._core.label_rows import AnyLabelRows
from .._inputs.options import as_real
from .._registry import register
from ._per_class import Average, Averaging, RatePlan, rate_plan, weighted_support
from ._rates import JACCARD, PRECISION, RECALL

RateName: TypeAlias = Literal["precision", "recall", "f-score"]

# Above this, F-beta cannot be told from recall, and its formula could overflow.
_HIGHEST_BETA = 1e100


def f_rate(beta: float) -> Rate:
    """F-beta, which is precision at beta = 0 and tends to recall."""
    beta = as_real("beta", beta, 0)
    if beta > _HIGHEST_BETA:
        return RECALL
    emphasis = beta * beta

    def formula(c: Outcomes) -> Numbers:
        hits = (1 + emphasis) * c.tp
        return ratio(hits, hits + emphasis * c.fn + c.fp)

    if beta == 0:
        return Rate("The F-score", formula, PRECISION.lacking, dodged=PRECISION.dodged)
    return Rate("The F-score", formula, JACCARD.lacking, is_overlap=True)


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

    def score(name: RateName, rate: Rate) -> Score:
        finish = partial(averaging.finish, rate, warns=name in warn_for)
        return averaging.plan(rate)._replace(finish=finish).run(rows)

    return score("precision", PRECISION), score("recall", RECALL), score("f-score", f_score)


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
        The true and the predicted labels, both in the same form: one label per row (integers,
        booleans or strings), or 0/1 indicator matrices with one column per label.
    labels : array-like, optional
        The classes to score, in order; for indicator matrices, column numbers. By default, all that
        occur in `y_true` or `y_pred`, sorted. Rows of other classes still count as negatives. Not
        used with ``average="binary"``.
    pos_label : label, default 1
        The class that ``average="binary"`` scores. The other averages do not use it, and warn
        unless it is 1 or None.
    average : {"binary", "micro", "macro", "weighted", "samples", None}, default "binary"
        Each class is scored against the rest. This says what to make of their scores:

        - "binary": give that of `pos_label` alone. It needs one label per row, and at most two
          classes.
        - "micro": add up the counts of all the classes, and score the totals.
        - "macro": take the plain mean, so that a rare class counts as much as a common one.
        - "weighted": take the mean in which each class counts by its rows in `y_true`.
        - "samples": score the labels of each row instead, and take the mean over the rows. It needs
          indicator matrices.
        - None: give an array with the score of each class.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    zero_division : {"auto", "warn", 0, 1, nan}, default "warn"
        The value in place of 0 / 0, which arises where nothing is positive, in truth or in
        prediction. "auto" gives NaN with an `UndefinedMetricWarning`. A mean over classes leaves
        that out silently, and one over rows counts it as 1. "warn" gives 0 with the warning. The
        others are silent, and NaN is left out of a mean.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better. With ``average=None``, an array with one value per class.

    See Also
    --------
    fbeta_score : Lets recall matter more, or less, than precision.
    precision_recall_fscore_support : Gives precision and recall too.
    macro_f1 : The plain mean over classes, which also takes a list of labels per record.

    References
    ----------
    van Rijsbergen, C. J. (1979). Information Retrieval, second edition. Butterworths.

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
        The true and the predicted labels, both in the same form: one label per row (integers,
        booleans or strings), or 0/1 indicator matrices with one column per label.
    beta : float
        How many times as much recall matters as precision: 0 or more. 0 gives precision, 1 gives F1
        and infinity gives recall.
    labels : array-like, optional
        The classes to score, in order; for indicator matrices, column numbers. By default, all that
        occur in `y_true` or `y_pred`, sorted. Rows of other classes still count as negatives. Not
        used with ``average="binary"``.
    pos_label : label, default 1
        The class that ``average="binary"`` scores. The other averages do not use it, and warn
        unless it is 1 or None.
    average : {"binary", "micro", "macro", "weighted", "samples", None}, default "binary"
        Each class is scored against the rest. This says what to make of their scores:

        - "binary": give that of `pos_label` alone. It needs one label per row, and at most two
          classes.
        - "micro": add up the counts of all the classes, and score the totals.
        - "macro": take the plain mean, so that a rare class counts as much as a common one.
        - "weighted": take the mean in which each class counts by its rows in `y_true`.
        - "samples": score the labels of each row instead, and take the mean over the rows. It needs
          indicator matrices.
        - None: give an array with the score of each class.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    zero_division : {"auto", "warn", 0, 1, nan}, default "warn"
        The value in place of 0 / 0, which arises where nothing is positive, in truth or in
        prediction. "auto" gives NaN with an `UndefinedMetricWarning`. A mean over classes leaves
        that out silently, and one over rows counts it as 1. "warn" gives 0 with the warning. The
        others are silent, and NaN is left out of a mean.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better. With ``average=None``, an array with one value per class.

    See Also
    --------
    f1_score : The same with ``beta=1``.
    cost : Puts a price on each kind of error instead.

    References
    ----------
    van Rijsbergen, C. J. (1979). Information Retrieval, second edition. Butterworths.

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
        The true and the predicted labels, both in the same form: one label per row (integers,
        booleans or strings), or 0/1 indicator matrices with one column per label.
    beta : float, default 1.0
        How many times as much recall matters as precision: 0 or more. 0 gives precision, 1 gives F1
        and infinity gives recall.
    labels : array-like, optional
        The classes to score, in order; for indicator matrices, column numbers. By default, all that
        occur in `y_true` or `y_pred`, sorted. Rows of other classes still count as negatives. Not
        used with ``average="binary"``.
    pos_label : label, default 1
        The class that ``average="binary"`` scores. The other averages do not use it, and warn
        unless it is 1 or None.
    average : {"binary", "micro", "macro", "weighted", "samples", None}, default None
        Each class is scored against the rest. This says what to make of their scores:

        - "binary": give that of `pos_label` alone. It needs one label per row, and at most two
          classes.
        - "micro": add up the counts of all the classes, and score the totals.
        - "macro": take the plain mean, so that a rare class counts as much as a common one.
        - "weighted": take the mean in which each class counts by its rows in `y_true`.
        - "samples": score the labels of each row instead, and take the mean over the rows. It needs
          indicator matrices.
        - None: give an array with the score of each class.
    warn_for : collection of str, default ("precision", "recall", "f-score")
        Which of those three may warn of being undefined, with ``zero_division="warn"``. It changes
        no value.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    zero_division : {"auto", "warn", 0, 1, nan}, default "warn"
        The value in place of 0 / 0, which arises for precision where nothing is predicted positive,
        for recall where nothing is truly positive, and for the F-score where both hold. "auto"
        gives NaN with an `UndefinedMetricWarning`. A mean leaves that out silently, or counts it as
        0 where the truth has what was never predicted. "warn" gives 0 with the warning. The others
        are silent, and NaN is left out of a mean.

    Returns
    -------
    precision, recall, f_score : float or ndarray
        Each from 0 to 1, higher is better. With ``average=None``, arrays with one value per class.
    support : ndarray or None
        With ``average=None``, each class's rows in `y_true`, or their weight. Otherwise None.

    See Also
    --------
    classification_report : Lays out these numbers and their averages as a table.
    fbeta_score : Gives the F-score alone.

    References
    ----------
    van Rijsbergen, C. J. (1979). Information Retrieval, second edition. Butterworths.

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
