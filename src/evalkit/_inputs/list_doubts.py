"""Lists that may hold something other than items: padding, or grades and scores."""

import bisect
from collections.abc import Mapping, Sequence, Set, Sized
from typing import NamedTuple

import numpy as np

from .._base.messages import Advice, joined, say
from .._base.typing import Array, Data, Label
from .column_names import spelling
from .containers import is_sparse
from .labels import distinct
from .numbers import as_number, is_real
from .ragged import Ragged, flatten

# What fills lists up, where no other id is negative.
_FILLERS = frozenset(str(-size) for size in (1, 99, 100, 999, 1000, 9999, 99999, 2**31, 2**63))
_FILLER_NAMES = ("", "<pad>", "<PAD>", "[PAD]")
_STARTS_FILLER = np.zeros(256, bool)
_STARTS_FILLER[[ord(name[:1] or "\0") for name in (*_FILLERS, *_FILLER_NAMES)]] = True
_TOP_GRADE, _TOP_RARE_GRADE = 5, 10
# Repeats are the rule among grades. Among items drawn at random, they stay below this share.
_SHARE_OF_REPEATS = 0.25
_ROWS_TO_TELL = 5

LONG_TABLE_ADVICE = say(
    "For a row per query and item, {}{query}.",
    Advice("pass each row's query to evaluate as ", "name the column of queries with "),
)


class Numbered(NamedTuple):
    """Lists of the integers in `items`, which stand for the sorted `labels`.

    `relevant` is the truth as it was `listed`, less each row's repeats.
    """

    listed: Ragged
    relevant: Ragged
    ranked: Ragged
    items: range
    labels: Sequence[Label]

    @property
    def n_repeats(self) -> int:
        """How often a row of the truth lists an item again."""
        return len(self.listed.items) - len(self.relevant.items)

    def label(self, item: int) -> Label:
        """What an integer stands for."""
        return self.labels[item - self.items.start]

    def least_from(self, label: Label) -> int:
        """The first item that is not below a label of the same kind."""
        return self.items.start + bisect.bisect_left(self.labels, label)


def filler_of(lists: Numbered) -> Label | None:
    """A value that may be padding, where it could change a result."""
    found = _repeated_filler(lists.listed, lists.n_repeats)
    if found is None and (usual := _usual_fillers(lists)):
        found = _harmful(lists, usual)
    return None if found is None else lists.label(found)


def may_be_doubted(listed: Ragged, n_repeats: int, ranked: Ragged, *, may_be_padded: bool) -> bool:
    """Whether packed texts or integers could get a filler or a doubt, once they are `Numbered`."""
    if not len(items := listed.items):
        return True
    is_text = items.dtype.kind == "S"
    if not is_text:
        are_small = items.max().item() <= max(_TOP_GRADE, listed.lengths.item(0))
        if are_small or n_repeats >= _SHARE_OF_REPEATS * np.count_nonzero(items >= 0):
            return True
    if not may_be_padded:
        return False
    suspects = {*items[_may_fill(items)].tolist(), *_doubled_firsts(ranked).tolist()}
    spelled = {spelling(own.decode(errors="replace") if is_text else own) for own in suspects}
    is_usual = not spelled.isdisjoint([*_FILLERS, *_FILLER_NAMES])
    return is_usual or _repeated_filler(listed, n_repeats) is not None


def _may_fill(items: Array, at: Array | slice = slice(None)) -> Array:
    """Mark the usual fillers, and any other text that starts as one of them does."""
    if items.dtype.kind != "S":
        return np.isin(items[at], list(map(int, _FILLERS)))
    return _STARTS_FILLER.take(items.view(np.uint8)[:: items.itemsize][at])


def may_print(*sides: Ragged) -> bool:
    """Whether some side's packed items may be whole lists as text, which coding them refuses."""
    firsts = (first for side in sides for first in side.items[:1].tolist())
    return any(isinstance(first, bytes) and first.startswith((b"['", b'["')) for first in firsts)


