"""Each class against the rest, as a binary task of its own."""

from collections.abc import Iterator, Sequence

import numpy as np

from .._base.typing import Array, Label
from .._core.counts import ClassCounts
from .._core.label_rows import LabelRows, MultilabelRows
from .._core.ranks import as_ranks
from .._core.score_rows import AnyScoreRows, BinaryRows, ClassRows
from .._engine.classification import OneLabel
from .._engine.computing import compute
from .._engine.jobs import Job
from .._inputs.labels import Coded, positions
from .._inputs.weights import Weights
from .._reading.arguments import Argument, CodedArgument
from .._reading.demands import demands_of
from .._reading.observations import Observations
from .._reading.options import Options
from .._reading.problem import Problem, ScoreClasses
from .._registry import Metric
from .._results.estimate import Estimates
from .design import Design
from .grouped import estimate_groups

# The true and the predicted mark of each outcome, in the order tp, fp, fn, tn.
TRUE_IN_CELLS, PREDICTED_IN_CELLS = np.array([[1, 0, 1, 0], [1, 1, 0, 0]], np.uint8)


def estimate_classes(
    job: Job, own: Metric, classes: list[Label], design: Design | None
) -> Estimates:
    """Each class's estimate of `own`, the metric of one class of which the job's is an average."""
    seen = job.task.observations
    if isinstance(job.rows, (LabelRows, MultilabelRows)) and (
        design is None or design.has_plain_rows(job)
    ):
        return _of_counts(job.rows.class_counts().select(classes), own, seen.is_weighted, design)
    everyone = Coded([0], np.zeros(seen.n_rows, np.uint8))
    jobs = binary_jobs(job, own, classes)
    return joined([estimate_groups([one], everyone, design)[one].estimates() for one in jobs])


def binary_jobs(job: Job, own: Metric, classes: list[Label]) -> Iterator[Job]:
    """A job of `own` for each class against the rest, on the given job's rows."""
    seen = job.task.observations
    for is_true, predicted in _against_the_rest(job, classes):
        yield _binary_job(
            own,
            Observations(_marks(is_true), predicted, seen.weights, seen.n_rows, counts=seen.counts),
        )


def joined(found: Sequence[Estimates]) -> Estimates:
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
            positive = _positive_of(job, rows)
            for label in classes:
                if label == positive:
                    yield ranked.is_positive, Argument(ranked.scores.values, "y_pred")
                else:  # the other class ranks the rows in reverse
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
