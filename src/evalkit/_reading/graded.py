"""The task of rows that are already graded: when it applies, and what it refuses."""

import re
from dataclasses import replace

from .._base.messages import AmbiguousInputError, say
from .._base.typing import Data
from .._inputs.column_names import chosen_names
from .._inputs.containers import is_from
from .._inputs.errors import listing
from .._inputs.queries import is_keyed
from .._registry import options_of, resolve
from .demands import Demands, demands_of
from .facts import ArgumentFacts, Facts
from .observations import Observations
from .options import Options
from .problem import Problem
from .tasks import check_task

_DEFAULT_METRIC = "mean"
_MANY_MODELS = 30  # a dict with so many keys is of questions, however many samples each has


def settle_graded(options: Options, demands: Demands) -> tuple[Options, Demands]:
    """The options with the task, and the demands with its default metric."""
    options = replace(options, task=options.task or "graded")
    if not demands.metrics:
        demands = demands_of(resolve(_DEFAULT_METRIC, takes_composite=True))
    assert options.task is not None
    check_task(options.task, options, demands)
    if unused := options.chosen().keys() - {"task"}:
        raise ValueError(say(f"{{{min(unused)}!s}} has no meaning for graded rows; leave it out."))
    return options, demands


def facts_of_grades(seen: Observations, demands: Demands, *, is_complete: bool) -> Facts:
    """In what form the grades come. The task checks their values."""
    grades, width = seen.predicted, 0
    if seen.queries is not None:
        prediction = ArgumentFacts(grades.name, "long")
    elif grades.container in ("array", "nested") and (width := grades.width):
        prediction = ArgumentFacts(grades.name, "nested", width)
    else:
        prediction = ArgumentFacts(
            grades.name, "ragged" if grades.container == "ragged" else "array"
        )
    counts_samples = any("k" in options_of(m._record) for m in demands.metrics.values())
    if width and seen.given and not counts_samples:
        given = seen.given[1][1]
        _refuse_other_columns(grades.name, chosen_names(given) or [])
        if is_complete and is_keyed(given) and 1 < len(given) < min(width, _MANY_MODELS):
            raise AmbiguousInputError(
                f"{grades.name} has {width:,} grades for each of {listing(list(given))}, which may "
                "be models or questions. For models use compare; for questions pass the dict's "
                "values as a list."
            )
    if seen.given and seen.queries is None:
        _refuse_repeated_keys(*seen.given[1])
    truth = ArgumentFacts(grades.name, "long" if seen.queries is not None else "array")
    return Facts(truth, prediction, n_rows=grades.n_rows, is_complete=is_complete)


def _refuse_repeated_keys(name: str, grades: Data) -> None:
    """An index with a name, unless it is of times, may well be of the questions."""
    if not is_from(grades, "pandas", "Series", "DataFrame") or (index := grades.index).name is None:
        return
    if index.dtype.kind != "M" and not index.is_unique:
        text = (
            "The index {!r} of {} repeats its keys. If their rows are samples of one question, "
            "pass the index as {query}; if each row is a question of its own, use .to_numpy()."
        )
        raise AmbiguousInputError(say(text, index.name, name))


def _refuse_other_columns(name: str, columns: list[str]) -> None:
    """The columns of samples differ only in their numbers."""
    if len({re.sub(r"\d+", "", column) for column in columns}) > 1:
        raise AmbiguousInputError(
            f"{name} is a table of {listing(columns)}, and this takes one model's grades. Pass the "
            "column that has them, or for several models give compare the table, or write_report "
            "a dict. If all are samples of one model, pass .to_numpy()."
        )


def read_graded(options: Options, facts: Facts, demands: Demands) -> Problem:
    """The reading, which says where a question has several samples."""
    check_task("graded", options, demands)
    assert facts.prediction is not None
    notes: tuple[str, ...] = ()
    if facts.prediction.container != "array":
        count = f"{facts.prediction.width:,} " if facts.prediction.width else ""
        notes = (f"Each question counts once, with all its {count}samples",)
    return Problem(
        options, demands, "graded", "grade", notes=notes, is_of_batch=not facts.is_complete
    )
