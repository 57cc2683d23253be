"""`tune_cuts`: the cut points with the highest quadratic weighted kappa.

Measure the ratings from their mean, with variance v, and let p be the predicted rating. Then

    kappa = 2 sum(w y p) / sum(w (v + p^2)).

Dinkelbach's iteration maximises such a ratio exactly, in a few steps: given the best kappa k so
far, it maximises the numerator minus k times the denominator. That is a least-squares fit of p to
y / k, with p rising with the prediction and confined to the scale. Its solution is the isotonic
regression of y, divided by k and rounded to the scale, so one regression serves every step.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar, NamedTuple, Self, Unpack

import numpy as np

from ..._base.messages import AmbiguousInputError
from ..._base.plain import Reader
from ..._base.progress import progress_bar
from ..._base.typing import Array, Data, Label
from ..._core.arithmetic import dot, ignoring_underflow, total
from ..._core.label_rows import LabelRows
from ..._core.scores import LinkedScores
from ..._engine.computing import demands_for, warn_of_doubts
from ..._inputs.classes import codes_among
from ..._inputs.containers import as_column
from ..._inputs.labels import Coded, as_labels
from ..._inputs.numbers import checked_range, to_numeric
from ..._inputs.ratings import rating_scale
from ..._reading.arguments import Argument
from ..._reading.conventions import observe_by_convention
from ..._reading.demands import Demands
from ..._reading.gathering import facts_of_truth
from ..._reading.interpret import interpret
from ..._reading.observations import Observations
from ..._reading.options import Declared, Source
from ..._reading.problem import Problem
from ..._results.display import Section
from ...multiclass._kappa import rating_places
from ..folds import FoldsLike
from ..keywords import taking_options
from ..predictions import ALONE, Predictions, as_predictions
from .boundaries import (
    Logits,
    Placing,
    are_lost_in_rounding,
    as_probabilities,
    boundary,
    digits_needed,
    finite,
    format_boundaries,
    logit_boundary,
    read_digits,
    read_logits,
)
from .class_columns import (
    ScoreKind,
    as_score_kind,
    as_scores,
    conversion_of,
    read_kind,
    read_scores,
)
from .expected_ratings import Expectation, expectation_of, read_expectation
from .fitted import (
    PLAIN_ROWS,
    UNASKED,
    Fitted,
    cross_fit,
    fitted_fields,
    format_scores,
    names_to_show,
    optional_folds,
    read_class_names,
    read_fitted,
)
from .isotonic import fit_isotonic

_ALL = slice(None)


def _as_values(y_pred: Data, kind: ScoreKind | None, declared: ScoreKind | None = None) -> Array:
    """A regressor's finite output, or logits."""
    values = to_numeric(as_column(y_pred, "y_pred"), "y_pred")
    if kind or declared:
        scores = as_scores(values, "y_pred", kind, declared, is_softmax=False)
        values = finite(scores.logits) if isinstance(scores, LinkedScores) else scores.values
    checked_range(values, "y_pred")
    return values if values.dtype.kind == "f" else values.astype(np.float64)


def rate(cuts: Array, values: Array) -> Array:
    """Each value's position on the scale: the number of cuts that it reaches."""
    return cuts.searchsorted(values.astype(np.float64, copy=False), side="right")


