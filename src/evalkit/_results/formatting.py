"""Numbers, titles and tables as text."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .._base.typing import TaskName
from .._reading.options import COMPOSITE_ROWS

LINE_WIDTH = 100
_TITLES = {
    "binary": "Binary classification",
    "multiclass": "Multiclass classification",
    "multilabel": "Multilabel classification",
    "regression": "Regression",
    "ranking": "Ranking",
    "segmentation": "Segmentation",
    "tokens": "Token classification",
    "detection": "Object detection",
    "graded": "Graded answers",
}


def units_of(task: TaskName) -> str:
    """What a task's rows are called."""
    return "queries" if task == "ranking" else f"{_unit_of(task)}s"


def _unit_of(task: TaskName) -> str:
    return {"ranking": "query", "graded": "question"}.get(task) or COMPOSITE_ROWS.get(task, "row")


def case_of(task: TaskName) -> str:
    """What a task calls one of the things that have a label."""
    return {"segmentation": "pixel", "tokens": "token"}.get(task, "row")


def format_title(task: TaskName, n_rows: int) -> str:
    """The first line of a printed result."""
    return f"{_TITLES[task]}, {n_rows:,} {_unit_of(task) if n_rows == 1 else units_of(task)}"


def count_of(count: int, noun: str) -> str:
    """A number of things, as in "1 row" and "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(shown: Iterable[str], count: int) -> str:
    """The first of `count` things, followed by "..." if some are not shown."""
    texts = list(shown)
    return ", ".join([*texts, "..."] if count > len(texts) else texts)


def format_level(level: float) -> str:
    """A confidence level as a percentage."""
    return f"{level * 100:.10g}%"


def format_interval(low: float, high: float) -> str:
    """Both limits, as in "0.1000 to 0.2000"."""
    return f"{format_number(low)} to {format_number(high)}"


def format_number(value: float, sign: str = "") -> str:
    """Four decimals for ordinary values, and four significant digits for extreme ones."""
    if value and not 0.001 <= abs(value) < 1e12:
        return f"{value:{sign}.3e}" if value == value else "nan"
    return f"{value:{sign},.4f}" if abs(value) < 1000 else f"{value:{sign},.1f}"


class Grid(NamedTuple):
    """A header and rows of text, and a "<" or ">" to align each column."""

    lines: Sequence[Sequence[str]]
    alignments: str

    def __str__(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.lines)]
        layout = "  ".join(f"{{:{a}{width}}}" for a, width in zip(self.alignments, widths))
        return "\n".join(layout.format(*line).rstrip() for line in self.lines)
