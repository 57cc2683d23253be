"""What `calibrate` returns."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ..._core.score_rows import Scores
from ..._inputs.numbers import checked_range
from ..._results.display import Section
from ..._storage.plain import Reader
from ..._typing import Array, Data
from ..class_columns import Columns, read_columns
from ..fitted import Fitted, format_scores, read_fitted
from ..probabilities import as_given
from .methods import METHODS, Parameters

INPUTS = ("proba", "score")
REPORTED = ["log_loss", "brier", "ece"]


def as_input(scores: Scores, columns: Columns, kind: str) -> Array:
    """What a method reads: the positive class's values, or every class's."""
    if kind == "score":
        checked_range(scores.values, scores.name)
    else:
        try:
            scores.require_probabilities()
        except ValueError as error:
            raise ValueError(
                f"{error} For decision values, calibrate with input='score'."
            ) from None
    return columns.select(scores.values).astype(np.float64)


@dataclass(frozen=True, eq=False, repr=False)
class Calibrator(Fitted):
    """A fitted calibration and what it gains. `calibrate` lists its attributes."""

    _kind: ClassVar[str] = "calibration"

    method: str
    parameters: Parameters
    input: str
    before: dict[str, float] | None
    after: dict[str, float]
    tried: dict[str, float]
    _columns: Columns
    _has_columns: bool

    @property
    def oof_proba(self) -> Array | None:
        """Each tested row's probabilities from a fit that did not see it; None without folds."""
        found = self._out_of_fold()
        return None if found is None else as_given(found, self._columns, self._has_columns)

    def predict(self, y_proba: Data) -> Array:
        """Calibrated probabilities in the shape of `y_proba`, at least 1e-12 from 0 and 1."""
        scores = self._columns.check(y_proba, "y_proba")
        values = as_input(scores, self._columns, self.input)
        calibrated = METHODS[self.method].predict(values, self.parameters)
        return as_given(calibrated, self._columns, scores.values.ndim == 2)

    def _sections(self) -> list[Section]:
        shown = [f"{k} = {v:.4g}" for k, v in self.parameters.items() if isinstance(v, float)]
        method = f"Method: {self.method}" + f" ({', '.join(shown)})" * bool(shown)
        if self.tried:
            method += ", chosen by out-of-fold log loss"
        sides = {"before": self.before, "after": self.after}
        table = format_scores("out of fold" if self._held_out else "in sample", sides)
        return [[self._title("Calibration"), method], table]

    @classmethod
    def _read(cls, stored: Reader) -> Self:
        columns, kind = read_columns(stored), stored.text("input", INPUTS)
        width = len(columns.classes)
        method = stored.text("method", candidates(kind))
        return cls(
            *read_fitted(stored, () if columns.is_binary else (width,)),
            method,
            METHODS[method].read(stored.part("parameters"), width),
            kind,
            stored.scores("before", REPORTED) if kind == "proba" else None,
            stored.scores("after", REPORTED),
            stored.scores("tried"),
            columns,
            stored.flag("has_columns"),
        )


def candidates(kind: str) -> tuple[str, ...]:
    """The methods that take that kind of input."""
    return tuple(name for name, m in METHODS.items() if kind == "proba" or m.takes_scores)
