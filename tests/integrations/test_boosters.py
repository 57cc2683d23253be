import inspect
import pickle
import warnings
from functools import partial

import lightgbm
import numpy as np
import pytest
import xgboost
from scipy.special import expit, softmax
from sklearn import metrics as sk

import evalkit as ek

from boosters import INTERFACES, sample, train

each_interface = pytest.mark.parametrize("interface", INTERFACES, ids="-".join)


def at_best(trained):
    ((name, values),) = trained.history.items()
    return values[trained.best] * (-1 if name.startswith("neg_") else 1)


@each_interface
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("task", "ours", "theirs"),
    [
        ("binary", "auc", ("auc", "auc")),
        ("binary", "log_loss", ("binary_logloss", "logloss")),
        ("multiclass", "log_loss", ("multi_logloss", "mlogloss")),
        ("multiclass", "accuracy", ("multi_error", "merror")),
        ("regression", "rmse", ("rmse", "rmse")),
    ],
)
def test_early_stopping_picks_the_built_in_metrics_round(interface, task, ours, theirs, weighted):
    data = sample(task, weighted)
    built_in = train(*interface, task, data, dict(zip(("lightgbm", "xgboost"), theirs)))
    trained = train(*interface, task, data, ours)
    assert trained.best == built_in.best > 0
    expected = 1 - at_best(built_in) if ours == "accuracy" else at_best(built_in)
    assert at_best(trained) == pytest.approx(expected, abs=2e-6)


def best_f1(y, scores, w):
    precision, recall, _ = sk.precision_recall_curve(y, scores, sample_weight=w)
    return (2 * precision * recall / np.maximum(precision + recall, 1e-99)).max()


def rounded_qwk(y, values, w):
    return sk.cohen_kappa_score(y, values.round().clip(0, 2), weights="quadratic", sample_weight=w)


@each_interface
@pytest.mark.parametrize(
    ("task", "target", "metric", "options", "oracle"),
    [
        ("binary", "binary", "f1", {"threshold": "best"}, best_f1),
        (
            "binary",
            "binary",
            "f1",
            {"threshold": 0.2},
            lambda y, p, w: sk.f1_score(y, p >= 0.2, sample_weight=w),
        ),
        ("regression", "multiclass", "qwk", {}, rounded_qwk),
        (
            "regression",
            "multiclass",
            "qwk",
            {"threshold": "best"},
            lambda y, p, w: ek.tune_cuts(y, p, sample_weight=w).score,
        ),
        (
            "multiclass",
            "multiclass",
            "auc",
            {},
            lambda y, p, w: sk.roc_auc_score(y, p, multi_class="ovr", sample_weight=w),
        ),
        (
            "binary",
            "binary",
            "log_loss",
            {"objective": ek.objectives.Logistic(), "link": "sigmoid"},
            lambda y, m, w: sk.log_loss(y, expit(m), sample_weight=w),
        ),
    ],
    ids=["best f1", "f1 at 0.2", "rounded qwk", "best qwk", "one-vs-rest", "margins"],
)
@pytest.mark.filterwarnings("ignore:Cannot compute class probabilities")
def test_stopping_follows_the_metric_and_the_model_pickles(
    interface, task, target, metric, options, oracle
):
    data = sample(target, weighted=True)
    trained = train(*interface, task, data, metric, **options)
    _, y, w = data[1]
    assert trained.best > 1
    assert at_best(trained) == pytest.approx(oracle(y, trained.output, w), abs=2e-6)
    ((name, values),) = trained.history.items()
    is_maximised = name == "auc" or (interface[0] == "lightgbm" and metric != "log_loss")
    assert values[trained.best] == (max if is_maximised else min)(values)
    X = data[1][0]
    X = xgboost.DMatrix(X) if interface == ("xgboost", "native") else X
    restored = pickle.loads(pickle.dumps(trained.model))
    np.testing.assert_array_equal(restored.predict(X), trained.model.predict(X))


