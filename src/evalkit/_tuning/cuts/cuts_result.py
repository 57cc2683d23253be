"""What `tune_cuts` returns."""

from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np

from ..._inputs.containers import as_column
from ..._inputs.numbers import checked_range, to_numeric
from ..._results.display import Section
from ..._storage.plain import Reader
from ..._typing import Array, Data, Label
from ..boundaries import format_boundaries, read_digits
from ..class_columns import ScoreKind, as_scores, read_kind
from ..fitted import Fitted, as_labels, format_scores, read_fitted


def as_values(y_pred: Data, kind: ScoreKind | None) -> Array:
    """A regressor's finite output, or logits as probabilities."""
    values = to_numeric(as_column(y_pred, "y_pred"), "y_pred")
    if kind is not None:
        values = as_scores(values, "y_pred", kind, is_softmax=False).values
    checked_range(values, "y_pred")
    return values if values.dtype.kind == "f" else values.astype(np.float64)


def rate(cuts: Array, values: Array) -> Array:
    """Each value's position on the scale: the number of cuts that it reaches."""
    return cuts.searchsorted(values.astype(np.float64, copy=False), side="right")


@dataclass(frozen=True, eq=False, repr=False)
class TunedCuts(Fitted):
    """Cut points between ratings and how well they do. `tune_cuts` lists its attributes.

    Examples
    --------
    >>> import evalkit as ek
    >>> tuned: ek.TunedCuts = ek.tune_cuts([1, 2, 3], [0.0, 1.0, 2.0])
    >>> tuned.cuts
    array([0.5, 1.5])
    """

    _kind: ClassVar[str] = "cuts"

    labels: list[Label]
    cuts: Array
    fold_cuts: Array | None
    score: float
    oof_score: float | None
    input: ScoreKind | None
    _digits: int

    @property
    def oof_pred(self) -> Array | None:
        """Each tested row's rating under its fold's cuts; None without folds."""
        codes = self._out_of_fold()
        return None if codes is None else as_labels(self.labels, codes)

    def predict(self, y_pred: Data) -> Array:
        """Ratings: `labels[i + 1]` or higher where the value is at least `cuts[i]`."""
        return as_labels(self.labels, rate(self.cuts, as_values(y_pred, self.input)))

    def _sections(self) -> list[Section]:
        out_of_fold = None if self.oof_score is None else {"qwk": self.oof_score}
        sides = {"in sample": {"qwk": self.score}, "out of fold": out_of_fold}
        gaps = (f"{low} and {high}" for low, high in pairwise(self.labels))
        cuts = format_boundaries(
            ("between", "cut"), gaps, self.cuts, self.fold_cuts, "cuts", self._digits
        )
        return [[self._title("Best cuts for qwk")], format_scores("metric", sides), *cuts]

    @classmethod
    def _read(cls, stored: Reader) -> Self:
        labels = stored.labels("labels")
        n_rows, n_ignored, held_out = read_fitted(stored, (), n_codes=len(labels))
        cuts = stored.array("cuts", (len(labels) - 1,)).astype(np.float64)
        if (cuts[1:] < cuts[:-1]).any():
            stored.refuse("cuts", "in ascending order")
        by_fold = oof_score = None
        if held_out:
            by_fold = stored.array("fold_cuts", (held_out.n_folds, len(cuts)))
            oof_score = float(stored.array("oof_score", (), None))
        return cls(
            n_rows,
            n_ignored,
            held_out,
            labels,
            cuts,
            by_fold,
            float(stored.array("score", (), None)),
            oof_score,
            read_kind(stored),
            read_digits(stored),
        )
