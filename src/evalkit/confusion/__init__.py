"""Metrics of predicted labels that come from the confusion matrix."""

from .._base.public import publish as _publish
from . import _cost  # noqa: F401  (registers the metric behind `evalkit.cost`)
from ._accuracy import (
    accuracy_score,
    balanced_accuracy_score,
    hamming_loss,
    matthews_corrcoef,
    zero_one_loss,
)
from ._f_scores import f1_score, fbeta_score, precision_recall_fscore_support
from ._likelihood_ratios import class_likelihood_ratios
from ._matrices import confusion_matrix, multilabel_confusion_matrix
from ._rates import (
    false_positive_rate,
    jaccard_score,
    npv_score,
    precision_score,
    recall_score,
    selection_rate,
    specificity_score,
)

__all__ = [
    "accuracy_score",
    "balanced_accuracy_score",
    "class_likelihood_ratios",
    "confusion_matrix",
    "f1_score",
    "false_positive_rate",
    "fbeta_score",
    "hamming_loss",
    "jaccard_score",
    "matthews_corrcoef",
    "multilabel_confusion_matrix",
    "npv_score",
    "precision_recall_fscore_support",
    "precision_score",
    "recall_score",
    "selection_rate",
    "specificity_score",
    "zero_one_loss",
]

_publish(globals())
