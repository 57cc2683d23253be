"""Any plan's summary of the parts of any rows."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, get_args

import numpy as np

from ..._base.typing import Array, Numbers
from ..._base.warnings import held_back
from ..._inputs.weights import PER_ROW
from ..case_rows import CaseLabels
from ..counts import ClassCounts
from ..finish import InBatches, Plan
from ..label_rows import LabelRows, MultilabelRows
from ..query_rows import GradeRows, QueryRows
from ..row_means import TermRows
from ..score_rows import AnyScoreRows, BinaryRows, ClassRows, IndicatorRows, SoftRows
from ..sums import CoMoments, Largest, Moments, RowTerm, Sums
from ..value_rows import ValueRows
from .bundles import Bundle, Draw, Width
from .label_parts import LabelParts, MultilabelParts
from .score_parts import BinaryParts, ClassParts, IndicatorParts
from .value_parts import ValueParts, value_parts

Piece: TypeAlias = Sums | Moments | CoMoments | Largest | ClassCounts
# A metric's pieces, of the kinds that its plan gives.
Pieces: TypeAlias = tuple[Any, ...]

_MERGEABLE = get_args(Piece)
CheckedRows = (
    LabelRows
    | MultilabelRows
    | AnyScoreRows
    | SoftRows
    | ValueRows
    | QueryRows
    | GradeRows
    | TermRows
    | CaseLabels
)
Parts = LabelParts | MultilabelParts | BinaryParts | IndicatorParts | ClassParts | ValueParts
_PARTS: dict[type, Callable[[Any, Draw], Parts]] = {
    LabelRows: LabelParts,
    MultilabelRows: MultilabelParts,
    BinaryRows: BinaryParts,
    IndicatorRows: IndicatorParts,
    ClassRows: ClassParts,
    ValueRows: value_parts,
}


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


def width_of_groups(plan: Plan, rows: CheckedRows, whole: Pieces) -> Width:
    """The room that `pieces_of_groups` takes. Terms that are only reweighted hold no scores."""
    if isinstance(plan.in_batches, InBatches) or not _is_reweighted(rows, whole):
        return width_of(rows)
    return Width(*[max(np.size(piece.total) for piece in whole)] * 2)


def _as_pieces(summary: Any) -> Pieces:
    return summary if type(summary) is tuple else (summary,)


def summary_of(plan: Plan, pieces: Pieces, n_rows: Numbers) -> Any:
    """The pieces put back together, as the summary that the plan finishes."""
    if isinstance(plan.in_batches, InBatches):
        return plan.in_batches.rebuild(pieces, n_rows)
    return pieces[0] if len(pieces) == 1 else pieces


def parts_of(rows: CheckedRows, draw: Draw) -> Parts:
    """What a plan can reduce in place of the rows."""
    if type(rows) not in _PARTS:
        raise TypeError(f"A metric of {type(rows).__name__} must reduce them to Sums.")
    return _PARTS[type(rows)](rows, draw)


def summarise_parts(plan: Plan, rows: CheckedRows, whole: Any, draw: Draw) -> Any:
    """The summary of each part, given `whole`, the plan's summary of all the rows.

    Where that is made of sums alone, each row's terms are computed once and then only reweighted.
    """
    if not _is_reweighted(rows, whole):
        return plan.reduce(parts_of(rows, draw))
    bundle = draw.bundle
    sums = [Sums(draw.weight, draw.total(t), bundle.unit) for t in terms_of(plan, rows, bundle)]
    return sums[0] if isinstance(whole, Sums) else tuple(sums)


def terms_of(plan: Plan, rows: CheckedRows, bundle: Bundle) -> list[Array]:
    """For each of the `Sums` that make up a plan's summary, the terms of the bundle's rows."""
    assert not isinstance(rows, LabelRows)
    key = plan, id(rows)

    def gather() -> list[Array]:
        with held_back():  # the metric has warned already
            found = bundle.whole.once(key, lambda: plan.reduce(rows.reweighted(PER_ROW)))
        return [
            np.expand_dims(bundle.gather(np.asarray(sums.total), -1), -3).astype(
                np.float64, copy=False
            )
            for sums in ([found] if isinstance(found, Sums) else found)
        ]

    return bundle.once(key, gather)


def term_of(plan: Plan, rows: CheckedRows, bundle: Bundle) -> RowTerm:
    """The terms of a plan's one `Sums`, by block. Errors are quicker to recompute than to keep."""
    if isinstance(rows, ValueRows) and bundle.is_every_row:

        def of_block(block: slice) -> Array:
            with held_back():
                some = ValueRows(rows.true[block], rows.predicted[block], PER_ROW)
                return np.asarray(plan.reduce(some).total)[..., None, None, :]

        return of_block
    (terms,) = terms_of(plan, rows, bundle)
    return lambda block: terms[..., block]


def _is_reweighted(rows: CheckedRows, whole: object) -> bool:
    # The parts of labels and of numbers share their cells and their terms among all the metrics.
    return not isinstance(rows, (LabelRows, ValueRows)) and _are_sums(whole)


def _are_sums(summary: object) -> bool:
    return isinstance(summary, Sums) or (type(summary) is tuple and all(map(_are_sums, summary)))


def widest(widths: Iterable[Width]) -> Width:
    """A width with room for the parts of any of these."""
    return Width(*map(max, zip(*widths)))


def width_of(rows: CheckedRows | None) -> Width:
    """The room that the parts of these rows take. None stands for a user's own metric."""
    if isinstance(rows, LabelRows):
        return Width(summary=len(rows.classes))
    if isinstance(rows, MultilabelRows):
        return Width(sum(len(row) for row, _ in rows.cells) // rows.n_rows, len(rows.classes))
    if isinstance(rows, (ClassRows, IndicatorRows)):
        return Width(len(rows.classes), Width(len(rows.classes)).cost(len(rows.classes)))
    return Width(rows.n_outputs) if isinstance(rows, ValueRows) else Width()
