"""A warning points at the caller's own line, whatever stands between that and its cause."""

import threading
import warnings
from importlib import import_module

import numpy as np
import pytest

import evalkit as ek
from evalkit._base import blocks
from evalkit._base.warnings import warn

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 2))
Y = (X[:, 0] + RNG.normal(size=120) > 0).astype(int)
P = 1 / (1 + np.exp(-X[:, 0]))
NONE = np.zeros(120, int)
MODELS = {"a": P, "b": P**2}
MASKS = np.zeros((3, 4, 4), int)
PLOTS = ("calibration", "confusion", "decision_curve", "gains", "precision_recall", "thresholds")


def plot():
    pytest.importorskip("matplotlib")
    return ek.plot


def updated(*batch):
    accumulator = ek.Accumulator("precision")
    accumulator.update(*batch)
    return accumulator


def classifier():
    return pytest.importorskip("sklearn.dummy").DummyClassifier(strategy="constant", constant=0)


def scored_by_scikit_learn():
    validate = pytest.importorskip("sklearn.model_selection").cross_val_score
    return validate, (classifier(), X, Y), {"scoring": integration("sklearn").scorer("precision")}


def trained_by_lightgbm():
    lightgbm = pytest.importorskip("lightgbm")
    data, feval = lightgbm.Dataset(X, NONE), integration("lightgbm").metric("auc")
    options = {"objective": "binary", "verbose": -1, "num_threads": 1}
    return lightgbm.train, (options, data, 1, [data]), {"feval": feval}


def trained_by_xgboost():
    xgboost = pytest.importorskip("xgboost")
    data, metric = xgboost.DMatrix(X, NONE), integration("xgboost").metric("auc")
    options = {"objective": "binary:logistic", "base_score": 0.5, "nthread": 1}
    more = {"evals": [(data, "own")], "custom_metric": metric, "verbose_eval": False}
    return xgboost.train, (options, data, 1), more


def integration(name):
    return import_module(f"evalkit.integrations.{name}")


def on_dask():
    lazy = pytest.importorskip("dask.array").from_array
    return ek.evaluate, (lazy(Y, 40), lazy(np.c_[P, P], 40), "brier"), {"input": "proba"}


AS_LOGITS = {"input": "logit"}  # which probabilities contradict, in whichever verb
CALLS = {
    "a direct call": lambda: (ek.precision_score, (Y, NONE), {}),
    "a decorated one": lambda: (ek.confusion_matrix_at_thresholds, (Y, P, 1), {}),
    "one of masks": lambda: (ek.iou_score, (MASKS, MASKS), {}),
    "a Metric": lambda: (ek.metric("mcc"), (Y, NONE), {}),
    "metric_at_thresholds": lambda: (ek.metric_at_thresholds, (NONE, P, "recall"), {}),
    "evaluate": lambda: (ek.evaluate, (Y, NONE, "precision"), {"by": Y, "ci": 0.9}),
    "evaluate on Dask": on_dask,
    "compare": lambda: (ek.compare, (Y, {"a": NONE, "b": Y}, "precision"), {}),
    "an accumulator": lambda: (updated(Y, NONE).result, (), {}),
    "its batch": lambda: (ek.Accumulator("brier").update, (np.arange(120) % 3, np.c_[P, P, P]), {}),
    "tune_threshold": lambda: (ek.tune_threshold, (Y, P, "f1"), AS_LOGITS),
    "tune_cuts": lambda: (ek.tune_cuts, (Y, P), AS_LOGITS),
    "calibrate": lambda: (ek.calibrate, (Y, P), AS_LOGITS),
    "blend": lambda: (ek.blend, (Y, MODELS, "log_loss"), AS_LOGITS),
    "stack": lambda: (ek.stack, (Y, MODELS), AS_LOGITS),
    "cross_validate": lambda: (ek.cross_validate, (classifier(), X, Y, "precision"), {}),
    "find_slices": lambda: (ek.find_slices, (Y, P, {"x": X[:, 1]}), AS_LOGITS),
    "plot.roc": lambda: (plot().roc, (Y, MODELS), AS_LOGITS),
    **{
        f"plot.{name}": lambda name=name: (getattr(plot(), name), (Y, P), AS_LOGITS)
        for name in PLOTS
    },
    "write_report": lambda: (plot() and ek.write_report, ("report.html", Y, P), AS_LOGITS),
    "a scorer": scored_by_scikit_learn,
    "LightGBM": trained_by_lightgbm,
    "XGBoost": trained_by_xgboost,
}


def assert_points_here(function, arguments, options):
    def call():
        function(*arguments, **options)

    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        call()
    assert {(w.filename, w.lineno) for w in seen} == {(__file__, call.__code__.co_firstlineno + 1)}
    return [str(warning.message) for warning in seen]


@pytest.mark.parametrize("name", CALLS)
def test_a_warning_points_at_the_callers_line(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_points_here(*CALLS[name]())
    if name.startswith("plot"):
        import_module("matplotlib.pyplot").close("all")


def test_warnings_from_our_threads_come_from_the_callers_line_in_order(monkeypatch):
    monkeypatch.setenv("EVALKIT_NUM_THREADS", "3")
    threads = set()

    def work(item):
        threads.add(threading.get_ident())
        warn(item)

    assert assert_points_here(blocks.map_items, (work, "abcdef", 10**9), {}) == list("abcdef")
    assert len(threads) > 1
