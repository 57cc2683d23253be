"""Multilabel input: indicator matrices, dense or sparse, and per-record lists of labels."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set, Sized
from typing import Literal, NamedTuple

import numpy as np

from .._base.blocks import extremes, map_blocks
from .._base.caching import cached_property
from .._base.messages import Advice, AmbiguousInputError, say
from .._base.typing import Array, Data, Label
from .classes import PADDING
from .containers import arrow_column, is_sparse
from .errors import reject
from .labels import distinct, unify
from .numbers import to_numeric
from .pairing import NAMES
from .ragged import as_rows, flatten, owners

Likeness = Literal["either", "indicators", "lists"]

_NOT_INDICATOR = "a value that is not 0 or 1"
_REMEDY = say(
    "a matrix of labels marks each label with 0 or 1. If these are scores, threshold them{}",
    Advice(
        say(
            ", take argmax(axis=1), or use evaluate(); for sequences of tags, evaluate with "
            "{task:tokens}"
        )
    ),
)
_ROWS_TO_TELL = 50
LIKE_TAGS = say(
    "The rows of y_true repeat labels or are padded, and are as long as the predicted ones, unlike "
    "sets. {}; if places do not count, {}{task:multilabel}.",
    Advice(
        say(
            "If they are batches, concatenate them. If they are sequences of tags, evaluate with "
            "{task:tokens}"
        ),
        "If they are sequences of tags, give each tag a row",
    ),
    Advice("pass sets, or ", "pass "),
)


class Indicators:
    """The set cells of a 0/1 matrix, as sorted values of row * n_columns + column."""

    def __init__(self, cells: Array, n_rows: int, n_columns: int) -> None:
        self.cells, self.n_rows, self.n_columns = cells, n_rows, n_columns

    def dense(self, block: slice) -> Array:
        """A block of rows as booleans."""
        start, stop, _ = block.indices(self.n_rows)
        ends = self.cells.searchsorted([start * self.n_columns, stop * self.n_columns])
        marks = np.zeros((stop - start) * self.n_columns, bool)
        marks[self.cells[ends[0] : ends[1]] - start * self.n_columns] = True
        return marks.reshape(-1, self.n_columns)

    def is_one_hot(self) -> bool:
        """Whether every row has exactly one label."""
        if len(self.cells) != self.n_rows:
            return False
        return bool((self.cells // self.n_columns == np.arange(self.n_rows)).all())

    def members(self) -> list[Array]:
        """The rows that are set in each column."""
        rows, columns = np.divmod(self.cells, self.n_columns)
        return _by_column(rows, columns, self.n_columns)

    def columns(self) -> Iterator[Array]:
        """Each column in turn, as zeros and ones."""
        for members in self.members():
            marks = np.zeros(self.n_rows, np.uint8)
            marks[members] = 1
            yield marks


class DenseIndicators(Indicators):
    """A matrix of booleans, which may be the caller's own. Its cells are found on first use."""

    def __init__(self, marks: Array) -> None:
        self.marks, (self.n_rows, self.n_columns) = marks, marks.shape

    @cached_property
    def cells(self) -> Array:  # type: ignore[override]
        return np.flatnonzero(self.marks)

    def dense(self, block: slice) -> Array:
        return self.marks[block].copy()

    def is_one_hot(self) -> bool:
        return np.count_nonzero(self.marks) == self.n_rows and super().is_one_hot()


def _by_column(rows: Array, columns: Array, n_columns: int) -> list[Array]:
    order = columns.astype(np.min_scalar_type(n_columns)).argsort(kind="stable")
    return np.split(rows[order], np.bincount(columns, minlength=n_columns).cumsum()[:-1])


class OneHot(NamedTuple):
    """A column of class codes, readable as the indicator matrix that it stands for."""

    codes: Array
    n_rows: int
    n_columns: int

    def is_one_hot(self) -> bool:
        return True

    def cells(self, block: slice) -> Array:
        """The set cells of a block of rows, counted from the block's start."""
        codes = self.codes[block]
        return np.arange(0, len(codes) * self.n_columns, self.n_columns) + codes

    def dense(self, block: slice) -> Array:
        marks = np.zeros((len(self.codes[block]), self.n_columns), bool)
        marks.put(self.cells(block), True)
        return marks

    def members(self) -> list[Array]:
        return _by_column(np.arange(self.n_rows), self.codes, self.n_columns)

    def columns(self) -> Iterator[Array]:
        return ((self.codes == code).view(np.uint8) for code in range(self.n_columns))


