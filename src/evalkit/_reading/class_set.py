"""The classes seen so far, as an immutable set that grows at the cost of what is added."""

from collections.abc import Iterator

from .._base.typing import Label
from .._inputs.labels import check_comparable


class ClassSet:
    """Disjoint layers, each over twice the size of the next, so that there are only log n."""

    __slots__ = ("_built_layers", "_size", "_sorted", "highest", "lowest")

    def __init__(self, ascending: list[Label]) -> None:
        """The set of some distinct labels, of which there is at least one."""
        self._sorted: list[Label] | None = ascending
        self._built_layers: tuple[frozenset[Label], ...] | None = None
        self._size, self.lowest, self.highest = len(ascending), ascending[0], ascending[-1]

    @property
    def _layers(self) -> tuple[frozenset[Label], ...]:
        if self._built_layers is None:
            self._built_layers = (frozenset(self.sorted()),)
        return self._built_layers

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ClassSet) or self._size != other._size:
            return False
        return self is other or self.sorted() == other.sorted()

    def __len__(self) -> int:
        return self._size

    def __contains__(self, label: object) -> bool:
        return any(label in layer for layer in self._layers)

    def __iter__(self) -> Iterator[Label]:
        return iter(self.sorted())

    def sorted(self) -> list[Label]:
        if self._sorted is None:
            self._sorted = sorted(label for layer in self._layers for label in layer)
        return self._sorted

    def lacking(self, other: "ClassSet") -> frozenset[Label]:
        """The classes of `other` that this set lacks."""
        first, *rest = other._layers
        added = first.union(*rest) if rest else first
        for layer in self._layers:
            added -= layer
        return added

    def union(self, other: "ClassSet", name: str) -> "ClassSet":
        """Both sets' classes. If `other` brings none, this very object."""
        if not (added := self.lacking(other)):
            return self
        check_comparable([other.lowest], [self.lowest], (name, "an earlier batch"))
        layers = list(self._layers)
        while layers and len(layers[-1]) <= 2 * len(added):
            added |= layers.pop()
        united = ClassSet([min(self.lowest, other.lowest), max(self.highest, other.highest)])
        united._sorted, united._built_layers = None, (*layers, added)
        united._size = sum(map(len, united._layers))
        return united
