"""Each class against the rest, as a binary task of its own, and the confusion matrix."""

from collections.abc import Iterator, Sequence

import numpy as np

from .._core.arithmetic import ignoring_underflow
from .._core.counts import MOST_TABULATED_CLASSES, ClassCounts
from .._core.label_rows import LabelRows, MultilabelRows
from .._core.ranks import as_ranks
from .._core.score_rows import AnyScoreRows, BinaryRows, ClassRows, IndicatorRows
from .._engine.classification import OneLabel
from .._engine.jobs import Job
from .._engine.run import compute
from .._inputs.errors import listing
from .._inputs.labels import Coded, encode, positions
from .._inputs.weights import UNWEIGHTED, Weights
from .._problem.arguments import Argument, CodedArgument
from .._problem.demands import demands_of
from .._problem.observations import Observations
from .._problem.options import Options
from .._problem.problem import Problem, ScoreClasses
from .._registry import Metric, metric, options_of
from .._results.confusion_cells import ConfusionCells
from .._results.estimate import Estimates
from .._results.group_table import GroupTable
from .._typing import Array, Label
from .._warnings import UndefinedMetricWarning, held_back, warn_undefined
from .design import Design
from .grouped import estimate_groups
from .reporting import ByClass, Measured

_OF_SEVERAL_CLASSES = ("average", "labels", "pos_label", "multi_class")
_TRUE_IN_CELLS, _PREDICTED_IN_CELLS = np.array([[1, 0, 1, 0], [1, 1, 0, 0]], np.uint8)


def of_one_class(found: Metric) -> Metric | None:
    """The metric that is averaged over the classes, if it is such an average."""
    record, options = found._record, found._options
    if record.plan is None or record.is_ranking or options.get("average") == "samples":
        return None
    if record.of_one_class is None and "average" not in options_of(record):
        return None
    kept = {key: value for key, value in options.items() if key not in _OF_SEVERAL_CLASSES}
    return metric(found._choice.prefix + (record.of_one_class or record.name), **kept)


def require_class_metric(metrics: dict[str, Metric]) -> None:
    """Refuse `per_class` where no metric has a value for one class."""
    if metrics and not any(map(of_one_class, metrics.values())):
        raise ValueError(
            "per_class needs a metric that has a value for each class, unlike "
            f"{listing([*metrics])}; leave it out, or for a classifier add one such as "
            "'precision', 'recall', 'f1' or 'auc'."
        )


@ignoring_underflow
def by_class(
    jobs: Sequence[Job], measured: dict[str, Measured], design: Design | None, *, per_class: bool
) -> ByClass | None:
    """The confusion matrix, if it costs nothing or `per_class` asks, and then the classes too."""
    labelled = next((job for job in jobs if isinstance(job.rows, LabelRows)), None)
    if not per_class:
        rows = labelled and labelled.rows
        if (
            not (labelled and isinstance(rows, LabelRows))
            or len(rows.classes) > MOST_TABULATED_CLASSES
        ):
            return None
        return ByClass(None, _confusion(labelled, _classes_of([labelled])))
    require_class_metric({job.key: job.metric for job in jobs})
    metrics = {job: own for job in jobs if (own := of_one_class(job.metric)) is not None}
    labelled = labelled or next((j for j in jobs if isinstance(j.rows, MultilabelRows)), None)
    classes = _classes_of([*metrics, *filter(None, [labelled])])
    with held_back():
        estimates = {job.key: _estimates(job, own, classes, design) for job, own in metrics.items()}
    for job, own in metrics.items():
        if design is not None and (at := _place_of_headline(job, own, classes)) is not None:
            # Other resamples would give the same number a second, slightly different interval.
            estimates[job.key] = estimates[job.key].replaced(at, measured[job.key].entry.estimate)
        lacking = [c for c, value in zip(classes, estimates[job.key].value) if value != value]
        if lacking and UndefinedMetricWarning not in job.warnings.values():
            warn_undefined(f"{job.key} is undefined, and NaN, for the classes {listing(lacking)}.")
    table = GroupTable(["class"], classes, _support(next(iter(metrics)), classes), estimates, {})
    return ByClass(table, None if labelled is None else _confusion(labelled, classes))


def _place_of_headline(job: Job, own: Metric, classes: list[Label]) -> int | None:
    """The position of the class whose value is the job's own, as the positive one's can be."""
    problem, found = job.task.problem, job.metric
    is_same = found._record is own._record and found._options == own._options
    if is_same and problem.task == "binary" and problem.pos_label in classes:
        return classes.index(problem.pos_label)
    return None


def _classes_of(jobs: Sequence[Job]) -> list[Label]:
    """In the order of `labels`, or else sorted. They include those that are only declared."""
    problem = jobs[0].task.problem
    listed, seen = problem.options.listed_classes or [], set(problem.classes or ())
    for job in jobs:
        seen.update(getattr(job.rows, "classes", ()))
    if problem.has_one_label:
        seen.update(problem.scores.columns or ())
        seen.discard(problem.options.ignore_label)
    elif listed:  # there `labels` selects
        return listed
    return [*listed, *sorted(seen.difference(listed))]


