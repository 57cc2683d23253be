"""Rows pair by position. Columns that have names pair by them; rows out of step are refused."""

import sys
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from .._base.messages import Advice, AmbiguousInputError, say
from .._base.typing import Data
from .column_names import in_order_of
from .containers import column_names, is_from, is_sparse
from .lazy import computed

# An argument's name, and the argument as the caller gave it.
Named = tuple[str, Data]
# What messages call the truth and the prediction, unless a function has other names for them.
NAMES = ("y_true", "y_pred")

_WITHOUT_NAMES = (np.ndarray, list, type(None))


def paired(y_true: Data, y_pred: Data, sample_weight: Data) -> tuple[Data, Data, Data]:
    """The arguments of a direct call in memory, with named columns in the truth's order."""
    y_true, y_pred, sample_weight = computed(y_true, y_pred, sample_weight)
    if type(y_true) not in _WITHOUT_NAMES and type(y_pred) not in _WITHOUT_NAMES:
        y_pred = in_order_of(column_names(y_true), y_pred)
    return y_true, y_pred, sample_weight


def check_row_keys(arguments: Sequence[Named], *, are_queries: bool = False) -> None:
    """Refuse an index or a dict that holds the keys of the first that has any, in another order.

    Aligning them would be a guess too: beside a shuffled table, a fresh Series is right by
    position. The key of a query is its identity, so for queries any other keys are out of step.
    """
    keyed = [
        (name, data, keys)
        for name, data in arguments
        if type(data) not in _WITHOUT_NAMES and (keys := row_keys(data)) is not None
    ]
    for other, data, other_keys in keyed[1:]:
        first, _, keys = keyed[0]
        if len(keys) != len(other_keys) or _are_equal(keys, other_keys):
            continue
        if is_reordering(*(list(getattr(own, "names", ())) for own in (keys, other_keys))):
            other_keys = other_keys.reorder_levels(keys.names)
            if _are_equal(keys, other_keys):
                continue
        if not are_queries:
            keys, other_keys = _without_groups(keys, other_keys), _without_groups(other_keys, keys)
            if _are_equal(keys, other_keys):
                continue
        if _are_reordered(keys, other_keys):
            if _is_same_in_order(data, other_keys, keys):
                continue
            difference = "the same keys in another order"
        elif counts_rows(keys) or counts_rows(other_keys):
            continue
        elif are_queries:
            difference = "different keys"
        elif _are_mostly_reordered(keys, other_keys):
            difference = "mostly the same keys, in another order"
        else:
            continue
        raise AmbiguousInputError(
            f"The index of {first} and of {other} hold {difference}, so their rows could pair by "
            f"key or by position. For keys, reindex {other} by those of {first}; for positions, "
            "use .to_numpy()."
        )


def check_in_step(beside: Sequence[Named], added: Named, *, are_queries: bool = False) -> None:
    """Compare the row keys of one more argument with those of some that are already compared."""
    if type(added[1]) not in _WITHOUT_NAMES:
        keyed = [argument for argument in beside if row_keys(argument[1]) is not None]
        check_row_keys([*keyed[:1], added], are_queries=are_queries)


def check_columns_in_step(first: Named, other: Named) -> None:
    """Refuse two tables that name the same columns in different orders."""
    if type(first[1]) in _WITHOUT_NAMES or type(other[1]) in _WITHOUT_NAMES:
        return
    if in_order_of(column_names(first[1]), other[1]) is not other[1]:
        raise AmbiguousInputError(
            say(
                "The columns of {} and of {} have the same names in another order; select them in "
                "one order{}.",
                first[0],
                other[0],
                Advice(", or to pair them by position, use .to_numpy()"),
            )
        )


def check_models_in_step(models: Sequence[Named], *, are_queries: bool = False) -> None:
    """Compare several models' predictions with each other, since the truth may have no names."""
    by_position = [model for model in models if not isinstance(model[1], Mapping)]
    check_row_keys(by_position, are_queries=are_queries)
    for other in by_position[1:]:
        check_columns_in_step(by_position[0], other)


def is_reordering(first: Sequence[Hashable], second: Sequence[Hashable]) -> bool:
    """Whether two lists hold the same names in different orders."""
    return len(first) == len(second) and first != second and set(first) == set(second)


def row_keys(data: Data) -> Data:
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


def _without_groups(keys: Data, others: Data) -> Data:
    """An index without the levels that a groupby has put before those of the others."""
    n_added = getattr(keys, "nlevels", 1) - getattr(others, "nlevels", 1)
    return keys.droplevel(list(range(n_added))) if n_added > 0 else keys


def _are_mostly_reordered(first: Data, second: Data) -> bool:
    """A series and its lag share most keys too, but those in the same order."""
    if isinstance(first, list) or isinstance(second, list):
        return False
    if not (first.is_unique and second.is_unique):
        return False
    places = first.get_indexer(second)
    places = places[places >= 0]
    return 2 * len(places) > len(first) and bool((np.diff(places) < 0).any())


def _is_same_in_order(data: Data, keys: Data, wanted: Data) -> bool:
    """Whether putting the rows in the order of the `wanted` keys changes no value."""
    if len(set(keys)) < len(keys):  # no one order follows from them, so all rows must be alike
        order = [0] * len(keys)
    else:
        place = {key: at for at, key in enumerate(keys)}
        order = [place.get(key, 0) for key in wanted]
    if not isinstance(data, Mapping) and (values := np.asarray(data)).dtype != object:
        return np.array_equal(values, values[order])
    rows = list(data.values() if isinstance(data, Mapping) else values)
    return all(row is rows[at] or np.array_equal(row, rows[at]) for row, at in zip(rows, order))


def counts_rows(keys: Data) -> bool:
    """Whether the keys are 0, 1, 2 and so on, as those of an index that nobody set."""
    if is_from(keys, "pandas", "Index"):
        return keys.name is None and bool(keys.equals(sys.modules["pandas"].RangeIndex(len(keys))))
    return list(keys) == list(range(len(keys)))
