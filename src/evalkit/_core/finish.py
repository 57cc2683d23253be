"""From a formula's numbers to a result: substitute, average, warn once and keep within bounds."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar, overload

import numpy as np

from .._base.messages import Advice
from .._base.typing import Array, Label, Numbers, Score
from .._base.warnings import warn_undefined
from .._inputs.answers import Answers
from .._inputs.errors import ArgumentError, listing
from .arithmetic import per_entry, ratio, total
from .box_criteria import Criterion
from .counts import Outcomes
from .sorted_counts import Steps
from .sums import RowTerm, Sums

# What 0 / 0 gives. "auto" is NaN, and "warn" is scikit-learn's stand-in with a warning.
ZeroDivision: TypeAlias = Literal["auto", "warn"] | float

ANOTHER_VALUE = Advice(" Choose another value, or silence this, with zero_division=.")
# These have no default: with one of Any, mypy accepts any plan whose `reduce` is a lambda.
Rows = TypeVar("Rows")
Summary = TypeVar("Summary")
Pieces = TypeVar("Pieces")


class Undefined(NamedTuple):
    """The checked option `zero_division`."""

    fill: float
    is_auto: bool = False
    is_stand_in: bool = False

    @property
    def warns(self) -> bool:
        """Whether the caller left the value open, and so should hear of it."""
        return self.is_auto or self.is_stand_in


_AUTO = Undefined(math.nan, is_auto=True)
_WARN_OF_ZERO, _WARN_OF_NAN = (Undefined(fill, is_stand_in=True) for fill in (0.0, math.nan))


def as_undefined(zero_division: ZeroDivision, stand_in: float = 0.0) -> Undefined:
    """Check the option. `stand_in` is the value of "warn": 0 or NaN."""
    if isinstance(zero_division, str):
        if zero_division == "auto":
            return _AUTO
        if zero_division == "warn":
            return _WARN_OF_NAN if math.isnan(stand_in) else _WARN_OF_ZERO
    elif isinstance(zero_division, (int, float, np.number)):
        fill = float(zero_division)
        if fill in (0, 1) or math.isnan(fill):
            return Undefined(fill)
    raise ArgumentError(
        f"zero_division must be 'auto', 'warn', 0, 1 or NaN, not {zero_division!r}."
    )


def some_of(names: Sequence[Label], is_marked: Array, plural: str = "classes") -> str:
    """Such as "1 of 3 classes ('owl')", or "" if none is marked."""
    if not np.count_nonzero(is_marked):
        return ""
    marked = [names[at] for at in np.flatnonzero(is_marked).tolist()]
    return f"{len(marked):,} of {len(names):,} {plural} ({listing(marked, 3)})"


def undefined_weight(sums: Sums) -> Array:
    """In sums of `split_undefined` terms, the weight of the rows that have no value."""
    return np.asarray(np.asarray(sums.total)[2])


def undefined_rows(sums: Sums) -> str:
    """Such as "2 of 90 rows", in the caller's weights, or "" if every row has a value."""
    if not (part := undefined_weight(sums)):
        return ""
    return f"{float(part * sums.unit):,.10g} of {float(sums.weight * sums.unit):,.10g} rows"


def left_out(title: str, which: str, why: str) -> str:
    """The line of a report's heading on what a mean left out, if anything."""
    return which and f"{title} leaves {which} out of its mean: {why}"


# What batches keep for a metric whose summaries do not merge: the distinct scores, those only where
# there is one score a row, or every row.
Kept: TypeAlias = Literal["scores", "one column", "rows"]

BlendLoss: TypeAlias = Literal["log", "squared"]
Bounds = tuple[float, float]
StepInfluence: TypeAlias = Callable[[Steps], tuple[Array, Array]]

UNIT: Bounds = (0.0, 1.0)
SIGNED_UNIT: Bounds = (-1.0, 1.0)
NON_NEGATIVE: Bounds = (0.0, math.inf)
AT_MOST_ONE: Bounds = (-math.inf, 1.0)


class ColumnNames(NamedTuple):
    """The names of the columns of the truth and of the prediction, where they have any."""

    true: list[str] | None = None
    predicted: list[str] | None = None


class InBatches(NamedTuple, Generic[Rows, Summary, Pieces]):
    """A summary taken apart into pieces that merge: those of the module `sums`.

    `rebuild` takes the merged pieces and the number of rows. `merge` is for pieces that cannot
    merge one by one.
    """

    reduce: Callable[[Rows], Pieces]
    rebuild: Callable[[Pieces, Numbers], Summary]
    merge: Callable[[Pieces, Pieces], Pieces] | None = None


