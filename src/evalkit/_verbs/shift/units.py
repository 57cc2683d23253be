"""Rows that depend on each other, such as one customer's or copies, and what they are worth."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ..._base.typing import Array
from ..._inputs.coded_tables import MISSING
from ..._inputs.labels import distinct
from ..slices.bins import Binned

_FEWEST_GROUPS = 10
_FEWEST_SUBJECTS = 30  # that a measurement must tell apart, since a scale also has steps
_LARGEST_GROUP = 0.2  # of its table; a commoner value is a default, such as 0
_LEAST_TIED, _TELLING_Z, _NEARLY_ALL = 0.01, 3.0, 0.98
_BY_CHANCE = 0.1  # of the rows, the most that may have an equal by chance where copies are sought


class GroupingKey(NamedTuple):
    """Rows with an equal code above 0 belong together, in `n_pairs` pairs.

    A key without a `column` is the whole row. One that `is_numbering` holds whole numbers that lie
    close together, and so is an id if it proves to be a key.
    """

    column: Hashable
    codes: Array
    n_pairs: float
    is_id: bool
    is_numbering: bool = False


def bin_counts(codes: Array, n_bins: int, n_train: int) -> Array:
    """A line of counts for the first `n_train` rows, and one for the others."""
    return np.array([np.bincount(own, minlength=n_bins) for own in np.split(codes, [n_train])])


def key_of(
    name: Hashable, codes: Array, counts: Array, *, is_id: bool = False, is_ordered: bool = False
) -> GroupingKey | None:
    """The column as a key, if its values repeat within a table far more than across the two."""
    repeated = np.flatnonzero(counts[0, 1:] + counts[1, 1:] > 1) + 1
    own, sizes = counts[:, repeated], counts.sum(1)
    rows, is_apart = own.sum(0).astype(np.float64), (own == 0).any(0)
    if np.count_nonzero(is_apart) < _FEWEST_GROUPS:
        return None
    is_small = (own <= _LARGEST_GROUP * sizes[:, None]).all(0) | is_id
    chance = ((sizes / sizes.sum())[:, None] ** rows).sum(0)
    excess = (rows * (is_apart - chance)) @ is_small
    possible = (rows * (1 - chance)) @ is_small
    noise = np.sqrt((rows**2 * chance * (1 - chance)) @ is_small)
    # New customers may stand beside returning ones, so any clear excess counts for an id.
    if excess <= max(_TELLING_Z * noise, _LEAST_TIED * sizes.min(), 0 if is_id else possible / 2):
        return None
    is_test = own[0, is_apart] == 0
    n_turns = np.count_nonzero(is_test[1:] != is_test[:-1])
    if is_ordered and 2 * n_turns < len(is_test) * is_test.var():
        return None  # the values lie in separate ranges, so they have moved
    is_group = np.zeros(counts.shape[1], bool)
    is_group[repeated] = is_tied = is_small & (is_apart | is_id)
    return GroupingKey(name, codes * is_group[codes], float(rows * (rows - 1) @ is_tied / 2), is_id)


def choose_key(keys: Sequence[GroupingKey], columns: Sequence[Binned]) -> GroupingKey | None:
    """The key that ties the most rows: an id, or a measurement of a subject or a copied row."""
    for key in sorted(keys, key=lambda own: (not own.is_id, -own.n_pairs)):
        if key.is_id or _fixes_another(key, columns):
            return key
    return None


def is_category(key: GroupingKey, columns: Sequence[Binned]) -> bool:
    """A feature with more rows to a value than it has values, such as the length of a route."""
    is_feature = not key.is_numbering and any(own.name == key.column for own in columns)
    return is_feature and bool(
        2 * key.n_pairs / np.count_nonzero(key.codes) > len(key.codes) ** 0.5
    )


def _fixes_another(key: GroupingKey, columns: Sequence[Binned]) -> bool:
    """Values that were rounded another way also stay in one table, but tell no other column's."""
    rows = np.flatnonzero(key.codes)
    first = np.empty(key.codes.max() + 1, np.intp)
    first[key.codes[rows]] = rows
    partners = first[key.codes[rows]]
    rows, partners = rows[partners != rows], partners[partners != rows]
    if len(distinct(partners)) < _FEWEST_SUBJECTS:
        return False
    for column in columns:
        own = column.codes[rows]
        by_chance = ((np.bincount(own) / len(own)) ** 2).sum()
        agreement = np.mean(own == column.codes[partners])
        if column.name != key.column and 1 - agreement < (1 - _NEARLY_ALL) * (1 - by_chance):
            return True
    return False


