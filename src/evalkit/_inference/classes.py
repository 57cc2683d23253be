"""What a report holds of the single classes: their values, and the confusion matrix."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from .._base.messages import say
from .._base.typing import Array, Label
from .._base.warnings import UndefinedMetricWarning, held_back, warn_undefined
from .._core.arithmetic import ignoring_underflow
from .._core.case_rows import CaseLabels
from .._core.counts import (
    MOST_TABULATED_CLASSES,
    PREDICTED_IN_CELLS,
    TRUE_IN_CELLS,
    ClassCounts,
    PairCounts,
    locate,
)
from .._core.label_rows import LabelRows, MultilabelRows, TabledRows
from .._core.ranks import as_ranks
from .._core.score_rows import AnyScoreRows, BinaryRows, ClassRows, IndicatorRows
from .._core.sums import Sums
from .._engine.channels import Channels
from .._engine.classification import OneLabel
from .._engine.composite import CaseJob, CompositeTask, SumJob
from .._engine.computing import compute
from .._engine.detection import BoxJob
from .._engine.elements import Elements
from .._engine.jobs import BuiltInJob, Job
from .._engine.tasks import Task
from .._inputs.class_names import named
from .._inputs.errors import listing
from .._inputs.labels import Coded, encode, positions
from .._inputs.weights import UNWEIGHTED, Weights
from .._reading.arguments import Argument, CodedArgument
from .._reading.demands import demands_of
from .._reading.observations import Observations
from .._reading.options import Options
from .._reading.problem import Problem, ScoreClasses
from .._registry import Metric, options_of
from .._registry.one_class import of_one_class
from .._results.estimate import Estimates
from .._results.group_table import GroupTable
from .._results.report import ConfusionCells
from .bootstrap import whole_bundle
from .design import Design
from .grouped import estimate_groups, estimate_pooled
from .reporting import ByClass, Measured

_CLASSES_AT_ONCE = 32  # they share each resample as it is drawn


def require_class_metric(metrics: dict[str, Metric]) -> None:
    """Refuse `per_class` where no metric has a value for one class."""
    if metrics and not any(map(of_one_class, metrics.values())):
        raise ValueError(
            say(
                "{per_class!s} needs a metric that has a value for each class, unlike {}; leave it "
                "out, or for a classifier add one such as 'precision', 'recall', 'f1' or 'auc'.",
                listing([*metrics]),
            )
        )


@ignoring_underflow
def by_class(
    jobs: Sequence[Job], measured: dict[str, Measured], design: Design | None, *, per_class: bool
) -> ByClass | None:
    """The confusion matrix, if it costs nothing or `per_class` asks, and then the classes too."""
    task = jobs[0].task if jobs else None
    labelled = _labelled(jobs, per_class)
    if not per_class:
        if labelled is None or len(labelled[1].classes) > MOST_TABULATED_CLASSES:
            return None
        classes = labelled[0].problem.all_classes(labelled[1].classes)
        return ByClass(None, _confusion(*labelled, classes))
    require_class_metric({job.key: job.metric for job in jobs})
    metrics = {job: own for job in jobs if (own := of_one_class(job.metric)) is not None}
    assert task is not None
    with held_back():
        if isinstance(task, CompositeTask):
            metrics = {j: own for j, own in metrics.items() if task.has_values_by_class(j.metric)}
            classes = task.classes()
            n_rows = np.bincount(task.rows_by_class()[1].codes, minlength=len(classes))
            estimates = {
                job.key: _estimate_composite_classes(job, own, classes, n_rows, design)
                for job, own in metrics.items()
            }
        else:
            rows = [*(job.rows for job in metrics), labelled and labelled[1]]
            seen = (label for own in rows for label in getattr(own, "classes", ()))
            classes = next(iter(metrics)).task.problem.all_classes(seen)
            n_rows = _support(next(iter(metrics)), classes)
            estimates = {
                job.key: _estimate_classes(job, own, classes, design)
                for job, own in metrics.items()
            }
    shown = named(classes, task.problem.options.class_names)
    for job, own in metrics.items():
        if design is not None and (at := _place_of_headline(job, own, classes)) is not None:
            # Other resamples would give the same number a second, slightly different interval.
            estimates[job.key] = estimates[job.key].replaced(at, measured[job.key].entry.estimate)
        lacking = [c for c, value in zip(shown, estimates[job.key].value) if value != value]
        # A class of boxes has no value where it has no truth, as its number of images shows.
        is_plain_to_see = job.metric.needs == "boxes"
        if lacking and not is_plain_to_see and UndefinedMetricWarning not in job.warnings.values():
            warn_undefined(f"{job.key} is undefined, and NaN, for the classes {listing(lacking)}.")
    table = GroupTable(["class"], shown, n_rows, estimates, {})
    if labelled is not None and task.problem.demands.entities:  # the matrix is of the tags
        classes = labelled[0].problem.all_classes(labelled[1].classes)
    return ByClass(table, None if labelled is None else _confusion(*labelled, classes))


def _labelled(
    jobs: Sequence[Job], takes_multilabel: bool
) -> tuple[Task, LabelRows | MultilabelRows] | None:
    """The labels that some job has read, with their task."""
    for job in jobs:
        if isinstance(job.task, Channels):
            return None
        if isinstance(job.task, Elements) and job.metric.needs == "label":
            return job.task.labelled, job.task.labelled.label_rows
        if isinstance(job.rows, LabelRows) or (
            takes_multilabel and isinstance(job.rows, MultilabelRows)
        ):
            return job.task, job.rows
    return None


def _place_of_headline(job: Job, own: Metric, classes: list[Label]) -> int | None:
    """The position of the class whose value is the job's own, as the positive one's can be."""
    problem, found = job.task.problem, job.metric
    is_same = found._record is own._record and found._options == own._options
    if is_same and problem.pos_label in classes:
        return classes.index(problem.pos_label)
    return None


def _support(job: Job, classes: list[Label]) -> Array:
    """The number of rows that truly have each class."""
    seen, truth = job.task.observations, job.task.true_classes()
    if truth is not None:
        # A class that no row has is at position -1, and so gets the 0.
        counts = np.append(seen.count_by(truth.codes, len(truth.classes)), 0)
        return counts[positions(classes, truth.classes)]
    assert isinstance(job.rows, (MultilabelRows, IndicatorRows))
    rows = job.rows.reweighted(UNWEIGHTED)
    if isinstance(rows, MultilabelRows):
        return np.asarray(rows.class_counts().select(classes).outcomes.support())
    counts = np.array([len(members) for members in rows.truth.members()])
    return counts[locate(classes, rows.classes, "columns")]


def _confusion(
    task: Task, rows: LabelRows | MultilabelRows, classes: list[Label]
) -> ConfusionCells:
    size = len(classes)
    if isinstance(rows, MultilabelRows):
        tp, fp, fn, tn = rows.class_counts().select(classes).outcomes
        weights = np.stack([tn, fp, fn, tp], -1).ravel()
        return ConfusionCells((size, 2, 2), np.arange(4 * size), _as_given(weights, task))
    if len(rows.classes) == 2 and rows.no_class is None:  # their metrics count no pairs
        true, predicted = TRUE_IN_CELLS, PREDICTED_IN_CELLS
        weights = np.array(rows.class_counts().outcomes)[:, 1]
    else:
        _, true, predicted, weights, *_ = rows.pair_counts()
    place = np.array(positions(rows.classes, classes))
    is_kept = place[predicted] >= 0  # the ignored label is no class
    cells, weights = (place[true] * size + place[predicted])[is_kept], weights[is_kept]
    if len(rows.classes) > MOST_TABULATED_CLASSES and len(cells):  # there is a cell for each row
        occupied, codes = encode(cells, "cells")
        cells, weights = np.array(occupied), np.bincount(codes, weights)
    return ConfusionCells((size, size), cells, _as_given(weights, task))


def _as_given(weights: Array, task: Task) -> Array:
    """On the scale of the caller's weights, or without any as whole counts."""
    seen = task.observations
    return weights * float(seen.weights.unit) if seen.is_weighted else weights.astype(np.int64)


