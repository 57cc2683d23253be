"""A column to look for slices in: numbers, dates or words, of which any may be missing."""

import numpy as np

from .._base.typing import Array
from .._inputs.times import as_moment
from .columns import Column
from .number_cells import kind_of, read_numbers
from .sql import matches

# How R, pandas, databases and spreadsheets write a missing value.
_MISSING = r"(?i)|na|n/a|#n/a|nan|nat|null|<na>|\\N"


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
