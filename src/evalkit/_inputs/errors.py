"""Error messages that name the argument, the first bad row and the remedy."""

import sys
from collections.abc import Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import NoReturn

import numpy as np

from .._base.messages import Advice, AmbiguousInputError, Message, Option, Place, message_of, say
from .._base.pickling import PickledError
from .._base.typing import Array

# Follows the mention of composite rows in a message.
ONLY_FOR_SOME_VERBS = Message(
    Advice(
        "which evaluate and compare take, and this does not",
        "which only Python takes, and for boxes `evalkit coco`",
    )
)
ONLY_FOR_GRADES = Message(
    "rows that are already graded, ",
    Advice(
        "which evaluate, compare and find_slices take. This needs a truth and predictions",
        "whose column is named with --grade in place of --truth and --pred",
    ),
)
# Precedes an option that the verbs have, and a direct call lacks.
EVALUATE_WITH = Advice("evaluate with ", "pass ")
PASS_PROBABILITIES = Advice("pass the output of predict_proba, with", "give --pred")

_numbering: ContextVar[tuple[Array, str] | None] = ContextVar("numbering", default=None)
_UNCHANGED = nullcontext()


class ArgumentError(PickledError, ValueError, TypeError):
    """An argument of the wrong kind. Code written for scikit-learn catches either base."""

    _kind = "argument error"


@contextmanager
def _renumbered(numbers: Array, noun: str) -> Iterator[None]:
    token = _numbering.set((numbers, noun))
    try:
        yield
    finally:
        _numbering.reset(token)


def numbering_rows_as(numbers: Array | None, noun: str = "row") -> AbstractContextManager[None]:
    """Within, a message names a row by its entry in `numbers`: its former place, or its image."""
    return _UNCHANGED if numbers is None else _renumbered(numbers, noun)


def place_of(name: str, row: int, n_rows: int, column: int | None = None) -> Place:
    """Where the caller knows one of an argument's `n_rows` rows to stand."""
    numbering = _numbering.get()
    if numbering is None or len(numbering[0]) != n_rows:
        return Place(name, row, column)
    return Place(name, int(numbering[0][row]), column, numbering[1])


def is_missing(value: object) -> bool:
    """Whether a Python object is None, NaN, NaT, pandas.NA or masked."""
    return (
        value is None
        or value is getattr(sys.modules.get("pandas"), "NA", None)
        or value is getattr(sys.modules.get("numpy.ma"), "masked", None)
        or (np.ndim(differs := value != value) == 0 and bool(differs))
    )


def reject(
    name: str, values: Array, bad: Array, problem: str, remedy: str, lengths: Array | None = None
) -> NoReturn:
    """Raise for the first of `values` marked in `bad`.

    `lengths` gives the size of each row where `values` is several rows laid end to end.
    """
    position = int(bad.argmax())
    if lengths is not None:
        place = Place(name, int(np.searchsorted(lengths.cumsum(), position, side="right")))
    elif values.ndim == 2:
        row, column = divmod(position, values.shape[1])
        place = place_of(name, row, len(values), column)
    else:
        place = place_of(name, position, len(values))
    value = values.item(position)
    if is_missing(value):
        problem = "a missing value"
        dropping = Advice(f"drop that {place.noun} from every argument", "remove that row")
        remedy = say("fill it in, or {}", dropping)
    named = Option(name, is_bare=True)
    raise ValueError(say("{} has {} {} ({!r:.60}); {}.", named, problem, place, value, remedy))


def refuse_column_name(data: object, name: str) -> None:
    """Refuse the name of a column where the column belongs."""
    if isinstance(data, str):
        raise ArgumentError(f"{name} is a string; pass the column itself, as in df[{data!r}].")


def refuse_ignored_type(ignored: object, name: str, examples: Sequence[object]) -> NoReturn:
    """Raise for an `ignore_label` that is text beside numbers, or the reverse."""
    template = (
        "{ignore_label!s} is {!r} but {} holds {}; these can never be equal, so convert both to "
        "the same type."
    )
    raise ValueError(say(template, ignored, name, listing(examples)))


def listing(values: Sequence[object], most: int = 8) -> str:
    """The first few values, for a message."""
    shown = ", ".join(f"{value!r:.40}" for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def prefixed(place: str, error: ValueError, model: Hashable = None) -> ValueError:
    """The error after some words, with its places in any `model`'s predictions."""
    # Another library's subclass may take other arguments.
    kind = type(error) if type(error) in (AmbiguousInputError, ArgumentError) else ValueError
    parts = Message(place, message_of(error)).parts
    if model is not None:
        parts = tuple(own._replace(model=model) if isinstance(own, Place) else own for own in parts)
    return kind(Message(*parts))
