"""Weak slices, each against the rest of the rows."""

import textwrap
from typing import TYPE_CHECKING

from .._base.messages import printable
from .._inputs.errors import ArgumentError
from .._results.formatting import format_number
from .._verbs.slices.slices_result import Slice, Slices
from ._drawing import AS_TYPED, GREY, axes_for, finish, next_style, reference_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LINE_OF_A_RULE = 30  # characters
_KINDS = {"wrong": "wrong", "hard": "merely hard", "weak": "the slice"}


def slices(result: Slices, *, ax: "Axes | None" = None) -> "Axes":
    """Draw each weak slice's value beside that of all the other rows.

    The slices with wrong probabilities come first, in a colour of their own and with their fault.

    Parameters
    ----------
    result : Slices
        The result of `evalkit.find_slices`. If it holds no weak slice, the plot says so.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on. Each slice is named by its rule, and a dotted line marks the
        value on all rows.

    See Also
    --------
    evalkit.find_slices : Finds the slices.
    evalkit.plot.intervals : Draws groups that you chose yourself, with their intervals.

    Examples
    --------
    >>> import evalkit as ek
    >>> found = ek.find_slices([0.5] * 400, [0.5, 0.5, 0.5, 9] * 100, {"shop": [*"abac"] * 100})
    >>> ek.plot.slices(found).get_yticklabels()[0].get_text().splitlines()
    ['shop = c', '(100 rows)']
    """
    if not isinstance(result, Slices):
        raise ArgumentError(f"result is of type {type(result).__name__}; pass that of find_slices.")
    names = ["\n".join(map(printable, _lines_of(own, result._units))) for own in result.slices]
    tallest = max((name.count("\n") + 1 for name in names), default=3)
    ax = axes_for(ax, (6.4, 1.3 + (0.17 * tallest + 0.12) * max(len(names), 1)))
    places = range(len(names))
    if result.slices:
        values = [own.value for own in result.slices]
        rests = [own.rest for own in result.slices]
        ax.hlines(places, rests, values, color=GREY, linewidth=1)
        series = {
            _KINDS[kind]: [(values[at], at) for at in places if result.slices[at].kind == kind]
            for kind in result._by_kind()
        }
        for label, points in (series | {"the other rows": list(zip(rests, places))}).items():
            style = next_style(ax, marker=True)
            style["linestyle"] = ""
            ax.plot(*zip(*points), label=label, **style)
    else:
        ax.text(0.75, 0.5, "No weak slice found", ha="center", va="center", transform=ax.transAxes)
    label = f"all rows ({format_number(result.value)})"
    reference_line(ax, [result.value] * 2, [0, 1], label, ax.get_xaxis_transform())
    ax.set_yticks(places, names, fontsize="small", **AS_TYPED)
    ax.set_ylim(max(len(names), 1) - 0.5, -0.5)
    return finish(ax, f"{result.metric} ({result._better} is better)", "Slice", "above")


def _fault_of(found: Slice) -> list[str]:
    """Too high a probability can have a low loss, so the marks alone would not show the fault."""
    if found.predicted is None:
        return [] if found.fault is None else [found.fault]
    predicted, observed = found._shares()
    return [found._finding(), f"{predicted}, with {observed} observed"]


def _lines_of(found: Slice, units: str) -> list[str]:
    """The rule, its size and any fault. A long rule breaks between its conditions."""
    first, *others = map(str, found._conditions)
    is_short = len(found.rule) <= _LINE_OF_A_RULE
    parts = [found.rule] if is_short else [first, *(f"and {other}" for other in others)]
    lines = [line for part in parts for line in textwrap.wrap(part, _LINE_OF_A_RULE, max_lines=2)]
    return [*lines, f"({found.n_rows:,} {units})", *_fault_of(found)]
