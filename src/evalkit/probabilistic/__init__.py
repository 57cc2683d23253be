"""Metrics and curves of predicted scores and probabilities."""

from .._base.public import publish as _publish
from ._areas import average_precision_score, roc_auc_score
from ._at_thresholds import metric_at_thresholds
from ._benefit import net_benefit
from ._calibration import calibration_curve, expected_calibration_error
from ._curves import (
    auc,
    confusion_matrix_at_thresholds,
    det_curve,
    precision_recall_curve,
    roc_curve,
)
from ._events import calibration_intercept, oe_ratio
from ._gini import normalized_gini
from ._hinge import hinge_loss
from ._losses import binary_cross_entropy, brier_score_loss, log_loss
from ._operating_points import (
    ks_statistic,
    lift_at_top,
    precision_at_top,
    recall_at_specificity,
    recall_at_top,
)
from ._perplexity import perplexity
from ._skill import d2_brier_score, d2_log_loss_score
from ._slope import calibration_slope

__all__ = [
    "auc",
    "average_precision_score",
    "binary_cross_entropy",
    "brier_score_loss",
    "calibration_curve",
    "calibration_intercept",
    "calibration_slope",
    "confusion_matrix_at_thresholds",
    "d2_brier_score",
    "d2_log_loss_score",
    "det_curve",
    "expected_calibration_error",
    "hinge_loss",
    "ks_statistic",
    "lift_at_top",
    "log_loss",
    "metric_at_thresholds",
    "net_benefit",
    "normalized_gini",
    "oe_ratio",
    "perplexity",
    "precision_at_top",
    "precision_recall_curve",
    "recall_at_specificity",
    "recall_at_top",
    "roc_auc_score",
    "roc_curve",
]

_publish(globals())
