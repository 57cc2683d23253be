"""`check_shift`."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ..._base import blocks
from ..._base.messages import say
from ..._base.progress import progress_bar
from ..._base.typing import Array, Data
from ..._core.arithmetic import effective_rows
from ..._core.intervals import holm
from ..._inference.design import as_design
from ..._inputs.coded_tables import code_column
from ..._inputs.errors import ArgumentError, listing
from ..._results.formatting import count_of
from ...probabilistic import roc_auc_score
from ..two_tables import Role, TwoTables, read_tables
from .columns import ComparedColumn, ReadColumn, read_column
from .moves import Move
from .odds import Odds, OddsTerm, terms_of_odds
from .pairs import MOST_PAIRED, find_links, link_in_words
from .shift_result import LARGE_PSI, MOST_UNMATCHED, ColumnShift, Reason, Shift
from .significance import of_rows
from .units import GroupingKey, Units, choose_key, is_category, key_of_copies

# How the chance of a false alarm is shared among the three kinds of test.
_OF_COLUMNS, _OF_PAIRS, _OF_MODEL = 0.7, 0.2, 0.1
# Of each table, the rows for the pairs and the model. Each column alone is tested on them all.
_MOST_ROWS, _MOST_CELLS, _ROWS_AT_ANY_WIDTH = 100_000, 4_000_000, 10_000
# Weights must be worth some rows, or a share of a tiny table.
_LEAST_WORTH, _LEAST_SHARE = 30, 0.1
# A test row is unmatched if only so few training rows, or this share, are as much like the test.
_FEW_MATCHES, _FEW_IN_A_SMALL_TABLE = 5, 0.005
_FEW_ROWS, _FEW_GROUPS = 100, 30
# The p-value at which a column that was set apart is compared after all, on being missing.
_TELLING_GAPS = 1e-4
_MOST_THREADS = 4  # each holds several copies of a column


@progress_bar("Checking for shift")
def check_shift(
    train: Data,
    test: Data,
    *,
    target: Data = None,
    group: Data = None,
    time: Data = None,
    columns: Sequence[Hashable] | None = None,
    ci: float = 0.95,
    seed: int = 0,
) -> Shift:
    """Test whether the test rows differ from the training rows, and find in which columns and how.

    It tests each column, each pair of columns, and a model that tells the tables apart. It needs no
    labels, and so cannot see a change in how the target depends on the features. Columns of ids or
    of time differ by design, so they are set apart and named.

    Parameters
    ----------
    train : data frame, dict of columns or array
        The rows that the model is trained and validated on. Columns may hold numbers, categories,
        text or dates, with missing values.
    test : data frame, dict of columns or array
        The rows that it will meet. Columns are matched with those of `train` by name, or in arrays
        by position. One that only one table has is named, and not compared.
    target : column name, array-like or pair of array-likes, optional
        The column to predict, which `test` may lack. It is left out. Values given apart from the
        tables, as `check_leakage` takes them, are not used.
    group : column name or pair of array-likes, optional
        Each row's customer, patient or site: a column of both tables, or a pair of its values for
        `train` and for `test`. The tests then allow for a group's rows being alike. By default, a
        column of repeated ids serves, or else copies of rows do.
    time : column name or pair of array-likes, optional
        A column of time to set apart, for one that is not recognised as such.
    columns : list of column names, optional
        Compare just these, even if they look like ids or time. By default, all that both have.
    ci : float, default 0.95
        The level of the verdict. Tables that do not differ raise an alarm with a chance of at most
        ``1 - ci``.
    seed : int, default 0
        Decides the rows that the model is fitted to.

    Returns
    -------
    Shift
        Its `found` is the verdict, `auc` the size of the shift, `shifted` the columns that moved,
        and `weights` makes the training rows resemble the test rows.

    See Also
    --------
    check_leakage : Takes the same tables, and looks for what they should not share.
    evalkit.plot.shift : Draws the result.

    Examples
    --------
    >>> import evalkit as ek
    >>> train = {"shop": [*"aaab"] * 50, "size": [1, 2, 3, 4, 5] * 40}
    >>> test = {"shop": [*"abbb"] * 50, "size": [1, 2, 3, 4, 5] * 40}
    >>> shift = ek.check_shift(train, test)
    >>> shift.shifted, shift.columns["shop"].change
    (['shop'], 'shop = b in 25.0% of train, 75.0% of test')
    >>> shift.weights[:4].round(1)
    array([0.3, 0.3, 0.3, 3. ])
    """
    design = as_design(ci, "auto", 2, seed)
    both = read_tables(train, test, target, group, time)
    with np.errstate(under="ignore"):
        return _shift_of(_read(both, columns), 1 - design.level, np.random.default_rng(design.seed))


class _ReadTables(NamedTuple):
    columns: list[ComparedColumn]
    skipped: dict[Hashable, Reason]
    units: Units
    notes: list[str]


def _read(both: TwoTables, asked: Sequence[Hashable] | None) -> _ReadTables:
    (train, test), (truth, groups, times) = both.tables, both.roles
    skipped: dict[Hashable, Reason] = {}
    if groups and groups.key is not None:
        skipped[groups.key] = "group"
    if times and times.key is not None:
        skipped[times.key] = "time"
    left_out = {*skipped, *([truth.key] if truth else [])}
    if asked is None:
        names = [name for name in train.columns if name in both.shared and name not in left_out]
        for name in (*train.columns, *test.columns):
            if name not in both.shared and name not in left_out:
                skipped[name] = "only in train" if name in train.columns else "only in test"
    else:
        names = _asked_for(asked, both, left_out)

    def read(name: Hashable) -> ReadColumn:
        sides = train.columns[name], test.columns[name]
        return read_column(*sides, name, is_asked_for=asked is not None)

    n_cells = (train.n_rows + test.n_rows) * len(names)
    found = blocks.map_items(read, names, n_cells, _MOST_THREADS)
    skipped |= {name: own.found for name, own in zip(names, found) if isinstance(own.found, str)}
    if not (columns := [own.found for own in found if isinstance(own.found, ComparedColumn)]):
        text = (
            "No column is left to compare, as the tables share only the target, ids or time: {}. "
            "Add the features, or name those to compare anyway in {columns!s}."
        )
        raise ValueError(say(text, listing([own for own in train.columns if own in both.shared])))
    keys = [own.key for own in found if own.key is not None]
    key, doubts = (None, []) if groups else _key(keys, columns, train.n_rows)
    if key is not None and key.is_numbering:
        skipped[key.column] = "id"
        columns = [own for own in columns if own.binned.name != key.column]
    units, notes = _units(groups, key, columns)
    for name, own in zip(names, found):
        if own.gaps is not None and Move(own.gaps, units).p_value < _TELLING_GAPS:
            columns.append(own.gaps)
            del skipped[name]
    return _ReadTables(columns, skipped, units, notes + doubts)


def _asked_for(
    asked: Sequence[Hashable], both: TwoTables, left_out: set[Hashable]
) -> list[Hashable]:
    names = [asked] if np.isscalar(asked) else list(dict.fromkeys(asked))
    if not names:
        raise ArgumentError("columns is empty; name some, or leave it out to compare all.")
    for name in names:
        for table in both.tables:
            table.column(name, "One of columns")
        if name in left_out:
            text = "{columns!s} has {!r}, which is the target, group or time; take it out of one."
            raise ValueError(say(text, name))
    return list(names)


def _units(
    groups: Role | None, key: GroupingKey | None, columns: list[ComparedColumn]
) -> tuple[Units, list[str]]:
    """The independent units, and what the result should say of them."""
    n_train, n_test = columns[0].counts.sum(1).tolist()
    if groups is not None:
        coded = code_column(groups.train, groups.test, groups.title)
        units = Units(n_train, n_test, np.append(coded.train, coded.test).astype(np.intp))
        subject = f"Rows that share {groups.title}"
    elif key is not None:
        units = Units(n_train, n_test, key.codes.astype(np.intp))
        subject = "Copies of a row" if key.column is None else f"Rows that share {key.column!r:.40}"
    else:
        units, subject = Units(n_train, n_test), ""
    notes = []
    if not units.are_rows:
        counts = f"{count_of(units.n_units[0], 'group')} in train, {units.n_units[1]:,} in test"
        notes.append(f"{subject} count as a group: {counts}")
    if (fewest := units.n_units.min()) < (_FEW_ROWS if units.are_rows else _FEW_GROUPS):
        noun = "row" if units.are_rows else "group"
        notes.append(f"With {count_of(fewest, noun)} in a table, only a large shift can show")
    if len(columns) > MOST_PAIRED:
        notes.append(f"Pairs were tested among the first {MOST_PAIRED} columns")
    return units, notes


def _key(
    keys: list[GroupingKey], columns: list[ComparedColumn], n_train: int
) -> tuple[GroupingKey | None, list[str]]:
    """What ties rows together, and a note on a category that may do so instead."""
    binned = [own.binned for own in columns]
    if key := choose_key([own for own in keys if not is_category(own, binned)], binned):
        return key, []
    notes = []
    if doubted := choose_key([own for own in keys if is_category(own, binned)], binned):
        text = "If the rows that share {!r:.40} are one subject's, name that column as the group"
        notes.append(text.format(doubted.column))
    # Copies show in any column whose values would otherwise differ, which its bins may not.
    has_fine_column = any(2 * own.n_values > len(own.binned.codes) for own in columns)
    return None if has_fine_column else key_of_copies(binned, n_train), notes


def _shift_of(reading: _ReadTables, alarm: float, rng: "np.random.Generator") -> Shift:
    columns, skipped, units, notes = reading
    names, every = [own.binned.name for own in columns], [own.binned.codes for own in columns]
    moves = [Move(own, units) for own in columns]
    adjusted = np.minimum(holm(np.array([own.p_value for own in moves])) / _OF_COLUMNS, 1)
    described = {
        name: ColumnShift(column.psi, p_value, move.in_words() if p_value < alarm else None)
        for name, column, move, p_value in zip(names, columns, moves, adjusted.tolist())
    }
    shifted = [name for name, own in described.items() if own.change is not None]
    shifted.sort(key=lambda name: -described[name].psi)
    excused = [name for name, own in described.items() if not own.change and own.psi > LARGE_PSI]
    if excused and not units.are_rows:
        notes = [*notes, f"Of a large PSI, but within chance for such groups: {listing(excused)}"]

    rows = _sample(units, len(columns), rng)
    codes, sampled = [own[rows] for own in every], units.among(rows)
    links = find_links(columns, codes, sampled, alarm * _OF_PAIRS)
    pairs = {
        (names[first], names[second]): link_in_words(columns[first], columns[second])
        for first, second, *_ in links
    }
    terms = terms_of_odds(columns, [own.inflation for own in moves], links)
    auc, p_of_model = _held_out(terms, codes, sampled, rng)
    of_pairs = [link.p_value / _OF_PAIRS for link in links]
    p_value = float(min(adjusted.min(), p_of_model / _OF_MODEL, *of_pairs))

    weights: Array | None = np.ones(units.n_train)
    unmatched = 0.0
    if found := p_value < alarm:
        logits = Odds(terms, codes, sampled.n_train).of_rows(every)
        moved = [own.unmatched for own, p in zip(columns, adjusted) if p < alarm]
        unmatched = max([_unmatched(*np.split(logits, [units.n_train])), *moved])
        weights = _weights(logits[: units.n_train]) if unmatched < MOST_UNMATCHED else None
    n_train, n_test = units.sizes.tolist()
    verdict = found, p_value, auc, shifted, described, pairs, skipped
    return Shift(*verdict, unmatched, n_train, n_test, weights, notes)


def _sample(units: Units, n_columns: int, rng: "np.random.Generator") -> Array:
    """Some rows of each table, in order."""
    most = min(_MOST_ROWS, max(_MOST_CELLS // n_columns, _ROWS_AT_ANY_WIDTH))
    train, test = (np.sort(rng.choice(own, min(own, most), replace=False)) for own in units.sizes)
    return np.append(train, units.n_train + test)


def _held_out(
    terms: list[OddsTerm], codes: list[Array], units: Units, rng: "np.random.Generator"
) -> tuple[float, float]:
    """The AUC of a fit to each half on the other, and the p-value of its being luck."""
    from scipy.special import ndtr, ndtri

    is_first = units.halves(rng)
    if any(own.all() or not own.any() for own in np.split(is_first, [units.n_train])):
        return math.nan, 1.0
    halves = [
        ([own[rows] for own in codes], units.among(rows))
        for rows in map(np.flatnonzero, (is_first, ~is_first))
    ]

    def score(at: int) -> tuple[float, float]:
        (fitted, of_fit), (scored, own) = halves[at], halves[1 - at]
        logits = Odds(terms, fitted, of_fit.n_train).of_rows(scored)
        z, p_value = of_rows(logits, own)
        auc = roc_auc_score(np.arange(len(logits)) >= own.n_train, logits)
        return float(auc), math.copysign(ndtri(max(p_value, 1e-300) / 2), z)

    # The two depend on each other, so their mean counts for no more than one of them.
    auc, z = np.mean(blocks.map_items(score, [0, 1], len(is_first) * len(terms)), 0)
    return float(auc), float(ndtr(-z))


def _unmatched(train: Array, test: Array) -> float:
    """The share of test rows whose log odds only a few training rows reach, less that by chance."""
    n_few = min(_FEW_MATCHES, int(_FEW_IN_A_SMALL_TABLE * len(train))) + 1
    share, by_chance = np.mean(test > np.partition(train, -n_few)[-n_few]), n_few / (len(train) + 1)
    return float(max(share - by_chance, 0) / (1 - by_chance))


def _weights(logits: Array) -> Array | None:
    """None where they would rest on a handful of rows."""
    odds = np.exp(logits - logits.max())
    is_enough = effective_rows(odds) >= min(_LEAST_WORTH, _LEAST_SHARE * len(odds))
    return odds / odds.mean() if is_enough else None