def _estimate_composite_classes(
    job: Job, own: Metric, classes: list[Label], n_rows: Array, design: Design | None
) -> Estimates:
    """Each class's estimate of `own`. `n_rows` counts the rows that truly have each class."""
    if isinstance(job, CaseJob) and design is None and classes:
        return _estimate_classes(job.of_cases, own, classes, None)
    jobs = _class_jobs(job, own, classes)
    if design is None or not classes:
        return Estimates(np.array([one.value for one in jobs]))
    ranks_elements = isinstance(job, CaseJob) and not isinstance(job.of_cases.rows, LabelRows)
    found: list[Estimates] = []
    while some := list(islice(jobs, 1 if ranks_elements else _CLASSES_AT_ONCE)):
        found += estimate_pooled(some, whole_bundle(job), design).values()
    # Every resample that has the only row of a class gives it the same value.
    estimates, unknown = _side_by_side(found), (*own.bounds, np.nan)
    for column, fill in zip((estimates.low, estimates.high, estimates.stderr), unknown):
        np.putmask(np.asarray(column), n_rows < 2, fill)
    return estimates


def _class_jobs(job: Job, own: Metric, classes: list[Label]) -> Iterator[Job]:
    task = job.task
    if isinstance(job, BoxJob):
        return (BoxJob(job.key, own, task, job.matches.of_class(label)) for label in classes)
    if isinstance(task, Channels):
        return iter(task.jobs_by_channel(job.key))
    assert isinstance(task, Elements)
    if not isinstance(job, CaseJob):
        return (_MeanOverRows(job.key, own, task, label) for label in classes)
    if isinstance(job.of_cases.rows, LabelRows):
        return (_of_outcomes(job.key, own, task, label) for label in classes)
    return (CaseJob(one, task, job.nesting) for one in _binary_jobs(job.of_cases, own, classes))


