"""Losses on predicted probabilities."""

import math
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from .._base.typing import Array, Data, Label, LabelList
from .._base.warnings import warn
from .._core.arithmetic import line_dots, line_totals
from .._core.finish import NON_NEGATIVE, TypedPlan
from .._core.score_arguments import amount_rows, score_rows, share_rows, warn_if_unsorted
from .._core.score_rows import (
    AnyScoreRows,
    BinaryRows,
    ClassRows,
    IndicatorRows,
    SoftRows,
    soft_rows,
)
from .._core.scores import LinkedScores
from .._core.sums import Sums, sum_terms
from .._inputs.class_names import class_names_of
from .._inputs.classes import Guess, as_label_list
from .._inputs.column_names import in_order_of_labels
from .._inputs.errors import ArgumentError
from .._inputs.indicators import holds_collections
from .._inputs.options import as_real, check_flag
from .._inputs.own_arrays import is_bare
from .._registry import register

ScaleByHalf: TypeAlias = bool | Literal["auto"]

EPSILON = math.ulp(1.0)


def clipped_log(probabilities: Array, eps: float) -> Array:
    """The logarithm of probabilities that are first clipped to [eps, 1 - eps]."""
    clipped: Array = np.maximum(probabilities, eps, dtype=np.float64)
    np.minimum(clipped, 1 - eps, out=clipped)
    if eps:
        return np.log(clipped, out=clipped)
    with np.errstate(divide="ignore"):
        return np.log(clipped, out=clipped)


def _logs_from_logits(
    rows: AnyScoreRows | SoftRows, scores: LinkedScores, block: slice, eps: float
) -> Array:
    """Each row's log likelihood. Logits need no clip, so only an `eps` that was chosen applies."""
    if isinstance(rows, BinaryRows):
        logs = scores.logs(block, 2.0 * rows.is_positive[block] - 1)
    elif isinstance(rows, ClassRows) and scores.is_softmax:
        logs = scores.logs_at(block, rows.codes[block])
    else:
        logs = scores.logs(block)
    if eps not in (0, EPSILON):
        logs = np.clip(logs, math.log(eps), math.log1p(-eps))
    return logs if logs.ndim == 1 else _of_true_classes(rows.marks(block), logs)


def _of_true_classes(marks: Array, logs: Array) -> Array:
    """Each row's sum by its marks or shares. A class without either adds 0, even to -inf."""
    logs = np.where(marks, logs, 0.0)
    return line_totals(logs if marks.dtype == bool else logs * marks)


def _is_multilabel(rows: AnyScoreRows | SoftRows) -> bool:
    """Logits that each went through the sigmoid say so, even where every row has one label."""
    if not isinstance(rows, IndicatorRows):
        return False
    is_sigmoid = isinstance(rows.scores, LinkedScores) and not rows.scores.is_softmax
    return is_sigmoid or not rows.truth.is_one_hot()


def log_loss_sums(rows: AnyScoreRows | SoftRows, eps: float = EPSILON) -> Sums:
    """The sum over the rows of -ln(the probability given to the true class)."""
    if _is_multilabel(rows) and rows.scores.kind != "unchecked":
        raise ValueError(
            "y_true is multilabel, and log loss would read only the probabilities of the true "
            "labels, so that predicting 1 for every label is perfect; use binary_cross_entropy."
        )
    rows.scores.require_probabilities()
    needs_clip = not (2 * eps < rows.scores.low and rows.scores.high < 1 - 2 * eps)

    def log_likelihood(block: slice) -> Array:
        if isinstance(rows.scores, LinkedScores):
            logs = _logs_from_logits(rows, rows.scores, block, eps)
        elif isinstance(rows, BinaryRows):
            # p for a positive row and 1 - p for a negative one, without a branch.
            truth = np.subtract(1.0, rows.is_positive[block], dtype=np.float64)
            truth -= rows.scores.values[block]
            np.abs(truth, out=truth)
            logs = clipped_log(truth, eps) if needs_clip else np.log(truth, out=truth)
        elif isinstance(rows, ClassRows):
            logs = clipped_log(rows.true_scores(block), eps)
        else:
            logs = _of_true_classes(rows.marks(block), clipped_log(rows.scores.values[block], eps))
        if (not eps or isinstance(rows.scores, LinkedScores)) and rows.weights.values is not None:
            logs[rows.weights.values[block] == 0] = 0  # or infinity times zero would be NaN
        return logs

    if isinstance(rows, ClassRows) and isinstance(rows.scores, LinkedScores):
        weight, log_likelihoods, unit = sum_terms(log_likelihood, len(rows.codes), rows.weights)
    else:
        weight, log_likelihoods, unit = rows.sum(log_likelihood)
    return Sums(weight, -log_likelihoods, unit)


