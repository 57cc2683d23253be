"""Sequences of tags: one in each cell, or with --query a token in each row."""

import re
from itertools import chain
from typing import TypeVar

import numpy as np

from .._base.messages import AmbiguousInputError
from .._base.typing import Array, Label
from .._inputs.categories import Categorical
from .._inputs.groups import as_groups, deviations, one_per_query
from .._inputs.labels import starts_run
from .._inputs.ragged import split_into
from .._inputs.spellings import PLAIN_INTEGER
from .._inputs.tags import are_tags
from .._reading.demands import Demands
from .._results.formatting import count_of
from .cells import ReadCells
from .class_options import ClassOptions, names_of_codes
from .columns import Column
from .inputs import Inputs
from .label_cells import split_list
from .list_cells import are_integers, check_items, read_lists
from .options import TableOptions

_Side = TypeVar("_Side", Array, Categorical)

_CELLS_TO_TELL = 1000
_ITEM = re.compile(r"""[^\s,;|\[\]'"]+""")


def has_sequences(inputs: Inputs, options: TableOptions, demands: Demands) -> bool:
    """Whether the task is tokens: as declared, by a metric, or with none named by the true tags."""
    if options.task == "tokens" or options.scheme or demands.entities:
        return True
    is_open = options.task is None and not (demands.rankings or demands.records or demands.values)
    if not (is_open and _holds_tags(inputs, options)):
        return False
    if demands.metrics:
        raise AmbiguousInputError(
            f"The column {inputs.truth[0].name!r} holds sequences of tags. To score their "
            "entities, add entity_f1 to --metrics; for single tokens, pass --task tokens."
        )
    return True


def _holds_tags(inputs: Inputs, options: TableOptions) -> bool:
    if len(inputs.truth) != 1 or (truth := inputs.truth[0]).is_typed_number:
        return False
    text = f"SELECT coalesce({truth.raw}, '') AS found FROM {truth.sheet.table}"
    cells = truth.sheet.database.column(f"{text} LIMIT {_CELLS_TO_TELL}").tolist()
    rows = list(map(_ITEM.findall, cells))
    if not inputs.query and max(map(len, rows)) < 2:
        return False
    names = names_of_codes(options)
    return are_tags(set().union(*rows) if names is None else names.values())


def read_tags(inputs: Inputs, options: TableOptions, *, are_models: bool) -> ReadCells:
    """With --query, each row is a list of one."""
    if len(inputs.truth) > 1 or (len(inputs.predicted) > 1 and not are_models):
        raise ValueError("For sequences, name one column of tags in --truth, and one in --pred.")
    sides = [read_lists(column, options.item_sep) for column in inputs.truth + inputs.predicted]
    for lists in sides:
        check_items(sides[0], lists, "give --pred the predicted tag of each token")
        if "" in lists.items:
            lists.refuse({""}, "which lacks a tag", "give every token one")
    true, *predicted = (
        own.listed(as_numbers=are_integers([own]), keeps_nulls=False) for own in sides
    )
    if inputs.query:
        for lists, rows in zip(sides, (true, *predicted)):
            _require_one_tag(lists.column, rows)
    elif len(true) > 1 and max(map(len, true)) < 2 and "[" not in inputs.truth[0].top():
        raise AmbiguousInputError(
            f"The column {inputs.truth[0].name!r} has one tag in each row, so nothing says which "
            "tokens follow each other; name the column of the sentences with --query."
        )
    for column, rows in zip(inputs.predicted, predicted):
        _require_lengths(column, rows, true)
    has_codes = are_integers(sides[:1])

    def as_label(text: str) -> Label:
        return int(text) if has_codes and PLAIN_INTEGER.fullmatch(text) else text

    labels = [*map(as_label, split_list(options.labels))] or None
    pos_label, ignored = (
        None if text is None else as_label(text)
        for text in (options.pos_label, options.ignore_label)
    )
    return ReadCells(
        true, [*predicted], ClassOptions(labels, pos_label, ignored, names_of_codes(options))
    )


def _require_one_tag(column: Column, rows: list[list[Label]]) -> None:
    if (is_other := np.fromiter(map(len, rows), np.intp) != 1).any():
        remedy = "leave out --query, which is for a token in each row"
        column.refuse(int(is_other.argmax()), "which holds several tags", remedy)


def _require_lengths(column: Column, rows: list[list[Label]], true: list[list[Label]]) -> None:
    order = column.sheet.order
    for row, own in zip(range(len(rows)) if order is None else order.tolist(), true):
        if len(rows[row]) != len(own):
            problem = f"{count_of(len(rows[row]), 'tag')} where the truth has {len(own):,}"
            column.refuse(row, problem, "predict one for each token")


class Sentences:
    """The rows of each --query as one sequence. `firsts` has the row that each begins with."""

    def __init__(self, keys: dict[str, Categorical], columns: list[Column]) -> None:
        n_rows = columns[0].sheet.n_rows
        self._of_rows = as_groups(keys, "query", [("y_true", None)], n_rows).keys
        self.firsts = np.flatnonzero(starts_run(self._of_rows.codes))
        self._lengths = np.diff(self.firsts, append=n_rows)
        if len(self.firsts) > len(self._of_rows.classes):
            _, earliest = np.unique(self._of_rows.codes[self.firsts], return_index=True)
            columns[0].refuse(
                int(np.delete(self.firsts, earliest)[0]),
                "apart from the earlier rows of that sentence",
                "keep the tokens in their order, and if each document numbers its sentences "
                "anew, add its column to --query",
            )

    def joined(self, rows: list[list[Label]]) -> list[list[Label]]:
        """From a list of one label for each row."""
        return split_into(self._lengths, np.fromiter(chain.from_iterable(rows), object))

    def one_each(self, column: _Side, name: str) -> _Side:
        """The value that all the rows of each sentence must have."""
        values = column.codes if isinstance(column, Categorical) else column
        one_per_query(self._of_rows, values, name)
        return column[self.firsts]

    def constant(self, features: dict[str, Array]) -> dict[str, Array]:
        """The features that are of whole sentences, unlike the words."""
        kept = {
            name: column[self.firsts]
            for name, column in features.items()
            if not deviations(self._of_rows, column.astype(str))[1].any()
        }
        if not kept:
            raise ValueError("Every column of --slices differs within a sentence; name another.")
        return kept
