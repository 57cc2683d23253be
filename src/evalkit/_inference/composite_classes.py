"""Each class of masks or boxes by itself, with intervals that resample the rows."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from .._base.typing import Array, Label
from .._core.counts import PairCounts
from .._core.label_rows import LabelRows, TabledRows
from .._core.sums import Sums
from .._engine.composite import CaseJob, SumJob
from .._engine.detection import BoxJob
from .._engine.elements import Elements
from .._engine.jobs import BuiltInJob, Job
from .._registry import Metric, options_of
from .._results.estimate import Estimates
from .against_the_rest import (
    PREDICTED_IN_CELLS,
    TRUE_IN_CELLS,
    binary_jobs,
    estimate_classes,
    joined,
)
from .bootstrap import whole_bundle
from .design import Design
from .pooled import estimate_pooled

_CLASSES_AT_ONCE = 32  # they share each resample as it is drawn


def estimate_composite_classes(
    job: Job, own: Metric, classes: list[Label], n_rows: Array, design: Design | None
) -> Estimates:
    """Each class's estimate of `own`. `n_rows` counts the rows that truly have each class."""
    if isinstance(job, CaseJob) and design is None:
        return estimate_classes(job.of_cases, own, classes, None)
    jobs = _class_jobs(job, own, classes)
    if design is None or not classes:
        return Estimates(np.array([one.value for one in jobs]))
    ranks_elements = isinstance(job, CaseJob) and not isinstance(job.of_cases.rows, LabelRows)
    found: list[Estimates] = []
    while some := list(islice(jobs, 1 if ranks_elements else _CLASSES_AT_ONCE)):
        found += estimate_pooled(some, whole_bundle(job), design).values()
    value, low, high, stderr, n_undefined, method, _ = joined(found)
    assert low is not None
    assert high is not None
    assert stderr is not None
    # Every resample that has the only row of a class gives it the same value.
    is_alone = n_rows < 2
    low[is_alone], high[is_alone], stderr[is_alone] = *own.bounds, np.nan
    return Estimates(value, low, high, stderr, n_undefined, method)


def _class_jobs(job: Job, own: Metric, classes: list[Label]) -> Iterator[Job]:
    task = job.task
    if isinstance(job, BoxJob):
        return (BoxJob(job.key, own, task, job.matches.of_class(label)) for label in classes)
    assert isinstance(task, Elements)
    if not isinstance(job, CaseJob):
        return (_MeanOverRows(job.key, own, task, label) for label in classes)
    if isinstance(job.of_cases.rows, LabelRows):
        return (_of_outcomes(job.key, own, task, label) for label in classes)
    return (CaseJob(one, task, job.nesting) for one in binary_jobs(job.of_cases, own, classes))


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
    true, predicted = TRUE_IN_CELLS.astype(np.intp), PREDICTED_IN_CELLS.astype(np.intp)

    def rebuild(pieces: tuple[Sums, ...]) -> object:
        cells = np.moveaxis(np.asarray(pieces[0].total), 0, -1)
        return plan.reduce(TabledRows(PairCounts([0, 1], true, predicted, cells, pieces[0].unit)))

    outcomes = np.array(task.row_labels.outcomes_of(label))
    strict = plan._replace(finish=plan.strict or plan.finish)
    return SumJob(key, own, task, (strict, ""), [Sums(outcomes.sum(0), outcomes)], rebuild)
