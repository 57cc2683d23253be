"""Metrics and curves of predicted scores and probabilities."""

from .._public import publish as _publish
from ._areas import average_precision_score, roc_auc_score
from ._at_thresholds import metric_at_thresholds
from ._calibration import calibration_curve, expected_calibration_error
from ._curves import (
    auc,
    confusion_matrix_at_thresholds,
    det_curve,
    precision_recall_curve,
    roc_curve,
)
from ._hinge import hinge_loss
from ._losses import brier_score_loss, d2_brier_score, d2_log_loss_score, log_loss

__all__ = [
    "auc",
    "average_precision_score",
    "brier_score_loss",
    "calibration_curve",
    "confusion_matrix_at_thresholds",
    "d2_brier_score",
    "d2_log_loss_score",
    "det_curve",
    "expected_calibration_error",
    "hinge_loss",
    "log_loss",
    "metric_at_thresholds",
    "precision_recall_curve",
    "roc_auc_score",
    "roc_curve",
]

_publish(globals())
