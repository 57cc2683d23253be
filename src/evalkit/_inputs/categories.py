"""Categorical, text and zoned columns, read through their own library's codes.

Converting such a column to numpy makes a Python object for each row, which costs a hundred times
the metric. Whatever is unusual, such as a null, is left to that conversion and to its errors.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from .._base import blocks
from .._base.typing import Array, Data
from .containers import as_column, in_plain_layout, is_from, to_numpy
from .labels import Coded, encode, renumbered
from .zones import has_zone, zoned_keys

Result = TypeVar("Result")

# The texts in a sample of about this many rows are taken as a first guess at all of them.
_SAMPLED_ROWS = 1 << 12


@dataclass(frozen=True)
class Categorical:
    """A column in which row i is `levels[codes[i]]`. Every level occurs, and none is checked."""

    levels: Array
    codes: Array

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Array) -> "Categorical":
        return _of_used(self.codes[rows], self.levels.take)

    def __array__(self, dtype: None = None, copy: bool | None = None) -> Array:
        return self.levels.take(self.codes)


def as_categorical(data: Data) -> Categorical | None:
    """The column's levels and codes, or None if it has none to offer."""
    if type(data) is np.ndarray or type(data) is list:
        return None
    if isinstance(data, Categorical):
        return data
    if is_from(data, "pandas", "Series", "Index", "Categorical"):
        column = _from_pandas(getattr(data, "array", data))
    elif is_from(data, "polars", "Series"):
        column = _from_polars(data)
    elif is_from(data, "pyarrow", "Array", "ChunkedArray"):
        column = _from_arrow(data)
    else:
        return None
    if column is None or isinstance(column.levels[column.codes[0]], (list, tuple, np.ndarray)):
        return None
    return column


def as_label_column(data: Data, name: str) -> Array | Categorical:
    """One value per row, in the form that is quickest to code."""
    return as_categorical(data) or as_column(data, name)


def encode_with(encoder: Callable[[Array], Coded], column: Array | Categorical) -> Coded:
    """What the encoder makes of the column's values, from its levels alone if it has them."""
    if isinstance(column, Categorical):
        try:
            classes, table = encoder(column.levels)
            return Coded(classes, renumbered(column.codes, table, len(classes)))
        except ValueError:
            pass  # the rows will raise the same error, and name the first at fault
    return encoder(np.asarray(column))


def encode_column(column: Array | Categorical, name: str, *, fractions: bool = False) -> Coded:
    """Check and code labels."""
    return encode_with(lambda values: encode(values, name, fractions=fractions), column)


def _of_used(codes: Array, levels_at: Callable[[Array], Data]) -> Categorical:
    """Only the levels that occur are converted, as a batch may use few of a million."""
    used, codes = encode(codes.view(f"u{codes.itemsize}"), "codes")
    return Categorical(_as_levels(levels_at(np.array(used, np.intp))), codes)


def _as_levels(column: Data) -> Array:
    """Numpy would drop the zone of any times but those of pandas."""
    dtype = column.dtype if is_from(column, "polars", "Series") else getattr(column, "type", None)
    return zoned_keys(column) if has_zone(dtype) else to_numpy(column, "categories")


def _in_shares(work: Callable[[slice], Result], n_rows: int) -> list[Result]:
    """One run of rows for each thread, since every run pays for finding the levels anew."""
    n_shares = 1 if n_rows <= blocks.SIZE else blocks.thread_limit()
    return blocks.map_items(work, blocks.slices(n_rows, -(-n_rows // n_shares)), n_rows)


def _from_pandas(values: Data) -> Categorical | None:
    if is_from(values, "pandas", "Categorical"):
        if not len(values) or values.codes.min() < 0:
            return None
        return _of_used(values.codes, values.categories.take)
    if is_from(values, "pandas.arrays", "ArrowExtensionArray"):
        column = values.__arrow_array__()
        # pandas has its own way of converting any other type of value.
        if _is_text(own := getattr(column.type, "value_type", column.type)) or has_zone(own):
            return _from_arrow(column)
    return None


def _is_text(arrow_type: Data) -> bool:
    return str(arrow_type) in ("string", "large_string", "string_view")


def _from_arrow(column: Data) -> Categorical | None:
    pyarrow = sys.modules["pyarrow"]
    is_coded = pyarrow.types.is_dictionary(column.type)
    if (
        not (is_coded or _is_text(column.type) or has_zone(column.type))
        or column.null_count
        or not len(column)
    ):
        return None
    parts = [column]
    if not is_coded:
        parts = _in_shares(lambda rows: column[rows].dictionary_encode(), len(column))
    chunks = [chunk for part in parts for chunk in getattr(part, "chunks", [part]) if len(chunk)]
    value_type = chunks[0].type.value_type
    if pyarrow.types.is_nested(value_type) or any(c.dictionary.null_count for c in chunks):
        return None
    whole = chunks[0]
    if len(chunks) > 1:  # the chunks' dictionaries together may outgrow a narrow index
        joint = pyarrow.large_string() if _is_text(value_type) else value_type
        wide = pyarrow.dictionary(pyarrow.int32(), joint)
        whole = pyarrow.chunked_array(chunks).cast(wide).combine_chunks()
    return _of_used(whole.indices.to_numpy(), in_plain_layout(whole.dictionary).take)


def _from_polars(column: Data) -> Categorical | None:
    polars, dtype = sys.modules["polars"], column.dtype
    if dtype not in (polars.Enum, polars.Categorical, polars.String) and not has_zone(dtype):
        return None
    if column.null_count() or not len(column):
        return None
    if dtype == polars.String:
        return _from_polars_text(column)
    codes = column.to_physical().to_numpy()
    if dtype == polars.Enum:
        return _of_used(codes, dtype.categories.gather)
    # A Categorical's codes belong to a list shared with other columns, so levels come from rows.
    used, codes = encode(codes, "codes")
    return Categorical(_as_levels(column.gather(_a_row_of_each(codes, len(used)))), codes)


def _a_row_of_each(codes: Array, n_levels: int) -> Array:
    rows = np.full(n_levels, -1)
    for block in blocks.slices(len(codes), blocks.SIZE):
        rows[codes[block]] = np.arange(block.start, block.stop)
        if n_levels <= block.stop and rows.min() >= 0:
            break
    return rows


def _from_polars_text(column: Data) -> Categorical:
    """Through an Enum, since a cast to Categorical would add to the caller's shared categories."""
    polars = sys.modules["polars"]

    def codes_among(levels: Data, texts: Data) -> Array:
        """A text that is no level gets the code after the last."""
        enum = polars.Enum(levels)

        def of_rows(rows: slice) -> Array:
            physical = texts[rows].cast(enum, strict=False).to_physical().cast(polars.UInt32)
            codes: Array = physical.fill_null(len(levels)).to_numpy()
            return codes

        return np.concatenate(_in_shares(of_rows, len(texts)))

    sample = column.gather_every(max(len(column) // _SAMPLED_ROWS, 1))
    levels = sample.unique()
    if len(levels) > len(sample) // 8 and len(sample) < len(column):
        levels = column.gather_every(min(len(column) // _SAMPLED_ROWS, 16)).unique()
    codes = codes_among(levels, column)
    if len(missed := np.flatnonzero(codes == len(levels))):
        rest = column.gather(missed)
        others = rest.unique()
        codes[missed] += codes_among(others, rest)
        levels = polars.concat([levels, others])
    return Categorical(np.asarray(levels), codes)
