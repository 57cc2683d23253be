"""Precision, recall and the other rates of one class against the rest."""

from functools import partial

from .._core.arithmetic import ratio
from .._core.counts import ClassCounts
from .._core.finish import SIGNED_UNIT
from .._core.label_arguments import label_rows
from .._core.label_rows import AnyLabelRows, LabelRows
from .._core.sums import Sums
from .._registry import register
from .._typing import Data, Label, LabelList, Score
from ._per_class import Average, Rate, RatePlan, ZeroDivision, proportion, rate_plan

PRECISION = proportion("Precision", lambda c: (c.tp, c.fp), "predicted positives")
RECALL = proportion("Recall", lambda c: (c.tp, c.fn), "true positives to find")
SPECIFICITY = proportion("Specificity", lambda c: (c.tn, c.fp), "true negatives to find")
NPV = proportion("NPV", lambda c: (c.tn, c.fn), "predicted negatives")
FPR = proportion("The false positive rate", lambda c: (c.fp, c.tn), "true negatives to find")
SELECTION_RATE = proportion("The selection rate", lambda c: (c.tp + c.fp, c.fn + c.tn), "rows")
JACCARD = Rate("Jaccard", lambda c: ratio(c.tp, c.tp + c.fp + c.fn), "positives, true or predicted")
YOUDEN_J = Rate(
    "Youden's J",
    lambda c: RECALL.formula(c) + SPECIFICITY.formula(c) - 1,
    "positives or no negatives in y_true",
    SIGNED_UNIT,
)


@register(
    "precision",
    partial(rate_plan, PRECISION),
    needs="label",
    greater_is_better=True,
    is_best_at_an_end=True,
)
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
        One label per row, or 0/1 indicator matrices with one column per label.
    labels : array-like, optional
        The classes to score, in order; for indicator matrices, column numbers. By default, all
        that occur, sorted. Not used with ``average="binary"``.
    pos_label : label, default 1
        The class scored with ``average="binary"``.
    average : {"binary", "micro", "macro", "weighted", "samples", None}, default "binary"
        Score `pos_label` alone; pool all classes' counts; take the mean over classes, plain or
        weighted by their true rows; take the mean over multilabel records; or give every class.
    sample_weight : array-like, optional
        A non-negative weight for each row.
    zero_division : {"warn", 0, 1, nan}, default "warn"
        The value of 0 / 0. "warn" gives 0 with a warning; NaN is left out of averages.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better; one per class with ``average=None``.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.precision_score([1, 1, 0, 1, 0], [1, 1, 1, 1, 0])
    0.75
    """
    plan = rate_plan(PRECISION, labels, pos_label, average, zero_division)
    return plan.run(label_rows(y_true, y_pred, sample_weight))


@register(
    "recall",
    partial(rate_plan, RECALL),
    needs="label",
    greater_is_better=True,
    is_best_at_an_end=True,
)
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
    >>> ek.recall_score(["ill", "ill", "well"], ["ill", "well", "well"], pos_label="ill")
    0.5
    """
    plan = rate_plan(RECALL, labels, pos_label, average, zero_division)
    return plan.run(label_rows(y_true, y_pred, sample_weight))


@register(
    "specificity",
    partial(rate_plan, SPECIFICITY),
    needs="label",
    greater_is_better=True,
    is_best_at_an_end=True,
    counts_true_negatives=True,
)
def specificity_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: LabelList | None = None,
    pos_label: Label | None = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Score:
    """The share of negatives that are left alone: tn / (tn + fp).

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
    >>> ek.specificity_score([0, 0, 0, 0, 1], [0, 0, 1, 0, 1])
    0.75
    """
    plan = rate_plan(SPECIFICITY, labels, pos_label, average, zero_division)
    return plan.run(label_rows(y_true, y_pred, sample_weight))


