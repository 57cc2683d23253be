"""An immutable pile of summaries, which are merged whenever it has grown enough."""

from collections.abc import Callable, Iterable, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

# In rows: what an item costs beyond its size, and how much may pile up in any case.
_COST_OF_ITEM, _LEAST_PILE = 64, 4096
# Merging each time that a pile has grown this many times over costs O(n log n) in all.
_GROWTH = 4


class HasSize(Protocol):
    """A summary that tells roughly how many rows or numbers it holds."""

    @property
    def size(self) -> int: ...


Item = TypeVar("Item", bound=HasSize)
Merge = Callable[[Sequence[Item]], Item]


class Pile(NamedTuple, Generic[Item]):
    """The item on top and the pile below it, so that adding one copies nothing."""

    top: Item | None = None
    below: "Pile[Item] | None" = None
    size: int = 0
    merged_size: int = 0  # after the last merge

    def items(self) -> list[Item]:
        """All of them, the earliest first."""
        found: list[Item] = []
        pile: Pile[Item] | None = self
        while pile is not None and pile.top is not None:
            found.append(pile.top)
            pile = pile.below
        return found[::-1]

    def plus(
        self, items: Iterable[Item], merge: Merge[Item] | None, patience: int = 1
    ) -> "Pile[Item]":
        """With more items. `patience` multiplies what may pile up before the first merge."""
        pile = self
        for item in items:
            pile = Pile(item, pile, pile.size + item.size + _COST_OF_ITEM, pile.merged_size)
        if merge is not None and pile.size > _GROWTH * pile.merged_size + patience * _LEAST_PILE:
            return pile_of(pile.merged(merge))
        return pile

    def merged(self, merge: Merge[Item]) -> Item | None:
        """The one item that stands for all, or None for an empty pile."""
        return self.top if self.below is None else merge(self.items())


def pile_of(merged: Item | None) -> Pile[Item]:
    """The pile of just one item that needs no more merging, or of none."""
    return Pile() if merged is None else Pile(merged, None, merged.size, merged.size)