class ClassMean(NamedTuple):
    """What intervals need to know of a mean over classes, which lie on the last axis.

    `evidence` weighs the rows that each class's value rests on. `weights` are those of the mean,
    or None if they are equal. `ceiling` is for a mean that few rows lower: a value near or above
    it, which they hardly do.
    """

    evidence: Numbers
    weights: Numbers | None = None
    ceiling: Numbers | None = None


class Rate(NamedTuple):
    """A formula of one class's outcomes, with what messages and intervals need to know of it.

    `lacking` completes "undefined with no ...". `trials` is the denominator of a proportion.
    `dodged` is for a rate that a model can leave undefined, as it does precision by never
    predicting a class: it gives the errors made so. `is_overlap` marks a likeness of two sets.
    """

    title: str
    formula: Callable[[Outcomes], Numbers]
    lacking: str
    bounds: Bounds = UNIT
    trials: Callable[[Outcomes], Numbers] | None = None
    dodged: Callable[[Outcomes], Numbers] | None = None
    is_overlap: bool = False

    @property
    def counts_true_negatives(self) -> bool:
        """Whether the formula reads tn."""
        return math.isnan(self.formula(Outcomes(1.0, 1.0, 1.0, math.nan)))

    @property
    def is_best_at_an_end(self) -> bool:
        """A proportion counts one kind of error, which the highest or lowest threshold avoids."""
        return self.trials is not None


class Proportion(NamedTuple):
    """A share of some rows, which `trials` weighs in a summary. It has Wilson's interval."""

    trials: Callable[[Any], Numbers]


class AbsoluteGaps(NamedTuple):
    """A sum of absolute gaps, which chance alone raises.

    `noise` gives each gap's standard deviation, times the root of the number of rows.
    """

    noise: Callable[[Any], Array]


class TimesExpected(NamedTuple):
    """The share of rows with an event over the expected share. `shares` stacks those two."""

    shares: Callable[[Any], Numbers]


class ShiftOfOdds(NamedTuple):
    """What log odds lack to give the events. `variance` is the mean of p (1 - p) once they do."""

    variance: Callable[[Any], Numbers]


OF_ALL_ROWS = Proportion(lambda sums: sums.weight)
# The kind of statistic that a metric is, which chooses its interval. Any other is resampled.
Statistic: TypeAlias = (
    Literal[
        "auc",  # the whole area under the ROC curve, stretched over the bounds: DeLong's
        "mean loss",  # a monotone function of the mean of terms that are never negative: gamma
        "mean",  # a smooth function of one mean, whose influence serves on few rows too
        "median",  # of a `Sample`, which has limits among its own values
        "largest",  # the greatest of the rows' terms, which new rows can exceed by any amount
        "ks",  # the widest gap between two classes' distributions, or a mean of such gaps
        "fitted",  # a fit's parameter, which the few rows where classes overlap may decide
        "inflated",  # few rows raise it by about 1 / their root, so very rare classes refuse one
    ]
    | Proportion
    | AbsoluteGaps
    | TimesExpected
    | ShiftOfOdds
)


