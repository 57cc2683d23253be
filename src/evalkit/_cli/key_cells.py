"""The columns beside the truth and the predictions: keys, times and features."""

import re
from collections.abc import Sequence

import numpy as np

from .._base.messages import AmbiguousInputError
from .._base.typing import Array
from .._inputs.categories import Categorical
from .._inputs.dates import Dates, from_iso, have_one_order, open_order, read_dates
from .._inputs.errors import listing
from .._inputs.labels import distinct, encode
from .._inputs.spellings import (
    PLAIN_INTEGER,
    alike_numbers,
    alike_words,
    refuse_alike,
    whole_numbers,
)
from .._verbs.slices.bins import is_mostly_on_a_scale
from .columns import Column, Words
from .number_cells import MISSING, exactly, first_word, kind_of, numbers_or_nan, read_numbers
from .sql import matches
from .streams import tell

# Keys that a date could not stand for: those finer than microseconds, and the names of weeks.
STAYS_TEXT = re.compile(r":\d\d[.,]\d{6}0*[1-9]|-W")
_ROWS_SAMPLED, _FEW_VALUES = 5000, 50


def read_keys(column: Column, *, are_shown: bool) -> Categorical:
    """Groups, clusters or queries, of which those that are equal in value are one."""
    words = column.words()
    if not all(map(PLAIN_INTEGER.fullmatch, words.classes)):
        readings = _readings(column, words.classes)
        if readings and not any(map(STAYS_TEXT.search, words.classes)):
            words = _with_dates_alike(column, words, readings, are_shown=are_shown)
        else:
            words = _with_keys_alike(column, words, are_shown=are_shown)
        if not all(map(PLAIN_INTEGER.fullmatch, words.classes)):
            return Categorical(np.array(words.classes, object), words.codes)
    return Categorical(np.array([int(word) for word in words.classes]), words.codes)


def _with_keys_alike(column: Column, words: Words, *, are_shown: bool) -> Words:
    sheet = column.sheet
    are_of_one_width = len(set(map(len, words.classes))) == 1 and "".join(words.classes).isdigit()
    if sheet.options.match == "exact" or are_of_one_width:
        return words
    words = _with_whole_numbers(column, words)
    alike = alike_words(words.classes)
    groups = alike_numbers(words.classes, sheet.decimal) + alike
    if sheet.options.match == "loose":
        return _joined(words, groups)
    if groups and not are_shown:  # a group that is shown has the right value for its name
        refuse_alike(groups[0], f"cells of {column.name!r}")
    if alike:
        tell("note", f"The groups {listing(sorted(alike[0]))} are apart; --match loose joins them.")
    return words


def _with_whole_numbers(column: Column, words: Words) -> Words:
    wholes = whole_numbers(words.classes, column.sheet.decimal)
    return words.respelled(wholes) if any(text != own for text, own in wholes.items()) else words


def _with_dates_alike(
    column: Column, words: Words, readings: dict[str, Dates], *, are_shown: bool
) -> Words:
    """As ISO text. Where the order of day and month is open, they keep their own spelling."""
    first, *others = (in_iso(words.classes, own) for own in readings.values())
    if not others:
        return words.respelled(dict(zip(words.classes, first)))
    doubt = _doubt(column, words.classes, readings)
    if any(not len(set(first)) == len(set(own)) == len(set(zip(first, own))) for own in others):
        raise AmbiguousInputError(doubt)
    if are_shown and not have_one_order(list(readings.values())):
        tell("note", f"The groups are not in order of time. {doubt}")
    spelling = dict(zip(first, words.classes))
    return words.respelled({text: spelling[own] for text, own in zip(words.classes, first)})


def in_iso(texts: Sequence[str], dates: Dates) -> list[str]:
    """Each date in ISO's spelling, and any other text as it is."""
    return [text if iso is None else iso for text, iso in zip(texts, dates.iso_texts())]


def _joined(words: Words, groups: list[set[str]]) -> Words:
    """Each group of spellings under its commonest."""
    counts = dict(zip(words.classes, np.bincount(words.codes).tolist())) if groups else {}
    chosen = (max(sorted(group), key=counts.__getitem__) for group in groups)
    return words.respelled({text: own for group, own in zip(groups, chosen) for text in group})


def _readings(column: Column, texts: list[str], *, is_declared: bool = False) -> dict[str, Dates]:
    title, order = f"The column {column.name!r}", column.sheet.options.date_order
    return read_dates(texts, title, order, is_declared=is_declared)


def _doubt(column: Column, texts: list[str], readings: dict[str, Dates]) -> str:
    flags = " or ".join(f"--date-order {order}" for order in readings)
    return f"{open_order(texts, readings, f'The column {column.name!r}')}; pass {flags}."


def _starts_with_dates(column: Column) -> bool:
    """Some pass for numbers, as 08.2024 does."""
    query = f"SELECT coalesce({column.text}, '') FROM {column.sheet.table} LIMIT {_FEW_VALUES}"
    texts = [text for (text,) in column.sheet.database.run(query).fetchall() if text]
    return not column.is_typed_number and bool(_readings(column, texts))


