"""One column of both tables, in the bins of `find_slices`, or the reason why it is set apart."""

import re
from collections.abc import Hashable
from typing import Literal, NamedTuple

import numpy as np

from ..._base.typing import Array, Data
from ..._inputs.coded_tables import MISSING, Codes, code_column
from ..._inputs.labels import distinct
from ..slices.bins import (
    MOST_LEVELS,
    Binned,
    are_far_apart,
    bin_codes,
    holds_levels,
    is_named_as_id,
    names_rows,
)
from .units import GroupingKey, bin_counts, key_of

FEW_VALUES = 10
_ROWS_OF_A_LEVEL = 5  # among many levels, rarer ones share a bin
_FEWEST_NAMES = 25  # in each table, for new levels to be taken for ids
_UNIX_TIMES = (6e8, 4e9)  # seconds, from 1989 to 2096
_YEARS = (1800, 2200)
_DECILES = np.arange(1, 10) / 10
_N_EXAMPLES = 3
_NAME_OF_A_SUBJECT = re.compile(
    r"(customer|client|user|patient|subject|person|member|account|session|device|household)"
    r"(_?(id|no|nr|num|number|code))?"
)
_NAME_OF_A_TIME = re.compile(
    r"t|ts|time|(.*_)?(date|datetime|timestamp|dt|day|week|month|quarter|year|period|epoch|at)"
    r"(_(block_)?(id|no|num|number|index))?|(unix|event|start|end)_time|time_(id|idx|step)"
    r"|(date|datetime|timestamp)_.*"
)


class Ranges(NamedTuple):
    """Of numbers or dates: each table's deciles, and the test rows beyond all the training rows."""

    deciles: tuple[Array, Array]
    n_below: int
    n_above: int


class Unseen(NamedTuple):
    """The test rows whose level train lacks, and the cumulants of their number under no shift."""

    n_rows: int
    n_levels: int
    examples: list[Hashable]
    cumulants: tuple[float, float, float]


class ComparedColumn(NamedTuple):
    """The bins hold train's rows and then test's. `counts` has a line for each table."""

    binned: Binned
    counts: Array
    n_values: int
    psi: float
    ranges: Ranges | None
    unseen: Unseen | None

    @property
    def unmatched(self) -> float:
        """The share of test rows with a value that train has nothing like, less that by chance."""
        n_train, n_test = self.counts.sum(1).tolist()
        n_rows = float(self.counts[1, MISSING] * (self.counts[0, MISSING] == 0))
        if self.ranges is not None:
            n_rows += self.ranges.n_below + self.ranges.n_above - 2 * n_test / (n_train + 1)
        if self.unseen is not None:
            n_rows += self.unseen.n_rows - self.unseen.cumulants[0]
        return float(max(n_rows, 0) / n_test)


class ReadColumn(NamedTuple):
    """What a column is, and the rows that it ties together, if it seems to.

    Of one that is set apart and has missing values, `gaps` tells only which rows have a value.
    """

    found: ComparedColumn | Literal["id", "time"]
    key: GroupingKey | None
    gaps: ComparedColumn | None = None


