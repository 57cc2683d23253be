"""Small batches, which are copied and later reduced together, since a reduction is slow to start.

Only a batch that no check could refuse may join the backlog: one of the same form as the last that
went through the checks, with known labels, and with numbers that reach no new side of -1, 0 or 1.
Any other goes through them at once, so they alone decide what is refused, and in which words.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from ..._base.blocks import extremes
from ..._base.typing import Array, Label
from ..._core.scores import RowSums, Scores
from ..._inputs.classes import PADDING
from ..._inputs.containers import is_tensor, to_numpy
from ..._inputs.own_arrays import is_bare
from ..._reading.class_set import ClassSet
from ..._reading.facts import ArgumentFacts
from .batch import Arguments
from .state import State

# A backlog is reduced at any of these. A batch is small up to a quarter of the rows and values.
_MOST_BATCHES, _MOST_ROWS, _MOST_VALUES = 256, 4096, 1 << 18
# Between these, no loss and no sum of weights overflows.
_SMALL, _LARGE = 1e-50, 1e18

# The truth, the prediction, and any weights and ids, by the names of `Arguments`.
_Columns: TypeAlias = dict[str, Array]
_Test: TypeAlias = Callable[[Array], bool]
# For each column: its dtype, the shape of a row, and the test that its values must pass.
_Gate: TypeAlias = dict[str, tuple[object, tuple[int, ...], _Test]]


class Backlog:
    """A state, and the batches that it has yet to take in. The rows of both never change."""

    __slots__ = ("_gate", "_parts", "settings")

    def __init__(
        self,
        state: State,
        gate: _Gate | None = None,
        batches: tuple[_Columns, ...] = (),
        n_rows: int = 0,
    ) -> None:
        self.settings, self._gate, self._parts = state.settings, gate, (state, batches, n_rows)

    def state(self) -> State:
        """With all the batches. Threads that ask at once find equal states, so it takes no lock."""
        state, batches, _ = self._parts
        if batches:
            joined = {name: np.concatenate([own[name] for own in batches]) for name in batches[0]}
            state = state.updated(_as_arguments(joined))
            self._parts = state, (), 0
        return state

    @property
    def n_rows(self) -> int:
        """Less the ignored and the repeated ones, which only a reduction counts."""
        state, _, n_rows = self._parts
        may_ignore = state.n_ignored or self.settings.options.ignore_label is not None
        return self.state().n_rows if may_ignore or state.has_ids else state.n_rows + n_rows

    def updated(self, given: Arguments) -> "Backlog":
        """With one more batch."""
        if (columns := _small_columns(given)) is None:
            return Backlog(self.state().updated(given))
        if self._gate is not None and _admits(self._gate, columns):
            state, batches, n_rows = self._parts
            shape = columns["y_pred"].shape
            n_rows += shape[0]
            if len(batches) == _MOST_BATCHES or not _fits(n_rows, shape):
                state, batches, n_rows = self.state(), (), shape[0]
            copies = {name: column.copy() for name, column in columns.items()}
            return Backlog(state, self._gate, (*batches, copies), n_rows)
        state = self.state().updated(_as_arguments(columns))
        return Backlog(state, _gate_after(columns, state))


def _as_arguments(columns: _Columns) -> Arguments:
    return Arguments._make(map(columns.get, Arguments._fields))


def _fits(n_rows: int, shape: tuple[int, ...]) -> bool:
    return n_rows <= _MOST_ROWS and (len(shape) == 1 or n_rows * shape[1] <= _MOST_VALUES)


def _small_columns(given: Arguments) -> _Columns | None:
    """As arrays, if the batch is a few rows of arrays or tensors, which have no names or keys."""
    if not (given.by is given.clusters is given.query is None):
        return None
    columns: _Columns = {}
    for name, side in zip(given._fields, given):
        if side is None and len(columns) > 1:
            continue
        if not (is_bare(side) or is_tensor(side)):
            return None
        if not 0 < len(shape := side.shape) < 3 or 0 in shape or not _fits(4 * shape[0], shape):
            return None
        columns[name] = side if type(side) is np.ndarray else to_numpy(side, name)
        if shape[0] != len(columns["y_true"]):
            return None
    return columns


def _admits(gate: _Gate, columns: _Columns) -> bool:
    if gate.keys() != columns.keys():
        return False
    for (dtype, shape, test), column in zip(gate.values(), columns.values()):
        if column.shape[1:] != shape or _type_of(column) != dtype or not test(column):
            return False
    return True


def _type_of(column: Array) -> object:
    """Text is of one type, however long."""
    return str if column.dtype.kind == "U" else column.dtype


def _gate_after(columns: _Columns, state: State) -> _Gate | None:
    """The gate for batches like this one, which is the last that the state took in."""
    facts, problem, options = state.facts, state.store_plan.problem, state.settings.options
    if facts is None or facts.prediction is None or facts.one_hot_classes:
        return None
    if options.is_composite or state.store_plan.must_wait or state.settings.is_ranking:
        return None
    # A function of the user's own may refuse anything.
    if any(metric._plan is None for metric in state.settings.metrics.values()):
        return None
    truth, prediction = facts.truth, facts.prediction
    true, predicted = columns["y_true"], columns["y_pred"]
    if prediction.width != _width(predicted) or truth.is_one_hot or truth.is_soft:
        return None
    is_regression = problem is not None and problem.task == "regression"
    if is_regression and truth.width != prediction.width:  # the bounds of intervals may cross
        return None
    ignored, classes = options.ignore_label, truth.classes
    # Beside 100 or a negative label, each batch decides for itself whether -100 is padding.
    if ignored is None and truth.has_ignored and prediction.width and classes:
        ignored = None if classes.lowest < 0 or -PADDING in classes else PADDING
    is_whole = not state.n_ignored and ignored is None
    of_truth = _test_for(true, truth, is_whole, ignored)
    of_prediction = _test_for(predicted, prediction, is_whole)
    if of_truth is None or of_prediction is None:
        return None
    if problem and problem.has_one_label and problem.width and options.input != "logit":
        sums = _row_sums(predicted)
        if sums is None or (prediction.row_sums == "free" and prediction.is_within_unit):
            return None
        of_prediction = partial(_sums_alike, of_prediction, sums)
    for name, kinds in ("sample_weight", "biuf"), ("ids", "iu"):
        if name in columns and columns[name].dtype.kind not in kinds:
            return None
    tests: dict[str, _Test] = {
        "y_true": of_truth,
        "y_pred": of_prediction,
        "sample_weight": partial(_is_within, 0, _LARGE),
        "ids": lambda _: True,  # any integer is one, and only a result compares their rows
    }
    return {name: (_type_of(own), own.shape[1:], tests[name]) for name, own in columns.items()}


def _width(column: Array) -> int:
    width = column.size // len(column)
    return width if width > 1 else 0


def _test_for(
    column: Array, facts: ArgumentFacts, is_whole: bool, ignored: Label | None = None
) -> _Test | None:
    """What a later column must pass. `is_whole` says that the checks saw every row of this one."""
    if column.dtype.kind not in ("biuf" if facts.classes is None else "biufU"):
        return None
    if facts.classes is not None:
        return None if facts.has_fractions else partial(_are_known, facts.classes, ignored)
    if facts.is_indicator:
        return _are_marks if _are_marks(column) else None
    if facts.low <= facts.high:
        # Whole or half numbers may be read otherwise once a fraction comes.
        if facts.is_on_half_steps and column.dtype.kind == "f":
            return None
        low, high = facts.low, facts.high
    elif is_whole:
        low, high = extremes(column)
    else:
        return None
    if low < 0:
        low = -_LARGE if low <= -1 else math.nextafter(-1, 0)
    elif low > 0:
        low = _SMALL
    return partial(_is_within, low, 1 if high <= 1 else _LARGE)


def _are_known(classes: ClassSet, ignored: Label | None, column: Array) -> bool:
    labels = set(column.ravel().tolist())
    labels.discard(ignored)
    return bool(labels) and not classes.lacking(ClassSet(sorted(labels)))


def _are_marks(column: Array) -> bool:
    return bool(np.count_nonzero(column) == np.count_nonzero(column == 1))


def _is_within(least: float, most: float, column: Array) -> bool:
    low, high = extremes(column)
    return least <= low and high <= most and low != PADDING


def _sums_alike(test: _Test, known: RowSums, scores: Array) -> bool:
    return test(scores) and _row_sums(scores) == known


def _row_sums(matrix: Array) -> RowSums | None:
    """None for rows within [0, 1] that do not sum to 1, which metrics refuse or warn of."""
    scores = Scores(matrix, "y_pred", span=extremes(matrix))
    return None if scores.row_sums == "free" and scores.are_probabilities() else scores.row_sums
