"""Pair the rows of a submission with those of its solution."""

import itertools
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple, NoReturn

import numpy as np

from .._base.messages import AmbiguousInputError
from .._base.typing import Array
from .._inputs.dates import Dates, is_date, read_dates
from .._inputs.errors import listing
from .._inputs.labels import encode
from .._inputs.spellings import PLAIN_INTEGER, by_value, loosely, refuse_alike, whole_numbers
from .._results.formatting import count_of
from .columns import Column
from .key_cells import STAYS_TEXT, in_iso
from .label_cells import is_number
from .number_cells import kind_of, read_numbers
from .sheets import Sheet
from .sql import matches

_MOST_SHOWN = 3
_ROUNDED = 1e-4  # relative


def id_of(columns: Sequence[Column]) -> str:
    """SQL for a row's id, from the columns that make it up."""
    return f"nfc_normalize(concat_ws(chr(31), {', '.join(column.text for column in columns)}))"


def check_same_order(solution: Sheet, submission: Sheet) -> None:
    """Refuse to pair by position what cannot be in one order."""
    solution.check_order()
    submission.check_order()
    if solution.n_rows != submission.n_rows:
        raise ValueError(
            f"{solution.file} has {count_of(solution.n_rows, 'row')} but {submission.file} has "
            f"{submission.n_rows:,}; --same-order needs a prediction on each row, below a header."
        )
    if (gaps := solution.gaps()) and (theirs := submission.gaps()) and gaps != theirs:
        row = min(gaps ^ theirs)
        raise ValueError(
            f"The files have empty lines in different places, as before "
            f"{(solution if row in gaps else submission).place(row)}, so their rows may be out of "
            "step; fill in the missing values, or remove the lines."
        )


def refuse_data_as_header(truth: Column) -> None:
    """Where no option names a column, two files with no header would lose their first row."""
    if is_number(truth.name) or truth.sheet.first_row(f"{truth.text} = ?", truth.name) is not None:
        raise ValueError(
            f"The first line of {truth.sheet.file}, {truth.name!r}, looks like data; give each "
            f"file a header, or if that is its header, pass --truth {truth.name}."
        )


def check_in_step(shared: Sequence[tuple[Column, Column]], predicted: Sequence[Column]) -> None:
    """Refuse where columns of both files show their rows to be in different orders."""
    astray = [pair for pair in shared if _are_out_of_step(*pair, predicted)]
    if not astray:
        return
    first, other = astray[0]
    row = int(np.not_equal(*_comparable(first, other)).argmax())
    remedy = "Sort both files alike, or join them with --id"
    for ids in [*([pair] for pair in astray), astray, shared]:
        if _are_distinct(_hashes(*(column for column, _ in ids))):
            own, theirs = (shlex.join(column.name for column in side) for side in zip(*ids))
            flags = f"--id {own}" if own == theirs else f"--id {own} --pred-id {theirs}"
            remedy = f"To pair the rows by their ids, pass {flags} instead of --same-order"
            break
    raise AmbiguousInputError(
        f"Both files have the cells of {'an index' if first.is_index else repr(first.name)}, but "
        f"in another order from {first.sheet.place(row)} on. {remedy}; if they are right by "
        "position, add --ignore-ids."
    )


def _are_out_of_step(own: Column, theirs: Column, predicted: Sequence[Column]) -> bool:
    first, second = _comparable(own, theirs)
    if not (differs := first != second).any():
        return False
    is_same_name = own.is_index or theirs.number in theirs.sheet.matches(own.name)
    if first.sum() == second.sum():  # the same cells, which may still meet the same predictions
        predictions = _hashes(*predicted) | 1
        if (first * predictions).sum() == (second * predictions).sum():
            return False
        return is_same_name or _are_distinct(first)
    # Ids that are not all the same. Each file may have an index of its own, though.
    if own.is_index or not (is_same_name and _are_distinct(first) and _are_distinct(second)):
        return False
    return bool(np.isin(first[differs], second[differs]).mean() > 0.5)


def _comparable(own: Column, theirs: Column) -> tuple[Array, Array]:
    """Hashes of two columns' cells, by their values if the files may spell those differently."""
    first, second = _hashes(own), _hashes(theirs)
    if first.sum() == second.sum():
        return first, second
    tops = [own.top(), theirs.top()]
    values = by_value(tops, own.sheet.decimal, loose=True) | by_value(tops, ".", loose=True)
    are_whole = all("." not in values.get(top, ".") for top in tops)
    are_dates = all(is_date(top, is_declared=True) for top in tops)
    if all(map(PLAIN_INTEGER.fullmatch, tops)) or not (are_whole or are_dates):
        return first, second
    codings = best_codings([own], [theirs], loose=True)
    coding = max(codings, key=lambda found: np.count_nonzero(found.own == found.theirs))
    scattered = np.random.default_rng(0).integers(2**64, size=coding.n_ids, dtype=np.uint64)
    return scattered[coding.own], scattered[coding.theirs]


def _are_distinct(hashes: Array) -> bool:
    return bool(np.diff(np.sort(hashes)).all())


