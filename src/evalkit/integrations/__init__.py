"""evalkit's metrics in the forms that training libraries call."""

from . import catboost, lightgbm, sklearn, torch, transformers, xgboost

__all__ = ["catboost", "lightgbm", "sklearn", "torch", "transformers", "xgboost"]
