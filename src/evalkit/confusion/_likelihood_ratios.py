"""The likelihood ratios of a diagnostic test."""

import math
from functools import partial

from .._base.typing import Data, Label, LabelList, Score
from .._base.warnings import warn_undefined
from .._core.arithmetic import ratio
from .._core.finish import NON_NEGATIVE, Rate, fill_undefined
from .._core.label_arguments import label_rows, single_label_rows
from .._inputs.classes import as_label_list, standard_pair
from .._inputs.errors import ArgumentError, listing
from .._inputs.options import as_real
from .._registry import register
from ._per_class import Average, RatePlan, rate_plan

# Multiplying by 1.0 makes floats of whole counts, whose products could overflow.
_POSITIVE = Rate(
    "The positive likelihood ratio",
    lambda c: ratio(c.tp * (1.0 * c.fp + c.tn), c.fp * (1.0 * c.tp + c.fn)),
    "false positives or no positives in y_true",
    NON_NEGATIVE,
)
_NEGATIVE = Rate(
    "The negative likelihood ratio",
    lambda c: ratio(c.fn * (1.0 * c.fp + c.tn), c.tn * (1.0 * c.tp + c.fn)),
    "true negatives or no positives in y_true",
    NON_NEGATIVE,
)


def _ratio_plan(rate: Rate, pos_label: Label | None, average: Average) -> RatePlan:
    plan = rate_plan(rate, None, pos_label, average, math.nan)
    message = f"{rate.title} is undefined with no {rate.lacking}; it is NaN."
    return plan._replace(
        finish=lambda counts: fill_undefined(plan.finish(counts), math.nan, lambda: message)
    )


def _register_ratio(name: str, rate: Rate, *, greater_is_better: bool) -> None:
    """Register one ratio as a metric. As in scikit-learn, it has a name but no public function."""

    def _likelihood_ratio(
        y_true: Data,
        y_pred: Data,
        *,
        pos_label: Label | None = 1,
        average: Average = "binary",
        sample_weight: Data = None,
    ) -> Score:
        return _ratio_plan(rate, pos_label, average).run(label_rows(y_true, y_pred, sample_weight))

    register(
        name,
        partial(_ratio_plan, rate),
        needs="label",
        greater_is_better=greater_is_better,
        listed=False,
    )(_likelihood_ratio)


_register_ratio("positive_likelihood_ratio", _POSITIVE, greater_is_better=True)
_register_ratio("negative_likelihood_ratio", _NEGATIVE, greater_is_better=False)


def class_likelihood_ratios(
    y_true: Data,
    y_pred: Data,
    *,
    labels: LabelList | None = None,
    sample_weight: Data = None,
    replace_undefined_by: float | dict[str, float] = math.nan,
) -> tuple[float, float]:
    """The factors by which a positive and a negative prediction change the odds of a positive.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,)
        The true and the predicted label of each row: integers, booleans or strings. Together they
        may hold at most two classes.
    labels : array-like of shape (2,), optional
        The negative class, then the positive one. By default, the greater label is positive.
        Required if only one class occurs, unless it is 0, 1, -1 or a boolean.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    replace_undefined_by : nan, 1.0 or dict, default nan
        Stands in, with a warning, for LR+ when there is no false positive, and for LR- when there
        is no true negative. 1.0 says that the prediction tells nothing. A dict sets "LR+" (1 or
        more, or NaN) and "LR-" (0 to 1, or NaN) separately.

    Returns
    -------
    positive, negative : float
        LR+ is recall / (1 - specificity), and higher is better. LR- is (1 - recall) / specificity,
        and lower is better. With no positives in `y_true`, a ratio that is not replaced is NaN.

    See Also
    --------
    recall_score : The share of positives that are found.
    specificity_score : The share of negatives that are left alone.
    precision_score : Also judges a positive prediction, but depends on how common positives are.

    References
    ----------
    Deeks, J. J. and Altman, D. G. (2004). Diagnostic tests 4: likelihood ratios. BMJ.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.class_likelihood_ratios([1, 1, 1, 1, 0, 0], [1, 1, 1, 0, 1, 0])
    (1.5, 0.5)
    """
    plus_fill, minus_fill = _as_fills(replace_undefined_by)
    rows = single_label_rows(y_true, y_pred, sample_weight)
    listed = None if labels is None else as_label_list(labels)
    pair = listed or standard_pair(rows.classes) or rows.classes
    if len(pair) != 2 or len(rows.classes) > 2:
        raise ValueError(
            f"Likelihood ratios need two classes, not {listing(max(pair, rows.classes, key=len))}; "
            "pass binary y_true and y_pred, with labels=[negative, positive] if one is absent."
        )
    rows.require_any_of(listed)
    outcomes = rows.pair_counts().select(pair).by_class().of_class(pair[1])
    tp, fp, fn, tn = outcomes
    plus = float(_POSITIVE.formula(outcomes)) if fp else plus_fill
    minus = float(_NEGATIVE.formula(outcomes)) if tn else minus_fill
    needed = {"positives in y_true": tp + fn, "false positives": fp, "true negatives": tn}
    if lacking := [name for name, weight in needed.items() if not weight]:
        warn_undefined(
            f"A likelihood ratio is undefined with no {' and no '.join(lacking)}; "
            f"the result is ({plus:g}, {minus:g}). See replace_undefined_by=."
        )
    return plus, minus


def _as_fills(given: float | dict[str, float]) -> tuple[float, float]:
    name = "replace_undefined_by"
    if isinstance(given, dict) and {"LR+", "LR-"} <= given.keys():
        return (
            as_real(f"{name}['LR+']", given["LR+"], 1, nan=True),
            as_real(f"{name}['LR-']", given["LR-"], 0, 1, nan=True),
        )
    if isinstance(given, (int, float)) and (given == 1 or math.isnan(given)):
        return float(given), float(given)
    raise ArgumentError(f"{name} must be NaN, 1.0 or a dict of 'LR+' and 'LR-', not {given!r}.")
