"""Masks or sequences, paired row by row, and read in blocks without a copy of the whole."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from .._base import blocks
from .._base.caching import cached_property
from .._base.messages import AmbiguousInputError, joined, say
from .._base.typing import Array, Data
from .containers import in_numpys_types, is_from, is_plain_array, is_tensor, to_numpy
from .ragged import entries_of
from .weights import check_length

# One array of rows, or a list of arrays that may differ in shape.
MaskRows: TypeAlias = Array | list[Array]
Shape: TypeAlias = tuple[int, ...]

# A block of scores must repay the work that each of very many classes costs.
_FEWEST_ELEMENTS = 64
_SPAN_OF_VIEWS = 4  # blocks


class Cases(NamedTuple):
    """The cases of consecutive rows, laid end to end. `lengths` has their number in each row.

    `predicted` may have a column for each class. Where equal elements have been merged, `counts`
    tells how many each case stands for.
    """

    lengths: Array
    true: Array
    predicted: Array
    counts: Array | None = None

    @property
    def n_elements(self) -> int:
        """How many elements they stand for."""
        return len(self.true) if self.counts is None else int(self.counts.sum())

    @property
    def sizes(self) -> Array:
        """How many elements each row's cases stand for."""
        if self.counts is None:
            return self.lengths
        ends: Array = np.append(0, self.counts.cumsum())[self.lengths.cumsum()]
        return np.diff(ends, prepend=0)

    def of_rows(self, rows: Array) -> "Cases":
        """The cases of the rows at these positions, in that order."""
        at = entries_of(self.lengths, rows)
        counts = None if self.counts is None else self.counts[at]
        return Cases(self.lengths[rows], self.true[at], self.predicted[at], counts)

    def take(self, kept: Array) -> "Cases":
        """The cases at some ascending positions, in as many rows."""
        lengths = np.diff(kept.searchsorted(self.lengths.cumsum()), prepend=0)
        counts = None if self.counts is None else self.counts[kept]
        return Cases(lengths, self.true[kept], self.predicted[kept], counts)


class Block(NamedTuple):
    """Cases from the row `first` on. That row may have begun in the block before."""

    first: int
    cases: Cases

    def row_numbers(self) -> Array:
        lengths = self.cases.lengths
        if len(lengths) == 1:
            return np.broadcast_to(self.first, lengths.item())
        return np.arange(self.first, self.first + len(lengths)).repeat(lengths)


def join_blocks(blocks: Iterable[Block]) -> Block:
    """A copy of the cases of blocks that follow one another."""
    blocks = list(blocks)
    first, last = blocks[0].first, blocks[-1]
    lengths = np.zeros(last.first + len(last.cases.lengths) - first, np.int64)
    for block in blocks:
        lengths[block.first - first :][: len(block.cases.lengths)] += block.cases.lengths
    parts = [block.cases for block in blocks if len(block.cases.true)] or [last.cases]
    true = concatenated([part.true for part in parts])
    predicted = concatenated([part.predicted for part in parts])
    counts = None
    if any(part.counts is not None for part in parts):
        counts = np.concatenate(
            [np.ones(len(p.true), np.int64) if p.counts is None else p.counts for p in parts]
        )
    return Block(first, Cases(lengths, true, predicted, counts))


def concatenated(arrays: list[Array]) -> Array:
    """Numbers stay numbers beside text, where numpy would spell them."""
    has_text = any(array.dtype.kind not in "biuf" for array in arrays)
    return np.concatenate(arrays, dtype=object if has_text else None)


