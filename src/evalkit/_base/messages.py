"""Messages that carry the options and rows they name as data, and the error for input in doubt.

A `Message` reads as Python. Another front end, such as the shell, spells its `terms` its own way.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from string import Formatter
from typing import NamedTuple, Self, TypeAlias

# Controls, breaks of lines, what turns the direction of text or has no width, and what UTF-8 or XML
# cannot hold. `str.isprintable` also rejects the joiners and spaces that ordinary writing needs.
_UNPRINTABLE = (
    r"[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ud800-\udfff"
    r"\ufeff\ufff9-\ufffb\ufffe\uffff]"
)


def printable(text: str) -> str:
    """Text that a terminal, a page or a picture only shows: the rest is spelled as in Python."""
    if text.isprintable():
        return text
    return re.sub(_UNPRINTABLE, lambda found: ascii(found[0])[1:-1], text)


class Option(NamedTuple):
    """An option that a message names, with the value to pass unless that is left open."""

    name: str
    value: object = ...
    is_bare: bool = False  # spoken of, as in "labels has two entries", and not to be typed

    def __str__(self) -> str:
        if self.is_bare:
            return self.name
        return f"{self.name}=" if self.value is ... else f"{self.name}={self.value!r}"


class Place(NamedTuple):
    """Where a value stands in an argument, such as "at row 7, column 2"."""

    argument: str
    row: int
    column: int | None = None
    noun: str = "row"
    model: Hashable = None  # whose predictions those are, where there are several

    def __str__(self) -> str:
        column = "" if self.column is None else f", column {self.column}"
        return f"at {self.noun} {self.row}{column}"


class Advice(NamedTuple):
    """Words that hold in Python alone, and any that hold in the shell in their place."""

    python: str
    shell: str = ""

    def __str__(self) -> str:
        return str(self.python)


Term: TypeAlias = Option | Place | Advice


class Message(str):
    """Text that remembers its terms. `say` and `+` keep them; an f-string does not."""

    parts: tuple[str | Term, ...]

    def __new__(cls, *pieces: object) -> Self:
        parts = tuple(part for piece in pieces for part in _parts_of(piece))
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = parts
        return message

    def __add__(self, other: str) -> "Message":
        return Message(self, other)

    def __radd__(self, other: str) -> "Message":
        return Message(other, self)

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)  # so that no stored result names this class


def _parts_of(piece: object) -> tuple[str | Term, ...]:
    if isinstance(piece, Message):
        return piece.parts
    return (piece,) if isinstance(piece, Term) else (str(piece),)


def say(template: str, /, *values: object, **options: object) -> Message:
    """Fill a template, in which a named field is an option. Users' text goes in `values`.

    `{}` takes the next value, as in `str.format`. `{labels}` gives "labels=", `{task:tokens}`
    "task='tokens'", and `{labels!s}` the bare name. A keyword gives an option any other value.
    """
    formatter, remaining, pieces = Formatter(), iter(values), list[object]()
    for literal, field, spec, conversion in formatter.parse(template):
        pieces.append(literal)
        if field:
            pieces.append(Option(field, spec or options.get(field, ...), conversion == "s"))
        elif field is not None:
            value = formatter.convert_field(next(remaining), conversion)
            is_ours = isinstance(value, Message | Term) and not spec
            pieces.append(
                value if is_ours else printable(format(value, spec) if spec else str(value))
            )
    return Message(*pieces)


def joined(messages: Iterable[str], separator: str = " ") -> Message:
    """`separator.join(messages)`, with their terms."""
    return Message(*[piece for message in messages for piece in (separator, message)][1:])


def message_of(error: BaseException) -> str:
    """What an error says, with its terms if it has any."""
    said = error.args[0] if len(error.args) == 1 else None
    return said if isinstance(said, Message) else str(error)


def terms_of(message: str) -> Iterator[Term]:
    """The options, places and advice in a message."""
    for part in _parts_of(message):
        if isinstance(part, Term):
            yield part
        if isinstance(part, Advice):
            yield from terms_of(part.python)


def spelled(message: str, spell: Callable[[Term], str]) -> str:
    """A message with each of its terms as `spell` gives it."""
    return "".join(part if isinstance(part, str) else spell(part) for part in _parts_of(message))


class AmbiguousInputError(ValueError):
    """The input can be read in several ways, which give different numbers.

    Attributes
    ----------
    options : tuple of str
        The options that the message names, any of which settles the reading. It is empty where the
        way out is to pass the data in another form.

    Examples
    --------
    >>> import evalkit as ek
    >>> try:
    ...     ek.evaluate([0, 1, 2, 255], [0, 1, 2, 0], "accuracy")
    ... except ek.AmbiguousInputError as error:
    ...     error.options
    ('ignore_label', 'labels')
    """

    __module__ = "evalkit"

    def __init__(self, message: str) -> None:
        super().__init__(message)
        named = (term.name for term in terms_of(message) if isinstance(term, Option))
        self.options = tuple(dict.fromkeys(named))
