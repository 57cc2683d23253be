"""Decide whether columns hold words or numbers, and read the labels in the options alike."""

import re
from collections.abc import Sequence

import numpy as np

from .._base.typing import Array, Label
from .class_cells import ClassRules
from .columns import Column, Words
from .number_cells import MISSING, first_word, kind_of, read_numbers
from .spellings import loosely, whole_numbers

_BOOLEANS = {"true": True, "false": False}
_IF_A_CLASS = "correct it or remove the row, or if it is a class, list the classes in --labels"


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
        coded, *settled = rules.settled(coded, list(of_words.values()))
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
