"""Texts that each hold a list of items, such as "a b c", as the files of competitions have them."""

import re
from collections.abc import Sized

import numpy as np

from .._base.messages import AmbiguousInputError, say
from .._base.typing import Data
from .._base.warnings import warn_ambiguous
from .containers import flatten_column, is_sparse, to_numpy
from .errors import ArgumentError, is_missing, reject
from .grouped import ByQuery
from .queries import is_keyed
from .spellings import doubtful_items, refuse_alike

_PRINTED_LIST = re.compile(r"""\s*\[\s*(["'\d-].*)?\]\s*""", re.DOTALL)  # which [PAD] is not
_FRACTION = re.compile(r"[-+]?\d*\.\d+([eE][-+]?\d+)?").fullmatch


def check_item_sep(item_sep: object) -> None:
    if item_sep is not None and not (isinstance(item_sep, str) and len(item_sep) == 1):
        template = "{item_sep!s} must be one character, such as ' ' or ',', not {!r:.60}."
        raise ArgumentError(say(template, item_sep))


def split_items(text: str, item_sep: str) -> list[str]:
    """A space stands for any run of whitespace. No item is empty, or has whitespace around it."""
    if item_sep == " ":
        return text.split()
    return list(filter(None, map(str.strip, text.split(item_sep))))


def split_both(
    true: Data, predicted: Data, item_sep: str, names: tuple[str, ...]
) -> tuple[Data, Data]:
    """Each side's lists. Texts come from files, so their items get the doubts of the shell's."""
    sides = _split_cells(true, item_sep, names[0]), _split_cells(predicted, item_sep, names[1])
    if sides[0] is true or sides[1] is predicted:
        return sides
    of_true, of_predicted = map(_texts_in, sides)
    for group in doubtful_items(of_true, of_predicted):
        refuse_alike(group, "items")
    for name, lists, items in zip(names, sides, (of_true, of_predicted)):
        if (item := _contradiction(_rows(lists), items)) is not None:
            text = "With {item_sep}, {} has items such as {!r:.60}; is another mark between them?"
            warn_ambiguous(say(text, name, item, item_sep=item_sep))
    if of_true.isdisjoint(of_predicted) and of_predicted and all(map(_FRACTION, of_predicted)):
        raise AmbiguousInputError(
            f"The texts of {names[1]} hold scores, such as {min(of_predicted)!r}, and no item of "
            f"{names[0]}; list the items, best first."
        )
    return sides


def _rows(lists: Data) -> Data:
    return lists.values() if is_keyed(lists) else lists


def _texts_in(lists: Data) -> set[str]:
    return {item for item in set[object]().union(*_rows(lists)) if isinstance(item, str)}


def _contradiction(rows: Data, items: set[str]) -> str | None:
    """An item that ends in a mark, or that holds several where nothing has been split."""
    joined = "\n".join([*items, ""])
    pattern = r"[,;|]\n" if any(len(row) > 1 for row in rows) else r"[,;|]| .* "
    if (found := re.search(pattern, joined)) is None:
        return None
    return joined[joined.rfind("\n", 0, found.start()) + 1 : joined.find("\n", found.start())]


def _split_cells(data: Data, item_sep: str, name: str) -> Data:
    """A column or a dict with a list for each text, and an empty one for each missing cell.

    What is a list or a matrix already stays as it is.
    """
    if is_sparse(data) or (type(data) is ByQuery and data.grouped is not None):
        return data
    if is_keyed(data):
        rows = _split_cells(cells := list(data.values()), item_sep, name)
        return data if rows is cells else dict(zip(data, rows))
    cells = data
    if not isinstance(data, (list, tuple)):
        column = to_numpy(data, name)
        if column.dtype.kind in "OUT":
            column = flatten_column(column)
        if column.ndim > 1:
            return data
        cells = column.tolist()
    types = set(map(type, cells))
    if all(issubclass(kind, Sized) and not issubclass(kind, (str, bytes)) for kind in types):
        return data

    def refuse(cell: object, problem: str, remedy: str) -> None:
        is_bad = np.array([own is cell for own in cells])
        reject(name, np.fromiter(cells, object, len(cells)), is_bad, problem, remedy)

    def split(cell: Data) -> Data:
        if isinstance(cell, str):
            if "[" in cell and _PRINTED_LIST.fullmatch(cell):
                refuse(cell, "a list that was printed", "read each with ast.literal_eval")
            return split_items(cell, item_sep)
        if isinstance(cell, Sized) and not isinstance(cell, bytes):
            return cell
        if not is_missing(cell):  # as a number, an id may have lost its leading zeros
            remedy = say("read the column as text, or leave out {item_sep!s}")
            refuse(cell, "a value that is no text to split", remedy)
        return []

    return list(map(split, cells))
