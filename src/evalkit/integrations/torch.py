"""evalkit's accumulators in PyTorch's distributed training."""

from .._base.public import publish as _publish
from ._torch import gather

__all__ = ["gather"]

_publish(globals())