def _hashes(*columns: Column) -> Array:
    return columns[0].fetch(f"hash({id_of(columns)})")


def refuse_copied_target(
    truth: Sequence[Column], predicted: Sequence[Column], order: Array
) -> None:
    """Among targets that no option named, one with many values and no error is likely a key."""
    pairs = [(_hashes(own), _hashes(theirs)[order]) for own, theirs in zip(truth, predicted)]
    are_copied = [np.array_equal(*pair) for pair in pairs]
    for column, (cells, _), is_copied in zip(truth, pairs, are_copied):
        if is_copied and not all(are_copied) and len(np.unique(cells)) > 2:
            raise AmbiguousInputError(
                f"The column {column.name!r} is the same in both files, so it may be no target; "
                "name the targets with --truth."
            )


def require_same_truth(own: Column, theirs: Column, order: Array) -> None:
    """Where each model's file has the truth, it shows whether their ids mean the same rows."""
    if kind_of(own) == kind_of(theirs) == "numbers":  # which may have been rounded
        differs = ~np.isclose(read_numbers(own), read_numbers(theirs)[order], _ROUNDED, 0)
    else:
        first, second = (
            np.array([*map(loosely, classes)], object)[codes]
            for classes, codes in (own.words(), theirs.words())
        )
        differs = first != second[order]
    if differs.any():
        row = int(differs.argmax())
        raise ValueError(
            f"The truth {own.name!r} differs for {count_of(int(differs.sum()), 'id')}, as between "
            f"{own.sheet.place(row)} and {theirs.sheet.place(order.item(row))}; see that the ids "
            "name the same rows, or give the truth in a file of its own, first."
        )


def pair_by_id(solution: Sequence[Column], submission: Sequence[Column]) -> Array:
    """For each row of the solution, the submission's row whose id has the same value."""
    if (order := _pair_as_typed(solution, submission)) is not None:
        return order
    for column in (*solution, *submission):
        if (row := column.sheet.first_row(f"{column.text} IS NULL")) is not None:
            column.refuse(row)
    match = solution[0].sheet.options.match
    codings = best_codings(solution, submission, loose=match == "loose")
    if not (complete := [coding for coding in codings if coding.is_one_to_one()]):
        if match is None and solution[0].sheet.n_rows == submission[0].sheet.n_rows:
            _refuse_respelled(solution, submission, codings[0])
        _refuse_unpaired(solution, submission, codings[0])
    first, *others = (coding.order() for coding in complete)
    if any((other != first).any() for other in others):
        raise AmbiguousInputError(
            "No row settles the order of day, month and year in the ids, and the rows pair "
            "differently by each; pass --date-order dmy, mdy or ymd."
        )
    return first


def _pair_as_typed(solution: Sequence[Column], submission: Sequence[Column]) -> Array | None:
    """One join, which is all that clean ids need."""
    sheet, n_rows = solution[0].sheet, solution[0].sheet.n_rows
    if submission[0].sheet.n_rows != n_rows:
        return None
    wanted, given = (
        # An empty cell makes the whole id NULL, which pairs with nothing.
        f"SELECT rowid AS at_row, nfc_normalize({' || chr(31) || '.join(c.text for c in ids)}) "
        f"AS id FROM {ids[0].sheet.table}"
        for ids in (solution, submission)
    )
    # Repeated ids multiply, so the join is cut off once it has too many rows.
    query = (
        f"SELECT a.at_row AS own, b.at_row AS theirs FROM ({wanted}) a JOIN ({given}) b USING (id)"
    )
    own, theirs = sheet.database.run(f"{query} LIMIT {n_rows + 1}").fetchnumpy().values()
    order, is_paired = np.full(n_rows, -1), np.zeros(n_rows, bool)
    order[own], is_paired[theirs] = theirs, True
    return order if len(own) == n_rows and order.min() >= 0 and is_paired.all() else None


class IdCodes(NamedTuple):
    """The ids of two files as numbers below `n_ids`, under one reading of their dates."""

    own: Array
    theirs: Array
    n_ids: int
    follows_flag: bool

    def counts(self) -> list[Array]:
        """How many rows of each file have each id."""
        return [np.bincount(codes, minlength=self.n_ids) for codes in (self.own, self.theirs)]

    def is_one_to_one(self) -> bool:
        """Whether each id stands once in each file."""
        return all((counts == 1).all() for counts in self.counts())

    def order(self) -> Array:
        """Their row for each of our own."""
        return self.theirs.argsort()[self.own]


def best_codings(own: Sequence[Column], theirs: Sequence[Column], *, loose: bool) -> list[IdCodes]:
    """The readings under which the files share most ids, as one's dates may settle the other's."""
    found, n_rows = [], own[0].sheet.n_rows
    for columns in itertools.product(*(_codings(*pair, loose=loose) for pair in zip(own, theirs))):
        codes, n_ids = np.zeros(n_rows + theirs[0].sheet.n_rows, np.intp), 1
        for column in columns:
            pairs = codes.astype(np.intp) * column.n_ids + np.append(column.own, column.theirs)
            ids, codes = encode(pairs, "ids")
            n_ids = len(ids)
        follows_flag = all(column.follows_flag for column in columns)
        found.append(IdCodes(codes[:n_rows], codes[n_rows:], n_ids, follows_flag))
    best = min((coding.n_ids, not coding.follows_flag) for coding in found)
    return [coding for coding in found if (coding.n_ids, not coding.follows_flag) == best]


