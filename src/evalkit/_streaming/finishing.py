"""From what is kept of the batches to a report."""

import math
from typing import Any

import numpy as np

from .._core.finish import Plan, mean_of_defined
from .._engine.classification import HIGHEST_NOTE, Classification, threshold_note
from .._engine.jobs import Job
from .._engine.observations import Request
from .._engine.run import WEIGHTED_NOTE, bind, read
from .._engine.tasks import Task
from .._inference.cautions import undefined_groups, warn_once
from .._inference.grouped import GroupResults
from .._inference.reporting import make_report
from .._inputs.classes import column_classes
from .._inputs.labels import Coded
from .._registry import Metric, metric
from .._results.estimate import Estimate
from .._results.group_table import GroupTable
from .._results.report import Entry, Report
from .._typing import Array, Label, Numbers
from .._warnings import UndefinedMetricWarning, held_back
from .binned import binned_rows
from .kept_rows import Table, as_given, join
from .seen import Seen, by_highest
from .settings import Settings
from .state import State
from .summarise import plan_of
from .totals import Totals, summary_of

_TASKS = {"values": "regression", "queries": "ranking", "indicators": "multilabel"}
_ROUNDING = 1e-12  # widens a bracket, whose ends are summed in another order than the exact value


def report_of(state: State) -> Report:
    """What `evaluate` gives on all the batches together."""
    settings, seen = state.settings, state.seen
    if seen is None:
        raise ValueError("No rows have been added; call update with a batch first.")
    if settings.keeps_all(seen.form):
        return _evaluate(state.rows.merged(), settings.metrics, settings.task, state)
    if state.waiting.parts:
        state = _with_waiting_read(state, seen)
    if not state.pooled.merged().weight:
        raise ValueError("sample_weight is zero everywhere; give some row a positive weight.")

    by_store: dict[str, dict[str, Metric]] = {"cells": {}, "rows": {}, "sums": {}}
    for key, store in settings.stores(seen.form).items():
        place = {"scores": "rows", "bins": "sums"}.get(store, store)
        by_store[place][key] = settings.metrics[key]
    reports = []
    if seen.form.truth == "labels":
        reading, of_cells = _read_cells(state, seen, by_store["cells"])
        task, pos_label, threshold = reading.name, reading.pos_label, reading.threshold
        notes, reports = reading.notes, of_cells
    else:
        task, pos_label = _TASKS.get(seen.form.truth, "multilabel"), None
        threshold = None
        if state.is_thresholded:
            threshold = settings.request(None, None, None).threshold_in_force
        notes = [] if threshold is None else [threshold_note(threshold)]
        notes += [f"Outputs: {seen.form.width}"] * (task == "regression" and seen.form.width > 1)
    if by_store["rows"]:
        reports.append(_evaluate(join(state.rows.parts), by_store["rows"], task, state))
    if by_store["sums"]:
        reports.append(_from_totals(state, seen, by_store["sums"]))
    if state.is_weighted and WEIGHTED_NOTE not in notes:
        notes.append(WEIGHTED_NOTE)

    entries = {key: entry for report in reports for key, entry in report._entries.items()}
    entries = {key: entries[key] for key in settings.metrics}
    level, groups = settings.design and settings.design.level, _join_groups(state, seen, reports)
    return Report(entries, task, state.n_rows, pos_label, threshold, notes, level, groups)


def _columns(seen: Seen, settings: Settings) -> list[Label]:
    """The class of each column of scores if no more batches came."""
    truth = Coded(seen.true, None)
    return column_classes(truth, settings.labels, seen.form.width, "y_pred", settings.pos_label)


def _with_waiting_read(state: State, seen: Seen) -> State:
    settled = State(state.settings)
    settled.absorb(state)
    columns = _columns(seen, state.settings) if seen.form.has_class_columns else None
    settled.add(state.read_late(state.waiting.merged(), seen, columns))
    return settled


def _request(table: Table, settings: Settings) -> Request:
    request = settings.request(as_given(table.true), as_given(table.predicted), table.weight)
    request.counts = table.counts
    return request


def _on_scale(chosen: dict[str, Metric], state: State) -> dict[str, Metric]:
    """QWK with the order that the ratings had as categoricals."""
    assert state.seen is not None
    if (scale := state.seen.form.scale) is None or state.settings.labels is not None:
        return chosen
    return {
        key: metric(m, labels=scale)
        if m._record.name == "qwk" and "labels" not in m._options
        else m
        for key, m in chosen.items()
    }


def _evaluate(table: Table, chosen: dict[str, Metric], task: str | None, state: State) -> Report:
    return _report(read(_request(table, state.settings), chosen, task), table, chosen, state)


def _report(reading: Task, table: Table, chosen: dict[str, Metric], state: State) -> Report:
    assert state.seen is not None
    design, grouping = (
        state.settings.design,
        table.groups and (state.seen.form.by or [], table.groups),
    )
    if design is not None and table.clusters is not None:
        design = design.with_clusters(table.clusters.codes, reading.request)
    return make_report(reading, bind(reading, _on_scale(chosen, state)), grouping, design)