def test_both_libraries_cross_validate_with_it():
    X, y, _ = sample("binary")[0]
    feval, custom = ek.integrations.lightgbm.metric("mcc"), ek.integrations.xgboost.metric("mcc")
    params = {"objective": "binary", "verbose": -1, "n_jobs": 1}
    assert lightgbm.cv(params, lightgbm.Dataset(X, y), 20, feval=feval)["valid mcc-mean"][-1] > 0.3
    params = {"objective": "binary:logistic", "n_jobs": 1}
    history = xgboost.cv(params, xgboost.DMatrix(X, y), 5, custom_metric=custom)
    assert history["test-neg_mcc-mean"].iloc[-1] < -0.3


@pytest.mark.parametrize(
    ("metric", "name"),
    [
        ("auc", "auc"),
        ("precision", "precision"),
        ("average_precision", "neg_average_precision"),
        ("mape", "mape"),
        (ek.metric("mae", name="prediction error: days"), "loss_prediction_error_days"),
        (ek.metric("fbeta", beta=2, zero_division=0), "neg_fbeta(beta=2,zero_division=0)"),
    ],
)
@pytest.mark.filterwarnings("ignore:Precision is undefined", "ignore:MAPE is undefined")
def test_xgboost_reads_the_right_direction_from_the_name(metric, name):
    trained = train("xgboost", "native", "binary", sample("binary"), metric)
    assert list(trained.history) == [name]
    sign = -1 if name.startswith("neg_") else 1
    choose = max if ek.metric(metric).greater_is_better else min
    assert at_best(trained) == choose(sign * value for value in trained.history[name])


def test_softmax_and_a_class_that_the_validation_rows_lack():
    margins, y = np.random.default_rng(0).normal(size=(20, 3)), np.arange(20.0) % 2 * 2
    metric = ek.integrations.lightgbm.metric("log_loss", api="sklearn", link="softmax")
    expected = sk.log_loss(y, softmax(margins, 1), labels=[0, 1, 2])
    assert metric(y, margins) == ("log_loss", pytest.approx(expected), False)


@pytest.mark.parametrize(
    ("y", "values", "ratings"),
    [
        ([1, 2, 5, 5], [-3, 2.5, 3.4, 9.1], [1, 3, 3, 5]),
        ([2, 3, 3, 3], [2.0, 2.0, 3.0, 3.0], [2, 2, 3, 3]),
        ([10, 20, 40, 40], [14.9, 26, 31.5, 50], [10, 30, 30, 40]),
        ([1, 1.5, 3, 3], [1.2, 1.3, 2.4, 2.9], [1, 1.5, 2.5, 3]),
    ],
)
def test_a_regressor_is_rounded_to_the_scale_with_its_gaps(y, values, ratings):
    found = ek.integrations.lightgbm.metric("qwk", api="sklearn")(y, values)[1]
    assert found == pytest.approx(ek.quadratic_weighted_kappa(y, ratings))


@each_interface
def test_margins_without_a_link_and_the_wrong_interface_are_refused(interface):
    library, api = interface
    with pytest.raises(ValueError, match="link='sigmoid'"):
        train(*interface, "binary", sample("binary"), "f1", objective=ek.objectives.Logistic())
    metric = getattr(ek.integrations, library).metric("auc", api=api)
    second = [0.1, 0.2] if api == "native" else lightgbm.Dataset(np.zeros((2, 1)), [0, 1])
    with pytest.raises(TypeError, match="make it with api="):
        metric([0, 1], second)


@pytest.mark.parametrize("api", ["native", "sklearn"])
@pytest.mark.parametrize(
    ("metric", "change", "name", "oracle"),
    [
        ("mse", lambda y: y / 2**10, "mse_x1e6", sk.mean_squared_error),
        ("neg_l2", lambda y: y / 2**10, "l2_x1e6", sk.mean_squared_error),
        ("mape", lambda y: y + 2000, "loss_mape_x1e6", sk.mean_absolute_percentage_error),
        ("bias", lambda y: y / 2**10, "bias_off_target_x1e3", lambda y, p: abs(np.mean(y - p))),
        ("mse", lambda y: y, "mse", sk.mean_squared_error),
    ],
    ids=["mse", "negated", "mape", "bias", "ordinary"],
)
def test_a_small_loss_is_scaled_past_xgboosts_rounding(api, metric, change, name, oracle):
    data = [(X, change(y).astype(np.float32), w) for X, y, w in sample("regression")]
    trained = train("xgboost", api, "regression", data, metric)
    assert list(trained.history) == [name]
    scale = float(name.partition("_x")[2] or 1)
    value = oracle(data[1][1].astype(float), trained.output.astype(float))
    assert at_best(trained) == pytest.approx(scale * value, abs=1e-6)
    assert at_best(trained) == min(trained.history[name])


