"""evalkit's metrics for scikit-learn."""

from .._base.public import publish as _publish
from ._sklearn import scorer

__all__ = ["scorer"]

_publish(globals())
