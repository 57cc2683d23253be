"""A result's sections, as text for a terminal and as HTML for a notebook."""

import html
import textwrap
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .._base.messages import Term, printable, spelled
from .formatting import LINE_WIDTH, Grid

# No colours of our own, so the theme's show through; a translucent grey suits light and dark.
_RULE = "border-bottom:1px solid rgba(128,128,128,.5)"
_CELL = "padding:.15em .6em;white-space:nowrap;text-align:"
_TABLE = "border-collapse:collapse;margin:.4em 0;color:inherit;font-variant-numeric:tabular-nums"
_BLOCK = "margin:.4em 0;max-width:60em"


class Prose(NamedTuple):
    """Sentences that may be wrapped."""

    text: str


# Lines that belong together, a paragraph, or a table.
Section = list[str] | Prose | Grid


class Printed:
    """Prints the sections that a result lists. The first line is its title."""

    def _sections(self) -> Sequence[Section]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(map(to_text, self._sections()))

    def _repr_html_(self) -> str:
        return to_html(self._sections())


def to_text(section: Section, spell: Callable[[Term], str] = str) -> str:
    """One section as a terminal shows it. Terms are spelled before lines are wrapped or aligned."""

    def shown(text: str) -> str:
        return printable(spelled(text, spell))

    if isinstance(section, list):
        return "\n".join(map(shown, section))
    if isinstance(section, Prose):
        return textwrap.fill(shown(section.text), LINE_WIDTH)
    return str(section._replace(lines=[list(map(shown, line)) for line in section.lines]))


def to_html(sections: Sequence[Section]) -> str:
    """The sections for a notebook. All text is escaped, and kept from the typesetting of $...$."""
    blocks = []
    for number, section in enumerate(sections):
        if isinstance(section, Grid):
            blocks.append(_table(section))
            continue
        lines = list(map(_escape, section if isinstance(section, list) else [section.text]))
        if number == 0 and isinstance(section, list):
            lines[0] = f"<strong>{lines[0]}</strong>"
        blocks.append(f'<div style="{_BLOCK}">{"<br>".join(lines)}</div>')
    body = "".join(blocks)
    return f'<div class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto">{body}</div>'


def _escape(text: str) -> str:
    return html.escape(printable(text)).replace("$", "<span>$</span>")


def _table(grid: Grid) -> str:
    sides = ["left" if mark == "<" else "right" for mark in grid.alignments]

    def row(cells: Sequence[str], tag: str, rule: str = "") -> str:
        texts = (
            f'<{tag} style="{_CELL}{side}{rule}">{_escape(c)}</{tag}>'
            for c, side in zip(cells, sides)
        )
        return f"<tr>{''.join(texts)}</tr>"

    head, body = row(grid.lines[0], "th", f";{_RULE}"), (row(line, "td") for line in grid.lines[1:])
    return f'<table style="{_TABLE}"><thead>{head}</thead><tbody>{"".join(body)}</tbody></table>'
