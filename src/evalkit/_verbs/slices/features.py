"""Pair the caller's table of features with the rows, or the queries, that are scored."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from ..._base.messages import Advice, AmbiguousInputError, say
from ..._base.typing import Array, Data
from ..._inputs.coded_tables import FeatureTable, code_column
from ..._inputs.containers import is_from
from ..._inputs.errors import listing
from ..._inputs.groups import deviations
from ..._inputs.labels import Coded
from ..._inputs.lazy import computed
from ..._inputs.pairing import check_in_step
from ..._inputs.tables import take_rows
from ..._inputs.weights import check_length
from ..._reading.observations import Observations

FEATURES = Advice("features", "--slices")


class Features(NamedTuple):
    """The caller's whole `table`, and the `places` in it of what is scored.

    The `varying` columns differ within a query, so they describe its items and not the query.
    """

    table: FeatureTable
    places: Array
    varying: list[Hashable]


def as_table(features: Data) -> FeatureTable:
    """A single column keeps its name."""
    (features,) = computed(features)
    is_series = is_from(features, "pandas", "Series") or is_from(features, "polars", "Series")
    table = {features.name: features} if is_series and features.name else features
    return FeatureTable(table, "features")


def features_of(seen: Observations, features: Data, *, has_keys: bool) -> Features:
    """The table has a row for each of the caller's rows, or for each query of a long table.

    Without `has_keys`, the queries are known only by the numbers that a run gave them.
    """
    (features,) = computed(features)
    table, queries, positions = as_table(features), seen.queries, seen.positions
    if queries is not None and table.n_rows != seen.n_given:
        places = _places_of_queries(seen, queries, features, table.n_rows, has_keys=has_keys)
        return Features(table, places, [])
    check_length(seen.true.name, seen.n_given, "features", table.n_rows)
    check_in_step(seen.beside, ("features", features))
    rows = np.arange(seen.n_given) if positions is None else positions
    if queries is None:
        return Features(table, rows, [])
    varying = [
        name
        for name, column in table.columns.items()
        if deviations(queries, code_column(take_rows(column, rows), None, name).train)[1].any()
    ]
    if len(varying) == len(table.columns):
        text = (
            "A query is scored as a whole, but every column of {} differs within one: {}. Add "
            "a column that describes the query, such as its user's country or its length."
        )
        raise ValueError(say(text, FEATURES, listing(varying)))
    return Features(table, deviations(queries, rows)[0], varying)


def _places_of_queries(
    seen: Observations, queries: Coded, features: Data, n_rows: int, *, has_keys: bool
) -> Array:
    """By an index of their keys, or by position if the queries have only one order."""
    keys = queries.classes
    if n_rows == len(keys):
        index = features.index if is_from(features, "pandas", "Series", "DataFrame") else None
        first_rows = np.unique(queries.codes, return_index=True)[1]
        is_sorted = seen.positions is None and (np.diff(first_rows) > 0).all()
        # Whole numbers without a name may be only the places that the rows once had.
        if index is not None and (index.names != [None] or index.dtype.kind not in "iu"):
            if has_keys and set(index) == set(keys):
                places: Array = index.get_indexer(keys)
                return places
        elif is_sorted and (index is None or list(index) == list(range(n_rows))):
            return np.arange(n_rows)
    raise (AmbiguousInputError if n_rows == len(keys) else ValueError)(
        f"features has {n_rows:,} rows for the {seen.n_given:,} rows of {seen.true.name} and its "
        f"{len(keys):,} scored queries, and does not tell which query each describes. Repeat a "
        "query's features in each of its rows"
        + "; or in pandas, use set_index with the key of each scored query once" * has_keys
        + "."
    )
