"""Metrics of ranked lists: recommendations, search results and ranked labels."""

from .._base.public import publish as _publish
from ._at_k import hit_rate_at_k, map_at_k, mrr_at_k, ndcg_at_k, precision_at_k, recall_at_k
from ._discounted import dcg_score, ndcg_score
from ._label_ranking import (
    coverage_error,
    label_ranking_average_precision_score,
    label_ranking_loss,
)
from ._long_tables import from_table

__all__ = [
    "coverage_error",
    "dcg_score",
    "from_table",
    "hit_rate_at_k",
    "label_ranking_average_precision_score",
    "label_ranking_loss",
    "map_at_k",
    "mrr_at_k",
    "ndcg_at_k",
    "ndcg_score",
    "precision_at_k",
    "recall_at_k",
]

_publish(globals())
