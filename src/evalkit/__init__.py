"""Fast, exact model evaluation under scikit-learn's metric names.

Call a metric, such as ``evalkit.f1_score``, or get many at once from ``evalkit.evaluate``.
"""

from typing import TYPE_CHECKING

from . import confusion, detection, multiclass, probabilistic, ranking, regression
from ._base import public as _public
from ._base.messages import AmbiguousInputError
from ._base.warnings import AmbiguousInputWarning, UndefinedMetricWarning
from ._registry import Metric, list_metrics, metric
from ._stored.addresses import forward_former_addresses
from .confusion import (
    accuracy_score,
    balanced_accuracy_score,
    class_likelihood_ratios,
    confusion_matrix,
    f1_score,
    false_positive_rate,
    fbeta_score,
    hamming_loss,
    jaccard_score,
    matthews_corrcoef,
    multilabel_confusion_matrix,
    npv_score,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
    selection_rate,
    specificity_score,
    zero_one_loss,
)
from .detection._overlap import dice_score, iou_score
from .multiclass import (
    classification_report,
    cohen_kappa_score,
    macro_f1,
    mean_f1,
    micro_f1,
    quadratic_weighted_kappa,
    top_k_accuracy_score,
)
from .probabilistic import (
    auc,
    average_precision_score,
    binary_cross_entropy,
    brier_score_loss,
    calibration_curve,
    calibration_slope,
    confusion_matrix_at_thresholds,
    d2_brier_score,
    d2_log_loss_score,
    det_curve,
    expected_calibration_error,
    hinge_loss,
    ks_statistic,
    lift_at_top,
    log_loss,
    metric_at_thresholds,
    net_benefit,
    normalized_gini,
    precision_at_top,
    precision_recall_curve,
    recall_at_specificity,
    recall_at_top,
    roc_auc_score,
    roc_curve,
)
from .ranking import (
    coverage_error,
    dcg_score,
    from_table,
    hit_rate_at_k,
    label_ranking_average_precision_score,
    label_ranking_loss,
    map_at_k,
    mrr_at_k,
    ndcg_at_k,
    ndcg_score,
    precision_at_k,
    recall_at_k,
)
from .regression import (
    crps,
    d2_absolute_error_score,
    d2_pinball_score,
    d2_tweedie_score,
    explained_variance_score,
    huber_loss,
    interval_coverage,
    interval_score,
    max_error,
    mean_absolute_error,
    mean_absolute_percentage_error,
    mean_absolute_scaled_error,
    mean_error,
    mean_gamma_deviance,
    mean_pinball_loss,
    mean_poisson_deviance,
    mean_squared_error,
    mean_squared_log_error,
    mean_tweedie_deviance,
    median_absolute_error,
    pearson_correlation,
    r2_score,
    root_mean_squared_error,
    root_mean_squared_log_error,
    root_mean_squared_percentage_error,
    root_mean_squared_scaled_error,
    spearman_correlation,
    symmetric_mean_absolute_percentage_error,
    weighted_absolute_percentage_error,
)

if TYPE_CHECKING:
    from . import integrations, objectives, plot
    from ._registry.metrics import row_metric
    from ._results.comparison import Comparison
    from ._results.difference import Difference
    from ._results.estimate import Estimate
    from ._results.gaps import Gap, Gaps
    from ._results.report import Report
    from ._stored.from_dict import from_dict
    from ._verbs.compare import compare
    from ._verbs.cross_validation.cross_validate import cross_validate
    from ._verbs.cross_validation.validation_result import CrossValidation
    from ._verbs.evaluate import evaluate
    from ._verbs.leakage.check_leakage import check_leakage
    from ._verbs.leakage.findings import Finding, Leakage
    from ._verbs.slices.find_slices import find_slices
    from ._verbs.slices.slices_result import Slice, Slices
    from ._verbs.streaming.accumulator import Accumulator
    from ._verbs.tuning.blend import blend
    from ._verbs.tuning.blend_result import Blend
    from ._verbs.tuning.calibrate import calibrate
    from ._verbs.tuning.calibrator import Calibrator
    from ._verbs.tuning.cuts_result import TunedCuts
    from ._verbs.tuning.stack import stack
    from ._verbs.tuning.stack_result import Stack
    from ._verbs.tuning.thresholds.threshold_result import TunedThreshold
    from ._verbs.tuning.thresholds.tune_threshold import tune_threshold
    from ._verbs.tuning.tune_cuts import tune_cuts
    from .confusion._cost import cost
    from .plot._report.write_report import write_report