def read_column(train: Data, test: Data, name: Hashable, *, is_asked_for: bool) -> ReadColumn:
    """Bin a column of both tables. One that `is_asked_for` is never set apart."""
    coded = code_column(train, test, name)
    n_train, counts = len(coded.train), _of_each_table(coded)
    both = Codes(np.concatenate([coded.train, coded.test]), coded.test[:0], coded.values)
    is_nominal = holds_levels(train, name) or holds_levels(test, name)
    if is_asked_for and names_rows(both, None, len(both.train), is_nominal=is_nominal):
        is_nominal = False  # as levels, all would share one bin
    binned, scale = bin_codes(both, name, is_nominal=is_nominal, fewest=_fewest(counts))
    of_scale = counts
    if scale is not None and scale is not both:
        of_scale = _of_each_table(Codes(scale.train[:n_train], scale.train[n_train:], scale.values))
    if not is_asked_for:
        is_time = scale is not None and _is_time(scale, of_scale[:, 1:], name)
        is_id = _is_id(coded, both, scale, counts[:, 1:], name, is_nominal=is_nominal)
        if is_id and not (is_time and scale is not None and _tells_time(scale.values, name)):
            key = key_of(name, both.train, counts, is_id=True)
            return ReadColumn("id", key, _gaps(both.train, n_train, name))
        if is_time:
            has_many = np.count_nonzero(counts, axis=1).min() > FEW_VALUES
            key = key_of(name, both.train, counts) if has_many else None
            return ReadColumn("time", key, _gaps(both.train, n_train, name))
    of_bins, n_values = bin_counts(binned.codes, binned.n_bins, n_train), len(coded.values)
    if scale is None:
        found = ComparedColumn(
            binned, of_bins, n_values, _psi(of_bins), None, _unseen(coded.values, counts)
        )
    else:
        of_deciles, ranges = _by_deciles(scale.values, of_scale[:, 1:])
        cells = np.hstack([of_bins[:, :1], of_deciles, of_bins[:, binned.first_word :]])
        found = ComparedColumn(binned, of_bins, n_values, _psi(cells), ranges, None)
    key = key_of(name, both.train, counts, is_ordered=scale is both)
    if key is not None and coded.is_number and not is_asked_for:
        are_close = not are_far_apart(coded.values, n_values)
        key = key._replace(is_numbering=are_close and _are_whole(coded.values))
    return ReadColumn(found, key)


def _gaps(codes: Array, n_train: int, name: Hashable) -> ComparedColumn | None:
    if (is_given := codes != MISSING).all():
        return None
    binned = Binned(name, is_given.view(np.uint8), 3, np.array(["a value"], object), None)
    counts = bin_counts(binned.codes, binned.n_bins, n_train)
    return ComparedColumn(binned, counts, 1, _psi(counts), None, None)


def _are_whole(numbers: Array) -> bool:
    return numbers.dtype.kind != "f" or bool((numbers == np.floor(numbers)).all())


def _of_each_table(coded: Codes) -> Array:
    return np.array([coded.counts(), np.bincount(coded.test, minlength=len(coded.values) + 1)])


def _fewest(counts: Array) -> int:
    """The rows that a level needs for its own bin. A tie would go to train's, which come first."""
    if len(pooled := counts[0, 1:] + counts[1, 1:]) <= FEW_VALUES:
        return 0
    common = np.sort(pooled[pooled >= _ROWS_OF_A_LEVEL])
    return _ROWS_OF_A_LEVEL if len(common) <= MOST_LEVELS else int(common[-MOST_LEVELS - 1]) + 1


def _words_of(name: Hashable) -> str:
    """In lower case, with underscores between its words."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", str(name)).lower()


def _is_id(
    coded: Codes, both: Codes, scale: Codes | None, counts: Array, name: Hashable, is_nominal: bool
) -> bool:
    """Whether it names the rows, or the customers or the like that they belong to."""
    n_rows = len(both.train)
    values, is_seen = coded.values, counts > 0
    is_named = is_named_as_id(name) or bool(_NAME_OF_A_SUBJECT.fullmatch(_words_of(name)))
    # Each table may count its own rows, so that they share their ids.
    counts_anew = counts.max(initial=0) == 1 and is_seen.all(0).any()
    if names_rows(coded if counts_anew else both, scale, n_rows, is_nominal=is_nominal):
        # Large amounts all differ too. Where they mingle, comparing them can do no harm.
        is_mingled = np.count_nonzero(np.diff(is_seen[0])) > 1
        return is_named or scale is None or not (is_mingled and are_far_apart(values, n_rows))
    if len(values) <= FEW_VALUES or not (is_named or scale is None):
        return False
    if is_named and len(values) > MOST_LEVELS:
        return True
    is_new = is_seen[1] & ~is_seen[0]
    if 2 * counts[1, is_new].sum() <= counts[1].sum():
        return False
    if is_named:
        return True
    # Many new levels are new subjects, unless they are the old ones in another spelling.
    old, new = ({_words_of(v).strip("_") for v in values[own]} for own in (is_seen[0], is_new))
    return min(len(old), len(new)) >= _FEWEST_NAMES and 2 * len(old & new) < len(new)


def _tells_time(values: Array, name: Hashable) -> bool:
    """By its type, its name, or its values being years, or seconds or finer since 1970."""
    if values.dtype.kind == "M" or _NAME_OF_A_TIME.fullmatch(_words_of(name)):
        return True
    low, high = (float(values[at]) for at in (0, -1))
    if {"year", "yr"} & {*_words_of(name).split("_")} and _YEARS[0] < low <= high < _YEARS[1]:
        return True
    is_unix = any(_UNIX_TIMES[0] < low / 1e3**k < high / 1e3**k < _UNIX_TIMES[1] for k in range(4))
    return is_unix and not is_named_as_id(name)


def _is_time(scale: Codes, counts: Array, name: Hashable) -> bool:
    """Whether it is a date, or counts time, and most test rows lie beyond train's period."""
    values, seen = scale.values, np.flatnonzero(counts[0])
    if not len(seen) or values.dtype.kind == "m":
        return False
    later, earlier = counts[1, seen[-1] + 1 :].sum(), counts[1, : seen[0]].sum()
    if 2 * max(later, earlier) <= counts[1].sum():
        return False
    if _tells_time(values, name):
        return True
    # Whole numbers that only rise, all through train and on through test.
    is_sorted = len(seen) > 1 and (scale.train[1:] >= scale.train[:-1]).all()
    return bool(is_sorted and len(values) > FEW_VALUES and _are_whole(values))


