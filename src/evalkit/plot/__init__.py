"""Plots of predictions and results. They need the extra `plot`, which brings matplotlib."""

from .._public import publish as _publish
from ._calibration import calibration
from ._confusion import confusion
from ._curves import precision_recall, roc
from ._intervals import intervals
from ._residuals import residuals
from ._thresholds import thresholds

__all__ = [
    "calibration",
    "confusion",
    "intervals",
    "precision_recall",
    "residuals",
    "roc",
    "thresholds",
]

_publish(globals())
