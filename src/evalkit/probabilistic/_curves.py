"""Counts and rates at every threshold. A row is positive where its score >= the threshold."""

import functools
import math
from typing import Any, cast

import numpy as np

from .._base.typing import Array, Data, Label
from .._base.warnings import warn, warn_undefined
from .._core.arithmetic import dot, sum_after
from .._core.finish import fill_undefined
from .._core.score_arguments import curve_rows
from .._inputs.containers import as_column
from .._inputs.errors import reject
from .._inputs.numbers import checked_range, to_numeric
from .._inputs.options import check_flag
from .._inputs.weights import pair_rows
from .._registry.records import Function


def _corners(is_corner: Array, size: int) -> Array:
    """The first and last of `size` points, and those between that are marked."""
    kept = np.ones(size, bool)
    kept[1:-1] = is_corner
    return kept.nonzero()[0]


def _ends_of_level_runs(positive: Array) -> Array:
    """The points at which the true positives have just changed or are about to."""
    return _corners((positive[1:-1] > 0) | (positive[2:] > 0), len(positive))


def _rate(running: Array, name: str, lacking: str) -> Array:
    if running[-1]:
        rates: Array = running / running[-1]
        return rates
    warn_undefined(f"y_true has no {lacking}, so the {name} rate is NaN at every threshold.")
    return np.full(len(running), math.nan)


def _options_by_position(function: Function) -> Function:
    """Accept `pos_label` and `sample_weight` by position, with a warning, as scikit-learn does."""

    @functools.wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        if not 2 < len(args) <= 4:
            return function(*args, **options)
        warn("Pass pos_label and sample_weight by name, not by position.", FutureWarning)
        return function(*args[:2], **dict(zip(("pos_label", "sample_weight"), args[2:])), **options)

    return cast(Function, call)


@_options_by_position
def confusion_matrix_at_thresholds(
    y_true: Data, y_score: Data, *, pos_label: Label | None = None, sample_weight: Data = None
) -> tuple[Array, Array, Array, Array, Array]:
    """The four cells of the confusion matrix with each distinct score as the threshold.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true label of each row: integers, booleans or strings. More than two classes need
        `pos_label` and a single column of scores.
    y_score : array-like of shape (n_rows,) or (n_rows, 2)
        The positive class's scores, or both classes' in sorted order. A higher score means more
        likely.
    pos_label : label, optional
        The positive class; any other is negative. Required unless the labels are 0/1, -1/+1 or
        booleans, of which 1 or True is the default.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once. A row of weight 0 adds no threshold.

    Returns
    -------
    tn, fp, fn, tp : ndarray
        The true negatives, false positives, false negatives and true positives of predicting
        positive where score >= threshold. They are floats, one per threshold.
    thresholds : ndarray
        The distinct scores, from highest to lowest.

    See Also
    --------
    confusion_matrix : The cells of one set of predicted labels.
    metric_at_thresholds : Any metric of labels at each threshold.
    roc_curve : Two of these counts as rates.

    Examples
    --------
    >>> import evalkit as ek
    >>> tn, fp, fn, tp, thresholds = ek.confusion_matrix_at_thresholds([0, 1, 1], [0.2, 0.2, 0.8])
    >>> tp, thresholds
    (array([1., 2.]), array([0.8, 0.2]))
    """
    counts = curve_rows(y_true, y_score, sample_weight, pos_label).sorted_counts()
    scores, positive, negative = counts.joined()
    cells = sum_after(negative), negative.cumsum(), sum_after(positive), positive.cumsum()
    tn, fp, fn, tp = (cell * counts.unit for cell in cells)
    return tn, fp, fn, tp, scores


