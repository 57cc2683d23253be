"""IoU and Dice of masks."""

import math
from functools import partial
from typing import Literal, TypeAlias, get_args

import numpy as np

from .._base.typing import Data, Label, LabelList, Numbers, Score
from .._core.arithmetic import ratio
from .._core.case_rows import CaseLabels
from .._core.counts import ClassCounts, locate
from .._core.finish import (
    UNIT,
    Rate,
    TypedPlan,
    fill_undefined,
    left_out,
    mean_of_defined,
    mean_over_rows,
    some_of,
    undefined_rows,
)
from .._core.label_rows import CountedRows
from .._core.sums import Sums, split_undefined, sum_values
from .._engine.direct import score_composite
from .._inputs.classes import as_label_list
from .._inputs.options import as_real, check_choice
from .._registry import register
from ..confusion._f_scores import F1
from ..confusion._rates import JACCARD

MaskAverage: TypeAlias = Literal["auto", "binary", "macro", "micro", "weighted", "samples", None]

_ABSENT = "nothing true or predicted"


def _plan(
    rate: Rate,
    labels: LabelList | None,
    pos_label: Label | None,
    average: MaskAverage,
    empty: float,
) -> TypedPlan[CountedRows, ClassCounts] | TypedPlan[CaseLabels, Sums]:
    check_choice("average", average, get_args(MaskAverage))
    empty = as_real("empty", empty, 0, 1, nan=True)
    picked = None if labels is None else as_label_list(labels)
    if picked is None and pos_label is not None and average in ("auto", "binary", "samples"):
        picked = [pos_label]
    if average == "samples":
        return TypedPlan(
            partial(_sum_over_rows, rate, picked, empty),
            lambda sums: mean_over_rows(sums, math.nan, None),
            UNIT,
            is_per_record=True,
            remark=lambda sums: left_out(rate.title, undefined_rows(sums), _ABSENT),
        )

    def strict(counts: ClassCounts) -> Numbers:
        if average == "binary" and len(counts.classes) > 1:
            raise ValueError(
                "average is 'binary', but the masks are not; name the class in pos_label=, or "
                "choose another average."
            )
        values = rate.formula(counts.outcomes.pooled() if average == "micro" else counts.outcomes)
        if average in ("micro", None):
            return values
        return mean_of_defined(values, counts.outcomes.support() if average == "weighted" else None)

    def finish(counts: ClassCounts) -> Numbers:
        message = (
            f"{rate.title} is undefined, and NaN, for a class that neither side has; with "
            "average='samples' such masks score `empty`."
        )
        return fill_undefined(strict(counts), math.nan, lambda: message)

    def reduce(rows: CountedRows) -> ClassCounts:
        return rows.class_counts().select(picked)

    def remark(counts: ClassCounts) -> str:
        is_absent = np.isnan(rate.formula(counts.outcomes))
        is_mean = average in ("auto", "macro") and not is_absent.all()
        return left_out(rate.title, some_of(counts.classes, is_absent) * is_mean, _ABSENT)

    return TypedPlan[CountedRows, ClassCounts](reduce, finish, UNIT, strict, remark=remark)


def _sum_over_rows(rate: Rate, picked: list[Label] | None, empty: float, rows: CaseLabels) -> Sums:
    """A row's value is the mean over the classes that it has on either side."""
    row, code, outcomes, sizes = rows.by_class
    is_picked = np.ones(len(row))
    if picked is not None:
        is_picked = np.isin(code, locate(picked, rows.classes, "single")).astype(np.float64)
    n_classes = np.bincount(row, is_picked, len(sizes))
    values = ratio(np.bincount(row, rate.formula(outcomes) * is_picked, len(sizes)), n_classes)
    return sum_values(split_undefined(np.where(n_classes > 0, values, empty)), rows.weights)


