"""Test rows that are also in train, beyond what chance would put there.

Rows are compared by a 64-bit hash, the sum of a random number for each of their values. Among a
million rows on each side, one false match has a chance of about 1 in 20 million.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._base.typing import Array
from ..._inputs.coded_tables import Codes, is_identifier
from ..._inputs.copied_rows import CodedColumn, copies_among
from ..._inputs.labels import starts_run

# A row is rare if, with its columns independent, fewer matches than this are expected in all.
_RARE = 1e-4
# A column with this many values counts towards a row being too detailed to repeat by nature.
_MANY_VALUES = 50
# Detailed rows that repeat as often within train are reported from this share of the test rows.
_TRICKLE = 0.01
# The chance of a false alarm, for rare rows and for the others.
_ALARM_IF_RARE, _ALARM_IF_COMMON = 1e-2, 1e-3
# In a big table even a slight drift is significant, so the excess must also be of some size.
_LEAST_EXCESS = 0.1
# In a small table nothing is significant. So repeats are also reported if they are this share of
# the test rows, and this many times as common as within train.
_GLARING_SHARE, _GLARING_FACTOR = 0.1, 8


class HashedRows(NamedTuple):
    """For each row of train and then of test: its hash, and the log of its chance.

    That is the chance of another row being equal to it, were the columns independent.
    `chance_of_detail` counts only the columns that have many values.
    """

    n_train: int
    hashes: Array
    chance: Array
    chance_of_detail: Array

    def add(self, column: Codes, rng: "np.random.Generator") -> "HashedRows":
        """With one more column."""
        codes = np.concatenate([column.train, column.test], dtype=np.intp)
        counts = np.bincount(codes)
        hashes = rng.integers(2**64, size=len(counts), dtype=np.uint64).take(codes)
        chance = np.log(_chance_of_values(counts, column)).take(codes)
        detail = self.chance_of_detail
        if len(counts) > _MANY_VALUES:
            detail = detail + chance
        return HashedRows(self.n_train, self.hashes + hashes, self.chance + chance, detail)

    @property
    def rare_below(self) -> float:
        """The log of the chance under which no row is expected to match."""
        return math.log(_RARE / (self.n_train * (len(self.hashes) - self.n_train)))

    def repeats(self) -> Array:
        """Mark each row that is equal to a training row other than itself."""
        order = self.hashes.argsort()
        kind = np.empty(len(order), np.intp)
        kind[order] = starts_run(self.hashes[order]).cumsum()
        in_train = np.bincount(kind[: self.n_train], minlength=len(kind) + 1)[kind]
        in_train[: self.n_train] -= 1
        return in_train > 0


def _chance_of_values(counts: Array, column: Codes) -> Array:
    """The chance that another row has each value, from how often it occurs in both tables.

    A value that just a row and its copy have would vouch for itself that way. Its chance is at most
    that of any two training rows agreeing, which is tiny in a column of measurements.
    """
    shares: Array = np.maximum(counts, 1) / counts.sum()
    if len(counts) <= _MANY_VALUES:
        return shares
    in_train, n_train = column.counts(), len(column.train)
    agreement = ((in_train * (in_train - 1.0)).sum() + 1) / (n_train * max(n_train - 1, 1))
    return np.where(counts <= 2, np.minimum(shares, agreement), shares)


class Duplicates(NamedTuple):
    """The test rows to report, and the shares of test and of train that repeat a training row."""

    rows: Array
    in_test: float
    in_train: float


class DuplicateSearch:
    """Takes the columns one at a time, and keeps only their codes."""

    def __init__(self, n_train: int, n_test: int) -> None:
        size = n_train + n_test
        self._features = HashedRows(n_train, np.zeros(size, np.uint64), *np.zeros((2, size)))
        self._identifiers: list[Codes] = []
        self._columns: list[CodedColumn] = []
        self._rng = np.random.default_rng(0)
        self.n_columns = 0

    def add(self, column: Codes) -> None:
        """Take in a column that both tables have."""
        self.n_columns += 1
        if is_identifier(column):
            self._identifiers.append(column)
        else:
            self._features = self._features.add(column, self._rng)
            self._columns.append(_stacked(column))

    def find(self, target: Codes | None) -> Duplicates:
        """Compare without identifiers, which a copy may have got anew, and then with them."""
        if len(self._identifiers) == self.n_columns:  # there is nothing else to compare
            for identifier in self._identifiers:
                self._features = self._features.add(identifier, self._rng)
        features, n_train = self._features, self._features.n_train
        whole = features if target is None else features.add(target, self._rng)
        repeats = whole.repeats()
        found = _too_many(whole, repeats) | _too_detailed(whole, repeats)
        if target is not None:  # under another target, only a wholesale copy counts
            found |= _too_many(features, features.repeats())
            found |= self._oversampled(target) & repeats[n_train:]
        for identifier in self._identifiers:
            found |= self._under_one_name(identifier)
        return Duplicates(found.nonzero()[0], repeats[n_train:].mean(), repeats[:n_train].mean())

    def _oversampled(self, target: Codes) -> Array:
        """Copies that were made before the split, and so are as common within train."""
        truth, n_train = _stacked(target), len(target.train)
        are_classes = len(target.values) <= _MANY_VALUES
        classes = truth.keys if are_classes else np.zeros_like(truth.keys)
        copies = copies_among(self._columns, [truth], classes)
        if copies is None:
            return np.zeros(len(target.test), bool)
        in_train = np.bincount(copies.codes[:n_train], minlength=len(copies.classes))
        are_copies: Array = in_train[copies.codes[n_train:]] > 0
        return are_copies

    def _under_one_name(self, identifier: Codes) -> Array:
        """Rows that agree in an identifier and in the rest, unless both tables just count rows."""
        from scipy.special import bdtrc

        n_train, hashes = self._features.n_train, self._features.hashes
        owner = np.full(len(identifier.values) + 1, -1)
        owner[identifier.train] = np.arange(n_train)
        partner = owner[identifier.test]
        is_same: Array = (partner >= 0) & (hashes[partner] == hashes[n_train:])
        for other in self._identifiers:
            # An identifier that is all new in test says nothing; any other must agree.
            if other is not identifier and other.counts()[other.test].any():
                is_same &= other.train[partner] == other.test
        n_same, n_shared = np.count_nonzero(is_same), np.count_nonzero(partner >= 0)
        if n_same in (0, n_shared):
            return is_same
        sizes = np.diff(np.flatnonzero(starts_run(np.sort(hashes[:n_train]))), append=n_train)
        by_chance = (sizes * (sizes - 1.0)).sum() / (n_train * max(n_train - 1, 1))
        if len(self._identifiers) > 1:  # rows do not agree in a second identifier by chance
            by_chance = 0.0
        return is_same & bool(bdtrc(n_same - 1, n_shared, by_chance) < _ALARM_IF_COMMON)


def _stacked(column: Codes) -> CodedColumn:
    return CodedColumn(np.concatenate([column.train, column.test]), column.values)


def _too_many(rows: HashedRows, repeats: Array) -> Array:
    """Mark the repeated test rows, of the rare or of the others, if train has far fewer."""
    is_rare, found = rows.chance < rows.rare_below, np.zeros(len(repeats), bool)
    for members, alarm in ((is_rare, _ALARM_IF_RARE), (~is_rare, _ALARM_IF_COMMON)):
        in_train, in_test = (int(own.sum()) for own in np.split(repeats & members, [rows.n_train]))
        n_train, n_test = (int(own.sum()) for own in np.split(members, [rows.n_train]))
        if _is_excess(in_train, in_test, n_train, n_test, alarm):
            found |= repeats & members
    return found[rows.n_train :]


def _too_detailed(rows: HashedRows, repeats: Array) -> Array:
    """Mark the repeated test rows that nature would not repeat, however few they are."""
    n_train, limit = rows.n_train, rows.rare_below
    in_train, in_test = np.split(repeats, [n_train])
    if in_test.mean() >= max(_GLARING_SHARE, _GLARING_FACTOR * in_train.mean()):
        return in_test
    if not in_train.any():
        are_rare_repeats: Array = in_test & (rows.chance[n_train:] < limit)
        return are_rare_repeats
    in_train, in_test = np.split(repeats & (rows.chance_of_detail < limit), [n_train])
    if in_test.mean() >= _TRICKLE:
        return in_test
    if in_train.any():
        return np.zeros(len(in_test), bool)
    # With a margin, since train's own repeats may lie just short of the limit.
    is_beyond_doubt: Array = rows.chance_of_detail[n_train:] < limit + math.log(_RARE)
    return in_test & is_beyond_doubt


def _is_excess(in_train: int, in_test: int, n_train: int, n_test: int, alarm: float) -> bool:
    """Fisher's test of the two rates. Repeats within train come in pairs, so they count half."""
    if not (in_test and n_train):
        return False
    rate = in_train / n_train
    if in_test / n_test - rate <= _LEAST_EXCESS * min(rate, 1 - rate):
        return False
    from scipy.stats import hypergeom

    n_pairs, n_repeated = (n_train + 1) // 2, (in_train + 1) // 2
    return bool(hypergeom.sf(in_test - 1, n_pairs + n_test, n_repeated + in_test, n_test) < alarm)
