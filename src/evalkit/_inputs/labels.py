"""Code a column of labels as integers 0..K-1 in sorted label order."""

import datetime
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple, NoReturn, cast

import numpy as np

from .._base import blocks
from .._base.messages import Advice, say
from .._base.typing import Array, Label
from .containers import as_column
from .dates import as_key
from .errors import is_missing, listing, reject
from .numbers import is_real

_NOT_LABELS: str = say(
    "labels are integers, booleans or strings. If these are scores, threshold them, as in "
    "scores >= 0.5{}",
    Advice(", or use evaluate(), which does"),
)

# 2 ** 64 over the golden ratio: a product with it spreads any pattern of ids over the high bits.
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class Coded(NamedTuple):
    """A column in which row i is `classes[codes[i]]`. `codes` may be the caller's own array."""

    classes: list[Label]
    codes: Array


def encode(
    values: Array, name: str, *, fractions: bool = False, lengths: Array | None = None
) -> Coded:
    """Check and code labels. Fractions are refused as scores unless `fractions` allows them."""
    kind = values.dtype.kind
    if kind in "biuf":
        coded = _encode_numbers(values, fractions)
    else:
        if kind in "mM":
            values = values.astype(f"{kind}8[us]")  # finer units would come out as bare integers
        coded = _encode_objects(values, fractions)
    if coded is None:
        _reject_first_bad(values, name, fractions, lengths)
    return coded


def decode(column: Coded) -> Array:
    """The labels themselves, as Python objects."""
    return np.fromiter(column.classes, object, len(column.classes)).take(column.codes)


def as_labels(classes: list[Label], codes: Array) -> Array:
    """The labels that the codes stand for, in the dtype that a list of them would get."""
    return as_column(classes, "labels").take(codes)


def unify(first: Coded, second: Coded, names: tuple[str, str]) -> tuple[list[Label], Array, Array]:
    """The labels of both columns together, and each column's codes among them."""
    if first.classes == second.classes:
        return first.classes, first.codes, second.codes
    leading = [*first.classes[:1], *second.classes[:1]]
    if all(isinstance(own, datetime.date) for own in leading) and len({*map(type, leading)}) > 1:
        first, second = (
            Coded(cast(list[Label], [*map(as_key, own.classes)]), own.codes)
            for own in (first, second)
        )
    check_comparable(first.classes, second.classes, names)
    classes = sorted(dict.fromkeys(first.classes + second.classes))
    if len(classes) == len(first.classes) + len(second.classes):
        _refuse_printed_lists((first.classes, second.classes), names)
    return classes, recode(first, classes), recode(second, classes)


def _refuse_printed_lists(sides: tuple[list[Label], list[Label]], names: tuple[str, str]) -> None:
    """Of two sides that share no label, one may hold lists as a CSV file keeps them."""
    are_lists = [all(str(label).startswith(("['", '["')) for label in side) for side in sides]
    if all(sides) and sum(are_lists) == 1:
        at = are_lists.index(True)
        raise ValueError(
            say(
                "{} holds lists as text, such as {}, which can never equal a label of {}; {}.",
                *(names[at], listing(sides[at][:1]), names[1 - at]),
                Advice("read each with ast.literal_eval", "write the labels alone"),
            )
        )


def check_comparable(
    first: Sequence[Label], second: Sequence[Label], names: tuple[str, str]
) -> None:
    """Refuse text on one side and numbers on the other, which would never match."""
    if first and second and not _comparable(first[0], second[0]):
        raise ValueError(
            f"{names[0]} holds {listing(first, 3)} but {names[1]} holds {listing(second, 3)}; "
            "these can never be equal, so convert both to the same type."
        )


def positions(wanted: Sequence[Label], among: Sequence[Label]) -> list[int]:
    """Where each wanted label stands in `among`, or -1."""
    index = {label: position for position, label in enumerate(among)}
    return [index.get(label, -1) for label in wanted]


def recode(coded: Coded, classes: list[Label]) -> Array:
    """The column's codes among `classes`, which must hold all of its labels."""
    if classes[: len(coded.classes)] == coded.classes:
        return coded.codes
    return renumbered(coded.codes, np.array(positions(coded.classes, classes)), len(classes))


def renumbered(codes: Array, table: Array, n_classes: int) -> Array:
    """`table[codes]`, in a type that suits so many classes."""
    if (table == np.arange(len(table))).all():
        return codes
    table = table.astype(_code_type(n_classes))
    return blocks.transform(table.take, codes, table.dtype)


