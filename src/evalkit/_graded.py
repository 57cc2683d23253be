"""The metrics of rows that are already graded. They have names, and no public functions."""

import math

import numpy as np

from ._base.messages import Advice, say
from ._base.typing import Array, Data, Score
from ._core.finish import UNIT, Bounds, TypedPlan
from ._core.row_means import TermRows, sum_row_terms
from ._core.sums import Sums
from ._engine.direct import score_composite
from ._inputs.answers import Answers
from ._inputs.options import as_count, check_flag
from ._registry import register
from ._registry.metrics import as_bounds

_UNBOUNDED = -math.inf, math.inf


def _mean_plan(bounds: Bounds | None, greater_is_better: bool) -> TypedPlan[TermRows, Sums]:
    check_flag("greater_is_better", greater_is_better)
    low, high = _UNBOUNDED if bounds is None else as_bounds(bounds)

    def of_questions(answers: Answers) -> Array:
        if bounds is not None and not low <= answers.span[0] <= answers.span[1] <= high:
            answers.refuse_grades(
                (answers.grades < low) | (answers.grades > high),
                f"outside the bounds {low:g} to {high:g}",
                "correct the bounds, or if that stands for a failure to grade, grade it again",
            )
        return answers.means

    return TypedPlan(sum_row_terms, Sums.mean, (low, high), of_questions=of_questions)


@register("mean", _mean_plan, needs="grade", greater_is_better=True)
def mean(
    y_true: None,
    y_pred: Data,
    *,
    bounds: Bounds | None = None,
    greater_is_better: bool = True,
    sample_weight: Data = None,
) -> Score:
    """The mean grade. Of several samples for each question, the mean of the questions' means."""
    own = {"bounds": bounds, "greater_is_better": greater_is_better}
    return score_composite("mean", own, y_true, y_pred, sample_weight)


def _pass_plan(k: int = 1) -> TypedPlan[TermRows, Sums]:
    k = as_count("k", k)

    def of_questions(answers: Answers) -> Array:
        if not answers.are_binary:
            remedy = f"pass@{k} needs to know whether each sample passed, so pass that"
            is_other = (answers.grades != 0) & (answers.grades != 1)
            answers.refuse_grades(is_other, "neither 0 nor 1", remedy)
        if answers.are_complete:
            _require_samples(answers, k)
        return _chance_of_a_pass(answers.n_samples, answers.totals.astype(np.intp), k)

    return TypedPlan(sum_row_terms, Sums.mean, UNIT, of_questions=of_questions)


def _require_samples(answers: Answers, k: int) -> None:
    n_samples = answers.n_samples
    if (fewest := int(n_samples.min())) >= k:
        return
    if n_samples.max() == 1:
        text = (
            "pass@{} needs {:,} samples or more of each question, but every question has one; "
            "name each row's question with {query}{}."
        )
        raise ValueError(say(text, k, k, Advice(", or pass a matrix of questions by samples")))
    is_short = n_samples < k
    text = (
        "pass@{} needs {:,} samples or more of each question, but {:,} of {:,} have fewer: {} has "
        "too few {}. Draw more samples, or ask for pass@{}."
    )
    counts = np.count_nonzero(is_short), len(is_short)
    raise ValueError(say(text, k, k, *counts, answers.name, answers.naming(is_short), fewest))


def _chance_of_a_pass(n_samples: Array, n_passed: Array, k: int) -> Array:
    """The share of the sets of k samples that hold a pass: 1 - C(n - c, k) / C(n, k).

    Each further pass multiplies the share that hold none by 1 - k / (n - c), so one running sum
    of logarithms serves all the questions with n samples.
    """
    chances = np.empty(len(n_samples))
    for n in np.flatnonzero(np.bincount(n_samples)).tolist():
        by_count = np.ones(n + 1)
        by_count[0] = 0
        by_count[1 : max(n - k, 0) + 1] = -np.expm1(np.log1p(-k / np.arange(n, k, -1)).cumsum())
        has_as_many = n_samples == n
        chances[has_as_many] = by_count[n_passed[has_as_many]]
    return chances


@register("pass@K", _pass_plan, needs="grade", greater_is_better=True)
def pass_at_k(y_true: None, y_pred: Data, k: int, *, sample_weight: Data = None) -> Score:
    """The chance that one of K samples passes, by the unbiased estimate of Chen et al. (2021)."""
    return score_composite("pass@K", {"k": k}, y_true, y_pred, sample_weight)
