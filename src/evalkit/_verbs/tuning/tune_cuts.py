"""`tune_cuts`: the cut points with the highest quadratic weighted kappa.

Measure the ratings from their mean, with variance v, and let p be the predicted rating. Then

    kappa = 2 sum(w y p) / sum(w (v + p^2)).

Dinkelbach's iteration maximises such a ratio exactly, in a few steps: given the best kappa k so
far, it maximises the numerator minus k times the denominator. That is a least-squares fit of p to
y / k, with p rising with the prediction and confined to the scale. Its solution is the isotonic
regression of y, divided by k and rounded to the scale, so one regression serves every step.
"""

from dataclasses import replace
from typing import Unpack

import numpy as np

from ..._base.progress import progress_bar
from ..._base.typing import Array, Data
from ..._core.arithmetic import dot, ignoring_underflow, total
from ..._core.label_rows import LabelRows
from ..._engine.computing import demands_for, warn_of_doubts
from ..._inputs.classes import codes_among
from ..._inputs.labels import Coded
from ..._reading.conventions import observe_by_convention
from ..._reading.gathering import facts_of_truth
from ..._reading.interpret import interpret
from ..._reading.options import (
    WITHOUT_BOXES,
    WITHOUT_MASKS,
    WITHOUT_QUERIES,
    Declared,
    Source,
)
from ...multiclass._kappa import rating_places
from ..folds import FoldsLike
from ..keywords import taking_options
from ..predictions import ALONE, as_predictions
from .boundaries import (
    Logits,
    Placing,
    are_lost_in_rounding,
    as_probabilities,
    boundary,
    digits_needed,
    logit_boundary,
)
from .class_columns import as_score_kind
from .cuts_result import TunedCuts, as_values, rate
from .fitted import UNASKED, cross_fit, fitted_fields, optional_folds
from .isotonic import fit_isotonic

_ALL = slice(None)


def best_cuts(true: Array, values: Array, weight: Array, places: Array, boundary: Placing) -> Array:
    """Ascending cuts between `places`, for rows whose ratings lie at `places[true]`."""
    places = places - places[true[weight.argmax()]]  # a lone rating then has a mean of exactly 0
    places = places - dot(weight, places[true]) / total(weight)
    rating = places[true]
    spread = dot(weight, rating**2)
    distinct, starts, means, weights = fit_isotonic(values, rating, weight)
    midpoints = (places[1:] + places[:-1]) / 2

    best, chosen = 0.0, np.full(len(means), abs(places).argmin())  # a constant scores 0
    while len(means) > 1:
        levels = (best * midpoints).searchsorted(means)
        predicted = places[levels]
        kappa = float(2 * dot(weights * means, predicted) / (spread + dot(weights, predicted**2)))
        if not kappa > best:
            break
        best, chosen = kappa, levels
    n_below = starts[chosen.searchsorted(np.arange(1, len(places)))]
    return np.array([boundary(distinct[::-1], len(distinct) - n) for n in n_below.tolist()], float)