def _end_to_end(arrays: list[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else concatenated(arrays)


class ExtraAxes(NamedTuple):
    """The axis that each side has beyond those of the elements: of classes, or a single channel.

    Axes are numbered as in one array of all the rows, so a row's own first axis is 1.
    """

    true_axis: int | None = None
    predicted_axis: int | None = None


class Span(NamedTuple):
    """Some whole rows, or the part of one row that `within` picks."""

    rows: slice
    within: tuple[int | slice, ...] = ()


class Masks:
    """The true and the predicted masks or sequences. `noun` is what messages call a row.

    `width` is the number of classes that are scored, or 0 for one value an element. With `shift`,
    `true` lacks each sequence's first place and `predicted` its last.
    """

    def __init__(
        self,
        y_true: Data,
        y_pred: Data,
        class_axis: int | None,
        noun: str,
        *,
        shift: bool | None = None,
    ) -> None:
        self.noun = noun
        true, predicted = _as_rows(y_true, "y_true", noun), _as_rows(y_pred, "y_pred", noun)
        if isinstance(predicted, np.ndarray) and _has_classes_first(true, predicted, class_axis):
            predicted, class_axis = np.moveaxis(predicted, 0, 1), 1
        elif class_axis == 0:  # a list has no axis of rows to mean
            class_axis = 1
        check_length("y_true", len(true), "y_pred", len(predicted))
        self.true, self.predicted, self.n_rows = true, predicted, len(true)
        shapes = _distinct_shapes(true, predicted)
        self._layout, self.width, self.n_axes = ExtraAxes(), 0, 0
        if shapes:
            self._layout = _find_layout(shapes, class_axis, noun)
            true_shape, predicted_shape = next(iter(shapes))
            width = _width_of(predicted_shape, self._layout)
            self.width = width if width > 1 else 0
            self.n_axes = len(true_shape) - (self._layout.true_axis is not None)
        self.unshifted_true = true
        if shift and shapes:
            if self.n_axes != 1:
                raise ValueError(
                    f"shift needs one axis of places, but each {noun} of y_true has {self.n_axes}; "
                    f"reshape both sides to one {noun} a row."
                )
            self.true = _at_places(true, self._layout.true_axis, slice(1, None))
            self.predicted = _at_places(predicted, self._layout.predicted_axis, slice(-1))

    @property
    def are_alike(self) -> bool:
        """Whether both sides have one shape, in which every axis is that of the elements."""
        return self._layout == ExtraAxes()

    @property
    def has_true_channels(self) -> bool:
        """Whether the truth has the axis of classes too."""
        true_axis, predicted_axis = self._layout
        if not self.width or true_axis is None or true_axis != predicted_axis:
            return False
        return bool(next(row for row in self.true if row.size).shape[true_axis - 1] > 1)

    @cached_property
    def is_one_hot(self) -> bool:
        """Whether every element is in just one of the true channels."""
        return all(are_one_hot(true, -1).all() for true, _ in self.parts())

    def parts(self) -> Iterator[tuple[Array, Array]]:
        """Views of some true and predicted elements at a time, with their channels last."""
        for span in self.spans(_SPAN_OF_VIEWS * blocks.SIZE):
            within: tuple[int | slice, ...] = (slice(None), *span.within)
            yield from ((t[within], p[within]) for t, p in self._views(span.rows) if t.size)

    def channels(self) -> list["Masks"]:
        """Views of each channel of both sides, as masks of their own."""
        before = (slice(None),) * ((self._layout.true_axis or 1) - 1)

        def of(rows: MaskRows, channel: int) -> MaskRows:
            within: tuple[int | slice, ...] = (*before, channel)
            if isinstance(rows, np.ndarray):
                of_all: tuple[int | slice, ...] = (slice(None), *within)
                taken: Array = rows[of_all]
                return taken if taken.ndim > 1 else taken[:, None]
            return [np.atleast_1d(row[within]) if row.size else row for row in rows]

        sides = ((of(self.true, at), of(self.predicted, at)) for at in range(self.width))
        return [Masks(true, predicted, None, self.noun) for true, predicted in sides]

    @property
    def has_integers(self) -> bool:
        """Whether both sides are of integer or boolean types."""
        return _kinds(self.true) | _kinds(self.predicted) <= set("biu")

    @property
    def has_text(self) -> bool:
        """Whether the truth is of a type that may hold text."""
        return not _kinds(self.true) <= set("biuf")

    @property
    def predicts_floats(self) -> bool:
        return "f" in _kinds(self.predicted)

    @property
    def size(self) -> int:
        """How many values are predicted in all."""
        rows = self.predicted
        return rows.size if isinstance(rows, np.ndarray) else sum(row.size for row in rows)

    def spans(self, n_values: int) -> Iterator[Span]:
        """All the elements in order, in parts with about this many predicted values."""
        width = max(self.width, 1)
        most = max(n_values // width, min(_FEWEST_ELEMENTS, n_values))
        rows = self.predicted
        sizes = (
            np.full(len(rows), rows[0].size)
            if isinstance(rows, np.ndarray)
            else np.array([row.size for row in rows])
        ) // width
        ends, start = sizes.cumsum(), 0
        while start < len(sizes):
            stop = max(
                int(ends.searchsorted(ends[start] - sizes[start] + most, "right")), start + 1
            )
            if sizes[start] > most:
                shape = self._views(slice(start, stop))[0][0].shape[1:-1]
                yield from (Span(slice(start, stop), part) for part in parts_of(shape, most))
            else:
                yield Span(slice(start, stop))
            start = stop

    def block(self, span: Span) -> Block:
        """The elements of a span in their own dtypes. They may be the caller's memory.

        Scores of classes are dear to copy, so each element has only its position for `scores_at`.
        """
        part: tuple[int | slice, ...] = (slice(None), *span.within)
        lengths: list[int] = []
        true, predicted = [], []
        for stack, of_stack in self._views(span.rows):
            if not stack.size:
                lengths += [0] * len(stack)
                continue
            true.append(stack[part].reshape(-1, stack.shape[-1]))
            if not self.width:
                predicted.append(of_stack[part].reshape(-1))
            lengths += [len(true[-1]) // len(stack)] * len(stack)
        if not true:
            return Block(span.rows.start, Cases(np.array(lengths), *np.zeros((2, 0), np.uint8)))
        marks = _end_to_end(true)
        values = np.arange(len(marks)) if self.width else _end_to_end(predicted)
        block = Block(span.rows.start, Cases(np.array(lengths), marks[:, 0], values))
        return block if marks.shape[1] == 1 else self._from_one_hot(block, marks)

    def scores_at(self, span: Span, positions: Array) -> Array:
        """The scores of a span's elements at some ascending positions."""
        part: tuple[int | slice, ...] = (slice(None), *span.within)
        stacks = [predicted[part] for true, predicted in self._views(span.rows) if true.size]
        if not stacks:
            return np.zeros(0, np.uint8)
        # Shifted sequences have gaps between them, so laying them end to end would be a copy too.
        if len(stacks) == self.n_axes == 1 and len(positions) * self.width < stacks[0].size:
            return stacks[0][np.unravel_index(positions, stacks[0].shape[:-1])]
        scores = _end_to_end([stack.reshape(-1, self.width) for stack in stacks])
        return scores if len(positions) == len(scores) else scores[positions]

    def _views(self, rows: slice) -> list[tuple[Array, Array]]:
        """Stacks of true and predicted rows, whose last axis has each element's values."""
        true, predicted = self.true[rows], self.predicted[rows]
        stacks: Sequence[tuple[Array, Array]]
        if isinstance(true, np.ndarray) and isinstance(predicted, np.ndarray):
            stacks = [(true, predicted)]
        else:
            stacks = [(own[None], theirs[None]) for own, theirs in zip(true, predicted)]
        true_axis, predicted_axis = self._layout
        return [(_axis_last(t, true_axis), _axis_last(p, predicted_axis)) for t, p in stacks]

    def _from_one_hot(self, block: Block, marks: Array) -> Block:
        if not self.is_one_hot and not (is_one_hot := are_one_hot(marks, 1)).all():
            raise ValueError(
                f"y_true has the shape of y_pred, but {self.noun} "
                f"{block.row_numbers()[is_one_hot.argmin()]} is not one-hot along class_axis; pass "
                "a label for each element, or if classes overlap, evaluate each by itself."
            )
        return Block(block.first, block.cases._replace(true=marks.argmax(1)))


def _at_places(rows: MaskRows, extra_axis: int | None, places: slice) -> MaskRows:
    """Views of some places of each sequence."""
    within = (slice(None), places) if extra_axis == 1 else (places,)
    if isinstance(rows, np.ndarray):
        return rows[:, *within]
    return [row[within] if row.size else row for row in rows]


def _find_layout(
    shapes: Mapping[tuple[Shape, Shape], int], declared: int | None, noun: str
) -> ExtraAxes:
    """The one layout that fits every pair of shapes, each of which maps to its first row."""
    fitting: list[ExtraAxes] | None = None
    first = next(iter(shapes))
    for (true, predicted), row in shapes.items():
        own = _layouts(true, predicted, declared)
        fitting = [
            layout
            for layout in (own if fitting is None else fitting)
            if layout in own and _width_of(predicted, layout) == _width_of(first[1], layout)
        ]
        if not fitting:
            found = f"{noun} {row} has shape {true} in y_true but {predicted} in y_pred"
            if own:
                raise ValueError(
                    f"The {found}, unlike the {first[0]} and {first[1]} of {noun} {shapes[first]}; "
                    f"give every {noun} the same classes on the same axis."
                )
            where = (
                ""
                if declared is None
                else f" at class_axis={declared}, where 0 is that of the {noun}s"
            )
            raise ValueError(
                f"The {found}; give both one shape, apart from any axis of classes{where}."
            )
    assert fitting is not None
    if len(fitting) > 1 and _width_of(first[1], fitting[0]) > 1:
        options = (say("{class_axis}", class_axis=own.predicted_axis) for own in fitting)
        raise AmbiguousInputError(
            f"The {noun} {shapes[first]} has shape {first[0]} in y_true and {first[1]} in y_pred, "
            "so the classes could lie on more than one axis; pass " + joined(options, " or ") + "."
        )
    return fitting[0]


def _width_of(predicted: Shape, layout: ExtraAxes) -> int:
    """The number of values that are predicted for each element."""
    return 1 if layout.predicted_axis is None else predicted[layout.predicted_axis - 1]


def _layouts(true: Shape, predicted: Shape, declared: int | None) -> list[ExtraAxes]:
    axes = range(1, len(predicted) + 1)
    if declared is not None:
        axes = axes[declared - 1 :][:1] if declared > 0 else axes[::-1][-declared - 1 :][:1]
    elif true == predicted:
        return [ExtraAxes()]
    channels = [axis for axis, size in enumerate(true, 1) if size == 1]
    found = [ExtraAxes(None, axis) for axis in axes if _without(predicted, axis) == true]
    if declared is None:
        found += [ExtraAxes(axis, None) for axis in channels if _without(true, axis) == predicted]
    for axis in axes:
        # Beside a declared axis, the truth may be one-hot along it.
        own = [axis] if true == predicted or axis in channels else channels
        found += [
            ExtraAxes(channel, axis)
            for channel in own
            if _without(true, channel) == _without(predicted, axis)
        ][:1]
    return found


def _without(shape: Shape, axis: int) -> Shape:
    return shape[: axis - 1] + shape[axis:]


def are_one_hot(marks: Array, axis: int) -> Array:
    """Mark the elements that have a single 1 along an axis, and otherwise 0."""
    are_so: Array = ((marks == 1).sum(axis) == 1) & ((marks != 0).sum(axis) == 1)
    return are_so


def _kinds(rows: MaskRows) -> set[str]:
    arrays = [rows] if isinstance(rows, np.ndarray) else rows
    return {array.dtype.kind for array in arrays if array.size}


def _axis_last(stack: Array, axis: int | None) -> Array:
    if axis is None or not stack.size:
        return stack[..., None]
    return stack if axis == stack.ndim - 1 else np.moveaxis(stack, axis, -1)


def parts_of(shape: Shape, most: int) -> Iterator[tuple[int | slice, ...]]:
    """Indices that cut an array into runs of at most so many elements."""
    inner = math.prod(shape[1:])
    if inner <= most:
        yield from ((part,) for part in blocks.slices(shape[0], most // inner))
    else:
        yield from ((at, *part) for at in range(shape[0]) for part in parts_of(shape[1:], most))


def _has_classes_first(true: MaskRows, predicted: Array, class_axis: int | None) -> bool:
    if class_axis is not None:
        return class_axis in (0, -predicted.ndim)
    return len(predicted) != len(true) and predicted.shape[1:] == (len(true), *true[0].shape)


def _distinct_shapes(true: MaskRows, predicted: MaskRows) -> dict[tuple[Shape, Shape], int]:
    """Each pair with its first row. A row that is empty on both sides fits any layout."""
    are_alike = isinstance(true, np.ndarray) and isinstance(predicted, np.ndarray)
    shapes: dict[tuple[Shape, Shape], int] = {}
    for row, (own, theirs) in enumerate(zip(true[:1] if are_alike else true, predicted)):
        if own.size or theirs.size:
            shapes.setdefault((own.shape, theirs.shape), row)
    return shapes


def _as_rows(data: Data, name: str, noun: str) -> MaskRows:
    whole = data if isinstance(data, (list, tuple)) else to_numpy(data, name)
    if not len(whole):
        raise ValueError(f"{name} is empty; a metric needs at least one {noun}.")
    if isinstance(whole, np.ndarray) and whole.ndim > 1:
        return whole
    return [_as_row(row, f"{noun} {number} of {name}", noun) for number, row in enumerate(whole)]


def _as_row(row: Data, name: str, noun: str) -> Array:
    if (
        isinstance(row, (str, bytes))
        or not (hasattr(row, "__len__") or hasattr(row, "__array_interface__"))
        or getattr(row, "ndim", 1) == 0
    ):
        shown = row.item() if isinstance(row, np.generic) else row
        raise ValueError(
            f"The {name} is {shown!r:.40}, where a whole {noun} belongs; put a single {noun} in a "
            "list. With one label a row, leave out task= and shift=, and for IoU and Dice ask for "
            "jaccard and f1."
        )
    if is_from(row, "PIL.Image", "Image") and len(row.getbands()) > 1:
        raise ValueError(
            f"The {name} is a picture in {row.mode}, whose colours are no labels; map each colour "
            "to its class, or convert a grey one with .convert('L')."
        )
    if not isinstance(row, (list, tuple)):
        array = row if is_plain_array(row) else to_numpy(row, f"The {name}")
        is_nested = (
            array.dtype == object and array.size and isinstance(array.flat[0], (list, np.ndarray))
        )
        return _as_row(array.tolist(), name, noun) if is_nested else array
    if row and is_tensor(row[0]):
        row = [item.tolist() for item in row]
    if row and isinstance(row[0], str):
        return np.fromiter(row, object, len(row))
    try:
        array = in_numpys_types(np.asarray(row))
    except ValueError:
        raise ValueError(f"The {name} has parts of different lengths; make it one array.") from None
    return np.array(row, object) if array.dtype.kind in "US" else array
