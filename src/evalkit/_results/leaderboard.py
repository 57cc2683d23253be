"""The result of `leaderboard`: a mapping from model to its standing, the best first."""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from .._base.caching import cached_property
from .._base.pickling import Pickled
from .._base.typing import Label
from .._inputs.errors import listing
from .._registry.direction import better_side
from .difference import Difference, GroupKeys, PairedMethod, format_difference
from .display import Printed, Prose, Section
from .export import TableColumns, Tabular, key_names
from .formatting import Grid, count_of, first_few, format_level, format_number
from .group_table import format_key, title_of

_MOST_LINES, _MOST_NAMED = 50, 5
_SOURCES: dict[PairedMethod, str] = {
    "delong": "DeLong's variances",
    "influence": "the rows' influence",
    "bootstrap": "a paired bootstrap",
    "corrected_t": "the folds, corrected for their overlap",
}


@dataclass(frozen=True)
class Standing(Pickled):
    """One model's line of a leaderboard.

    Attributes
    ----------
    value : float
        Its value of the metric that ranks.
    rank : int
        Its place by that value, from 1. Equal values share the better place.
    best_rank, worst_rank : int
        The range in which its true rank lies. All the models' ranges hold together.
    behind : Difference
        Its value minus the first model's. The interval and `p_adjusted` allow for every pair of
        models, and so for the first having been picked by its value. `p_value` does not.

    Examples
    --------
    >>> import evalkit as ek
    >>> models = {"old": [0] * 40, "new": [0, 1] * 20}
    >>> old: ek.Standing = ek.leaderboard([0, 1] * 20, models, "accuracy")["old"]
    >>> old.rank, old.best_rank, old.behind.difference
    (2, 2, -0.5)
    """

    _kind = "standing"

    value: float
    rank: int
    best_rank: int
    worst_rank: int
    behind: Difference


class Ranked(NamedTuple):
    """The models in order on one set of rows, and their values of any metrics that do not rank."""

    standings: dict[Hashable, Standing]
    expected: float
    n_rows: int
    others: Mapping[str, dict[Hashable, float]] = {}

    @property
    def contenders(self) -> list[Hashable]:
        return [name for name, own in self.standings.items() if own.best_rank == 1]


class Yardstick(NamedTuple):
    """The metric that ranks, and how sure the ranks are to be."""

    key: str
    greater_is_better: bool | None
    target: float | None
    margin: float
    level: float


