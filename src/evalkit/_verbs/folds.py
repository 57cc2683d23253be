"""`folds` in any of its forms, as pairs of training and test rows."""

import itertools
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from functools import partial
from typing import Literal, Protocol, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from .._base.caching import cached_property
from .._base.typing import Array, Data, Label
from .._inputs.containers import as_column, is_sparse, to_numpy
from .._inputs.errors import ArgumentError
from .._inputs.indicators import holds_collections
from .._inputs.labels import encode
from .._inputs.options import as_count
from .._inputs.pairing import Named, check_in_step
from .._inputs.weights import check_length

MOST_FOLDS = 20_000
_INNER_FOLDS = 4
_FEW_CODES = 8
_FORMS = 'a count, one fold id per row, "loo", a splitter, or (train, test) index pairs'


class Splitter(Protocol):
    """An object that makes folds, as scikit-learn's KFold does."""

    def split(self, features: Array, classes: Array, /) -> Iterable[Sequence[ArrayLike]]:
        """Each fold's training rows and test rows."""


# A count, "loo", a splitter, one fold id per row, or (train, test) pairs.
FoldsLike: TypeAlias = (
    int | np.integer | Literal["loo"] | Splitter | Iterable[Label] | Iterable[Sequence[ArrayLike]]
)

# The rows themselves, a function that finds them from the test rows, or None for all the others.
TrainingRows: TypeAlias = Array | Callable[[Array], Array] | None


class Folds:
    """Iterates over each fold's training and test rows, and finds the former only when asked."""

    def __init__(self, n_rows: int, pairs: Sequence[tuple[TrainingRows, Array]]) -> None:
        self.n_rows, self._pairs = n_rows, pairs

    def __len__(self) -> int:
        return len(self._pairs)

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        for train, test in self._pairs:
            train = train(test) if callable(train) else train
            yield (_others(test, self.n_rows) if train is None else train), test

    @cached_property
    def _has_repeats(self) -> bool:
        return bool(np.bincount(self._tested()).max() > 1)

    @cached_property
    def _ids(self) -> Array:
        """The fold that tests each row; rows that none tests have a number of their own."""
        ids = np.full(self.n_rows, len(self))
        for number, (_, test) in enumerate(self._pairs):
            ids[test] = number
        return ids

    def tests(self) -> list[Array]:
        """Each fold's test rows."""
        return [test for _, test in self._pairs]

    def training_sizes(self, units: Array | None = None) -> list[int]:
        """How many rows each fold trains on, or how many of the `units` that code the rows."""
        if units is not None:
            return [int(np.count_nonzero(np.bincount(units[train]))) for train, _ in self]
        return [
            self.n_rows - len(test)
            if train is None
            else len(train(test) if callable(train) else train)
            for train, test in self._pairs
        ]

    def packed_trains(self) -> list[bytes | None]:
        """Each fold's training rows in a bit a row or less, or None if they are all the others."""
        return [
            None if given is None else pack(np.bincount(train, minlength=self.n_rows) > 0)
            for (given, _), (train, _) in zip(self._pairs, self)
        ]

    @cached_property
    def walk_forward(self) -> bool:
        """Whether they are several, and each trains only on rows above those that it tests."""
        return len(self) > 1 and all(train.max() < test.min() for train, test in self)

    def _tested(self) -> Array:
        return np.concatenate(self.tests())

    def pool(self, predictions: list[Data]) -> tuple[Array, Data]:
        """The tested rows in order, and each one's prediction, from those of each fold."""
        rows = self._tested()
        order = rows.argsort(kind="stable")
        if not any(map(is_sparse, predictions)):
            return rows[order], np.concatenate(predictions)[order]
        from scipy.sparse import csr_array, vstack

        return rows[order], vstack(list(map(csr_array, predictions)), format="csr")[order]

    def within(self, train: Array, strata: Array, seed: int) -> "Folds":
        """A few folds of some training rows, for a choice that must not see the test rows.

        They are unions of these folds where possible, so rows that belong together stay together.
        """
        if not self._has_repeats:
            present, codes = encode(self._ids[train], "folds")
            if len(present) > 1:
                merged = np.random.default_rng(seed).permutation(len(present)) % _INNER_FOLDS
                return from_codes(merged[codes])
        return _deal(min(_INNER_FOLDS, len(train)), strata[train], seed)


def as_folds(
    folds: FoldsLike,
    beside: Sequence[Named],
    strata: Array,
    seed: int,
    is_kept: Array | None = None,
) -> Folds:
    """Check `folds`. A count or a splitter spreads each code in `strata` evenly over the folds.

    Fold ids are checked against the arguments `beside` for length and row order. Fold ids and index
    pairs refer to all the caller's rows, while `strata` has only those that `is_kept` marks.
    """
    n_rows, seed = len(strata), as_count("seed", seed, 0)
    if isinstance(folds, str) and folds == "loo":
        check_number(n_rows)
        return from_codes(np.arange(n_rows))
    if isinstance(folds, (int, np.integer)):
        if as_count("folds", folds, 2) > n_rows:
            raise ValueError(f"folds is {folds:,} but there are {n_rows:,} rows; use fewer folds.")
        check_number(int(folds))
        return _deal(int(folds), strata, seed)
    if isinstance(folds, (str, bytes, type)):
        raise ArgumentError(f"folds must be {_FORMS}, not {folds!r}.")
    if is_splitter(folds):
        return _from_pairs(_run_splitter(folds, strata), n_rows)
    if not isinstance(folds, Iterable):
        raise ArgumentError(f"folds must be {_FORMS}, not {folds!r:.60}.")
    if isinstance(folds, Iterator) or holds_collections(folds) or _is_empty(folds):
        return _from_pairs(folds, n_rows, is_kept)
    column = as_column(folds, "folds")
    check_length(beside[0][0], n_rows if is_kept is None else len(is_kept), "folds", len(column))
    check_in_step(beside, ("folds", folds))
    ids = encode(column if is_kept is None else column[is_kept], "folds", fractions=True)
    check_number(len(ids.classes))
    return from_codes(ids.codes)


