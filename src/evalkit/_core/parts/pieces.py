"""A plan's summary in pieces that merge, so that rows can be read a few at a time."""

from typing import Any, TypeAlias, get_args

import numpy as np

from ..._base.typing import Numbers
from ..counts import ClassCounts
from ..finish import InBatches, Plan
from ..sums import CoMoments, Largest, Moments, Sums
from .bundles import Draw
from .summaries import CheckedRows, parts_of, summarise_parts

Piece: TypeAlias = Sums | Moments | CoMoments | Largest | ClassCounts
# A metric's pieces, of the kinds that its plan gives.
Pieces: TypeAlias = tuple[Any, ...]

_MERGEABLE = get_args(Piece)


def pieces_of(plan: Plan, rows: CheckedRows, key: str) -> Pieces:
    """A plan's summary of some rows, in pieces that merge."""
    pieces: Pieces
    if isinstance(plan.in_batches, InBatches):
        pieces = plan.in_batches.reduce(rows)
    else:
        pieces = _as_pieces(plan.reduce(rows))
    for piece in pieces:
        if type(piece) not in _MERGEABLE:
            raise TypeError(
                f"The summary of {key} holds a {type(piece).__name__}, which batches cannot merge. "
                "Give its Plan in_batches=: an InBatches that takes the summary apart into "
                f"{', '.join(kind.__name__ for kind in _MERGEABLE)}, or else 'rows'."
            )
    return pieces


def pieces_of_groups(plan: Plan, rows: CheckedRows, whole: Pieces, draw: Draw) -> Pieces:
    """The pieces of each group of a batch, given `whole`, those of all its rows."""
    with np.errstate(all="ignore"):
        if isinstance(plan.in_batches, InBatches):
            return tuple(plan.in_batches.reduce(parts_of(rows, draw)))
        return _as_pieces(summarise_parts(plan, rows, summary_of(plan, whole, 0), draw))


def _as_pieces(summary: Any) -> Pieces:
    return summary if type(summary) is tuple else (summary,)


def summary_of(plan: Plan, pieces: Pieces, n_rows: Numbers) -> Any:
    """The pieces put back together, as the summary that the plan finishes."""
    if isinstance(plan.in_batches, InBatches):
        return plan.in_batches.rebuild(pieces, n_rows)
    return pieces[0] if len(pieces) == 1 else pieces
