"""What ties rows together, as groups, times and queries do, and the folds that respect it."""

import numbers
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..._base.messages import AmbiguousInputError, say
from ..._base.typing import Array, Data
from ..._inputs.containers import is_from
from ..._inputs.copied_rows import copies_in
from ..._inputs.groups import as_groups, one_per_query
from ..._inputs.labels import Coded, encode, in_sorted_order
from ..._inputs.options import as_count
from ..._inputs.pairing import Named
from ..._inputs.ragged import places
from ..._inputs.times import as_moment, as_times
from ..._reading.estimators import takes_groups
from ..folds import Folds, FoldsLike, as_folds, check_number, is_splitter
from .clock import Clock, Duration
from .whole_groups import check_groups, check_queries, group_folds, in_tested_group

_NEARLY_ALL = 0.9  # which leaves room for series that are stacked, and for a late row
# Early stopping watches one in this many of a fold's training rows.
STOPPING_PARTS = 10


def refuse_dated_rows(beside: Sequence[Named]) -> None:
    """Refuse to shuffle rows that an index puts in the order of time."""
    for name, data in beside:
        for source, dates, series in _dates_in_index(data, name):
            if _is_sorted(dates, series):
                text = (
                    "{} has a sorted index of dates, and shuffled folds would train on the "
                    "future of the rows that they test. Pass {time}{} for folds in time order, "
                    "or {shuffle} if the rows do not depend on each other."
                )
                raise AmbiguousInputError(say(text, name, source, shuffle=True))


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
            copy = test[(copies.codes[test] == copies.codes[row]).argmax()]
            text = (
                "X holds copies of its rows, as after oversampling, and fold {} in {folds!s} "
                "tests row {} but trains on its duplicate, row {}. Pass a count as {folds!s}, "
                "which keeps copies in one fold, or oversample within the model. If equal "
                "rows are separate cases, pass {groups}range(len(y))."
            )
            raise AmbiguousInputError(say(text, number, copy, row))


def share_of_rows(strata: Array, seed: int) -> Array:
    """Mark a tenth of each stratum. A rare one gives a single row, unless that is its only one."""
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    order, sizes = shuffled[strata[shuffled].argsort(kind="stable")], np.bincount(strata)
    n_watched = np.maximum(np.round(sizes / STOPPING_PARTS), sizes > 1)
    is_watched = np.empty(len(strata), bool)
    is_watched[order] = places(sizes) < n_watched.repeat(sizes)
    return is_watched


def share_of_groups(codes: Array, strata: Array, seed: int) -> Array:
    """Mark about a tenth of the rows, in whole groups.

    The groups are dealt into ten parts. The part that leaves most classes on both sides is taken,
    and of several such the one nearest to a tenth.
    """
    groups = encode(codes, "groups")
    if len(groups.classes) < 2:
        return np.zeros(len(codes), bool)
    parts = group_folds(groups, min(STOPPING_PARTS, len(groups.classes)), strata, seed)

    def fitness(pair: tuple[Array, Array]) -> tuple[int, int, float]:
        n_fitted, n_watched = (np.count_nonzero(np.bincount(strata[rows])) for rows in pair)
        return int(n_fitted), int(n_watched), -abs(len(pair[1]) - len(codes) / STOPPING_PARTS)

    return np.bincount(max(parts, key=fitness)[1], minlength=len(codes)) > 0


