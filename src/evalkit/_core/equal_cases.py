"""Merge the equal elements of each row, which leaves a few hundred cases of a million pixels."""

import numpy as np

from .._base.typing import Array
from .._inputs.cases import Cases
from .._inputs.containers import as_column
from .._inputs.labels import encode, starts_run
from .._inputs.ragged import owners

# Merging runs first pays where they are this long on average, as in any real mask.
_SHORTEST_RUN = 8
_SMALL_TABLE = 1 << 16


def count_equal(cases: Cases) -> Cases:
    """One case for each row, truth and predicted value, in any order within the row."""
    if not len(cases.true):
        return cases._replace(counts=np.zeros(0, np.int64))
    if cases.counts is None and {cases.true.dtype.kind, cases.predicted.dtype.kind} <= set("biuf"):
        cases = _merge_runs(cases)
    return _tabulate(cases)


def _merge_runs(cases: Cases) -> Cases:
    lengths, true, predicted, _ = cases
    starts = starts_run(true)
    starts |= starts_run(predicted)
    ends = lengths.cumsum()
    starts[ends[ends < len(true)]] = True
    if np.count_nonzero(starts) * _SHORTEST_RUN > len(true):
        return cases
    at = np.flatnonzero(starts)
    n_runs = np.diff(at.searchsorted(ends), prepend=0)
    return Cases(n_runs, true[at], predicted[at], np.diff(at, append=len(true)))


def _tabulate(cases: Cases) -> Cases:
    n_rows, n_cases = len(cases.lengths), len(cases.true)
    true_values, true = _numbered(cases.true, "y_true")
    predicted_values, predicted = _numbered(cases.predicted, "y_pred")
    shape = n_rows, len(true_values), len(predicted_values)
    size = shape[0] * shape[1] * shape[2]
    keys: Array = true.astype(np.uint16 if size < _SMALL_TABLE else np.int64)
    if n_rows > 1:
        keys += (owners(cases.lengths) * shape[1]).astype(keys.dtype)
    keys *= shape[2]
    np.add(keys, predicted, out=keys, casting="unsafe")
    if size <= max(2 * n_cases, _SMALL_TABLE):
        table = np.bincount(keys, cases.counts)
        cells: Array = np.flatnonzero(table)
        counts = table[cells].astype(np.int64)
    else:
        order = keys.argsort()
        firsts = np.flatnonzero(starts_run(keys[order]))
        cells = keys[order[firsts]]
        times = np.ones(n_cases, np.int64) if cases.counts is None else cases.counts[order]
        counts = np.add.reduceat(times, firsts)
    rows, true, predicted = np.unravel_index(cells, shape)
    lengths = np.bincount(rows, minlength=n_rows)
    return Cases(lengths, true_values[true], predicted_values[predicted], counts)


def _numbered(values: Array, name: str) -> tuple[Array, Array]:
    """Some values, and where each entry stands among them. Small integers need no coding."""
    if values.dtype.kind == "b":
        return np.array([False, True]), values.astype(np.uint8)
    if values.dtype.kind in "iu":
        low, high = int(values.min()), int(values.max())
        if low >= 0 and high < 256:
            return np.arange(high + 1, dtype=np.uint8), values.astype(np.uint8, copy=False)
    classes, codes = encode(values, name, fractions=name == "y_pred")
    return as_column(classes, name), codes
