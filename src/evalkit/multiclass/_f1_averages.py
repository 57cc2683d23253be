"""F1 under the three averages that competitions name."""

from functools import partial

from .._base.typing import Data, LabelList
from .._core.finish import ZeroDivision
from .._core.label_arguments import any_label_rows
from .._registry import register
from ..confusion._f_scores import F1
from ..confusion._per_class import Average, RatePlan, rate_plan


def _f1_plan(average: Average, labels: LabelList | None, zero_division: ZeroDivision) -> RatePlan:
    return rate_plan(F1, labels, None, average, zero_division)


@register(
    "macro_f1", partial(_f1_plan, "macro"), needs="label", greater_is_better=True, of_one_class="f1"
)
def macro_f1(
    y_true: Data,
    y_pred: Data,
    *,
    labels: LabelList | None = None,
    sample_weight: Data = None,
    zero_division: ZeroDivision = "auto",
) -> float:
    """F1 for each class, then the mean, so that every class counts equally.

    Parameters
    ----------
    y_true, y_pred : array-like, sparse matrix or list of collections
        The true and the predicted labels, both in the same form: one label per row, 0/1 indicator
        matrices with one column per label, or a list or set of labels per record.

        Lists such as ``[[0, 1], [1, 0]]``, which all have one length above 1 and hold only 0 and 1,
        are read as indicators. To have them read as labels, pass sets, or pass `labels`; a list
        that repeats a value is a row of indicators even then.
    labels : array-like, optional
        The labels to count; for indicator matrices, column numbers. By default, all that occur in
        `y_true` or `y_pred`.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    zero_division : {"auto", "warn", 0, 1, nan}, default "auto"
        The value in place of 0 / 0, which arises for a class that is neither true nor predicted
        anywhere. "auto" gives NaN with an `UndefinedMetricWarning`, and a mean leaves that out
        silently. "warn" gives 0 with the warning. The others are silent, and NaN is left out of a
        mean.

    Returns
    -------
    float
        From 0 to 1, higher is better.

    See Also
    --------
    micro_f1 : Pools the counts, so that common classes count for more.
    mean_f1 : Takes the mean over records, not classes.
    f1_score : Has every average, and can give each class's F1.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.macro_f1(["a", "b", "c", "c"], ["a", "c", "c", "c"])
    0.6
    """
    plan = _f1_plan("macro", labels, zero_division)
    return plan.run(any_label_rows(y_true, y_pred, sample_weight, labels))


@register(
    "micro_f1", partial(_f1_plan, "micro"), needs="label", greater_is_better=True, of_one_class="f1"
)
def micro_f1(
    y_true: Data,
    y_pred: Data,
    *,
    labels: LabelList | None = None,
    sample_weight: Data = None,
    zero_division: ZeroDivision = "auto",
) -> float:
    """F1 of the counts pooled over all classes. With one label per row, this is accuracy.

    Parameters
    ----------
    y_true, y_pred : array-like, sparse matrix or list of collections
        The true and the predicted labels, both in the same form: one label per row, 0/1 indicator
        matrices with one column per label, or a list or set of labels per record.

        Lists such as ``[[0, 1], [1, 0]]``, which all have one length above 1 and hold only 0 and 1,
        are read as indicators. To have them read as labels, pass sets, or pass `labels`; a list
        that repeats a value is a row of indicators even then.
    labels : array-like, optional
        The labels to count; for indicator matrices, column numbers. By default, all that occur in
        `y_true` or `y_pred`.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    zero_division : {"auto", "warn", 0, 1, nan}, default "auto"
        The value in place of 0 / 0, which arises if none of the labels is true or predicted
        anywhere. "auto" gives NaN with an `UndefinedMetricWarning`, and a mean leaves that out
        silently. "warn" gives 0 with the warning. The others are silent, and NaN is left out of a
        mean.

    Returns
    -------
    float
        From 0 to 1, higher is better.

    See Also
    --------
    macro_f1 : Gives each class the same say, however rare.
    mean_f1 : Gives each record the same say, however many labels it has.
    f1_score : Has every average, and can give each class's F1.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.micro_f1([{"red", "big"}, {"red"}], [{"red"}, {"red"}])
    0.8
    """
    plan = _f1_plan("micro", labels, zero_division)
    return plan.run(any_label_rows(y_true, y_pred, sample_weight, labels))


@register("mean_f1", partial(_f1_plan, "samples"), needs="label", greater_is_better=True)
def mean_f1(
    y_true: Data,
    y_pred: Data,
    *,
    labels: LabelList | None = None,
    sample_weight: Data = None,
    zero_division: ZeroDivision = "auto",
) -> float:
    """F1 between each record's true and predicted labels, then the mean over records.

    Parameters
    ----------
    y_true, y_pred : array-like, sparse matrix or list of collections
        The true and the predicted labels, both in the same form: 0/1 indicator matrices with one
        column per label, or a list or set of labels per record. A plain column of labels is
        refused.

        Lists such as ``[[0, 1], [1, 0]]``, which all have one length above 1 and hold only 0 and 1,
        are read as indicators. To have them read as labels, pass sets, or pass `labels`; a list
        that repeats a value is a row of indicators even then.
    labels : array-like, optional
        The labels to count; for indicator matrices, column numbers. By default, all that occur in
        `y_true` or `y_pred`.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    zero_division : {"auto", "warn", 0, 1, nan}, default "auto"
        The value in place of 0 / 0, which arises for a record with no true and no predicted label.
        "auto" gives 1, since the record is rightly left empty. "warn" gives 0 with an
        `UndefinedMetricWarning`. The others are silent, and NaN is left out of a mean.

    Returns
    -------
    float
        From 0 to 1, higher is better.

    See Also
    --------
    macro_f1 : Takes the mean over classes, not records.
    micro_f1 : Pools the counts, so that records with many labels count for more.
    f1_score : Gives the same for indicator matrices, with ``average="samples"``.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.mean_f1([[1, 2], [3]], [[1, 4], [3]])
    0.75
    """
    plan = _f1_plan("samples", labels, zero_division)
    return plan.run(any_label_rows(y_true, y_pred, sample_weight, labels))