else:
    # Loaded on first use, which keeps the import short for those who only call a metric.
    __getattr__, __dir__ = _public.defer(
        globals(),
        Accumulator="._verbs.streaming.accumulator",
        Blend="._verbs.tuning.blend_result",
        Calibrator="._verbs.tuning.calibrator",
        Comparison="._results.comparison",
        CrossValidation="._verbs.cross_validation.validation_result",
        Difference="._results.difference",
        Estimate="._results.estimate",
        Finding="._verbs.leakage.findings",
        Gap="._results.gaps",
        Gaps="._results.gaps",
        Leakage="._verbs.leakage.findings",
        Report="._results.report",
        Slice="._verbs.slices.slices_result",
        Slices="._verbs.slices.slices_result",
        Stack="._verbs.tuning.stack_result",
        TunedCuts="._verbs.tuning.cuts_result",
        TunedThreshold="._verbs.tuning.thresholds.threshold_result",
        blend="._verbs.tuning.blend",
        calibrate="._verbs.tuning.calibrate",
        check_leakage="._verbs.leakage.check_leakage",
        compare="._verbs.compare",
        cost=".confusion._cost",
        cross_validate="._verbs.cross_validation.cross_validate",
        evaluate="._verbs.evaluate",
        find_slices="._verbs.slices.find_slices",
        from_dict="._stored.from_dict",
        integrations=".integrations",
        objectives=".objectives",
        plot=".plot",
        row_metric="._registry.metrics",
        stack="._verbs.tuning.stack",
        tune_cuts="._verbs.tuning.tune_cuts",
        tune_threshold="._verbs.tuning.thresholds.tune_threshold",
        write_report=".plot._report.write_report",
    )
forward_former_addresses()
del TYPE_CHECKING, forward_former_addresses

__version__ = "0.3.0"

__all__ = [
    "Accumulator",
    "AmbiguousInputError",
    "AmbiguousInputWarning",
    "Blend",
    "Calibrator",
    "Comparison",
    "CrossValidation",
    "Difference",
    "Estimate",
    "Finding",
    "Gap",
    "Gaps",
    "Leakage",
    "Metric",
    "Report",
    "Slice",
    "Slices",
    "Stack",
    "TunedCuts",
    "TunedThreshold",
    "UndefinedMetricWarning",
    "accuracy_score",
    "auc",
    "average_precision_score",
    "balanced_accuracy_score",
    "binary_cross_entropy",
    "blend",
    "brier_score_loss",
    "calibrate",
    "calibration_curve",
    "calibration_slope",
    "check_leakage",
    "class_likelihood_ratios",
    "classification_report",
    "cohen_kappa_score",
    "compare",
    "confusion",
    "confusion_matrix",
    "confusion_matrix_at_thresholds",
    "cost",
    "coverage_error",
    "cross_validate",
    "crps",
    "d2_absolute_error_score",
    "d2_brier_score",
    "d2_log_loss_score",
    "d2_pinball_score",
    "d2_tweedie_score",
    "dcg_score",
    "det_curve",
    "detection",
    "dice_score",
    "evaluate",
    "expected_calibration_error",
    "explained_variance_score",
    "f1_score",
    "false_positive_rate",
    "fbeta_score",
    "find_slices",
    "from_dict",
    "from_table",
    "hamming_loss",
    "hinge_loss",
    "hit_rate_at_k",
    "huber_loss",
    "integrations",
    "interval_coverage",
    "interval_score",
    "iou_score",
    "jaccard_score",
    "ks_statistic",
    "label_ranking_average_precision_score",
    "label_ranking_loss",
    "lift_at_top",
    "list_metrics",
    "log_loss",
    "macro_f1",
    "map_at_k",
    "matthews_corrcoef",
    "max_error",
    "mean_absolute_error",
    "mean_absolute_percentage_error",
    "mean_absolute_scaled_error",
    "mean_error",
    "mean_f1",
    "mean_gamma_deviance",
    "mean_pinball_loss",
    "mean_poisson_deviance",
    "mean_squared_error",
    "mean_squared_log_error",
    "mean_tweedie_deviance",
    "median_absolute_error",
    "metric",
    "metric_at_thresholds",
    "micro_f1",
    "mrr_at_k",
    "multiclass",
    "multilabel_confusion_matrix",
    "ndcg_at_k",
    "ndcg_score",
    "net_benefit",
    "normalized_gini",
    "npv_score",
    "objectives",
    "pearson_correlation",
    "plot",
    "precision_at_k",
    "precision_at_top",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "probabilistic",
    "quadratic_weighted_kappa",
    "r2_score",
    "ranking",
    "recall_at_k",
    "recall_at_specificity",
    "recall_at_top",
    "recall_score",
    "regression",
    "roc_auc_score",
    "roc_curve",
    "root_mean_squared_error",
    "root_mean_squared_log_error",
    "root_mean_squared_percentage_error",
    "root_mean_squared_scaled_error",
    "row_metric",
    "selection_rate",
    "spearman_correlation",
    "specificity_score",
    "stack",
    "symmetric_mean_absolute_percentage_error",
    "top_k_accuracy_score",
    "tune_cuts",
    "tune_threshold",
    "weighted_absolute_percentage_error",
    "write_report",
    "zero_one_loss",
]
