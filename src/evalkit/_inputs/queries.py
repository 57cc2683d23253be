"""Input of the recommendation metrics: relevant items and ranked lists, query by query."""

import sys
from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple, cast

import numpy as np

from .._base.blocks import extremes
from .._base.messages import Place, say
from .._base.typing import Array, Data, Label
from . import list_doubts
from .column_names import spelling
from .containers import is_sparse
from .dates import as_key
from .errors import is_missing, listing, refuse_ignored_type, reject
from .grouped import ByQuery, Grouped
from .indicators import canonical_csr
from .labels import unify
from .list_doubts import LONG_TABLE_ADVICE
from .numbers import is_real, is_real_type, to_numeric
from .packed_items import hashes
from .pairing import NAMES, check_row_keys
from .ragged import Ragged, as_rows, flatten, owners, places
from .scored_items import has_scored_items, on_judged_queries, values_of
from .tied_lists import TiedList
from .weights import check_length

ArgumentNames = tuple[str, str]
# What a metric at K calls the truth and the predictions.
NAMES_AT_K = ("actual", "predicted")
# Of a query and a hash together.
KEY_BITS = 62
# Fewer ranked items than this are coded sooner than they are hashed.
FEWEST_HASHED, _USUAL_DEPTH = 1000, 20


class Queries(NamedTuple):
    """Items are integers in `items`, and no query lists a relevant item twice.

    `ties` numbers the runs of ranked items that share their places, if there are any. `filler` is a
    value that may be padding, and a `doubt` says why the rows may hold no items at all.

    If the integers are hashes, `hashed` has the relevant and the ranked items themselves, on which
    each match must be confirmed.
    """

    relevant: Ragged
    grades: Array | None
    ranked: Ragged
    items: range
    ties: Array | None
    filler: Label | None = None
    doubt: str = ""
    hashed: tuple[Array, Array] | None = None


def as_queries(
    actual: Data,
    predicted: Data,
    depth: int,
    names: ArgumentNames,
    ignored: Label | None = None,
    *,
    may_hash: bool = True,
) -> Queries:
    """Check two arguments that pair by position, keeping what may be among the first `depth`."""
    if is_sparse(predicted):
        raise ValueError(f"{names[1]} is sparse; pass each query's items as a list, best first.")
    truth = actual if is_sparse(actual) else _as_rows(actual, names[0], is_ranked=False)
    rows = _as_rows(predicted, names[1], is_ranked=True)
    _refuse_scores(rows, names[1])
    may_hash = may_hash and len(rows) * min(depth, _USUAL_DEPTH) >= FEWEST_HASHED
    packs = may_hash and (ignored is None or _is_plain_text(ignored))
    listed, grades, may_repeat = _read_relevant(truth, names[0], packs)
    packs = packs and listed.items.dtype.kind == "S"
    ranked, ties = _read_ranked(rows, names[1], depth, ignored, packs)
    check_length(names[0], len(listed.lengths), names[1], len(ranked.lengths))
    if ignored is not None:
        is_kept = _are_not(ignored, listed.items, names[0], packs)
        listed, grades = _only(listed, is_kept), None if grades is None else grades[is_kept]
    items = _own_range(listed, ranked)
    may_be_wide = may_hash and items is None and not is_sparse(truth)
    if packs or (may_be_wide and _are_wide(listed.items, ranked.items)):
        hashed = _hashed(listed, grades, ranked, ties, names[0], may_repeat, ignored is None)
        return hashed or as_queries(truth, rows, depth, names, ignored, may_hash=False)
    try:
        listed, ranked, items, labels = _number_items(listed, ranked, items, names)
    except ValueError:
        has_fractions = any(list_doubts.has_fractions(side.items) for side in (listed, ranked))
        if has_fractions and list_doubts.are_alike(truth, rows):
            raise ValueError(list_doubts.grades_and_scores(names)) from None
        raise
    if grades is not None:
        listed, grades = keep_positive(listed, grades, names[0])
    relevant = listed
    if may_repeat and len(repeats := _repeats(listed, items)[0]):
        relevant = _without(listed, repeats)
    numbered = list_doubts.Numbered(listed, relevant, ranked, items, labels)
    filler = list_doubts.filler_of(numbered) if ignored is None else None
    doubt = ""
    if may_repeat or is_sparse(truth):  # sets and dicts hold items for certain
        doubt = list_doubts.doubt_of_grades(numbered, truth, rows, names)
    return Queries(relevant, grades, ranked, items, ties, filler, doubt)


