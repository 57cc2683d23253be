"""A leaderboard's models, with how far each may be behind the first."""

import math
from typing import TYPE_CHECKING

import numpy as np

from .._base.typing import Array
from .._inputs.errors import ArgumentError
from .._results.formatting import format_level, format_number
from .._results.leaderboard import Leaderboard, format_ranks
from ._drawing import AS_TYPED, GREY, axes_for, finish, next_style, reference_line, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DRAWN = 40
_MOST_WIDTHS = 10  # of the contenders' intervals, that a far worse model may stretch the axis to


def leaderboard(board: Leaderboard, *, ax: "Axes | None" = None) -> "Axes":
    """Draw each model's difference from the first, and the range of its true rank.

    The intervals hold together. The contenders are in colour, and the rest in grey.

    Parameters
    ----------
    board : Leaderboard
        The result of `evalkit.leaderboard`, or one of its `groups`. Its first 40 models are drawn.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.

    See Also
    --------
    evalkit.leaderboard : Ranks the models.
    evalkit.plot.intervals : Draws the models' own values, or their differences from a baseline.

    Examples
    --------
    >>> import evalkit as ek
    >>> models = {"a": [0] * 40, "b": [0, 1] * 20, "c": [0, 1] * 19 + [1, 1]}
    >>> ax = ek.plot.leaderboard(ek.leaderboard([0, 1] * 20, models, "accuracy"))
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['b', 'c', 'a']
    """
    if not isinstance(board, Leaderboard):
        raise ArgumentError(
            f"board must be the result of evalkit.leaderboard, not a {type(board).__name__}."
        )
    shown = dict([*board.items()][:_MOST_DRAWN])
    ax = axes_for(ax, size_of(board))
    x, low, high = np.array(
        [(own.behind.difference, own.behind.low, own.behind.high) for own in shown.values()]
    ).T
    y, is_contender = np.arange(len(x)), np.array([own.best_rank == 1 for own in shown.values()])
    left, right = _span(np.array([x, low, high]), is_contender)
    colour = next_style(ax)["color"]
    for marks, own, label in (
        (is_contender, colour, "may be the best"),
        (~is_contender, GREY, "is not"),
    ):
        marks = marks & ~np.isnan(x)
        if marks.any():
            ends = np.clip([low[marks], high[marks]], left, right)
            ax.hlines(y[marks], *ends, color=own, linewidth=1.5)
            face = own if own == colour else "white"
            ax.plot(x[marks], y[marks], "o", color=own, mfc=face, label=label, gid="series")
    for is_beyond, edge, arrow in ((x < left, left, "<"), (x > right, right, ">")):
        ax.plot(np.full(is_beyond.sum(), edge), y[is_beyond], arrow, color=GREY, clip_on=False)
    value = next(iter(shown.values())).value
    reference_line(
        ax, [0, 0], [0, 1], f"the first ({format_number(value)})", ax.get_xaxis_transform()
    )
    ax.set(xlim=(left, right), ylim=(len(x) - 0.5, -0.5))
    ax.set_yticks(y, list(map(shorten, shown)), **AS_TYPED)
    ranks = ax.secondary_yaxis("right")
    ranks.set_yticks(y, list(map(format_ranks, shown.values())))
    ranks.set_ylabel("True rank")
    what, target = board.metric, board._yardstick.target
    what = what if target is None else f"the distance of {what} from {target:g}"
    title = (
        "Model" if len(shown) == len(board) else f"The first {len(shown)} of {len(board):,} models"
    )
    return finish(
        ax, f"Difference in {what}, with {format_level(board.ci)} intervals", title, "above"
    )


def size_of(board: Leaderboard) -> tuple[float, float]:
    """The inches that its plot needs."""
    return 6.4, 1.6 + 0.24 * min(len(board), _MOST_DRAWN)


def _span(numbers: Array, is_contender: Array) -> tuple[float, float]:
    """The ends of the axis. A model that has failed outright must not squeeze the rest."""
    finite = np.where(np.isfinite(numbers) & ~np.isnan(numbers[0]), numbers, 0.0)  # those drawn
    sizes = abs(finite).max(0)
    usual = max(sizes[is_contender].max(), np.median(sizes))
    reach = _MOST_WIDTHS * usual or math.inf
    left, right = max(finite.min(), -reach), min(finite.max(), reach)
    room = (right - left) * 0.05 or 1.0
    return left - room, right + room
