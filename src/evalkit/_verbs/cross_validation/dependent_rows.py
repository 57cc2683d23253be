"""Rows that depend on each other though no option says so: a series in time, and copies."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..._base.messages import AmbiguousInputError, say
from ..._base.typing import Array, Data
from ..._inputs.containers import is_from
from ..._inputs.labels import Coded
from ..._inputs.pairing import Named
from ..._inputs.times import as_moment, as_times
from ..folds import Folds
from .whole_groups import in_tested_group

_NEARLY_ALL = 0.9  # which leaves room for series that are stacked, and for a late row


def refuse_dated_rows(beside: Sequence[Named]) -> None:
    """Refuse to shuffle rows that an index puts in the order of time."""
    for name, data in beside:
        for source, dates, series in _dates_in_index(data, name):
            if _is_sorted(dates, series):
                raise AmbiguousInputError(
                    say(
                        "{} has a sorted index of dates, and shuffled folds would train on the "
                        "future of the rows that they test. Pass {time}{} for folds in time order, "
                        "or {shuffle} if the rows do not depend on each other.",
                        name,
                        source,
                        shuffle=True,
                    )
                )


def _dates_in_index(data: Data, name: str) -> Iterator[tuple[str, Array, list[Array]]]:
    """Each level of dates: the code that gets it, its times, and the codes of the outer levels."""
    if is_from(data, "pandas", "DataFrame", "Series"):
        index, source = data.index, f"{name}.index"
    elif is_from(data, "xarray", "DataArray") and data.dims[0] in data.indexes:
        index, source = data.indexes[data.dims[0]], f"{name}.indexes[{data.dims[0]!r}]"
    else:
        return
    if index.nlevels == 1:
        if (dates := _as_dates(index)) is not None:
            yield source, dates, []
        return
    for at, (level, codes) in enumerate(zip(index.levels, index.codes)):
        if (dates := _as_dates(level)) is not None and codes.min() >= 0:
            yield f"{source}.get_level_values({at})", dates[codes], list(index.codes[:at])


def _as_dates(index: Data) -> Array | None:
    """Dates, periods, durations or ISO text. None for any other index, or one that time refuses."""
    if index.dtype.kind not in "mMO" or not len(index):
        return None
    first = index[0]
    # Text without a dash, such as 20240131, is as likely a row's name.
    if index.dtype.kind == "O" and (
        (isinstance(first, str) and "-" not in first) or np.isnat(as_moment(first))
    ):
        return None
    try:
        dates = as_times(index.start_time if hasattr(index, "start_time") else index, "the index")
    except ValueError:
        return None
    return dates if dates.dtype.kind in "mM" else None


def _is_sorted(dates: Array, series: list[Array]) -> bool:
    """Whether they rise, or fall, at nearly every step: in all, or within each series."""
    steps = np.diff(dates).astype(np.int64)
    is_within = np.ones(len(steps), bool)
    for codes in series:
        is_within &= codes[1:] == codes[:-1]
    # In shuffled rows, the few neighbours that are of one series could be in order by chance.
    readings = [steps, steps[is_within]] if series and is_within.mean() >= 0.5 else [steps]
    signs = (np.sign(own[own != 0]) for own in readings)
    return any(len(own) and abs(own.mean()) >= 2 * _NEARLY_ALL - 1 for own in signs)


def refuse_parted_copies(copies: Coded, folds: Folds) -> None:
    """Refuse the caller's own folds, if one trains on a copy of a row that it tests."""
    for number, (train, test) in enumerate(folds):
        if (is_copy := in_tested_group(copies, train, test)).any():
            row = train[is_copy.argmax()]
            raise AmbiguousInputError(
                say(
                    "X holds copies of its rows, as after oversampling, and fold {} in {folds!s} "
                    "tests row {} but trains on its duplicate, row {}. Pass a count as {folds!s}, "
                    "which keeps copies in one fold, or oversample within the model. If equal "
                    "rows are separate cases, pass {groups}range(len(y)).",
                    number,
                    test[(copies.codes[test] == copies.codes[row]).argmax()],
                    row,
                )
            )
