"""Predictions that are a dict of item to score for each query, as retrieval's tools hold them."""

import functools
import operator
import struct
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import cast

import numpy as np

from .._base import blocks
from .._base.messages import AmbiguousInputError, say
from .._base.typing import Array, Data
from .containers import is_sparse
from .errors import listing
from .grouped import ByQuery, Grouped
from .numbers import to_numeric

# More judged queries than both of these without a prediction look like a part of the whole.
_FEW_UNANSWERED, _SHARE_UNANSWERED = 4, 0.1
_FEWEST_RANKS, _TOP_GRADE = 5, 10


def has_scored_items(predicted: Data) -> bool:
    """Whether the queries' predictions, keyed or in order, are dicts of item to score."""
    if type(predicted) is Grouped or (type(predicted) is ByQuery and predicted.grouped):
        return False
    rows: Iterable[Data] = ()
    if isinstance(predicted, (list, tuple)) or getattr(predicted, "dtype", None) == np.dtype("O"):
        rows = predicted
    elif isinstance(predicted, Mapping) and not is_sparse(predicted):
        rows = predicted.values()
    has_dicts = False
    for row in rows:
        has_dicts = isinstance(row, Mapping)
        if not isinstance(row, Sized) or not (has_dicts or type(row) in (list, tuple)):
            return False
        if len(row):
            # A dict of models has a collection where the score would be.
            return isinstance(row, Mapping) and _is_number(next(iter(row.values())))
    return has_dicts


def _is_number(value: Data) -> bool:
    return hasattr(value, "__float__") and not getattr(value, "ndim", 0)


def on_judged_queries(
    actual: Data, predicted: Data, names: tuple[str, str], *, is_batch: bool = False
) -> Data:
    """The predictions for the truth's queries: none where it lacks one, and no others."""
    if list(actual) == list(predicted) or actual.keys() == predicted.keys():
        return predicted
    lacking = [query for query in actual if query not in predicted]
    if lacking and len(lacking) == len(actual):
        raise ValueError(
            f"{names[0]} has the queries {listing(lacking, 3)}, and {names[1]} none of them but "
            f"{listing(list(predicted), 3)}; use the same ids, of the same type."
        )
    # In a batch they would be scored 0 now, and once more when their own batch comes.
    n_allowed = 0 if is_batch else max(_FEW_UNANSWERED, _SHARE_UNANSWERED * len(actual))
    if len(lacking) > n_allowed:
        raise AmbiguousInputError(
            f"{names[1]} lacks {len(lacking):,} of the {len(actual):,} queries of {names[0]} "
            f"({listing(lacking, 3)}). If it is for some of them only, pass {{q: qrels[q] for q in "
            "run if q in qrels} as the truth; to score the others 0, pass {q: {} for q in qrels} | "
            "run."
        )
    return {query: predicted.get(query, {}) for query in actual}


def are_judgements(actual: Data, lists: Grouped) -> bool:
    """Whether the truth is a dict of grades for each list, and every item on both sides is text."""
    if not isinstance(actual, list) or len(actual) != len(lists):
        return False
    if not set(map(type, actual)) <= {dict, defaultdict}:
        return False
    try:
        "".join(cast(list[str], lists.classes))  # the quickest check of their types
        deque(map("".join, actual), maxlen=0)
    except TypeError:
        return False
    return True


def as_scored_rows(rows: Sequence[Data], name: str) -> Sequence[Mapping[Data, Data]]:
    """Every row as a dict. An empty list is one too."""
    if all(issubclass(kind, Mapping) for kind in set(map(type, rows))):
        return rows
    for number, row in enumerate(rows):
        if not (isinstance(row, Mapping) or (isinstance(row, Sized) and not len(row))):
            raise ValueError(
                f"{name} has dicts of item to score, but {row!r:.40} at row {number}; give every "
                "query a dict, or every query a ranked list."
            )
    return [row if len(row) else {} for row in rows]


def values_of(rows: Sequence[Mapping[Data, Data]], lengths: Array, name: str) -> Array:
    """The dicts' values end to end, as floats that may be NaN."""
    parts = []
    for block in blocks.slices(len(rows), 1 + blocks.SIZE * len(rows) // (8 * lengths.sum() + 1)):
        values: list[Data] = functools.reduce(operator.iadd, map(_VALUES, rows[block]), [])
        try:
            parts.append(struct.Struct(f"{len(values)}d").pack(*values))  # twice numpy's speed
        except struct.error:
            every = np.fromiter((value for row in rows for value in row.values()), object)
            return to_numeric(every, name, lengths).astype(np.float64)
    return np.frombuffer(b"".join(parts), np.float64)


_VALUES = operator.methodcaller("values")


def refuse_swapped(actual: Data, predicted: Sequence[Data], names: tuple[str, str]) -> None:
    """Refuse small integers as the scores beside fine fractions as the grades."""
    scores = (score for row in predicted if isinstance(row, Mapping) for score in row.values())
    if not all(isinstance(own, (int, np.integer)) and own <= _TOP_GRADE for own in scores):
        return
    if not (isinstance(actual, (list, tuple)) and has_scored_items(actual) and any(predicted)):
        return
    grades = (grade for row in actual if isinstance(row, Mapping) for grade in row.values())
    if any(isinstance(grade, (float, np.floating)) and grade % 0.25 > 0 for grade in grades):
        raise AmbiguousInputError(
            f"{names[0]} has fractions and {names[1]} small integers, as if they were swapped; "
            "pass the judgements first, or if these are the scores, make them floats."
        )


def refuse_ranks(rows: Sequence[Mapping[Data, Data]], name: str) -> None:
    """Refuse integers that count each query's items in their order, as their ranks would."""
    first, longest = None, 0
    for row in filter(None, rows):
        first = next(iter(row.values())) if first is None else first
        if not (isinstance(first, (int, np.integer)) and first in (0, 1)):
            return
        if list(row.values()) != list(range(first, first + len(row))):
            return
        longest = max(longest, len(row))
    if longest >= _FEWEST_RANKS:
        text = (
            "The scores of {} count {}, {}, {} and so on in every query, as ranks do, and the "
            "highest would go first. If they are ranks, pass list(items) for each query; if they "
            "are scores, make them floats."
        )
        raise AmbiguousInputError(say(text, name, *range(int(first or 0), int(first or 0) + 3)))