def brier_sums(rows: AnyScoreRows) -> Sums:
    """Squared errors summed over the classes, both of them for a single column."""
    scores = rows.scores
    scores.require_unit_range()
    # Unlike log loss, it rewards no row that is not a distribution, and so takes any.
    if isinstance(rows, ClassRows) and scores.row_sums != "one":
        warn(scores.sums_finding() + ". They are used as given.")

    def squared_error(block: slice) -> Array:
        if isinstance(rows, BinaryRows):
            doubled: Array = 2 * np.square(rows.scores.floats(block) - rows.is_positive[block])
            return doubled
        errors = rows.scores.floats(block) - rows.marks(block)
        return line_dots(errors, errors)

    return rows.sum(squared_error)


def _log_loss_plan(normalize: bool, eps: float) -> TypedPlan[AnyScoreRows | SoftRows, Sums]:
    check_flag("normalize", normalize)
    reduce = partial(log_loss_sums, eps=as_real("eps", eps, 0, 0.5))
    return TypedPlan(
        reduce,
        lambda sums: sums.mean_or_total(normalize),
        NON_NEGATIVE,
        is_symmetric=True,
        statistic="mean loss",
        is_plain_mean=True,
        blend_loss="log" if eps == EPSILON else None,
    )


def either_name(y_proba: Data, y_pred: Data) -> Data:
    """The probabilities, whether they were passed under their present name or their former one."""
    if isinstance(y_pred, str) and y_pred == "deprecated":
        return y_proba
    if y_proba is not None:
        raise ValueError("y_proba and y_pred are two names for one argument; pass y_proba alone.")
    warn("y_pred is scikit-learn's former name for this argument; use y_proba.", FutureWarning)
    return y_pred


def _by_labels(y_true: Data, y_proba: Data, labels: LabelList | None) -> tuple[Data, Data]:
    """Beside a one-hot or soft truth, named columns come in the order of `labels`."""
    if labels is None or (is_bare(y_true) and is_bare(y_proba)):
        return y_true, y_proba
    if len(getattr(y_true, "shape", ())) < 2 and not holds_collections(y_true):
        return y_true, y_proba
    order = as_label_list(labels), class_names_of(labels)
    return in_order_of_labels(y_true, *order), in_order_of_labels(y_proba, *order)


def probability_rows(
    y_true: Data,
    y_proba: Data,
    sample_weight: Data,
    pos_label: Label | None,
    labels: LabelList | None,
    guess: Guess,
) -> AnyScoreRows:
    """Check the arguments of a loss, and warn where scikit-learn would read `labels` otherwise."""
    y_true, y_proba = _by_labels(y_true, y_proba, labels)
    rows = score_rows(
        y_true, y_proba, sample_weight, "y_proba", pos_label=pos_label, labels=labels, guess=guess
    )
    warn_if_unsorted(rows, labels, pos_label)
    return rows


