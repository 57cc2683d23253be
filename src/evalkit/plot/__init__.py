"""Plots of predictions and results. They need the extra `plot`, which brings matplotlib."""

from .._base.public import publish as _publish
from ._calibration import calibration
from ._confusion import confusion
from ._curves import gains, precision_recall, roc
from ._intervals import intervals
from ._leaderboard import leaderboard
from ._residuals import residuals
from ._shift import shift
from ._slices import slices
from ._thresholds import decision_curve, thresholds

__all__ = [
    "calibration",
    "confusion",
    "decision_curve",
    "gains",
    "intervals",
    "leaderboard",
    "precision_recall",
    "residuals",
    "roc",
    "shift",
    "slices",
    "thresholds",
]

_publish(globals())
