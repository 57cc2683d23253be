"""Columns of a long table that belong to the query, such as its weight or its group."""

import numpy as np

from .._base.messages import Option, say
from .._base.typing import Array
from .labels import Coded


def one_per_query(queries: Coded, values: Array, name: str) -> Array:
    """The value that all the rows of each query have."""
    of_query, differs = deviations(queries, values)
    if differs.any():
        key = queries.classes[queries.codes[differs.argmax()]]
        template = (
            "{} differs between the rows of the query {!r}. A query is scored as a whole, so give "
            "all its rows the same value, or add what differs to {query!s} as another column."
        )
        raise ValueError(say(template, Option(name, is_bare=True), key))
    return of_query


def deviations(queries: Coded, values: Array) -> tuple[Array, Array]:
    """The value in one row of each query, and a mask of the rows that have another."""
    of_query = np.empty(len(queries.classes), values.dtype)
    of_query[queries.codes] = values
    return of_query, of_query.take(queries.codes) != values
