"""What `tune_cuts` returns."""

from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np

from ..._inputs.containers import as_column
from ..._inputs.numbers import checked_range, to_numeric
from ..._results.tables import format_number, format_table
from ..._stored import Reader
from ..._typing import Array, Data, Label
from ..boundaries import format_boundary, format_spread
from ..fitted import Fitted, as_labels, read_fitted

_MOST_LINES = 20


def as_values(y_pred: Data) -> Array:
    """A regressor's finite output."""
    values = to_numeric(as_column(y_pred, "y_pred"), "y_pred")
    checked_range(values, "y_pred")
    return values if values.dtype.kind == "f" else values.astype(np.float64)


def rate(cuts: Array, values: Array) -> Array:
    """Each value's position on the scale: the number of cuts that it reaches."""
    return cuts.searchsorted(values.astype(np.float64, copy=False), side="right")


@dataclass(frozen=True, eq=False, repr=False)
class TunedCuts(Fitted):
    """Cut points between ratings and how well they do. `tune_cuts` lists its attributes."""

    _kind: ClassVar[str] = "cuts"

    labels: list[Label]
    cuts: Array
    fold_cuts: Array | None
    score: float
    oof_score: float | None

    @property
    def oof_pred(self) -> Array | None:
        """Each tested row's rating under its fold's cuts; None without folds."""
        codes = self._out_of_fold()
        return None if codes is None else as_labels(self.labels, codes)

    def predict(self, y_pred: Data) -> Array:
        """Ratings: `labels[i + 1]` or higher where the value is at least `cuts[i]`."""
        return as_labels(self.labels, rate(self.cuts, as_values(y_pred)))

    def __repr__(self) -> str:
        scores = [["metric", "in sample"], ["qwk", format_number(self.score)]]
        if self.oof_score is not None:
            scores = [[*scores[0], "out of fold"], [*scores[1], format_number(self.oof_score)]]
        by_fold = self.fold_cuts
        rows = [["between", "cut", "" if by_fold is None else "the folds chose"]]
        for at, (low, high) in enumerate(pairwise(self.labels[: _MOST_LINES + 1])):
            spread = "" if by_fold is None else format_spread(by_fold[:, at])
            rows.append([f"{low} and {high}", format_boundary(self.cuts.item(at)), spread])
        n_left = len(self.cuts) - _MOST_LINES
        cuts = format_table(rows, "<><") + f"\nand {n_left:,} more, in .cuts" * (n_left > 0)
        return "\n\n".join([self._title("Best cuts for qwk"), format_table(scores, "<>>"), cuts])

    @classmethod
    def _read(cls, stored: Reader) -> Self:
        labels = stored.labels("labels")
        n_rows, held_out = read_fitted(stored, (), n_codes=len(labels))
        cuts = stored.array("cuts", (len(labels) - 1,)).astype(np.float64)
        if (cuts[1:] < cuts[:-1]).any():
            stored.refuse("cuts", "in ascending order")
        by_fold = oof_score = None
        if held_out:
            by_fold = stored.array("fold_cuts", (held_out.n_folds, len(cuts)))
            oof_score = float(stored.array("oof_score", (), None))
        return cls(
            n_rows,
            held_out,
            labels,
            cuts,
            by_fold,
            float(stored.array("score", (), None)),
            oof_score,
        )
