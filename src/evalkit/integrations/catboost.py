"""evalkit's metrics for CatBoost."""

from .._base.public import publish as _publish
from ._catboost import metric

__all__ = ["metric"]

_publish(globals())
