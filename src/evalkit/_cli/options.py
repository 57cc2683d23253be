"""What the user typed after each command, as records. `arguments` declares the flags."""

import argparse
from dataclasses import dataclass
from typing import ClassVar, Literal

from .._base.typing import InputKind, TaskName, Ties
from .._inputs.tags import Scheme

# Quotes enclose cells and are doubled within them, or follow a backslash there, or are just text.
Quotes = Literal["on", "backslash", "off"]
# Labels and items match as typed, or whatever their case, spacing and padding zeros.
Match = Literal["exact", "loose"]
# Of the day, the month and the year, in dates that no row settles.
DateOrder = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True)
class FileOptions:
    """Of every command that reads tables. `submission` and `pred_sheet` are of a second file."""

    pred_sheet_flag: ClassVar[str] = "--pred-sheet"

    json: bool
    file: str
    submission: str | None
    others: list[str]  # the files of the models after the first
    plot: str | None
    html: str | None
    match: Match | None
    date_order: DateOrder | None
    only_parquet: bool
    sheet: str | None
    pred_sheet: str | None
    sep: str | None
    decimal: Literal[".", ","] | None
    quotes: Quotes | None
    encoding: str


@dataclass(frozen=True)
class TableOptions(FileOptions):
    """Of `score`, `compare` and `leaderboard`. Labels are text until the truth's type is known."""

    id: list[str] | None
    pred_id: list[str] | None
    same_order: bool
    ignore_ids: bool
    truth: list[str] | None
    pred: list[str] | None
    grade: list[str] | None
    filter: str | None
    weight: str | None
    by: list[str] | None
    clusters: list[str] | None
    time: str | None
    query: list[str] | None
    ties: Ties
    metrics: list[str] | None
    task: TaskName | None
    input: InputKind | None
    scheme: Scheme | None
    pos_label: str | None
    ignore_label: str | None
    labels: list[str] | None
    threshold: float | dict[str, float] | None  # `score` takes only one
    margin: float | dict[str, float] | None
    fail_if_worse: bool
    require: list[str] | None
    risk_table: list[float] | None  # empty for the usual bands
    ci: float | None
    seed: int
    per_class: bool
    slices: list[str] | None  # empty for all the other columns
    item_sep: str | None


@dataclass(frozen=True)
class ShiftOptions(FileOptions):
    """Of `shift`, whose first file has the training rows and whose second the test rows."""

    pred_sheet_flag = "--test-sheet"

    submission: str
    target: str | None
    group: str | None
    time: str | None
    columns: list[str] | None
    ci: float
    seed: int
    fail_if_shifted: bool


@dataclass(frozen=True)
class LibsvmOptions:
    """Of `libsvm`."""

    json: bool
    test: str
    predictions: str
    task: Literal["binary", "multiclass", "regression"] | None
    pos_label: float | None
    require: list[str] | None


@dataclass(frozen=True)
class CocoOptions:
    """Of `coco`."""

    json: bool
    truth: str
    results: str
    metrics: list[str] | None
    ci: float | None
    seed: int
    per_class: bool
    require: list[str] | None


@dataclass(frozen=True)
class TrecOptions:
    """Of `trec`."""

    json: bool
    qrels: str
    runs: list[str]
    metrics: list[str] | None
    min_grade: float
    complete: bool
    per_query: bool
    ci: float | None
    seed: int
    plot: str | None
    html: str | None
    encoding: str
    require: list[str] | None


@dataclass(frozen=True)
class MetricsOptions:
    """Of `metrics`."""

    json: bool


@dataclass(frozen=True)
class DemoOptions:
    """Of `demo`, which has none."""


CommandOptions = (
    FileOptions | LibsvmOptions | CocoOptions | TrecOptions | MetricsOptions | DemoOptions
)

_RECORDS: dict[str, type[CommandOptions]] = {
    "score": TableOptions,
    "compare": TableOptions,
    "leaderboard": TableOptions,
    "shift": ShiftOptions,
    "libsvm": LibsvmOptions,
    "coco": CocoOptions,
    "trec": TrecOptions,
    "metrics": MetricsOptions,
    "demo": DemoOptions,
}


def options_of(parsed: argparse.Namespace) -> CommandOptions:
    """The record of the parsed command. It fails if the flags and the fields differ."""
    given = {name: value for name, value in vars(parsed).items() if name != "command"}
    return _RECORDS[parsed.command](**given)