def key_of_copies(columns: Sequence[Binned], n_train: int) -> GroupingKey | None:
    """Equal rows, where the columns have too many combinations for that to be chance."""
    n_rows, rng = len(columns[0].codes), np.random.default_rng(0)
    for side in (slice(n_train), slice(n_train, None)):
        counts = (np.bincount(own.codes[side]) for own in columns)
        if sum(np.log((own @ own) / own.sum() ** 2) for own in counts) > np.log(
            _BY_CHANCE / n_rows
        ):
            return None
    hashes = np.zeros(n_rows, np.uint64)
    for column in columns:
        hashes += rng.integers(2**64, size=column.n_bins, dtype=np.uint64).take(column.codes)
    ordered = np.sort(hashes)
    if np.count_nonzero(ordered[1:] == ordered[:-1]) < _FEWEST_GROUPS:
        return None
    codes = np.unique(hashes, return_inverse=True)[1] + 1
    return key_of(None, codes, bin_counts(codes, codes.max() + 1, n_train))


def _renumbered(codes: Array) -> Array:
    """From 0, without gaps."""
    dense: Array = ((np.bincount(codes) > 0).cumsum() - 1)[codes]
    return dense


class Units:
    """The rows of train and then of test, as the units that are independent.

    Without `groups`, each row is one. A group with rows in both tables is a unit in each.
    """

    def __init__(self, n_train: int, n_test: int, groups: Array | None = None) -> None:
        self.n_train, self.sizes, self.groups = n_train, np.array([n_train, n_test]), groups
        self.n_units, self._companions = self.sizes, np.zeros(2)
        if groups is not None:
            alone = groups.max() + 1 + np.arange(len(groups))
            self.groups = _renumbered(np.where(groups == MISSING, alone, groups))
            sides = list(map(_renumbered, np.split(self.groups, [n_train])))
            self.n_units = np.array([own.max() + 1 for own in sides])
            self._codes = np.append(sides[0], sides[1] + self.n_units[0])
            # How many other rows the average row of each table shares its unit with.
            self._companions = np.array([np.bincount(own)[own].mean() - 1 for own in sides])

    @property
    def are_rows(self) -> bool:
        return not self._companions.any()

    def among(self, rows: Array) -> "Units":
        """Those of some rows, which are in order."""
        n_train = int(rows.searchsorted(self.n_train))
        groups = None if self.groups is None else self.groups[rows] + 1
        return Units(n_train, len(rows) - n_train, groups)

    def halves(self, rng: "np.random.Generator") -> Array:
        """Mark a random half of each table's units. No group is parted."""
        groups = np.arange(self.sizes.sum()) if self.groups is None else self.groups
        where = np.zeros(groups.max() + 1, np.uint8)
        where[groups[: self.n_train]] = 1
        where[groups[self.n_train :]] |= 2
        order = rng.permutation(len(where))
        is_marked = np.zeros(len(where), bool)
        is_marked[order[where[order].argsort(kind="stable")][::2]] = True
        of_rows: Array = is_marked[groups]
        return of_rows

    def covariance(self, column: Binned) -> Array:
        """Of the bins' marks, for each row, as the units' totals show it."""
        from scipy.sparse import csr_array

        shape = self.n_units.sum(), column.n_bins
        table = csr_array((np.ones(len(self._codes)), (self._codes, column.codes)), shape=shape)
        products, shares = (table.T @ table).toarray(), table.sum(0) / len(self._codes)
        centring = np.eye(column.n_bins) - shares[:, None]
        centred: Array = centring @ products @ centring.T / len(self._codes)
        return centred

    def variance(self, centred: Array) -> float:
        """The same of one value for each row."""
        totals = centred if self.are_rows else np.bincount(self._codes, centred)
        return float(totals @ totals / len(centred))

    def effective_sizes(self, inflation: Array) -> Array:
        """The independent rows that each table is worth, where units inflate a variance so much."""
        pooled = self._companions @ self.sizes / self.sizes.sum()
        likeness = np.maximum(inflation - 1, 0) / (pooled or 1)
        sizes: Array = self.sizes[:, None] / (1 + self._companions[:, None] * likeness)
        return sizes
