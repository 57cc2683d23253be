"""How often the prediction is right, over all classes at once."""

import math
from functools import partial

import numpy as np

from .._base.messages import say
from .._base.typing import Array, Data, Numbers
from .._base.warnings import warn
from .._core.arithmetic import dot, ratio, total
from .._core.counts import ClassCounts
from .._core.finish import (
    ANOTHER_VALUE,
    NON_NEGATIVE,
    OF_ALL_ROWS,
    SIGNED_UNIT,
    UNIT,
    ClassMean,
    TypedPlan,
    ZeroDivision,
    as_undefined,
    fill_undefined,
    left_out,
    mean_of_defined,
    some_of,
)
from .._core.label_arguments import label_rows
from .._core.label_rows import AnyLabelRows, single_label_counts
from .._core.sums import Sums
from .._inputs.options import check_flag
from .._registry import register
from ._rates import RECALL


def _matches_plan(right: bool, normalize: bool) -> TypedPlan[AnyLabelRows, Sums]:
    check_flag("normalize", normalize)
    return TypedPlan(
        lambda rows: rows.matches(right=right),
        lambda sums: sums.mean_or_total(normalize),
        UNIT if normalize else NON_NEGATIVE,
        statistic=OF_ALL_ROWS if normalize else None,
        is_plain_mean=normalize,
    )


@register("accuracy", partial(_matches_plan, True), needs="label", greater_is_better=True)
def accuracy_score(
    y_true: Data, y_pred: Data, *, normalize: bool = True, sample_weight: Data = None
) -> float:
    """The share of rows predicted right. A multilabel row needs every label right.

    Parameters
    ----------
    y_true, y_pred : array-like or sparse matrix
        The true and the predicted labels, both in the same form: one label per row (integers,
        booleans or strings), or 0/1 indicator matrices with one column per label.
    normalize : bool, default True
        If True, give the share of rows that are right. If False, give their number, or with
        `sample_weight` their total weight.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.

    Returns
    -------
    float
        From 0 to 1, higher is better. With ``normalize=False``, a count or a weight.

    See Also
    --------
    balanced_accuracy_score : Gives each class the same say, however rare.
    zero_one_loss : The share of rows predicted wrong.
    top_k_accuracy_score : Allows each row several guesses, from scores.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.accuracy_score(["cat", "dog", "dog", "fox"], ["cat", "dog", "fox", "fox"])
    0.75
    """
    return _matches_plan(True, normalize).run(label_rows(y_true, y_pred, sample_weight))


@register("error_rate", partial(_matches_plan, False), needs="label", greater_is_better=False)
def zero_one_loss(
    y_true: Data, y_pred: Data, *, normalize: bool = True, sample_weight: Data = None
) -> float:
    """The error rate: one minus accuracy.

    A multilabel row is wrong if any of its labels is.

    Parameters
    ----------
    y_true, y_pred : array-like or sparse matrix
        The true and the predicted labels, both in the same form: one label per row (integers,
        booleans or strings), or 0/1 indicator matrices with one column per label.
    normalize : bool, default True
        If True, give the share of rows that are wrong. If False, give their number, or with
        `sample_weight` their total weight.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.

    Returns
    -------
    float
        From 0 to 1, lower is better. With ``normalize=False``, a count or a weight.

    See Also
    --------
    accuracy_score : The share of rows predicted right.
    hamming_loss : Counts wrong labels, so a multilabel row can be partly right.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.zero_one_loss([1, 2, 3, 3], [1, 2, 3, 1])
    0.25
    """
    return _matches_plan(False, normalize).run(label_rows(y_true, y_pred, sample_weight))


def _hamming(counts: ClassCounts) -> Numbers:
    tp, fp, fn, tn = counts.outcomes.pooled()
    if counts.layout == "single":
        # A wrong row is both a miss and a false positive, and must count once.
        return ratio(fn, tp + fn)
    return ratio(fp + fn, tp + fp + fn + tn)


def _hamming_plan() -> TypedPlan[AnyLabelRows, ClassCounts]:
    return TypedPlan(lambda rows: rows.class_counts(), _hamming, UNIT)


