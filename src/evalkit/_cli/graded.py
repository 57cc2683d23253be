"""Rows that are already graded: the columns of --grade, in one file or in one for each model."""

import itertools
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from .._base.messages import AmbiguousInputError
from .._base.typing import Array, Data
from .._inputs.answers import MOST_IDS
from .._inputs.errors import listing
from .._inputs.groups import as_groups, one_per_query
from .._inputs.labels import Coded
from .._inputs.questions import require_same_questions
from .._inputs.ragged import split_into
from .._results.formatting import count_of
from .columns import Column
from .database import Database
from .grade_cells import read_grade_cells
from .inputs import Inputs, find_columns, typed_names, unused_columns
from .joining import best_codings
from .key_cells import read_keys
from .options import TableOptions
from .sample_logs import SampleLog, check_same_documents, sample_log
from .sheets import Sheet, open_sheet
from .sources import model_names, refuse_two_streams
from .summary_rows import refuse_titled_totals

_BESIDE = ("weight", "by", "clusters", "time", "slices")  # of which the first file has the columns


class _GradedFile(NamedTuple):
    """A loaded file. `keys` are the columns that name a row's question, if any do."""

    sheet: Sheet
    columns: list[Column]
    keys: list[Column]
    questions: Coded | None
    beside: dict[str, list[Column]]
    log: SampleLog | None

    def grades(self) -> list[Data]:
        """Of each column."""
        return [
            read_grade_cells(own, self.questions, is_log=bool(self.log)) for own in self.columns
        ]


def open_graded(
    database: Database, options: TableOptions, *, are_models: bool
) -> tuple[Inputs, dict[Hashable, Data]]:
    """The side columns, and the grades by the name of their column or of their file."""
    names = [options.file, *options.others]
    _check_flags(options, names)
    files = [_open(database, options, name, number) for number, name in enumerate(names)]
    first = files[0]
    grades: dict[Hashable, Data]
    if len(files) > 1:
        # The harness names a log after its task and its time, in a folder named for the model.
        are_logs = all(own.log and own.sheet.file.name.startswith("samples_") for own in files)
        models = model_names(names, [own.sheet.file for own in files], by_folder=are_logs)
        grades = dict(zip(models, _by_question(files, options)))
    else:
        grades = dict(zip((column.name for column in first.columns), first.grades()))
    if are_models and len(grades) < 2:
        raise ValueError("Name a column for each model with --grade, or a file for each.")
    if not are_models and len(grades) > 1:
        raise ValueError(
            "--grade names several columns; score one at a time, or if they are models, use "
            "`evalkit compare`. Samples of one question go in rows, with --query."
        )
    weights, by, clusters, times, features = (first.beside[flag] for flag in _BESIDE)
    weight, time = (columns[0] if columns else None for columns in (weights, times))
    query = first.keys if options.query and len(files) == 1 else []
    columns = first.columns
    return Inputs(columns, columns, weight, by, query, clusters, time, 0, features), grades


def _check_flags(options: TableOptions, names: list[str]) -> None:
    if options.submission is not None:
        raise ValueError(
            "With --grade, a file has all that is needed; score one, or set several against each "
            "other with `evalkit compare`."
        )
    for name in (
        "truth",
        "pred",
        "pred_id",
        "pred_sheet",
        "same_order",
        "ignore_ids",
        "risk_table",
    ):
        if getattr(options, name) not in (None, False):
            flag = f"--{name.replace('_', '-')}"
            raise ValueError(f"{flag} has no meaning with --grade; leave out one of them.")
    refuse_two_streams(*names)


def _open(database: Database, options: TableOptions, name: str, number: int) -> _GradedFile:
    flags = ("grade", "id", "query", *(() if number else _BESIDE))
    typed = {flag: getattr(options, flag) for flag in flags}
    wanted = [name for own in typed.values() for name in typed_names(own)]
    sheet = open_sheet(database, f"graded{number}", name, options, wanted)
    found = {flag: find_columns(sheet, own, f"--{flag}") for flag, own in typed.items()}
    log = sample_log(sheet)
    keys = found["query"] or found["id"] or ([log.doc_id] if log else [])
    if options.slices == [] and not number:
        found["slices"] = _all_features(sheet, log, found)
    used = [*itertools.chain(*found.values()), *(log.columns if log else ())]
    sheet.load([column.number for column in used])
    refuse_titled_totals(sheet, [])
    sheet.check_single_values([column.number for column in found["grade"]])
    for column in used:
        sheet.check_cells(column.number)
    if log is None and options.filter is not None:
        raise ValueError(
            f"--filter needs the columns 'doc_id' and 'filter', as {sheet.file} lacks."
        )
    if log and (mixed := log.keep_one_filter(options)):
        keys = list(dict.fromkeys([*keys, mixed]))
        has_intervals = options.ci is not None or options.html or options.slices is not None
        if not number and has_intervals and not (options.clusters or options.time):
            found["clusters"] = [log.doc_id]  # its rows grade one answer in several ways
    questions = _questions(keys) if keys else None
    if questions is not None and not options.query:
        _refuse_repeats(keys, questions)
    return _GradedFile(sheet, found["grade"], keys, questions, found, log)


