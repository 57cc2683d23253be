"""The keys by which graded rows name their questions, and models that must have the same."""

from collections.abc import Hashable, Sequence

from .._base.messages import Advice, say
from .._base.typing import Data
from .answers import MOST_IDS
from .errors import listing
from .pairing import Named, check_row_keys, counts_rows, row_keys
from .queries import is_keyed
from .tables import length_of
from .weights import check_length


def question_ids(grades: Data) -> Sequence[Hashable] | None:
    """The keys of a dict, or an index that somebody set."""
    keys = row_keys(grades)
    return None if keys is None or (not is_keyed(grades) and counts_rows(keys)) else keys


def on_same_questions(models: Sequence[Named], *, has_query: bool) -> list[Data]:
    """Each model's grades, a dict's in the order of the first that has keys.

    An index of 0, 1, 2 counts too, as benchmarks number their questions so.
    """
    keyed = [(name, ids) for name, own in models if (ids := row_keys(own)) is not None]
    graded = [own for _, own in models] if has_query or not keyed else _in_one_order(models, keyed)
    lengths = [len(own) if is_keyed(own) else length_of(own, name) for name, own in models]
    for (name, _), length in zip(models, lengths):
        check_length(models[0][0], lengths[0], name, length)
    return graded


def _in_one_order(models: Sequence[Named], keyed: Sequence[Named]) -> list[Data]:
    first, order = keyed[0]
    for name, ids in keyed[1:]:
        if isinstance(ids, list) or isinstance(order, list) or not order.equals(ids):
            require_same_questions((first, list(order)), (name, list(ids)))
    ordered = [(n, {key: own[key] for key in order} if is_keyed(own) else own) for n, own in models]
    check_row_keys(ordered)  # a series stays as it is, since other columns may go by its positions
    return [own for _, own in ordered]


def require_same_questions(first: Named, other: Named) -> None:
    """Refuse two models, each with its list of ids, that answered different questions."""
    lacks = []
    for (name, own), (_, theirs) in ((other, first), (first, other)):
        known = set(own)
        if absent := [key for key in dict.fromkeys(theirs) if key not in known]:
            lacks.append(f"{name} lacks {len(absent):,} ({listing(absent, MOST_IDS)})")
    if lacks:
        text = (
            "{} and {} answered different questions: {}. Grade those too, or keep only the "
            "questions that all the models answered.{}"
        )
        by_position = Advice(" If the keys name no questions, pass arrays, which pair by position.")
        raise ValueError(say(text, first[0], other[0], " and ".join(lacks), by_position))
