"""What lm-evaluation-harness writes with --log_samples: a record for each document and filter."""

from typing import NamedTuple

import numpy as np

from .._base.messages import AmbiguousInputError
from .._base.typing import Array
from .._inputs.answers import MOST_IDS
from .._inputs.errors import listing
from .._results.formatting import count_of
from .columns import Column
from .files import fold
from .joining import IdCodes
from .label_cells import split_list
from .options import TableOptions
from .sheets import Sheet


class SampleLog(NamedTuple):
    """The columns of a log that tell its records apart. Older releases wrote only `doc_id`."""

    doc_id: Column
    filter: Column | None
    doc_hash: Column | None

    @property
    def columns(self) -> list[Column]:
        """Those that the file has."""
        return [column for column in self if column is not None]

    def keep_one_filter(self, options: TableOptions) -> Column | None:
        """Leave out the other filters' rows. Where the flags ask for several, give their column."""
        sheet, column = self.doc_id.sheet, self.filter
        if column is None:
            if options.filter is not None:
                raise ValueError(f"{sheet.file} has no column 'filter'; leave out --filter.")
            return None
        filters = column.words(may_be_empty=True)
        if options.filter is not None:
            if options.filter not in filters.classes:
                raise ValueError(
                    f"{sheet.file} has no filter {options.filter!r}; --filter takes one of "
                    f"{listing(filters.classes, 20)}."
                )
            sheet.keep_at(np.flatnonzero(filters.codes == filters.classes.index(options.filter)))
            return None
        if len(filters.classes) == 1:
            return None
        named = split_list([*(options.by or ()), *(options.id or ()), *(options.query or ())])
        if fold(column.name) not in map(fold, named):
            raise AmbiguousInputError(
                f"{sheet.file} grades each answer under {len(filters.classes):,} filters "
                f"({listing(filters.classes, 20)}); choose one with --filter, or see them all with "
                "--by filter."
            )
        return column


def sample_log(sheet: Sheet) -> SampleLog | None:
    """None unless the file has the columns of such a log."""
    doc_id, filters, doc_hash, answers = (
        Column(sheet, sheet.names.index(name)) if name in sheet.names else None
        for name in ("doc_id", "filter", "doc_hash", "filtered_resps")
    )
    return SampleLog(doc_id, filters, doc_hash) if doc_id and (filters or answers) else None


def check_same_documents(first: SampleLog, other: SampleLog, coding: IdCodes, ids: Array) -> None:
    """Every task numbers its documents from 0, so only their hashes tell two tasks' logs apart.

    `ids` are those of the other log's rows.
    """
    if first.doc_hash is None or other.doc_hash is None:
        return
    hashes = np.empty(coding.n_ids, object)
    hashes[coding.own] = first.doc_hash.words(may_be_empty=True).decoded()
    differs = hashes[coding.theirs] != other.doc_hash.words(may_be_empty=True).decoded()
    if changed := list(dict.fromkeys(ids[differs])):
        raise AmbiguousInputError(
            f"{first.doc_id.sheet.file} and {other.doc_id.sheet.file} answered different "
            f"questions: doc_hash differs for {count_of(len(changed), 'id')} "
            f"({listing(changed, MOST_IDS)}). Compare logs of one task; if the documents differ "
            "only in form, as by shuffled choices, pass --match loose."
        )
