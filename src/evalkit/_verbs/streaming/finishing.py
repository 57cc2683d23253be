"""From what is kept of the batches to a report."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from ..._base.typing import Array, Label
from ..._base.warnings import UndefinedMetricWarning, held_back
from ..._core.arithmetic import ignoring_underflow
from ..._core.counts import ClassCounts
from ..._core.finish import Plan, mean_of_defined
from ..._core.parts.summaries import summary_of
from ..._engine.classification import OneLabel
from ..._engine.computing import compute, task_of, warn_of_doubts
from ..._engine.jobs import Job, finish_parts
from ..._engine.row_options import per_row_options
from ..._engine.tasks import Task
from ..._inference.cautions import undefined_groups, warn_together
from ..._inference.classes import by_class
from ..._inference.grouped import GroupResults
from ..._inference.reporting import (
    Measured,
    RowCounts,
    build_report,
    entry_of,
    groups_of,
    measure,
    row_counts_of,
)
from ..._inputs.classes import mark_class
from ..._inputs.column_names import refuse_other_class
from ..._inputs.labels import Coded, from_choices
from ..._reading.facts import Facts
from ..._reading.gathering import facts_of
from ..._reading.interpret import interpret
from ..._reading.observations import Observations
from ..._reading.problem import Problem
from ..._results.estimate import Estimate
from ..._results.group_table import GroupTable
from ..._results.report import Report
from .batch import batch_of
from .binned import binned_rows
from .kept_rows import KeptRows, join
from .settings import plan_stores
from .state import State, merge_cells
from .totals import Totals

_ROUNDING = 1e-12  # widens a bracket, whose ends are summed in another order than the exact value


def final_reading(state: State, table: KeptRows | None) -> Problem:
    """What one call on all the rows would take them to mean. The default set needs their table."""
    settings, facts = state.settings, state.facts
    assert facts is not None
    rows = None
    if table is not None:
        rows = batch_of(table).observations
        facts = _facts_of_rows(rows, facts, state)
    if state.n_ignored and settings.options.ignore_label is None:  # perhaps a whole batch
        facts = facts._replace(truth=facts.truth._replace(has_ignored=True))
    problem = interpret(settings.options, facts._replace(is_complete=True), settings.demands)
    if rows is not None and facts.prediction and facts.prediction.columns:
        _check_title(facts.prediction.columns[0], rows, problem)
    return problem


def _check_title(title: str, rows: Observations, problem: Problem) -> None:
    """The default set tells which class is positive only now, when the rows have no name."""
    positive, truth = problem.pos_label, rows.true
    if positive is not None and problem.prediction != "label" and not problem.width:
        marks = mark_class(truth.coded, positive)
        scores, names = rows.predicted.numbers, problem.options.class_names
        refuse_other_class(title, scores, marks, truth.coded.classes, positive, names)


def _facts_of_rows(observations: Observations, kept: Facts, state: State) -> Facts:
    """What the rows show, with the names that their copies have lost."""
    observations.one_hot_classes = kept.one_hot_classes
    facts = facts_of(observations, state.settings.options, state.settings.demands)
    assert facts.prediction is not None
    assert kept.prediction is not None
    truth, prediction = (
        own._replace(
            columns=named.columns,
            are_columns_reordered=named.are_columns_reordered,
            levels=named.levels or own.levels,
        )
        for own, named in ((facts.truth, kept.truth), (facts.prediction, kept.prediction))
    )
    truth = kept.truth if kept.truth.container == "keyed" else truth
    return facts._replace(truth=truth, prediction=prediction, n_unjudged=kept.n_unjudged)


@ignoring_underflow
def report_of(state: State) -> Report:
    """What `evaluate` gives on all the batches together."""
    settings = state.settings
    if state.facts is None:
        cause = "Every row so far is ignored" if state.n_ignored else "No rows have been added"
        raise ValueError(f"{cause}; call update with a batch first.")
    table = None if settings.metrics else join(state.piles.rows.items())
    problem = final_reading(state, table)
    warn_of_doubts(problem)
    if table is not None:
        return _report_of_rows(table, problem, state)
    state = state.under(plan_stores(problem, settings, state.side))
    if state.store_plan.keeps_all:
        return _report_of_rows(join(state.piles.rows.items()), problem, state)
    return _report_of_summaries(problem, state)


def _report_of_rows(table: KeptRows, problem: Problem, state: State) -> Report:
    for key, metric in problem.metrics.items() if state.n_ignored else ():
        if options := per_row_options(metric, state.n_rows + state.n_ignored):
            raise ValueError(
                f"The option {next(iter(options))} of {key} has an entry for each row, but batches "
                "do not remember which rows were ignored; leave those out of the option too."
            )
    batch = batch_of(table)
    task = task_of(problem, batch.observations)
    design, is_old = state.settings.design, state.settings.options.has_first_rules
    design = design and design.with_clusters(batch.clusters, combines=is_old)
    jobs = compute(task)
    measured = measure(jobs, batch.groups, design)
    classes = by_class(jobs, measured, design, per_class=state.settings.per_class)
    groups = batch.groups and groups_of(state.side.by or [], batch.groups, task, design)
    row_counts = row_counts_of(task)
    if not problem.options.is_composite:
        row_counts = _row_counts(state, task)._replace(n_rows=batch.observations.n_rows)
    return build_report([problem], row_counts, measured, groups, design, by_class=classes)


def _report_of_summaries(problem: Problem, state: State) -> Report:
    piles, design, stores = state.piles, state.settings.design, state.store_plan.stores
    pooled, grouped = (pile.merged(state.merge_totals) for pile in (piles.pooled, piles.grouped))
    if pooled is None or not pooled.weight:
        raise ValueError("sample_weight is zero everywhere; give some row a positive weight.")
    measured: dict[str, Measured] = {}
    of_cells, jobs = None, dict[str, Job]()
    if problem.has_one_label:
        table = _cells_as_labels(problem, state)
        of_cells = task_of(dataclasses.replace(problem, rule="given"), batch_of(table).observations)
        if keys := [key for key, store in stores.items() if store == "cells"]:
            jobs |= zip(keys, compute(of_cells, keys))
            measured |= measure([jobs[key] for key in keys], table.groups, design)
    if keys := [key for key, store in stores.items() if store in ("scores", "rows")]:
        table = join(piles.rows.items())
        of_rows = task_of(problem, batch_of(table).observations)
        jobs |= zip(keys, compute(of_rows, keys))
        measured |= measure([jobs[key] for key in keys], table.groups, design)
    measured |= _measure_totals(problem, state, pooled, grouped)

    groups = None
    if grouped is not None:
        n_rows = np.asarray(grouped.n_rows)
        groups = GroupTable(state.side.by or [], grouped.keys or [], n_rows, {}, {})
    in_order = {key: measured[key] for key in problem.metrics}
    on_rows = [jobs[key] for key in problem.metrics if key in jobs]
    classes = by_class(on_rows, measured, design, per_class=state.settings.per_class)
    row_counts = _row_counts(state, of_cells)
    return build_report([problem], row_counts, in_order, groups, design, by_class=classes)


def _row_counts(state: State, task: Task | None) -> RowCounts:
    n_positive = 0 if task is None else row_counts_of(task).n_positive
    return RowCounts(state.n_rows, state.n_ignored, n_positive, state.is_weighted)


def _cells_as_labels(problem: Problem, state: State) -> KeptRows:
    """Both piles of cells as one table of true and predicted labels, now that the rule is known."""
    tables = []
    if (cells := state.piles.cells.merged(merge_cells)) is not None:
        task = OneLabel(problem, batch_of(cells, may_weigh_nothing=True).observations)
        tables.append(cells._replace(predicted=task.predicted_labels()))
    if (choices := state.piles.choices.merged(merge_cells)) is not None:
        if problem.rule is not None:
            assert isinstance(choices.predicted, Coded)
            positions = np.array(choices.predicted.classes, np.intp)[choices.predicted.codes]
            choices = choices._replace(predicted=from_choices(positions, problem.choices()))
        tables.append(choices)
    return merge_cells(tables)


class _SummedJob(Job):
    """A metric of merged sums or bins."""

    plan: Plan

    def __init__(self, key: str, problem: Problem, state: State, pooled: Totals) -> None:
        self.plan, self.note = state.store_plan.plans[key]
        self._is_binned, self._pooled = state.store_plan.stores[key] == "bins", pooled
        self._classes = _ranked_classes(problem, key) if self._is_binned else None
        super().__init__(key, problem.metrics[key])

    def _compute(self) -> float:
        self.summary = self.summary_of(self._pooled)
        return self.plan.bounded(self.plan.finish(self.summary))

    def summary_of(self, totals: Totals, first: int | None = None) -> object:
        """`first` is the class that outranks the other within a bin. By default they tie."""
        pieces = totals.pieces[self.key]
        if isinstance(counts := pieces[0], ClassCounts) and counts.layout == "lists":
            # The groups lack the labels that only weightless batches have.
            pieces = (counts.select(self._pooled.pieces[self.key][0].classes),)
        if self._is_binned:
            return self.plan.reduce(binned_rows(pieces[0].total, self._classes, first))
        return summary_of(self.plan, pieces, totals.n_rows)

    def values_of(self, totals: Totals, first: int | None = None) -> Array:
        """The pooled value, or each group's with NaN where it is undefined."""
        summary, strict = self.summary_of(totals, first), totals.keys is not None
        return finish_parts(self.plan, summary, np.asarray(totals.weight), strict)

    def bracket(self, totals: Totals) -> Array | None:
        """The least and the greatest exact value that the bins allow, on the last axis."""
        if not self._is_binned:
            return None
        with held_back():
            ends = np.sort(np.stack([self.values_of(totals, first) for first in (0, 1)], -1))
        bracket: Array = np.clip(ends + np.array([-_ROUNDING, _ROUNDING]), *self.plan.bounds)
        return bracket