def _by_deciles(values: Array, counts: Array) -> tuple[Array, Ranges | None]:
    """The counts between the training rows' deciles, and what words can be made of."""
    so_far = counts.cumsum(1)
    totals = so_far[:, -1]
    if not totals.all():
        return totals[:, None], None
    places = [own.searchsorted(np.ceil(np.round(_DECILES * own[-1], 6))) for own in so_far]
    ends = distinct(np.append(places[0], len(values) - 1))
    if len(values) <= FEW_VALUES:  # deciles would merge a rare value with a common one
        ends = np.arange(len(values))
    least, greatest = so_far[0].searchsorted([1, totals[0]])
    beyond = int(counts[1, :least].sum()), int(counts[1, greatest + 1 :].sum())
    ranges = Ranges((values[places[0]], values[places[1]]), *beyond)
    return np.diff(so_far[:, ends], prepend=0), ranges


def _psi(counts: Array) -> float:
    """The population stability index. A bin that one table lacks gets up to half a row there."""
    counts = counts[:, counts.any(0)]
    sizes = counts.sum(1, keepdims=True)
    shares = counts / sizes
    train, test = np.where(counts > 0, shares, np.minimum(0.5 / sizes, shares[::-1]))
    return float((test - train) @ np.log(test / train))


def _unseen(values: Array, counts: Array) -> Unseen:
    """Were the rows dealt at random, all m of a level would go to test with the chance share**m."""
    share, (train, test) = counts[1].sum() / counts.sum(), counts[:, 1:]
    new, sizes = np.flatnonzero(train == 0), (train + test).astype(np.float64)
    chance = share**sizes
    variances = sizes**2 * chance * (1 - chance)
    cumulants = sizes @ chance, variances.sum(), variances @ (sizes * (1 - 2 * chance))
    commonest = new[np.argsort(-test[new], kind="stable")[:_N_EXAMPLES]]
    examples = list(values[commonest]) if values.dtype.kind in "mM" else values[commonest].tolist()
    return Unseen(int(test[new].sum()), len(new), examples, cumulants)


def shapes(column: Binned, counts: Array, degree: int) -> Array:
    """Lines that give each bin a number: its normal score among these `counts`, and its powers.

    Each is centred, of unit variance and free of those before it, or else all zero. Missing values
    and words get 0.
    """
    from scipy.special import ndtri

    found, ranges = np.zeros((degree, column.n_bins)), slice(1, column.first_word)
    if column.edges is None or not (total := counts[ranges].sum()):
        return found
    shares = counts[ranges] / total
    scores = ndtri((shares.cumsum() - shares / 2).clip(0.5 / total, 1 - 0.5 / total))
    for at in range(min(degree, int(np.count_nonzero(shares)) - 1)):
        line, earlier = scores ** (at + 1), found[:at, ranges]
        line = line - shares @ line - (earlier @ (shares * line)) @ earlier
        found[at, ranges] = line / np.sqrt(shares @ line**2)
    return found
