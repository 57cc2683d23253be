"""Smooth objectives for LightGBM and XGBoost, in their native and scikit-learn interfaces."""

from .._base.public import publish as _publish
from ._smooth import Fair, Logistic, PseudoHuber

__all__ = ["Fair", "Logistic", "PseudoHuber"]

_publish(globals())
