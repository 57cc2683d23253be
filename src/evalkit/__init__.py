"""Fast, exact model evaluation under scikit-learn's metric names.

Call a metric, such as ``evalkit.f1_score``, or get many at once from ``evalkit.evaluate``.
"""

from typing import TYPE_CHECKING

from . import _public, confusion, multiclass, probabilistic, ranking, regression
from ._registry import Metric, list_metrics, metric
from ._storage.addresses import forward_former_addresses
from ._warnings import AmbiguousInputWarning, UndefinedMetricWarning
from .confusion import (
    accuracy_score,
    balanced_accuracy_score,
    class_likelihood_ratios,
    confusion_matrix,
    f1_score,
    fbeta_score,
    hamming_loss,
    jaccard_score,
    matthews_corrcoef,
    multilabel_confusion_matrix,
    npv_score,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
    specificity_score,
    zero_one_loss,
)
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
    brier_score_loss,
    calibration_curve,
    confusion_matrix_at_thresholds,
    d2_brier_score,
    d2_log_loss_score,
    det_curve,
    expected_calibration_error,
    hinge_loss,
    log_loss,
    metric_at_thresholds,
    precision_recall_curve,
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
    d2_absolute_error_score,
    d2_pinball_score,
    d2_tweedie_score,
    explained_variance_score,
    max_error,
    mean_absolute_error,
    mean_absolute_percentage_error,
    mean_gamma_deviance,
    mean_pinball_loss,
    mean_poisson_deviance,
    mean_squared_error,
    mean_squared_log_error,
    mean_tweedie_deviance,
    median_absolute_error,
    r2_score,
    root_mean_squared_error,
    root_mean_squared_log_error,
)

if TYPE_CHECKING:
    from . import integrations, objectives, plot
    from ._compare import compare
    from ._cross_validation.cross_validate import cross_validate
    from ._cross_validation.validation_result import CrossValidation
    from ._evaluate import evaluate
    from ._from_dict import from_dict
    from ._leakage.check_leakage import check_leakage
    from ._leakage.findings import Finding, Leakage
    from ._results.comparison import Comparison
    from ._results.difference import Difference
    from ._results.estimate import Estimate
    from ._results.report import Report
    from ._streaming.accumulator import Accumulator
    from ._tuning.calibration.calibrate import calibrate
    from ._tuning.calibration.calibrator import Calibrator
    from ._tuning.cuts.cuts_result import TunedCuts
    from ._tuning.cuts.tune_cuts import tune_cuts
    from ._tuning.stacking.stack import stack
    from ._tuning.stacking.stack_result import Stack
    from ._tuning.thresholds.threshold_result import TunedThreshold
    from ._tuning.thresholds.tune_threshold import tune_threshold
    from .confusion._cost import cost
else:
    # Loaded on first use, which keeps the import short for those who only call a metric.
    __getattr__, __dir__ = _public.defer(
        globals(),
        Accumulator="._streaming.accumulator",
        Calibrator="._tuning.calibration.calibrator",
        Comparison="._results.comparison",
        CrossValidation="._cross_validation.validation_result",
        Difference="._results.difference",
        Estimate="._results.estimate",
        Finding="._leakage.findings",
        Leakage="._leakage.findings",
        Report="._results.report",
        Stack="._tuning.stacking.stack_result",
        TunedCuts="._tuning.cuts.cuts_result",
        TunedThreshold="._tuning.thresholds.threshold_result",
        calibrate="._tuning.calibration.calibrate",
        check_leakage="._leakage.check_leakage",
        compare="._compare",
        cost=".confusion._cost",
        cross_validate="._cross_validation.cross_validate",
        evaluate="._evaluate",
        from_dict="._from_dict",
        integrations=".integrations",
        objectives=".objectives",
        plot=".plot",
        stack="._tuning.stacking.stack",
        tune_cuts="._tuning.cuts.tune_cuts",
        tune_threshold="._tuning.thresholds.tune_threshold",
    )
forward_former_addresses()
del TYPE_CHECKING, forward_former_addresses

__version__ = "0.1.0"

__all__ = [
    "Accumulator",
    "AmbiguousInputWarning",
    "Calibrator",
    "Comparison",
    "CrossValidation",
    "Difference",
    "Estimate",
    "Finding",
    "Leakage",
    "Metric",
    "Report",
    "Stack",
    "TunedCuts",
    "TunedThreshold",
    "UndefinedMetricWarning",
    "accuracy_score",
    "auc",
    "average_precision_score",
    "balanced_accuracy_score",
    "brier_score_loss",
    "calibrate",
    "calibration_curve",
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
    "d2_absolute_error_score",
    "d2_brier_score",
    "d2_log_loss_score",
    "d2_pinball_score",
    "d2_tweedie_score",
    "dcg_score",
    "det_curve",
    "evaluate",
    "expected_calibration_error",
    "explained_variance_score",
    "f1_score",
    "fbeta_score",
    "from_dict",
    "from_table",
    "hamming_loss",
    "hinge_loss",
    "hit_rate_at_k",
    "integrations",
    "jaccard_score",
    "label_ranking_average_precision_score",
    "label_ranking_loss",
    "list_metrics",
    "log_loss",
    "macro_f1",
    "map_at_k",
    "matthews_corrcoef",
    "max_error",
    "mean_absolute_error",
    "mean_absolute_percentage_error",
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
    "npv_score",
    "objectives",
    "plot",
    "precision_at_k",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "probabilistic",
    "quadratic_weighted_kappa",
    "r2_score",
    "ranking",
    "recall_at_k",
    "recall_score",
    "regression",
    "roc_auc_score",
    "roc_curve",
    "root_mean_squared_error",
    "root_mean_squared_log_error",
    "specificity_score",
    "stack",
    "top_k_accuracy_score",
    "tune_cuts",
    "tune_threshold",
    "zero_one_loss",
]
