"""The entities that sequences of tags spell, and which true and predicted ones share a span."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._base.typing import Array
from .._inputs.labels import Coded, from_choices
from .._inputs.ragged import owners
from .._inputs.tags import NO_TYPE, Scheme, Tag

# The prefixes after which an entity may go on, and those with which it does. M is BMES's I.
_OPEN, _GOING_ON = "BIM", "IMEL"


class Rules(NamedTuple):
    """The prefixes that a strict scheme has, and those that an entity must begin and end with."""

    prefixes: str
    first: str
    last: str


RULES: dict[Scheme, Rules] = {
    "IOB2": Rules("BIO", "B", "BI"),
    "IOBES": Rules("BIOES", "BS", "ES"),
    "BILOU": Rules("BILOU", "BU", "LU"),
}


class Entities(NamedTuple):
    """Each one's first and last token, in order, and the position of its type among all types."""

    first: Array
    last: Array
    types: Array
    n_ill_formed: int  # which a strict scheme has left out


def find_entities(
    tags: Sequence[Tag], codes: Array, lengths: Array, types: list[str], scheme: Scheme | None
) -> Entities:
    """Token i has the tag `tags[codes[i]]`, and the sequences have these lengths.

    Every scheme cuts the tokens into the same runs, which are conlleval's entities. A strict one
    then keeps those that begin and end as it says.
    """

    def has(prefixes: str) -> Array:
        return np.array([tag.prefix in prefixes for tag in tags])

    places = {name: at for at, name in enumerate(types)}
    type_of = np.array([places[tag.type] for tag in tags], np.intp)
    inside = np.flatnonzero(~has("O").take(codes))
    codes = codes.take(inside)
    own = type_of.take(codes)
    begins = np.ones(len(inside) + 1, bool)
    begins[1:-1] = (np.diff(inside) > 1) | (own[1:] != own[:-1])
    begins[1:-1] |= ~(has(_OPEN).take(codes[:-1]) & has(_GOING_ON).take(codes[1:]))
    begins_row = np.zeros(lengths.sum() + 1, bool)
    begins_row[lengths.cumsum()] = True
    begins[:-1] |= begins_row[inside]
    edges = np.flatnonzero(begins)
    first, last = edges[:-1], edges[1:] - 1
    if scheme is not None:
        rules = RULES[scheme]
        is_whole = has(rules.first).take(codes[first]) & has(rules.last).take(codes[last])
        first, last = first[is_whole], last[is_whole]
    return Entities(inside[first], inside[last], own[first], len(edges) - 1 - len(first))


class Spans(NamedTuple):
    """A case for each span that is an entity on either side, of which each row has `lengths`.

    The side that lacks it has `NO_TYPE`. So have both in the one case of a row without any entity.
    """

    lengths: Array
    true: Coded
    predicted: Coded


def pair_entities(true: Entities, predicted: Entities, lengths: Array, types: list[str]) -> Spans:
    """Set the entities of both sides against each other, in sequences of these lengths."""
    nothing, ends = types.index(NO_TYPE), lengths.cumsum()
    at = true.first.searchsorted(predicted.first)
    is_shared = np.append(true.first, -1)[at] == predicted.first
    is_shared &= np.append(true.last, -1)[at] == predicted.last
    of_true = np.full(len(true.first), nothing)
    of_true[at[is_shared]] = predicted.types[is_shared]
    n_true, n_spurious = (
        np.diff(first.searchsorted(ends), prepend=0)
        for first in (true.first, predicted.first[~is_shared])
    )
    counts = n_true + n_spurious
    rows = np.append(owners(n_true), owners(n_spurious))
    order = np.append(rows, np.flatnonzero(counts == 0)).argsort(kind="stable")
    sides = np.full((2, len(order)), nothing)
    sides[0, : len(true.first)] = true.types
    sides[1, : len(rows)] = np.append(of_true, predicted.types[~is_shared])
    return Spans(np.maximum(counts, 1), *(from_choices(side[order], types) for side in sides))
