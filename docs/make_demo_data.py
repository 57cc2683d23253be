"""Remake the out-of-fold predictions behind `evalkit demo`. Needs scikit-learn.

The data is Breast Cancer Wisconsin (Diagnostic), by William H. Wolberg, W. Nick Street and
Olvi L. Mangasarian, from the UCI Machine Learning Repository, as scikit-learn bundles it.
"""

import csv
from pathlib import Path

from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

TARGET = Path(__file__).parent.parent / "src" / "evalkit" / "_cli" / "data" / "breast_cancer.csv"
MODELS = {
    "logistic_regression": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "random_forest": RandomForestClassifier(n_estimators=500, random_state=0),
}


def main():
    """Write each patient's diagnosis and each model's probability that it is malignant."""
    data = load_breast_cancer()
    diagnosis = data.target_names[data.target]
    is_malignant = diagnosis == "malignant"
    folds = StratifiedKFold(n_splits=5, shuffle=True, random_state=0)
    risks = [
        cross_val_predict(model, data.data, is_malignant, cv=folds, method="predict_proba")[:, 1]
        for model in MODELS.values()
    ]
    with TARGET.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["diagnosis", *MODELS])
        writer.writerows(
            [label, *(f"{p:.10g}" for p in row)] for label, *row in zip(diagnosis, *risks)
        )


if __name__ == "__main__":
    main()
