"""Whether the rows that share an id are copies of one row, judging by what is kept of them."""

import zlib
from collections.abc import Iterator

import numpy as np

from ..._base.typing import Array, Data
from ..._core.digests import Digest
from ..._inputs.boxes import ImageBoxes
from ..._inputs.labels import Coded, encode
from ..._inputs.masks import Cases
from ..._inputs.ragged import owners
from ..._reading.options import Options
from .kept_rows import KeptColumn, KeptRows, SparseRows

# A smaller change, as a share of the predictions' spread, may be the arithmetic's.
_ROUNDING = 1e-3


def require_copies(
    ids: Array, copies: KeptRows, first: KeptRows, options: Options, are_many: bool
) -> None:
    """Refuse ids that different rows share. The predictions of copies may differ, as by dropout.

    So may the grades of a sampler's few padded rows, and a truth that is cropped or masked at
    random. But where ids start anew in each batch or process, the repeats `are_many`.
    """
    columns = {
        "y_true": (copies.true, first.true),
        "sample_weight": (copies.weight, first.weight),
        "by": (copies.groups, first.groups),
        "clusters": (copies.clusters, first.clusters),
        "query": (copies.queries, first.queries),
    }
    differing = {name: _differ(*pair) for name, pair in columns.items() if pair[0] is not None}
    if are_many and options.is_composite:
        differing["y_true"] = _truth_in_brief(copies) != _truth_in_brief(first)
    elif are_many and options.task == "graded":
        differing["their grades"] = _differ(copies.predicted, first.predicted)
    for name, differs in differing.items():
        if differs.any():
            remedy = "its index in the whole data set, and not in a batch or a process"
            if first.queries is not None:
                remedy = "ids=[query, item]"
            raise ValueError(
                f"ids has {ids.item(differs.argmax())!r:.60} for rows that differ in {name}, so "
                f"they are no copies of one row; give each row an id of its own, such as {remedy}. "
                "Between epochs, call reset()."
            )


def have_other_predictions(copies: KeptRows, first: KeptRows) -> bool:
    """Whether they differ by more than rounding, as those of another epoch do."""
    return any(map(_has_moved, _predictions(copies), _predictions(first)))


def _predictions(table: KeptRows) -> Iterator[KeptColumn]:
    """Columns that stand for each row's prediction, however its batch was padded or split."""
    yield table.predicted
    if isinstance(table.contents, ImageBoxes):
        found = table.contents.found
        yield found.lengths
        for column in (*found.xywh.T, found.scores, _marks(found.labels)):
            yield np.bincount(owners(found.lengths), column, table.size)
    elif table.contents is not None:
        for digest in table.contents[0].channels or table.contents:
            kept = digest.values, digest.choices, digest.scores
            yield from (_cases_in_brief(cases) for cases in kept if cases is not None)
            for pieces in (digest.sums or {}).values():
                yield from (np.transpose(piece.total) for piece in pieces)


def _cases_in_brief(cases: Cases) -> Array:
    """For each row, a sum that changes with what is predicted for each true label."""
    predicted = cases.predicted
    are_scores = predicted.dtype.kind == "f" or predicted.ndim > 1
    if predicted.ndim > 1:
        predicted = _finite(predicted) @ np.arange(1, predicted.shape[1] + 1)
    terms = _marks(cases.true) * (_finite(predicted) if are_scores else _marks(predicted))
    sums = np.zeros(len(cases.lengths), terms.dtype)
    np.add.at(sums, owners(cases.lengths), terms * (1 if cases.counts is None else cases.counts))
    return sums


def _finite(numbers: Array) -> Array:
    return np.where(np.isfinite(numbers), numbers.astype(np.float64), 0)


def _has_moved(own: KeptColumn, other: KeptColumn) -> bool:
    """Whether two parts of one column differ by more than rounding."""
    if not (isinstance(own, np.ndarray) and own.dtype.kind == "f"):
        return bool(_differ(own, other).any())
    assert isinstance(other, np.ndarray)
    own, other = _finite(own), _finite(other)
    with np.errstate(all="ignore"):
        spread = np.abs(other - other.mean(axis=0)) + _ROUNDING * np.abs(other)
        return bool((np.abs(own - other).mean(axis=0) > _ROUNDING * spread.mean(axis=0)).any())


def _differ(own: Data, other: KeptColumn | None) -> Array:
    """For each row of two parts of one column, whether they differ."""
    if isinstance(own, Coded) and isinstance(other, Coded):
        own, other = own.codes, other.codes
    if isinstance(own, SparseRows) and isinstance(other, SparseRows):
        own, other = own.matrix(), other.matrix()
    differs: Array = (own != other).reshape(own.shape[0], -1).sum(axis=1) > 0
    return differs


def _truth_in_brief(table: KeptRows) -> Array:
    """A number for each composite row, which another truth seldom shares."""
    if isinstance(table.contents, ImageBoxes):
        boxes = table.contents.true
        return np.bincount(owners(boxes.lengths), boxes.xywh.sum(axis=1), table.size)
    assert table.contents is not None
    return _digest_in_brief(table.contents[0])


def _digest_in_brief(digest: Digest) -> Array:
    if digest.channels:
        weighted: Array = np.arange(1, len(digest.channels) + 1) @ np.array(
            list(map(_digest_in_brief, digest.channels))
        )
        return weighted
    cases = digest.values or digest.choices
    if cases is None or not len(cases.true):
        return np.zeros(digest.n_rows)
    counts = 1 if cases.counts is None else cases.counts
    return np.bincount(owners(cases.lengths), _marks(cases.true) * counts, digest.n_rows)


def _marks(labels: Array) -> Array:
    """A number for each label, which another seldom has."""
    if not len(labels):
        return np.zeros(0, np.int64)
    classes, codes = encode(labels, "y_true", fractions=True)
    marks = [zlib.crc32(ascii(label).encode()) % 65_521 + 1 for label in classes]
    return np.array(marks, np.int64)[codes]
