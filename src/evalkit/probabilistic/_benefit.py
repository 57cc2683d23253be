"""Net benefit, the height of a decision curve."""

import numpy as np

from .._base.messages import say
from .._base.typing import Array, Data, Label, Numbers
from .._core.arithmetic import at_least
from .._core.finish import AT_MOST_ONE, TypedPlan
from .._core.score_arguments import score_rows
from .._core.score_rows import AnyScoreRows, BinaryRows, require_two_classes
from .._core.sums import Sums
from .._inputs.errors import ArgumentError
from .._inputs.options import as_real
from .._registry import register


def harm_of_false_alarm(threshold: Numbers) -> Numbers:
    """How many true positives one false alarm cancels, if acting at this risk just breaks even."""
    return threshold / (1 - threshold)


def _benefit_plan(threshold: float) -> TypedPlan[AnyScoreRows, Sums]:
    if (threshold := as_real("threshold", threshold, 0, 1)) == 1:
        raise ArgumentError(
            say("{threshold!s} is 1, at which a false alarm costs infinitely; lower it.")
        )
    harm = harm_of_false_alarm(threshold)

    def reduce(given: AnyScoreRows) -> Sums:
        require_two_classes(given, "Net benefit")
        given.scores.require_probabilities()
        rows = given.ranked()
        assert isinstance(rows, BinaryRows)

        def benefit(block: slice) -> Array:
            is_treated = at_least(rows.scores.values[block], threshold)
            return np.where(is_treated, np.where(rows.is_positive[block], 1.0, -harm), 0.0)

        return rows.sum(benefit)

    return TypedPlan(reduce, Sums.mean, AT_MOST_ONE)


@register("net_benefit", _benefit_plan, needs="proba", greater_is_better=True)
def net_benefit(
    y_true: Data,
    y_proba: Data,
    *,
    threshold: float = 0.5,
    pos_label: Label | None = None,
    sample_weight: Data = None,
) -> float:
    """Vickers' net benefit: (tp - fp * threshold / (1 - threshold)) / rows.

    Acting on nobody scores 0, and a perfect model scores the share of positives.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true label of each row: integers, booleans or strings. There may be at most two classes.
    y_proba : array-like of shape (n_rows,) or (n_rows, 2)
        The positive class's probability, or both classes' in sorted order. A value outside [0, 1]
        is refused.
    threshold : float, default 0.5
        Act on the rows with at least this probability, which is 0 or more and below 1. It also says
        what a false alarm costs: at 0.2, four of them cancel one true positive. In `evaluate` and
        the other verbs, their `threshold` serves where the metric has none of its own.
    pos_label : label, optional
        The positive one of two classes. Required unless the labels are 0/1, -1/+1 or booleans, of
        which 1 or True is the default.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.

    Returns
    -------
    float
        True positives per row, net of the harm of the false ones. At most 1, higher is better.

    See Also
    --------
    plot.decision_curve : Draws the net benefit over a range of thresholds.
    cost : Takes the price of each kind of error directly.

    References
    ----------
    Vickers, A. J. and Elkin, E. B. (2006). Decision curve analysis: a novel method for evaluating
    prediction models. Medical Decision Making.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.net_benefit([1, 1, 0, 0], [0.9, 0.3, 0.4, 0.1], threshold=0.2)
    0.4375
    """
    rows = score_rows(y_true, y_proba, sample_weight, "y_proba", pos_label=pos_label, guess="never")
    return float(_benefit_plan(threshold).run(rows))
