"""Whether each distinct word in the truth and the predictions is one class."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence, Set
from typing import Literal, NamedTuple

import numpy as np

from .._base.messages import AmbiguousInputError
from .._base.typing import Array
from .columns import Words
from .options import Match
from .spellings import doubtful_classes, loosely, refuse_alike, respelling

_FEW_CLASSES = 10
# A number with a unit or a currency. A code such as A01.1, LABEL_3 or v1.2 has neither.
_NUMBER = r"[-+]?\d[\d., ]*"
_UNIT, _CURRENCY = r"[^\d\s.,]\D{0,11}[23]?", r"[A-Z]{3} |[A-Z]{0,2}[^\w\s] ?"
_AMOUNT = re.compile(f"{_NUMBER}{_UNIT}|({_CURRENCY}){_NUMBER}")
_FRACTION = re.compile(r"\d[.,]\d")
# Two numbers in brackets may be the name of a bin.
_PRINTED_LIST = re.compile(r"""\[(['"].*|\d+|[^,]*,[^,]*,.*)\]|[({]['"].*['"],?[)}]""")
_BETWEEN_LABELS = re.compile(r"\s*[,;|]\s*")

# By --input label, by --task multiclass, or by neither.
Declared = Literal["labels", "classes"] | None


class ClassRules(NamedTuple):
    """What the options say of cells that hold words."""

    named: list[str]  # the classes that any option spells out
    listed: set[str]  # those of --labels
    match: Match | None
    is_one_class_each: bool  # as --task or --labels declares
    declares: Declared
    counts_right_rows: bool  # all that is asked for is the share of right rows, or of wrong ones
    order: Array | None  # the predictions' row for each of the truth's

    def settled(self, true: Words, predicted: Sequence[Words]) -> list[Words]:
        """The truth and the predictions with one spelling for each class. Refuses any doubt."""
        own, others = set(true.classes), {text for words in predicted for text in words.classes}
        if not self.is_one_class_each:
            _refuse_amounts(own, others)
            if (cell := _find_list(own | others)) and self._differs(_pieces, true, predicted):
                mark = _BETWEEN_LABELS.search(cell) if cell[0] not in "[({" else None
                flag = f" --item-sep '{mark[0].strip()}'" if mark else ""
                raise AmbiguousInputError(
                    f"A cell such as {cell!r:.60} may be a list of labels or one class; pass "
                    f"--task multilabel{flag}, or --task multiclass."
                )
        if self.match == "loose":
            spelling = respelling(own, others)
            return [words.respelled(spelling) for words in (true, *predicted)]
        if self.match is None:
            group = next(doubtful_classes(own, others, self.listed), None)
            if group and self._differs(loosely, true, predicted):
                refuse_alike(group, "labels")
        return [true, *predicted]

    def _differs(
        self, meaning: Callable[[str], Hashable], true: Words, predicted: Sequence[Words]
    ) -> bool:
        """Whether the result can change if cells of the same meaning count as the same."""
        if not (self.counts_right_rows and predicted):
            return True
        rows = slice(None) if self.order is None else self.order

        def n_right(key: Callable[[str], Hashable]) -> int:
            numbers: dict[Hashable, int] = {}
            truth, *sides = (
                np.array([numbers.setdefault(key(t), len(numbers)) for t in classes])[codes]
                for classes, codes in (true, *predicted)
            )
            return sum(int(np.count_nonzero(truth == side[rows])) for side in sides)

        return n_right(meaning) != n_right(str)


def _refuse_amounts(true: Set[str], predicted: Set[str]) -> None:
    """Classes too may have units, as "3 stars" does, so it takes two of three more signs."""
    spellings = true | predicted
    amounts = sorted(filter(_AMOUNT.fullmatch, spellings))
    are_many, have_fractions = len(amounts) > _FEW_CLASSES, any(map(_FRACTION.search, amounts))
    are_new = 2 * len(predicted - true) > len(predicted)
    if 2 * len(amounts) > len(spellings) and are_many + have_fractions + are_new > 1:
        raise AmbiguousInputError(
            f"Cells such as {amounts[0]!r} may be amounts or classes; remove all but the numbers "
            "if they are amounts, or pass --task multiclass."
        )


def _pieces(cell: str) -> frozenset[str]:
    """The labels that a cell would hold as a list."""
    if _PRINTED_LIST.fullmatch(cell):
        cell = cell[1:-1]
    pieces = _BETWEEN_LABELS.split(cell)
    return frozenset(piece.strip("'\"") for piece in (pieces if pieces[1:] else cell.split()))


def _find_list(spellings: Set[str]) -> str | None:
    """A cell in brackets, or whose pieces are classes, come in another order, or mix freely."""
    if printed := min(filter(_PRINTED_LIST.fullmatch, spellings), default=None):
        return printed
    several = {text: pieces for text in spellings if len(pieces := _pieces(text)) > 1}
    orders = Counter({loosely(text): pieces for text, pieces in sorted(several.items())}.values())
    sizes = {len(pieces) for pieces in orders}
    mix_freely = len(sizes) > 1 and len(orders) > 2 * len(frozenset[str]().union(*orders))
    return min(
        (
            text
            for text, own in several.items()
            if mix_freely or own <= spellings or orders[own] > 1
        ),
        default=None,
    )