def _usual_fillers(lists: Numbered) -> list[int]:
    """The items that are -1 or the like where no other is negative, or a name for padding."""
    labels, named = lists.labels, []
    if labels and isinstance(labels[0], str):
        low, high = lists.least_from("-"), lists.least_from(".")
        after = ((lists.least_from(name), name) for name in _FILLER_NAMES)
        named = [item for item, name in after if item in lists.items and lists.label(item) == name]
    elif labels and is_real(labels[0]) and labels[0] < 0:
        low, high = lists.items.start, lists.least_from(0)
    else:
        return []
    if low == high:
        return named
    sides = lists.relevant.items, lists.ranked.items
    negative = distinct(np.concatenate([side[(side >= low) & (side < high)] for side in sides]))
    are_usual = all(spelling(lists.label(int(item))) in _FILLERS for item in negative)
    return [*negative.tolist(), *named] if are_usual else named


def _harmful(lists: Numbered, fillers: list[int]) -> int | None:
    """One that the truth has, or that a ranked list is filled with at its start."""
    for items in (lists.relevant.items, _doubled_firsts(lists.ranked)):
        for filler in fillers:
            if (items == filler).any():
                return filler
    return None


def _doubled_firsts(ranked: Ragged) -> Array:
    """The items that lists start with twice, or at least those that may be fillers."""
    starts = (ranked.lengths.cumsum() - ranked.lengths)[ranked.lengths > 1]
    if ranked.items.dtype.kind == "S":
        starts = starts[_may_fill(ranked.items, starts)]
    first: Array = ranked.items.take(starts)
    return first.compress(first == ranked.items.take(starts + 1))


def _repeated_filler(truth: Ragged, n_repeats: int) -> Data:
    """An item that makes all the truth's repeats, and fills its rows up at one end."""
    lengths, listed = truth
    if not n_repeats or (lengths != lengths[0]).any():
        return None
    rows = listed.reshape(len(lengths), -1)
    for matrix in (rows, rows[:, ::-1]):
        ends = matrix[matrix[:, -1] == matrix[:, -2], -1]
        if not len(ends) or (ends != ends[0]).any():
            continue
        is_filler = matrix == ends[0]
        n_filled = np.count_nonzero(is_filler[:, -1])
        is_at_end = (is_filler[:, 1:] >= is_filler[:, :-1]).all()
        if n_filled > 1 and is_at_end and np.count_nonzero(is_filler) - n_filled == n_repeats:
            return ends.item(0)
    return None


def padding_doubt(filler: Label, names: tuple[str, str]) -> str:
    """What to say where a value gives one result as padding, and another as an item."""
    return say(
        "The lists of {} or {} hold {!r}, which looks like padding and would count as an item. If "
        "it is padding, pass {ignore_label}; if it is an item, set {ignore_label!s} to a value "
        "that no item has.",
        *names,
        filler,
        ignore_label=filler,
    )


def are_alike(truth: Data, rows: Array | Sequence[Data]) -> bool:
    """Whether each row is as long on both sides and in order, as grades and their scores are."""
    if is_sparse(truth):
        return all(len(row) == truth.shape[1] for row in rows)
    if isinstance(truth, np.ndarray) and isinstance(rows, np.ndarray):
        return bool(truth.shape == rows.shape)
    return all(
        isinstance(true, Sized) and not isinstance(true, (Set, Mapping)) and len(true) == len(row)
        for true, row in zip(truth, rows)
    )


def has_fractions(items: Array) -> bool:
    """Whether some of the values are numbers that no item could be."""
    if items.dtype.kind == "O":
        items = np.array([item for item in items.tolist() if is_real(item)], np.float64)
    return items.dtype.kind == "f" and bool(((items > np.floor(items)) | np.isinf(items)).any())