def is_splitter(folds: FoldsLike) -> TypeGuard[Splitter]:
    """Whether it makes folds. Text and tensors have a method `split` too."""
    is_data = isinstance(folds, (str, bytes, type)) or hasattr(folds, "shape")
    return hasattr(folds, "split") and not is_data


def _is_empty(folds: FoldsLike) -> bool:
    return isinstance(folds, Sized) and not len(folds)


def check_number(n_folds: int) -> None:
    """Refuse too few folds, or too many."""
    if n_folds < 2:
        raise ValueError("folds makes one fold, which leaves no rows to train on; give 2 or more.")
    if n_folds > MOST_FOLDS:
        raise ValueError(
            f"folds makes more than the limit of {MOST_FOLDS:,} folds; use a count, as in folds=10."
        )


def _deal(n_folds: int, strata: Array, seed: int) -> Folds:
    """Shuffle each stratum and deal its rows round the folds, going on where the last stopped."""
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    codes, n_dealt = np.empty(len(strata), np.min_scalar_type(n_folds)), 0
    turns = np.tile(np.arange(n_folds, dtype=codes.dtype), len(strata) // n_folds + 1)
    for places in _places_by_code(strata.take(shuffled)):
        codes[shuffled.take(places)] = turns[n_dealt : n_dealt + len(places)]
        n_dealt += len(places)
    return from_codes(codes)


def _places_by_code(codes: Array) -> list[Array]:
    """Where each code from 0 stands. A pass for each of a few codes is quicker than a sort."""
    if (n_codes := int(codes.max()) + 1) <= _FEW_CODES:
        return [(codes == code).nonzero()[0] for code in range(n_codes)]
    return np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])


def from_codes(codes: Array) -> Folds:
    """Folds from the number of the one that tests each row."""
    return Folds(len(codes), [(None, test) for test in _places_by_code(codes)])


def pack(marks: Array) -> bytes:
    """A mask of the rows, compressed."""
    return zlib.compress(np.packbits(marks).tobytes(), 1)


def from_packed(n_rows: int, trains: list[bytes | None], rows: Array, fold_ids: Array) -> Folds:
    """Folds from their `packed_trains`, and from the row and the fold of each test."""

    def unpack(packed: bytes, _: Array) -> Array:
        return np.unpackbits(np.frombuffer(zlib.decompress(packed), np.uint8)).nonzero()[0]

    pairs = zip(trains, _places_by_code(fold_ids))
    return Folds(n_rows, [(None if t is None else partial(unpack, t), rows[at]) for t, at in pairs])


def _run_splitter(splitter: Splitter, strata: Array) -> Iterator[Sequence[ArrayLike]]:
    try:
        yield from splitter.split(np.zeros((len(strata), 1)), strata)
    except ValueError as error:
        raise ValueError(
            f"folds, a {type(splitter).__name__}, could not split the rows: {error} If it needs "
            "groups, pass folds=splitter.split(X, y, groups)."
        ) from error


def _from_pairs(
    given: Iterable[Label | Sequence[ArrayLike]], n_rows: int, is_kept: Array | None = None
) -> Folds:
    pairs: list[tuple[Array | None, Array]] = []
    for number, pair in enumerate(itertools.islice(given, MOST_FOLDS + 1)):
        if not (isinstance(pair, Sized) and isinstance(pair, Iterable) and len(pair) == 2):
            raise ValueError(f"folds has no (train, test) pair at fold {number}; pass {_FORMS}.")
        train, test = (
            _as_rows(rows, f"The {side} part of fold {number} in folds", n_rows, is_kept)
            for rows, side in zip(pair, ("training", "test"))
        )
        rest = _others(test, n_rows)
        is_rest = np.array_equal(train, rest)
        if not is_rest and len(shared := np.intersect1d(train, test)):
            raise ValueError(
                f"Fold {number} in folds both trains and tests on row {shared[0]}, so its score "
                "would not be out of fold; keep the two parts apart."
            )
        pairs.append((None if is_rest else train, test))
    if not pairs:
        raise ValueError("folds is empty, perhaps a generator that was used up; make it anew.")
    check_number(max(len(pairs), 2))  # one pair is a plain hold-out
    return Folds(n_rows, pairs)


def _as_rows(given: ArrayLike, where: str, n_rows: int, is_kept: Array | None) -> Array:
    """Row numbers among the kept rows, from the caller's row numbers or mask."""
    if is_kept is not None:
        callers = _as_rows(given, where, len(is_kept), None)
        given = (is_kept.cumsum() - 1)[callers[is_kept[callers]]]
    rows = to_numpy(given, where)
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = rows.nonzero()[0]
    if not rows.size:
        raise ValueError(f"{where} is empty; give it at least one row.")
    if rows.ndim != 1 or rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n_rows:
        raise ValueError(
            f"{where} must be row positions from 0 to {n_rows - 1}, or a mask over the rows; "
            "use positions, not index labels."
        )
    return rows.astype(np.intp)


def _others(rows: Array, n_rows: int) -> Array:
    is_other = np.ones(n_rows, bool)
    is_other[rows] = False
    return is_other.nonzero()[0]