@register("iou", partial(_plan, JACCARD), needs="label", greater_is_better=True, reads="masks")
def iou_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: LabelList | None = None,
    pos_label: Label | None = None,
    average: MaskAverage = "auto",
    empty: float = 1.0,
    ignore_label: Label | None = None,
    threshold: float | None = None,
    class_axis: int | None = None,
    sample_weight: Data = None,
) -> Score:
    """The intersection over the union of true and predicted masks: tp / (tp + fp + fn).

    Parameters
    ----------
    y_true : array, or list of arrays
        A mask of labels for each image, volume or sequence. Those in a list may differ in shape.
    y_pred : array, or list of arrays
        Masks of labels, of probabilities for binary masks, or of scores with an axis of classes.
    labels : array-like, optional
        The classes to average over, which is how to leave out the background. The elements of other
        classes still count against a class that is predicted for them.
    pos_label : label, optional
        The positive class of binary masks. Not needed for 0/1, 0/255 or booleans.
    average : {"auto", "binary", "macro", "micro", "weighted", "samples"} or None, default "auto"
        "auto" pools the elements of all the images, and takes the positive class of binary masks
        ("binary"), or else the mean over the classes that occur on either side ("macro"). "micro"
        pools the classes too, and "weighted" weighs them by their true elements. "samples" takes
        each image's own value, and then the mean. None gives a value for each class.
    empty : float, default 1
        With "samples", the value of an image that has none of the classes on either side. NaN
        leaves it out.
    ignore_label : label, optional
        Elements with this truth, such as 255, are left out. Predicting it is a miss. By default it
        is the padding -100, unless `labels` lists that.
    threshold : float, optional
        For binary masks, a score at or above it predicts the positive class. By default 0.5 for
        probabilities. Bytes and other scores need one.
    class_axis : int, optional
        The axis of `y_pred`, and of a one-hot `y_true`, that has the classes, where 0 is that of
        the images. By default it is the one that `y_true` lacks.
    sample_weight : array-like, optional
        A non-negative weight for each image.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better: an array with a value for each class if `average` is None.
        NaN for a class that neither side has.

    See Also
    --------
    dice_score : The overlap that counts the shared elements twice.
    jaccard_score : The same formula, with one label a row.
    evaluate : With ``task="segmentation"``: intervals, groups, logits and other metrics.

    Examples
    --------
    >>> import evalkit as ek
    >>> masks = [[[0, 1], [1, 1]], [[0, 0], [0, 0]]]
    >>> predicted = [[[0, 1], [0, 0]], [[0, 0], [0, 0]]]
    >>> round(ek.iou_score(masks, predicted), 4)
    0.3333
    >>> round(ek.iou_score(masks, predicted, average="samples"), 4)
    0.6667
    """
    options = {"labels": labels, "pos_label": pos_label, "average": average, "empty": empty}
    return score_composite(
        "iou",
        options,
        y_true,
        y_pred,
        sample_weight,
        ignore_label=ignore_label,
        threshold=threshold,
        class_axis=class_axis,
    )


@register("dice", partial(_plan, F1), needs="label", greater_is_better=True, reads="masks")
def dice_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: LabelList | None = None,
    pos_label: Label | None = None,
    average: MaskAverage = "auto",
    empty: float = 1.0,
    ignore_label: Label | None = None,
    threshold: float | None = None,
    class_axis: int | None = None,
    sample_weight: Data = None,
) -> Score:
    """Dice's overlap of true and predicted masks: 2 tp / (2 tp + fp + fn).

    Parameters
    ----------
    y_true : array, or list of arrays
        A mask of labels for each image, volume or sequence. Those in a list may differ in shape.
    y_pred : array, or list of arrays
        Masks of labels, of probabilities for binary masks, or of scores with an axis of classes.
    labels : array-like, optional
        The classes to average over, which is how to leave out the background. The elements of other
        classes still count against a class that is predicted for them.
    pos_label : label, optional
        The positive class of binary masks. Not needed for 0/1, 0/255 or booleans.
    average : {"auto", "binary", "macro", "micro", "weighted", "samples"} or None, default "auto"
        "auto" pools the elements of all the images, and takes the positive class of binary masks
        ("binary"), or else the mean over the classes that occur on either side ("macro"). "micro"
        pools the classes too, and "weighted" weighs them by their true elements. "samples" takes
        each image's own value, and then the mean. None gives a value for each class.
    empty : float, default 1
        With "samples", the value of an image that has none of the classes on either side. NaN
        leaves it out.
    ignore_label : label, optional
        Elements with this truth, such as 255, are left out. Predicting it is a miss. By default it
        is the padding -100, unless `labels` lists that.
    threshold : float, optional
        For binary masks, a score at or above it predicts the positive class. By default 0.5 for
        probabilities. Bytes and other scores need one.
    class_axis : int, optional
        The axis of `y_pred`, and of a one-hot `y_true`, that has the classes, where 0 is that of
        the images. By default it is the one that `y_true` lacks.
    sample_weight : array-like, optional
        A non-negative weight for each image.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better: an array with a value for each class if `average` is None.
        NaN for a class that neither side has.

    See Also
    --------
    iou_score : The overlap that counts the shared elements once.
    f1_score : The same formula, with one label a row.
    evaluate : With ``task="segmentation"``: intervals, groups, logits and other metrics.

    Examples
    --------
    >>> import evalkit as ek
    >>> masks = [[[0, 1], [1, 1]], [[0, 0], [0, 0]]]
    >>> predicted = [[[0, 1], [0, 0]], [[0, 0], [0, 0]]]
    >>> round(ek.dice_score(masks, predicted), 4)
    0.5
    >>> round(ek.dice_score(masks, predicted, average="samples"), 4)
    0.75
    """
    options = {"labels": labels, "pos_label": pos_label, "average": average, "empty": empty}
    return score_composite(
        "dice",
        options,
        y_true,
        y_pred,
        sample_weight,
        ignore_label=ignore_label,
        threshold=threshold,
        class_axis=class_axis,
    )


# Pickles of a search name a function by its module, which must stay.
iou_score.__module__ = dice_score.__module__ = "evalkit"
