"""Perplexity, which is log loss on the scale of a number of choices."""

import math

import numpy as np

from .._base.typing import Data, Label, LabelList, Numbers
from .._core.finish import TypedPlan
from .._core.score_rows import AnyScoreRows
from .._core.sums import Sums
from .._registry import register
from ._losses import log_loss_sums, probability_rows


def _exponential_of_mean(sums: Sums) -> Numbers:
    with np.errstate(over="ignore"):
        value: Numbers = np.exp(sums.mean())
    return value


def _perplexity_plan() -> TypedPlan[AnyScoreRows, Sums]:
    return TypedPlan(
        log_loss_sums,
        _exponential_of_mean,
        (1.0, math.inf),
        is_symmetric=True,
        statistic="mean loss",
        blend_loss="log",
    )


@register("perplexity", _perplexity_plan, needs="proba", greater_is_better=False, reads="tokens")
def perplexity(
    y_true: Data,
    y_proba: Data,
    *,
    sample_weight: Data = None,
    labels: LabelList | None = None,
    pos_label: Label | None = None,
) -> float:
    """The exponential of the log loss: as unsure as among this many equally likely choices.

    Each row is one token here. For logits, or a language model's whole sequences, call
    ``evaluate(tokens, logits, "perplexity", input="logit", shift=True)``.

    Parameters
    ----------
    y_true : array-like or sparse matrix
        The true label of each row (integers, booleans or strings), or one-hot rows with one column
        per class.
    y_proba : array-like of shape (n_rows,) or (n_rows, n_classes)
        Every class's probability in the order of `labels`, or for two classes that of `pos_label`
        alone. They are clipped to 2.2e-16 from 0 and 1. Rows that do not sum to 1 are refused.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    labels : array-like, optional
        The class of each column of `y_proba`, in order. By default, the classes of `y_true`,
        sorted, so it is needed when `y_true` lacks a class.
    pos_label : label, optional
        The class that a single column of `y_proba` speaks of. By default, the greater label.

    Returns
    -------
    float
        1 or more, lower is better. A uniform guess scores the number of classes.

    See Also
    --------
    log_loss : Its logarithm.
    evaluate : Takes logits and padded sequences, and shifts them for a causal model.

    Examples
    --------
    >>> import evalkit as ek
    >>> round(ek.perplexity([0, 2], [[0.5, 0.25, 0.25], [0.75, 0.125, 0.125]], labels=range(3)), 4)
    4.0
    """
    rows = probability_rows(y_true, y_proba, sample_weight, pos_label, labels, "greater")
    return _perplexity_plan().run(rows)
