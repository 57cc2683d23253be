"""What a training script pickles opens in every later release."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import evalkit as ek

STORED = Path(__file__).parent / "training"


def storable():
    x = np.arange(6.0)
    scorer = ek.integrations.sklearn.scorer("mae")
    return {
        "validated": ek.cross_validate(lambda _, y, X: X + 0.5, x, x, "mae", folds=x // 2),
        "leakage": ek.check_leakage({"g": [1, 2], "x": [0, 1]}, {"g": [2], "x": [5]}, group="g"),
        "lightgbm": ek.integrations.lightgbm.metric("f1", api="sklearn", threshold="best"),
        "xgboost": ek.integrations.xgboost.metric("f1", api="sklearn", link="sigmoid"),
        "score": scorer._score_func,  # the scorer around it is scikit-learn's to keep readable
        "objectives": [
            ek.objectives.Fair(2),
            ek.objectives.PseudoHuber(),
            ek.objectives.Logistic(),
        ],
    }


@pytest.mark.parametrize("source", ["now", "format-1.pickle", "format-2.pickle"])
def test_it_opens_whole(source):
    stored = pickle.loads(
        pickle.dumps(storable()) if source == "now" else (STORED / source).read_bytes()
    )
    validated, (finding,) = stored["validated"], stored["leakage"].findings
    assert (validated.pooled["mae"], validated.folds[2]["mae"], validated.std["mae"]) == (
        0.5,
        0.5,
        0,
    )
    assert validated.oof.tolist() == validated.oof_pred.tolist() == [0.5, 1.5, 2.5, 3.5, 4.5, 5.5]
    assert validated.fold_ids.tolist() == [0, 0, 1, 1, 2, 2]
    assert (finding.kind, finding.column, finding.rows.tolist()) == ("shared_groups", "g", [0])
    assert "2 training and 1 test rows" in str(stored["leakage"])
    assert stored["lightgbm"]([0, 1], [0.1, 0.2]) == ("best_f1", 1, True)
    assert (stored["xgboost"].__name__, stored["xgboost"]([0, 1], [-2.5, 0.2])) == ("neg_f1", -1)
    assert stored["score"]([1, 3], [2, 2]) == 1
    assert repr(stored["objectives"]) == "[Fair(c=2.0), PseudoHuber(), Logistic()]"


@pytest.mark.parametrize("path", sorted(STORED.glob("scorers-*")), ids=lambda p: p.name)
@pytest.mark.newest_oracle
def test_a_whole_scorer_opens(path):
    X, y = np.arange(8.0)[:, None], np.array([0, 0, 1, 0, 1, 0, 1, 1])
    model = LogisticRegression().fit(X, y)
    scorers = pickle.loads(path.read_bytes())
    assert scorers["auc"](model, X, y) == 13 / 16
    assert scorers["recall of 0"](model, X, y, sample_weight=np.arange(8)) == 4 / 9
    assert scorers["log_loss"](model, X, y) == pytest.approx(-log_loss(y, model.predict_proba(X)))
