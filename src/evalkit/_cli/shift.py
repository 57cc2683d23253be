"""`evalkit shift`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np

from .._base.typing import Array
from .._base.writing import write_whole
from .._core.arithmetic import effective_rows
from .._inputs.errors import listing
from .._verbs.shift.check_shift import check_shift
from .._verbs.shift.shift_result import Shift
from .columns import Column
from .database import open_database
from .gate import fail_for
from .inputs import check_workbooks, typed_names
from .number_cells import MISSING, first_word, kind_of
from .options import ShiftOptions
from .output import Document, print_json
from .sheets import SOLUTION, SUBMISSION, Sheet, open_sheet
from .sources import refuse_two_streams
from .stacked import read_both
from .summary_rows import refuse_second_header, refuse_titled_totals
from .targets import check_outputs
from .wording import Wording

Table = dict[str, Array]
_FEW_ROWS = 10


def run(options: ShiftOptions) -> None:
    """Print whether and how the rows of two files differ."""
    check_outputs(options)
    refuse_two_streams(options.file, options.submission)
    wording = Wording(options)
    with open_database() as database:
        wanted = [*filter(None, (options.group, options.time)), *(options.columns or ())]
        target = [options.target] if options.target else []
        train = open_sheet(database, SOLUTION, options.file, options, wanted + target)
        test = open_sheet(database, SUBMISSION, options.submission, options, wanted)
        check_workbooks(options, train, [test])
        named = {
            flag: [train.names[at] for at in train.find(given, f"--{flag}")]
            for flag in ("target", "group", "time", "columns")
            if (given := typed_names(getattr(options, flag)))
        }
        tables = _read_tables(train, test, named)
    group, time = (_only(named, flag) for flag in ("group", "time"))
    with wording.applied():
        found = check_shift(
            *tables,
            group=group,
            time=time,
            columns=named.get("columns"),
            ci=options.ci,
            seed=options.seed,
        )
    if options.plot or options.html:
        _write(options, found)
    if options.json:
        print_json(_describe(found))
    else:
        print(wording.text_of(found))
    if options.fail_if_shifted and found.found:
        fail_for([found._title()])


def _only(named: dict[str, list[str]], flag: str) -> str | None:
    if len(names := named.get(flag, [])) > 1:
        raise ValueError(f"--{flag} names {listing(names)}; name one column.")
    return names[0] if names else None


def _read_tables(train: Sheet, test: Sheet, named: dict[str, list[str]]) -> tuple[Table, Table]:
    """Both under train's names. A column that only one has is not read, but for its name."""
    if both := set(named.get("target", [])) & set(named.get("columns", [])):
        raise ValueError(f"--columns has {min(both)!r}, which is the target; take it out of one.")
    for flag in ("group", "time", "columns"):
        test.find(named.get(flag, []), f"--{flag}")
    own, theirs = (_features(sheet, named.get("target", [])) for sheet in (train, test))
    pairs = {
        name: (column, theirs[test.names[places[0]]])
        for name, column in own.items()
        if len(places := test.matches(name)) == 1
        and train.matches(test.names[places[0]]) == [column.number]
    }
    if not pairs:
        raise ValueError(
            f"{train.file} has the columns {listing(train.names)} and {test.file} "
            f"{listing(test.names)}, so no feature can be compared; give both a header with the "
            "same names."
        )
    for columns in zip(*pairs.values()):
        _load(columns)
    values = {name: read_both(*pair) for name, pair in pairs.items()}
    shared = {column for pair in pairs.values() for column in pair}
    first, second = (
        {name: both[at] for name, both in values.items()}
        | {name: np.empty(sheet.n_rows, bool) for name, c in columns.items() if c not in shared}
        for at, (sheet, columns) in enumerate([(train, own), (test, theirs)])
    )
    return first, second


def _features(sheet: Sheet, targets: list[str]) -> dict[str, Column]:
    """By name, all but the target and a row index. A name that stands twice is refused."""
    left_out = {at for name in targets for at in sheet.matches(name)}
    names = [n for at, n in enumerate(sheet.names) if not (at in left_out or sheet.is_index(at))]
    return {name: Column(sheet, at) for name, at in zip(names, sheet.find(names, "a feature"))}


def _load(columns: Sequence[Column]) -> None:
    sheet = columns[0].sheet
    sheet.load([column.number for column in columns])
    refuse_titled_totals(sheet, [])
    refuse_second_header(columns)
    # A few words among numbers are values, so only a first row that has no number is in doubt.
    if sheet.n_rows > _FEW_ROWS and not any(re.match(r"[-+.]?\d", own.top()) for own in columns):
        titled = [
            own
            for own in columns
            if kind_of(own, MISSING) == "numbers" and first_word(own, MISSING) == 0
        ]
        if len(titled) > 1:
            titled[0].refuse(0, "in a row that has no number", "remove it if it holds units")


def _write(options: ShiftOptions, found: Shift) -> None:
    from ..plot._report.shift_page import shift_page  # the plots take long to import
    from ..plot._shift import shift
    from .written import drawn

    contents = {}
    if options.html is not None:
        contents[options.html] = shift_page(found).encode(errors="replace")
    if options.plot is not None:
        contents[options.plot] = drawn([lambda ax: shift(found, ax=ax)], options.plot)
    for path, content in contents.items():
        with suppress(BrokenPipeError):  # a reader that left must not change the exit status
            write_whole(Path(path), content)


def _describe(found: Shift) -> dict[str, Document]:
    return {
        "found": found.found,
        "p_value": found.p_value,
        "auc": found.auc,
        "n_train": found.n_train,
        "n_test": found.n_test,
        "shifted": [*map(str, found.shifted)],
        "columns": {str(name): asdict(found.columns[name]) for name in found._ranked()},
        "pairs": [{"columns": pair, "change": change} for pair, change in found.pairs.items()],
        "skipped": {str(name): reason for name, reason in found.skipped.items()},
        "unmatched": found.unmatched,
        "overlaps": found.overlaps,
        "effective_rows": effective_rows(found.weights) if found.overlaps else None,
        "notes": [*found._notes],
    }
