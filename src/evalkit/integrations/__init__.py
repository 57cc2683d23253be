"""evalkit's metrics in the forms that scikit-learn, LightGBM and XGBoost call."""

from . import lightgbm, sklearn, torch, xgboost

__all__ = ["lightgbm", "sklearn", "torch", "xgboost"]
