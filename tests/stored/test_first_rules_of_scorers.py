"""What release 0.1 stored gives the values that it gave. That release made these samples."""

import math
import pickle
from pathlib import Path

import lightgbm
import numpy as np
import pytest

import evalkit as ek

STORED = Path(__file__).parent / "training" / "first-rules.pickle"

pytestmark = pytest.mark.filterwarnings("ignore::evalkit.UndefinedMetricWarning")


@pytest.fixture(params=["as stored", "stored again"])
def stored(request):
    opened = pickle.loads(STORED.read_bytes())
    return opened if request.param == "as stored" else pickle.loads(pickle.dumps(opened))


def test_scorers(stored):
    scorers = stored["scorers"]
    assert scorers["precision"]([0, 1], [0, 0]) == 0
    assert math.isnan(scorers["auc"]([1, 1], [0.2, 0.3]))
    assert scorers["mape"]([0, 1], [1, 1]) == 2**51
    assert scorers["kappa"]([1, 2, 5, 5], [1, 5, 2, 5]) == pytest.approx(7 / 11)
    with pytest.warns(ek.AmbiguousInputWarning, match="-100"):
        assert scorers["accuracy"]([0, 1, -100, 1], [0, 1, 0, 1]) == 0.75


def test_boosters_metrics(stored):
    with pytest.warns(ek.AmbiguousInputWarning, match="margins"):
        assert stored["lightgbm"]([0, 1, 2], [[3, 0, 0], [4, 9, 0], [0, 0, 1]])[1] == 5 / 6
    with pytest.warns(UserWarning, match="six decimals"):
        assert stored["xgboost"]([0, 0.002], [0.001, 0.002]) == 5e-7


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_lightgbms_pos_label_stays_a_position(stored):
    X, y = np.zeros((9, 1)), np.array([3] * 6 + [7] * 3)
    model = lightgbm.LGBMClassifier(n_estimators=1, metric="None", verbose=-1, n_jobs=1)
    model.fit(X, y, eval_set=[(X, y.copy())], eval_metric=stored["lightgbm of a position"])
    assert model.evals_result_["valid_0"]["own"] == [1]


def test_a_run_knows_that_it_was_weighted(stored):
    run = stored["weighted run"]
    with pytest.raises(ValueError, match="run was weighted"):
        ek.compare(np.arange(6.0), {"a": run, "b": run}, "rmse")
