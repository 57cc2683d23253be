"""Ranked lists that remember which of their items are tied."""

from collections.abc import Iterable
from typing import SupportsIndex, overload

from .._base.pickling import Pickled
from .._base.typing import Label


class TiedList(list[Label], Pickled):
    """Items with the best first. Neighbours with one entry in `ties` share their places.

    The ties go by item, not by position, so they hold when the list is cut or edited. Old pickles
    name this class.
    """

    _kind = "tied list"
    __slots__ = ("ties",)

    def __init__(self, items: Iterable[Label], ties: dict[Label, int]) -> None:
        super().__init__(items)
        self.ties = ties

    @overload
    def __getitem__(self, at: SupportsIndex, /) -> Label: ...
    @overload
    def __getitem__(self, at: slice, /) -> "TiedList": ...
    def __getitem__(self, at: SupportsIndex | slice, /) -> "Label | TiedList":
        if isinstance(at, slice):
            return TiedList(super().__getitem__(at), self.ties)
        return super().__getitem__(at)

    def copy(self) -> "TiedList":
        return self[:]

    def _to_stored(self) -> tuple[list[Label], dict[Label, int]]:
        return list(self), self.ties

    @classmethod
    def _from_stored(cls, state: tuple[list[Label], dict[Label, int]]) -> "TiedList":
        return cls(*state)

    def tie_sizes(self, depth: int) -> list[int]:
        """The size of each tie that starts within `depth`. A repeated item stands alone."""
        sizes, seen, last, tie_of = list[int](), set[Label](), None, self.ties.get
        for place, item in enumerate(self):
            tie = None if item in seen else tie_of(item)
            if tie is not None and tie == last:
                sizes[-1] += 1
            elif place < depth:
                sizes.append(1)
            else:
                break
            seen.add(item)
            last = tie
        return sizes
