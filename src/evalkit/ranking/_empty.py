"""Means over queries, of which some have nothing to find and so no value."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from .._base.messages import say
from .._base.typing import Array, Label, Numbers
from .._core.finish import UNIT, Rows, TypedPlan, fill_undefined, mean_over_rows
from .._core.sums import Sums, split_undefined, sum_values
from .._inputs.errors import place_of
from .._inputs.options import check_choice
from .._inputs.pairing import NAMES
from .._inputs.weights import Weights

Empty: TypeAlias = Literal["skip", "zero", "one", "raise"]

_STAND_INS: dict[Empty, float] = {"skip": math.nan, "zero": 0.0, "one": 1.0, "raise": math.nan}
_N_TERMS = 3  # those of `split_undefined`, which two plain counts may follow


class EmptyRows(NamedTuple):
    """How messages speak of the rows that have no value."""

    row: str
    rows: str
    what: str


NOTHING_RELEVANT = EmptyRows("query", "queries", "no relevant item")


def stand_in(empty: Empty) -> float:
    """The value of a query with nothing to find. NaN leaves it out."""
    check_choice("empty", empty, tuple(_STAND_INS))
    return _STAND_INS[empty]


class Valued(NamedTuple):
    """Each query's value, or NaN, with what reports and errors tell of the queries."""

    values: Array
    weights: Weights
    n_ranked: Array | None = None
    keys: list[Label] | None = None
    name: str = NAMES[0]


def refuse_empty(found: Valued, lack: EmptyRows = NOTHING_RELEVANT) -> None:
    """Raise for the first query that has no value."""
    if (is_empty := np.isnan(found.values)).any():
        first, keys, name = int(is_empty.argmax()), found.keys, found.name
        where = f"for the query {keys[first]!r}" if keys else place_of(name, first, len(is_empty))
        template = "{} has {} {}; remove such {}, or choose empty='skip', 'zero' or 'one'."
        raise ValueError(say(template, name, lack.what, where, lack.rows))


def _sum_queries(found: Valued) -> Sums:
    """Sum values that may be NaN.

    The weighted sums are followed by two counts for the report: of the queries without a value, and
    of the others for which nothing is ranked. The sums of groups and resamples go without them.
    """
    values, weights, n_ranked = found[:3]
    if weights.per_row:
        return sum_values(split_undefined(values), weights)

    def count(marks: Array) -> float:
        marked = marks if weights.values is None else weights.values[marks]
        return int(np.count_nonzero(marked)) / weights.unit

    is_empty, n_unanswered = np.isnan(values), 0.0
    if n_ranked is not None and np.count_nonzero(n_ranked) < len(n_ranked):
        n_unanswered = count((n_ranked == 0) & ~is_empty)
    if np.count_nonzero(is_empty):
        weight, terms, unit = sum_values(split_undefined(values), weights)
        return Sums(weight, np.append(terms, [count(is_empty), n_unanswered]), unit)
    weight, value, unit = sum_values(values, weights)
    return Sums(weight, np.array([value, weight, 0.0, 0.0, n_unanswered]), unit)


def mean_plan(
    of_queries: Callable[[Rows], Valued],
    empty: Empty,
    lack: EmptyRows = NOTHING_RELEVANT,
    *,
    is_chosen: bool = True,
) -> TypedPlan[Rows, Sums]:
    """The mean of the queries' values. A stand-in that the caller has chosen gets no remark."""
    fill = stand_in(empty)
    treatment = "" if is_chosen else f"Scored {fill:g}, unless empty='skip',"
    treatment = "Left out" if empty == "skip" else treatment

    def reduce(rows: Rows) -> Sums:
        found = of_queries(rows)
        if empty == "raise":
            refuse_empty(found, lack)
        return _sum_queries(found)

    def all_empty() -> str:
        return f"Every {lack.row} has {lack.what}, so the mean is NaN."

    def finish(sums: Sums) -> Numbers:
        terms = Sums(sums.weight, np.asarray(sums.total)[:_N_TERMS])
        return fill_undefined(mean_over_rows(terms, fill, None), math.nan, all_empty)

    def remark(sums: Sums) -> str:
        counts = [count * sums.unit for count in np.asarray(sums.total)[_N_TERMS:].tolist()]
        titles = [
            treatment and f"{treatment} for having {lack.what}",
            "Scored 0 for having no recommendations",
        ]
        return "\n".join(
            f"{title}: {count:,.0f} {lack.row if count == 1 else lack.rows}"
            for title, count in zip(titles, counts)
            if title and 0 < count < math.inf  # NaN where stored sums never had the counts
        )

    return TypedPlan(reduce, finish, UNIT, remark=remark, skips_rows=empty == "skip")


def plan_beside_scikit_learn(
    of_queries: Callable[[Rows], Valued],
    empty: Empty | None,
    theirs: Empty,
    lack: EmptyRows = NOTHING_RELEVANT,
) -> TypedPlan[Rows, Sums]:
    """The same for a metric of scikit-learn's, whose stand-in serves where none is chosen.

    With a chosen one the summary is one plain sum, as it is in accumulators from release 0.1.
    """
    if empty is None:
        return mean_plan(of_queries, theirs, lack, is_chosen=False)
    if math.isnan(fill := stand_in(empty)):
        return mean_plan(of_queries, empty, lack)

    def reduce(rows: Rows) -> Sums:
        found = of_queries(rows)
        return sum_values(fill_undefined(found.values, fill, None), found.weights)

    return TypedPlan(reduce, Sums.mean, UNIT)
