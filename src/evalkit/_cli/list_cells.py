"""Cells that hold lists: of items, or of the numbers in a row of a matrix."""

import ast
import functools
import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, NoReturn, cast

import numpy as np

from .._base.messages import AmbiguousInputError
from .._base.typing import Array
from .._inputs.grouped import Grouped
from .._inputs.indicators import likeness_of, reads_as_lists
from .._inputs.item_cells import split_items
from .._inputs.spellings import (
    PLAIN_INTEGER,
    doubtful_classes,
    doubtful_items,
    refuse_alike,
    respelling,
)
from .columns import Column, cleaned
from .label_cells import is_number, split_list
from .options import TableOptions
from .pieces import split_all
from .sql import matches, quoted

_MISSING = ""  # a null in a list, which keeps its rank and is never relevant
_NO_ITEM = 10**18  # its number, which no plain integer reaches
_NULLS = {"null", "None", "nan", "NaN", "<NA>"}
_INFINITIES = {"Infinity": "inf", "-Infinity": "-inf"}  # as JSON has them; its NaN is a null
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_WRAPPED = rf"(?:np\.\w+|tensor)\(({_QUOTED}|[^()]*)\)"
# As Python, numpy and Spark print lists. Only where commas separate can a bare item hold a space.
_ITEM_AMONG_COMMAS = re.compile(rf"{_WRAPPED}|({_QUOTED}|[^\s,](?:[^,]*[^\s,])?)")
_ITEM_AMONG_SPACES = re.compile(rf"{_WRAPPED}|({_QUOTED}|[^\s,]+)")
_SET_OR_TUPLE = re.compile(r"""[({](['"\d-]|np\.).*[)}]|[({][)}]""", re.DOTALL)
_WHOLE_FLOAT = re.compile(r"-?\d+\.0?")  # an id that was stored as a float
_FRACTION = re.compile(r"[-+]?(\d*\.\d*[1-9]\d*([eE][-+]?\d+)?|[\d.]+[eE]-\d+)")
_MOST_GRADES = 11
_REPEATS_WORTH_CODING = 4  # rows for each distinct cell
_MAY_OPEN_A_LIST = r"^[^!-~]*(\w*\(|[\[{])"
_OTHER_MARK = re.compile("[,;|]")  # that may separate items
# A whole list as torch, numpy or R prints it.
_CALL = re.compile(r"(?:tensor|array)\(\[(.*)\](?:,[^\[\]]*)?\)|c\((.*)\)", re.DOTALL)
_LIST_OF_ONE = rf"\[+\s*({_QUOTED}|-?[\d.]+(?:[eE][-+]?\d+)?|[tT]rue|[fF]alse)\s*\]+"
_ANY_LIST = r"""(?s)\[+\s*(["'\d-].*|null)?\]"""  # which a label such as [invalid] is not