def _all_features(
    sheet: Sheet, log: SampleLog | None, found: dict[str, list[Column]]
) -> list[Column]:
    if log is not None:
        raise ValueError(
            f"The other columns of {sheet.file} hold the answers and their grades; name the fields "
            "of the question, as in --slices doc.subject."
        )
    taken = (found[flag] for flag in ("grade", "id", "query", "weight", "clusters"))
    if not (features := unused_columns(sheet, [*itertools.chain(*taken)])):
        raise ValueError(f"--slices needs features, and {sheet.file} has no other column.")
    return features


def _questions(keys: list[Column]) -> Coded:
    columns = {column.number: read_keys(column, are_shown=False) for column in keys}
    return as_groups(columns, "id", [("id", None)], keys[0].sheet.n_rows).keys


def _refuse_repeats(keys: list[Column], questions: Coded) -> None:
    if len(repeated := np.flatnonzero(np.bincount(questions.codes) > 1)):
        some = listing([questions.classes[at] for at in repeated.tolist()], MOST_IDS)
        names = " ".join(column.name for column in keys)
        raise AmbiguousInputError(
            f"{keys[0].sheet.file} has {count_of(len(repeated), 'repeated id')} ({some}). If a "
            f"question has several samples, pass --query {names}; if those are different "
            "questions, add the column that tells them apart to --id."
        )


def _by_question(files: list[_GradedFile], options: TableOptions) -> list[dict[Hashable, Data]]:
    """Each file's grades by question, which is spelled as in the first."""
    first = files[0]
    if len(first.columns) > 1:
        raise ValueError("With a file for each model, --grade names one column that all have.")
    if any(len(own.keys) != len(first.keys) or not own.keys for own in files):
        raise ValueError("With a file for each model, name the column of the questions with --id.")
    models: list[dict[Hashable, Data]] = []
    for own in files:
        ids, (grades,) = _ids_of_rows(own), own.grades()
        if own is not first:
            coding = best_codings(first.keys, own.keys, loose=options.match == "loose")[0]
            spelling = np.empty(coding.n_ids, object)
            spelling[coding.theirs], spelling[coding.own] = ids, _ids_of_rows(first)
            ids = spelling[coding.theirs]
            named = (str(first.sheet.file), list(models[0])), (str(own.sheet.file), ids.tolist())
            require_same_questions(*named)
            if first.log and own.log and options.match != "loose":
                check_same_documents(first.log, own.log, coding, ids)
        models.append(_gathered(ids, grades) if options.query else dict(zip(ids, list(grades))))
    if options.query:
        _keep_a_row_for_each_question(first)
    return models


def _ids_of_rows(file: _GradedFile) -> Array:
    assert file.questions is not None
    classes, codes = file.questions
    return np.fromiter(classes, object, len(classes))[codes]


def _gathered(ids: Array, grades: Data) -> dict[Hashable, Data]:
    """Each question's samples, in the order in which the questions first come."""
    numbers: dict[Hashable, int] = {}
    codes = np.array([numbers.setdefault(key, len(numbers)) for key in ids])
    if not isinstance(grades, np.ndarray):
        raise ValueError("With --query, --grade has one sample in each row, and no list of them.")
    return dict(zip(numbers, split_into(np.bincount(codes), grades[codes.argsort(kind="stable")])))


def _keep_a_row_for_each_question(file: _GradedFile) -> None:
    """The side columns then pair with the questions."""
    assert file.questions is not None
    for flag in _BESIDE:
        for column in file.beside[flag]:
            one_per_query(file.questions, column.words(may_be_empty=True).codes, flag)
    file.sheet.keep_at(np.unique(file.questions.codes, return_index=True)[1])