def roc_curve(
    y_true: Data,
    y_score: Data,
    *,
    pos_label: Label | None = None,
    sample_weight: Data = None,
    drop_intermediate: bool = True,
) -> tuple[Array, Array, Array]:
    """The false and true positive rates as the threshold falls.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true label of each row: integers, booleans or strings. More than two classes need
        `pos_label` and a single column of scores.
    y_score : array-like of shape (n_rows,) or (n_rows, 2)
        The positive class's scores, or both classes' in sorted order. A higher score means more
        likely.
    pos_label : label, optional
        The positive class; any other is negative. Required unless the labels are 0/1, -1/+1 or
        booleans, of which 1 or True is the default.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once. A row of weight 0 adds no threshold.
    drop_intermediate : bool, default True
        If True, leave out each point between two equal steps, which does not change the drawn
        curve. If False, give a point for every distinct score.

    Returns
    -------
    fpr, tpr : ndarray
        The false and the true positive rate of predicting positive where score >= threshold. Each
        rises from 0 to 1, or is NaN with a warning if its class is absent.
    thresholds : ndarray
        Infinity, for predicting no positive, then the scores from highest to lowest.

    See Also
    --------
    roc_auc_score : The area under this curve.
    precision_recall_curve : Shows more where positives are rare.
    plot.roc : Draws the curve.

    References
    ----------
    Fawcett, T. (2006). An introduction to ROC analysis. Pattern Recognition Letters.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.roc_curve([0, 1, 0, 1], [0.1, 0.4, 0.4, 0.8])
    (array([0. , 0. , 0.5, 1. ]), array([0. , 0.5, 1. , 1. ]), array([inf, 0.8, 0.4, 0.1]))
    """
    check_flag("drop_intermediate", drop_intermediate)
    rows = curve_rows(y_true, y_score, sample_weight, pos_label)
    scores, positive, negative = rows.sorted_counts().joined()
    columns = [negative.cumsum(), positive.cumsum(), scores]
    if drop_intermediate:
        turns = (positive[1:-1] != positive[2:]) | (negative[1:-1] != negative[2:])
        kept = _corners(turns, len(scores))
        columns = [column[kept] for column in columns]
    # The curve starts where nothing is predicted positive.
    fp, tp, thresholds = map(np.append, (0.0, 0.0, math.inf), columns)
    return (
        _rate(fp, "false positive", "negatives"),
        _rate(tp, "true positive", "positives"),
        thresholds,
    )


