"""The task of rows that are already graded."""

import math
from collections.abc import Sequence

from .._base.caching import cached_property
from .._core.finish import OF_ALL_ROWS, UNIT, Bounds, Statistic
from .._core.row_means import TermRows
from .._inputs.answers import Answers, are_binary, as_answers
from .._inputs.questions import question_ids
from .._registry import Metric
from .jobs import BuiltInJob, Job
from .tasks import Task


class Graded(Task):
    """Each metric gives a question one number, of which it is the mean."""

    def rows(self, key: str) -> TermRows:
        plan = self.problem.metrics[key]._plan
        assert plan is not None
        assert plan.of_questions is not None
        return TermRows(plan.of_questions(self.answers), self.observations.weights)

    @cached_property
    def answers(self) -> Answers:
        """The checked grades."""
        seen = self.observations
        ids = question_ids(seen.given[1][1]) if seen.given else None
        answers = as_answers(seen.predicted.given, seen.predicted.name, ids, seen.queries)
        if self.problem.is_of_batch:  # no job looks at its mean
            answers.check_finite()
            answers.are_complete = seen.queries is None
        return answers


class GradedJob(BuiltInJob):
    """A mean of grades. What scale they are on is looked at only for an interval."""

    task: Graded
    rows: TermRows

    def _compute(self) -> float:
        value = super()._compute()
        if not math.isfinite(self.summary.total):
            self.task.answers.check_finite()
        return value

    @cached_property
    def scale(self) -> Bounds:
        """The bounds of a grade: as declared, or those of passes and failures, or infinite."""
        low, high = (self.plan.negated() if self.plan.is_negated else self.plan).bounds
        return UNIT if high == -low == math.inf and self.task.answers.are_binary else (low, high)

    @property
    def bounds(self) -> Bounds:
        low, high = self.scale
        return (0.0 - high, 0.0 - low) if self.plan.is_negated else (low, high)

    @cached_property
    def statistic(self) -> Statistic:
        return OF_ALL_ROWS if self.scale == UNIT and are_binary(self.rows.terms) else "mean"


def metric_of_all(jobs: Sequence[Job]) -> Metric:
    """The metric of some models' jobs, with the bounds 0 and 1 if all only passed or failed."""
    metric = jobs[0].metric
    if any(job.bounds == metric.bounds for job in jobs):
        return metric
    return Metric(metric._choice._replace(options=metric._options | {"bounds": UNIT}), metric.name)
