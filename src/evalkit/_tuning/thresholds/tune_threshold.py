"""`tune_threshold`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._core.score_arguments import check_scores
from ..._core.score_rows import IndicatorRows, Scores
from ..._folds import as_folds
from ..._inputs.classes import as_label_list, warn_if_columns_disagree
from ..._inputs.errors import listing
from ..._inputs.indicators import Indicators, are_label_lists, from_label_lists
from ..._inputs.labels import positions
from ..._inputs.lazy import computed
from ..._inputs.numbers import as_numbers
from ..._inputs.options import check_flag
from ..._inputs.weights import Weights, pair_rows
from ..._storage.plain import exact_array
from ..._typing import Array, Data, Label
from ..._warnings import held_back, warn
from ..class_columns import Columns, assign_columns
from ..fitted import cross_fit
from .binary_search import BinarySearch
from .goal import Goal
from .multilabel_search import MultilabelSearch
from .threshold_result import TunedThreshold

_ALL = slice(None)


def tune_threshold(
    y_true: Data,
    y_score: Data,
    metric: Any = "f1",
    *,
    folds: Any = None,
    at_least: Mapping[Any, float] | None = None,
    at_most: Mapping[Any, float] | None = None,
    per_label: bool = False,
    pos_label: Label = None,
    labels: Data = None,
    sample_weight: Data = None,
    seed: int = 0,
) -> TunedThreshold:
    """Find the threshold at which a metric of labels is best, among all that there are.

    Parameters
    ----------
    y_true : array-like
        One of two labels per row; or for multilabel data a 0/1 matrix, or a list or set per row.
    y_score : array-like
        The positive class's scores, both classes', or one column per label. Any scale will do.
    metric : str, callable or Metric, default "f1"
        A metric of labels, `cost`, or your own function wrapped by `evalkit.metric`. Your own is
        called once per distinct score; the others take one sort in all.
    folds : int, array-like, "loo", splitter or (train, test) pairs, optional
        Also tune on each training part and predict its test part, for an honest score.
    at_least, at_most : dict, optional
        Limits on other metrics, such as ``{"precision": 0.9}``.
    per_label : bool, default False
        For multilabel data, give each label its own threshold.
    pos_label : label, optional
        The positive class. Required unless the labels are 0/1, -1/+1 or booleans.
    labels : array-like, optional
        The class or label of each column of `y_score`. By default those of `y_true`, sorted.
    sample_weight : array-like, optional
        A non-negative weight for each row.
    seed : int, default 0
        Shuffles the rows when `folds` is a count.

    Returns
    -------
    TunedThreshold
        With `threshold`, `score`, `scores` (also of the limited metrics), `predict(y_score)` and
        `to_dict()`; and with folds `oof_score`, `oof_scores`, `oof_pred`, `fold_thresholds` and
        `tested`.

    Notes
    -----
    The threshold lies midway between two scores. It is inf where predicting no positives is best,
    and -inf where predicting all is. Among equal optima, the one furthest within the limits wins,
    and then the highest. The result is exact, except that thresholds per label for a mean over
    records, such as mean-F1, are only a local optimum, no worse than the best shared one.

    Examples
    --------
    >>> import evalkit as ek
    >>> tuned = ek.tune_threshold([0, 0, 1, 0, 1], [0.0, 0.125, 0.25, 0.375, 0.5], "f1")
    >>> tuned.threshold, tuned.score
    (0.1875, 0.8)
    >>> tuned.predict([0.1, 0.2])
    array([0, 1])
    """
    y_true, y_score, sample_weight = computed(y_true, y_score, sample_weight)
    check_flag("per_label", per_label)
    goal = Goal(metric, at_least, at_most)
    listed = None if labels is None else as_label_list(labels)
    layout, columns, truth, scores, weights = _read(
        y_true, y_score, sample_weight, pos_label, listed
    )
    search: BinarySearch | MultilabelSearch
    if layout != "single":
        search = MultilabelSearch(goal, bool(per_label), truth, scores, weights)
    elif per_label or not columns.is_binary:
        raise ValueError(
            f"y_true has one of {len(columns.classes)} classes per row, but a threshold separates "
            "two, and per_label is for multilabel data. For two classes leave out per_label; for "
            "more, pass y_true as a 0/1 matrix, or for ordered ratings use tune_cuts."
        )
    else:
        search = BinarySearch(goal, columns.negative_first(), truth, scores, weights)
        counted = truth[weights.values > 0] if weights.values is not None else truth
        if np.count_nonzero(counted) in (0, len(counted)):
            warn("y_true has weight in one class only, so the threshold has nothing to separate.")
    strata = truth if layout == "single" else np.zeros(len(truth), np.uint8)
    parts = None if folds is None else as_folds(folds, y_true, strata, seed)

    threshold = search.fit(_ALL)
    held_out = by_fold = oof_scores = None
    if parts is not None:
        thresholds, held_out = cross_fit(parts, weights, search.fit, search.predict)
        by_fold = exact_array(np.array(thresholds, object).ravel().tolist())
        by_fold = by_fold.reshape(len(parts), *np.shape(threshold))
        with held_back():
            oof_scores = search.score(held_out.rows, held_out.predictions)
        held_out = held_out._replace(predictions=held_out.predictions.view(np.uint8))
    in_sample = search.score(_ALL, search.predict(threshold, _ALL))
    limits = " and ".join(map(str, goal.limits))
    return TunedThreshold(
        len(truth),
        held_out,
        goal.key,
        threshold,
        by_fold,
        in_sample,
        oof_scores,
        limits,
        layout,
        columns,
    )


def _read(
    y_true: Data, y_score: Data, sample_weight: Data, pos_label: Label, labels: list[Label] | None
) -> tuple[str, Columns, Array, Array, Weights]:
    """The layout, the columns, the truth as codes or marks, the scores and the weights."""
    if are_label_lists(y_true, y_true, labels_given=labels is not None):
        seen, indicators, _ = from_label_lists(y_true, y_true)
        scores = Scores(as_numbers(y_score, "y_score"), "y_score")
        lengths = indicators.n_rows, len(scores.values)
        weights = pair_rows(("y_true", "y_score"), (y_true, y_score), lengths, sample_weight)
        layout, classes = "lists", labels or seen
        truth = _in_columns(indicators, seen, classes)
        if labels is None:
            warn_if_columns_disagree(y_score, classes, "y_score")
    else:
        targets, scores, weights = check_scores(y_true, y_score, sample_weight, "y_score")
        if not isinstance(targets, Indicators):
            columns, codes = assign_columns(targets, scores, y_score, pos_label, labels)
            return "single", columns, codes, columns.select(scores.values), weights
        layout, classes, truth = "columns", labels or list(range(targets.n_columns)), targets
    if pos_label is not None:
        raise ValueError("pos_label means nothing for multilabel data; leave it out.")
    if scores.values.shape[1:] != (len(classes),):
        raise ValueError(
            f"There are {len(classes):,} labels ({listing(classes)}) but y_score has shape "
            f"{scores.values.shape}; give one column per label, and name the columns in labels=."
        )
    marks = IndicatorRows(truth, scores, weights, classes).marks(_ALL)
    return layout, Columns(classes, 0), marks, scores.values, weights


def _in_columns(lists: Indicators, seen: list[Label], classes: list[Label]) -> Indicators:
    """Indicators over the labels `seen`, as indicators over `classes`."""
    place = positions(seen, classes)
    if -1 in place:
        raise ValueError(f"y_true holds {seen[place.index(-1)]!r}, which labels lacks; add it.")
    rows, codes = np.divmod(lists.cells, lists.n_columns)
    cells = rows * len(classes) + np.array(place, np.intp)[codes]
    return Indicators(np.sort(cells), lists.n_rows, len(classes))