class _MeanOverRows(BuiltInJob):
    """The mean of each row's value for one class."""

    def __init__(self, key: str, own: Metric, task: Elements, label: Label) -> None:
        self._own, self._label = own, label
        super().__init__(key, task)

    def _prepare(self) -> None:
        self.plan = self._own._choice.plan({"labels": [self._label]})
        self.rows = self.task.rows(self.key)


def _of_outcomes(key: str, own: Metric, task: Elements, label: Label) -> Job:
    """A job on each row's tp, fp, fn and tn of one class, which a resample only adds up."""
    plan = own._choice.plan({"pos_label": 1} if "pos_label" in options_of(own._record) else None)

    def rebuild(pieces: tuple[Sums, ...]) -> object:
        cells = np.moveaxis(np.asarray(pieces[0].total), 0, -1)
        pairs = PairCounts([0, 1], TRUE_IN_CELLS, PREDICTED_IN_CELLS, cells, pieces[0].unit)
        return plan.reduce(TabledRows(pairs))

    rows = task.rows(key)
    assert isinstance(rows, CaseLabels)
    outcomes = np.array(rows.outcomes_of(label))
    strict = plan._replace(finish=plan.strict or plan.finish)
    return SumJob(key, own, task, (strict, ""), [Sums(outcomes.sum(0), outcomes)], rebuild)


def _estimate_classes(
    job: Job, own: Metric, classes: list[Label], design: Design | None
) -> Estimates:
    """Each class's estimate of `own`, the metric of one class of which the job's is an average."""
    seen = job.task.observations
    if isinstance(job.rows, (LabelRows, MultilabelRows)) and (
        design is None or design.has_plain_rows(job)
    ):
        return _of_counts(job.rows.class_counts().select(classes), own, seen.is_weighted, design)
    everyone = Coded([0], np.zeros(seen.n_rows, np.uint8))
    jobs = _binary_jobs(job, own, classes)
    return _side_by_side(
        [estimate_groups([one], everyone, design)[one].estimates() for one in jobs]
    )