@taking_options(
    WITHOUT_QUERIES,
    WITHOUT_MASKS,
    WITHOUT_BOXES,
    task="each row has one rating",
    threshold="the cuts are what it finds",
    pos_label="ratings have an order, and no positive class",
)
@ignoring_underflow
@progress_bar("Tuning cuts")
def tune_cuts(
    y_true: Data,
    y_pred: Data,
    *,
    folds: FoldsLike | None = UNASKED,
    sample_weight: Data = None,
    seed: int = 0,
    **options: Unpack[Declared],
) -> TunedCuts:
    """Find the cut points that turn a regressor's output into ratings with the highest QWK.

    QWK is the quadratic weighted kappa. The result is exact: no other ascending cuts score higher
    on these rows.

    Parameters
    ----------
    y_true : array-like
        One rating for each row. Numbers lie as far apart as their values. The ratings in `labels`,
        or the levels of an ordered categorical, lie one step apart.
    y_pred : array-like or CrossValidation
        One finite number for each row, which rises with the rating. Only its order matters. A
        result of `cross_validate` brings its scale of ratings, kind, weights and folds.
    folds : int, array-like, "loo", splitter, (train, test) pairs or None, default 5
        Also tune on each fold's training rows and predict its test rows, for an honest score. None
        gives only the score in sample. So does the default on fewer than 10 rows, or where some
        fold would train on one rating only.

        - The default is 5, or beside a result of `cross_validate` the folds of that run.
        - A count deals shuffled rows into that many folds, with each rating spread evenly.
        - One id for each row holds out the rows of each id together, such as a patient's.
        - "loo" holds out each row by itself.
        - A splitter, such as scikit-learn's ``KFold(5)``, gives its own splits. If it needs groups,
          pass ``splitter.split(X, y, groups)``.
        - (train, test) pairs give each fold's rows, as positions or masks.
    input : {"proba", "score", "logit"}, optional
        What `y_pred` holds, here and for the result's `predict`: probabilities, scores on any
        scale, or logits. Logits are searched as they are, however large. The result's `cuts` are
        then probabilities, and `logit_cuts` their logits. By default the numbers are used as given.
    labels : array-like, optional
        The whole scale, from lowest to highest; required for strings. By default the levels of an
        ordered categorical, or else the ratings in `y_true`. Only these are predicted.
    sample_weight : array-like, optional
        A non-negative weight for each row.
    seed : int, default 0
        The same seed deals the rows into the same folds, where `folds` is a count.
    **options
        What the data means, as for `evaluate`.

    Returns
    -------
    TunedCuts
        The `cuts`, their `score` in sample and their `oof_score`. Its `predict` turns new numbers
        into ratings.

    See Also
    --------
    quadratic_weighted_kappa : The metric itself, of ratings that are already chosen.
    tune_threshold : One threshold between two classes, for any metric of labels.

    References
    ----------
    Cohen, J. (1968). Weighted kappa: nominal scale agreement with provision for scaled disagreement
    or partial credit. Psychological Bulletin.

    Dinkelbach, W. (1967). On nonlinear fractional programming. Management Science.

    Examples
    --------
    >>> import evalkit as ek
    >>> tuned = ek.tune_cuts([1, 1, 2, 3, 3], [1.5, 1.75, 2.0, 2.25, 2.5])
    >>> tuned.cuts, tuned.score
    (array([1.875, 2.125]), 1.0)
    >>> tuned.predict([1.8, 2.2])
    array([1, 3])
    """
    given = as_predictions(y_true, y_pred, options, sample_weight=sample_weight)
    given, model = given._replace(query=None), given.models[ALONE]
    demands = given.demands(ALONE, demands_for("qwk"))
    known = given.options(ALONE, demands)
    kind = as_score_kind(known.input, "tune_cuts")
    # The numbers are never read as scores of classes, so only the truth is interpreted.
    source = Source(has_one_label=True)
    of_truth = replace(known, task=None, threshold=None, pos_label=None, source=source)
    seen = observe_by_convention((given.truth, model.values, given.weights), of_truth, demands)
    seen.picked = given.picked
    with seen.numbering_rows():
        problem = interpret(of_truth, facts_of_truth(seen, of_truth, demands), demands)
        values, weights = as_values(seen.predicted.array, kind), seen.weights
        scale = problem.scale or seen.true.coded.classes
        true = codes_among(seen.true.coded, scale, "y_true")
    if known.pos_label == scale[0] and not known.source.scores_greater_class:
        raise ValueError(
            f"y_pred scores {scale[0]!r}, the lowest rating, so it falls as the rating rises; for "
            "two classes use tune_threshold."
        )
    seen.check_pairing(are_queries=False)
    warn_of_doubts(problem)
    places = rating_places(scale, problem.scale is not None)
    weight = weights.of_rows(len(true))
    if np.count_nonzero(np.bincount(true, weight)) < 2:
        raise ValueError(
            "y_true has weight in one rating only, so no cuts are better than others; pass rows "
            "of at least two ratings."
        )
    splits = optional_folds(folds, given, seen, true, seed)
    place = logit_boundary if kind == "logit" else boundary
    plan, _ = problem.plan(*demands.metrics.values())

    def fit(rows: Array | slice) -> Array:
        return best_cuts(true[rows], values[rows], weight[rows], places, place)

    def kappa(rows: Array | slice, predicted: Array) -> float:
        return plan.run(
            LabelRows(Coded(scale, true[rows]), Coded(scale, predicted), weights.take(rows))
        )

    cuts = fit(_ALL)
    held_out = by_fold = oof_score = logits = None
    if splits is not None:
        found, held_out = cross_fit(
            splits, weights, fit, lambda cuts, rows: rate(cuts, values[rows])
        )
        by_fold, oof_score = np.array(found), kappa(held_out.rows, held_out.predictions)
    score = kappa(_ALL, rate(cuts, values))
    shown = cuts
    if kind == "logit":
        are_lost = are_lost_in_rounding(values, cuts, lambda own, at: rate(np.asarray(at), own))
        logits, cuts = Logits(cuts, by_fold, are_lost), as_probabilities(cuts)
        by_fold = None if by_fold is None else as_probabilities(by_fold)
        if not are_lost:
            shown, values = cuts, as_probabilities(values)
    digits = digits_needed(values, shown.tolist())
    return TunedCuts(
        *fitted_fields(seen, held_out), scale, cuts, by_fold, score, oof_score, kind, digits, logits
    )