def _codings(own: Column, theirs: Column, *, loose: bool) -> Iterator[IdCodes]:
    # The usual ids, which need no Python object each. A float holds 15 digits for certain.
    whole = r"(0|-?[1-9]\d{0,14})(\.0)?"
    is_other = [f"({matches(column.raw, whole)}) IS NOT TRUE" for column in (own, theirs)]
    if own.sheet.options.match != "exact" and all(
        column.sheet.first_row(test) is None for column, test in zip((own, theirs), is_other)
    ):
        values = [c.fetch(f"CAST(CAST({c.raw} AS DOUBLE) AS BIGINT)") for c in (own, theirs)]
        ids, codes = encode(np.concatenate(values), "ids")
        yield IdCodes(codes[: len(values[0])], codes[len(values[0]) :], len(ids), True)
        return
    first, second = own.words(may_be_empty=True), theirs.words(may_be_empty=True)
    texts, flag = first.classes + second.classes, own.sheet.options.date_order

    def coding(keys: list[str], follows_flag: bool = True) -> IdCodes:
        numbers: dict[str, int] = {}
        codes = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
        of_theirs = codes[len(first.classes) :][second.codes]
        return IdCodes(codes[first.codes], of_theirs, len(numbers), follows_flag)

    ours, others = (
        read_dates(words.classes, f"The column {column.name!r}", is_declared=True)
        for column, words in ((own, first), (theirs, second))
    )
    if not (ours and others) or any(map(STAYS_TEXT.search, texts)):
        yield coding(_values(own, first.classes, theirs, second.classes, loose=loose))
        return
    for (a, dates), (b, other) in itertools.product(ours.items(), others.items()):
        both = Dates(np.append(dates.clock, other.clock), np.append(dates.offset, other.offset))
        follows_flag = all(o == flag or flag not in side for o, side in ((a, ours), (b, others)))
        yield coding(in_iso(texts, both), follows_flag)


def _values(
    own: Column, first: list[str], theirs: Column, second: list[str], *, loose: bool
) -> list[str]:
    """Each text of both columns in the spelling by which it is matched."""
    if own.sheet.options.match == "exact":
        return first + second
    sides = ((first, own.sheet.decimal), (second, theirs.sheet.decimal))
    values = [by_value(texts, mark, loose=loose) for texts, mark in sides]
    if not loose and any(len(set(side.values())) < len(side) for side in values):
        values = [whole_numbers(*side) for side in sides]  # a file may tell 1.1 from 1.10
    other = loosely if loose else str
    return [side.get(t) or other(t) for side, (texts, _) in zip(values, sides) for t in texts]


def _ids_at(ids: Sequence[Column], rows: Array) -> list[str]:
    sheet = ids[0].sheet
    query = f"SELECT replace({id_of(ids)}, chr(31), ', ') FROM {sheet.table} WHERE rowid = ?"
    return [sheet.database.first(query, row) for row in rows.tolist()]


def _refuse_respelled(
    solution: Sequence[Column], submission: Sequence[Column], coding: IdCodes
) -> None:
    """Ids that would pair but for their zeros or their case."""
    wanted, given = coding.counts()
    row, extra = (
        np.flatnonzero(given[coding.own] == 0)[:1],
        np.flatnonzero(wanted[coding.theirs] == 0),
    )
    ids = _ids_at(solution, row) + _ids_at(submission, extra[:1])
    if all(map(PLAIN_INTEGER.fullmatch, ids)):  # which spares a second reading of most files
        return
    if (loose := best_codings(solution, submission, loose=True)[0]).is_one_to_one():
        refuse_alike({*ids[:1], *_ids_at(submission, loose.order()[row])}, "ids")


def _refuse_unpaired(
    solution: Sequence[Column], submission: Sequence[Column], coding: IdCodes
) -> NoReturn:
    wanted, given = coding.counts()
    problems = []
    for ids, codes, is_bad, verb, noun in (
        (solution, coding.own, given == 0, "the submission is missing", "id"),
        (submission, coding.theirs, wanted == 0, "the submission has", "extra id"),
        (submission, coding.theirs, given > 1, "the submission has", "repeated id"),
        (solution, coding.own, wanted > 1, "the solution has", "repeated id"),
    ):
        rows = np.flatnonzero(is_bad[codes])
        rows = rows[np.sort(np.unique(codes[rows], return_index=True)[1])]
        if len(rows):
            some = listing(_ids_at(ids, rows[:_MOST_SHOWN])) + ", ..." * (len(rows) > _MOST_SHOWN)
            problems.append(f"{verb} {count_of(len(rows), noun)} ({some})")
    raise ValueError(
        f"The ids of {submission[0].sheet.file} do not match those of {solution[0].sheet.file}: "
        f"{'; '.join(problems)}. Each id must stand once in each file."
    )
