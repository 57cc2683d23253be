"""Precision, recall, specificity and the other rates of one class against the rest."""

from functools import partial

from .._base.messages import Advice, say
from .._base.typing import Data, Label, LabelList, Score
from .._core.arithmetic import ratio
from .._core.counts import ClassCounts
from .._core.finish import SIGNED_UNIT, Rate, ZeroDivision
from .._core.label_arguments import label_rows
from .._core.label_rows import AnyLabelRows, LabelRows
from .._core.sums import Sums
from .._registry import register
from ._per_class import Average, RatePlan, proportion, rate_plan

PRECISION = proportion("Precision", lambda c: (c.tp, c.fp), "predicted positives")._replace(
    dodged=lambda c: c.fn
)
RECALL = proportion("Recall", lambda c: (c.tp, c.fn), "true positives to find")
JACCARD = Rate(
    "Jaccard",
    lambda c: ratio(c.tp, c.tp + c.fp + c.fn),
    "positives, true or predicted",
    is_overlap=True,
)


@register("precision", partial(rate_plan, PRECISION), needs="label", greater_is_better=True)
def precision_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: LabelList | None = None,
    pos_label: Label | None = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Score:
    """The share of predicted positives that are right: tp / (tp + fp).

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
        The value in place of 0 / 0, which arises where nothing is predicted positive. "auto" gives
        NaN with an `UndefinedMetricWarning`. A mean leaves that out silently, or counts it as 0
        where the truth has what was never predicted. "warn" gives 0 with the warning. The others
        are silent, and NaN is left out of a mean.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better. With ``average=None``, an array with one value per class.

    See Also
    --------
    recall_score : The share of positives that are found.
    f1_score : Precision and recall in one number.
    npv_score : The same for predicted negatives.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.precision_score([1, 1, 0, 1, 0], [1, 1, 1, 1, 0])
    0.75
    """
    plan = rate_plan(PRECISION, labels, pos_label, average, zero_division)
    return plan.run(label_rows(y_true, y_pred, sample_weight))


@register("recall", partial(rate_plan, RECALL), needs="label", greater_is_better=True)
def recall_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: LabelList | None = None,
    pos_label: Label | None = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Score:
    """The share of positives that are found, also called sensitivity: tp / (tp + fn).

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
        The value in place of 0 / 0, which arises where nothing is truly positive. "auto" gives NaN
        with an `UndefinedMetricWarning`, and a mean leaves that out silently. "warn" gives 0 with
        the warning. The others are silent, and NaN is left out of a mean.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better. With ``average=None``, an array with one value per class.

    See Also
    --------
    precision_score : The share of predicted positives that are right.
    specificity_score : The same for negatives.
    recall_at_specificity : Takes scores, and chooses the threshold.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.recall_score(["ill", "ill", "well"], ["ill", "well", "well"], pos_label="ill")
    0.5
    """
    plan = rate_plan(RECALL, labels, pos_label, average, zero_division)
    return plan.run(label_rows(y_true, y_pred, sample_weight))


@register("jaccard", partial(rate_plan, JACCARD), needs="label", greater_is_better=True)
def jaccard_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: LabelList | None = None,
    pos_label: Label | None = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Score:
    """The overlap of true and predicted positives over their union: tp / (tp + fp + fn).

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
    f1_score : Counts the overlap twice, and so is never lower.
    iou_score : The same overlap, for masks.

    References
    ----------
    Jaccard, P. (1912). The distribution of the flora in the alpine zone. New Phytologist.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.jaccard_score([1, 1, 1, 0], [1, 0, 0, 1])
    0.25
    """
    plan = rate_plan(JACCARD, labels, pos_label, average, zero_division)
    return plan.run(label_rows(y_true, y_pred, sample_weight))


SPECIFICITY = proportion("Specificity", lambda c: (c.tn, c.fp), "true negatives to find")
NPV = proportion("NPV", lambda c: (c.tn, c.fn), "predicted negatives")._replace(
    dodged=lambda c: c.fp
)
FPR = proportion("The false positive rate", lambda c: (c.fp, c.tn), "true negatives to find")
SELECTION_RATE = proportion("The selection rate", lambda c: (c.tp + c.fp, c.fn + c.tn), "rows")
YOUDEN_J = Rate(
    "Youden's J",
    lambda c: RECALL.formula(c) + SPECIFICITY.formula(c) - 1,
    "positives or no negatives in y_true",
    SIGNED_UNIT,
)


@register("specificity", partial(rate_plan, SPECIFICITY), needs="label", greater_is_better=True)
def specificity_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: LabelList | None = None,
    pos_label: Label | None = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "auto",
) -> Score:
    """The share of negatives that are left alone: tn / (tn + fp).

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
    zero_division : {"auto", "warn", 0, 1, nan}, default "auto"
        The value in place of 0 / 0, which arises where nothing is truly negative. "auto" gives NaN
        with an `UndefinedMetricWarning`, and a mean leaves that out silently. "warn" gives 0 with
        the warning. The others are silent, and NaN is left out of a mean.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better. With ``average=None``, an array with one value per class.

    See Also
    --------
    recall_score : The same for positives.
    false_positive_rate : One minus specificity.
    npv_score : Divides by the predicted negatives, not the true ones.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.specificity_score([0, 0, 0, 0, 1], [0, 0, 1, 0, 1])
    0.75
    """
    plan = rate_plan(SPECIFICITY, labels, pos_label, average, zero_division)
    return plan.run(label_rows(y_true, y_pred, sample_weight))


