"""`evaluate` on Dask collections: an accumulator for each block, merged as a tree."""

import math
from collections.abc import Hashable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..._base.optional import require
from ..._base.typing import Data
from ..._base.warnings import held_back, warn_all
from ..._inputs.containers import is_from
from ..._inputs.errors import prefixed
from ..._inputs.lazy import REMEDY, is_frame, is_lazy, require_one_order, share_steps
from ..._inputs.pairing import NAMES, Named, check_columns_in_step, check_row_keys
from ..._inputs.tables import length_of, take_rows
from ..._inputs.weights import check_length
from ..._results.report import Report
from .accumulator import Accumulator
from .batch import Arguments
from .settings import Settings
from .state import State

_KEYS = ("by", "clusters", "query")  # the arguments that may have several columns
_FAN_IN = 8  # how many accumulators one task merges
_MOST_WARNINGS = 5


class _Slot(NamedTuple):
    """The argument that a column belongs to, and its key or position if that has several."""

    argument: str
    key: Hashable = None
    is_listed: bool = False

    def __str__(self) -> str:
        return self.argument if self.key is None else f"{self.argument}[{self.key!r}]"


class _Partial(NamedTuple):
    """The result of some blocks, with the warnings that a worker cannot show to the caller."""

    accumulator: Accumulator
    warnings: dict[str, type[Warning]]


def evaluate_in_blocks(settings: Settings, arguments: Arguments) -> Report:
    """The report on Dask collections, or on data in memory as a single batch."""
    empty, columns = Accumulator._of(State(settings)), _columns(arguments)
    lazy = {slot: column for slot, column in columns.items() if is_lazy(column)}
    if lazy:
        require_one_order([(str(slot), column) for slot, column in columns.items()])
    has_blocks = lazy and all(is_frame(c) or hasattr(type(c), "rechunk") for c in lazy.values())
    if not has_blocks or (len(lazy) < len(columns) and not all(map(_chunks, lazy.values()))):
        # An argument that is already in memory has no blocks to pair with ones of unknown size.
        empty.update(**arguments._asdict())
        return empty.result()

    delayed = require("dask", "dask", "Dask input").delayed
    reader = _BlockReader(empty, list(columns))
    partials = [delayed(reader.read)(n, *own) for n, own in enumerate(_blocks(columns, delayed))]
    while len(partials) > 1:
        runs = (partials[at : at + _FAN_IN] for at in range(0, len(partials), _FAN_IN))
        partials = [delayed(_merge)(*run) for run in runs]
    whole: _Partial = partials[0].compute()
    warn_all(whole.warnings)
    return whole.accumulator.result()


def _columns(arguments: Arguments) -> dict[_Slot, Data]:
    columns: dict[_Slot, Data] = {}
    labelled: list[Named] = []
    for name, given in arguments._asdict().items():
        if name in _KEYS and isinstance(given, (Mapping, list, tuple)) and is_lazy(given):
            is_listed = not isinstance(given, Mapping)
            items = enumerate(given) if is_listed else dict(given).items()
            columns |= {_Slot(name, key, is_listed): column for key, column in items}
        elif given is not None or name in NAMES:
            is_labelled_array = is_from(given, "xarray", "DataArray") and is_lazy(given)
            labelled.append((name, given))
            if given is not None or name != "y_true":  # graded rows have no truth
                columns[_Slot(name)] = given.data if is_labelled_array else given
    if any(is_from(given, "xarray", "DataArray") for _, given in labelled):
        check_row_keys(labelled)
        check_columns_in_step(*labelled[:2])
    return columns


def _chunks(column: Data) -> tuple[int, ...] | None:
    """The number of rows in each block, where that is known."""
    if not hasattr(column, "chunks") or any(map(math.isnan, column.chunks[0])):
        return None
    return tuple(column.chunks[0])


def _blocks(columns: dict[_Slot, Data], delayed: Any) -> list[tuple[Any, ...]]:
    """For each block, the delayed part of each column. No optimisation splits a shared read."""
    frames = {slot: column for slot, column in columns.items() if is_frame(column)}
    arrays = {slot: c for slot, c in columns.items() if slot not in frames}
    if not frames and all(_chunks(c) for c in arrays.values() if is_lazy(c)):
        found = _rechunked(arrays, delayed)
    else:
        found = {slot: _array_blocks(column) for slot, column in arrays.items()}
        counts = {slot: len(blocks) for slot, blocks in found.items()}
        frames = _on_same_divisions(frames)
        _require_as_many({slot: frame.npartitions for slot, frame in frames.items()} | counts)
        found |= _frame_blocks(frames, is_alone=not arrays)
        _require_as_many({slot: len(blocks) for slot, blocks in found.items()})
    return list(zip(*(found[slot] for slot in columns)))