class Lists(NamedTuple):
    """A column in which row i has the list `codes[i]` of `distinct`. `items` are all that occur.

    Where few cells repeat, each row has a list of its own, and bare ones stay in arrays.
    """

    column: Column
    distinct: list[list[str]] | Grouped
    codes: Array
    items: set[str]
    unsplit: str | None  # a cell in which another mark than a space may separate items

    def listed(self, *, as_numbers: bool = False, keeps_nulls: bool) -> list[list[Any]]:
        """Each row's items in their order."""
        rows: Iterable[list[Any]] = self.distinct
        if _MISSING in self.items:
            null = [_NO_ITEM if as_numbers else _MISSING] * keeps_nulls
            rows = ([kept for item in own for kept in ([item] if item else null)] for own in rows)
        rows = [list(map(int, own)) for own in rows] if as_numbers else list(rows)
        return list(map(rows.__getitem__, self.codes.tolist()))

    def sets(self) -> list[set[str]]:
        """Each row's items."""
        sets = [set(items) for items in self.distinct]
        for items in sets if _MISSING in self.items else ():
            items.discard(_MISSING)
        return [sets[code] for code in self.codes.tolist()]

    def matrix(self) -> Array | None:
        """The rows as numbers, if that is what they are and all have the same length, above 1."""
        rows = list(self.distinct)
        widths = set(map(len, rows))
        if len(widths) > 1 or min(widths) < 2:
            return None
        if self.items <= {"True", "False"}:
            marks: Array = np.array(rows) == "True"
            return marks.take(self.codes, axis=0)
        for dtype in (np.int64, np.float64):
            with suppress(ValueError, OverflowError):
                return np.array(rows, dtype).take(self.codes, axis=0)
        return None

    def respelled(self, spelling: Mapping[str, str]) -> "Lists":
        """With these items replaced."""
        if not spelling:
            return self
        rows = self.distinct
        if isinstance(rows, Grouped):
            rows = replace(rows, classes=[spelling.get(item, item) for item in pieces_of(rows)])
        else:
            rows = [[spelling.get(item, item) for item in own] for own in rows]
        return self._replace(distinct=rows, items={spelling.get(i, i) for i in self.items})

    def refuse(self, items: set[str], problem: str, remedy: str) -> NoReturn:
        """Raise for the first row that has one of these items."""
        has_one = np.array([not items.isdisjoint(own) for own in self.distinct])
        self.column.refuse(int(has_one.take(self.codes).argmax()), problem, remedy)


def starts_with_list(column: Column) -> bool:
    """Whether the first cell is in square brackets."""
    return not column.is_typed_number and (top := column.top())[:1] + top[-1:] == "[]"


def unwrap_answers(truth: Column, predicted: Sequence[Column]) -> None:
    """Replace each list by its item, in the columns whose lists all have just one.

    Harnesses for language models log answers so. Where both sides are lists, they stay lists.
    """
    wrapped = [
        column
        for column in (truth, *predicted)
        if starts_with_list(column)
        and not any(map(starts_with_list, predicted if column is truth else [truth]))
    ]
    for column in wrapped:
        column.sheet.load_text()  # later, it would undo the change
        item, table = (
            f"regexp_extract({column.text}, {quoted(_LIST_OF_ONE)}, 1)",
            column.sheet.table,
        )
        is_other = f"NOT {matches(column.text, _LIST_OF_ONE)}"
        if all(column.sheet.first_row(own + is_other) is None for own in ("rowid = 0 AND ", "")):
            # Python's single quotes become JSON's, so that one reader undoes the escapes of both.
            inner = rf"""replace(replace({item}[2:-2], '\' || chr(39), chr(39)), '"', '\"')"""
            text = f"""CASE {item}[1] WHEN chr(39) THEN '"' || {inner} || '"' ELSE {item} END"""
            is_text = f"{item}[1] IN (chr(34), chr(39)) AND json_valid({text})"
            value = f"CASE WHEN {is_text} THEN json_extract_string({text}, '$') ELSE {item} END"
            column.sheet.database.run(f"UPDATE {table} SET {column.cell} = {value}")


def refuse_lists_of_answers(truth: Column, predicted: Sequence[Column]) -> None:
    """Lists that stand against single classes would all count as wrong."""
    for column in filter(starts_with_list, predicted):
        is_list = matches(column.text, _ANY_LIST)
        row = column.sheet.first_row(f"{is_list} AND NOT {matches(column.text, _LIST_OF_ONE)}")
        row = column.sheet.first_row(is_list) if row is None else row
        if row is not None and truth.sheet.first_row(f"{truth.text} LIKE '[%'") is None:
            column.refuse(row, "a list where one class belongs", "keep one answer in each row")


