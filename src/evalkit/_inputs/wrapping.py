"""Say where an error arose, and keep its type and the options that it names."""

from .._base.messages import AmbiguousInputError, Message, message_of
from .errors import ArgumentError


def prefixed(place: str, error: ValueError) -> ValueError:
    """The error after some words. Another library's subclass may take other arguments."""
    kind = type(error) if type(error) in (AmbiguousInputError, ArgumentError) else ValueError
    return kind(Message(place, message_of(error)))
