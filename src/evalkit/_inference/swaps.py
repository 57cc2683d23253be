"""Swap two models' predictions at random, row by row or cluster by cluster.

If the models are equally good, the difference that was seen is one of these. On a few rows that
holds exactly, where a bootstrap's standard error can be far too small.
"""

import math

import numpy as np

from .._base.typing import Array
from .._core.label_rows import LabelRows
from .._core.parts.bundles import Bundle, Draw, as_one_group
from .._core.parts.summaries import CheckedRows
from .._core.ranks import as_ranks
from .._core.row_means import TermRows
from .._core.score_rows import BinaryRows
from .._core.scores import Scores
from .._core.sorted_counts import SortedCounts
from .._core.value_rows import ValueRows
from .._engine.jobs import BuiltInJob, Job
from .._engine.row_options import has_series
from .._inputs.labels import Coded, unify
from .._inputs.weights import Weights
from .bootstrap import values_on
from .design import Design
from .methods import MANY_ROWS

# With more units than this, and more than this of each class, the bootstrap alone holds.
_FEW_UNITS, _FEW_OF_A_CLASS = 1000, 100
# Fewer can be swapped in too few ways for a small p-value, however large the difference.
_FEWEST_CLUSTERS = 20


def swapped_differences(
    baseline: Job, other: Job, bundle: Bundle, design: Design
) -> tuple[float, Array] | None:
    """The difference as it is and under each swap, or None where swaps are not needed or known."""
    index = bundle.index[0]
    if not isinstance(baseline, BuiltInJob):
        return None
    rests_on_one_row = baseline.statistic == "largest"  # however many there are
    if len(index) >= MANY_ROWS and not rests_on_one_row:
        return None
    if has_series(baseline.metric):  # its keys are those of one model's rows
        return None
    sampler = design.sampler(bundle)
    if design.clusters is not None and np.count_nonzero(sampler.unit_weights) < _FEWEST_CLUSTERS:
        return None
    n_counted = sampler.n_counted(baseline.is_counted).item()
    is_large = n_counted > _FEW_UNITS and _rarest_class(baseline, index) > _FEW_OF_A_CLASS
    if is_large and not rests_on_one_row:
        return None
    weights = bundle.whole.weights.take(np.tile(index, 2))._replace(has_zero=False)
    if (rows := _stacked(baseline, other, index, weights)) is None:
        return None
    both = as_one_group(2 * len(index), weights)
    n_units = sampler.unit_weights.shape[-1]

    def values(*, is_other: bool) -> Array:
        def draw(some: slice) -> Draw:
            rng = np.random.default_rng([some.start, design.stream, design.seed, 1])
            is_swapped = rng.random((some.stop - some.start, 1, n_units)) < 0.5
            is_swapped[0] &= some.start > 0  # the very first is the data as it is
            second = sampler.of_rows(is_swapped != is_other)
            return Draw(both, np.concatenate([1 - second, second], -1))

        return values_on([baseline.on_rows(rows)], both, draw, design.n_resamples + 1).ravel()

    with np.errstate(invalid="ignore"):
        differences = values(is_other=True) - values(is_other=False)
    return differences.item(0), differences[1:]


def _rarest_class(job: Job, index: Array) -> float:
    truth = job.task.true_classes()
    if truth is None:
        return math.inf
    return int(np.bincount(truth.codes.take(index), minlength=len(truth.classes)).min())


def _stacked(baseline: Job, other: Job, index: Array, weights: Weights) -> CheckedRows | None:
    """The baseline's rows and then the other's. The mean of a score's loss needs no swaps."""
    first, second, twice = baseline.rows, other.rows, np.tile(index, 2)
    if isinstance(first, LabelRows) and isinstance(second, LabelRows):
        sides = [Coded(rows.classes, rows.predicted.take(index)) for rows in (first, second)]
        classes, *codes = unify(sides[0], sides[1], ("y_pred", "y_pred"))
        if len(classes) > max(len(first.classes), len(second.classes)) <= 2:
            return None  # together they are no longer binary
        truth = Coded(first.classes, first.true.take(twice))
        ignored = baseline.task.problem.options.ignore_label
        return LabelRows(truth, Coded(classes, np.concatenate(codes)), weights, ignored=ignored)
    if isinstance(first, TermRows) and isinstance(second, TermRows):
        return TermRows(np.concatenate([first.terms[index], second.terms[index]]), weights)
    if isinstance(first, ValueRows) and isinstance(second, ValueRows):
        columns = [rows.predicted[index] for rows in (first, second)]
        if baseline.plan is not None and baseline.plan.rescale is not None:
            columns = list(map(baseline.plan.rescale, columns))
        predicted = np.concatenate(columns)
        return ValueRows(first.true[twice], predicted, weights)
    if not isinstance(baseline.summary, SortedCounts):
        return None
    if len(ranked := [job.binary_rows for job in (baseline, other) if job.binary_rows]) < 2:
        return None
    # Each model may have its own scale, so only its ranks can stand among the other's.
    ranks = np.concatenate([as_ranks(rows.scores.values.take(index)) for rows in ranked])
    return BinaryRows(ranked[0].is_positive.take(twice), Scores(ranks, "y_pred", "score"), weights)
