"""How far each column moved between two tables."""

from typing import TYPE_CHECKING

from .._inputs.errors import ArgumentError
from .._verbs.shift.shift_result import LARGE_PSI, SMALL_PSI, Shift
from .._verbs.slices.bins import spelled_name
from ._drawing import AS_TYPED, GREY, axes_for, finish, next_style, reference_line, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DRAWN = 20


def shift(result: Shift, *, ax: "Axes | None" = None) -> "Axes":
    """Draw each column's population stability index, with those that moved first.

    Parameters
    ----------
    result : Shift
        The result of `evalkit.check_shift`. Of more than 20 columns, the first 20 are drawn.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on. The title has the verdict and the AUC. Columns in a pair that
        goes together differently have a mark of their own, and lines stand at the usual limits of
        0.1 and 0.25.

    See Also
    --------
    evalkit.check_shift : Compares the tables.

    Examples
    --------
    >>> import evalkit as ek
    >>> found = ek.check_shift({"shop": [*"aaab"] * 50}, {"shop": [*"abbb"] * 50})
    >>> ek.plot.shift(found).get_yticklabels()[0].get_text()
    'shop'
    """
    if not isinstance(result, Shift):
        raise ArgumentError(f"result is of type {type(result).__name__}; pass that of check_shift.")
    paired = [name for pair in result.pairs for name in pair]
    names = list(dict.fromkeys([*result.shifted, *paired, *result._ranked()]))[:_MOST_DRAWN]
    kinds = dict.fromkeys(paired, "moved in a pair") | dict.fromkeys(result.shifted, "moved")
    values, places = [result.columns[name].psi for name in names], range(len(names))
    ax = axes_for(ax, size_of(result))
    ax.hlines(places, 0, values, color=GREY, linewidth=1)
    for label in ("moved", "moved in a pair", "within chance"):
        if own := [at for at in places if kinds.get(names[at], "within chance") == label]:
            style = next_style(ax, marker=True)
            style["linestyle"] = ""
            if label == "within chance":
                style["color"] = GREY
            ax.plot([values[at] for at in own], own, label=label, clip_on=False, **style)
    for limit, word, dashes in ((SMALL_PSI, "moderate", ":"), (LARGE_PSI, "large", "--")):
        label = f"{word} from {limit}"
        reference_line(ax, [limit] * 2, [0, 1], label, ax.get_xaxis_transform(), dashes)
    labels = [shorten(spelled_name(name)) for name in names]
    ax.set_yticks(places, labels, fontsize="small", **AS_TYPED)
    ax.set(xlim=(0, 1.08 * max(*values, LARGE_PSI)), ylim=(len(names) - 0.5, -0.5))
    ax.set_title(f"{result._title()} (AUC {result.auc:.3f})", fontsize="medium", pad=36)
    side = "Column" if len(names) == len(result.columns) else f"Of {len(result.columns):,} columns"
    return finish(ax, "Population stability index", side, "above")


def size_of(result: Shift) -> tuple[float, float]:
    """In inches."""
    return 6.4, 1.9 + 0.24 * min(len(result.columns), _MOST_DRAWN)