def _binary_jobs(job: Job, own: Metric, classes: list[Label]) -> Iterator[Job]:
    """A job of `own` for each class against the rest, on the given job's rows."""
    seen = job.task.observations
    for is_true, predicted in _against_the_rest(job, classes):
        rows = Observations(
            _marks(is_true), predicted, seen.weights, seen.n_rows, counts=seen.counts
        )
        yield _binary_job(own, rows)


def _side_by_side(found: Sequence[Estimates]) -> Estimates:
    """Single estimates, side by side."""
    low, high, stderr, n_undefined = (
        None if parts[0] is None else np.concatenate(parts)
        for parts in zip(*((one.low, one.high, one.stderr, one.n_undefined) for one in found))
    )
    value = np.concatenate([one.value for one in found])
    methods = [estimate.method for estimate in (one.at(0) for one in found) if estimate.method]
    return Estimates(value, low, high, stderr, n_undefined, methods or None)


def _of_counts(
    counts: ClassCounts, own: Metric, is_weighted: bool, design: Design | None
) -> Estimates:
    """Each class is a group of four rows, one for each outcome, so no loop runs over them."""
    size = len(counts.classes)
    amounts = np.stack(counts.outcomes, -1).ravel().astype(np.float64)
    weights = Weights(amounts, has_zero=not amounts.all(), are_counts=not is_weighted)
    true, predicted = (
        _marks(np.tile(cells, size)) for cells in (TRUE_IN_CELLS, PREDICTED_IN_CELLS)
    )
    groups = Coded(list(range(size)), np.arange(size).repeat(4))
    job = _binary_job(own, Observations(true, predicted, weights, 4 * size))
    return estimate_groups([job], groups, design)[job].estimates()


def _marks(is_marked: Array) -> Argument:
    return CodedArgument(Coded([0, 1], is_marked.astype(np.uint8, copy=False)), "the class")


def _binary_job(own: Metric, seen: Observations) -> Job:
    is_of_labels = own.needs == "label"
    problem = Problem(
        Options(),
        demands_of({own.name: own}),
        "binary",
        "label" if is_of_labels else "score",
        classes=[0, 1],
        scores=ScoreClasses(None, 1),
        rule="given" if is_of_labels else None,
    )
    return compute(OneLabel(problem, seen))[0]


def _against_the_rest(job: Job, classes: list[Label]) -> Iterator[tuple[Array, Argument]]:
    """For each class, which rows have it, and which are predicted to or else its scores."""
    rows, n_rows = job.rows, job.task.observations.n_rows
    if isinstance(rows, LabelRows):
        for code in positions(classes, rows.classes):
            yield rows.true == np.int64(code), _marks(rows.predicted == np.int64(code))
    elif isinstance(rows, MultilabelRows):
        for code in positions(classes, rows.classes):
            tp, fp, fn = (
                np.bincount(row[column == code], minlength=n_rows) for row, column in rows.cells
            )
            yield tp + fn, _marks(tp + fp)
    else:
        assert isinstance(rows, AnyScoreRows)
        if isinstance(ranked := rows.ranked(), BinaryRows):
            positive = job.task.problem.scores_of(job.key).positive
            positive = rows.classes[rows.positive] if isinstance(rows, ClassRows) else positive
            for label in classes:
                if label == positive:
                    yield ranked.is_positive, Argument(ranked.scores.values, "y_pred")
                else:  # the other class ranks the rows in reverse
                    reverse = -as_ranks(ranked.scores.values)
                    yield ranked.is_positive == 0, Argument(reverse, "y_pred")
            return
        members = ranked.truth.members()
        for column in positions(classes, ranked.classes):
            is_true = np.bincount(members[column], minlength=n_rows) * (column >= 0)
            yield is_true, Argument(np.ascontiguousarray(ranked.scores.values[:, column]), "y_pred")
