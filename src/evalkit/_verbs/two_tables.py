"""A training and a test table, and the columns that `target`, `group` and `time` point at."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from .._base.typing import Data
from .._inputs.coded_tables import FeatureTable
from .._inputs.errors import ArgumentError, listing
from .._inputs.lazy import computed
from .._inputs.tables import length_of
from .._inputs.weights import check_length


class Role(NamedTuple):
    """A column that an option points at; `key` is None if it was given apart from the tables."""

    key: Hashable
    title: str
    train: Data
    test: Data


class TwoTables(NamedTuple):
    """The `roles` are the target, the group and the time, each None if it was not given."""

    tables: tuple[FeatureTable, FeatureTable]
    shared: set[Hashable]
    roles: list[Role | None]


def read_tables(train: Data, test: Data, target: Data, group: Data, time: Data) -> TwoTables:
    """Check the arguments of a verb that sets two tables side by side."""
    (train,), (test,) = computed(train), computed(test)
    tables = FeatureTable(train, "train"), FeatureTable(test, "test")
    roles = [
        _read_role(given, option, *tables)
        for option, given in (("target", target), ("group", group), ("time", time))
    ]
    return TwoTables(tables, _shared_columns(*tables), roles)


def _shared_columns(train: FeatureTable, test: FeatureTable) -> set[Hashable]:
    shared = train.columns.keys() & test.columns.keys()
    if not (train.is_named or test.is_named) and len(train.columns) != len(test.columns):
        raise ValueError(
            f"train has {len(train.columns):,} columns but test has {len(test.columns):,}, and "
            "arrays are matched by position; give both the same columns."
        )
    if not shared:
        raise ValueError(
            f"train has the columns {listing([*train.columns])} and test "
            f"{listing([*test.columns])}, so no row can be compared; give them the same names."
        )
    return shared


def _read_role(given: Data, option: str, train: FeatureTable, test: FeatureTable) -> Role | None:
    if given is None:
        return None
    is_optional = option == "target"
    if np.isscalar(given) or (isinstance(given, tuple) and all(map(np.isscalar, given))):
        if not train.is_named and isinstance(given, (int, np.integer)) and given < 0:
            given += len(train.columns)
        own = train.column(given, option)
        other = test.columns.get(given) if is_optional else test.column(given, option)
        return Role(given, f"the {option} {given!r}", own, other)
    is_pair = isinstance(given, (tuple, list)) and len(given) == 2 and not np.isscalar(given[0])
    if not (is_pair or is_optional):
        raise ArgumentError(
            f"{option} must be a column's name, or a pair of its values in train and in test."
        )
    sides = given if is_pair else (given, None)
    for table, side in zip((train, test), sides):
        if side is not None:
            check_length(table.name, table.n_rows, option, length_of(side, option))
    return Role(None, f"the {option}", *sides)