def _as_rows(data: Data, name: str, *, is_ranked: bool) -> Array | Sequence[Data]:
    if type(data) is not Grouped:
        return as_rows(data, name)
    return data if data.is_ranked == is_ranked else data.collections()


def _is_plain_text(label: Label) -> bool:
    """Whether it has bytes that no other text has, and no other spelling."""
    return isinstance(label, str) and label.isprintable() and spelling(label) == label


def _hashed(
    listed: Ragged,
    grades: Array | None,
    ranked: Ragged,
    ties: Array | None,
    name: str,
    may_repeat: bool,
    may_be_padded: bool,
) -> Queries | None:
    """The queries by their items' hashes. None leaves a collision or a doubt to the exact codes."""
    if listed.items.dtype.kind != ranked.items.dtype.kind or list_doubts.may_print(listed, ranked):
        return None
    if grades is not None:
        listed, grades = keep_positive(listed, grades, name)
    n_bits = KEY_BITS - len(listed.lengths).bit_length()
    wanted, offered = (Ragged(s.lengths, hashes(s.items, n_bits)) for s in (listed, ranked))
    items, relevant = range(1 << n_bits), listed
    if may_repeat and len((pairs := _repeats(wanted, items))[0]):
        if (listed.items[pairs[0]] != listed.items[pairs[1]]).any():
            return None
        wanted, relevant = _without(wanted, pairs[0]), _without(listed, pairs[0])
    n_repeats = len(listed.items) - len(relevant.items)
    if list_doubts.may_be_doubted(listed, n_repeats, ranked, may_be_padded=may_be_padded):
        return None
    return Queries(wanted, grades, offered, items, ties, hashed=(relevant.items, ranked.items))