def test_the_folds_of_xgboosts_cv_share_one_scale():
    X, y, _ = sample("regression")[0]
    y, rows = y * np.where(np.arange(700) < 350, 1e-3, 1e-1), np.arange(700)
    folds = [(rows[:350], rows[350:]), (rows[350:], rows[:350])]
    options = {"folds": folds, "custom_metric": ek.integrations.xgboost.metric("mse")}
    history = xgboost.cv({"n_jobs": 1}, xgboost.DMatrix(X, y), 2, **options)
    squares = history["test-rmse-mean"] ** 2 + history["test-rmse-std"] ** 2
    np.testing.assert_allclose(history["test-mse_x1e6-mean"], 1e6 * squares, rtol=1e-4)


def test_a_small_loss_under_another_name_is_refused():
    mse = ek.integrations.xgboost.metric("mse", api="sklearn")
    with pytest.raises(ValueError, match=r"six decimals.*scale the target"):
        mse([0, 0.002], [0.001, 0.002])
    rows = np.arange(4.0)[:, None], np.arange(4) / 1000
    with pytest.raises(ValueError, match="pass the metric itself"):
        xgboost.XGBRegressor(eval_metric=lambda y, p: mse(y, p)).fit(*rows, eval_set=[rows])
    assert mse([0, 2], [1, 2]) == 0.5
    assert mse([0, 2], [0.001, 2]) == pytest.approx(5e-7)  # nearly perfect, on an ordinary scale


def test_margins_of_many_classes_need_a_link():
    y, margins = [0, 1, 2], np.array([[3, 0, 0], [4, 9, 0], [0, 0, 1]])
    made = partial(ek.integrations.lightgbm.metric, "auc", api="sklearn")
    with pytest.raises(ek.AmbiguousInputError) as caught:
        made()(y, margins)
    assert caught.value.options == ("link",)
    assert made(link="softmax")(y, margins)[1] == 1
    assert made(link="sigmoid")(y, margins)[1] == pytest.approx(5 / 6)


@pytest.mark.parametrize("classes", [(0, 1), (1, 2), ("ill", "well")])
@pytest.mark.parametrize("at", [0, 1])
def test_lightgbms_pos_label_is_a_label(classes, at):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    y = np.array(classes)[(X[:, 0] + rng.normal(size=200) > 0.5).astype(int)]
    recall = ek.metric("recall", pos_label=classes[at])
    watched = ek.integrations.lightgbm.metric(recall, api="sklearn", name="own")
    model = lightgbm.LGBMClassifier(n_estimators=8, metric="None", verbose=-1, n_jobs=1)
    ways = [{"eval_set": [(X[:99], y[:99])]}]
    if "eval_X" in inspect.signature(model.fit).parameters and y.dtype.kind == "i":
        ways.append({"eval_X": (X[:99],), "eval_y": (y[:99],)})
    for way in ways:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*deprecated")
            model.fit(X, y, eval_metric=watched, **way)
        expected = sk.recall_score(y[:99], model.predict(X[:99]), pos_label=classes[at])
        assert model.evals_result_["valid_0"]["own"][-1] == pytest.approx(expected)


has_eval_y = pytest.mark.skipif(
    "eval_y" not in inspect.signature(lightgbm.LGBMModel.fit).parameters, reason="since 4.7"
)


def last_of_eval_y(metric, X, y, X_valid, y_valid):
    watched = ek.integrations.lightgbm.metric(metric, api="sklearn", name="own")
    model = lightgbm.LGBMClassifier(n_estimators=6, metric="None", verbose=-1, n_jobs=1)
    model.fit(X, y, eval_X=X_valid, eval_y=y_valid, eval_metric=watched)
    return model, model.evals_result_["valid_0"]["own"][-1]