def _ranked_classes(problem: Problem, key: str) -> Sequence[Label] | None:
    """The class of each column that was binned, or None where that was the positive one alone."""
    if not problem.has_one_label:
        return range(problem.width)
    if problem.width <= 2:
        return None
    columns = problem.scores_of(key).columns or []
    return [label for label in columns if label != problem.options.ignore_label]


@np.errstate(all="ignore")
def _measure_totals(
    problem: Problem, state: State, pooled: Totals, grouped: Totals | None
) -> dict[str, Measured]:
    measured, results = {}, []
    for job in (_SummedJob(key, problem, state, pooled) for key in state.store_plan.plans):
        entry = entry_of(job, Estimate(job.value, bracket=_as_pair(job.bracket(pooled))))
        if grouped is None:
            measured[job.key] = Measured(entry, remark=job.remark)
            continue
        results.append(result := GroupResults(job, len(grouped.keys or ()), None))
        with held_back() as held:
            result.values = job.values_of(grouped)
        result.is_partial[:] = np.ravel(job.is_partial(job.summary_of(grouped)))
        undefined = (text for text, kind in held.items() if kind is UndefinedMetricWarning)
        result.remarks = dict(enumerate(undefined))
        bracket, mean = job.bracket(grouped), result.mean()
        mean.bracket = None if bracket is None else _as_pair(np.asarray(mean_of_defined(bracket.T)))
        estimates = result.estimates()._replace(bracket=bracket)
        measured[job.key] = Measured(entry, estimates, mean, job.remark, result.remark)
    if grouped is not None:
        warn_together(list(undefined_groups(results, grouped.keys or [])), [])
    return measured


def _as_pair(ends: Array | None) -> tuple[float, float] | None:
    return None if ends is None else (float(ends[0]), float(ends[1]))