def _repeats(rows: Ragged, items: range) -> tuple[Array, Array]:
    """Where a row lists an item once more, and where else it has that item."""
    keys = owners(rows.lengths) * len(items) + (rows.items - items.start)
    ordered = np.sort(keys)
    if not len(again := (ordered[1:] == ordered[:-1]).nonzero()[0]):
        return again, again
    # Sorting moves no item out of its row, so only the rows with repeats need their order.
    has_repeats = np.zeros(len(rows.lengths), bool)
    has_repeats[ordered[again] // len(items)] = True
    at = has_repeats.repeat(rows.lengths).nonzero()[0]
    ordered[at] = at[keys[at].argsort()]
    return ordered[again + 1], ordered[again]


def _without(rows: Ragged, positions: Array) -> Ragged:
    is_kept = np.ones(len(rows.items), bool)
    is_kept[positions] = False
    return _only(rows, is_kept)


def _read_ranked(
    rows: Array | Sequence[Data], name: str, depth: int, ignored: Label | None, packs: bool
) -> tuple[Ragged, Array | None]:
    """The items, and the number of each one's run of ties if there are any."""
    reach = depth if ignored is None else sys.maxsize  # ignored items give up their places
    if type(rows) is Grouped:
        ranked, ties = rows.flat(reach, packs)
    else:
        ranked, ties = _flatten_ranked(rows, name, reach, packs)
    if ignored is None:
        return ranked, ties
    is_kept = _are_not(ignored, ranked.items, name, packs)
    ranked = _only(ranked, is_kept)
    if ties is None:
        return _only(ranked, places(ranked.lengths) < depth), None
    return ranked, ties[is_kept]


def _flatten_ranked(
    rows: Array | Sequence[Data], name: str, reach: int, packs: bool
) -> tuple[Ragged, Array | None]:
    types = set() if isinstance(rows, np.ndarray) else set(map(type, rows))
    ranked, ties = flatten(rows, name, reach, packs=packs, types=types), None
    if TiedList in types:
        runs = [
            row.tie_sizes(reach) if type(row) is TiedList else [1] * length
            for row, length in zip(rows, ranked.lengths.tolist())
        ]
        lengths, sizes = np.array(list(map(sum, runs))), flatten(runs, name).items
        if (lengths > ranked.lengths).any():  # a tie goes on beyond the cut-off
            ranked = flatten(rows, name, int(lengths.max()), packs=packs)
            ranked = _only(ranked, places(ranked.lengths) < lengths.repeat(ranked.lengths))
        ties = owners(sizes)
    return ranked, ties


def _only(rows: Ragged, is_kept: Array) -> Ragged:
    lengths = np.bincount(owners(rows.lengths)[is_kept], minlength=len(rows.lengths))
    return Ragged(lengths, rows.items[is_kept])


def _are_not(ignored: Label, items: Array, name: str, packs: bool) -> Array:
    """Mark the other items. Padding that is given in another type than it has is refused."""
    if items.dtype.kind in "biuf" and is_real(ignored):
        is_kept: Array = items != ignored
        return is_kept
    if packs and items.dtype.kind == "S":
        is_kept = np.not_equal(items, cast(str, ignored).encode())
        if is_kept.all() and (items == f"{ignored}.0".encode()).any():
            refuse_ignored_type(ignored, name, [item.decode() for item in items[:3].tolist()])
        return is_kept
    given = items.tolist()
    is_kept = np.array([is_missing(item) or item != ignored for item in given], bool)
    if is_kept.all() and spelling(ignored) in map(spelling, given):
        refuse_ignored_type(ignored, name, given[:3])
    return is_kept


def without_item(lists: Data, ignored: Label, name: str) -> Data:
    """Each query's items less one, in the form that a function of the user's own expects."""
    if is_keyed(lists):
        return dict(zip(lists, without_item(list(lists.values()), ignored, name)))
    if is_sparse(lists):
        csr = canonical_csr(lists, name).copy()
        csr.data[csr.indices == ignored] = 0
        csr.eliminate_zeros()
        return csr

    def of_row(row: Data) -> Data:
        if isinstance(row, Mapping):
            return {item: grade for item, grade in row.items() if item != ignored}
        kept = [item for item in flatten([row], name).items.tolist() if item != ignored]
        return set(kept) if isinstance(row, Set) else kept

    return list(map(of_row, as_rows(lists, name)))


def _refuse_scores(rows: Array | Sequence[Data], name: str) -> None:
    """A column of numbers belongs to a long table. Only whole ones could be lists of one item."""
    if isinstance(rows, np.ndarray):
        is_column = rows.shape[1] == 1 and rows.dtype.kind == "f"
        are_scores = is_column and bool((rows > np.floor(rows)).any())
    else:
        first = None if type(rows) is Grouped else rows[0]
        are_scores = is_real_type(type(first)) and not is_missing(first)
    if are_scores:
        template = (
            "{} has a single value where a list belongs {}, and a metric at K reads each query's "
            "items, best first. {}"
        )
        raise ValueError(say(template, name, Place(name, 0), LONG_TABLE_ADVICE))


def are_class_scores(matrix: Array) -> bool:
    """Whether a matrix beside one true label a row holds scores, as opposed to ranked items."""
    if matrix.ndim != 2 or matrix.shape[1] < 2 or matrix.dtype.kind != "f":
        return False
    # A tree's probabilities may all be whole, but no list of items repeats a 0.
    is_hard = matrix.shape[1] > 2 and ((matrix == 0) | (matrix == 1)).all()
    return bool(is_hard or (matrix != np.floor(matrix)).any() or np.isinf(matrix).any())


def is_keyed(data: Data) -> bool:
    """Whether `data` is a dict with an entry for each query."""
    return isinstance(data, Mapping) and not is_sparse(data)  # a DOK matrix is a dict too


def align_by_key(
    actual: Data,
    predicted: Data,
    sample_weight: Data,
    names: ArgumentNames = NAMES,
    *,
    as_held: bool = False,
) -> tuple[Data, Data, Data]:
    """Dicts keyed by query, as lists in the order of `actual`, or `as_held`, for `as_queries`."""
    if not (is_keyed(actual) and is_keyed(predicted)):
        raise ValueError(
            f"Only one of {names[0]} and {names[1]} is a dict keyed by query, so their queries "
            "cannot be paired; pass two dicts or two lists."
        )
    if has_scored_items(predicted):
        predicted = on_judged_queries(actual, predicted, names)
    if is_keyed(sample_weight):
        sample_weight = in_query_order(actual, sample_weight, "sample_weight", "add them", names[0])
    check_row_keys([(names[0], actual), ("sample_weight", sample_weight)], are_queries=True)

    def values(data: Data) -> Sequence[Data]:
        return (as_held and type(data) is ByQuery and data.grouped) or list(data.values())

    if list(actual) == list(predicted):
        return values(actual), values(predicted), sample_weight
    ranked = in_query_order(actual, predicted, names[1], "add them with an empty list", names[0])
    return values(actual), ranked, sample_weight


def in_query_order(
    actual: Data, data: Data, name: str, remedy: str, true_name: str = NAMES[0]
) -> list[Data]:
    """The values of a dict that has the same queries as `actual`, in the order of those."""
    for has, lacks, names in ((actual, data, (true_name, name)), (data, actual, (name, true_name))):
        if absent := [query for query in has if query not in lacks]:
            wanted, by_value = [*map(as_key, actual)], {as_key(key): data[key] for key in data}
            if len(by_value) == len(data) == len(wanted) and by_value.keys() == set(wanted):
                return [by_value[query] for query in wanted]  # a date is its midnight
            raise ValueError(
                f"{names[0]} has queries that {names[1]} lacks ({listing(absent, 3)}); "
                f"{remedy}, or remove them."
            )
    return [data[query] for query in actual]


def _read_relevant(rows: Data, name: str, packs: bool) -> tuple[Ragged, Array | None, bool]:
    """The items, their grades if any, and whether a query may list an item twice."""
    if is_sparse(rows):
        csr = canonical_csr(rows, name)
        return Ragged(np.diff(csr.indptr).astype(np.intp), csr.indices), csr.data, False
    if type(rows) is Grouped:
        return rows.flat(None, packs)[0], rows.grades, False
    if isinstance(rows, np.ndarray):
        return flatten(rows, name, packs=packs), None, True
    types = set(map(type, rows))
    relevant = flatten(rows, name, packs=packs, types=types)
    if not any(issubclass(kind, Mapping) for kind in types):
        return relevant, None, not types <= {set, frozenset}
    if not all(issubclass(kind, Mapping) for kind in types):
        rows = [
            row if isinstance(row, Mapping) else dict.fromkeys(flatten([row], name).items, 1)
            for row in rows
        ]
        relevant = flatten(rows, name, packs=packs)
    return relevant, values_of(rows, relevant.lengths, name), False


def keep_positive(relevant: Ragged, grades: Array, name: str) -> tuple[Ragged, Array | None]:
    """The items whose grade is above 0, and their checked grades unless all are 1."""
    if not len(grades):
        return relevant, None
    grades = to_numeric(grades, name, relevant.lengths)
    low, high = extremes(grades)
    if not (np.isfinite(low) and np.isfinite(high)):
        bad = ~np.isfinite(grades)
        reject(name, grades, bad, "an infinite grade", "grades are finite", relevant.lengths)
    if low <= 0:
        kept = grades > 0
        relevant, grades = _only(relevant, kept), grades[kept]
    return relevant, None if low == high == 1 else grades.astype(np.float64)


def _own_range(relevant: Ragged, ranked: Ragged) -> range | None:
    """The range of integer items, which stay as they are while a query and an item fit one key."""
    sides = (relevant.items, ranked.items)
    if not all(side.dtype.kind == "i" and len(side) for side in sides):
        return None
    ends = [int(end) for side in sides for end in extremes(side)]
    low, high = min(*ends, 0), max(ends)
    return range(low, high + 1) if (high - low + 1) * len(ranked.lengths) < 2**62 else None


def _are_wide(relevant: Array, ranked: Array) -> bool:
    return relevant.dtype == ranked.dtype and relevant.dtype in (np.int64, np.uint64)


def _number_items(
    relevant: Ragged, ranked: Ragged, items: range | None, names: ArgumentNames
) -> tuple[Ragged, Ragged, range, Sequence[Label]]:
    """Both sides as integers, their range, and the item that each in it stands for."""
    if items is not None:
        wide = Ragged(relevant.lengths, relevant.items.astype(np.int64, copy=False))
        return wide, ranked, items, items
    sides = (relevant, ranked)
    classes, *codes = unify(relevant.encode(names[0]), ranked.encode(names[1]), names)
    relevant, ranked = (Ragged(s.lengths, c.astype(np.int64)) for s, c in zip(sides, codes))
    return relevant, ranked, range(len(classes)), classes
