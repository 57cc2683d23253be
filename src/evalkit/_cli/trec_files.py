"""Judgements and runs, from TREC's files, BEIR's tables or JSON, as dicts by query."""

import csv
import json
import math
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Literal, NamedTuple, TypeAlias

from .._base.messages import AmbiguousInputError
from .._base.progress import progress_bar
from .._base.typing import Data
from .._inputs.errors import listing
from .files import File, first_text, open_lines, open_text, starts_as_parquet
from .sources import fetch
from .stopping import scratch_folder

# For each query, each document's grade or score.
ByDocument: TypeAlias = dict[str, dict[str, float]]
Holds: TypeAlias = Literal["grade", "score"]
_Line: TypeAlias = tuple[int, list[str]]

# What headers call the columns, less their case and any marks.
_QUERY = ("queryid", "qid", "query", "topicid", "topic")
_DOCUMENT = ("corpusid", "docid", "docno", "documentid", "pid", "passageid", "document", "doc")
_VALUE = {
    "grade": ("relevance", "rel", "grade", "label", "judgement", "judgment", "score"),
    "score": ("score", "sim", "similarity", "rank"),
}
_FORMS = {
    "grade": "QUERY 0 DOCUMENT GRADE, or QUERY DOCUMENT GRADE",
    "score": "QUERY Q0 DOCUMENT RANK SCORE TAG, or QUERY DOCUMENT SCORE",
}
# Without a header: the places of the document and the value, by the number of fields.
_PLACES = {"grade": {3: (1, 2), 4: (2, 3)}, "score": {3: (1, 2), 5: (2, 4), 6: (2, 4)}}


class _Fields(NamedTuple):
    """Where a line has what. `title` is the header's name for the value, if there is a header."""

    width: int
    query: int
    document: int
    value: int
    title: str = ""


def read_by_document(name: str, holds: Holds, encoding: str) -> ByDocument:
    """Read the judgements, which hold grades, or a run, which holds scores."""
    with scratch_folder() as folder:
        file = fetch(name, folder / "trec")
        if file.path.is_dir() or file.suffix == ".xlsx" or starts_as_parquet(file.path):
            raise ValueError(f"{file} is no text file; save it with lines of {_FORMS[holds]}.")
        with progress_bar(f"Reading {file}"):
            if first_text(file).startswith(("{", "[")):
                found = _from_json(file, holds, encoding)
            else:
                with open_lines(file, encoding) as lines:
                    found = _from_lines(_fields_of(lines, file), file, holds)
    if not any(found.values()):
        raise ValueError(f"{file} has no documents; it needs lines of {_FORMS[holds]}.")
    return found


def _fields_of(lines: Iterator[str], file: File) -> Iterator[_Line]:
    """The numbered lines that hold something. The first tells how they are split."""
    numbered = enumerate(lines, 1)
    filled = (own for own in numbered if own[1].strip(" \t\n,;")[:1] not in ("", "#"))
    number, first = next(filled, (0, ""))
    mark = _separator_of(first)
    for at, line in chain([(number, first)], numbered):
        if mark is None:
            fields = line.split()
        else:
            try:
                cells = next(csv.reader([line.rstrip()], delimiter=mark, skipinitialspace=True))
            except csv.Error as error:
                raise ValueError(f"Line {at} of {file} cannot be split: {error}.") from None
            fields = [cell.strip() for cell in cells]
        if any(fields) and fields[0][:1] != "#":
            yield at, fields


def _separator_of(line: str) -> str | None:
    """None for any whitespace, as TREC's lines mix it. Only in a table can an id hold a space."""
    if '"' not in line and re.match(r"\s*[^\s,;]+\s+Q?[\d.]+\s+\S+\s+\S", line):
        return None
    marks = (mark for mark in "\t;," if line.strip().count(mark) > 1)
    return next(marks, " " if '"' in line else None)


def _columns_of(first: _Line, file: File, holds: Holds) -> _Fields:
    number, fields = first
    names = [re.sub(r"[\W_]", "", field.lower()) for field in fields]
    named = [
        next((names.index(name) for name in wanted if name in names), -1)
        for wanted in (_QUERY, _DOCUMENT, _VALUE[holds])
    ]
    if min(named) >= 0:
        query, document, value = named
        return _Fields(len(fields), query, document, value, names[value])
    places = _PLACES[holds].get(width := len(fields) if holds == "grade" else min(len(fields), 6))
    if places is None or _as_number(fields[places[1]]) is None:
        raise ValueError(
            f"Line {number} of {file} should be {_FORMS[holds]}, but is {' '.join(fields)!r:.80}. "
            "The judgements come first, and then the runs. A header may name the columns, as in "
            "query-id, corpus-id and score."
        )
    return _Fields(width, 0, *places)


