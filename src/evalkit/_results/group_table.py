"""The results of every group, kept as columns, and the brief table that shows them."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.messages import Advice, printable, say
from .._base.typing import Array, Label
from .._registry.direction import Directed, has_best, merit
from .display import Section
from .estimate import Estimate, Estimates, format_limits
from .formatting import LINE_WIDTH, Grid, first_few, format_number

_MOST_SHOWN, _MOST_NAMED = 12, 5
_LONGEST_KEY = 40


class Joint(NamedTuple):
    """How the values of groups that share clusters vary together.

    The products of the lines of `moves` are in proportion to the groups' covariances. `floor` is
    the least that a gap's interval reaches: rows that agree do not show that they always will.
    """

    moves: Array
    floor: Array


class GroupTable(NamedTuple):
    """Each metric's estimates in every group, or in every class.

    `names` has one entry for each column of `by`, empty where it had no name. `n_units` counts each
    group's clusters, if it has any, and `joints` is for groups that share them. A table of classes
    has no `means`.
    """

    names: list[str]
    keys: list[Label]
    n_rows: Array
    estimates: dict[str, Estimates]
    means: dict[str, Estimate]
    n_units: Array | None = None
    joints: dict[str, Joint] | None = None

    def to_plain(self) -> dict[str, Any]:
        return {
            "names": self.names,
            "keys": self.keys,
            "n_rows": self.n_rows.tolist(),
            "estimates": {key: found.to_plain() for key, found in self.estimates.items()},
            "means": {key: mean._to_stored() for key, mean in self.means.items()},
            "n_units": None if self.n_units is None else self.n_units.tolist(),
            "joints": {
                key: (own.moves.tolist(), own.floor.tolist())
                for key, own in (self.joints or {}).items()
            },
        }

    @classmethod
    def from_plain(cls, state: dict[str, Any]) -> "GroupTable":
        estimates = {key: Estimates.from_plain(own) for key, own in state["estimates"].items()}
        means = {key: Estimate(**mean) for key, mean in state["means"].items()}
        n_units = None if (listed := state.get("n_units")) is None else np.array(listed)
        n_rows = np.array(state["n_rows"])
        joints = {key: Joint(*map(np.array, own)) for key, own in state.get("joints", {}).items()}
        return cls(state["names"], state["keys"], n_rows, estimates, means, n_units, joints)

    def title(self) -> str:
        """What the groups are of."""
        return title_of(self.names)

    def sections(
        self, units: str, directions: Mapping[str, Directed], most: int = _MOST_SHOWN
    ) -> list[Section]:
        """Some groups and any mean; with intervals if one table has room for them."""
        shown, notes = self.choose(directions, most)
        has_intervals = all(found.low is not None for found in self.estimates.values())
        tables = self._tables(shown, units, has_intervals)
        if len(tables) > 1 and has_intervals:
            tables = self._tables(shown, units, False)
            kind, where = ("group", ".groups") if self.means else ("class", ".classes")
            where_else = Advice(f"{where} or .to_pandas()", "--json")
            notes.append(say("Each {}'s intervals: {}", kind, where_else))
        return [*tables, *([notes] if notes else [])]

    def choose(
        self, directions: Mapping[str, Directed], most: int
    ) -> tuple[list[int | None], list[str]]:
        """The positions to show, with None where some are left out, and a note on which those are.

        Of many, they are the worst and the best by the first metric, and the worst by each other.
        """
        if len(self.keys) <= most:
            return [*range(len(self.keys))], []
        with_best = [key for key in self.estimates if has_best(directions[key])]
        first, *others = with_best or self.estimates
        merits = {k: merit(directions[k], self.estimates[k].value) for k in (first, *others)}
        # The worst come first, and the undefined last.
        orders = {key: own.argsort(kind="stable").tolist() for key, own in merits.items()}
        order, n_worst, n_best = orders[first], most // 2 - 1, most // 4
        n_defined = int(np.count_nonzero(~np.isnan(self.estimates[first].value)))
        best = order[n_worst : max(n_defined, n_worst + n_best)][-n_best:]
        worst = dict.fromkeys([*order[:n_worst], *(orders[key][0] for key in others)])
        ends = "worst and the best" if has_best(directions[first]) else "highest and the lowest"
        note = f"Of {len(self.keys):,}, the {ends} by {first}"
        note += ", and the worst by each other metric" if others else ""
        return [*(at for at in worst if at not in best), None, *best], [note]

    def _tables(self, shown: list[int | None], units: str, with_intervals: bool) -> list[Section]:
        def cell(estimate: Estimate) -> str:
            if not with_intervals or estimate != estimate:
                return format_number(estimate)
            return f"{format_number(estimate)} ({format_limits(estimate)})"

        keys = ["..." if at is None else format_key(self.keys[at]) for at in shown]
        sizes = ["" if at is None else f"{self.n_rows[at]:,}" for at in shown]
        row_heads = [[self.title(), *keys], [units, *sizes]]
        columns = [
            [key, *("" if at is None else cell(found.at(at)) for at in shown)]
            for key, found in self.estimates.items()
        ]
        if self.means:
            last = [f"mean of {len(self.keys):,}", "", *map(cell, self.means.values())]
            for column, text in zip(row_heads + columns, last):
                column.append(text)
        if any(mean.n_undefined for mean in self.means.values()):
            last = ["undefined in", "", *(f"{m.n_undefined:,}" for m in self.means.values())]
            for column, text in zip(row_heads + columns, last):
                column.append(text)

        # Metrics that do not fit on a line go on in a further table, with the same row heads.
        tables = [[*row_heads]]
        for column in columns:
            width = sum(max(map(len, cells)) + 2 for cells in [*tables[-1], column])
            if width > LINE_WIDTH + 2 and len(tables[-1]) > len(row_heads):
                tables.append([*row_heads])
            tables[-1].append(column)
        return [Grid(list(zip(*table)), "<" + ">" * (len(table) - 1)) for table in tables]


def title_of(names: list[str]) -> str:
    """What the groups are of, from the names of the key's columns."""
    return ", ".join(names) if all(names) else "group"


def format_key(key: Hashable) -> str:
    """A group's key on one short line."""
    text = printable(", ".join(map(str, key)) if isinstance(key, tuple) else str(key))
    return text if len(text) <= _LONGEST_KEY else text[: _LONGEST_KEY - 3] + "..."


def format_keys(keys: Sequence[Hashable], each: Callable[[Hashable], str] = format_key) -> str:
    """The first few of some groups, for a sentence."""
    return first_few(map(each, keys[:_MOST_NAMED]), len(keys))


def clearest(p_values: Sequence[float]) -> list[int]:
    """The positions of as many of the least p-values as a table shows, in their own order."""
    return sorted(np.argsort(p_values, kind="stable")[:_MOST_SHOWN].tolist())
