"""Several models' predictions for the same rows, and a metric of any weighted mean of them."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeAlias

import numpy as np

from ..._base import blocks
from ..._base.typing import Array
from ..._core.finish import UNIT, Plan
from ..._core.parts.summaries import CheckedRows
from ..._core.score_rows import BinaryRows
from ..._core.scores import Scores
from ..._core.sums import Sums, sum_values
from ..._engine.composite import CompositeTask
from ..._engine.computing import compute, task_of
from ..._engine.jobs import Job
from ..._inputs.labels import Coded
from ..._inputs.masks import MaskRows
from ..._inputs.numbers import checked_range
from ..._inputs.weights import PER_ROW, check_length
from ..._reading.arguments import Argument
from ..._reading.observations import Observations
from ..predictions import ALONE, Predictions

# One array with the models on its first axis, or for masks, which are too large to copy, a list of
# each model's own. Masks that came one by one are the objects of a vector.
Stacked: TypeAlias = Array | list[Array]
# Gives a number for each of several sets of weights.
Scorer: TypeAlias = Callable[[list[Array]], list[float]]


def stack_rows(named: dict[str, Array]) -> Array:
    """Finite numbers of one shape."""
    _check_shapes(named, "the same columns")
    for name, values in named.items():
        checked_range(values, name)
    return np.array(list(named.values()), np.float64)


def stack_masks(named: dict[str, MaskRows], noun: str) -> list[Array]:
    """Masks or sequences, of which each has one shape in all the models."""
    arrays = {name: own for name, own in named.items() if isinstance(own, np.ndarray)}
    if len(arrays) == len(named):
        _check_shapes(arrays, "the same shape")
        return list(arrays.values())
    arrays = {name: as_objects(own) for name, own in named.items()}
    _check_shapes(arrays, "the same shape")
    for at in range(len(next(iter(arrays.values())))):
        rows = {f"{noun} {at} of {name}": own[at] for name, own in arrays.items()}
        _check_shapes(rows, "the same shape")
    return list(arrays.values())


def _check_shapes(named: dict[str, Array], wanted: str) -> None:
    first_name, first = next(iter(named.items()))
    for name, values in named.items():
        check_length(first_name, len(first), name, len(values))
        if values.shape != first.shape:
            raise ValueError(
                f"{first_name} has shape {first.shape} but {name} has shape {values.shape}; give "
                f"every model {wanted}."
            )


def as_objects(rows: Iterable[Array]) -> Array:
    """A vector of arrays, whose rows can be taken like those of any other."""
    return np.fromiter(rows, object)


def weighted_mean(
    stacked: Stacked, weights: Array, rows: Array | None = None, *, are_probabilities: bool
) -> Array:
    """The mean over the models, of all the rows or of some. No probability rounds to above 1."""
    used = weights.nonzero()[0]
    first, is_dense = stacked[used[0]], 4 * len(used) > len(weights)

    def fill(part: Array, at: int | slice | Array) -> Array:
        # Both add the models in order, which einsum would not for picked rows or a single number.
        if is_dense and isinstance(stacked, np.ndarray) and rows is None and part.size > 1:
            np.einsum("i,i...->...", weights, stacked[:, at], out=part)
        else:
            np.multiply(first[at], weights.item(used[0]), out=part, dtype=part.dtype)
            for model in used[1:]:
                part += np.multiply(stacked[model][at], weights.item(model), dtype=part.dtype)
        is_above = are_probabilities and part.size and part.item(part.argmax()) > 1
        return np.minimum(part, 1, out=part) if is_above else part

    if first.dtype == object:
        places = range(len(first)) if rows is None else rows.tolist()
        return as_objects(fill(_room(first[at].shape, first[at]), at) for at in places)
    mixed = _room(first.shape if rows is None else (len(rows), *first.shape[1:]), first)
    cost = 4 * mixed.size // len(mixed)
    blocks.map_blocks(lambda b: fill(mixed[b], b if rows is None else rows[b]), len(mixed), cost)
    return mixed


def _room(shape: tuple[int, ...], like: Array) -> Array:
    return np.empty(shape, np.promote_types(like.dtype, np.float32))


class Mixture:
    """`given` has the truth and one model, whose reading holds for every mean of `stacked`.

    Masks stay whole, and `rows` then has the positions of those that `given` is about.
    """

    def __init__(self, given: Predictions, stacked: Stacked, rows: Array | None = None) -> None:
        self._given, self.stacked, self._rows = given, stacked, rows
        self.task = given.models[ALONE].tasks[0]
        ((self.key, self.metric),) = self.task.problem.metrics.items()

    @property
    def size(self) -> int:
        """How many numbers one model predicts."""
        first = self.stacked[0]
        return sum(row.size for row in first) if first.dtype == object else first.size

    def take(self, rows: Array) -> "Mixture":
        """Some of the rows of a whole mixture."""
        if isinstance(self.stacked, list):
            return Mixture(self._given.take(rows), self.stacked, rows)
        return Mixture(self._given.take(rows), self.stacked.take(rows, 1))

    def mix(self, weights: Array, rows: Array | None = None) -> Array:
        """The weighted mean, of all the rows or of some rows of a whole mixture."""
        are_probabilities = self.task.problem.prediction == "proba"
        rows = self._rows if rows is None else rows
        return weighted_mean(self.stacked, weights, rows, are_probabilities=are_probabilities)

    def job(self, weights: Array) -> Job:
        """The metric of a weighted mean."""
        return self.job_for(self.mix(weights))

    def job_for(self, predicted: Array, rows: Array | None = None) -> Job:
        """The metric of other predictions, for all the rows or for some, in order."""
        given = self._given
        if rows is not None and not np.array_equal(rows, np.arange(len(self.stacked[0]))):
            given = given.take(rows)
        return compute(given.read_like(predicted, given.models[ALONE].tasks[0]))[0]

    def scorer(self) -> Scorer:
        """The values of `job` for a search, with what its jobs would share settled once."""
        if self.metric._plan is None or isinstance(self.task, CompositeTask):
            return lambda points: [self.job(weights).value for weights in points]
        job = self.job_for(first := self.stacked[0])
        plan, known, is_proba = job.plan, job.rows, self.task.problem.prediction == "proba"
        assert plan is not None
        if self.task.observations.queries is not None and isinstance(job.summary, Sums):
            return partial(self._of_queries, plan)

        def rows_of(mixed: Array) -> CheckedRows:
            if type(known) is not BinaryRows or (old := known.scores).values is not first:
                return self._given.read_like(mixed, self.task).rows(self.key)
            scores = Scores(mixed, old.name, old.kind, UNIT if is_proba else None)
            return BinaryRows(known.is_positive, scores, known.weights)

        return lambda points: [plan.run(rows_of(self.mix(weights))) for weights in points]

    def _of_queries(self, plan: Plan, points: list[Array]) -> list[float]:
        """A mean over queries. Many blends are ranked as one table, each with its own queries."""
        seen, values = self.task.observations, []
        assert seen.queries is not None
        for some in blocks.slices(len(points), max(1, blocks.SIZE // (4 * self.size))):
            n_queries = (count := len(points[some])) * seen.n_rows
            codes = np.add.outer(np.arange(0, n_queries, seen.n_rows), seen.queries.codes)
            table = Observations(
                Argument(np.tile(seen.true.numbers, count), "y_true"),
                Argument(np.concatenate(list(map(self.mix, points[some]))), "y_pred"),
                PER_ROW,
                n_queries,
                queries=Coded(seen.queries.classes * count, codes.ravel()),
            )
            terms = plan.reduce(task_of(self.task.problem, table).rows(self.key)).total
            sums = sum_values(terms.reshape(*terms.shape[:-1], count, -1), seen.weights)
            values += np.ravel(plan.bounded(plan.finish(sums))).tolist()
        return values