def read_times(column: Column) -> Array:
    """Numbers or dates. Only their order matters."""
    is_numeric = kind_of(column) != "words" and not _starts_with_dates(column)
    if is_numeric and not np.isnan(numbers := numbers_or_nan(column)).all():
        return read_numbers(column) if np.isnan(numbers).any() else exactly(column, numbers)
    words = column.words()
    if not (readings := _readings(column, words.classes, is_declared=True)):
        return words.decoded()  # for the library to refuse
    times = next(iter(readings.values())).moments()[words.codes]
    if (is_unread := np.isnat(times)).any():
        column.refuse(int(is_unread.argmax()), "which is no date", "correct it or remove the row")
    if not have_one_order(list(readings.values())):
        raise AmbiguousInputError(_doubt(column, words.classes, readings))
    return times


def read_feature(column: Column) -> Array:
    """Floats with NaN, dates with NaT, or text with None, among which may be numbers or dates."""
    is_missing = column.fetch(matches(f"coalesce(trim({column.raw}), '')", MISSING)).astype(bool)
    if is_missing.all():
        return np.full(len(is_missing), np.nan)
    numbers = np.full(len(is_missing), np.nan)
    if kind_of(column, MISSING) == "numbers" and not _starts_with_dates(column):
        numbers = _numbers_among_words(column, is_missing)
        if not np.isnan(numbers[~is_missing]).any() and not _are_versions(column, numbers):
            days = _compact_days(numbers)
            return exactly(column, numbers) if days is None else days
    words = column.words(may_be_empty=True)
    used, codes = encode(words.codes[~is_missing], "codes")
    words = Words([words.classes[at] for at in np.array(used).tolist()], codes)
    values = _as_dates(column, words)
    if values is None:
        values = _as_levels(column, words, numbers[~is_missing])
    cells = np.full(len(is_missing), None, values.dtype)
    cells[~is_missing] = values
    return cells


def _compact_days(numbers: Array) -> Array | None:
    """The dates, if every number spells one as 20240822 does. They would pass for ids."""
    if not 1900e4 < np.nanmin(numbers) < np.nanmax(numbers) < 2100e4 or (numbers % 1 > 0).any():
        return None
    seen, codes = np.unique(numbers, return_inverse=True)
    days = np.array([from_iso(f"{number:.0f}") for number in seen.tolist()], "M8[us]")
    return days.take(codes) if np.array_equal(np.isnat(days), np.isnan(seen)) else None


def _numbers_among_words(column: Column, is_missing: Array) -> Array:
    try:
        return numbers_or_nan(column, is_missing)
    except ValueError:  # the decimal mark is in doubt, but beside words 1,2 may be a list
        if first_word(column, MISSING) is None:
            raise
        return np.full(len(is_missing), np.nan)


def _are_versions(column: Column, numbers: Array) -> bool:
    """Whether a column of few values tells 1.1 from 1.10."""
    first = numbers[:_ROWS_SAMPLED]
    seen = distinct(first[np.isfinite(first)])
    if column.is_typed_number or column.sheet.options.match == "loose" or len(seen) > _FEW_VALUES:
        return False
    groups = _alike_fractions(column, column.words(may_be_empty=True)) if (seen % 1).any() else []
    if groups and column.sheet.options.match is None:
        refuse_alike(groups[0], f"cells of {column.name!r}")
    return bool(groups)


def _alike_fractions(column: Column, words: Words) -> list[set[str]]:
    wholes = whole_numbers(words.classes, column.sheet.decimal)
    return alike_numbers([t for t in words.classes if t not in wholes], column.sheet.decimal)


def _as_dates(column: Column, words: Words) -> Array | None:
    if len(words.classes) < 2 or not (readings := _readings(column, words.classes)):
        return None
    moments = next(iter(readings.values())).moments()
    is_word = np.isnat(moments)
    if not is_mostly_on_a_scale(int((~is_word).sum()), int(is_word.sum())):
        return None
    if len(readings) > 1:
        raise AmbiguousInputError(_doubt(column, words.classes, readings))
    cells = (
        np.where(is_word, np.array(words.classes, object), moments) if is_word.any() else moments
    )
    return cells.take(words.codes)


def _as_levels(column: Column, words: Words, numbers: Array) -> Array:
    """Text, in which many numbers beside a few words stay numbers."""
    is_number = ~np.isnan(numbers)
    n_numbers, n_words = len(distinct(numbers[is_number])), len(distinct(words.codes[~is_number]))
    is_scale = n_numbers and n_words and is_mostly_on_a_scale(n_numbers, n_words)
    is_scale = is_scale and (n_numbers > _FEW_VALUES or not _alike_fractions(column, words))
    if column.sheet.options.match != "exact":
        words = _with_whole_numbers(column, words)
        if groups := alike_words(words.classes):
            words = _joined(words, groups)
            tell(
                "note",
                f"In {column.name!r}, words such as {listing(sorted(groups[0]))} count as one; "
                "--match exact keeps them apart.",
            )
    return np.where(is_number, numbers, words.decoded()) if is_scale else words.decoded()
