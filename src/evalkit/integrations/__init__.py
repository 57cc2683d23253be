"""evalkit's metrics in the forms that scikit-learn, LightGBM and XGBoost call."""

from . import catboost, lightgbm, sklearn, torch, xgboost

__all__ = ["catboost", "lightgbm", "sklearn", "torch", "xgboost"]
