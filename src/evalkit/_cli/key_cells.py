"""The columns beside the truth and the predictions: keys, times and features."""

import numpy as np

from .._base.typing import Array
from .._inputs.categories import Categorical
from .._inputs.times import as_moment
from .columns import Column
from .label_cells import PLAIN_INTEGER
from .number_cells import kind_of, read_numbers
from .sql import matches

# How R, pandas, databases and spreadsheets write a missing value.
_MISSING = r"(?i)|na|n/a|#n/a|nan|nat|null|<na>|\\N"


def read_keys(column: Column, *, are_shown: bool) -> Categorical:
    """Groups or queries: as typed, but in numeric order if they are plain whole numbers."""
    words = column.words()
    if all(map(PLAIN_INTEGER.fullmatch, words.classes)):
        return Categorical(np.array([int(word) for word in words.classes]), words.codes)
    return Categorical(np.array(words.classes, object), words.codes)


def read_times(column: Column) -> Array:
    """Numbers, or text for the library to read as dates."""
    return column.words().decoded() if kind_of(column) == "words" else read_numbers(column)


def read_feature(column: Column) -> Array:
    """Floats with NaN, dates with NaT, or text with None."""
    is_missing = column.fetch(matches(f"coalesce(trim({column.raw}), '')", _MISSING)).astype(bool)
    if is_missing.all():
        return np.full(len(is_missing), np.nan)
    if kind_of(column, _MISSING) == "numbers":
        return read_numbers(column, "correct it, or leave it out of --slices", is_missing)
    words = column.words(may_be_empty=True)
    is_used = np.bincount(words.codes[~is_missing], minlength=len(words.classes)) > 0
    moments = []
    for word, is_read in zip(words.classes, is_used.tolist()):
        moments.append(as_moment(word if is_read else None))
        if is_read and np.isnat(moments[-1]):
            texts = words.decoded()
            texts[is_missing] = None
            return texts
    dates: Array = np.array(moments)[words.codes]
    return dates