@register(
    "npv",
    partial(rate_plan, NPV),
    needs="label",
    greater_is_better=True,
    is_best_at_an_end=True,
    counts_true_negatives=True,
)
def npv_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: LabelList | None = None,
    pos_label: Label | None = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Score:
    """Negative predictive value, the share of predicted negatives that are right: tn / (tn + fn).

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
    >>> ek.npv_score([0, 1, 1, 0], [0, 0, 1, 1])
    0.5
    """
    plan = rate_plan(NPV, labels, pos_label, average, zero_division)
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
    >>> ek.jaccard_score([1, 1, 1, 0], [1, 0, 0, 1])
    0.25
    """
    plan = rate_plan(JACCARD, labels, pos_label, average, zero_division)
    return plan.run(label_rows(y_true, y_pred, sample_weight))


@register(
    "youden_j",
    partial(rate_plan, YOUDEN_J),
    needs="label",
    greater_is_better=True,
    counts_true_negatives=True,
)
def youden_j(
    y_true: Data,
    y_pred: Data,
    *,
    labels: LabelList | None = None,
    pos_label: Label | None = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Score:
    """Recall plus specificity minus one. Public by its name in the registry alone."""
    plan = rate_plan(YOUDEN_J, labels, pos_label, average, zero_division)
    return plan.run(label_rows(y_true, y_pred, sample_weight))


@register(
    "fpr",
    partial(rate_plan, FPR),
    needs="label",
    greater_is_better=False,
    is_best_at_an_end=True,
    counts_true_negatives=True,
)
def false_positive_rate(
    y_true: Data,
    y_pred: Data,
    *,
    labels: LabelList | None = None,
    pos_label: Label | None = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Score:
    """The share of negatives that are predicted positive: fp / (fp + tn), or 1 - specificity.

    Parameters
    ----------
    y_true, y_pred : array-like or sparse matrix
        One label per row, or 0/1 indicator matrices with one column per label.
    labels : array-like, optional
        The classes to score, in order; for indicator matrices, column numbers. By default, all
        that occur, sorted. Not used with ``average="binary"``.
    pos_label : label, default 1
        The class that ``average="binary"`` scores.
    average : {"binary", "micro", "macro", "weighted", "samples", None}, default "binary"
        Score the positive class; pool the counts of all classes; take the classes' mean, plain or
        weighted by their true rows; take the mean over multilabel records; or give every class's.
    sample_weight : array-like, optional
        A non-negative weight for each row.
    zero_division : {"warn", 0, 1, nan}, default "warn"
        The value where the denominator is zero. "warn" is 0 with a warning.

    Returns
    -------
    float or ndarray
        From 0 to 1, lower is better; one per class with ``average=None``.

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
                "Each row is predicted as one class, so the mean selection rate of all the classes "
                "is the same for any model; name one, as in metric('selection_rate', labels=[c])."
            )
        return counts

    return plan._replace(reduce=reduce)


@register(
    "selection_rate",
    _selection_plan,
    needs="label",
    greater_is_better=None,
    is_best_at_an_end=True,
    counts_true_negatives=True,
)
def selection_rate(
    y_true: Data,
    y_pred: Data,
    *,
    labels: LabelList | None = None,
    pos_label: Label | None = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Score:
    """The share of rows that are predicted positive, whatever their truth.

    Parameters
    ----------
    y_true, y_pred : array-like or sparse matrix
        One label per row, or 0/1 indicator matrices with one column per label.
    labels : array-like, optional
        The classes to score, in order; for indicator matrices, column numbers. By default, all
        that occur, sorted. Not used with ``average="binary"``.
    pos_label : label, default 1
        The class that ``average="binary"`` scores.
    average : {"binary", "micro", "macro", "weighted", "samples", None}, default "binary"
        Score the positive class; pool the counts of all classes; take the classes' mean, plain or
        weighted by their true rows; take the mean over multilabel records; or give every class's.
    sample_weight : array-like, optional
        A non-negative weight for each row.
    zero_division : {"warn", 0, 1, nan}, default "warn"
        The value where the denominator is zero. "warn" is 0 with a warning.

    Returns
    -------
    float or ndarray
        From 0 to 1, with no better side; one per class with ``average=None``.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.selection_rate([0, 0, 0, 0, 1], [0, 0, 1, 0, 1])
    0.4
    """
    plan = _selection_plan(labels, pos_label, average, zero_division)
    return plan.run(label_rows(y_true, y_pred, sample_weight))
