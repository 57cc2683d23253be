"""evalkit's metrics for LightGBM."""

from .._base.public import publish as _publish
from ._lightgbm import metric

__all__ = ["metric"]

_publish(globals())
