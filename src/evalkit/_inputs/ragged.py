"""Rows of different lengths: label lists, relevant items and ranked lists."""

import array
import functools
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

import numpy as np

from .._base import blocks
from .._base.messages import say
from .._base.typing import Array, Data, Label
from .containers import to_numpy
from .errors import reject
from .labels import Coded, encode
from .packed_items import cut_to, pack

_SPLIT = say(
    "give each row a list, as in [item] or text.split(), or have a metric at K or a verb split the "
    "texts with {item_sep}",
    item_sep=" ",
)


class Ragged(NamedTuple):
    """Rows laid end to end, so that no row is padded."""

    lengths: Array
    items: Array

    def encode(self, name: str) -> Coded:
        """Check and code the items."""
        if not len(self.items):
            return Coded([], np.zeros(0, np.intp))
        return encode(self.items, name, lengths=self.lengths)


def owners(lengths: Array) -> Array:
    """The row that each item belongs to."""
    return np.repeat(np.arange(len(lengths)), lengths)


def places(lengths: Array) -> Array:
    """Each item's position within its row."""
    within: Array = np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)
    return within


def entries_of(lengths: Array, rows: Array) -> Array:
    """The positions of the items of some rows, row after row."""
    at: Array = (lengths.cumsum() - lengths)[rows].repeat(lengths[rows]) + places(lengths[rows])
    return at


def as_matrices(lengths: Array) -> Iterator[tuple[Array, Array]]:
    """The start and the length of each row of two items or more, in sets that fill a matrix.

    A set's lengths are within a factor of two, so one long row pads no short ones.
    """
    starts, octaves = lengths.cumsum() - lengths, np.frexp(np.maximum(lengths - 1, 0))[1]
    for octave in np.bincount(octaves)[1:].nonzero()[0].tolist():
        rows = np.flatnonzero(octaves == octave + 1)
        yield starts[rows, None], lengths[rows, None]


def split_into(lengths: Array, items: Array) -> list[list[Label]]:
    """Items that are laid end to end, as a list for each row."""
    ends, flat = lengths.cumsum().tolist(), items.tolist()
    return [flat[start:end] for start, end in zip([0, *ends], ends)]


def as_rows(data: Data, name: str) -> Array | Sequence[Data]:
    """A matrix, or a list with one collection per row."""
    rows = data if isinstance(data, (list, tuple)) else to_numpy(data, name)
    if not len(rows):
        raise ValueError(f"{name} is empty; a metric needs at least one row.")
    if isinstance(rows, np.ndarray) and rows.ndim != 2:
        listed: list[Data] = rows.tolist()
        return listed
    return rows


def flatten(
    rows: Array | Sequence[Data],
    name: str,
    depth: int | None = None,
    *,
    packs: bool = False,
    types: set[type] | None = None,
) -> Ragged:
    """Lay the rows end to end. With `depth`, they are ranked lists and only that many are kept.

    With `packs`, items that are all text may come as bytes, and no others do. `types` are those of
    the rows, if the caller has them.
    """
    if isinstance(rows, np.ndarray):
        kept = rows[:, :depth]
        items = kept.reshape(-1)
        return Ragged(np.full(len(kept), kept.shape[1]), packed(items) if packs else items)
    types = types or set(map(type, rows))
    _check_row_types(rows, types, name, ranked=depth is not None)
    if not types <= {list, tuple, set, frozenset, dict, np.ndarray}:
        rows = [row if isinstance(row, (Set, Mapping)) else _as_list(row, name) for row in rows]
    if packs and (texts := pack(rows, depth)):
        return Ragged(*texts)
    lengths, listed = cut_to(depth, rows)
    if np.ndarray in types:
        filled = [row for row in listed if len(row)]
        if types == {np.ndarray} and len({(row.dtype, row.ndim) for row in filled}) == 1:
            items = _checked(np.concatenate(filled), name)
            return Ragged(lengths, packed(items) if packs else items)
        listed = (row.tolist() if isinstance(row, np.ndarray) else row for row in filled)
    return Ragged(lengths, as_items(functools.reduce(operator.iadd, listed, [])))


def packed(items: Array) -> Array:
    """Items as bytes if they are all text. Those that were bytes become objects."""
    if items.dtype.kind not in "OUT" or not len(items):
        return items.astype(object) if items.dtype.kind == "S" else items
    texts = pack([items[run].tolist() for run in blocks.slices(len(items), 256)], None)
    return items if texts is None else texts[1]


def _checked(items: Array, name: str) -> Array:
    if items.ndim != 1:
        raise ValueError(f"{name} holds a matrix in each row; pass a flat list of items per row.")
    return items


def _as_list(row: Data, name: str) -> Sequence[Label]:
    return row if isinstance(row, (list, tuple)) else to_numpy(row, name).tolist()


def as_items(items: list[Data]) -> Array:
    """Integers as such, and anything else as objects."""
    # array.array refuses floats and digit strings, which np.fromiter would turn into integers.
    try:
        try:
            unsigned = np.frombuffer(array.array("Q", items), np.uint64)  # the quicker to read
        except OverflowError:
            return np.frombuffer(array.array("q", items), np.int64)
        return unsigned.view(np.int64) if unsigned.max(initial=0) < 2**63 else unsigned
    except (TypeError, OverflowError):
        return np.fromiter(items, object, len(items))


def _check_row_types(
    rows: Array | Sequence[Data], types: set[type], name: str, *, ranked: bool
) -> None:
    def refuse(kinds: set[type], problem: str, remedy: str) -> None:
        if kinds:
            values = np.fromiter(rows, object, len(rows))
            reject(name, values, np.array([type(row) in kinds for row in rows]), problem, remedy)

    refuse({t for t in types if issubclass(t, str)}, "a single value where a list belongs", _SPLIT)
    refuse(
        {t for t in types if issubclass(t, bytes) or not issubclass(t, Iterable)},
        "a single value where a list belongs",
        "give each row a list, as in [item]",
    )
    if ranked:
        refuse(
            {t for t in types if issubclass(t, (Set, Mapping))},
            "a set or dict, which has no ranking,",
            "give each row a list with the best item first, or each a dict of item to a number",
        )
