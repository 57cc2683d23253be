"""The past of one series or of many, as the errors of repeating the last season."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .._typing import Array, Data, Label
from .containers import as_column, is_from
from .errors import ArgumentError, listing
from .indicators import holds_collections
from .numbers import as_numbers, checked_range, to_numeric
from .ragged import Ragged, owners
from .tables import named_columns


class NaiveErrors(NamedTuple):
    """For each series, the mean of those errors' sizes and squares. NaN where there are none."""

    absolute: Array
    squared: Array


def naive_errors(histories: Ragged, season: int) -> NaiveErrors:
    """The errors of repeating the last season, in histories laid end to end, each oldest first."""
    values, owner = histories.items.astype(np.float64, copy=False), owners(histories.lengths)
    n_changes = np.where(histories.lengths > season, histories.lengths - season, np.nan)
    with np.errstate(over="ignore", under="ignore"):
        changes = abs(values[season:] - values[:-season])
        changes[owner[season:] != owner[:-season]] = 0
        sums = (
            np.bincount(owner[season:], terms, len(n_changes)) for terms in (changes, changes**2)
        )
        return NaiveErrors(*(summed / n_changes for summed in sums))


def of_outputs(y_train: Data) -> Ragged:
    """One history, or one in each column."""
    if isinstance(y_train, Mapping):
        raise ArgumentError("y_train is a dict of histories; pass each row's key as series too.")
    values = as_numbers(y_train, "y_train")
    checked_range(values, "y_train")
    return Ragged(np.full(values.size // len(values), len(values)), values.ravel("F"))


def of_series(y_train: Data, keys: Sequence[Label]) -> Ragged:
    """The history of each key, in their order. Those of other keys are not read."""
    by_key = _by_key(y_train)
    if absent := [key for key in keys if key not in by_key]:
        raise ValueError(
            f"y_train has no history for {listing(absent, 3)} in series; its keys are "
            f"{listing(list(by_key), 3)}. Add one, which may be empty."
        )
    histories = [_as_history(by_key[key], key) for key in keys]
    values = np.concatenate(histories, dtype=np.float64)
    if not np.isfinite(values).all():
        for key, history in zip(keys, histories):
            if len(history):
                checked_range(history, f"y_train[{key!r}]")
    return Ragged(np.fromiter(map(len, histories), np.intp, len(keys)), values)


def _by_key(y_train: Data) -> Mapping[Data, Data]:
    if (columns := named_columns(y_train)) is not None:
        return columns
    if is_from(y_train, "pandas", "Series") and holds_collections(y_train):
        return dict(y_train.items())
    raise ArgumentError(
        "With series, y_train maps each key to its history, oldest first; pass a dict, as from "
        "dict(list(train.groupby('id')['y'])), or a data frame with a column for each series."
    )


def _as_history(given: Data, key: Label) -> Array:
    if type(given) is np.ndarray and given.ndim == 1 and given.dtype.kind in "biuf":
        return given
    if hasattr(given, "__len__") and not len(given):
        return np.empty(0)
    name = f"y_train[{key!r}]"
    return to_numeric(as_column(given, name), name)
