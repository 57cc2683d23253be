"""Confusion matrices."""

import numpy as np

from .._base.typing import Array, Data, LabelList
from .._base.warnings import warn
from .._core.counts import NORMALIZED_AXIS, Normalize
from .._core.label_arguments import label_rows, single_label_rows
from .._inputs.classes import as_label_list
from .._inputs.options import check_choice, check_flag

# The matrix takes 8 bytes a cell: 5 GB at this size.
MOST_CLASSES = 25_000


def confusion_matrix(
    y_true: Data,
    y_pred: Data,
    *,
    labels: LabelList | None = None,
    sample_weight: Data = None,
    normalize: Normalize = None,
) -> Array:
    """Count each pair of true class (row) and predicted class (column).

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,)
        The true and the predicted label of each row: integers, booleans or strings.
    labels : array-like, optional
        The classes to show, in order; rows with any other label are not counted. At least one must
        occur in `y_true`. By default, all that occur in `y_true` or `y_pred`, sorted. The matrix
        can show at most 25,000 classes.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    normalize : {"true", "pred", "all"}, optional
        By default, the cells are counts. This turns them into shares:

        - "true": each row sums to 1, so the diagonal holds each class's recall.
        - "pred": each column sums to 1, so the diagonal holds each class's precision.
        - "all": the whole matrix sums to 1.

        A row or a column with nothing in it stays 0.

    Returns
    -------
    ndarray of shape (n_classes, n_classes)
        Cell ``[i, j]`` counts the rows of class i that are predicted as class j. Integers, unless
        normalised or weighted with floats.

    See Also
    --------
    multilabel_confusion_matrix : One 2 x 2 matrix per class, and takes multilabel data.
    confusion_matrix_at_thresholds : The cells of two classes at every threshold of a score.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.confusion_matrix(["no", "no", "no", "yes"], ["no", "no", "yes", "yes"])
    array([[2, 1],
           [0, 1]])
    """
    check_choice("normalize", normalize, (*NORMALIZED_AXIS, None))
    listed = None if labels is None else as_label_list(labels)
    rows = single_label_rows(y_true, y_pred, sample_weight)
    size = len(listed or rows.classes)
    if size > MOST_CLASSES:
        raise ValueError(
            f"{'labels holds' if listed else 'y_true and y_pred hold'} {size:,} classes, and "
            f"confusion_matrix takes at most {MOST_CLASSES:,}. Pick some with labels=, or use "
            "multilabel_confusion_matrix or classification_report, which have no limit."
        )
    rows.require_any_of(listed)
    if size == 1:
        warn("There is one class, so the matrix is 1 x 1; list every class in labels= to widen it.")
    pairs = rows.pair_counts().select(listed)
    return pairs.matrix(normalize, weights_are_whole=rows.weights.is_whole)


def multilabel_confusion_matrix(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    labels: LabelList | None = None,
    samplewise: bool = False,
) -> Array:
    """One 2 x 2 matrix, ``[[tn, fp], [fn, tp]]``, for each class against the rest.

    Parameters
    ----------
    y_true, y_pred : array-like or sparse matrix
        The true and the predicted labels, both in the same form: one label per row (integers,
        booleans or strings), or 0/1 indicator matrices with one column per label.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    labels : array-like, optional
        The classes to score, in order; for indicator matrices, column numbers. By default, all that
        occur in `y_true` or `y_pred`, sorted. Rows of other classes still count as negatives.
    samplewise : bool, default False
        If True, give one matrix for each row, which counts that row's labels. It needs indicator
        matrices.

    Returns
    -------
    ndarray of shape (n_classes, 2, 2) or (n_rows, 2, 2)
        One matrix per class, or with `samplewise` per row. Integers without weights, floats with
        them.

    See Also
    --------
    confusion_matrix : One matrix that shows which class is taken for which.
    precision_recall_fscore_support : The rates that follow from these counts.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.multilabel_confusion_matrix([0, 1, 2, 2], [0, 2, 2, 2], labels=[2])
    array([[[1, 1],
            [0, 2]]])
    """
    check_flag("samplewise", samplewise)
    listed = None if labels is None else as_label_list(labels, repeats=True)
    rows = label_rows(y_true, y_pred, sample_weight)
    tp, fp, fn, tn = (
        rows.record_outcomes(listed) if samplewise else rows.class_counts().select(listed).outcomes
    )
    table = np.array([tn, fp, fn, tp])
    if (weight := rows.weights.values) is not None:
        table = (table * weight if samplewise else table) * rows.weights.unit
    return np.ascontiguousarray(table.T).reshape(-1, 2, 2)