def doubt_of_grades(
    lists: Numbered, truth: Data, rows: Array | Sequence[Data], names: tuple[str, str]
) -> str:
    """What to say if the truth looks like a grade for each item, and not like items; or else ""."""
    if is_sparse(truth):  # its grades are known for what they are, so it is the scores that tell
        if not (are_alike(truth, rows) and all(map(_repeats_an_item, rows[:_ROWS_TO_TELL]))):
            return ""
        return grades_and_scores(names) + f" If {names[1]} holds items, list each of them once."
    if not _may_be_grades(lists):
        return ""
    has_scores = are_alike(truth, rows)
    if not (_repeats_as_grades(lists, has_scores) if lists.n_repeats else has_scores):
        return ""
    as_sets = Advice(f"pass each row of {names[0]} as a set", "list each relevant item once")
    remedies = [say("If they are items, {}.", as_sets)]
    if (filler := filler_of(lists)) is not None:
        remedies.insert(
            0, say("If {!r} is padding, pass {ignore_label}.", filler, ignore_label=filler)
        )
    is_marked = _are_marks(lists)
    if is_marked or not has_scores:
        as_sparse = Advice(f"scipy.sparse.csr_array({names[0]}) or ")
        template = (
            "{} looks like a dense matrix of {}, with a column for each item. Beside ranked lists, "
            "pass {}each query's relevant items."
        )
        remedies.insert(0, say(template, names[0], "0 and 1" if is_marked else "grades", as_sparse))
    return joined([grades_and_scores(names), *remedies] if has_scores else remedies)


def _may_be_grades(lists: Numbered) -> bool:
    """A quick sign. Items seldom repeat, and most are greater than any grade or rank."""
    lengths, listed = lists.listed
    if not (len(listed) and is_real(first := lists.label(listed.item(0)))):
        return False
    if not lists.n_repeats:
        return first <= lengths.item(0) and _are_ranks(lists)
    return first <= _TOP_GRADE or lists.n_repeats >= _SHARE_OF_REPEATS * len(listed)


def _repeats_an_item(row: Data) -> bool:
    items = [item for item in flatten([row], "").items.tolist() if is_real(item) and item >= 0]
    return len(set(items)) < len(items)


def _are_marks(lists: Numbered) -> bool:
    listed = lists.listed.items
    return bool(listed.min() >= lists.least_from(0) and listed.max() < lists.least_from(2))


def _repeats_as_grades(lists: Numbered, has_scores: bool) -> bool:
    """Grades are few, or mostly 0. Negative numbers are left aside, since they pad grades too."""
    lengths, zero = lists.listed.lengths, lists.least_from(0)
    if not has_scores and (lengths[0] < 3 or (lengths != lengths[0]).any()):
        return False
    listed, relevant = (side.items[side.items >= zero] for side in (lists.listed, lists.relevant))
    if not (n_repeats := len(listed) - len(relevant)):
        return False
    high = as_number(lists.label(int(listed.max())))
    if high <= (_TOP_GRADE if has_scores else 1):
        return True
    if _repeated_filler(lists.listed, lists.n_repeats) is not None:
        return False
    if not (has_scores and high <= _TOP_RARE_GRADE):
        n_zeros = [np.count_nonzero(side < lists.least_from(1)) for side in (listed, relevant)]
        n_repeats = int(n_zeros[0] - n_zeros[1])
    return n_repeats >= _SHARE_OF_REPEATS * len(listed)


def _are_ranks(lists: Numbered) -> bool:
    """Whether all the rows of the truth hold the same numbers from 0 or 1 up, in several orders."""
    lengths, listed = lists.listed
    width = int(lengths[0])
    if len(lengths) < _ROWS_TO_TELL or width < 3:
        return False
    if as_number(lists.label(int(listed.max()))) > width or (lengths != width).any():
        return False
    held = np.sort(rows := listed.reshape(-1, width))
    return bool((held == held[0]).all() and (rows != rows[0]).any())


def grades_and_scores(names: tuple[str, str]) -> str:
    """What to say where the rows hold a grade and a score for each item."""
    return say(
        "{} and {} look like a grade and a score for each item, but a metric at K reads lists of "
        "items. For matrices of grades and scores use {}. {}",
        *names,
        Advice("ndcg_score, which is the metric 'ndcg(k=10)'", 'the metric "ndcg(k=10)"'),
        LONG_TABLE_ADVICE,
    )
