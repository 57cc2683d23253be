"""What `check_shift` returns."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from ..._base.pickling import Pickled
from ..._base.typing import Array
from ..._core.arithmetic import effective_rows
from ..._inputs.errors import listing
from ..._results.difference import format_p
from ..._results.display import Printed, Prose, Section
from ..._results.export import TableColumns, Tabular
from ..._results.formatting import Grid, count_of, format_number
from ..slices.bins import spelled_name

Reason: TypeAlias = Literal["id", "time", "group", "only in train", "only in test"]
SMALL_PSI, LARGE_PSI = 0.1, 0.25  # by convention
_COLUMNS_SHOWN, _PAIRS_SHOWN = 15, 5
# The share of unmatched test rows that is told, and the share that rules out weights.
_WORTH_A_WORD, MOST_UNMATCHED = 0.05, 1 / 3
_SKIPPED = {
    "id": "Set apart as ids",
    "time": "Set apart as time",
    "group": "Set apart as the groups",
    "only in train": "Only in train",
    "only in test": "Only in test",
}


@dataclass(frozen=True)
class ColumnShift(Pickled):
    """How one column differs between the training and the test table.

    Attributes
    ----------
    psi : float
        The population stability index, over the training rows' deciles or over the levels, with a
        bin for missing values. By convention, under 0.1 is a small move and over 0.25 a large one.
    p_adjusted : float
        The p-value of no move, adjusted for all the columns and for the other tests of the check.
    change : str or None
        How it moved, in words. None unless it moved by more than chance.

    See Also
    --------
    Shift : Has one for each column.

    Examples
    --------
    >>> import evalkit as ek
    >>> shift = ek.check_shift({"shop": [*"aaab"] * 50}, {"shop": [*"abbb"] * 50})
    >>> shop: ek.ColumnShift = shift.columns["shop"]
    >>> round(shop.psi, 2), shop.change
    (1.1, 'shop = b in 25.0% of train, 75.0% of test')
    """

    _kind = "column's shift"

    psi: float
    p_adjusted: float
    change: str | None


@dataclass(frozen=True, eq=False, repr=False)
class Shift(Printed, Tabular, Pickled):
    """What `check_shift` found. It prints its verdict, and how each column moved.

    `to_dict`, `to_pandas` and `to_polars` export a line for each column, with "column", "status",
    "psi", "p_adjusted" and "change". The status is "shifted", "steady", or why it was skipped.

    Attributes
    ----------
    found : bool
        The verdict: whether the tables differ by more than chance, in any way that was tested.
    p_value : float
        That of the verdict.
    auc : float
        How well a model tells the two tables apart, on rows that it was not fitted to. 0.5 is no
        shift. It is NaN if a table has only one row or one group.
    shifted : list
        The columns that moved by more than chance, the largest PSI first.
    columns : dict of ColumnShift
        Every compared column by its name, with its `psi`, `p_adjusted` and `change`.
    pairs : dict of tuple to str
        The pairs of columns that go together differently, the clearest first, and how. At most 20.
    skipped : dict
        The columns that were not compared, each with its reason: "id", "time", "group", "only in
        train" or "only in test".
    unmatched : float
        The share of the test rows that are unlike nearly all the training rows. It is 0 unless a
        shift was found.
    overlaps : bool
        Whether enough training rows resemble the test rows for there to be `weights`.
    n_train, n_test : int
        The number of rows in each table.

    See Also
    --------
    check_shift : Makes one.
    evalkit.plot.shift : Draws it.

    Examples
    --------
    >>> import evalkit as ek
    >>> shift: ek.Shift = ek.check_shift({"shop": [*"aaab"] * 50}, {"shop": [*"abbb"] * 50})
    >>> shift.found, shift.shifted
    (True, ['shop'])
    """

    _kind = "shift check"

    found: bool
    p_value: float
    auc: float
    shifted: list[Hashable]
    columns: dict[Hashable, ColumnShift]
    pairs: dict[tuple[Hashable, Hashable], str]
    skipped: dict[Hashable, Reason]
    unmatched: float
    n_train: int
    n_test: int
    _weights: Array | None
    _notes: list[str]

    @property
    def overlaps(self) -> bool:
        """Whether enough training rows resemble the test rows for there to be `weights`."""
        return self._weights is not None

    @property
    def weights(self) -> Array:
        """A weight for each training row, under which those rows resemble the test rows.

        Pass them as `sample_weight` to score out-of-fold predictions. Their mean is 1, and all are
        1 if no shift was found. Where the tables hardly overlap, this raises a ValueError.
        """
        if self._weights is None:
            raise ValueError(f"{self._on_weights()} The attribute overlaps tells this beforehand.")
        return self._weights

    def raise_if_found(self) -> None:
        """Raise a ValueError that says what moved, if the tables differ."""
        if self.found:
            raise ValueError(repr(self))

    def _title(self) -> str:
        if self.shifted:
            return f"Shift in {len(self.shifted):,} of {count_of(len(self.columns), 'column')}"
        if self.pairs:
            return "Shift in how columns go together"
        return "Shift, spread thinly over the columns" if self.found else "No shift found"

    def _on_weights(self) -> str:
        share = f"{self.unmatched:.0%}"
        if self._weights is None:
            cause = f"{share} of the test rows are unlike the training rows"
            if self.unmatched < MOST_UNMATCHED:
                cause = "only a handful of training rows resemble the test rows"
            return (
                f"No weights can help, as the tables overlap too little: {cause}. Correct or drop "
                "the columns that moved most, or get training rows like the test's."
            )
        worth = effective_rows(self._weights)
        text = f"Weighted to resemble the test, the training rows are worth {worth:,.0f}."
        if self.unmatched < _WORTH_A_WORD:
            return text
        return f"{text} No weights stand in for the {share} of test rows that are unlike them."

    def _sections(self) -> list[Section]:
        heading = [
            self._title(),
            f"{self.n_train:,} training and {count_of(self.n_test, 'test row')}, compared on "
            f"{count_of(len(self.columns), 'column')}",
            f"AUC of telling them apart: {format_number(self.auc)}, where 0.5 is no shift",
        ]
        for reason, words in _SKIPPED.items():
            if names := [name for name, own in self.skipped.items() if own == reason]:
                heading.append(f"{words}: {listing(names)}")
        sections: list[Section] = [heading + self._notes]
        if self.shifted:
            lines = [["column", "PSI", "adjusted p", "change"]]
            for name in self.shifted[:_COLUMNS_SHOWN]:
                own = self.columns[name]
                numbers = f"{own.psi:.4f}", format_p(own.p_adjusted)
                lines.append([spelled_name(name), *numbers, own.change or ""])
            sections.append(Grid(lines, "<>><"))
            if rest := self.shifted[_COLUMNS_SHOWN:]:
                sections.append(Prose(f"Also shifted: {listing(rest)}"))
        if self.pairs:
            lines = [[", ".join(map(spelled_name, pair)), own] for pair, own in self.pairs.items()]
            sections.append(Grid([["together", "change"], *lines[:_PAIRS_SHOWN]], "<<"))
            if others := [*self.pairs][_PAIRS_SHOWN:]:
                sections.append(Prose(f"Also together: {listing(others, 3)}"))
        return [*sections, Prose(self._on_weights())] if self.found else sections

    def _ranked(self) -> list[Hashable]:
        """The columns that moved and then the others, each by their PSI."""
        steady = [name for name, own in self.columns.items() if own.change is None]
        return self.shifted + sorted(steady, key=lambda name: -self.columns[name].psi)

    def _columns(self) -> TableColumns:
        names, blanks = self._ranked(), [None] * len(self.skipped)
        compared = [self.columns[name] for name in names]
        statuses = ["steady" if own.change is None else "shifted" for own in compared]
        return {
            "column": [str(name) for name in (*names, *self.skipped)],
            "status": [*statuses, *self.skipped.values()],
            **{
                field: [getattr(own, field) for own in compared] + blanks
                for field in ("psi", "p_adjusted", "change")
            },
        }
