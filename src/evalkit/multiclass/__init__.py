"""Metrics for many classes, ordered ratings and several labels per record."""

from .._base.public import publish as _publish
from ._f1_averages import macro_f1, mean_f1, micro_f1
from ._kappa import cohen_kappa_score, quadratic_weighted_kappa
from ._report import classification_report
from ._top_k import top_k_accuracy_score

__all__ = [
    "classification_report",
    "cohen_kappa_score",
    "macro_f1",
    "mean_f1",
    "micro_f1",
    "quadratic_weighted_kappa",
    "top_k_accuracy_score",
]

_publish(globals())