def precision_recall_curve(
    y_true: Data,
    y_score: Data,
    *,
    pos_label: Label | None = None,
    sample_weight: Data = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """Precision and recall as the threshold rises.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true label of each row: integers, booleans or strings. More than two classes need
        `pos_label` and a single column of scores.
    y_score : array-like of shape (n_rows,) or (n_rows, 2)
        The positive class's scores, or both classes' in sorted order. A higher score means more
        likely.
    pos_label : label, optional
        The positive class; any other is negative. Required unless the labels are 0/1, -1/+1 or
        booleans, of which 1 or True is the default.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once. A row of weight 0 adds no threshold.
    drop_intermediate : bool, default False
        If True, keep only the first and the last of each run of points with the same recall, which
        does not change the drawn curve.

    Returns
    -------
    precision, recall : ndarray
        Those of predicting positive where score >= threshold: one per threshold, and a last point
        of precision 1 and recall 0. With no positives, recall is 1 at every threshold, with a
        warning.
    thresholds : ndarray
        The distinct scores, from lowest to highest.

    See Also
    --------
    average_precision_score : The step area under this curve.
    roc_curve : Does not depend on how common positives are.
    tune_threshold : Chooses one of the thresholds.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.precision_recall_curve([1, 0, 0, 1], [0.2, 0.2, 0.7, 0.7])
    (array([0.5, 0.5, 1. ]), array([1. , 0.5, 0. ]), array([0.2, 0.7]))
    """
    check_flag("drop_intermediate", drop_intermediate)
    rows = curve_rows(y_true, y_score, sample_weight, pos_label)
    scores, positive, negative = rows.sorted_counts().joined()
    kept = _ends_of_level_runs(positive)[::-1] if drop_intermediate else slice(None, None, -1)
    tp, fp = positive.cumsum()[kept], negative.cumsum()[kept]
    n_positive = tp[0] or math.nan  # the lowest threshold takes every positive
    recall = fill_undefined(
        tp / n_positive, 1.0, lambda: "y_true has no positives, so recall counts as 1."
    )
    return np.append(tp / (tp + fp), 1.0), np.append(recall, 0.0), scores[kept]


def det_curve(
    y_true: Data,
    y_score: Data,
    pos_label: Label | None = None,
    sample_weight: Data = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """The detection error trade-off: false positive and false negative rates by threshold.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true label of each row: integers, booleans or strings. More than two classes need
        `pos_label` and a single column of scores. Both positives and negatives must occur.
    y_score : array-like of shape (n_rows,) or (n_rows, 2)
        The positive class's scores, or both classes' in sorted order. A higher score means more
        likely.
    pos_label : label, optional
        The positive class; any other is negative. Required unless the labels are 0/1, -1/+1 or
        booleans, of which 1 or True is the default.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once. A row of weight 0 adds no threshold.
    drop_intermediate : bool, default False
        If True, keep only the first and the last of each run of points with the same false negative
        rate, which does not change the drawn curve.

    Returns
    -------
    fpr, fnr : ndarray
        The false positive and the false negative rate of predicting positive where score >=
        threshold. They run from the highest threshold that misses no positive to the lowest with no
        false alarm.
    thresholds : ndarray
        Rising; infinity stands for predicting no positive.

    See Also
    --------
    roc_curve : Gives the true positive rate, which is 1 - fnr.
    confusion_matrix_at_thresholds : The counts behind these rates.

    References
    ----------
    Martin, A., Doddington, G., Kamm, T., Ordowski, M. and Przybocki, M. (1997). The DET curve in
    assessment of detection task performance. Proceedings of Eurospeech.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.det_curve([0, 1, 0, 1], [0.1, 0.4, 0.4, 0.8])
    (array([0.5, 0. ]), array([0. , 0.5]), array([0.4, 0.8]))
    """
    check_flag("drop_intermediate", drop_intermediate)
    counts = curve_rows(y_true, y_score, sample_weight, pos_label).sorted_counts()
    if not (counts.positive and counts.negative):
        raise ValueError("y_true has one class, and det_curve needs both; add rows of the other.")
    # Put first a threshold of infinity, which no row reaches.
    scores, positive, negative = map(np.append, (math.inf, 0.0, 0.0), counts.joined())
    kept = _ends_of_level_runs(positive) if drop_intermediate else slice(None)
    fp, fn, scores = negative.cumsum()[kept], sum_after(positive)[kept], scores[kept]
    # From the last point with no false alarm to the first with no miss.
    span = slice(np.count_nonzero(fp == 0) - 1, np.count_nonzero(fn) + 1)
    return fp[span][::-1] / fp[-1], fn[span][::-1] / fn[0], scores[span][::-1]


def auc(x: Data, y: Data) -> float:
    """The area under any curve, by the trapezoid rule. For ROC AUC, use `roc_auc_score`.

    Parameters
    ----------
    x : array-like of shape (n_points,)
        The horizontal coordinates of at least two points, in rising or in falling order. Neighbours
        may be equal.
    y : array-like of shape (n_points,)
        The height of the curve at each of them.

    Returns
    -------
    float
        The area, which is the same in either order. NaN with a warning if `x` or `y` is NaN
        throughout, as in the curve of a fold with one class. Any other value that is not finite is
        refused.

    See Also
    --------
    roc_auc_score : The area under the ROC curve, straight from labels and scores.
    average_precision_score : The area for precision and recall, where trapezoids would mislead.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.auc([0, 0.5, 1], [0, 1, 1])
    0.75
    """
    xs, ys = (
        to_numeric(as_column(data, name), name).astype(np.float64, copy=False)
        for data, name in ((x, "x"), (y, "y"))
    )
    pair_rows(("x", "y"), (x, y), (len(xs), len(ys)), None)
    if len(xs) < 2:
        raise ValueError("x has one point; an area needs at least two.")
    for values, name in ((xs, "x"), (ys, "y")):
        if math.isnan(values[0]) and np.isnan(values).all():
            warn_undefined(
                f"{name} is NaN throughout, as in the curve of one class; so is the area."
            )
            return math.nan
    with np.errstate(invalid="ignore"):
        widths = xs[1:] - xs[:-1] if xs[0] <= xs[-1] else xs[:-1] - xs[1:]
        area = float(dot(widths, ys[1:]) + dot(widths, ys[:-1])) / 2
    if not math.isfinite(area):
        checked_range(xs, "x")
        checked_range(ys, "y")
    if widths.min() < 0:
        reject(
            "x", xs, np.append(False, widths < 0), "a change of direction", "sort the points by x"
        )
    return area