@register("log_loss", _log_loss_plan, needs="proba", greater_is_better=False, reads="soft truth")
def log_loss(
    y_true: Data,
    y_proba: Data = None,
    *,
    normalize: bool = True,
    sample_weight: Data = None,
    labels: LabelList | None = None,
    y_pred: Data = "deprecated",
    pos_label: Label | None = None,
    eps: float = EPSILON,
) -> float:
    """Cross-entropy: the mean of -ln(the probability given to the true class).

    Parameters
    ----------
    y_true : array-like or sparse matrix
        The true label of each row (integers, booleans or strings), or one-hot rows with one column
        per class. Or soft truth, as from mixup, label smoothing or a teacher: a share of each
        class, in rows that sum to 1, by which the logarithms are weighted.
    y_proba : array-like of shape (n_rows,) or (n_rows, n_classes)
        Every class's probability in the order of `labels`, or for two classes that of `pos_label`
        alone. A value outside [0, 1] is refused, and so are rows that do not sum to 1.
        Required, unless passed as `y_pred`.
    normalize : bool, default True
        If True, give the mean of the rows' losses. If False, give their sum.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    labels : array-like, optional
        The class of each column of `y_proba`, in order. By default, the classes of `y_true`,
        sorted, so it is needed when `y_true` lacks a class. For a single column it lists the two
        classes. An order that is not sorted gives a warning, since scikit-learn ignores it. Not
        used with one-hot rows or soft truth.
    y_pred : array-like, optional
        scikit-learn's former name for `y_proba`, which gives a `FutureWarning`. Passing both is
        refused.
    pos_label : label, optional
        The class that a single column of `y_proba` speaks of. By default, the greater label.
    eps : float, default 2.2e-16
        Probabilities are clipped to [eps, 1 - eps], whatever their dtype. From 0 to 0.5. With 0, a
        probability of 0 for a true class makes the loss infinite.

    Returns
    -------
    float
        0 or more, lower is better.

    See Also
    --------
    binary_cross_entropy : For rows with several labels, or one true probability a row.
    brier_score_loss : Is bounded, and so milder on confident errors.
    d2_log_loss_score : Sets this loss against that of the classes' frequencies.

    References
    ----------
    Good, I. J. (1952). Rational decisions. Journal of the Royal Statistical Society, Series B.

    Examples
    --------
    >>> import evalkit as ek
    >>> round(ek.log_loss([1, 0, 1], [0.9, 0.2, 0.6]), 4)
    0.2798
    >>> round(ek.log_loss([[0.9, 0.1], [0.3, 0.7]], [[0.8, 0.2], [0.5, 0.5]]), 4)
    0.5275
    """
    plan = _log_loss_plan(normalize, eps)
    y_proba = either_name(y_proba, y_pred)
    if (soft := share_rows(*_by_labels(y_true, y_proba, labels), sample_weight)) is not None:
        return plan.run(soft)
    return plan.run(probability_rows(y_true, y_proba, sample_weight, pos_label, labels, "greater"))


def _binary_cross_entropy_sums(rows: AnyScoreRows | SoftRows) -> Sums:
    scores = rows.scores
    scores.require_unit_range()

    def loss(block: slice) -> Array:
        truth = rows.marks(block).astype(np.float64)
        if isinstance(scores, LinkedScores) and not scores.is_softmax:
            logs = scores.logs(block), scores.logs(block, -1.0)
        else:
            given = scores.floats(block)
            logs = clipped_log(given, EPSILON), clipped_log(1 - given, EPSILON)
        # An infinite logit has a logarithm of -inf, which must add 0 where its share is 0.
        with np.errstate(invalid="ignore"):
            if_true, if_false = (
                np.where(share > 0, share * log, 0) for share, log in zip((truth, 1 - truth), logs)
            )
        losses: Array = 0.0 - if_true - if_false
        losses = losses if losses.ndim == 1 else losses.mean(axis=1)
        if rows.weights.values is not None and rows.weights.has_zero:
            losses[rows.weights.values[block] == 0] = 0
        return losses

    return rows.sum(loss)


def _binary_cross_entropy_plan() -> TypedPlan[AnyScoreRows | SoftRows, Sums]:
    return TypedPlan(
        _binary_cross_entropy_sums,
        Sums.mean,
        NON_NEGATIVE,
        is_symmetric=True,
        statistic="mean loss",
        is_plain_mean=True,
    )


