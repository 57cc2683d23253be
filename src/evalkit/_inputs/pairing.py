"""Arguments pair by position. This warns where their own names show them to be out of step."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from .._typing import Data
from .._warnings import warn_ambiguous
from .containers import column_names, is_from, is_sparse

# An argument's name, and the argument as the caller gave it.
Named = tuple[str, Data]
# What messages call the truth and the prediction, unless a function has other names for them.
NAMES = ("y_true", "y_pred")

_WITHOUT_NAMES = (np.ndarray, list, type(None))


def check_row_keys(arguments: Sequence[Named], *, are_queries: bool = False) -> None:
    """Warn where an index or a dict holds the keys of the first that has any, in another order.

    The key of a query is its identity, so for queries any other keys are out of step too.
    """
    keyed = [
        (name, keys)
        for name, data in arguments
        if type(data) not in _WITHOUT_NAMES and (keys := _row_keys(data)) is not None
    ]
    for other, other_keys in keyed[1:]:
        first, keys = keyed[0]
        if len(keys) != len(other_keys) or _are_equal(keys, other_keys):
            continue
        if _are_reordered(keys, other_keys):
            difference = "the same keys in another order"
        elif are_queries and not (_counts_rows(keys) or _counts_rows(other_keys)):
            difference = "different keys"
        else:
            continue
        warn_ambiguous(
            f"The index of {first} and of {other} hold {difference}, and values are paired by "
            f"position. To pair them by key, reindex {other} by the keys of {first}; to keep "
            "positions, use .to_numpy()."
        )


def check_in_step(beside: Sequence[Named], added: Named, *, are_queries: bool = False) -> None:
    """Compare the row keys of one more argument with those of some that are already compared."""
    if type(added[1]) not in _WITHOUT_NAMES:
        keyed = [argument for argument in beside if _row_keys(argument[1]) is not None]
        check_row_keys([*keyed[:1], added], are_queries=are_queries)


def warn_if_columns_differ(first: Named, other: Named) -> None:
    """Warn where two tables name the same columns in different orders."""
    if type(first[1]) in _WITHOUT_NAMES or type(other[1]) in _WITHOUT_NAMES:
        return
    warn_if_names_differ(first[0], column_names(first[1]), other[0], column_names(other[1]))


def check_models_in_step(models: Sequence[Named], *, are_queries: bool = False) -> None:
    """Compare several models' predictions with each other, since the truth may have no names."""
    by_position = [model for model in models if not isinstance(model[1], Mapping)]
    check_row_keys(by_position, are_queries=are_queries)
    for other in by_position[1:]:
        warn_if_columns_differ(by_position[0], other)


def warn_if_names_differ(
    first: str, names: Sequence[Hashable] | None, other: str, others: Sequence[Hashable] | None
) -> None:
    """Warn where two lists of column names differ only in their order, comparing them as text."""
    if names and others and is_reordering(list(map(str, names)), list(map(str, others))):
        warn_ambiguous(
            f"The columns of {first} and of {other} hold the same keys in another order, and "
            f"values are paired by position. To pair them by name, select the columns of {other} "
            f"in the order of {first}; to keep positions, use .to_numpy()."
        )


def is_reordering(first: Sequence[Hashable], second: Sequence[Hashable]) -> bool:
    """Whether two lists hold the same names in different orders."""
    return len(first) == len(second) and first != second and set(first) == set(second)


def _row_keys(data: Data) -> Data:
    """A pandas index, a list of a dict's keys, or None."""
    if is_from(data, "pandas", "Series", "DataFrame"):
        return data.index
    if is_from(data, "xarray", "DataArray"):
        return data.indexes.get(data.dims[0]) if data.dims else None
    return list(data) if isinstance(data, Mapping) and not is_sparse(data) else None


def _are_equal(first: Data, second: Data) -> bool:
    if isinstance(first, list) or isinstance(second, list):
        return list(first) == list(second)
    return bool(first.equals(second))


def _are_reordered(first: Data, second: Data) -> bool:
    if isinstance(first, list) or isinstance(second, list):
        return set(first) == set(second)
    if first.nlevels != second.nlevels:
        return False
    return bool(first.isin(second).all() and second.isin(first).all())


def _counts_rows(keys: Data) -> bool:
    """Whether the keys are 0, 1, 2 and so on, as those of an index that nobody set."""
    return all(key == row for row, key in enumerate(keys))
