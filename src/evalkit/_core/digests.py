"""What is kept of masks or sequences: enough of each row to weigh it in any group or resample."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._base.typing import Array, Data
from .._inputs.containers import as_column
from .._inputs.labels import encode, starts_run
from .._inputs.masks import Block, Cases, join_blocks
from .._inputs.ragged import owners
from .sums import Sums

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


def narrowed(cases: Cases) -> Cases:
    """With their labels in the least type that holds them."""
    return cases._replace(true=_narrowed(cases.true), predicted=_narrowed(cases.predicted))


def _narrowed(labels: Array) -> Array:
    if labels.dtype.kind not in "iu" or labels.itemsize == 1 or labels.ndim > 1 or not len(labels):
        return labels
    low, high = int(labels.min()), int(labels.max())
    return labels.astype(np.min_scalar_type(high if low >= 0 else min(low, -high - 1)))


class Digest(NamedTuple):
    """Predictions that may be labels are kept as `values`, which serve any reading and any metric.

    Of scores there are `choices`, the truth against the position that the rule gives them; the
    `sums` of each loss, with the rows on their last axis; and `scores` only if a metric needs them.
    """

    n_rows: int
    n_ignored: Array | int  # in each row; older checkpoints have only the total
    values: Cases | None = None
    choices: Cases | None = None
    sums: dict[str, list[Sums]] | None = None
    scores: Cases | None = None
    texts: list[str] | None = None  # the labels, where `values` holds their positions
    channels: "list[Digest] | None" = None

    @staticmethod
    def of_channels(channels: "list[Digest]") -> "Digest":
        """That of masks whose channels are scored each by itself."""
        return Digest(channels[0].n_rows, sum(own.n_ignored for own in channels), channels=channels)

    def of_rows(self, rows: Array) -> "Digest":
        """That of the rows at these positions, in that order."""
        return Digest(len(rows), *(_of_rows(field, rows) for field in self[1:]))


def _of_rows(field: Data, rows: Array) -> Data:
    """An array has the rows on its last axis, and a container is taken part by part."""
    if isinstance(field, (Cases, Digest)):
        return field.of_rows(rows)
    if isinstance(field, Sums):
        return Sums(*(_of_rows(part, rows) for part in field))
    if isinstance(field, dict):
        return {key: _of_rows(part, rows) for key, part in field.items()}
    if isinstance(field, list):
        return [_of_rows(part, rows) for part in field]
    return field[..., rows] if np.ndim(field) else field


def join_digests(parts: Sequence[tuple[int, Digest]]) -> Digest:
    """Each part has the number of its first row, which may have begun in the part before."""
    n_rows, texts = parts[-1][0] + parts[-1][1].n_rows, None
    if any(part.texts for _, part in parts):
        parts, texts = _with_shared_texts(parts)

    def joined(columns: list[Cases | None]) -> Cases | None:
        blocks = [Block(at, own) for (at, _), own in zip(parts, columns) if own is not None]
        if not blocks:
            return None
        every_row = Block(0, Cases(np.zeros(n_rows, np.int64), *np.zeros((2, 0), np.uint8)))
        return join_blocks([every_row, *blocks, every_row]).cases

    sums: dict[str, list[tuple[Array, Array]]] = {}
    n_ignored = np.zeros(n_rows, np.int64)
    for first, part in parts:
        rows = slice(first, first + part.n_rows)
        n_ignored[rows if np.ndim(part.n_ignored) else first] += part.n_ignored
        for key, pieces in (part.sums or {}).items():
            if key not in sums:
                shapes = [(*np.shape(piece.total)[:-1], n_rows) for piece in pieces]
                sums[key] = [(np.zeros(n_rows), np.zeros(shape)) for shape in shapes]
            for (weight, total), piece in zip(sums[key], pieces):
                weight[rows] += piece.weight
                total[..., rows] += piece.total
    return Digest(
        n_rows,
        n_ignored,
        joined([part.values for _, part in parts]),
        joined([part.choices for _, part in parts]),
        {key: [Sums(*piece) for piece in pieces] for key, pieces in sums.items()},
        joined([part.scores for _, part in parts]),
        texts=texts,
    )


def _with_shared_texts(
    parts: Sequence[tuple[int, Digest]],
) -> tuple[list[tuple[int, Digest]], list[str] | None]:
    """With positions among all the parts' texts. Beside a part without any, with the texts."""
    filled = [part for _, part in parts if part.values is not None and len(part.values.true)]
    texts = sorted({text for part in filled for text in part.texts or ()})
    are_coded = all(part.texts for part in filled)
    places = {text: at if are_coded else text for at, text in enumerate(texts)}
    dtype = np.min_scalar_type(len(texts)) if are_coded else np.dtype(object)

    def recoded(part: Digest) -> Digest:
        if not part.texts or part.values is None or not len(part.values.true):
            return part
        table = np.array([places[text] for text in part.texts], dtype)
        lengths, true, predicted, counts = part.values
        return part._replace(values=Cases(lengths, table[true], table[predicted], counts))

    return [(first, recoded(part)) for first, part in parts], texts if are_coded else None