class Structure(NamedTuple):
    """What ties rows together. Queries are the `groups` where there are no others.

    `beside` has y and X with their names, and `strata` the codes that folds spread evenly. `copies`
    are looked for only where no option says what ties the rows.
    """

    beside: list[Named]
    strata: Array
    groups: Coded | None
    clock: Clock | None
    queries: Coded | None
    groups_as_given: Data
    copies: Coded | None = None

    def folds(
        self, folds: FoldsLike, horizon: Duration | None, repeats: int, seed: int, shuffles: bool
    ) -> tuple[Folds, str]:
        """The folds, and words for how they were made. The caller's own are only checked."""
        is_count, seed = isinstance(folds, (int, np.integer)), as_count("seed", seed, 0)
        if (repeats > 1 or shuffles) and (self.clock is not None or not is_count):
            option, how = ("repeats", "anew") if repeats > 1 else ("shuffle", "at random")
            raise ValueError(
                f"{option} deals the rows into folds {how}, so it needs a count as folds, and no "
                "time; for other folds, leave it out."
            )
        if horizon is not None:
            if self.clock is None or not is_count:
                raise ValueError(
                    "horizon is the length of time that each fold tests, so it needs time= and a "
                    "count as folds."
                )
            spans = self.clock.split_last(as_count("folds", folds), horizon, self.groups)
            length = str(horizon).removesuffix(", 0:00:00").removesuffix(" 00:00:00")
            return spans, f"{'folds' if len(spans) > 1 else 'fold'} of {length} in time order"
        if is_count:
            if not shuffles and self.clock is None and self.groups is None:
                refuse_dated_rows(self.beside[::-1])
            return self._dealt(as_count("folds", folds, 2), repeats, seed)
        if isinstance(folds, str) and folds == "loo":
            return self._dealt(None, 1, seed)
        return self._given(folds, seed)

    def _dealt(self, count: int | None, repeats: int, seed: int) -> tuple[Folds, str]:
        """So many folds, or with a count of None one for each row, group or time."""
        if self.clock is not None:
            return self.clock.split(count, self.groups), "folds in time order"
        check_number((count or 2) * repeats)
        seeds = [seed, *np.random.default_rng(seed).integers(2**63, size=repeats - 1).tolist()]
        kind = "stratified folds" if count and self.strata.any() else "folds"
        if (together := self.groups or self.copies) is None:
            each = [as_folds(count or "loo", self.beside, self.strata, own) for own in seeds]
            kind = kind if count else "folds of one row"
        else:
            each = [
                group_folds(together, count, self.strata, own, is_repeat=repeat > 0)
                for repeat, own in enumerate(seeds)
            ]
            if self.groups is not None:
                kind += f" of whole {'queries' if self.groups is self.queries else 'groups'}"
        joined = Folds(len(self.strata), [(None, test) for one in each for test in one.tests()])
        return joined, kind if repeats == 1 else f"{kind} ({repeats} repeats of {count})"

    def _given(self, folds: FoldsLike, seed: int) -> tuple[Folds, str]:
        if is_splitter(folds):
            (_, y), (_, X) = self.beside
            has_groups = self.groups is not None and takes_groups(folds)
            splitter: Data = folds
            folds = splitter.split(X, y, *([self.groups_as_given] if has_groups else []))
        given = as_folds(folds, self.beside, self.strata, seed)
        has_rules = self.groups is not None or self.clock is not None
        for number, (train, test) in enumerate(given if has_rules else ()):
            if self.queries is not None:
                check_queries(self.queries, test, number)
            if self.groups is not None:
                check_groups(self.groups, train, test, number)
            if self.clock is not None:
                self.clock.check(train, test, number)
        if self.copies is not None:
            refuse_parted_copies(self.copies, given)
        return given, "folds" if len(given) > 1 else "fold"

    def for_stopping(self, train: Array, seed: int) -> tuple[Array, Array]:
        """A fold's training rows, as those to fit and those to stop on. No other row has a say."""
        if self.clock is not None:
            fitted, watched = self.clock.latest(train, 1 / STOPPING_PARTS, self.groups)
        else:
            strata = self.strata[train]
            if (together := self.groups or self.copies) is None:
                is_watched = share_of_rows(strata, seed)
            else:
                is_watched = share_of_groups(together.codes[train], strata, seed)
            fitted, watched = train[~is_watched], train[is_watched]
        if not (len(fitted) and len(watched)):
            raise ValueError(
                "the training rows are too few, or of too few groups or times, to hold some out "
                "for early stopping; use other folds, or stop_on='fold'."
            )
        return fitted, watched


def structure_of(
    X: Data,
    y: Data,
    classes: Array,
    stratify: bool,
    groups: Data,
    time: Data,
    gap: Duration,
    query: Data,
) -> Structure:
    """Check the arguments that say which rows belong together. `classes` are the rows' codes."""
    beside, n_rows = [("y", y), ("X", X)], len(classes)
    strata = classes if stratify and query is None else np.zeros(n_rows, np.uint8)
    coded = None if groups is None else as_groups(groups, "groups", beside, n_rows).keys
    clock = None if time is None else Clock(time, gap, beside, n_rows)
    if clock is None and not (isinstance(gap, numbers.Real) and gap == 0):
        raise ValueError("gap separates training from testing in time; add time=, or leave it out.")
    if query is None:
        copies = copies_in(X, y, classes) if coded is None and clock is None else None
        return Structure(beside, strata, coded, clock, None, groups, copies)
    queries = in_sorted_order(as_groups(query, "query", beside, n_rows).keys)
    if clock is not None:
        one_per_query(queries, clock.times, "time")
    if coded is None:
        return Structure(beside, strata, queries, clock, queries, queries.codes)
    one_per_query(queries, coded.codes, "groups")
    return Structure(beside, strata, coded, clock, queries, groups)