def canonical_csr(matrix: Data, name: str) -> Data:
    """A CSR matrix with sorted, distinct, non-zero entries, leaving the caller's as it is."""
    if matrix.ndim != 2 or not all(matrix.shape):
        raise ValueError(f"{name} is sparse with shape {matrix.shape}; pass rows by columns.")
    csr = matrix.tocsr()
    if not (csr.has_canonical_format and csr.data.all()):
        csr = csr.copy()
        csr.sum_duplicates()
        csr.eliminate_zeros()
    return csr


def as_indicators(matrix: Data, name: str) -> Indicators:
    """Check a sparse matrix or a 2-D array of 0/1, -1/+1 or booleans."""
    if is_sparse(matrix):
        csr = canonical_csr(matrix, name)
        if csr.shape[1] == 1:
            raise TypeError(f"{name} is sparse with one column; pass it as a dense vector.")
        lengths = np.diff(csr.indptr)
        if (bad := csr.data != 1).any():
            reject(name, csr.data, bad, _NOT_INDICATOR, _REMEDY, lengths)
        return Indicators(owners(lengths) * csr.shape[1] + csr.indices, *csr.shape)
    matrix = to_numeric(matrix, name)
    if (found := dense_indicators(matrix)) is None:
        # Where both occur, -1 is the stray one: it marks a label that is unknown.
        unset = -1 if extremes(matrix)[0] == -1 and matrix.all() else 0
        reject(name, matrix, (matrix != 1) & (matrix != unset), _NOT_INDICATOR, _REMEDY)
    return found


def dense_indicators(matrix: Array) -> DenseIndicators | None:
    """A numeric matrix of 0/1 or of -1/+1. None for any other."""
    if matrix.itemsize == 1 and matrix.view(np.uint8).max() <= 1:
        return DenseIndicators(matrix.view(bool))
    marks = np.empty_like(matrix, bool)
    source, target = (matrix.T, marks.T) if marks.flags.f_contiguous else (matrix, marks)

    def mark(block: slice) -> set[int]:
        """Which of 0 and -1 could be what all the other cells hold."""
        values = source[block]
        # Read without a sign, a negative integer is above 1 too.
        unsigned = values.dtype.str.replace("i", "u")
        is_plain = values.dtype.kind != "f" and values.view(unsigned).max() <= 1
        is_set = np.equal(values, 1, out=target[block])
        if is_plain:
            return {0, -1} if is_set.all() else {0}
        n_others = values.size - np.count_nonzero(is_set)
        if n_others == np.count_nonzero(values == 0):
            return {0} if n_others else {0, -1}
        return {-1} if n_others == np.count_nonzero(values == -1) else set()

    return DenseIndicators(marks) if set.intersection(*map_blocks(mark, *source.shape)) else None


def holds_collections(data: Data) -> bool:
    """Whether `data` is a list or column, not a matrix, whose first row is a collection."""
    if type(data) is np.ndarray and data.dtype.kind != "O":
        return False
    if isinstance(data, (list, tuple)):
        first = data[0] if data else None
    elif (column := arrow_column(data)) is not None:
        first = column[0].as_py() if len(column) else None
    elif len(getattr(data, "shape", ())) == 1 and data.shape[0] and not is_sparse(data):
        data = data if isinstance(data, Iterable) else np.asarray(data)
        # To start iterating, a categorical converts all its rows.
        first = next(iter(data.iloc[:1] if hasattr(data, "iloc") else data[:1]))
    else:
        return False
    if isinstance(first, (str, bytes)):
        return False
    return isinstance(first, (Sequence, Set, Mapping)) or bool(getattr(first, "shape", ()))


