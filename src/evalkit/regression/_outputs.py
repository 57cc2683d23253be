"""Combine the values of several outputs."""

from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias, get_args

import numpy as np

from .._core.arithmetic import ratio, total
from .._core.finish import NON_NEGATIVE, BlendLoss, TypedPlan
from .._core.parts.value_parts import AnyValueRows
from .._core.sums import Sums
from .._core.value_rows import Loss, ValueRows
from .._inputs.errors import ArgumentError
from .._inputs.options import check_choice
from .._inputs.weights import as_weights
from .._typing import Array, Numbers, SupportsArray

Way: TypeAlias = Literal["uniform_average", "raw_values"]

# A way to combine the outputs, or a weight for each.
Multioutput: TypeAlias = Way | Sequence[float] | SupportsArray

# The same for the metrics that measure the variance of each output, and so can weight by it.
VarianceMultioutput: TypeAlias = Multioutput | Literal["variance_weighted"]

WAYS: tuple[str | None, ...] = get_args(Way)


class Outputs:
    """The checked `multioutput` option."""

    __slots__ = ("way", "weights")

    def __init__(
        self, multioutput: VarianceMultioutput | None, ways: tuple[str | None, ...] = WAYS
    ) -> None:
        self.way, self.weights = None, None
        if multioutput is None or isinstance(multioutput, str):
            check_choice("multioutput", multioutput, ways)
            self.way = multioutput
        else:
            self.weights = as_weights(multioutput, "multioutput").values

    def combine(
        self, values: Numbers, variances: Numbers = 1.0, is_counted: Array | None = None
    ) -> Numbers:
        """The mean over the outputs, on the first axis, unless raw values were asked for.

        With `is_counted`, the mean is of the outputs that it marks.
        """
        if self.weights is None and self.way != "raw_values" and isinstance(values, float):
            return values
        values, weights = np.atleast_1d(values), self.weights
        if self.way == "raw_values":
            return values
        if weights is not None and (len(values) == 1 or len(weights) != len(values)):
            raise ArgumentError(
                f"multioutput has {len(weights)} weights for {len(values)} outputs; "
                "give one for each of two or more outputs."
            )
        if self.way == "variance_weighted":
            variances = np.atleast_1d(variances)
            weights = np.where(variances.any(axis=0), variances, 1.0)
        if is_counted is not None:
            shares = np.atleast_1d(is_counted).T * (1.0 if weights is None else weights.T)
            counted: Array = np.where(is_counted, values, 0.0).T
            return np.transpose(ratio(total(counted * shares), total(shares)))
        with np.errstate(invalid="ignore"):
            return np.average(values, 0, weights)

    def combine_slopes(self, slopes: Array) -> Array:
        """One slope for each row, from those of one output or of several."""
        return slopes if slopes.ndim == 1 else np.asarray(self.combine(slopes))


def mean_loss_plan(
    loss: Loss,
    multioutput: Multioutput,
    *,
    root: bool = False,
    check_domain: Callable[[ValueRows], None] | None = None,
    blend_loss: BlendLoss | None = None,
) -> TypedPlan[AnyValueRows, Sums]:
    """The mean of a loss, or its square root, for each output and then combined."""
    outputs = Outputs(multioutput)
    return TypedPlan(
        lambda rows: rows.sums(loss, check_domain),
        lambda sums: outputs.combine(sums.mean() ** 0.5 if root else sums.mean()),
        NON_NEGATIVE,
        is_mean_loss=True,
        blend_loss=blend_loss,
    )