def _read_cells(state: State, seen: Seen, chosen: dict[str, Metric]) -> tuple[Task, list[Report]]:
    """The cells decide the task and the positive class, and give the metrics of labels."""
    settings, table = state.settings, state.cells.merged()
    task, predicted = settings.task, table.predicted
    if is_highest := by_highest(seen.form, settings):
        task, predicted = task or "multiclass", table.true
        if chosen:
            columns = _columns(seen, settings)
            predicted = Coded(
                [columns[at] for at in table.predicted.classes], table.predicted.codes
            )
    elif settings.threshold is not None and chosen:
        sides = np.array([-math.inf, math.inf])[predicted.classes]
        predicted = sides[predicted.codes]
    elif seen.form.width or seen.is_scored:
        task = task or "binary"
    request = _request(table._replace(predicted=predicted), settings)
    reading = read(request, settings.metrics, task)
    if settings.has_scores and not all(
        "pos_label" in m._options for m in settings.metrics.values()
    ):
        assert isinstance(reading, Classification)
        reading.settle_positive_class()
    if is_highest and chosen:
        reading.notes.append(HIGHEST_NOTE)
    return reading, [_report(reading, table, chosen, state)] if chosen else []


class _SummedJob(Job):
    """A metric of merged sums or bins."""

    plan: Plan

    def __init__(self, key: str, state: State, seen: Seen) -> None:
        self._settings, self._seen, self._pooled = state.settings, seen, state.pooled.merged()
        self.plan, self.note = plan_of(key, state.settings, seen.form)
        self._is_binned = state.settings.stores(seen.form)[key] == "bins"
        super().__init__(
            key, state.settings.metrics[key], Task(state.settings.request(None, None, None))
        )

    def _compute(self) -> float:
        return float(self.of(self._pooled))

    def of(self, totals: Totals, first: int | None = None) -> Numbers:
        """The pooled value, or each group's with NaN where it is undefined."""
        plan, pieces = self.plan, totals.pieces[self.key]
        with np.errstate(all="ignore"):
            if self._is_binned:
                summary = plan.reduce(binned_rows(pieces[0].total, self._classes(), first))
            else:
                summary = summary_of(plan, pieces, totals.n_rows)
            if totals.keys is None:
                return plan.bounded(plan.finish(summary))
            values = plan.bounded((plan.strict or plan.finish)(summary))
        return np.where(totals.weight > 0, np.reshape(values, -1), math.nan)

    def _classes(self) -> Any:
        form = self._seen.form
        if form.truth == "labels" and form.width <= 2:
            return None
        if form.truth == "labels":
            return self.metric._options.get("labels", self._seen.columns(self._settings))
        return range(form.width)

    def bracket(self, totals: Totals) -> Array | None:
        """The least and the greatest exact value that the bins allow, on the last axis."""
        if not self._is_binned:
            return None
        with held_back():
            ends = self.of(totals, 0) - _ROUNDING, self.of(totals, 1) + _ROUNDING
        return np.clip(np.stack(ends, -1), *self.plan.bounds)


def _from_totals(state: State, seen: Seen, chosen: dict[str, Metric]) -> Report:
    pooled, grouped = state.pooled.merged(), state.grouped.merged()
    entries, estimates, means, results = {}, {}, {}, []
    for job in (_SummedJob(key, state, seen) for key in chosen):
        estimate = Estimate(job.value, bracket=_as_pair(job.bracket(pooled)))
        entries[job.key] = Entry(estimate, job.metric.greater_is_better, job.note)
        if grouped is not None:
            results.append(result := GroupResults(job, len(grouped.keys), None))
            with held_back() as held:
                result.values = job.of(grouped)
            result.remarks = dict(
                enumerate(t for t, k in held.items() if k is UndefinedMetricWarning)
            )
            bracket = job.bracket(grouped)
            estimates[job.key], means[job.key] = (
                result.estimates()._replace(bracket=bracket),
                result.mean(),
            )
            means[job.key].bracket = _as_pair(
                None if bracket is None else mean_of_defined(bracket.T)
            )
    table = None
    if grouped is not None:
        warn_once(list(undefined_groups(results, grouped.keys)), [])
        table = GroupTable([], grouped.keys, grouped.n_rows, estimates, means)
    return Report(entries, "", state.n_rows, None, None, [], None, table)


def _as_pair(ends: Array | None) -> tuple[float, float] | None:
    return None if ends is None else (float(ends[0]), float(ends[1]))


def _join_groups(state: State, seen: Seen, reports: list[Report]) -> GroupTable | None:
    if seen.form.by is None:
        return None
    grouped, order = state.grouped.merged(), state.settings.metrics
    of_metric = {key: report._groups for report in reports for key in report if report._groups}
    estimates = {key: of_metric[key].estimates[key] for key in order}
    means = {key: of_metric[key].means[key] for key in order}
    return GroupTable(seen.form.by, grouped.keys, grouped.n_rows, estimates, means)
