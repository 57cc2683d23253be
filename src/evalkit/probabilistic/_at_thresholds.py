"""Any metric of labels, at every threshold."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.typing import Array, Data, MetricOptions
from .._base.warnings import warning_once
from .._core.score_arguments import binary_rows, check_scores, require_one_label
from .._core.sweep import sweep
from .._inputs.classes import positive_class, standard_pair
from .._inputs.containers import as_column
from .._inputs.errors import ArgumentError
from .._inputs.labels import distinct
from .._registry.metrics import Metric, find
from .._registry.records import check_options, options_of_function, require_options, unlike_function


def metric_at_thresholds(
    y_true: Data,
    y_score: Data,
    metric_func: Callable[..., Any] | str,
    *,
    sample_weight: Data = None,
    metric_params: MetricOptions | None = None,
) -> tuple[Array, Array]:
    """A metric of labels with each distinct score as the threshold.

    evalkit's own metrics of labels take one sort for all thresholds, and predict in the labels of
    `y_true`. Any other function is called once per threshold, with predictions of 0 and 1.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true label of each row: integers, booleans or strings. evalkit's own metrics take two
        classes. Unless those are 0/1, -1/+1 or booleans, name the one that the scores speak of as
        "pos_label" in `metric_params`.
    y_score : array-like of shape (n_rows,) or (n_rows, 2)
        The positive class's scores, or both classes' in sorted order. A higher score means more
        likely.
    metric_func : callable or str
        A metric of labels: its name, such as "f1", or a function that is called as
        ``metric_func(y_true, y_pred, **metric_params)``.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once. Weights are passed on to `metric_func`, and a row of weight 0 adds no threshold.
    metric_params : dict, optional
        Keyword arguments for `metric_func`, such as ``{"beta": 2}``. By default, none.

    Returns
    -------
    values : ndarray
        The metric when predicting positive where score >= threshold, one entry per threshold. For a
        metric that gives several numbers, one row per threshold.
    thresholds : ndarray
        The distinct scores, from highest to lowest.

    See Also
    --------
    tune_threshold : Chooses the best threshold for a metric.
    confusion_matrix_at_thresholds : Gives the counts at each threshold.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.metric_at_thresholds([0, 1, 0, 1], [0.1, 0.4, 0.4, 0.8], ek.accuracy_score)
    (array([0.75, 0.75, 0.5 ]), array([0.8, 0.4, 0.1]))
    """
    if not (metric_params is None or isinstance(metric_params, dict)):
        raise ArgumentError(f"metric_params must be a dict of options, not {metric_params!r}.")
    if not (callable(metric_func) or isinstance(metric_func, str)):
        raise ArgumentError(
            f"metric_func must be a function or a metric's name, not {metric_func!r}."
        )
    found = find(metric_func)
    options = (found.options if found else {}) | (metric_params or {})
    if found and found.record.plan and isinstance(metric_func, (str, Metric)):
        options = unlike_function(found.record) | options
    targets, scores, weights = check_scores(y_true, y_score, sample_weight, "y_score")
    truth = require_one_label(targets)
    if found and found.record.plan and found.record.needs == "label" and len(truth.classes) <= 2:
        # With 0/1, -1/+1 or booleans the scores are always of class 1, and a pos_label only tells
        # the metric which class to score. With other labels it also names the class of the scores.
        pair = standard_pair(truth.classes)
        positive = positive_class(
            truth.classes, None if pair else options.get("pos_label"), "never"
        )
        if len(classes := pair or truth.classes) == 2:
            (negative,) = (label for label in classes if label != positive)
            check_options(found.record, {k: v for k, v in options.items() if k != "pos_label"})
            require_options(found.record, options)
            plans = {"": found._replace(options=options).plan(options_of_function(found.record))}
            counts = binary_rows(truth, scores, weights, positive, y_score=y_score).sorted_counts()
            with warning_once():
                swept = sweep(plans, counts, negative, positive, from_above=False)
            return swept[""], counts.distinct_scores()

    # Whatever cannot be swept in one pass is called at each threshold.
    function = found.record.function if found else metric_func
    assert callable(function)
    labels, column = as_column(y_true, "y_true"), scores.values
    if column.ndim == 2:
        column = binary_rows(truth, scores, weights, None, "greater", y_score).scores.values
    if weights.values is not None:
        kept = weights.values > 0
        labels, column = labels[kept], column[kept]
        options["sample_weight"] = weights.as_given(kept)
    thresholds = distinct(column)[::-1]
    values = [
        function(labels.copy(), (column >= t).astype(np.int32), **options) for t in thresholds
    ]
    return np.negative(values) if found and found.is_negated else np.asarray(values), thresholds
