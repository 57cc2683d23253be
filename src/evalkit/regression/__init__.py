"""Metrics of predicted numbers."""

from .._base.public import publish as _publish
from ._absolute import (
    huber_loss,
    max_error,
    mean_absolute_error,
    mean_error,
    mean_pinball_loss,
    median_absolute_error,
)
from ._correlation import pearson_correlation, spearman_correlation
from ._deviance import mean_gamma_deviance, mean_poisson_deviance, mean_tweedie_deviance
from ._explained import (
    d2_absolute_error_score,
    d2_pinball_score,
    d2_tweedie_score,
    explained_variance_score,
    r2_score,
)
from ._quantiles import crps, interval_coverage, interval_score
from ._relative import (
    mean_absolute_percentage_error,
    root_mean_squared_percentage_error,
    symmetric_mean_absolute_percentage_error,
    weighted_absolute_percentage_error,
)
from ._scaled import mean_absolute_scaled_error, root_mean_squared_scaled_error
from ._squared import (
    mean_squared_error,
    mean_squared_log_error,
    root_mean_squared_error,
    root_mean_squared_log_error,
)

__all__ = [
    "crps",
    "d2_absolute_error_score",
    "d2_pinball_score",
    "d2_tweedie_score",
    "explained_variance_score",
    "huber_loss",
    "interval_coverage",
    "interval_score",
    "max_error",
    "mean_absolute_error",
    "mean_absolute_percentage_error",
    "mean_absolute_scaled_error",
    "mean_error",
    "mean_gamma_deviance",
    "mean_pinball_loss",
    "mean_poisson_deviance",
    "mean_squared_error",
    "mean_squared_log_error",
    "mean_tweedie_deviance",
    "median_absolute_error",
    "pearson_correlation",
    "r2_score",
    "root_mean_squared_error",
    "root_mean_squared_log_error",
    "root_mean_squared_percentage_error",
    "root_mean_squared_scaled_error",
    "spearman_correlation",
    "symmetric_mean_absolute_percentage_error",
    "weighted_absolute_percentage_error",
]

_publish(globals())