@dataclass(frozen=True, eq=False, repr=False)
class TunedCuts(Fitted):
    """Cut points between ratings and how well they do, as `tune_cuts` returns them.

    Attributes
    ----------
    labels : list
        The ratings, from lowest to highest.
    cuts : ndarray of shape (n_ratings - 1,)
        In ascending order. A value at or above ``cuts[i]`` gets ``labels[i + 1]`` or a higher
        rating. A rating that is best never predicted has equal cuts on both sides, or an infinite
        one at an end of the scale. For logits they are probabilities, which round to 0 or 1 if the
        logits are very large. With a column for each rating they cut the expected rating, also of
        logits. Ratings count there as their numbers, or as 0, 1, 2 and so on if they are words or
        their declared scale is uneven.
    logit_cuts : ndarray of shape (n_ratings - 1,), or None
        For one column with ``input="logit"``, the cuts as logits, which are what `predict` applies.
    score : float
        The quadratic weighted kappa on the rows that the cuts were chosen on, which is optimistic.
    oof_score : float or None
        The kappa of all the out-of-fold ratings together. None without folds.
    oof_pred : ndarray or None
        Each tested row's rating under its fold's cuts. None without folds.
    fold_cuts : ndarray of shape (n_folds, n_ratings - 1), or None
        What each fold chose on its training rows. None without folds.
    input : {"proba", "score", "logit"} or None
        What the predictions were declared to be, by the caller or their run, and so what `predict`
        takes. None if nothing was declared.
    tested : ndarray of bool or None
        For each row that was passed, whether some fold tested it. An ignored row is never tested.
        None without folds.
    n_rows : int
        The number of rows that the fit was made on.
    n_ignored : int
        The number of further rows that `ignore_label` left out.

    See Also
    --------
    tune_cuts : Makes one.
    from_dict : Opens what `to_dict` stored.

    Notes
    -----
    Reading `oof_pred` raises a ValueError if the folds test some row twice. Both it and `tested`
    raise one if the result was stored with ``out_of_fold=False``.

    Examples
    --------
    >>> import evalkit as ek
    >>> tuned: ek.TunedCuts = ek.tune_cuts([1, 2, 3], [0.0, 1.0, 2.0])
    >>> tuned.cuts
    array([0.5, 1.5])
    """

    _kind: ClassVar[str] = "cuts"

    labels: list[Label]
    cuts: Array
    fold_cuts: Array | None
    score: float
    oof_score: float | None
    input: ScoreKind | None
    _digits: int
    _logits: Logits | None
    _expectation: Expectation | None = None
    _class_names: list[str] | None = None

    @property
    def logit_cuts(self) -> Array | None:
        """The cuts on the logits themselves; None unless they were tuned on."""
        return None if self._logits is None else self._logits.chosen

    @property
    def oof_pred(self) -> Array | None:
        """Each tested row's rating under its fold's cuts; None without folds."""
        codes = self._out_of_fold()
        return None if codes is None else as_labels(self.labels, codes)

    def predict(self, y_pred: Data, *, input: ScoreKind | None = None) -> Array:
        """Turn a regressor's output, or probabilities of the ratings, into ratings.

        Parameters
        ----------
        y_pred : array-like
            What the cuts were tuned on: one finite number for each row, or a column for each
            rating.
        input : {"proba", "score", "logit"}, optional
            What `y_pred` holds, if not what the fit was made on. Logits become probabilities, or
            probabilities logits, as the fit needs; "score" takes the numbers as they are.

        Returns
        -------
        ndarray
            Each row's rating. It is ``labels[i + 1]`` or higher where the number is at least
            ``cuts[i]``.
        """
        if self._expectation is not None:
            expected = self._expectation.of_new(y_pred, self.input or "proba", input)
            return as_labels(self.labels, rate(self.cuts, expected))
        declared = conversion_of(y_pred, "y_pred", self.input, None, input)
        values, cuts = _as_values(y_pred, self.input, declared), self.logit_cuts
        if cuts is None and self.input == "logit":  # release 0.1 kept only the probabilities
            values = as_probabilities(values)
        return as_labels(self.labels, rate(self.cuts if cuts is None else cuts, values))

    def _sections(self) -> list[Section]:
        out_of_fold = None if self.oof_score is None else {"qwk": self.oof_score}
        sides = {"in sample": {"qwk": self.score}, "out of fold": out_of_fold}
        gaps = (f"{low} and {high}" for low, high in pairwise(self._class_names or self.labels))
        title, attribute, chosen, by_fold = "cut", "cuts", self.cuts, self.fold_cuts
        if self._logits is not None and self._logits.are_shown:
            title, attribute, (chosen, by_fold, _) = "logit", "logit_cuts", self._logits
        cuts = format_boundaries(("between", title), gaps, chosen, by_fold, attribute, self._digits)
        heading = [self._title("Best cuts for qwk")]
        if self._expectation is not None:
            heading.append(self._expectation.describe())
        return [heading, format_scores("metric", sides), *cuts]

    @classmethod
    def _read(cls, stored: Reader) -> Self:
        labels = stored.labels("labels")
        shared = read_fitted(stored, (), n_codes=len(labels))
        cuts = stored.array("cuts", (len(labels) - 1,)).astype(np.float64)
        if (cuts[1:] < cuts[:-1]).any():
            stored.refuse("cuts", "in ascending order")
        by_fold = oof_score = None
        if held_out := shared[-1]:
            by_fold = stored.array("fold_cuts", (held_out.n_folds, len(cuts)))
            oof_score = float(stored.array("oof_score", (), None))
        return cls(
            *shared,
            labels,
            cuts,
            by_fold,
            float(stored.array("score", (), None)),
            oof_score,
            read_kind(stored),
            read_digits(stored),
            read_logits(stored, cuts, by_fold),
            read_expectation(stored),
            read_class_names(stored, len(labels)),
        )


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


class _Ratings(NamedTuple):
    """The rows as read, with the number to cut in each, and how any probabilities gave it."""

    problem: Problem
    seen: Observations
    scale: list[Label]
    values: Array
    expectation: Expectation | None = None


def _has_columns(y_pred: Data) -> bool:
    predicted = Argument(y_pred, "y_pred")
    return predicted.container in ("array", "nested") and predicted.width > 0


def _read_numbers(given: Predictions, demands: Demands) -> _Ratings:
    known, y_pred = given.options(ALONE, demands), given.models[ALONE].values
    kind = as_score_kind(known.input, "tune_cuts")
    # The numbers are never read as scores of classes, so only the truth is interpreted.
    source = Source(has_one_label=True)
    of_truth = replace(known, task=None, threshold=None, pos_label=None, source=source)
    seen = observe_by_convention((given.truth, y_pred, given.weights), of_truth, demands)
    seen.picked = given.picked
    with seen.numbering_rows():
        problem = interpret(of_truth, facts_of_truth(seen, of_truth, demands), demands)
        values = _as_values(seen.predicted.array, kind)
    scale = problem.scale or seen.true.coded.classes
    if known.pos_label == scale[0] and not known.source.scores_greater_class:
        raise ValueError(
            f"y_pred scores {scale[0]!r}, the lowest rating, so it falls as the rating rises; for "
            "two classes use tune_threshold."
        )
    seen.check_pairing(are_queries=False)
    warn_of_doubts(problem)
    return _Ratings(problem, seen, scale, values)


