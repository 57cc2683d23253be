"""Rows that are already graded: each question's grade, or the grades of its samples."""

from collections.abc import Hashable, Sequence
from typing import NoReturn

import numpy as np

from .._base.blocks import extremes
from .._base.caching import cached_property
from .._base.messages import Advice, say
from .._base.typing import Array, Data
from .containers import as_array, flatten_column
from .errors import is_missing, listing, place_of, reject
from .indicators import holds_collections
from .labels import Coded
from .numbers import to_numeric
from .ragged import as_rows, flatten, owners

MOST_IDS = 5  # that a message lists


class Answers:
    """The grades of some questions, as numbers. A finite mean proves them finite.

    `grades` has a row for each question, and in a matrix a column for each sample. With
    `questions`, it has each sample of any question, and those tell of which. `ids` name the
    questions, where more than their position does.
    """

    are_complete = True  # unless later batches may bring more samples of these questions

    def __init__(
        self,
        grades: Array,
        name: str,
        ids: Sequence[Hashable] | None = None,
        questions: Array | None = None,
        n_questions: int | None = None,
    ) -> None:
        self.name, self._ids, self._questions = name, ids, questions
        self.n_questions = len(grades) if n_questions is None else n_questions
        if grades.dtype.kind == "O":
            self._refuse_missing(np.vectorize(is_missing, [bool])(grades))
        self.grades = to_numeric(grades, name)

    def check_finite(self) -> None:
        """Refuse NaN and infinity."""
        self._refuse_missing(np.isnan(self.grades))
        if (is_infinite := np.isinf(self.grades)).any():
            self._refuse(is_infinite, "infinite", "give each a finite one")

    @cached_property
    def n_samples(self) -> Array:
        """How many grades each question has."""
        if self._questions is None:
            return np.full(self.n_questions, self.grades.size // self.n_questions)
        return np.bincount(self._questions, minlength=self.n_questions)

    @cached_property
    def totals(self) -> Array:
        """The sum of each question's grades."""
        return self._by_question(self.grades)

    @cached_property
    def means(self) -> Array:
        """The mean of each question's grades."""
        return self.totals if self.grades.size == self.n_questions else self.totals / self.n_samples

    @cached_property
    def span(self) -> tuple[float, float]:
        """The least and the greatest grade."""
        low, high = extremes(self.grades)
        return float(low), float(high)

    @cached_property
    def are_binary(self) -> bool:
        """Whether every grade is 0 or 1."""
        return are_binary(self.grades)

    @cached_property
    def are_whole(self) -> bool:
        """Whether no grade has a fraction."""
        return self.grades.dtype.kind != "f" or np.array_equal(self.grades, np.rint(self.grades))

    def refuse_grades(self, is_bad: Array, fault: str, remedy: str) -> NoReturn:
        """Raise for the marked grades, with their number and their questions."""
        self.check_finite()
        self._refuse(is_bad, fault, remedy)

    def _refuse(self, is_bad: Array, fault: str, remedy: str) -> NoReturn:
        n_bad, first = int(np.count_nonzero(is_bad)), self.grades.item(int(is_bad.argmax()))
        counted = f"{n_bad:,} grade{'s that are' if n_bad > 1 else ' that is'} {fault}"
        where = self.naming(self._by_question(is_bad) > 0)
        example = f"{'such as ' * (n_bad > 1)}{first:g}"
        raise ValueError(say("{} has {} ({}), {}; {}.", self.name, counted, example, where, remedy))

    def naming(self, is_marked: Array) -> str:
        """The words by which a message points to some questions."""
        rows = np.flatnonzero(is_marked)
        n_more, first = len(rows) - MOST_IDS, rows[:MOST_IDS].tolist()
        more = f" and {n_more:,} more" if n_more > 0 else ""
        if self._ids is not None:
            ids = (self._ids[row] for row in first)
            shown = listing([own.item() if isinstance(own, np.generic) else own for own in ids])
            return f"for the question{'s' * (len(rows) > 1)} {shown}{more}"
        place = place_of(self.name, first[0], self.n_questions)
        if len(rows) == 1:
            return say("{}", place)
        return say("{}", Advice(f"in the rows {listing(first)}{more}", say("first {}", place)))

    def _by_question(self, values: Array) -> Array:
        if self._questions is not None:
            return np.bincount(self._questions, values, self.n_questions)
        if values.ndim == 1:
            return values.astype(np.float64, copy=False)
        with np.errstate(invalid="ignore"):
            totals: Array = values.sum(1, np.float64)
        return totals

    def _refuse_missing(self, is_absent: Array) -> None:
        if n_missing := int(np.count_nonzero(is_absent)):
            where = self.naming(self._by_question(is_absent) > 0)
            raise ValueError(missing_grades(self.name, n_missing, where))


def missing_grades(name: str, n_missing: int, where: str) -> str:
    """Why answers without a grade are refused, and the ways out."""
    return say(
        "{} lacks {:,} grade{}, {}. Leaving them out would flatter a model that fails where it is "
        "hard; grade them, give a failed answer the worst grade, or {} those questions for every "
        "model.",
        *(name, n_missing, "s" * (n_missing > 1), where, Advice("drop", "remove")),
    )


def are_binary(values: Array) -> bool:
    """Whether every value is 0 or 1."""
    return values.dtype.kind == "b" or np.count_nonzero(values) == np.count_nonzero(values == 1)


def as_answers(
    given: Data, name: str, ids: Sequence[Hashable] | None, queries: Coded | None
) -> Answers:
    """Check a column of grades, a matrix of them, or a list of them for each question."""
    if not holds_collections(given):
        grades = flatten_column(as_array(given, name))
        if queries is None:
            return Answers(grades, name, ids)
        if grades.ndim == 1:
            return Answers(grades, name, queries.classes, queries.codes, len(queries.classes))
    if queries is not None:
        raise ValueError(
            say(
                "With {query!s}, {} has the grade of one sample in each row; pass a single column, "
                "or for a row of samples for each question leave out {query!s}.",
                name,
            )
        )
    # A question without samples lacks a grade.
    rows = [[None] if _is_unanswered(row) else row for row in as_rows(given, name)]
    if any(is_odd := [isinstance(row, (set, frozenset, dict)) for row in rows]):
        values, remedy = np.fromiter(rows, object, len(rows)), "pass a list of its grades"
        reject(name, values, np.array(is_odd), "a set or a dict", remedy)
    lengths, grades = flatten(rows, name)
    return Answers(grades, name, ids, owners(lengths), len(lengths))


def _is_unanswered(row: Data) -> bool:
    return not len(row) if hasattr(row, "__len__") else is_missing(row)