class TypedPlan(NamedTuple, Generic[Rows, Summary]):
    """A metric with its options fixed: rows to a summary, then that summary to a value.

    A function that makes a plan names both types, as in `TypedPlan[AnyValueRows, Sums]`, so that
    mypy checks that `finish` takes what `reduce` returns.

    Only `reduce` sees rows, so `finish` serves a summary however it was obtained.
    """

    reduce: Callable[[Rows], Summary]
    finish: Callable[[Summary], Numbers]
    bounds: Bounds
    # Finishes groups and resamples, if `finish` puts a stand-in for an undefined value.
    strict: Callable[[Summary], Numbers] | None = None
    statistic: Statistic | None = None
    rate: Rate | None = None  # of a metric that scores each class against the rest
    # The formula of one table of outcomes, NaN for what the mean leaves out, and the average.
    averaged: tuple[Callable[[Outcomes], Numbers], str | None] | None = None
    target: float | None = None  # the best value of a metric that has no direction
    may_exceed: bool = False  # unusual input can truly take it above its bounds
    is_negated: bool = False  # made by `negated`; the other traits describe the plain value
    is_symmetric: bool = False  # of scores, and the same whichever class is positive
    is_ordinal: bool = False  # its classes are ratings, to which numbers are rounded
    is_per_record: bool = False  # a mean over the records of multilabel data
    is_plain_mean: bool = False  # of entries, however they lie in rows, outputs or channels
    skips_rows: bool = False  # a mean of `split_undefined` terms that leaves the undefined out
    remark: Callable[[Summary], str] | None = None  # for a report's heading, as on what is left out
    is_partial: Callable[[Summary], Numbers] | None = None  # the groups that would have a remark
    class_mean: Callable[[Summary], ClassMean | None] | None = None  # None without classes
    # The value's slope in each row's weight, or None for rows that it does not serve. A summary of
    # `Sums` needs none.
    influence: Callable[[Rows], RowTerm | None] | None = None
    step_influence: StepInfluence | None = None  # of either class, at each step of one ranking
    # For a metric that ignores the predictions' scale. It puts a model's on a standard one, so that
    # they can stand among another's.
    rescale: Callable[[Array], Array] | None = None
    blend_loss: BlendLoss | None = None  # what the best blend minimises, if that is quick to solve
    in_batches: InBatches[Rows, Summary, Any] | Kept | None = None  # unless counts or sums
    # Bins of each column's scores can bracket this area; False where its options rule them out.
    takes_bins: bool | None = None
    # Where each column has a meaning: their positions in the order that `reduce` reads, if their
    # names tell.
    column_order: Callable[[ColumnNames], list[int] | None] | None = None
    levels: tuple[float, ...] | None = None  # of those columns, if they are quantiles
    criterion: Criterion | None = None  # what it counts of boxes, so that one matching serves many
    of_questions: Callable[[Answers], Array] | None = None  # the terms of a mean of graded rows

    @property
    def caveat(self) -> str:
        """What is printed beside an interval that does not mean what others do."""
        if self.statistic == "ks" or isinstance(self.statistic, AbsoluteGaps):
            return "noise alone raises it"
        return "new rows may exceed it by any amount" if self.statistic == "largest" else ""

    def negated(self) -> "TypedPlan[Rows, Summary]":
        strict, averaged = self.strict, self.averaged
        return self._replace(
            finish=lambda summary: -self.finish(summary),
            bounds=(0.0 - self.bounds[1], 0.0 - self.bounds[0]),
            strict=strict and (lambda summary: -strict(summary)),
            averaged=averaged and (lambda outcomes: -averaged[0](outcomes), averaged[1]),
            is_negated=not self.is_negated,
            target=None if self.target is None else 0.0 - self.target,
        )

    def run(self, rows: Rows) -> Score:
        """The metric on checked rows."""
        try:
            return self.bounded(self.finish(self.reduce(rows)))
        except FloatingPointError:  # ignoring it up front would slow every small call
            with np.errstate(under="ignore"):
                return self.bounded(self.finish(self.reduce(rows)))

    def bounded(self, value: Numbers) -> Score:
        """A Python float or a float64 array, which rounding has not taken out of bounds."""
        low, high = (-math.inf, math.inf) if self.may_exceed else self.bounds
        if isinstance(value, np.ndarray) and value.ndim:
            return np.clip(value, low, high, dtype=np.float64)
        value = float(value)
        return low if value <= low else high if value > high else value


# The plan of whichever metric, for code that runs many and leaves their summaries unopened.
Plan: TypeAlias = TypedPlan[Any, Any]


@overload
def fill_undefined(values: Array, fill: float, message: Callable[[], str] | None) -> Array: ...
@overload
def fill_undefined(values: Numbers, fill: float, message: Callable[[], str] | None) -> Numbers: ...
def fill_undefined(values: Numbers, fill: float, message: Callable[[], str] | None) -> Numbers:
    """Replace NaN by `fill`, with one warning if there is a message for it."""
    if isinstance(values, np.ndarray):
        is_undefined = np.isnan(values)
        if not is_undefined.any():
            return values
        values = np.where(is_undefined, fill, values)
    elif values == values:  # not NaN, by the quickest test for one number
        return values
    else:
        values = fill
    if message is not None:
        warn_undefined(message())
    return values


def mean_of_defined(values: Numbers, weights: Numbers | None = None) -> Numbers:
    """The mean over the last axis of what is not NaN; unweighted if that has no weight."""
    counted = values == values
    if weights is None and np.count_nonzero(counted) == np.size(values):
        return ratio(total(values), np.shape(values)[-1])
    values = np.where(counted, values, 0.0)
    if weights is None:
        return ratio(total(values), total(counted))
    weights = weights * counted
    weights = np.where(per_entry(total(weights)) > 0, weights, counted)
    return ratio(total(values * weights), total(weights))


def mean_over_rows(sums: Sums, fill: float, message: Callable[[], str] | None) -> Numbers:
    """The mean of `split_undefined` terms. Undefined rows count as `fill`; NaN leaves them out."""
    value, defined, undefined = np.asarray(sums.total)
    if message is not None and np.any(undefined):
        warn_undefined(message())
    if math.isnan(fill):
        mean: Numbers = ratio(value, defined)
    else:
        mean = ratio(value + fill * undefined, defined + undefined)
    return mean
