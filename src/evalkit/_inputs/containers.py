"""Turn any supported container into a numpy array without losing or inventing a value.

The libraries are looked up in `sys.modules`, never imported: an object of theirs can exist only
if the caller has imported them.
"""

import sys
from collections.abc import Hashable, Iterator, Mapping, Sequence, Set

import numpy as np

from .._base.messages import Advice, Place, say
from .._base.typing import Array, Data, Label
from .errors import ArgumentError

# float64 holds every integer up to this one.
EXACT_INTEGERS = 2**53


def is_from(data: Data, module: str, *classes: str) -> bool:
    """Whether `data` is an instance of one of a library's classes."""
    if (library := sys.modules.get(module)) is not None:
        for name in classes:
            if isinstance(data, getattr(library, name, ())):
                return True
    return False


def is_sparse(data: Data) -> bool:
    """Whether `data` is a scipy sparse matrix or array."""
    return type(data) is not np.ndarray and is_from(data, "scipy.sparse", "sparray", "spmatrix")


def is_plain_vector(data: Data) -> bool:
    """Whether it is a vector of numbers that needs no conversion."""
    if type(data) is not np.ndarray or data.ndim != 1 or not data.size:
        return False
    return data.dtype.kind in "biuf" and data.itemsize <= 8


def to_numpy(data: Data, name: str) -> Array:
    """The container's own conversion. Missing entries come out as NaN, None or pandas.NA."""
    if is_from(data, "torch", "Tensor"):
        data = data.detach().cpu()
        if data.dtype.is_floating_point and data.dtype.itemsize < 4:
            data = data.float()  # numpy has no bfloat16
    elif is_from(data, "numpy.ma", "MaskedArray") and data.mask.any():
        data = np.where(data.mask, np.array(None), data.data.astype(object))
    elif is_from(data, "pyarrow", "Array", "ChunkedArray") and data.null_count:
        data = _objects(data.to_pylist())  # a dictionary array would give its nulls a value
    elif is_from(data, "pyarrow", "Table", "RecordBatch") and any(
        column.null_count for column in data.columns
    ):
        data = np.column_stack([_objects(column.to_pylist()) for column in data.columns])
    elif is_from(data, "polars", "Series") and str(data.dtype).endswith("Int128"):
        data = _objects(data.to_list())  # numpy has no such integers
    elif is_sparse(data):
        raise ArgumentError(f"{name} is sparse, which this metric cannot take; use .toarray().")
    elif isinstance(data, (str, bytes, Mapping, Set, Iterator)):
        raise _not_array_like(data, name)
    array = np.asarray(data)
    if array.ndim == 0:
        raise _not_array_like(data, name)
    return array


def as_array(data: Data, name: str) -> Array:
    """A non-empty array of one or two dimensions."""
    if type(data) is np.ndarray and data.ndim:
        array = data
    elif isinstance(data, (list, tuple)):
        refuse_nested_arrays(data, name)
        array = _from_list(data, name)
    else:
        array = to_numpy(data, name)
    if not array.size:
        raise ValueError(f"{name} is empty; a metric needs at least one row with a value.")
    if array.dtype.kind == "O" and array.ndim == 1 and isinstance(array[0], (list, np.ndarray)):
        array = _from_list(array.tolist(), name)
    if array.ndim > 2:
        raise ValueError(
            f"{name} has shape {array.shape}; reshape it to one row per sample, "
            "with one or two dimensions. For masks or sequences, evaluate with task='segmentation' "
            "or task='tokens'."
        )
    return array


def flatten_column(array: Array) -> Array:
    """An (n, 1) array as (n,), so that it pairs row by row; anything else as it is."""
    return array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array


def as_column(data: Data, name: str) -> Array:
    """A non-empty array with one value per row."""
    array = flatten_column(as_array(data, name))
    if array.ndim != 1:
        raise ValueError(f"{name} has shape {array.shape}; pass one value per row.")
    return array


def ordered_categories(data: Data) -> list[Label] | None:
    """The levels, lowest first, if `data` is an ordered categorical."""
    dtype: Data = getattr(data, "dtype", None)
    if is_from(dtype, "pandas", "CategoricalDtype") and dtype.ordered:
        return list(dtype.categories.tolist())
    if is_from(dtype, "polars", "Enum"):
        return list(dtype.categories.to_list())
    if is_from(data, "pyarrow", "Array", "ChunkedArray") and getattr(data.type, "ordered", False):
        whole = data.combine_chunks() if hasattr(data, "chunks") else data
        return list(whole.dictionary.to_pylist())
    return None


def column_names(data: Data) -> list[Hashable] | None:
    """The names of a table's columns, or None for what is no table."""
    if type(data) is np.ndarray:
        return None
    if is_from(data, "pandas", "DataFrame") or is_from(data, "polars", "DataFrame"):
        return list(data.columns)
    if is_from(data, "pyarrow", "Table", "RecordBatch"):
        return list(data.column_names)
    if is_from(data, "xarray", "DataArray") and data.ndim == 2 and data.dims[1] in data.indexes:
        return list(data.indexes[data.dims[1]])
    return None


def _not_array_like(data: Data, name: str) -> ArgumentError:
    remedy = "pass a list, array or column with one entry per row"
    if is_from(data, "evalkit", "CrossValidation"):
        remedy = "pass it to a verb, such as evaluate, or here pass its predictions, .oof"
    return ArgumentError(
        f"{name} is {'None' if data is None else f'of type {type(data).__name__}'}; {remedy}."
    )


def _objects(items: Sequence[Data]) -> Array:
    return np.fromiter(items, object, len(items))


def refuse_nested_arrays(items: Data, name: str) -> None:
    """Refuse a model's tuple of outputs, and a list of batches of scores, for what they are."""
    if isinstance(items, tuple) and any(getattr(item, "ndim", 0) > 1 for item in items[:2]):
        raise ValueError(
            f"{name} is a tuple of {len(items):,} arrays, as a model's outputs are; pass the one "
            f"with the predictions, such as {name}[0], or if they are batches, concatenate them."
        )
    if isinstance(items, list) and items and getattr(items[0], "ndim", 0) > 1:
        raise ValueError(
            f"{name} is a list of arrays of shape {tuple(items[0].shape)}. If they are batches, "
            "concatenate them, or add each to an Accumulator; for masks or sequences, evaluate "
            "with task='segmentation' or task='tokens'."
        )


def _from_list(items: Sequence[Data], name: str) -> Array:
    if items and isinstance(items[0], str):
        return _objects(items)
    if items and is_from(items[0], "torch", "Tensor"):
        items = [item.tolist() if hasattr(item, "tolist") else item for item in items]
    try:
        array = np.asarray(items)
    except ValueError:
        shapes = [len(item) if hasattr(item, "__len__") else None for item in items]
        row = next((row for row, shape in enumerate(shapes) if shape != shapes[0]), 0)
        raise ValueError(
            say(
                "{} has rows of different lengths, first {}; give every row the same length{}. "
                "Lists of labels suit macro_f1, micro_f1{}.",
                name,
                Place(name, row),
                Advice(", or if they are batches, concatenate them"),
                Advice(", mean_f1 and evaluate", " and mean_f1"),
            )
        ) from None
    # numpy would spell NaN and 1 as text beside a string, and round a 64-bit integer to a float.
    kind = array.dtype.kind
    if kind in "US" or (kind == "f" and array.size and float(abs(array).max()) >= EXACT_INTEGERS):
        return np.array(items, object)
    return array