@register("hamming_loss", _hamming_plan, needs="label", greater_is_better=False)
def hamming_loss(y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> float:
    """The share of labels that are wrong. With one label per row, this is the error rate.

    Parameters
    ----------
    y_true, y_pred : array-like or sparse matrix
        The true and the predicted labels, both in the same form: one label per row (integers,
        booleans or strings), or 0/1 indicator matrices with one column per label.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.

    Returns
    -------
    float
        From 0 to 1, lower is better.

    See Also
    --------
    zero_one_loss : Counts a whole row as wrong if any of its labels is.
    mean_f1 : Gives no credit for labels that are rightly absent.

    References
    ----------
    Tsoumakas, G. and Katakis, I. (2007). Multi-label classification: an overview. International
    Journal of Data Warehousing and Mining.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.hamming_loss([[1, 0], [1, 1]], [[1, 0], [0, 1]])
    0.25
    """
    return _hamming_plan().run(label_rows(y_true, y_pred, sample_weight))


def _lacks_rows(counts: ClassCounts) -> Array:
    return np.asarray(counts.outcomes.support() == 0)


def _balanced_accuracy_plan(
    adjusted: bool, *, warns: bool = False
) -> TypedPlan[AnyLabelRows, ClassCounts]:
    check_flag("adjusted", adjusted)

    def finish(counts: ClassCounts) -> Numbers:
        recalls = RECALL.formula(counts.outcomes)
        n_classes = total(~np.isnan(recalls))
        if warns and n_classes < len(counts.classes):
            warn("Balanced accuracy leaves out the classes that have no rows in y_true.")
        mean = mean_of_defined(recalls)
        if not adjusted:
            return mean
        return fill_undefined(
            ratio(mean * n_classes - 1, n_classes - 1),
            math.nan,
            lambda: "Adjusted balanced accuracy is undefined with one class in y_true; it is NaN.",
        )

    def remark(counts: ClassCounts) -> str:
        lacking = some_of(counts.classes, _lacks_rows(counts))
        return left_out("Balanced accuracy", lacking, "no true rows")

    return TypedPlan(
        single_label_counts,
        finish,
        SIGNED_UNIT if adjusted else UNIT,
        remark=remark,
        is_partial=lambda counts: np.asarray(_lacks_rows(counts).any(-1)),
        class_mean=lambda counts: ClassMean(counts.outcomes.support()),
    )


@register("balanced_accuracy", _balanced_accuracy_plan, needs="label", greater_is_better=True)
def balanced_accuracy_score(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, adjusted: bool = False
) -> float:
    """The mean recall of the classes in `y_true`, so that rare ones count as much as common ones.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,)
        The true and the predicted label of each row: integers, booleans or strings.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    adjusted : bool, default False
        If True, rescale so that guessing scores 0 and not 1 / n_classes. A perfect prediction still
        scores 1.

    Returns
    -------
    float
        From 0 to 1, higher is better. A class that occurs only in `y_pred` is left out, with a
        warning. Adjusted, the value can be negative, and is NaN with a warning if `y_true` has one
        class.

    See Also
    --------
    accuracy_score : Gives each row the same say, so common classes dominate.
    recall_score : Can give the recall of each class.

    References
    ----------
    Brodersen, K. H., Ong, C. S., Stephan, K. E. and Buhmann, J. M. (2010). The balanced accuracy
    and its posterior distribution. Proceedings of the 20th International Conference on Pattern
    Recognition.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.balanced_accuracy_score([0, 0, 0, 1], [0, 0, 0, 0])
    0.5
    """
    plan = _balanced_accuracy_plan(adjusted, warns=True)  # no report can say what is left out
    return plan.run(label_rows(y_true, y_pred, sample_weight))


def _mcc(counts: ClassCounts) -> Numbers:
    # Summed class by class in floats, nothing overflows and no large squares cancel.
    tp, fp, fn, tn = np.array(counts.outcomes, np.float64)
    covariance = dot(tp, tn) - dot(fp, fn)
    true_spread, predicted_spread = dot(tp + fn, fp + tn), dot(tp + fp, fn + tn)
    if counts.unassigned is not None:
        # The rows predicted as no class spread the predictions as one more class would.
        predicted_spread += counts.unassigned * total(tp + fp)
    value: Numbers = ratio(covariance, true_spread) * np.sqrt(ratio(true_spread, predicted_spread))
    return value


def _mcc_plan(zero_division: ZeroDivision) -> TypedPlan[AnyLabelRows, ClassCounts]:
    undefined = as_undefined(zero_division)

    def message() -> str:
        lead = "MCC is undefined where y_true or y_pred holds one class, and"
        return say(
            "{} {}.{}", lead, "is NaN" if undefined.is_auto else "counts as 0", ANOTHER_VALUE
        )

    def finish(counts: ClassCounts) -> Numbers:
        return fill_undefined(_mcc(counts), undefined.fill, message if undefined.warns else None)

    return TypedPlan(single_label_counts, finish, SIGNED_UNIT, _mcc if undefined.warns else None)


@register("mcc", _mcc_plan, needs="label", greater_is_better=True)
def matthews_corrcoef(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, zero_division: ZeroDivision = 0
) -> float:
    """The correlation between true and predicted classes.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,)
        The true and the predicted label of each row: integers, booleans or strings. There may be
        any number of classes.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    zero_division : {"auto", "warn", 0, 1, nan}, default 0
        The value in place of 0 / 0, which arises where either side holds one class. "auto" gives
        NaN and "warn" gives 0, both with an `UndefinedMetricWarning`. The others are silent.

    Returns
    -------
    float
        From -1 to 1, higher is better; guessing scores 0.

    See Also
    --------
    cohen_kappa_score : Also corrects for chance, and can weigh errors by their size.
    f1_score : Ignores true negatives, and so depends on which class is positive.

    References
    ----------
    Matthews, B. W. (1975). Comparison of the predicted and observed secondary structure of T4 phage
    lysozyme. Biochimica et Biophysica Acta.

    Gorodkin, J. (2004). Comparing two K-category assignments by a K-category correlation
    coefficient. Computational Biology and Chemistry.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.matthews_corrcoef([1, 1, 1, 0, 0, 0], [1, 1, 0, 0, 0, 1])
    0.3333333333333333
    """
    return _mcc_plan(zero_division).run(label_rows(y_true, y_pred, sample_weight))