def read_lists(column: Column, mark: str | None = None) -> Lists:
    """Each cell's items: in brackets, or separated by the mark, which by default is a space."""
    sheet = column.sheet
    rows: list[list[str]] | Grouped | None = None
    n_cells = sheet.database.first(f"SELECT approx_count_distinct({column.raw}) FROM {sheet.table}")
    if n_cells * _REPEATS_WORTH_CODING > sheet.n_rows:
        cells, codes = column.fetch(f"coalesce({column.raw}, '')").tolist(), np.arange(sheet.n_rows)
        if sheet.first_row(f"regexp_matches({column.raw}, {quoted(_MAY_OPEN_A_LIST)})") is None:
            rows = _split_at_once(cells, mark or " ")
    else:
        cells, codes = column.words(may_be_empty=True)
    if rows is None:
        rows = _split_each(column, cells, codes, mark or " ")
    items = set(pieces_of(rows)) if isinstance(rows, Grouped) else set[str]().union(*rows)
    text = "".join(items)
    may_have_marks = mark is None and _OTHER_MARK.search(text)
    marked = filter(_OTHER_MARK.search, _as_split(cells) if may_have_marks else ())
    unsplit = min((cell for cell in marked if not cell.startswith(("[", "(", "{"))), default=None)
    whole = filter(_WHOLE_FLOAT.fullmatch, items if "." in text else ())
    lists = Lists(column, rows, codes, items, unsplit)
    return lists.respelled({item: item.partition(".")[0] for item in whole})


def _split_at_once(cells: list[str], mark: str) -> Grouped | None:
    """None unless each piece between the marks is one item, as typed but for spaces around it."""
    if (found := split_all(cells, mark)) is None:
        return None
    lengths, codes, pieces = found
    items, text = list(map(str.strip, pieces)), mark + mark.join(pieces)
    if not unicodedata.is_normalized("NFC", text) or split_items(text, mark) != items:
        return None
    return Grouped(lengths, codes, [*items], is_ranked=True)


def _split_each(column: Column, cells: list[str], codes: Array, mark: str) -> list[list[str]]:
    cells = _as_split(cells)
    has_commas = any("," in cell for cell in cells if cell.startswith("["))
    rows = []
    for code, cell in enumerate(cells):
        try:
            rows.append(_split(cell, mark, has_commas=has_commas))
        except _NoItems as error:
            column.refuse(int((codes == code).argmax()), *error.args)
    return rows


def _as_split(cells: list[str]) -> list[str]:
    """The cells without padding, and with square brackets for a call such as array([1, 2])."""
    return [_in_brackets(cell) if cell.endswith(")") else cell for cell in cleaned(cells)]


def pieces_of(rows: Grouped) -> list[str]:
    """The item that each code stands for. Several codes may have the same."""
    return cast(list[str], rows.classes)


def _in_brackets(cell: str) -> str:
    found = _CALL.fullmatch(cell)
    return cell if found is None else f"[{found[1] or found[2] or ''}]"


class _NoItems(Exception):
    """Its arguments are a cell's problem and the remedy."""


def _split(cell: str, mark: str, *, has_commas: bool) -> list[str]:
    if not cell.startswith(("[", "(", "{", "set()")):
        return split_items(cell, mark)
    if not (cell[0] + cell[-1] == "[]" or _SET_OR_TUPLE.fullmatch(cell)):
        return [] if cell == "set()" else split_items(cell, mark)
    with suppress(ValueError, RecursionError):
        listed = json.loads(cell, parse_float=str, parse_int=str, parse_constant=_INFINITIES.get)
        if isinstance(listed, list) and not any(isinstance(item, (dict, list)) for item in listed):
            return [_MISSING if item is None else str(item) for item in listed]
    bare = re.sub(_WRAPPED + "|" + _QUOTED, "", cell[1:-1])
    if re.search(r"[\[({]", bare) or (cell[0] == "{" and ":" in bare):
        raise _NoItems(
            "which holds nested records or lists", "keep just the field that is the item"
        )
    if "..." in bare.replace(",", " ").split():
        raise _NoItems("which was cut short when printed", "convert arrays with .tolist() first")
    pattern = _ITEM_AMONG_COMMAS if has_commas and cell[0] == "[" else _ITEM_AMONG_SPACES
    return [_unquoted(wrapped or plain) for wrapped, plain in pattern.findall(cell[1:-1])]


