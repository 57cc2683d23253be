"""Tags such as "B-PER" and "O": what each says of its token, and whether data holds them."""

import re
from collections.abc import Collection
from itertools import chain
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from .._base.typing import Data, Label
from .containers import is_sparse
from .indicators import holds_collections
from .lazy import has_lazy
from .ragged import as_rows

Scheme: TypeAlias = Literal["IOB2", "IOBES", "BILOU"]

# The type of whatever is no entity. No tag can spell it.
NO_TYPE = ""
# A type has no space around it: "PER " would silently never match "PER".
_TAG = re.compile(r"([BIESLUM])(?:[-_](\S(?:.*\S)?))?", re.DOTALL)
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
    is_matrix = getattr(y_true, "ndim", 1) == 2 and not is_sparse(y_true)
    if has_lazy(y_true):
        return is_matrix and are_codes_of_tags
    may_be_text = getattr(getattr(y_true, "dtype", None), "kind", "") in ("O", "U", "T")
    if not ((is_matrix and (may_be_text or are_codes_of_tags)) or holds_collections(y_true)):
        return False
    rows = as_rows(y_true, "y_true")[:_ROWS_TO_TELL]
    lists = (row for row in rows if isinstance(row, (list, tuple)) or getattr(row, "ndim", 0) > 0)
    labels = chain.from_iterable(lists)
    if isinstance(first := next(labels, 0), str):
        return are_tags({first, *map(str, labels)})
    others = (np.ndim(code) or code not in (0, 1) for code in chain([first], labels))
    return are_codes_of_tags and any(others)