@register("npv", partial(rate_plan, NPV), needs="label", greater_is_better=True)
def npv_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: LabelList | None = None,
    pos_label: Label | None = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "auto",
) -> Score:
    """Negative predictive value, the share of predicted negatives that are right: tn / (tn + fn).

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
    zero_division : {"auto", "warn", 0, 1, nan}, default "auto"
        The value in place of 0 / 0, which arises where nothing is predicted negative. "auto" gives
        NaN with an `UndefinedMetricWarning`. A mean leaves that out silently, or counts it as 0
        where the truth has what was never predicted. "warn" gives 0 with the warning. The others
        are silent, and NaN is left out of a mean.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better. With ``average=None``, an array with one value per class.

    See Also
    --------
    precision_score : The same for predicted positives.
    specificity_score : Divides by the rows that are truly negative, not those predicted so.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.npv_score([0, 1, 1, 0], [0, 0, 1, 1])
    0.5
    """
    plan = rate_plan(NPV, labels, pos_label, average, zero_division)
    return plan.run(label_rows(y_true, y_pred, sample_weight))


@register("youden_j", partial(rate_plan, YOUDEN_J), needs="label", greater_is_better=True)
def youden_j(
    y_true: Data,
    y_pred: Data,
    *,
    labels: LabelList | None = None,
    pos_label: Label | None = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "auto",
) -> Score:
    """Recall plus specificity minus one. Public by its name in the registry alone."""
    plan = rate_plan(YOUDEN_J, labels, pos_label, average, zero_division)
    return plan.run(label_rows(y_true, y_pred, sample_weight))


@register("fpr", partial(rate_plan, FPR), needs="label", greater_is_better=False)
def false_positive_rate(
    y_true: Data,
    y_pred: Data,
    *,
    labels: LabelList | None = None,
    pos_label: Label | None = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "auto",
) -> Score:
    """The share of negatives that are predicted positive: fp / (fp + tn), or 1 - specificity.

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
    zero_division : {"auto", "warn", 0, 1, nan}, default "auto"
        The value in place of 0 / 0, which arises where nothing is truly negative. "auto" gives NaN
        with an `UndefinedMetricWarning`, and a mean leaves that out silently. "warn" gives 0 with
        the warning. The others are silent, and NaN is left out of a mean.

    Returns
    -------
    float or ndarray
        From 0 to 1, lower is better. With ``average=None``, an array with one value per class.

    See Also
    --------
    specificity_score : One minus this rate.
    roc_curve : This rate and recall at every threshold of a score.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.false_positive_rate([0, 0, 0, 0, 1], [0, 0, 1, 0, 1])
    0.25
    """
    plan = rate_plan(FPR, labels, pos_label, average, zero_division)
    return plan.run(label_rows(y_true, y_pred, sample_weight))


def _selection_plan(
    labels: LabelList | None, pos_label: Label | None, average: Average, zero_division: ZeroDivision
) -> RatePlan:
    plan = rate_plan(SELECTION_RATE, labels, pos_label, average, zero_division)

    def reduce(rows: AnyLabelRows) -> ClassCounts | Sums:
        counts = plan.reduce(rows)
        if not (isinstance(rows, LabelRows) and isinstance(counts, ClassCounts)):
            return counts
        if average in ("macro", "micro") and set(rows.classes) <= set(counts.classes):
            raise ValueError(
                say(
                    "Each row is predicted as one class, so the mean selection rate of all the "
                    "classes is the same for any model; name one, as in {}.",
                    Advice("metric('selection_rate', labels=[c])", '"selection_rate(labels=[c])"'),
                )
            )
        return counts

    return plan._replace(reduce=reduce)


@register("selection_rate", _selection_plan, needs="label", greater_is_better=None)
def selection_rate(
    y_true: Data,
    y_pred: Data,
    *,
    labels: LabelList | None = None,
    pos_label: Label | None = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "auto",
) -> Score:
    """The share of rows that are predicted positive, whatever their truth.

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

        With one label per row, "micro" and "macro" are refused unless `labels` leaves out a class
        that occurs: over all the classes they are the same for any model.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    zero_division : {"auto", "warn", 0, 1, nan}, default "auto"
        Accepted because the other rates take it, as the value in place of 0 / 0. This rate divides
        by all the rows, so it is always defined.

    Returns
    -------
    float or ndarray
        From 0 to 1, with no better side. With ``average=None``, an array with one value per class.

    See Also
    --------
    recall_score : The same share among the rows that are truly positive.
    false_positive_rate : The same share among the rows that are truly negative.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.selection_rate([0, 0, 0, 0, 1], [0, 0, 1, 0, 1])
    0.4
    """
    plan = _selection_plan(labels, pos_label, average, zero_division)
    return plan.run(label_rows(y_true, y_pred, sample_weight))
