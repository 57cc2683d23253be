"""Spell the terms of the library's messages for someone who typed a command."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field

from .._base.messages import Advice, Option, Place, Term, message_of, spelled
from .._base.typing import Array
from .._base.warnings import held_back, warn
from .._registry import Metric, options_of
from .._results.display import Printed, Section, to_text
from .columns import Column
from .inputs import Inputs
from .options import CommandOptions

# The arguments that messages name in plain text, and whose flags have other names.
_ARGUMENTS = {"y_true": "--truth", "y_pred": "--pred", "sample_weight": "--weight"}
OF_GRADES = _ARGUMENTS | {"y_true": "--grade", "y_pred": "--grade"}
_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""


@dataclass(frozen=True)
class Wording:
    """What a command knows of its flags, its metrics and its files."""

    options: CommandOptions
    metrics: Mapping[str, Metric] | None = None
    inputs: Inputs | None = None
    arguments: Mapping[str, str] = field(default_factory=_ARGUMENTS.copy)
    first_rows: Array | None = None  # of each sequence, where a row is a token

    def spell(self, term: Term) -> str:
        """An option as its flag, a place as the file's line, and advice in the shell's words."""
        if isinstance(term, Advice):
            return spelled(term.shell, self.spell)
        return self._option(term) if isinstance(term, Option) else self._place(term)

    def _option(self, option: Option) -> str:
        name, value = option.name, option.value
        if name in self.arguments:
            return self.arguments[name]
        if hasattr(self.options, name):
            values = value if isinstance(value, (list, tuple)) else [value]
            shown = [] if option.is_bare or value is ... or value is True else map(str, values)
            return shlex.join([f"--{name.replace('_', '-')}", *shown])
        if option.is_bare:
            return name
        having = (key for key, m in (self.metrics or {}).items() if name in options_of(m._record))
        metric = next(having, "METRIC").partition("(")[0]
        return f'"{metric}({name}={"..." if value is ... else repr(value)})"'

    def _place(self, place: Place) -> str:
        if self.inputs is None or place.noun not in ("row", "sequence"):
            return str(place)
        row, inputs, within = place.row, self.inputs, ""
        if place.noun == "sequence" and self.first_rows is not None:
            row, within = self.first_rows.item(row), "in the sentence that begins "
        columns: list[Column] = []
        own = inputs.models.get(str(place.model)) if inputs.models else inputs.predicted
        if place.argument == "y_pred" and own:  # or the solution's line tells its id
            columns, order = own, own[0].sheet.order
            row = row if order is None else order.item(row)
        elif place.argument == "y_true":
            columns = inputs.truth
        elif place.argument == "labels":  # the one list that is typed, and not read
            return f"in place {row + 1}"
        line = f"{within}on {(columns or inputs.truth)[0].sheet.place(row)}"
        if place.column is None or not columns:
            return line
        if len(columns) == 1:  # whose cells are lists
            return f"{line} in place {place.column + 1}"
        return f"{line} in {columns[place.column].name!r}"

    def reworded(self, message: str) -> str:
        """An error, warning or note. What is quoted or was typed, such as y_pred.csv, is kept."""
        columns = self.inputs.predicted + self.inputs.truth if self.inputs else []
        typed = [*_texts_in(astuple(self.options)), *(column.name for column in columns)]
        own = (text for text in typed if any(name in text for name in _ARGUMENTS))
        kept = "|".join([_QUOTED, *map(re.escape, sorted(own, key=len, reverse=True))])
        return re.sub(
            rf"(?<!\w)(?:{kept}|({'|'.join(_ARGUMENTS)})\b)",
            lambda found: self.arguments.get(found[1], found[0]),
            spelled(message, self.spell),
        )

    def text_of(self, result: Printed) -> str:
        """A result as it prints."""
        return "\n\n".join(map(self.text_of_section, result._sections()))

    def text_of_section(self, section: Section) -> str:
        """Its lines of notes are reworded. A table holds users' text without quotes."""
        lines = list(map(self.reworded, section)) if isinstance(section, list) else section
        return to_text(lines, self.spell)

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Reword the errors and warnings of what runs inside."""
        try:
            with held_back() as held:
                yield
        except ValueError as error:
            raise ValueError(self.reworded(message_of(error))) from error
        for message, category in held.items():
            warn(self.reworded(message), category)


def _texts_in(values: Iterable[object]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, (list, tuple)):
            yield from _texts_in(value)
