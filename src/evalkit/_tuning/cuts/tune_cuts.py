"""`tune_cuts`."""

from typing import Any

import numpy as np

from ..._core.label_rows import LabelRows
from ..._folds import as_folds
from ..._inputs.classes import as_label_list, codes_among
from ..._inputs.containers import ordered_categories
from ..._inputs.labels import Coded
from ..._inputs.lazy import computed
from ..._inputs.ratings import as_ratings
from ..._inputs.weights import pair_rows
from ..._registry import RECORDS, build_plan
from ..._typing import Array, Data
from ...multiclass._kappa import rating_places
from ..fitted import cross_fit
from .cuts_result import TunedCuts, as_values, rate
from .cuts_search import best_cuts

_ALL = slice(None)


def tune_cuts(
    y_true: Data,
    y_pred: Data,
    *,
    folds: Any = None,
    labels: Data = None,
    sample_weight: Data = None,
    seed: int = 0,
) -> TunedCuts:
    """Find the cut points that turn a regressor's output into ratings with the highest QWK.

    The result is exact: no other ascending cuts score higher on these rows.

    Parameters
    ----------
    y_true : array-like
        One rating per row, spaced as in `quadratic_weighted_kappa`.
    y_pred : array-like
        One finite number per row that rises with the rating. Only its order matters.
    folds : int, array-like, "loo", splitter or (train, test) pairs, optional
        Also tune on each training part and predict its test part, for an honest score.
    labels : array-like, optional
        The whole scale, from lowest to highest; required for strings. By default the levels of an
        ordered categorical, or else the ratings in `y_true`. Only these are predicted.
    sample_weight : array-like, optional
        A non-negative weight for each row.
    seed : int, default 0
        Shuffles the rows when `folds` is a count.

    Returns
    -------
    TunedCuts
        With `labels`, `cuts` (one fewer), `score`, `predict(y_pred)` and `to_dict()`; and with
        folds `oof_score`, `oof_pred`, `fold_cuts` and `tested`. A rating that is best never
        predicted has equal cuts on both sides, or an infinite one at an end of the scale.

    Examples
    --------
    >>> import evalkit as ek
    >>> tuned = ek.tune_cuts([1, 1, 2, 3, 3], [1.5, 1.75, 2.0, 2.25, 2.5])
    >>> tuned.cuts, tuned.score
    (array([1.875, 2.125]), 1.0)
    >>> tuned.predict([1.8, 2.2])
    array([1, 3])
    """
    y_true, y_pred, sample_weight = computed(y_true, y_pred, sample_weight)
    declared = (
        ordered_categories(y_true) if labels is None else as_label_list(labels, fractions=True)
    )
    truth, values = as_ratings(y_true, y_true, declared is not None)[0], as_values(y_pred)
    lengths = len(truth.codes), len(values)
    weights = pair_rows(("y_true", "y_pred"), (y_true, y_pred), lengths, sample_weight)
    scale = declared or truth.classes
    true, places = codes_among(truth, scale, "y_true"), rating_places(scale, declared is not None)
    weight = weights.of_rows(len(true))
    if np.count_nonzero(np.bincount(true, weight)) < 2:
        raise ValueError(
            "y_true has weight in one rating only, so no cuts are better than others; pass rows "
            "of at least two ratings."
        )
    parts = None if folds is None else as_folds(folds, y_true, true, seed)
    plan = build_plan(RECORDS["qwk"], {"labels": declared})

    def fit(rows: Array | slice) -> Array:
        return best_cuts(true[rows], values[rows], weight[rows], places)

    def kappa(rows: Array | slice, predicted: Array) -> float:
        return plan.run(
            LabelRows(Coded(scale, true[rows]), Coded(scale, predicted), weights.take(rows))
        )

    cuts = fit(_ALL)
    held_out = by_fold = oof_score = None
    if parts is not None:
        found, held_out = cross_fit(
            parts, weights, fit, lambda cuts, rows: rate(cuts, values[rows])
        )
        by_fold, oof_score = np.array(found), kappa(held_out.rows, held_out.predictions)
    score = kappa(_ALL, rate(cuts, values))
    return TunedCuts(len(true), held_out, scale, cuts, by_fold, score, oof_score)