@register(
    "binary_cross_entropy",
    _binary_cross_entropy_plan,
    needs="proba",
    greater_is_better=False,
    reads="soft labels",
)
def binary_cross_entropy(
    y_true: Data, y_proba: Data, *, pos_label: Label | None = None, sample_weight: Data = None
) -> float:
    """The mean of -(y ln p + (1 - y) ln(1 - p)), over the rows and the labels.

    For two classes it is the log loss. Probabilities are clipped to 2.2e-16 from 0 and 1.

    Parameters
    ----------
    y_true : array-like or sparse matrix
        One label per row, a 0/1 indicator matrix with one column per label, or true probabilities
        from 0 to 1 in the shape of `y_proba`.
    y_proba : array-like of shape (n_rows,) or (n_rows, n_labels)
        The probability of each label by itself, so a row need not sum to 1. The columns are those
        of `y_true`, or else its classes in sorted order. A value outside [0, 1] is refused.
    pos_label : label, optional
        The class that a single column of `y_proba` speaks of. By default, the greater label. Leave
        it out for a truth of probabilities.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.

    Returns
    -------
    float
        0 or more, lower is better.

    See Also
    --------
    log_loss : For classes of which each row has exactly one.
    hamming_loss : Counts the wrong labels, once the probabilities are cut at a threshold.

    Examples
    --------
    >>> import evalkit as ek
    >>> round(ek.binary_cross_entropy([[1, 1], [0, 1]], [[0.9, 0.8], [0.3, 0.6]]), 4)
    0.299
    >>> round(ek.binary_cross_entropy([0.25, 1.0], [0.25, 0.9]), 4)
    0.3338
    """
    plan = _binary_cross_entropy_plan()
    if pos_label is None and (amounts := amount_rows(y_true, y_proba, sample_weight, "y_proba")):
        return plan.run(soft_rows(*amounts))
    return plan.run(score_rows(y_true, y_proba, sample_weight, "y_proba", pos_label=pos_label))


def _brier_plan(scale_by_half: ScaleByHalf) -> TypedPlan[AnyScoreRows, Sums]:
    is_auto = isinstance(scale_by_half, str) and scale_by_half == "auto"
    if not (is_auto or isinstance(scale_by_half, (bool, np.bool_))):
        raise ArgumentError(f"scale_by_half must be True, False or 'auto', not {scale_by_half!r}.")

    def reduce(rows: AnyScoreRows) -> Sums:
        sums = brier_sums(rows)
        values = rows.scores.values
        is_binary = values.ndim == 1 or values.shape[1] == 2
        is_halved = is_binary if is_auto else scale_by_half
        return sums._replace(total=sums.total / 2) if is_halved else sums

    return TypedPlan(
        reduce,
        Sums.mean,
        (0.0, 2.0 if is_auto or not scale_by_half else 1.0),
        is_symmetric=True,
        statistic="mean loss",
        is_plain_mean=True,
        blend_loss="squared",
        may_exceed=True,
    )


@register("brier", _brier_plan, needs="proba", greater_is_better=False, reads="any rows")
def brier_score_loss(
    y_true: Data,
    y_proba: Data,
    *,
    sample_weight: Data = None,
    pos_label: Label | None = None,
    labels: LabelList | None = None,
    scale_by_half: ScaleByHalf = "auto",
) -> float:
    """The mean squared difference between the probabilities and what happened.

    Parameters
    ----------
    y_true : array-like or sparse matrix
        The true label of each row (integers, booleans or strings), or one-hot rows with one column
        per class.
    y_proba : array-like of shape (n_rows,) or (n_rows, n_classes)
        Every class's probability in the order of `labels`, or for two classes that of `pos_label`
        alone. A value outside [0, 1] is refused. Rows are used as given, with a warning if they do
        not sum to 1.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    pos_label : label, optional
        The class that a single column of `y_proba` speaks of. By default, the greater label if they
        are numbers or booleans. For strings, a single column requires it.
    labels : array-like, optional
        The class of each column of `y_proba`, in order. By default, the classes of `y_true`,
        sorted, so it is needed when `y_true` lacks a class. For a single column it lists the two
        classes. An order that is not sorted gives a warning, since scikit-learn ignores it. Not
        used with one-hot rows.
    scale_by_half : bool or "auto", default "auto"
        A row's loss is the sum of its squared errors over all the classes, and a single column
        stands for two. This says whether to halve that sum:

        - "auto": halve it for two classes, as is customary, and not for more.
        - True: always halve it.
        - False: never halve it, as in Brier's own definition.

    Returns
    -------
    float
        From 0 to 1 if halved and to 2 if not; lower is better. Only probabilities that do not sum
        to 1, or several true labels in a row, can give more.

    See Also
    --------
    log_loss : Has no bound, and so is harsher on confident errors.
    d2_brier_score : Sets this loss against that of the classes' frequencies.
    expected_calibration_error : Measures calibration alone.

    References
    ----------
    Brier, G. W. (1950). Verification of forecasts expressed in terms of probability. Monthly
    Weather Review.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.brier_score_loss([1, 0], [0.75, 0.5])
    0.15625
    """
    plan = _brier_plan(scale_by_half)
    return plan.run(probability_rows(y_true, y_proba, sample_weight, pos_label, labels, "numbers"))
