"""evalkit's metrics for XGBoost."""

from .._base.public import publish as _publish
from ._xgboost import metric

__all__ = ["metric"]

_publish(globals())
