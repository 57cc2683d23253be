"""Turn any supported container into a numpy array without losing or inventing a value.

The libraries are looked up in `sys.modules`, never imported: an object of theirs can exist only
if the caller has imported them.
"""

import importlib
import sys
from collections.abc import Hashable, Iterator, Mapping, Sequence, Set
from contextlib import suppress

import numpy as np

from .._base.messages import Advice, Place, say
from .._base.typing import Array, Data, Label
from .errors import ArgumentError

# float64 holds every integer up to this one.
EXACT_INTEGERS = 2**53
# `dtype.isbuiltin` of what a library adds to numpy, as ml_dtypes does JAX's bfloat16.
_ADDED_TYPE = 2


def is_from(data: Data, module: str, *classes: str) -> bool:
    """Whether `data` is an instance of one of a library's classes."""
    if (library := sys.modules.get(module)) is not None:
        for name in classes:
            if isinstance(data, getattr(library, name, ())):
                return True
    return False


def is_sparse(data: Data) -> bool:
    return type(data) is not np.ndarray and is_from(data, "scipy.sparse", "sparray", "spmatrix")


def is_plain_vector(data: Data) -> bool:
    """Whether it is a vector of numbers that needs no conversion."""
    if type(data) is not np.ndarray or data.ndim != 1 or not data.size:
        return False
    dtype = data.dtype
    return dtype.kind in "biuf" and dtype.itemsize <= 8 and dtype.isbuiltin != _ADDED_TYPE


def is_plain_array(data: Data) -> bool:
    """Whether it is an array of one of numpy's own types."""
    return type(data) is np.ndarray and data.dtype.isbuiltin != _ADDED_TYPE


def is_tensor(data: Data) -> bool:
    """Whether it is torch's or JAX's, a list of which numpy cannot always convert."""
    return is_from(data, "torch", "Tensor") or is_from(data, "jax", "Array")


def arrow_column(data: Data) -> Data:
    """The Arrow array that a column is, or that pandas keeps it in. None for anything else."""
    if is_from(data, "pyarrow", "Array", "ChunkedArray"):
        return data
    if is_from(getattr(data, "dtype", None), "pandas", "ArrowDtype"):
        return (data.array if hasattr(data, "array") else data).__arrow_array__()
    return None


def in_plain_layout(data: Data) -> Data:
    """A column or table without Arrow's views and runs, which most of its own functions refuse."""
    if is_from(data, "pyarrow", "Table", "RecordBatch"):
        if all(own == _plain_type(own) for own in data.schema.types):
            return data
        return data.from_arrays(list(map(in_plain_layout, data.columns)), data.column_names)
    if is_from(data, "pandas", "DataFrame"):
        for at, dtype in enumerate(data.dtypes):
            if (own := getattr(dtype, "pyarrow_dtype", None)) and own != _plain_type(own):
                data = data.copy(deep=False)
                data.isetitem(at, in_plain_layout(data.iloc[:, at]).array)
        return data
    if (column := arrow_column(data)) is None or (plain := _plain_type(column.type)) == column.type:
        return data
    if sys.modules["pyarrow"].types.is_run_end_encoded(column.type):
        column = importlib.import_module("pyarrow.compute").run_end_decode(column)
    if is_from(data, "pyarrow", "Array", "ChunkedArray"):
        return column.cast(plain)
    pandas = sys.modules["pandas"]
    values = pandas.arrays.ArrowExtensionArray(column.cast(plain))
    return pandas.Series(values, data.index, name=data.name) if hasattr(data, "iloc") else values


def _plain_type(own: Data) -> Data:
    pyarrow = sys.modules["pyarrow"]
    if isinstance(own, pyarrow.RunEndEncodedType):
        return _plain_type(own.value_type)
    if isinstance(own, pyarrow.DictionaryType):
        return pyarrow.dictionary(own.index_type, _plain_type(own.value_type), own.ordered)
    if isinstance(own, pyarrow.StructType):
        return pyarrow.struct([field.with_type(_plain_type(field.type)) for field in own])
    if type(own) in (pyarrow.ListType, pyarrow.LargeListType, pyarrow.FixedSizeListType):
        items = _plain_type(own.value_type)
        return own if items == own.value_type else pyarrow.large_list(items)
    views = {"string_view": pyarrow.large_string(), "binary_view": pyarrow.large_binary()}
    return views.get(str(own), own)


def to_numpy(data: Data, name: str) -> Array:
    """The container's own conversion. Missing entries come out as NaN, None or pandas.NA."""
    if is_from(data, "pandas", "Series") and isinstance(data.dtype, np.dtype):
        data = data.to_numpy()  # the commonest, and quicker than numpy's search for a way in
    elif is_from(data, "torch", "Tensor"):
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
    elif (column := arrow_column(data)) is not None and _is_whole_decimal(column.type):
        with suppress(ValueError):  # beyond 64 bits
            data = data if column.null_count else column.cast("int64")
    elif is_from(data, "polars", "Series") and _has_wide_integers(data.dtype):
        data = _of_wide_integers(data)
    elif is_from(data, "polars", "DataFrame") and any(map(_has_wide_integers, set(data.dtypes))):
        data = np.column_stack([_objects(column.to_list()) for column in data.get_columns()])
    elif is_sparse(data):
        raise ArgumentError(f"{name} is sparse, which this metric cannot take; use .toarray().")
    elif isinstance(data, (str, bytes, Mapping, Set, Iterator)):
        raise _not_array_like(data, name)
    try:
        array = np.asarray(data)
    except NotImplementedError:  # to look for Arrow's views first would slow every other table
        array = np.asarray(in_plain_layout(data))
    if array.ndim == 0:
        raise _not_array_like(data, name)
    return in_numpys_types(array)


def in_numpys_types(array: Array) -> Array:
    """Numbers of a type that numpy lacks, such as bfloat16, in one that holds them all."""
    if array.dtype.isbuiltin != _ADDED_TYPE:
        return array
    wider = (own for own in (np.int8, np.float32, np.float64) if np.can_cast(array.dtype, own))
    widened: Array = array.astype(next(wider, object))
    return widened


def _has_wide_integers(dtype: Data) -> bool:
    """Whether a type of polars holds integers of 128 bits, which numpy lacks."""
    return "Int128" in str(dtype) or _is_whole_decimal(dtype)


def _is_whole_decimal(dtype: Data) -> bool:
    """Databases write their integers so."""
    return getattr(dtype, "scale", None) == 0


def _of_wide_integers(column: Data) -> Data:
    if column.dtype.is_numeric():
        narrow = column.cast(sys.modules["polars"].Int64, strict=False)
        if not narrow.null_count():
            return narrow
    return _objects(column.to_list())


def as_array(data: Data, name: str) -> Array:
    """A non-empty array of one or two dimensions."""
    if is_plain_array(data) and data.ndim:
        array: Array = data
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
    if (column := arrow_column(data)) is not None and getattr(column.type, "ordered", False):
        whole = column.combine_chunks() if hasattr(column, "chunks") else column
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
        remedy = "a verb takes it after the truth, as in evaluate(y, run); elsewhere pass its .oof"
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
    if items and is_tensor(items[0]):
        items = [item.tolist() if hasattr(item, "tolist") else item for item in items]
    try:
        array = in_numpys_types(np.asarray(items))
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
