"""evalkit's metrics for Hugging Face's Trainer."""

from .._base.public import publish as _publish
from ._trainer import compute_metrics

__all__ = ["compute_metrics"]

_publish(globals())