def _read_probabilities(given: Predictions, demands: Demands) -> _Ratings:
    true = Argument(given.truth, "y_true")
    has_order = given.options(ALONE, demands).labels or rating_scale(given.truth, None)
    if true.container == "array" and not (true.is_numeric or has_order):
        raise AmbiguousInputError(
            "The ratings in y_true are words, which have no order; list them from lowest to "
            "highest in labels=. If the columns of y_pred are in another order, as predict_proba's "
            "are, name them: pandas.DataFrame(proba, columns=model.classes_)."
        )
    task = read_scores("tune_cuts", given, assumed="proba", demands=demands)
    problem, seen = task.problem, task.observations
    if problem.prediction == "score":
        raise ValueError(
            "y_pred has a column of scores for each rating, and an expected rating needs "
            "probabilities; calibrate the scores first, or use tune_threshold with 'qwk'."
        )
    columns = set(problem.scores.columns or ()) - {problem.options.ignore_label}
    scale = problem.scale or sorted(columns)
    expectation = expectation_of(task, scale, given)
    with seen.numbering_rows():
        return _Ratings(problem, seen, scale, expectation.of(task.scores()), expectation)


@taking_options(
    PLAIN_ROWS,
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
    on these rows. Given a classifier's probabilities of the ratings, it cuts each row's expected
    rating.

    Parameters
    ----------
    y_true : array-like
        One rating for each row. Numbers lie as far apart as their values. The ratings in `labels`,
        or the levels of an ordered categorical, lie one step apart.
    y_pred : array-like or CrossValidation
        One finite number for each row, which rises with the rating. Only its order matters. Or a
        column of probabilities or logits for each rating: named, or in the order of `labels` or
        else sorted. A result of `cross_validate` brings its scale of ratings, kind, weights and
        folds.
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
        A column for each rating holds probabilities, unless this says "logit".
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
    >>> ek.tune_cuts([1, 2, 3], [[0.5, 0.5, 0.0], [0.5, 0.0, 0.5], [0.0, 0.5, 0.5]]).cuts
    array([1.75, 2.25])
    """
    given = as_predictions(y_true, y_pred, options, sample_weight=sample_weight)
    given = given._replace(query=None)
    demands = given.demands(ALONE, demands_for("qwk"))
    has_columns = _has_columns(given.models[ALONE].values)
    read = _read_probabilities if has_columns else _read_numbers
    problem, seen, scale, values, expectation = read(given, demands)
    kind = as_score_kind(problem.options.input, "tune_cuts")
    are_logits, weights = kind == "logit" and not has_columns, seen.weights
    with seen.numbering_rows():
        true = codes_among(seen.true.coded, scale, "y_true")
    places = rating_places(scale, problem.scale is not None)
    weight = weights.of_rows(len(true))
    if np.count_nonzero(np.bincount(true, weight)) < 2:
        raise ValueError(
            "y_true has weight in one rating only, so no cuts are better than others; pass rows "
            "of at least two ratings."
        )
    splits = optional_folds(folds, given, seen, true, seed)
    place = logit_boundary if are_logits else boundary
    plan, _ = problem.plan(*demands.metrics.values())

    def fit(rows: Array | slice) -> Array:
        return best_cuts(true[rows], values[rows], weight[rows], places, place)

    def kappa(rows: Array | slice, predicted: Array) -> float:
        sides = Coded(scale, true[rows]), Coded(scale, predicted)
        return plan.run(LabelRows(*sides, weights.take(rows)))

    cuts = fit(_ALL)
    held_out = by_fold = oof_score = logits = None
    if splits is not None:
        found, held_out = cross_fit(splits, weights, fit, lambda own, rows: rate(own, values[rows]))
        by_fold, oof_score = np.array(found), kappa(held_out.rows, held_out.predictions)
    score = kappa(_ALL, rate(cuts, values))
    shown = cuts
    if are_logits:
        are_lost = are_lost_in_rounding(values, cuts, lambda own, at: rate(np.asarray(at), own))
        logits, cuts = Logits(cuts, by_fold, are_lost), as_probabilities(cuts)
        by_fold = None if by_fold is None else as_probabilities(by_fold)
        if not are_lost:
            shown, values = cuts, as_probabilities(values)
    digits = digits_needed(values, shown.tolist())
    return TunedCuts(
        *fitted_fields(seen, held_out),
        scale,
        cuts,
        by_fold,
        score,
        oof_score,
        kind,
        digits,
        logits,
        expectation,
        names_to_show(scale, problem.options.class_names),
    )