def _array_blocks(array: Data, rows: tuple[int, ...] | None = None) -> list[Any]:
    whole_rows = dict.fromkeys(range(1, array.ndim), -1)
    if rows is not None:
        array = array.rechunk({0: rows, **whole_rows})
    elif any(n_blocks > 1 for n_blocks in array.numblocks[1:]):
        array = array.rechunk(whole_rows)
    return list(array.to_delayed(optimize_graph=False).ravel())


def _rechunked(arrays: dict[_Slot, Data], delayed: Any) -> dict[_Slot, list[Any]]:
    """Cut all the columns where the most finely cut one is."""
    lengths = {slot: length_of(column, str(slot)) for slot, column in arrays.items()}
    first = next(iter(lengths))
    for slot, length in lengths.items():
        check_length(str(first), lengths[first], str(slot), length)
    rows = max((_chunks(c) or () for c in arrays.values() if is_lazy(c)), key=len)
    spans = list(pairwise(np.cumsum([0, *rows]).tolist()))
    return {
        slot: _array_blocks(column, rows)
        if is_lazy(column)
        else [delayed(take_rows(column, np.arange(*span)), traverse=False) for span in spans]
        for slot, column in arrays.items()
    }


def _on_same_divisions(frames: dict[_Slot, Data]) -> dict[_Slot, Data]:
    """Partitions that are cut at known places of one index can be cut alike."""
    cuts = {frame.divisions for frame in frames.values()}
    are_known = all(frame.known_divisions for frame in frames.values())
    if len(cuts) < 2 or not are_known or len({(cut[0], cut[-1]) for cut in cuts}) > 1:
        return frames
    finest = max(cuts, key=len)
    return {slot: frame.repartition(divisions=finest) for slot, frame in frames.items()}


def _require_as_many(counts: dict[_Slot, int]) -> None:
    first = next(iter(counts))
    for slot, count in counts.items():
        if count != counts[first]:
            raise ValueError(
                f"{first} has {counts[first]:,} partitions but {slot} has {count:,}, of sizes that "
                f"are not known, so their rows cannot be paired. {REMEDY}"
            )


def _frame_blocks(frames: dict[_Slot, Data], is_alone: bool) -> dict[_Slot, list[Any]]:
    """One query for all the columns, so that a file is read once and only for those."""
    if not frames:
        return {}
    dataframe = require("dask.dataframe", "dask", "Dask input")
    together = dataframe.map_partitions(
        _side_by_side, *frames.values(), meta=(None, object), enforce_metadata=False
    )
    # Optimising may join small files into one partition, which arrays beside them would not match.
    blocks = together.to_delayed(optimize_graph=is_alone and _stays_aligned(together))
    return {slot: [block[at] for block in blocks] for at, slot in enumerate(frames)}


def _stays_aligned(query: Data) -> bool:
    """It may also join the files of one column and not those of another, which Dask overlooks."""
    sources = query.optimize(fuse=False).expr.dependencies()
    return len({source.npartitions for source in sources}) < 2 and share_steps(sources)


def _side_by_side(*partitions: Data) -> list[Data]:
    return list(partitions)


class _BlockReader:
    """Opaque to Dask, which would otherwise look inside a tuple or a dataclass."""

    def __init__(self, empty: Accumulator, slots: list[_Slot]) -> None:
        self._empty, self._slots = empty, slots

    def read(self, number: int, *columns: Data) -> _Partial:
        _check_aligned(dict(zip(self._slots, columns)), number)
        given: dict[str, Any] = {"y_true": None}
        for slot, column in zip(self._slots, columns):
            if slot.key is None:
                given[slot.argument] = column
            elif slot.is_listed:
                given.setdefault(slot.argument, []).append(column)
            else:
                given.setdefault(slot.argument, {})[slot.key] = column
        accumulator = Accumulator._of(State(self._empty._state.settings))
        try:
            with held_back() as warnings:
                accumulator.update(**given)
        except ValueError as error:
            raise prefixed(f"In block {number}: ", error) from error
        return _Partial(accumulator, warnings)


def _check_aligned(columns: dict[_Slot, Data], number: int) -> None:
    (first, truth), *others = columns.items()
    indexed = [
        (s, c.index) for s, c in columns.items() if is_from(c, "pandas", "Series", "DataFrame")
    ]
    problems = [
        f"{first} has {length_of(truth, ''):,} rows but {slot} has {length_of(column, ''):,}"
        for slot, column in others
        if length_of(column, str(slot)) != length_of(truth, str(first))
    ]
    problems += [
        f"{indexed[0][0]} and {slot} have different indexes"
        for slot, index in indexed[1:]
        if len(index) and not index.equals(indexed[0][1])
    ]
    if problems:
        raise ValueError(f"In block {number}, {problems[0]}, so they cannot be paired. {REMEDY}")


def _merge(*partials: _Partial) -> _Partial:
    warnings = [item for partial in partials for item in partial.warnings.items()]
    accumulator = sum((partial.accumulator for partial in partials[1:]), partials[0].accumulator)
    return _Partial(accumulator, dict(list(dict(warnings).items())[:_MOST_WARNINGS]))
