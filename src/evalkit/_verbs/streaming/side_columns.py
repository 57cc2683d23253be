"""The groups, clusters, queries and weights beside the data, in which all batches must agree."""

from typing import NamedTuple

from ..._base.typing import Label
from ..._inputs.errors import listing
from ..._inputs.labels import check_comparable
from ..._inputs.pairing import is_reordering


class SideColumns(NamedTuple):
    """What the batches have beside their data.

    `by`, `query` and `ids` name their columns. The examples show the type of the keys and labels.
    """

    by: list[str] | None = None
    has_clusters: bool = False
    has_weighted_intervals: bool = False
    example_group: Label | None = None
    example_cluster: Label | None = None
    example_listed_label: Label | None = None
    query: list[str] | None = None
    example_query: Label | None = None
    cluster_columns: list[str] | None = None  # unknown in an older checkpoint
    ids: list[str] | None = None
    example_id: Label | None = None

    def merge(self, other: "SideColumns") -> "SideColumns":
        """Those of both, or an error if they cannot be of one data set. `other` is the later."""
        if self == other:
            return self
        _check_same_columns("by", self.by or [], other.by or [])
        _check_same_columns("query", self.query or [], other.query or [])
        _check_same_columns("ids", self.ids or [], other.ids or [])
        if self.has_clusters != other.has_clusters:
            raise ValueError(
                "Some batches have clusters and some have none; pass them with every batch."
            )
        if self.cluster_columns and other.cluster_columns:
            _check_same_columns("clusters", self.cluster_columns, other.cluster_columns)
        if self.has_weighted_intervals != other.has_weighted_intervals:
            raise ValueError("With ci, pass sample_weight with every batch or with none.")
        _check_alike("by", self.example_group, other.example_group)
        _check_alike("query", self.example_query, other.example_query)
        _check_alike("ids", self.example_id, other.example_id)
        _check_alike("clusters", self.example_cluster, other.example_cluster)
        _check_alike("y_true", self.example_listed_label, other.example_listed_label)
        if self.example_listed_label is None:
            return self._replace(example_listed_label=other.example_listed_label)
        return self


def _check_same_columns(name: str, earlier: list[str], later: list[str]) -> None:
    if len(earlier) != len(later) or is_reordering(earlier, later):
        raise ValueError(
            f"{name} has the columns {listing(later) or None}, but in the batches before it had "
            f"{listing(earlier) or None}; pass the same with each."
        )


def _check_alike(name: str, earlier: Label | None, later: Label | None) -> None:
    if isinstance(earlier, tuple) and isinstance(later, tuple):
        for pair in zip(earlier, later):
            _check_alike(name, *pair)
    elif earlier is not None and later is not None:
        check_comparable([later], [earlier], (name, "an earlier batch"))