def _unquoted(item: str) -> str:
    if item in _NULLS:
        return _MISSING
    if len(item) < 2 or item[0] != item[-1] or item[0] not in "'\"":
        return item
    if "\\" in item:
        with suppress(ValueError, SyntaxError):
            return str(ast.literal_eval(item))
    return item[1:-1]


def as_indicators(
    true: Lists, predicted: Sequence[Lists], *, labels_given: bool
) -> list[Array] | None:
    """The truth and each prediction as matrices, if the lists mark each label with 0 or 1."""
    if not true.items <= {"0", "1", "-1", "True", "False"} or (marks := true.matrix()) is None:
        return None
    matrices = [marks]
    for lists in predicted:
        if (matrix := lists.matrix()) is None:
            return None
        if reads_as_lists(likeness_of(marks, matrix), labels_given=labels_given):
            return None
        matrices.append(matrix)
    return matrices


def check_items(true: Lists, predicted: Lists, remedy_for_scores: str) -> None:
    """Refuse scores where items belong, and cells that may be one item or several."""
    mark = predicted.column.sheet.decimal
    words = (item for item in predicted.items if not item.isdecimal())
    fractions = {item for item in words if _FRACTION.fullmatch(item.replace(mark, "."))}
    if 2 * len(fractions & true.items) < len(fractions) and _are_numbers(predicted):
        predicted.refuse(fractions, "which holds a score where items belong", remedy_for_scores)
    for lists in (true, predicted):
        if lists.unsplit is not None:
            other = _OTHER_MARK.findall(lists.unsplit)[0]
            raise AmbiguousInputError(
                f"The column {lists.column.name!r} has {lists.unsplit!r:.60}; pass --item-sep "
                f"'{other}' if that mark separates items, or --item-sep space if it is part of one."
            )


def matched(lists: list[Lists], options: TableOptions, *, are_labels: bool) -> list[Lists]:
    """The truth and the predictions with one spelling for each item. Refuses any doubt."""
    if options.match == "exact":
        return lists
    true, others = lists[0].items, functools.reduce(set.union, (own.items for own in lists[1:]))
    if options.match == "loose":
        spelling = respelling(true, others)
        return [own.respelled(spelling) for own in lists]
    listed = set(split_list(options.labels))
    for group in (
        doubtful_classes(true, others, listed) if are_labels else doubtful_items(true, others)
    ):
        refuse_alike(group, "labels" if are_labels else "items")
    return lists


def are_integers(lists: Sequence[Lists]) -> bool:
    """Whether all the items are plain ones, among which the library knows padding."""
    are_plain = all(PLAIN_INTEGER.fullmatch(item) for own in lists for item in own.items if item)
    return are_plain and any(any(own.items) for own in lists)


def refuse_long_table(true: Lists, predicted: Lists) -> None:
    """Refuse lists of one number each that look like grades and whole scores."""
    if len(true.items) > _MOST_GRADES or not _are_numbers(predicted):
        return
    are_grades = _are_numbers(true) or {item.lower() for item in true.items} <= {"true", "false"}
    are_single = all(len(items) < 2 for lists in (true, predicted) for items in lists.distinct)
    do_repeat = len(true.codes) > len(true.items)
    if (
        are_grades
        and are_single
        and (do_repeat or "0" in true.items or predicted.items - true.items)
    ):
        raise AmbiguousInputError(
            f"{true.column.name!r} and {predicted.column.name!r} look like grades and scores, and "
            "not like lists of items. For a row per query and item, name the column of queries "
            "with --query; if each row is a query with one ranked item, pass --task ranking."
        )


def _are_numbers(lists: Lists) -> bool:
    return all(is_number(item) or item.lower() in ("", "inf", "-inf") for item in lists.items)