class Leaderboard(Printed, Tabular, Pickled, Mapping[Any, Standing]):
    """Models from the best to the worst, with how much of that order may be luck.

    `leaderboard` returns one. It is a read-only mapping from a model's name to its `Standing`, and
    it prints as a table and a verdict.

    Attributes
    ----------
    metric : str
        The key of the metric that ranks.
    contenders : list
        The models that may be the best: those that no other is shown to beat.
    expected : float
        The first model's value on new rows, less the luck that put it first.
    scores : dict of str to dict
        For each metric, every model's value.
    margin : float
        The greatest loss against the first that still counts as `no_worse`.
    ci : float
        The level at which all the ranges of rank hold together.
    groups : dict of key to Leaderboard, or None
        With `by`, the leaderboard within each group.

    Examples
    --------
    >>> import evalkit as ek
    >>> models = {"a": [0] * 40, "b": [0, 1] * 20, "c": [0, 1] * 19 + [1, 1]}
    >>> board: ek.Leaderboard = ek.leaderboard([0, 1] * 20, models, "accuracy")
    >>> list(board), board.contenders
    (['b', 'c', 'a'], ['b', 'c'])
    """

    _kind = "leaderboard"

    def __init__(
        self,
        yardstick: Yardstick,
        pooled: Ranked,
        notes: list[str],
        keys: GroupKeys | None = None,
        in_groups: list[Ranked] | None = None,
        scope: tuple[str, Label | None] = ("pooled", None),
    ) -> None:
        self._yardstick, self._pooled, self._notes, self._scope = yardstick, pooled, notes, scope
        self._keys, self._in_groups = keys, in_groups or []
        self.metric, self.margin, self.ci = yardstick.key, yardstick.margin, yardstick.level
        # The names come back as the caller gave them, so Any spares the caller a cast.
        self.contenders: list[Any] = pooled.contenders
        self.expected = pooled.expected
        self.scores: dict[str, dict[Any, float]] = {
            self.metric: {name: own.value for name, own in self.items()},
            **{key: {name: own[name] for name in self} for key, own in pooled.others.items()},
        }

    @cached_property
    def groups(self) -> dict[Any, "Leaderboard"] | None:
        """The leaderboard within each group."""
        if (keys := self._keys) is None:
            return None
        return {
            key: Leaderboard(
                self._yardstick,
                own,
                [f"Group: {key!r}, {own.n_rows:,} {keys.units}"],
                scope=("group", key),
            )
            for key, own in zip(keys.keys, self._in_groups)
        }

    def __getitem__(self, model: Hashable) -> Standing:
        if model not in self._pooled.standings:
            raise KeyError(f"{model!r} is not on this leaderboard of {listing(list(self), 20)}")
        return self._pooled.standings[model]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._pooled.standings)

    def __len__(self) -> int:
        return len(self._pooled.standings)

    def _sections(self) -> list[Section]:
        key, direction, target, *_ = self._yardstick
        source = _SOURCES[next(iter(self.values())).behind.method]
        heading = [
            *self._notes,
            f"Metric: {key}, {better_side(direction, target)} is better; all pairs are tested "
            f"together, from {source}",
        ]
        if target is not None:
            heading.append(f"The difference is in the distance from {target:g}")
        sections: list[Section] = [heading, self._table(), Prose(self._verdict())]
        if self.margin:
            sections.append(Prose(self._against_margin()))
        if self._keys is not None:
            sections.append(self._table_of_groups(self._keys))
        return sections

    def _table(self) -> Grid:
        level = format_level(self.ci)
        lines = [["rank", "model", *self.scores, "behind", f"{level} interval", "true rank"]]
        for name, own in [*self.items()][:_MOST_LINES]:
            values = (format_number(scores[name]) for scores in self.scores.values())
            gap = format_difference(own.behind.difference, own.behind.low, own.behind.high)
            if len(lines) == 1 or math.isnan(own.value):
                gap = ["", ""]
            lines.append([str(own.rank), format_key(name), *values, *gap, format_ranks(own)])
        if (n_hidden := len(self) - _MOST_LINES) > 0:
            lines.append(["", f"{n_hidden:,} more", *[""] * (len(lines[0]) - 2)])
        return Grid(lines, "><" + ">" * (len(lines[0]) - 2))

    def _verdict(self) -> str:
        """One sentence on the first model and its rivals."""
        (name, first), key = next(iter(self.items())), self.metric
        if math.isnan(first.value):
            return f"The data cannot tell which model is best: {key} is undefined for them all."
        rivals, sentence = self.contenders[1:], f"{format_key(name)} is the best of {len(self):,}"
        if rivals:
            who = _named(rivals)
            if len(rivals) > _MOST_NAMED:
                others = f"{len(rivals):,} of the others"
                who = others if len(rivals) < len(self) - 1 else "any other"
            sentence = f"{format_key(name)} is first, but the data cannot tell it from {who}"
        value, expected = format_number(first.value), format_number(self.expected)
        if math.isnan(self.expected):
            return f"{sentence}."
        if expected == value:
            return f"{sentence}; expect its {key} to stay about {value} on new data."
        return (
            f"{sentence}; without the luck that put it first, expect its {key} to be about "
            f"{expected} on new data, not {value}."
        )

    def _against_margin(self) -> str:
        first, *others = self
        within = [name for name in others if self[name].behind.no_worse]
        what = f"shown to be within the margin of {self.margin:g} of {format_key(first)}"
        if not within:
            return f"No other model is {what}."
        verb = "is" if len(within) == 1 else "are"
        return f"{count_of(len(within), 'model')} {verb} {what}: {_listed(within)}."

    def _table_of_groups(self, keys: GroupKeys) -> Grid:
        lines = [[title_of(keys.names), keys.units, "first", self.metric, "contenders"]]
        for key, own in zip(keys.keys[:_MOST_LINES], self._in_groups):
            name, first = next(iter(own.standings.items()))
            is_open = len(own.contenders) == len(self)
            cells = [format_key(name), format_number(first.value)]
            if math.isnan(first.value):
                cells[0] = ""
            contenders = "all" if is_open else _listed(own.contenders)
            lines.append([format_key(key), f"{own.n_rows:,}", *cells, contenders])
        if (n_hidden := len(keys.keys) - _MOST_LINES) > 0:
            lines.append([f"{n_hidden:,} more", "", "", "", ""])
        return Grid(lines, "<><><")

    def _columns(self) -> TableColumns:
        """A line for each model and metric. Only those of the metric that ranks have ranks."""
        lines: list[dict[str, Hashable]] = []
        scopes = [("group", key) for key in self._keys.keys] if self._keys else []
        for (scope, group), own in [(self._scope, self._pooled), *zip(scopes, self._in_groups)]:
            where: dict[str, Hashable] = {"group": group, "scope": scope, "n_rows": own.n_rows}
            for at, (model, standing) in enumerate(own.standings.items()):
                fields = asdict(standing)
                behind, expected = fields.pop("behind"), None if at else own.expected
                line = {"metric": self.metric, "model": model, **fields, "expected": expected}
                lines.append(line | behind | where)
            for key, scores in own.others.items():
                lines += (
                    {"metric": key, "model": model, "value": scores[model]} | where
                    for model in own.standings
                )
        return {name: [line.get(name) for line in lines] for name in lines[0]}

    def _key_names(self) -> list[str]:
        return key_names([] if self._keys is None else self._keys.names)

    def _to_stored(self) -> dict[str, Any]:
        return {
            "yardstick": self._yardstick._asdict(),
            "ranked": [own._asdict() for own in (self._pooled, *self._in_groups)],
            "keys": self._keys and tuple(self._keys),
            "notes": self._notes,
            "scope": self._scope,
        }

    @classmethod
    def _from_stored(cls, state: dict[str, Any]) -> "Leaderboard":
        pooled, *in_groups = (Ranked(**own) for own in state["ranked"])
        yardstick, keys = Yardstick(**state["yardstick"]), state["keys"]
        keys = keys and GroupKeys(*keys)
        return cls(yardstick, pooled, state["notes"], keys, in_groups, state["scope"])


def format_ranks(standing: Standing) -> str:
    """The range of ranks, as in "1 to 4", or the one rank."""
    best, worst = standing.best_rank, standing.worst_rank
    return str(best) if best == worst else f"{best} to {worst}"


def _listed(names: list[Hashable]) -> str:
    return first_few(map(format_key, names[:_MOST_NAMED]), len(names))


def _named(names: list[Hashable]) -> str:
    *others, last = map(format_key, names)
    return f"{', '.join(others)} or {last}" if others else last
