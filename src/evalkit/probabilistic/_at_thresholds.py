"""Any metric of labels, at every threshold."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.label_rows import ThresholdRows
from .._core.score_arguments import binary_rows, check_scores, require_one_label
from .._core.sorted_counts import outcomes_at_scores
from .._inputs.classes import positive_class, standard_pair
from .._inputs.containers import as_column
from .._inputs.errors import ArgumentError
from .._inputs.labels import distinct
from .._registry import build_plan, check_options, find, record_of, require_options
from .._typing import Array, Data


def metric_at_thresholds(
    y_true: Data,
    y_score: Data,
    metric_func: Callable[..., Any] | str,
    *,
    sample_weight: Data = None,
    metric_params: dict[str, Any] | None = None,
) -> tuple[Array, Array]:
    """A metric of labels with each distinct score as the threshold.

    evalkit's own metrics of labels take one sort for all thresholds, and predict in the labels of
    `y_true`. Any other function is called once per threshold, with predictions of 0 and 1.

    Parameters
    ----------
    y_true : array-like
        One of two labels per row. Labels other than 0/1, -1/+1 or booleans need a "pos_label" in
        `metric_params`.
    y_score : array-like of shape (n_rows,) or (n_rows, 2)
        The positive class's scores, or both classes' in sorted order.
    metric_func : callable or str
        ``metric_func(y_true, y_pred, **metric_params)``, or a metric's name.
    sample_weight : array-like, optional
        A non-negative weight for each row, passed on to `metric_func`.
    metric_params : dict, optional
        Options for `metric_func`.

    Returns
    -------
    values : ndarray
        The metric when predicting positive where score >= threshold, one entry per threshold.
    thresholds : ndarray
        The distinct scores, from highest to lowest.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.metric_at_thresholds([0, 1, 0, 1], [0.1, 0.4, 0.4, 0.8], ek.accuracy_score)
    (array([0.75, 0.75, 0.5 ]), array([0.8, 0.4, 0.1]))
    """
    function, options = _unwrap(metric_func, metric_params)
    targets, scores, weights = check_scores(y_true, y_score, sample_weight, "y_score")
    truth = require_one_label(targets)
    record = record_of(function)
    if record is not None and record.needs == "label" and len(truth.classes) <= 2:
        pair = standard_pair(truth.classes)
        positive = (
            pair[1] if pair else positive_class(truth.classes, options.get("pos_label"), "never")
        )
        if len(classes := pair or truth.classes) == 2:
            counts = binary_rows(truth, scores, weights, positive).sorted_counts()
            ranking = counts.joined()
            outcomes = outcomes_at_scores(ranking)
            second = outcomes if positive == classes[1] else outcomes.mirrored()
            check_options(record, {k: v for k, v in options.items() if k != "pos_label"})
            require_options(record, options)
            rows = ThresholdRows(classes, second, counts.unit)
            return np.asarray(build_plan(record, options).run(rows)), ranking.scores

    labels, column = as_column(y_true, "y_true"), scores.values
    if column.ndim == 2:
        column = binary_rows(truth, scores, weights, None, "greater").scores.values
    if weights.values is not None:
        kept = weights.values > 0
        labels, column = labels[kept], column[kept]
        options["sample_weight"] = weights.as_given(kept)
    thresholds = distinct(column)[::-1]
    values = [
        function(labels.copy(), (column >= t).astype(np.int32), **options) for t in thresholds
    ]
    return np.asarray(values), thresholds


def _unwrap(given: Any, params: dict[str, Any] | None) -> tuple[Callable[..., Any], dict[str, Any]]:
    """The plain function behind a name, a Metric or a partial, and all of its options."""
    if not (params is None or isinstance(params, dict)):
        raise ArgumentError(f"metric_params must be a dict of options, not {params!r}.")
    if not (callable(given) or isinstance(given, str)):
        raise ArgumentError(f"metric_func must be a function or a metric's name, not {given!r}.")
    record, options = find(given)
    if record is None:
        return given, dict(params or {})
    return record.function, {**options, **(params or {})}
