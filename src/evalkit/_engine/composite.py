"""What the tasks with composite rows have in common, and their jobs.

Such a job has no rows or summary that a closed form could read, so its intervals always resample.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._base.typing import Array, Label, Numbers
from .._core.finish import Plan, TypedPlan
from .._core.parts.bundles import Bundle, Draw, Partition, Width, as_one_group
from .._core.sums import Sums
from .._inputs.labels import Coded, distinct
from .._inputs.ragged import owners, places
from .._inputs.weights import UNWEIGHTED
from .._registry import Metric
from .jobs import Job, finish_parts
from .tasks import Task


class _CaseBundle(Bundle):
    """`positions` has the place of each case's row in the flattened bundle of the rows."""

    positions: Array

    @property
    def is_every_row(self) -> bool:
        """Never, though padding may give it as many entries."""
        return False


class Nesting(NamedTuple):
    """How many cases each row holds, and how many elements each case stands for."""

    lengths: Array
    counts: Array | None

    def draws(self, draw: Draw, width: Width) -> Iterator[tuple[Array, Draw]]:
        """The groups that have cases, some at a time that have about as many."""
        key = id(self.lengths), width
        for number, bundle in enumerate(
            draw.bundle.once(key, lambda: self._bundles(draw.bundle, width))
        ):
            yield bundle.groups, draw.once((key, number), partial(_of_cases, draw, bundle))

    def _bundles(self, of_rows: Bundle, width: Width) -> list[_CaseBundle]:
        rows = of_rows.index.ravel()
        lengths = self.lengths[rows] * (of_rows.counts.ravel() > 0)
        position = owners(lengths)
        starts = of_rows.whole.once(
            (id(self.lengths), "starts"), lambda: self.lengths.cumsum() - self.lengths
        )
        case = starts[rows][position] + places(lengths)
        n_groups, longest = of_rows.index.shape
        groups = Partition(len(case), UNWEIGHTED, Coded([*range(n_groups)], position // longest))
        # It keeps what is worked out once for all the cases.
        whole = of_rows.whole.once((id(self.lengths), "cases"), lambda: Partition(0, UNWEIGHTED))
        bundles = []
        for members in groups.split(width, 1):
            lines = groups.bundle(members)
            index = case[lines.index]
            counts = lines.counts if self.counts is None else lines.counts * self.counts[index]
            bundle = _CaseBundle(whole, members, index, counts)
            bundle.positions = position[lines.index]
            if of_rows.weights is not None:
                bundle.weights = of_rows.weights.take(bundle.positions)
                bundle.unit = np.take(of_rows.unit, members)
            bundles.append(bundle)
        return bundles


def _of_cases(draw: Draw, bundle: _CaseBundle) -> Draw:
    times = draw.counts.reshape(len(draw.counts), -1).take(bundle.positions, 1)
    return Draw(bundle, times * bundle.counts)


class CompositeTask(Task):
    """Each row holds many cases."""

    def jobs(self, keys: list[str]) -> list[Job]:
        """The metrics with these keys, computed."""
        raise NotImplementedError

    @property
    def notes(self) -> tuple[str, ...]:
        """The lines for a report's heading that count what may be a mix-up."""
        return ()

    def check_resampling(self) -> None:
        """Refuse intervals and tests where it is in doubt what a row is."""

    def has_values_by_class(self, metric: Metric) -> bool:
        """Whether the `classes` are those of this metric."""
        return True

    def classes(self) -> list[Label]:
        """The classes, in the order of `labels` or else sorted."""
        raise NotImplementedError

    def rows_by_class(self) -> tuple[Array, Coded]:
        """Each distinct pair of a row and one of the `classes` that it truly has."""
        raise NotImplementedError


def pairs_of(rows: Array, classes: Coded) -> tuple[Array, Coded]:
    """The distinct pairs among the rows and the classes of some cases."""
    size = max(len(classes.classes), 1)
    rows, codes = np.divmod(distinct(rows * size + classes.codes), size)
    return rows, Coded(classes.classes, codes)


def _without_traits(plan: Plan) -> Plan:
    """The plan without its traits, which would take the cases for independent rows."""
    return TypedPlan(plan.reduce, plan.finish, plan.bounds, plan.strict, target=plan.target)


class CaseJob(Job):
    """A job on the cases, whose parts follow those of the rows that hold them."""

    bias_factor = 1.0

    def __init__(self, of_cases: Job, task: Task, nesting: Nesting) -> None:
        self.of_cases, self.task, self.nesting = of_cases, task, nesting
        self.plan = of_cases.plan and _without_traits(of_cases.plan)
        self.key, self.metric, self.note = of_cases.key, of_cases.metric, of_cases.note
        self.value, self.warnings = of_cases.value, of_cases.warnings

    @property
    def width(self) -> Width:
        return self.of_cases.width.of_many(float(self.nesting.lengths.mean()))

    @property
    def remark(self) -> str:
        return self.of_cases.remark

    def is_partial(self, summary: Any) -> Numbers:
        """The marks that `on_parts` gave."""
        return False if summary is None else np.asarray(summary)

    def on_parts(self, draw: Draw, strict: bool = True) -> tuple[Array, Array | None]:
        """The values on the cases of each part. A group without any case has none.

        Of a single draw, the summary marks the groups whose mean lacks a class.
        """
        values = np.full(draw.weight.shape, math.nan)
        is_partial = np.zeros(draw.weight.size, np.bool_) if len(values) == 1 else None
        for groups, of_cases in self.nesting.draws(draw, self.of_cases.width):
            values[:, groups], summary = self.of_cases.on_parts(of_cases, strict)
            if is_partial is not None:
                is_partial[groups] = np.ravel(self.of_cases.is_partial(summary))
        self.failure = self.of_cases.failure
        return values, is_partial


class SummarisingJob(Job):
    """A job whose summary of all the rows is just that of one more part."""

    plan: Plan

    def __init__(self, key: str, metric: Metric, task: Task, plan: Plan, note: str = "") -> None:
        self.task, self.plan, self.note = task, _without_traits(plan), note
        super().__init__(key, metric)

    def _summarise(self, draw: Draw) -> tuple[Any, Array]:
        """The parts' summary, and the weight of their cases."""
        raise NotImplementedError

    def _compute(self) -> float:
        seen = self.task.observations
        every_row = as_one_group(seen.n_rows, seen.weights).observed()
        values, _ = self.on_parts(every_row, strict=False)
        return float(values.item())

    def on_parts(self, draw: Draw, strict: bool = True) -> tuple[Array, None]:
        """All the parts in one pass of the metric's plan."""
        with np.errstate(all="ignore"):
            summary, weight = self._summarise(draw)
        return finish_parts(self.plan, summary, weight, strict), None


class SumJob(SummarisingJob):
    """A metric of sums over the cases, which are known for each row."""

    def __init__(
        self,
        key: str,
        metric: Metric,
        task: Task,
        plan: tuple[Plan, str],
        pieces: Sequence[Sums],
        rebuild: Callable[[tuple[Sums, ...]], Any],
    ) -> None:
        self._pieces, self._rebuild = pieces, rebuild
        super().__init__(key, metric, task, *plan)

    @property
    def width(self) -> Width:
        size = max(np.size(piece.total) // np.size(piece.weight) for piece in self._pieces)
        return Width(size, size)

    def _summarise(self, draw: Draw) -> tuple[Any, Array]:
        bundle = draw.bundle

        def total(of_rows: Numbers) -> Array:
            return draw.total(np.expand_dims(bundle.gather(np.asarray(of_rows), -1), -3))

        pieces = tuple(
            Sums(total(own.weight), total(own.total), bundle.unit) for own in self._pieces
        )
        return self._rebuild(pieces), np.asarray(pieces[0].weight)