def _support(job: Job, classes: list[Label]) -> Array:
    """The number of rows that truly have each class."""
    seen, truth = job.task.observations, job.task.true_classes()
    if truth is not None:
        return np.append(seen.count_by(truth.codes, len(truth.classes)), 0)[
            positions(classes, truth.classes)
        ]
    assert isinstance(job.rows, (MultilabelRows, IndicatorRows))
    rows = job.rows.reweighted(UNWEIGHTED)
    if isinstance(rows, MultilabelRows):
        return np.asarray(rows.class_counts().select(classes).outcomes.support())
    return np.array([len(members) for members in rows.truth.members()])[
        positions(classes, rows.classes)
    ]


def _confusion(job: Job, classes: list[Label]) -> ConfusionCells:
    rows, size = job.rows, len(classes)
    assert isinstance(rows, (LabelRows, MultilabelRows))
    if isinstance(rows, MultilabelRows):
        tp, fp, fn, tn = rows.class_counts().select(classes).outcomes
        shape, cells, weights = (
            (size, 2, 2),
            np.arange(4 * size),
            np.stack([tn, fp, fn, tp], -1).ravel(),
        )
        return ConfusionCells(shape, cells, _as_given(weights, job))
    if len(rows.classes) == 2 and rows.no_class is None:  # their metrics count no pairs
        true, predicted = _TRUE_IN_CELLS, _PREDICTED_IN_CELLS
        weights = np.array(rows.class_counts().outcomes)[:, 1]
    else:
        _, true, predicted, weights, *_ = rows.pair_counts()
    place = np.array(positions(rows.classes, classes))
    is_kept = place[predicted] >= 0  # the ignored label is no class
    cells, weights = (place[true] * size + place[predicted])[is_kept], weights[is_kept]
    if len(rows.classes) > MOST_TABULATED_CLASSES and len(cells):  # there is a cell for each row
        occupied, codes = encode(cells, "cells")
        cells, weights = np.array(occupied), np.bincount(codes, weights)
    return ConfusionCells((size, size), cells, _as_given(weights, job))


def _as_given(weights: Array, job: Job) -> Array:
    seen = job.task.observations
    return weights * float(seen.weights.unit) if seen.is_weighted else weights.astype(np.int64)


def _estimates(job: Job, own: Metric, classes: list[Label], design: Design | None) -> Estimates:
    seen = job.task.observations
    if isinstance(job.rows, (LabelRows, MultilabelRows)) and (
        design is None or design.has_plain_rows(job)
    ):
        return _of_counts(job.rows.class_counts().select(classes), own, seen.is_weighted, design)
    everyone, found = Coded([0], np.zeros(seen.n_rows, np.uint8)), []
    for is_true, predicted in _against_the_rest(job, classes):
        observations = Observations(
            _marks(is_true), predicted, seen.weights, seen.n_rows, counts=seen.counts
        )
        found.append(_in_groups(own, observations, everyone, design))
    columns = [
        None if parts[0] is None else np.concatenate(parts) for parts in list(zip(*found))[:5]
    ]
    methods = [estimate.method for estimate in (one.at(0) for one in found) if estimate.method]
    return Estimates(
        np.asarray(columns[0]), columns[1], columns[2], columns[3], columns[4], methods or None
    )


def _of_counts(
    counts: ClassCounts, own: Metric, is_weighted: bool, design: Design | None
) -> Estimates:
    """Each class is a group of four rows, one for each outcome, so no loop runs over them."""
    size = len(counts.classes)
    amounts = np.stack(counts.outcomes, -1).ravel().astype(np.float64)
    weights = Weights(amounts, has_zero=not amounts.all(), are_counts=not is_weighted)
    true, predicted = (
        _marks(np.tile(cells, size)) for cells in (_TRUE_IN_CELLS, _PREDICTED_IN_CELLS)
    )
    groups = Coded(list(range(size)), np.arange(size).repeat(4))
    return _in_groups(own, Observations(true, predicted, weights, 4 * size), groups, design)


def _marks(is_marked: Array) -> Argument:
    return CodedArgument(Coded([0, 1], is_marked.astype(np.uint8, copy=False)), "the class")


def _in_groups(own: Metric, seen: Observations, groups: Coded, design: Design | None) -> Estimates:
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
    (job,) = compute(OneLabel(problem, seen))
    return estimate_groups([job], groups, design)[job].estimates()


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
            positive = _positive_of(job, rows)
            for label in classes:
                if label == positive:
                    yield ranked.is_positive, Argument(ranked.scores.values, "y_pred")
                else:
                    yield (
                        ranked.is_positive == 0,
                        Argument(-as_ranks(ranked.scores.values), "y_pred"),
                    )
            return
        members = ranked.truth.members()
        for column in positions(classes, ranked.classes):
            is_true = np.bincount(members[column], minlength=n_rows) * (column >= 0)
            yield is_true, Argument(np.ascontiguousarray(ranked.scores.values[:, column]), "y_pred")


def _positive_of(job: Job, rows: AnyScoreRows) -> Label | None:
    problem = job.task.problem
    if isinstance(rows, ClassRows):
        return rows.classes[rows.positive]
    return problem.own_scores.get(job.key, problem.scores).positive