def _as_number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _from_lines(lines: Iterator[_Line], file: File, holds: Holds) -> ByDocument:
    if (first := next(lines, None)) is None:
        return {}
    width, *places, title = _columns_of(first, file, holds)
    found: ByDocument = defaultdict(dict)
    at_query, at_document, at_value = places
    has_tag = holds == "score" and width == 6 and not title  # which may be several words
    largest = math.inf if holds == "score" else sys.float_info.max
    for number, fields in lines if title else chain([first], lines):
        if len(fields) != width and not (has_tag and len(fields) > width):
            raise ValueError(
                f"Line {number} of {file} has {len(fields)} fields, and line {first[0]} has "
                f"{width}: {' '.join(fields)!r:.80}. Correct it, or if the file was cut short, "
                "copy it again."
            )
        if len(fields) > width and (
            _as_number(fields[3]) is None or _as_number(fields[5]) is not None
        ):
            raise ValueError(
                f"Line {number} of {file} seems to have a space in an id, which moves the score: "
                f"{' '.join(fields)!r:.80}. Take the spaces out of the ids and the tag, or save "
                "the run with tabs, under a header such as query-id, corpus-id and score."
            )
        query, document, value = fields[at_query], fields[at_document], _as_number(fields[at_value])
        if value is None or not abs(value) <= largest or not (query and document):
            if title and fields == first[1]:  # the header again, in files that were joined
                continue
            raise ValueError(
                f"Line {number} of {file} needs a query, a document and a number as the {holds}, "
                f"but is {' '.join(fields)!r:.80}; correct or remove it."
            )
        own = found[query]
        if document in own and (holds == "score" or own[document] != value):
            raise ValueError(
                f"Line {number} of {file} has a second {holds} for the document {document!r:.60} "
                f"of the query {query!r:.60}; keep one line for each pair."
            )
        own[document] = value
    if holds == "score" and (
        title == "rank" or (width == 3 and not title and _are_ranks(found, file))
    ):
        return {query: {doc: -rank for doc, rank in own.items()} for query, own in found.items()}
    return dict(found)


def _are_ranks(found: ByDocument, file: File) -> bool:
    """Whether a third column counts each query's lines, as in MS MARCO's runs."""
    are_rising = are_falling = True
    for own in found.values():
        values = list(own.values())
        ordered = sorted(values)
        if ordered[0] not in (0, 1) or ordered != [ordered[0] + at for at in range(len(values))]:
            return False
        are_rising &= values == ordered
        are_falling &= values == ordered[::-1]
    if not (are_rising or are_falling):
        raise AmbiguousInputError(
            f"The third column of {file} could be ranks, of which the lowest goes first, or "
            "scores; add a first line that says qid, docid and then rank or score."
        )
    return are_rising


def _from_json(file: File, holds: Holds, encoding: str) -> ByDocument:
    form = f'one JSON object such as {{"q1": {{"d1": 2}}}}, with each document\'s {holds}'

    def once_each(pairs: list[tuple[str, Data]]) -> dict[str, Data]:
        if len(own := dict(pairs)) < len(pairs):
            twice = [key for key, _ in pairs if own.pop(key, pairs) is pairs]
            raise ValueError(f"it repeats {listing(twice, 3)}")
        return own

    with open_text(file, encoding) as text:
        content = text.read()
    try:
        found = json.loads(content, parse_int=float, object_pairs_hook=once_each)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{file} should be {form} ({error}).") from None
    if not isinstance(found, dict):
        raise ValueError(f"{file} should be {form}, but is a list.")
    for query, own in found.items():
        values = own.values() if isinstance(own, dict) else [None]
        if not all(type(value) is float and value == value for value in values):
            raise ValueError(f"{file} should be {form}, but {query!r:.60} has {own!r:.60}.")
    return found


def with_every_document_ranked(run: ByDocument) -> ByDocument:
    """trec_eval ranks a score of -inf last, where the library would leave its document out."""
    lowest = -sys.float_info.max
    return {
        query: {doc: max(s, lowest) for doc, s in own.items()} if -math.inf in own.values() else own
        for query, own in run.items()
    }
