"""What `risk_table` returns."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..._base.plain import Reader, Stored
from ..._base.typing import Array
from ..._results.display import Printed, Section
from ..._results.export import TableColumns, Tabular
from ..._results.formatting import Grid, format_level
from ..slices.probabilities import format_share

# Exported in this order, after the number of the band.
_COLUMNS = (
    *("lowest_risk", "highest_risk", "n_rows", "weight", "observed", "expected", "predicted"),
    *("rate", "low", "high", "lift", "capture"),
)
_DIGITS, _MOST_DIGITS = 3, 17


@dataclass(frozen=True, eq=False, repr=False)
class RiskTable(Printed, Tabular, Stored):
    """Observed and expected events in each band of risk. It prints as a table.

    Each array has an entry for each band, the highest risk first.

    Attributes
    ----------
    lowest_risk, highest_risk : ndarray
        The least and the greatest probability, or score, of a row in the band.
    n_rows, weight : ndarray
        The number of its rows, and their weight, which without weights is the same.
    observed : ndarray
        The number of its events, or their weight.
    expected, predicted : ndarray
        The sum and the mean of its probabilities, under any weights. NaN for mere scores.
    rate, low, high : ndarray
        The share of its rows that had the event, and the limits of that share's interval.
    lift : ndarray
        Its rate over that of all the rows. NaN if there is no event.
    capture : ndarray
        The share of all the events that lie in this band or above it. NaN if there is no event.
    ci : float
        The level of the intervals.

    Examples
    --------
    >>> import evalkit as ek
    >>> table: ek.RiskTable = ek.risk_table([0, 0, 1, 1], [0.25, 0.25, 0.25, 0.75], bands=2)
    >>> len(table), table.n_rows, table.lift.round(2)
    (2, array([1, 3]), array([2.  , 0.67]))
    """

    _kind = "risk table"

    lowest_risk: Array
    highest_risk: Array
    n_rows: Array
    weight: Array
    observed: Array
    expected: Array
    predicted: Array
    rate: Array
    low: Array
    high: Array
    lift: Array
    capture: Array
    ci: float
    _heading: list[str]

    def __len__(self) -> int:
        return len(self.n_rows)

    def to_dict(self) -> dict[str, Any]:
        """Export the table as a dict that strict JSON can hold, and that `from_dict` opens.

        Returns
        -------
        dict
            Each column as a list under its attribute's name, and a few single values. A number
            that is not finite is spelled "nan", "inf" or "-inf".
        """
        return self._plain(strict=True)

    def _plain(self, *, strict: bool, **replaced: object) -> dict[str, Any]:
        # As one text, so that every list is a column and a data frame takes the dict.
        return super()._plain(strict=strict, heading="\n".join(self._heading), **replaced)

    @classmethod
    def _read(cls, stored: Reader) -> Self:
        n_rows = stored.array("n_rows", (None,), (1, 2**53)).astype(np.int64)
        columns = {name: stored.array(name, n_rows.shape, None) for name in _COLUMNS}
        return cls(
            **columns | {"n_rows": n_rows},
            ci=float(stored.array("ci", (), (0, 1))),
            _heading=stored.text("heading").split("\n"),
        )

    def _columns(self) -> TableColumns:
        columns = {name: getattr(self, name).tolist() for name in _COLUMNS}
        return {"band": range(1, len(self) + 1), **columns}

    def _sections(self) -> list[Section]:
        return [self._heading, self._table()]

    def _table(self) -> Grid:
        """The bands, and then all the rows."""
        weight, observed, expected = (
            np.append(own, own.sum()) for own in (self.weight, self.observed, self.expected)
        )
        has_probabilities = not np.isnan(expected[-1])
        limits = (" to ".join(map(format_share, own)) for own in zip(self.low, self.high))
        columns = {
            "band": [*map(str, range(1, len(self) + 1)), "all"],
            "risk" if has_probabilities else "score": [*self._ranges(), ""],
            "rows": _amounts(np.append(self.n_rows, self.n_rows.sum())),
            "weight": _amounts(weight) if (self.weight != self.n_rows).any() else None,
            "observed": _amounts(observed),
            "expected": _amounts(expected, 1) if has_probabilities else None,
            "rate": [*map(format_share, observed / weight)],
            f"{format_level(self.ci)} interval": [*limits, ""],
            "lift": [*(f"{own:.2f}" for own in self.lift), ""],
            "capture": [*(f"{own:.1%}" if own == own else "nan" for own in self.capture), ""],
        }
        shown = [[name, *cells] for name, cells in columns.items() if cells]
        return Grid([*zip(*shown)], "<".ljust(len(shown), ">"))

    def _ranges(self) -> list[str]:
        """With digits enough to tell the highest risks of the bands apart."""
        for digits in range(_DIGITS, _MOST_DIGITS + 1):
            lows, highs = (
                [_rounded(x, digits) for x in own] for own in (self.lowest_risk, self.highest_risk)
            )
            if len(set(highs)) == len(set(lows)) == len(self):
                break
        return [low if low == high else f"{low} to {high}" for low, high in zip(lows, highs)]


def _rounded(risk: float, digits: int) -> str:
    return f"{risk:.0f}" if 10 ** (digits - 1) <= abs(risk) < 1e12 else f"{risk:#.{digits}g}"


def _amounts(values: Array, least_decimals: int = 0) -> list[str]:
    """Whole numbers as they are, and others with decimals enough for a band of the mean size."""
    usual = values[-1] / (len(values) - 1)
    if usual and not 1e-5 < usual < 1e12:
        return [f"{value:.3g}" for value in values]
    decimals = max(1, int(1 - np.floor(np.log10(usual)))) if (values % 1).any() else least_decimals
    return [f"{value:,.{decimals}f}" for value in values]
