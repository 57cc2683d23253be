"""Combine the values of several outputs."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from .._base.typing import Array, Numbers, Score, SupportsArray
from .._base.warnings import warn_undefined
from .._core.arithmetic import ratio, total
from .._core.finish import (
    NON_NEGATIVE,
    BlendLoss,
    Bounds,
    Summary,
    TypedPlan,
    fill_undefined,
    left_out,
    some_of,
)
from .._core.parts.value_parts import AnyValueRows
from .._core.sums import Sums
from .._core.value_rows import Loss, ValueRows, is_finite
from .._inputs.errors import ArgumentError
from .._inputs.options import check_choice
from .._inputs.weights import as_weights

Way: TypeAlias = Literal["uniform_average", "raw_values"]

# A way to combine the outputs, or a weight for each.
Multioutput: TypeAlias = Way | Sequence[float] | SupportsArray

# The same for the metrics that measure the variance of each output, and so can weight by it.
VarianceMultioutput: TypeAlias = Multioutput | Literal["variance_weighted"]

WAYS: tuple[str | None, ...] = get_args(Way)


class EmptyOutputs(NamedTuple):
    """A metric's title, what leaves an output without a value, and what follows it in a warning."""

    title: str
    why: str
    warning: str


class OutputWeights:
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


def plan_of_defined(
    reduce: Callable[[AnyValueRows], Summary],
    of_outputs: Callable[[Summary], Numbers],
    bounds: Bounds,
    outputs: OutputWeights,
    lack: EmptyOutputs,
    *,
    has_truth: Callable[[Summary], Numbers] = lambda _: False,
    **traits: Any,
) -> TypedPlan[AnyValueRows, Summary]:
    """A metric that is NaN for some outputs, which the mean over them leaves out and counts.

    An output that `has_truth` marks stays in, or a model would gain by giving up on it.
    """

    def lacking(summary: Summary) -> Array:
        with np.errstate(all="ignore"):
            return np.atleast_1d(np.isnan(of_outputs(summary)) & np.logical_not(has_truth(summary)))

    def finish(summary: Summary) -> Numbers:
        values = of_outputs(summary)
        if is_finite(values) or np.equal(values, values).all():
            return outputs.combine(values)
        combined = outputs.combine(values, is_counted=~lacking(summary))
        return fill_undefined(combined, math.nan, lambda: lack.title + lack.warning)

    def remark(summary: Summary) -> str:
        is_lacking = lacking(summary).ravel()
        if len(is_lacking) == 1 or outputs.way == "raw_values":
            return ""
        return left_out(
            lack.title, some_of(range(len(is_lacking)), is_lacking, "outputs"), lack.why
        )

    def is_partial(summary: Summary) -> Numbers:
        return np.asarray(lacking(summary).any(0))

    return TypedPlan(reduce, finish, bounds, remark=remark, is_partial=is_partial, **traits)


def finish_alone(plan: TypedPlan[AnyValueRows, Summary], summary: Summary, n_outputs: int) -> Score:
    """Finish a direct call, which has no report in which to tell what its mean left out."""
    with np.errstate(under="ignore"):
        value = plan.bounded(plan.finish(summary))
    remark = plan.remark(summary) if n_outputs > 1 and plan.remark else ""
    if remark and not np.isnan(value):
        warn_undefined(f"{remark}.")
    return value


def run_alone(plan: TypedPlan[AnyValueRows, Summary], rows: ValueRows) -> Score:
    """Make such a call on checked rows."""
    if rows.n_outputs == 1:
        return plan.run(rows)
    with np.errstate(under="ignore"):
        return finish_alone(plan, plan.reduce(rows), rows.n_outputs)


def mean_loss_plan(
    loss: Loss,
    multioutput: Multioutput,
    *,
    root: bool = False,
    check_domain: Callable[[ValueRows], None] | None = None,
    blend_loss: BlendLoss | None = None,
) -> TypedPlan[AnyValueRows, Sums]:
    """The mean of a loss, or its square root, for each output and then combined."""
    outputs = OutputWeights(multioutput)
    return TypedPlan(
        lambda rows: rows.sums(loss, check_domain),
        lambda sums: outputs.combine(sums.mean() ** 0.5 if root else sums.mean()),
        NON_NEGATIVE,
        statistic="mean loss",
        is_plain_mean=not root,
        blend_loss=blend_loss,
    )
