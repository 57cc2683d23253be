"""Pairs of columns that go together differently in the two tables.

A column becomes a few traits, each standardised within its table, so that a column's own move
leaves them as they were. The correlations of all the traits are one matrix product for each table.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._base import blocks
from ..._base.typing import Array
from ..._inputs.coded_tables import MISSING
from ..._inputs.labels import distinct
from .columns import ComparedColumn, shapes
from .moves import conditions_of, with_shares
from .significance import of_rows
from .units import Units, bin_counts

MOST_PAIRED, MOST_PAIRS = 500, 20
_MOST_LEVELS, _MOST_TRIED = 8, 100
_FEWEST_ROWS = 10  # of each table, with a trait and without it
_FEWEST_FOR_SPREAD = 100  # which rests on the few rows in the tails
# Bins alone may change a correlation by this much, and ranks by this over the number of rows.
_CHANGE_BY_BINS, _CHANGE_BY_RANKS = 0.03, 10


class LinkedPair(NamedTuple):
    """Two columns by their places, with each one's `traits`, and a p-value adjusted for all."""

    first: int
    second: int
    traits: tuple[Array, Array]
    p_value: float


def _traits(column: ComparedColumn, counts: Array) -> Array:
    """For each table, lines of scores for the bins: the trend, the spread and the common levels."""
    binned, sizes = column.binned, counts.sum(1, keepdims=True)
    is_single = (np.minimum(counts, sizes - counts) >= _FEWEST_ROWS).all(0)
    if binned.edges is not None:
        is_single[MISSING + 1 : binned.first_word] = False
    singles = np.flatnonzero(is_single)
    most = min(_MOST_LEVELS, 1 if np.count_nonzero(counts.any(0)) == 2 else len(singles))
    singles = singles[np.argsort(-counts.sum(0)[singles], kind="stable")[:most]]
    marks = singles[:, None] == np.arange(binned.n_bins)
    traits = np.array([np.vstack([shapes(binned, own, 2), marks]) for own in counts])
    ranges = counts[:, MISSING + 1 : binned.first_word]
    n_varied = (ranges.sum(1) - ranges.max(1, initial=0)).min()
    traits[:, np.flatnonzero(n_varied < np.array([_FEWEST_ROWS, _FEWEST_FOR_SPREAD]))] = 0
    shares = (counts / sizes)[:, None]
    traits -= (traits * shares).sum(2, keepdims=True)
    deviations = np.sqrt((traits**2 * shares).sum(2, keepdims=True))
    is_kept = (deviations > 0).all((0, 2))
    standardised: Array = traits[:, is_kept] / deviations[:, is_kept]
    return standardised


def find_links(
    columns: Sequence[ComparedColumn], codes: Sequence[Array], units: Units, alarm: float
) -> list[LinkedPair]:
    """Those with a p-value under `alarm`, the clearest first. `codes` has the rows of `units`."""
    from scipy.special import ndtri

    codes = codes[:MOST_PAIRED]
    traits = [
        _traits(column, bin_counts(own, column.binned.n_bins, units.n_train))
        for column, own in zip(columns, codes)
    ]
    widths = np.array([own.shape[1] for own in traits])
    owners = np.repeat(np.arange(len(traits)), widths)
    if not (n_tests := (len(owners) ** 2 - widths @ widths) // 2):
        return []
    sides = [[own[: units.n_train] for own in codes], [own[units.n_train :] for own in codes]]
    train, test = (_correlations([own[at] for own in traits], sides[at]) for at in (0, 1))
    fisher = [np.arctanh(own.clip(-0.999, 0.999)) for own in (train, test)]
    z = abs(fisher[1] - fisher[0]) / np.sqrt((1 / units.sizes).sum())
    least = max(_CHANGE_BY_BINS, _CHANGE_BY_RANKS / units.sizes.min())
    is_tried = (z > -0.9 * ndtri(alarm / n_tests / 2)) & (abs(test - train) > least)
    tried = np.argwhere(is_tried & (owners[:, None] < owners))
    starts, links = widths.cumsum() - widths, dict[tuple[int, int], LinkedPair]()
    for one, other in tried[np.argsort(-z[*tried.T], kind="stable")[:_MOST_TRIED]].tolist():
        if (pair := (int(owners[one]), int(owners[other]))) in links:
            continue
        lines = [traits[at][:, own - starts[at]] for at, own in zip(pair, (one, other))]
        a, b = (
            np.append(line[0][sides[0][at]], line[1][sides[1][at]]) for at, line in zip(pair, lines)
        )
        if _follows_from_shares(a, b, units.n_train):
            continue
        pooled = np.average([train[one, other], test[one, other]], weights=units.sizes)
        influences = a * b - pooled / 2 * (a * a + b * b)
        if (p_value := of_rows(influences, units)[1] * n_tests) < alarm:
            links[pair] = LinkedPair(
                *pair, (traits[pair[0]].mean(0), traits[pair[1]].mean(0)), p_value
            )
        if len(links) == MOST_PAIRS:
            break
    return sorted(links.values(), key=lambda link: link.p_value)


def _follows_from_shares(a: Array, b: Array, n_train: int) -> bool:
    """Of two marks that exclude or imply each other, as one-hot columns do, the shares tell all."""
    if np.bincount(2 * (a > 0) + (b > 0), minlength=4).all():
        return False
    return all(len(distinct(side)) == 2 for own in (a, b) for side in np.split(own, [n_train]))


def _correlations(traits: list[Array], codes: list[Array]) -> Array:
    width, narrow = sum(map(len, traits)), [own.astype(np.float32) for own in traits]
    total = np.zeros((width, width))
    for rows in blocks.slices(len(codes[0]), 1 << 12):
        block = np.vstack([own.take(column[rows], 1) for own, column in zip(narrow, codes)])
        total += block @ block.T
    return total / len(codes[0])


def joint_codes(first: Array, second: Array, n_second: int) -> Array:
    """Each row's cell in the table of two columns' bins."""
    cells: Array = first.astype(np.uint16) * np.uint16(n_second) + second
    return cells


def link_in_words(first: ComparedColumn, second: ComparedColumn) -> str:
    """The rule of two conditions whose share changed most, beyond what each alone explains."""
    shape, n_train = (first.binned.n_bins, second.binned.n_bins), int(first.counts[0].sum())
    cells = joint_codes(first.binned.codes, second.binned.codes, shape[1])
    tables = bin_counts(cells, shape[0] * shape[1], n_train).reshape(2, *shape)
    tables = tables / tables.sum((1, 2), keepdims=True)
    one, other = (conditions_of(own, has_narrow_ranges=False) for own in (first, second))
    shares = one.marks @ tables @ other.marks.T
    a, b = (tables.sum(2) @ one.marks.T)[:, :, None], (tables.sum(1) @ other.marks.T)[:, None]
    excess = shares - a * b
    linked, plain = excess[1] - excess[0], shares[1] - shares[0]
    changes = np.maximum(np.minimum(linked, plain), -0.8 * np.maximum(linked, plain))  # rises first
    # A little is added to the variance, so that a rule of very few rows does not win by luck.
    gains = changes / np.sqrt((a * (1 - a) * b * (1 - b)).mean(0) + 1e-3)
    at, other_at = np.unravel_index(gains.argmax(), gains.shape)
    rule = f"{one.text(int(at))} and {other.text(int(other_at))}"
    return with_shares(rule, shares[:, at, other_at])
