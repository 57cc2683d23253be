"""The price of a classifier's errors."""

from .._base.typing import Data, Label, Numbers, Score
from .._core.arithmetic import ratio
from .._core.counts import Outcomes
from .._core.finish import Rate
from .._core.label_arguments import label_rows
from .._inputs.options import as_real
from .._registry import Metric, metric, register
from ._per_class import Average, RatePlan, rate_plan

_HIGHEST_PRICE = 1e100


def _cost_plan(pos_label: Label | None, average: Average, fp: float = 1, fn: float = 1) -> RatePlan:
    fp, fn = as_real("fp", fp, 0, _HIGHEST_PRICE), as_real("fn", fn, 0, _HIGHEST_PRICE)
    if not (fp or fn):
        raise ValueError("fp and fn are both 0, so every prediction is free; give one a price.")

    def formula(c: Outcomes) -> Numbers:
        return ratio(fp * c.fp + fn * c.fn, sum(c))

    rate = Rate("Cost", formula, lacking="rows", bounds=(0.0, max(fp, fn)))
    return rate_plan(rate, None, pos_label, average, zero_division=0)


@register("cost", _cost_plan, needs="label", greater_is_better=False, listed=False)
def _mean_cost(
    y_true: Data,
    y_pred: Data,
    *,
    fp: float,
    fn: float,
    pos_label: Label | None = 1,
    average: Average = "binary",
    sample_weight: Data = None,
) -> Score:
    return _cost_plan(pos_label, average, fp, fn).run(label_rows(y_true, y_pred, sample_weight))


def cost(*, fp: float = 1, fn: float = 1, pos_label: Label | None = None) -> Metric:
    """Make a metric of what the errors cost, on average per row.

    Parameters
    ----------
    fp, fn : float, default 1
        The price of one false positive and of one false negative. Each is from 0 to 1e100, and at
        least one must be above 0.
    pos_label : label, optional
        The positive class. By default, 1 when the metric is called directly, and in `evaluate` and
        the other verbs the class that they take as positive.

    Returns
    -------
    Metric
        For `tune_threshold`, `evaluate` or `compare`, or to call with `y_true` and `y_pred`. Its
        value is the total price of the errors over the number of rows. Lower is better.

    See Also
    --------
    tune_threshold : Finds the threshold at which this cost is least.
    zero_one_loss : Gives every error a price of 1.
    net_benefit : Derives the price of a false positive from a threshold of risk.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.cost(fp=1, fn=10)([0, 0, 1, 1], [0, 1, 0, 1])
    2.75
    """
    if pos_label is None:
        return metric("cost", fp=fp, fn=fn)
    return metric("cost", fp=fp, fn=fn, pos_label=pos_label)