def from_choices(choices: Array, classes: Sequence[Label]) -> Coded:
    """Labels from positions in `classes`, coded over those that occur, in sorted order."""
    used, codes = encode(choices, "choices")
    positions = np.array(used, np.intp).tolist()
    return in_sorted_order(Coded([classes[position] for position in positions], codes))


def in_sorted_order(coded: Coded) -> Coded:
    """The same column, coded over its classes in sorted order."""
    classes = sorted(coded.classes)
    return Coded(classes, recode(coded, classes))


def distinct(values: Array) -> Array:
    """Sorted distinct values; np.unique hashes, which is far slower when most are distinct."""
    ordered = np.sort(values)
    return ordered[starts_run(ordered)]


def starts_run(values: Array) -> Array:
    """Mark each entry that differs from the one before it along the last axis."""
    marks = np.empty(values.shape, bool)
    marks[..., :1] = True
    np.not_equal(values[..., 1:], values[..., :-1], out=marks[..., 1:])
    return marks


def _code_type(n_classes: int) -> type[np.uint8] | type[np.intp]:
    return np.uint8 if n_classes <= 256 else np.intp


def _encode_numbers(values: Array, fractions: bool) -> Coded | None:
    kind = values.dtype.kind
    if kind == "b":
        codes = values.view(np.uint8)
        low, high = blocks.extremes(codes)
        if low:
            return Coded([True], np.zeros_like(codes))
        return Coded([False, True] if high else [False], codes)
    low, high = blocks.extremes(values)
    if kind == "f":
        return _encode_floats(values, low, high, fractions)
    if low == 0 and high <= 1:
        return Coded([0, 1] if high else [0], _as_codes(values))
    return _encode_two(values, low, high) or _encode_integers(values, int(low), int(high))


def _as_codes(values: Array) -> Array:
    # numpy will not index or count with uint64.
    return values.astype(np.intp) if values.dtype.kind == "u" and values.itemsize == 8 else values


def _encode_two(values: Array, low: float, high: float) -> Coded | None:
    """Code a column of at most two values, its extremes; None if some value lies between them."""
    if low == high:
        return Coded([low], np.zeros(len(values), np.uint8))
    codes = np.empty(len(values), bool)

    def is_covered(block: slice) -> bool:
        stretch = values[block]
        n_high = np.count_nonzero(np.equal(stretch, high, out=codes[block]))
        return bool(n_high + np.count_nonzero(stretch == low) == len(stretch))

    first_rows_pass = len(values) <= 1024 or is_covered(slice(1024))
    if first_rows_pass and all(blocks.map_blocks(is_covered, len(values))):
        return Coded([low, high], codes.view(np.uint8))
    return None


def _encode_floats(values: Array, low: float, high: float, fractions: bool) -> Coded | None:
    if not (math.isfinite(low) and math.isfinite(high)):
        return None
    whole_ends = low % 1 == 0 == high % 1
    # Adding zero turns -0.0 into 0.0.
    if (whole_ends or fractions) and (coded := _encode_two(values, low + 0, high + 0)):
        return coded
    if not (whole_ends and (values == np.floor(values)).all()):
        return _encode_by_sorting(values) if fractions else None
    if max(-low, high) >= 2**63:
        return _encode_by_sorting(values)
    classes, codes = _encode_integers(values.astype(np.int64), int(low), int(high))
    return Coded(np.array(classes, np.float64).tolist(), codes)


