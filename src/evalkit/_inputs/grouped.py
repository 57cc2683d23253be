"""What `from_table` returns: dicts by query, which stay in arrays until somebody looks at them."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Self

import numpy as np

from .._base.caching import cached_property
from .._base.typing import Array, Data, Label
from .labels import Coded, decode, starts_run
from .ragged import Ragged, as_items, owners, packed, split_into
from .tied_lists import TiedList


@dataclass(eq=False)
class Grouped(Sequence[Any]):
    """Each query's items end to end: its ranked list, or else its set or its dict of `grades`.

    `items` are integers, or codes of `classes`. `ties` numbers the runs that share their places.
    """

    lengths: Array
    items: Array
    classes: list[Label] | None
    is_ranked: bool
    grades: Array | None = None
    ties: Array | None = None

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, at: Data) -> Data:
        return self._rows[at]

    def flat(self, depth: int | None, packs: bool) -> tuple[Ragged, Array | None]:
        """What `flatten` makes of the rows, and their ties, none of which is cut."""
        lengths, items, ties = self.lengths, self.items, self.ties
        if depth is not None and len(long := np.flatnonzero(lengths > depth)):
            starts, lengths = lengths.cumsum() - lengths, np.minimum(lengths, depth)
            if ties is not None:
                ends = ties.searchsorted(ties[starts[long] + depth - 1], "right")
                lengths[long] = ends - starts[long]
            kept = (starts + lengths - lengths.cumsum()).repeat(lengths)
            kept += np.arange(len(kept))
            items, ties = items.take(kept), None if ties is None else ties.take(kept)
        if self.classes is not None:
            labels = as_items(self.classes)
            items = (packed(labels) if packs else labels).take(items)
        return Ragged(lengths, items), ties

    def collections(self) -> list[Any]:
        """A new list, set or dict for each query."""
        labels = self.items if self.classes is None else decode(Coded(self.classes, self.items))
        lists = split_into(self.lengths, labels)
        if self.grades is not None:
            return list(map(dict, map(zip, lists, split_into(self.lengths, self.grades))))
        if self.ties is None:
            return lists if self.is_ranked else list(map(set, lists))
        is_start = starts_run(self.ties)
        is_tied = ~(is_start & np.append(is_start[1:], True))
        n_tied = np.bincount(owners(self.lengths)[is_tied], minlength=len(self))
        pairs = map(zip, *(split_into(n_tied, own[is_tied]) for own in (labels, self.ties)))
        return [TiedList(row, own) if own else row for row, own in zip(lists, map(dict, pairs))]

    @cached_property
    def _rows(self) -> list[Any]:
        return self.collections()


class _Unmade:
    """Only compiled code that goes around a dict's methods meets this, and fails on it."""

    def __repr__(self) -> str:
        return "<not made yet: pass dict(...) of what from_table returned>"

    def _refuse(self, *others: object) -> NoReturn:
        raise TypeError(f"This value is {self!r}.")

    __eq__ = __dir__ = _refuse  # pandas writes an unknown object as JSON of its attributes


class ByQuery(dict[Label, Any]):
    """A dict that has its keys, and makes all its values when one is first read or changed.

    Until then the metrics read `grouped`. Its copies and pickles are plain dicts.
    """

    grouped: Grouped | None = None

    @classmethod
    def pair(cls, queries: list[Label], actual: Grouped, predicted: Grouped) -> tuple[Self, Self]:
        """Two dicts with the same keys, one for each of the rows."""
        unmade = dict.fromkeys(queries, _Unmade())
        first, second = cls(unmade), cls(unmade)
        first.grouped, second.grouped = actual, predicted
        return first, second

    def _make_values(self) -> None:
        if (grouped := self.grouped) is not None:
            rows = grouped.collections()
            if self.grouped is not None:  # or another thread was quicker, and may have edited them
                dict.update(self, zip(list(self), rows))
                self.grouped = None

    def __iter__(self) -> Iterator[Label]:
        # With dict's own, dict(x), {**x} and the like would copy the values without asking.
        return super().__iter__()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (), None, None, iter(self.items())


def _with_values(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(self: ByQuery, /, *arguments: Any, **keywords: Any) -> Any:
        for own in (self, *arguments):
            if isinstance(own, ByQuery):
                own._make_values()
        return method(self, *arguments, **keywords)

    return call


_READING = "__getitem__ __eq__ __ne__ __or__ __ror__ __repr__ copy get items values"
_CHANGING = "__setitem__ __delitem__ __ior__ clear pop popitem setdefault update"
for _name in f"{_READING} {_CHANGING}".split():
    setattr(ByQuery, _name, _with_values(getattr(dict, _name)))