def are_label_lists(y_true: Data, y_pred: Data, *, labels_given: bool) -> bool:
    """Tell per-record lists of labels from the rows of indicator matrices."""
    if not (holds_collections(y_true) and holds_collections(y_pred)):
        return False
    return reads_as_lists(likeness_of(y_true, y_pred), labels_given=labels_given)


def reads_as_lists(likeness: Likeness, *, labels_given: bool) -> bool:
    """Rows that could be either are indicators, unless `labels` is there to name their values."""
    return likeness == "lists" or (likeness == "either" and labels_given)


def likeness_of(y_true: Data, y_pred: Data) -> Likeness:
    """What two arguments that hold a collection in each row look like.

    Rows of one length that hold only 0 and 1 look like indicators. Where no row repeats a value,
    as no list of labels would, they could be either.
    """
    rows = [*as_rows(y_true, "y_true"), *as_rows(y_pred, "y_pred")]
    if any(isinstance(row, (Set, Mapping)) or not hasattr(row, "__len__") for row in rows):
        return "lists"
    widths = set(map(len, rows))
    if len(widths) > 1 or min(widths) < 2:
        return "lists"
    values = set(flatten(as_rows(y_true, "y_true"), "y_true").encode("y_true").classes)
    if not (values <= {0, 1} or values <= {-1, 1}):
        return "lists"
    items = flatten(as_rows(y_pred, "y_pred"), "y_pred").items
    if items.dtype.kind in "iu" and not set(distinct(items).tolist()) <= {-1, 0, 1}:
        return "lists"
    return "either" if widths == {2} and all(row[0] != row[1] for row in rows) else "indicators"


def are_like_tags(y_true: Data, y_pred: Data) -> bool:
    """Whether a true row repeats a label or is padded, and the first are as long on both sides."""
    true, predicted = (as_rows(*side)[:_ROWS_TO_TELL] for side in zip((y_true, y_pred), NAMES))
    kinds = set(map(type, (*true, *predicted)))
    if any(issubclass(kind, (Set, Mapping, str)) or not issubclass(kind, Sized) for kind in kinds):
        return False
    n_alike = sum(len(own) == len(other) for own, other in zip(true, predicted))
    if n_alike < len(true):  # a tagger may cut a long sequence short
        return 2 * n_alike >= len(true) and _repeat_labels(true) and _repeat_labels(predicted)
    return _repeat_labels(true)


def _repeat_labels(rows: Array | Sequence[Data]) -> bool:
    texts = (list(map(str, row.tolist() if hasattr(row, "tolist") else row)) for row in rows)
    return any(len(set(row)) < len(row) or str(PADDING) in row for row in texts)


def refuse_padded_lists(classes: list[Label]) -> None:
    """Refuse -1 or -100 among the codes in lists of labels, where both sides would share it."""
    texts = [str(label) for label in classes]
    others = [text for text in texts if text not in ("-1", str(PADDING))]
    if (
        len(others) == len(texts)
        or not all(map(str.isdecimal, others))
        or set(others) <= {"0", "1"}
    ):
        return
    raise AmbiguousInputError(
        say(
            "The lists of labels hold {}, which looks like padding. If it is, take it out; if it "
            "is a label, list them all in {labels}.",
            next(text for text in texts if text not in others),
        )
    )


def from_label_lists(y_true: Data, y_pred: Data) -> tuple[list[Label], Indicators, Indicators]:
    """The labels seen, and both arguments as indicators over them."""
    sides = []
    for data, name in zip((y_true, y_pred), NAMES):
        rows = as_rows(data, name)
        if (row := next((i for i, r in enumerate(rows) if isinstance(r, dict)), None)) is not None:
            raise ValueError(f"{name} has a dict at row {row}; pass a list or set of labels.")
        sides.append(flatten(rows, name))
    classes, *codes = unify(sides[0].encode(NAMES[0]), sides[1].encode(NAMES[1]), NAMES)
    width = max(len(classes), 1)
    true, predicted = (
        Indicators(distinct(owners(side.lengths) * width + code), len(side.lengths), width)
        for side, code in zip(sides, codes)
    )
    return classes, true, predicted