@has_eval_y
@pytest.mark.parametrize("classes", [[1, 2], [-1, 1], [1, 2, 3], [0, 2, 2**24 + 1]], ids=str)
@pytest.mark.parametrize("is_coded", [False, True])
def test_lightgbms_eval_y_is_read_as_labels(classes, is_coded):
    (X, codes, _), (X_valid, valid, _) = sample("binary" if len(classes) == 2 else "multiclass")
    y, y_valid = np.take(classes, codes), np.take(classes, valid)
    data = X, y, X_valid, valid if is_coded else y_valid
    model, loss = last_of_eval_y("log_loss", *data)
    assert loss == pytest.approx(sk.log_loss(y_valid, model.predict_proba(X_valid)))
    predicted = model.predict(X_valid)
    assert last_of_eval_y("accuracy", *data)[1] == pytest.approx(np.mean(predicted == y_valid))
    some = {"labels": classes[:-1], "average": "macro"}
    f1 = sk.f1_score(y_valid, predicted, **some)
    assert last_of_eval_y(ek.metric("f1", **some), *data)[1] == pytest.approx(f1)


@has_eval_y
def test_lightgbms_eval_y_may_lack_a_class_but_not_add_one():
    (X, y, _), (X_valid, y_valid, _) = sample("multiclass")
    low = y_valid < 2
    model, value = last_of_eval_y("accuracy", X, y + 1, X_valid[low], y_valid[low] + 1)
    assert value == pytest.approx(np.mean(model.predict(X_valid[low]) == y_valid[low] + 1))
    with pytest.raises(ValueError, match="eval_y holds 4"):
        last_of_eval_y("accuracy", X, y + 1, X_valid, y_valid + 2)
    with pytest.raises(ValueError, match="single precision"):
        last_of_eval_y("accuracy", X, y + 2**30, X_valid, y_valid + 2**30)


@pytest.mark.parametrize(
    ("metric", "options", "message"),
    [
        (["auc", "f1"], {}, "2 metrics"),
        ("auc", {"api": "keras"}, "api must be"),
        ("auc", {"link": "logit"}, "link must be"),
        ("auc", {"threshold": "best"}, "leave out threshold"),
        ("f1", {"threshold": "top"}, "threshold must be"),
    ],
)
def test_bad_options_are_refused_before_training(metric, options, message):
    with pytest.raises(ValueError, match=message):
        ek.integrations.lightgbm.metric(metric, **options)


def test_only_a_flat_truth_takes_the_shape_of_the_predictions():
    rmse, predicted = ek.integrations.xgboost.metric("rmse", api="sklearn"), np.ones((2, 3))
    assert rmse(np.full(6, 3.0), predicted) == 2
    with pytest.raises(ValueError, match="3 rows but y_pred has 2"):
        rmse(np.ones((3, 2)), predicted)


def test_xgboost_logs_a_negated_loss_as_the_loss():
    made = ek.integrations.xgboost.metric("neg_l2", api="sklearn")
    assert (made.__name__, made([1.0, 2.0], [1.0, 4.0])) == ("l2", 2)


@pytest.mark.parametrize("scale", [[1, 2, 5], ["low", "mid", "high"]])
def test_lightgbms_qwk_is_of_the_ratings_and_not_of_their_positions(scale):
    rng = np.random.default_rng(0)
    codes = np.arange(150) % 3
    X, y = codes[:, None] + rng.normal(size=(150, 2)), np.array(scale)[codes]
    qwk = ek.metric("qwk", labels=scale if scale[0] == "low" else None, name="qwk")
    model = lightgbm.LGBMClassifier(n_estimators=3, verbose=-1, n_jobs=1)
    with warnings.catch_warnings(action="ignore"):  # of its own arguments, in some releases
        own = ek.integrations.lightgbm.metric(qwk, api="sklearn")
        predicted = model.fit(X, y, eval_set=[(X, y)], eval_metric=own).predict(X)
    (history,) = model.evals_result_.values()
    assert history["qwk"][-1] == pytest.approx(qwk(y, predicted))
