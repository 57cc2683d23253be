"""`tune_cuts`."""

import numpy as np

from ..._core.arithmetic import ignoring_underflow
from ..._core.label_rows import LabelRows
from ..._engine.run import demands_for, warn_of_doubts
from ..._folds import FoldsLike
from ..._inputs.classes import codes_among
from ..._inputs.labels import Coded
from ..._inputs.lazy import computed
from ..._problem.gathering import facts_of_truth
from ..._problem.interpret import interpret
from ..._problem.observations import observe
from ..._problem.options import Source, as_options
from ..._typing import Array, Data, InputKind, Label
from ...multiclass._kappa import rating_places
from ..boundaries import digits_needed
from ..class_columns import as_score_kind
from ..fitted import cross_fit, fitted_fields, folds_of
from .cuts_result import TunedCuts, as_values, rate
from .cuts_search import best_cuts

_ALL = slice(None)


@ignoring_underflow
def tune_cuts(
    y_true: Data,
    y_pred: Data,
    *,
    folds: FoldsLike | None = None,
    input: InputKind | None = None,
    labels: Data = None,
    ignore_label: Label | None = None,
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
        Also tune on each fold's training rows and predict its test rows, for an honest score.
    input : {"score", "proba", "logit"}, optional
        What `y_pred` holds, here and for `predict`. Logits go through the sigmoid, and the cuts
        are then probabilities.
    labels : array-like, optional
        The whole scale, from lowest to highest; required for strings. By default the levels of an
        ordered categorical, or else the ratings in `y_true`. Only these are predicted.
    ignore_label : label, optional
        Rows with this truth, such as the padding -100, are left out, with their weights and folds.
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
    kind, demands = as_score_kind(as_options(input=input).input, "tune_cuts"), demands_for("qwk")
    options = as_options(
        labels=labels, ignore_label=ignore_label, source=Source(has_one_label=True)
    )
    y_true, y_pred, sample_weight = computed(y_true, y_pred, sample_weight)
    seen = observe(y_true, y_pred, sample_weight, options)
    with seen.numbering_rows():
        problem = interpret(options, facts_of_truth(seen, options, demands), demands)
        values, weights = as_values(seen.predicted.array, kind), seen.weights
        scale = problem.scale or seen.true.coded.classes
        true = codes_among(seen.true.coded, scale, "y_true")
    seen.check_pairing(are_queries=False)
    warn_of_doubts(problem)
    places = rating_places(scale, problem.scale is not None)
    weight = weights.of_rows(len(true))
    if np.count_nonzero(np.bincount(true, weight)) < 2:
        raise ValueError(
            "y_true has weight in one rating only, so no cuts are better than others; pass rows "
            "of at least two ratings."
        )
    splits = None if folds is None else folds_of(folds, seen, true, seed)
    plan, _ = problem.plan(*demands.metrics.values())

    def fit(rows: Array | slice) -> Array:
        return best_cuts(true[rows], values[rows], weight[rows], places)

    def kappa(rows: Array | slice, predicted: Array) -> float:
        return plan.run(
            LabelRows(Coded(scale, true[rows]), Coded(scale, predicted), weights.take(rows))
        )

    cuts = fit(_ALL)
    held_out = by_fold = oof_score = None
    if splits is not None:
        found, held_out = cross_fit(
            splits, weights, fit, lambda cuts, rows: rate(cuts, values[rows])
        )
        by_fold, oof_score = np.array(found), kappa(held_out.rows, held_out.predictions)
    score = kappa(_ALL, rate(cuts, values))
    digits = digits_needed(values, cuts.tolist())
    return TunedCuts(
        *fitted_fields(seen, held_out), scale, cuts, by_fold, score, oof_score, kind, digits
    )
