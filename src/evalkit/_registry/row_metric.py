"""`row_metric`, which makes a metric from a function that scores each row."""

import math
from collections.abc import Callable

from .._base.typing import Data, Needs
from .._core.row_means import RowMean
from .._inputs.errors import ArgumentError
from .._inputs.options import as_real, check_flag
from . import Metric, as_bounds, metric


def row_metric(
    function: Callable[..., Data],
    /,
    *,
    needs: Needs,
    greater_is_better: bool | None = None,
    target: float | None = None,
    then: Callable[[float], float] | None = None,
    name: str | None = None,
    bounds: tuple[float, float] | None = None,
) -> Metric:
    """Make a metric of your own that is the weighted mean of one number for each row.

    The function is called once, on all the rows. Groups, intervals and comparisons then only
    reweight its numbers, as for a built-in loss, and batches keep only their sum.

    Parameters
    ----------
    function : callable
        ``function(y_true, y_pred)`` takes arrays and returns one number for each row, which must
        depend on that row alone. It never sees the weights.
    needs : {"label", "score", "proba", "value", "ranking"}
        What the function reads as `y_pred`. On binary data a "score" or "proba" function receives 1
        for the positive class, 0 for the other, and the positive class's scores.

        - "label" is predicted labels, to which a verb first turns any scores.
        - "score" is scores of classes on any scale.
        - "proba" is probabilities of classes.
        - "value" is numbers. They may have more columns than `y_true`, such as a mean and a spread.
        - "ranking" is each row's ranked list, against its relevant items as `y_true`.
    greater_is_better : bool, optional
        The direction in which a model improves. With neither this nor `target`, the metric can be
        reported, but not compared or optimised.
    target : float, optional
        The best value, for a metric that has no direction, such as 0 for a bias. It cannot be given
        with `greater_is_better`.
    then : callable, optional
        A monotone function of the mean, such as ``np.sqrt``. By default the value is the mean
        itself.
    name : str, optional
        Its key in a report. By default, the function's name.
    bounds : tuple of float, optional
        The lowest and highest possible value; unbounded by default.

    Returns
    -------
    Metric
        Pass it to any verb, or call it with `y_true`, `y_pred` and any ``sample_weight=``.

    See Also
    --------
    metric : For a function that gives one number for all the rows.

    Examples
    --------
    >>> import numpy as np
    >>> import evalkit as ek
    >>> distance = ek.row_metric(
    ...     lambda y, p: ((y - p) ** 2).sum(axis=1),
    ...     needs="value",
    ...     greater_is_better=False,
    ...     then=np.sqrt,
    ...     name="rms_distance",
    ... )
    >>> ek.evaluate([[0, 0], [1, 1]], [[3, 4], [5, 4]], distance)["rms_distance"]
    5.0
    """
    if not callable(function):
        raise ArgumentError(f"row_metric takes a function of (y_true, y_pred), not {function!r}.")
    if not (then is None or callable(then)):
        raise ArgumentError(f"then must be a function, such as np.sqrt, not {then!r:.60}.")
    if greater_is_better is not None:
        check_flag("greater_is_better", greater_is_better)
        if target is not None:
            raise ValueError("A metric has a direction or a target; leave out one of them.")
    low, high = (-math.inf, math.inf) if bounds is None else as_bounds(bounds)
    target = None if target is None else as_real("target", target, low, high)
    direction = None if greater_is_better is None else bool(greater_is_better)
    return metric(RowMean(function, then, needs, direction, target, (low, high)), name=name)