def _encode_integers(values: Array, low: int, high: int) -> Coded:
    span = high - low + 1
    if span > 4 * len(values) + 1024:
        return _encode_by_sorting(values)

    def offsets(stretch: Array) -> Array:
        # Widen first: a narrow signed type can overflow in the subtraction.
        wide = stretch if stretch.dtype.kind == "u" else stretch.astype(np.intp, copy=False)
        return _as_codes(wide - low if low else wide)

    seen = np.zeros(span, bool)
    start, stop = 0, 4096
    while start < len(values) and not (start and seen.all()):  # most classes show early
        seen[offsets(values[start:stop])] = True
        start, stop = stop, stop + max(blocks.SIZE, span // 8)
    classes: list[Label] = [low + offset for offset in seen.nonzero()[0].tolist()]
    dtype = _code_type(len(classes))
    if len(classes) == span:
        return Coded(classes, blocks.transform(offsets, values, dtype) if low else offsets(values))
    table = (seen.cumsum() - 1).astype(dtype)
    return Coded(
        classes, blocks.transform(lambda stretch: table.take(offsets(stretch)), values, dtype)
    )


def _encode_by_sorting(values: Array) -> Coded:
    classes = distinct(values)
    has_many_repeats = len(values) > max(blocks.SIZE, 4 * len(classes))
    is_worth_hashing = values.dtype.kind in "iu" and has_many_repeats
    find = _hashed_search(classes) if is_worth_hashing else classes.searchsorted
    return Coded(classes.tolist(), blocks.transform(find, values, _code_type(len(classes))))


def _hashed_search(classes: Array) -> Callable[[Array], Array]:
    """`classes.searchsorted` for integers that are among them, mostly in one step each."""
    bits = (4 * len(classes)).bit_length()

    def slots(values: Array) -> Array:
        mixed: Array = values.astype(np.uint64) * _GOLDEN_RATIO
        return (mixed >> np.uint64(64 - bits)).view(np.int64)

    table = np.zeros(1 << bits, np.min_scalar_type(len(classes)))
    table[slots(classes)] = np.arange(len(classes))

    def find(values: Array) -> Array:
        codes: Array = table.take(slots(values))
        collided = np.flatnonzero(classes.take(codes) != values)
        codes[collided] = classes.searchsorted(values[collided])
        return codes

    return find


def _encode_objects(values: Array, fractions: bool) -> Coded | None:
    first_seen: dict[Label, int] = defaultdict(itertools.count().__next__)
    codes = np.empty(len(values), np.intp)
    if len(values) and type(values[0]) is datetime.datetime and values[0].tzinfo:
        values = np.fromiter(map(_unmistakable, values), object, len(values))
    try:
        for block in blocks.slices(len(values), blocks.SIZE):
            items = values[block].tolist()
            codes[block] = np.fromiter(map(first_seen.__getitem__, items), np.intp, len(items))
        found = list(first_seen)
        if not set(map(type, found)) <= {str, int, bool}:
            found = [label.item() if isinstance(label, np.generic) else label for label in found]
            if not all(_is_label(label, fractions) for label in found):
                return None
        classes = sorted(found)
    except TypeError:  # unhashable, or of types that do not compare
        return None
    if classes == found:
        return Coded(classes, codes)
    ranks = np.array(sorted(range(len(found)), key=found.__getitem__)).argsort()
    return Coded(classes, renumbered(codes, ranks, len(classes)))


def _unmistakable(value: Label) -> Label:
    """Where the clocks go back an hour comes twice, and within a zone Python takes both for one."""
    if not isinstance(value, datetime.datetime) or (offset := value.utcoffset()) is None:
        return value
    if offset == value.replace(fold=1 - value.fold).utcoffset():
        return value
    return value.replace(tzinfo=datetime.timezone(offset), fold=0)


def _is_label(value: Label, fractions: bool) -> bool:
    if isinstance(value, (complex, set, frozenset, list, tuple, dict, np.ndarray)):
        return False
    if is_missing(value):
        return False
    if is_real(value):
        return abs(value) != math.inf and (fractions or value % 1 == 0)
    return True


def _comparable(first: Label, second: Label) -> bool:
    try:
        first < second  # noqa: B015
    except TypeError:
        return False
    return True


def _reject_first_bad(values: Array, name: str, fractions: bool, lengths: Array | None) -> NoReturn:
    if values.dtype.kind == "f":
        bad = ~np.isfinite(values)
        if not fractions:
            bad |= values != np.floor(values)
    else:
        bad = np.array([not _is_label(value, fractions) for value in values.tolist()])
    if bad.any():
        remedy = _NOT_LABELS
        if hasattr(values[bad.argmax()], "__len__"):
            remedy = "several labels per row suit macro_f1, micro_f1, mean_f1 and evaluate"
            if lengths is not None:
                remedy = "list each row's items alone, or give a ranking as a dict of item to score"
        reject(name, values, bad, "a value that is not a label", remedy, lengths)
    first = values.item(0)
    bad = np.array([not _comparable(first, value) for value in values.tolist()])
    problem = f"a label that cannot be ordered against {first!r}"
    reject(name, values, bad, problem, "convert all labels to strings or to numbers", lengths)
