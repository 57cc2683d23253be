"""Whether columns hold numbers or classes, and which words are one class, in the options too."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence, Set
from typing import Literal, NamedTuple

import numpy as np

from .._base.messages import AmbiguousInputError
from .._base.typing import Array, Label
from .._inputs.spellings import doubtful_classes, loosely, refuse_alike, respelling, whole_numbers
from .columns import Column, Words
from .number_cells import MISSING, first_word, kind_of, read_numbers
from .options import Match

_BOOLEANS = {"true": True, "false": False}
_IF_A_CLASS = "correct it or remove the row, or if it is a class, list the classes in --labels"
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

    def settled(self, true: Words, columns: Mapping[Column, Words]) -> list[Words]:
        """The truth and the predictions with one spelling for each class. Refuses any doubt."""
        predicted = columns.values()
        own, others = set(true.classes), {text for words in predicted for text in words.classes}
        if not self.is_one_class_each:
            _refuse_amounts(own, others)
            if (cell := _find_list(own | others)) and self._differs(_pieces, true, columns):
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
            if group and self._differs(loosely, true, columns):
                refuse_alike(group, "labels")
        return [true, *predicted]

    def _differs(
        self, meaning: Callable[[str], Hashable], true: Words, predicted: Mapping[Column, Words]
    ) -> bool:
        """Whether the result can change if cells of the same meaning count as the same."""
        if not (self.counts_right_rows and predicted):
            return True
        orders = [slice(None) if c.sheet.order is None else c.sheet.order for c in predicted]

        def n_right(key: Callable[[str], Hashable]) -> int:
            numbers: dict[Hashable, int] = {}
            truth, *sides = (
                np.array([numbers.setdefault(key(t), len(numbers)) for t in classes])[codes]
                for classes, codes in (true, *predicted.values())
            )
            return sum(
                int(np.count_nonzero(truth == own[rows])) for own, rows in zip(sides, orders)
            )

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


def split_list(given: Sequence[str] | None) -> list[str]:
    """An option's values, which may also come as one with commas."""
    values = given[0].split(",") if given and len(given) == 1 else given or []
    return [value.strip() for value in values]


def is_number(text: str) -> bool:
    """Whether the text is a plain number, with either decimal mark."""
    return bool(re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", text.strip()))


def read_pair(
    truth: Column, predictions: Sequence[Column], rules: ClassRules, *, are_scores: bool
) -> tuple[Array, list[Array]]:
    """The truth and each prediction."""
    kinds = ["numbers" if are_scores else kind_of(column) for column in predictions]
    of_labels = [truth] if are_scores else [truth, *predictions]
    if (
        kind_of(truth) == "numbers"
        and "codes" not in kinds
        and not _has_word(of_labels, rules.named)
        and (are_scores or not _mix_numbers_and_words(truth, predictions, rules))
    ):
        true = read_numbers(truth, _IF_A_CLASS)
        return true, [_beside_numbers(column, own) for column, own in zip(predictions, kinds)]
    coded, of_words = truth.words(), {}
    has_digits = any(map(is_number, coded.classes))
    for column, own in zip(predictions, kinds):
        # Beside classes that are spelled with digits, a prediction's digits are a class too.
        if own != "numbers" or (has_digits and not are_scores):
            words = column.words()
            if own != "numbers" or _share_a_class(coded, words):
                of_words[column] = words
    if rules.declares and rules.match != "exact":  # 12.0 is 12, as in a column of numbers
        coded = coded.respelled(whole_numbers(coded.classes, truth.sheet.decimal))
        for column, words in of_words.items():
            of_words[column] = words.respelled(whole_numbers(words.classes, column.sheet.decimal))
    if not _are_booleans(coded):
        coded, *settled = rules.settled(coded, of_words)
        of_words = dict(zip(of_words, settled))
    found = [_as_words(of_words[c]) if c in of_words else read_numbers(c) for c in predictions]
    return _as_words(coded), found


def _mix_numbers_and_words(truth: Column, predictions: Sequence[Column], rules: ClassRules) -> bool:
    """Whether declared labels have a word among them, as "seven" and "3/4" are among answers.

    A mark such as NA is a gap and no word, but for an answer under --input label.
    """
    has_word = False
    for column in (truth, *predictions) if rules.declares else ():
        is_gap = MISSING if column is truth or rules.declares != "labels" else ""
        has_word = has_word or first_word(column, is_gap) is not None
    return has_word and all(_share_a_class(truth.words(), own.words()) for own in predictions)


def _share_a_class(true: Words, predicted: Words) -> bool:
    return not set(map(loosely, true.classes)).isdisjoint(map(loosely, predicted.classes))


def _has_word(columns: Sequence[Column], named: Sequence[str]) -> bool:
    """Whether a class that the options name, and that is no number, occurs in the columns."""
    words = {label for label in named if not is_number(label)}
    return bool(words) and any(words.intersection(c.words().classes) for c in columns)


def _beside_numbers(column: Column, kind: str) -> Array:
    if kind == "words" and _are_booleans(words := column.words()):
        return _as_words(words)
    return read_numbers(column, "correct it or remove the row, or for labels pass --input label")


def _are_booleans(words: Words) -> bool:
    return all(word.lower() in _BOOLEANS for word in words.classes)


def _as_words(words: Words) -> Array:
    if _are_booleans(words):
        return np.array([_BOOLEANS[word.lower()] for word in words.classes])[words.codes]
    return words.decoded()


def as_label(text: str, truth: Array, flag: str) -> Label:
    """A class that an option names, in the type of the truth."""
    text, first = text.strip(), truth.item(0)
    if isinstance(first, str):
        classes = set(truth.tolist())
        alike = [known for known in classes if loosely(known) == loosely(text)]
        return alike[0] if len(alike) == 1 else text
    if isinstance(first, bool) and text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    if not is_number(text):
        raise ValueError(f"{flag} has {text!r}, but the true labels are numbers, such as {first}.")
    try:
        return int(text)
    except ValueError:
        number = float(text.replace(",", "."))
        return int(number) if number.is_integer() else number
