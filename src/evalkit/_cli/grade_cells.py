"""A column of grades: numbers, words for a pass and a failure, or a list of either in each cell."""

import json

import numpy as np

from .._base.messages import say
from .._base.typing import Array, Data
from .._inputs.answers import MOST_IDS, missing_grades
from .._inputs.errors import listing
from .._inputs.labels import Coded
from .columns import Column
from .number_cells import MISSING, kind_of, read_numbers
from .sql import matches

_VERDICTS = {
    **dict.fromkeys(["1", "1.0", "true", "yes", "pass", "passed", "correct"], 1),
    **dict.fromkeys(["0", "0.0", "false", "no", "fail", "failed", "incorrect"], 0),
}
_REMEDY = "give each answer a number, or true or false"


def read_grade_cells(column: Column, questions: Coded | None, *, is_log: bool) -> Data:
    """An array, or each row's list of samples. `questions` are the rows' ids, if they have any."""
    _refuse_missing(column, questions)
    if column.top().startswith("["):
        if is_log:
            problem = "a list, which the harness combines by a rule of its own"
            column.refuse(0, problem, "name a column with one grade for each document")
        return _read_lists(column)
    is_verdict = matches(f"lower({column.text})", "|".join(filter(str.isalpha, _VERDICTS)))
    if kind_of(column) != "words" and column.sheet.first_row(is_verdict) is None:
        return read_numbers(column, _REMEDY)
    words = column.words()
    grades: Array = np.array([_VERDICTS.get(word.lower(), -1) for word in words.classes])[
        words.codes
    ]
    if grades.min() < 0:
        column.refuse(int(grades.argmin()), "which is neither a pass nor a failure", _REMEDY)
    return grades


def _refuse_missing(column: Column, questions: Coded | None) -> None:
    is_missing = column.fetch(matches(f"coalesce({column.text}, '')", f"{MISSING}|none"))
    if not len(rows := np.flatnonzero(is_missing)):
        return
    where = f"{'first ' * (len(rows) > 1)}on {column.sheet.place(rows.item(0))}"
    if questions is not None:
        ids = [questions.classes[code] for code in dict.fromkeys(questions.codes[rows].tolist())]
        where = f"for the id{'s' * (len(ids) > 1)} {listing(ids, MOST_IDS)}, {where}"
    raise ValueError(missing_grades(say("The column {!r}", column.name), len(rows), where))


def _read_lists(column: Column) -> list[list[float | None]]:
    words, lists = column.words(), []
    for code, text in enumerate(words.classes):
        try:
            samples = json.loads(text.lower())
        except (ValueError, RecursionError):
            samples = None
        if not isinstance(samples, list) or not all(
            isinstance(s, int | float | None) for s in samples
        ):
            row = int((words.codes == code).argmax())
            column.refuse(row, "which is no list of grades", "write each as in [1, 0, 1]")
        lists.append(samples)
    return [lists[code] for code in words.codes.tolist()]
