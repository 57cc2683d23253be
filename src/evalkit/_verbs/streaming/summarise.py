"""Reduce one batch to what is kept of it."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._base.typing import Array, Numbers
from ..._core.arithmetic import ignoring_underflow
from ..._core.counts import ClassCounts
from ..._core.finish import Plan
from ..._core.parts.bundles import Partition
from ..._core.parts.summaries import (
    CheckedRows,
    Pieces,
    pieces_of,
    pieces_of_groups,
    widest,
    width_of,
)
from ..._core.score_rows import BinaryRows, ClassRows, IndicatorRows
from ..._core.sums import Sums
from ..._core.value_rows import ValueRows
from ..._engine.classification import Classification, OneLabel, check_predicted
from ..._engine.computing import task_of
from ..._engine.own_metrics import term_rows
from ..._engine.tasks import Task
from ..._inputs.labels import Coded, encode
from ..._inputs.numbers import as_number
from ..._inputs.weights import UNWEIGHTED, Weights
from ..._reading.problem import Problem
from .batch import Batch, check_long_batch, composite_table_of, long_table_of, merge_long, table_of
from .binned import Bins, count_bins
from .kept_rows import KeptRows, count_cells
from .settings import Settings, StorePlan, knows_columns
from .totals import Totals

_BEYOND_ANY_RATING = 2.0**60


class BatchSummary(NamedTuple):
    """What a batch adds to each store.

    `cells` count each truth against the predicted value itself, which may yet be a label or a
    score. `choices` count it against the position among `Problem.choices` that the rule gave.
    """

    cells: Sequence[KeptRows] = ()
    choices: Sequence[KeptRows] = ()
    rows: Sequence[KeptRows] = ()
    pooled: Sequence[Totals] = ()
    grouped: Sequence[Totals] = ()
    waiting: Sequence[KeptRows] = ()


class _Reduced(NamedTuple):
    plan: Plan
    rows: CheckedRows
    pieces: Pieces


@ignoring_underflow
def summarise(batch: Batch, store_plan: StorePlan, settings: Settings) -> BatchSummary:
    """Check the batch for each metric, and reduce it."""
    if (queries := batch.observations.queries) is not None:
        check_long_batch(batch, settings)
        return BatchSummary(rows=[merge_long([long_table_of(batch, queries)], settings)])
    if (problem := store_plan.problem) is None:
        return BatchSummary(rows=[table_of(batch, None)])
    if problem.options.is_composite:
        return BatchSummary(rows=[composite_table_of(batch, problem)])
    observations, weights = batch.observations, batch.observations.weights
    is_weightless = weights.has_zero and not weights.of_rows(observations.n_rows).any()
    if is_weightless:  # checked like any other, and then left out of the sums
        observations = dataclasses.replace(observations, weights=UNWEIGHTED)
    task = task_of(problem, observations)
    for key in problem.metrics:
        if store_plan.must_wait or key not in store_plan.plans:
            _check_rows(task, key)
    if store_plan.must_wait:
        return BatchSummary(waiting=[table_of(batch, problem)])
    reduced = {
        key: _reduce(task, key, plan, settings.bins if store_plan.stores[key] == "bins" else None)
        for key, (plan, _) in store_plan.plans.items()
        if knows_columns(problem, key) and not (is_weightless and problem.metrics[key]._row_mean)
    }
    if store_plan.keeps_all:
        return BatchSummary(rows=[table_of(batch, problem)])

    weight: float = observations.n_rows
    if weights.values is not None:
        weight = float(weights.values.sum()) * weights.unit
    if not math.isfinite(weight):
        raise ValueError("The sum of sample_weight overflows float64; scale the weights down.")
    pieces = {key: _rescaled(found.pieces, weights.unit) for key, found in reduced.items()}
    if is_weightless:  # its labels still count among the classes
        counts = {key: own for key, own in pieces.items() if isinstance(own[0], ClassCounts)}
        pieces, reduced = {key: _rescaled(own, 0.0) for key, own in counts.items()}, {}
    cells: Sequence[KeptRows] = ()
    choices: Sequence[KeptRows] = ()
    if isinstance(task, OneLabel):
        truth = task.true_classes()
        if (values := _undecided_values(task)) is not None:
            cells = [count_cells(truth, values, batch.groups, weights)]
        else:
            choices = [count_cells(truth, _choices(task), batch.groups, weights)]
    rows = [table_of(batch, problem)] if store_plan.keeps_rows else ()
    pooled = [Totals(None, observations.n_rows, weight, pieces)]
    grouped: Sequence[Totals] = ()
    if batch.groups is not None:
        grouped = _by_group(batch.groups, weights, reduced, store_plan, settings)
    return BatchSummary(cells, choices, rows, pooled, grouped)


def _check_rows(task: Task, key: str) -> None:
    """Raise now what a metric that reads the kept rows later would raise on these."""
    problem, metric = task.problem, task.problem.metrics[key]
    if metric.needs == "label":
        if not problem.has_one_label:
            task.rows(key)
    elif metric.needs == "value" and metric._row_mean:
        task.numbers()
    elif metric.needs == "value":
        rows = task.rows(key)
        assert isinstance(rows, ValueRows)
        rows.check_finite()
    elif problem.task == "regression" and metric._plan:  # scores against amounts
        metric._plan.reduce(task.rows(key))
    elif isinstance(task, Classification):
        if metric.needs == "proba":
            task.scores().require_unit_range()
        if isinstance(task, OneLabel) and not problem.width:
            task.scores()  # one column pairs with any truth
            if task.title is not None and problem.pos_label is not None:
                task.rows(key)  # its name may be that of the other class
        elif knows_columns(problem, key):
            task.rows(key)


def _reduce(task: Task, key: str, plan: Plan, bins: Bins | None) -> _Reduced:
    if bins is None:
        _refuse_shifting_negatives(task.problem, key, plan)
        rows = term_rows(task, key) if task.problem.metrics[key]._row_mean else task.rows(key)
        return _Reduced(plan, rows, pieces_of(plan, rows, key))
    assert isinstance(task, Classification)
    scored = task.score_rows(key)  # logits as probabilities, which is what the bins cut
    return _Reduced(plan, scored, (Sums(0.0, count_bins(bins, scored, None)),))


def _refuse_shifting_negatives(problem: Problem, key: str, plan: Plan) -> None:
    metric = problem.metrics[key]
    if not (problem.has_lists and plan.is_per_record and plan.rate):
        return
    labels = metric._options.get("labels", problem.options.labels)
    if labels is None and plan.rate.counts_true_negatives:
        raise ValueError(
            f"{metric.name} counts the labels that a row lacks, and a later batch may bring more; "
            "list them all in labels=."
        )


def _undecided_values(task: OneLabel) -> Coded | None:
    """The predictions, if it takes all the rows to tell which rule turns them into labels."""
    problem, predicted = task.problem, task.observations.predicted
    options, demands = problem.options, problem.demands
    if not demands.labels or problem.width or options.has_scores:
        return None
    if predicted.has_fractions:
        may_be_rounded = demands.ratings and task.observations.true.is_numeric
        return _coarse_ratings(predicted.numbers, problem) if may_be_rounded else None
    # Whole numbers outside `labels` may yet be scores of two classes, or be rounded onto a scale.
    may_be_mended = predicted.is_numeric and (problem.task == "binary" or demands.ratings)
    if options.labels is not None and not may_be_mended:
        check_predicted(predicted.coded, options, predicted.name)
    return predicted.coded


def _coarse_ratings(values: Array, problem: Problem) -> Coded:
    """Rounded down to quarters, on which every boundary between whole or half ratings lies."""
    values = np.clip(values, -_BEYOND_ANY_RATING, _BEYOND_ANY_RATING, dtype=np.float64)
    if not any(as_number(rating) % 0.5 for rating in problem.scale or ()):
        values = np.floor(values * 4) / 4
    return encode(values, "y_pred", fractions=True)


def _choices(task: OneLabel) -> Coded:
    """Without a metric of labels there is no rule, and the cells only count the true classes."""
    if task.problem.rule is None:
        return Coded([0], np.zeros(task.observations.n_rows, np.uint8))
    return encode(task.choose(), "y_pred")


def _rescaled(pieces: Pieces, unit: Numbers) -> Pieces:
    is_same = type(unit) is float and unit == 1  # of groups, it is an array
    return pieces if is_same else tuple(piece.scaled(unit) for piece in pieces)


def _by_group(
    groups: Coded,
    weights: Weights,
    reduced: dict[str, _Reduced],
    store_plan: StorePlan,
    settings: Settings,
) -> list[Totals]:
    size = len(groups.classes)
    binned: dict[str, Pieces] = {}
    for key, (_, rows, _) in reduced.items():
        if settings.bins is not None and store_plan.stores[key] == "bins":
            assert isinstance(rows, (BinaryRows, ClassRows, IndicatorRows))
            counted = Sums(np.zeros((1, size)), count_bins(settings.bins, rows, groups))
            binned[key] = _rescaled((counted,), weights.unit)
    n_rows = np.bincount(groups.codes, minlength=size)
    weight = np.bincount(groups.codes, weights.as_given(), size)
    totals = [Totals(groups.classes, n_rows, weight, binned)]
    if summed := {key: found for key, found in reduced.items() if key not in binned}:
        partition = Partition(len(groups.codes), weights, groups)
        width = widest(width_of(found.rows) for found in summed.values())
        for members in partition.split(width, 1):
            draw = partition.bundle(members).observed()
            pieces = {
                key: _rescaled(pieces_of_groups(*found, draw), draw.bundle.unit)
                for key, found in summed.items()
            }
            totals.append(Totals([groups.classes[at] for at in members.tolist()], 0, 0, pieces))
    return totals
