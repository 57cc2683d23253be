"""Tags such as "B-PER" and "O": what each says of its token, and whether data holds them."""

import re
from collections.abc import Collection, Set
from itertools import chain
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from .._base.typing import Data, Label
from .indicators import holds_collections
from .lazy import has_lazy
from .ragged import as_rows

Scheme: TypeAlias = Literal["IOB2", "IOBES", "BILOU"]

# The type of whatever is no entity. No tag can spell it.
NO_TYPE = ""
_TAG = re.compile(r"([BIESLUM])(?:[-_](.+))?", re.DOTALL)
_ROWS_TO_TELL = 1000


class Tag(NamedTuple):
    """Where in an entity of which type a token stands."""

    prefix: str
    type: str


OUTSIDE = Tag("O", NO_TYPE)


def as_tag(label: Label) -> Tag | None:
    """None if it is no tag. A bare prefix is of the one type "entity"."""
    if label == "O":
        return OUTSIDE
    found = _TAG.fullmatch(label) if isinstance(label, str) else None
    return found and Tag(found[1], found[2] or "entity")


def are_tags(labels: Collection[Label]) -> bool:
    """Whether some distinct labels are a tagger's. A few, such as "[PAD]", may be no tags."""
    tags = [str(label) for label in labels if as_tag(label)]
    has_types = any(tag.startswith(("B-", "I-", "S-", "U-", "B_", "I_")) for tag in tags)
    return 2 * len(tags) > len(labels) and (has_types or set(tags) >= {*"BIO"})


def holds_tags(y_true: Data, *, are_codes_of_tags: bool) -> bool:
    """Whether each row is a sequence of tags, or of their codes and not one-hot."""
    is_matrix = getattr(y_true, "ndim", 1) == 2 and not hasattr(y_true, "nnz")
    if has_lazy(y_true) or not (is_matrix or holds_collections(y_true)):
        return False
    rows = as_rows(y_true, "y_true")[:_ROWS_TO_TELL]
    first = next((row for row in rows if np.size(row) and hasattr(row, "__getitem__")), None)
    if first is None or isinstance(first, (Set, str, dict)):
        return False
    if not isinstance(next(iter(first)), str):
        return are_codes_of_tags and any(not np.isin(row, (0, 1)).all() for row in rows)
    filled = (row for row in rows if hasattr(row, "__iter__"))
    return are_tags(set(map(str, chain.from_iterable(filled))))
