"""The same data through every front end gives the same reading and value, or all refuse it."""

import json
import warnings
from typing import NamedTuple

import dask
import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

import evalkit as ek

N_ROWS = 36
REFUSED = "refused"
CODINGS = {
    "codes": [0, 1, 2],
    "floats": [0.0, 1.0, 2.0],
    "signs": [-1, 1, 3],
    "from one": [1, 2, 3],
    "words": ["ill", "ok", "well"],
}
# For each kind of output: the method that gives it, and the `input` that says so.
OUTPUTS = {
    "labels": ("predict", "label"),
    "ratings": ("predict", None),
    "probabilities": ("predict_proba", "proba"),
    "hard probabilities": ("predict_proba", "proba"),
    "margins": ("decision_function", "score"),
}
METRICS = [
    "accuracy",
    "f1",
    "mcc",
    "specificity",
    "qwk",
    "auc",
    "average_precision",
    "log_loss",
    "brier",
    "hinge_loss",
]


class Scene(NamedTuple):
    classes: list
    codes: np.ndarray
    output: np.ndarray  # with a column for each class, where it is scores
    kind: str
    metric: str
    pos_label: object
    weights: object
    seed: int

    @property
    def y(self):
        return np.array(self.classes)[self.codes]

    @property
    def options(self):
        """What a caller says who knows as much as a front end does."""
        is_thresholded = self.kind == "margins" and len(self.classes) == 2
        return {
            "input": OUTPUTS[self.kind][1],
            "pos_label": self.pos_label,
            "threshold": 0 if is_thresholded else None,
        }

    @property
    def predicted(self):
        if self.output.ndim == 1 or len(self.classes) > 2 or self.seed % 2:
            return self.output
        return self.output[:, 1 if self.pos_label is None else self.classes.index(self.pos_label)]


def make_scene(seed, n_classes, coding, kind, metric, positive):
    rng, classes = np.random.default_rng(seed), CODINGS[coding][:n_classes]
    codes = rng.permutation(N_ROWS) % n_classes
    logits = rng.normal(size=(N_ROWS, n_classes)) + np.eye(n_classes)[codes]
    output = {
        "labels": np.array(classes)[logits.argmax(axis=1)],
        "ratings": codes + (0 if coding == "words" else classes[0]) + rng.normal(size=N_ROWS),
        "probabilities": softmax(logits, axis=1),
        "hard probabilities": np.eye(n_classes)[logits.argmax(axis=1)],
        "margins": logits - logits[:, ::-1] if n_classes == 2 else logits,
    }[kind]
    pos_label = classes[positive] if n_classes == 2 else None
    weights = rng.uniform(0.5, 2, N_ROWS) if rng.random() < 0.5 else None
    return Scene(classes, codes, output, kind, metric, pos_label, weights, seed)


class Replay(BaseEstimator):
    """Predicts, for the row numbers in X, what the scene holds."""

    def __init__(self, scene):
        self.scene = scene

    def __sklearn_clone__(self):
        return type(self)(self.scene)

    def fit(self, X=None, y=None, sample_weight=None):
        return self

    def __getattr__(self, name):
        scene = self.__dict__.get("scene")
        if scene is None or name != OUTPUTS[scene.kind][0]:
            raise AttributeError(name)
        is_one_column = name == "decision_function" and len(scene.classes) == 2
        return lambda X: scene.output[X, 1] if is_one_column else scene.output[X]


class Classifier(ClassifierMixin, Replay):
    @property
    def classes_(self):
        return np.array(self.scene.classes)


class Regressor(RegressorMixin, Replay):
    pass


def model_of(scene):
    return (Regressor if scene.kind == "ratings" else Classifier)(scene)


def reading(report, metric):
    return report[metric], report.task, report.pos_label


def by_evaluate(scene, convert=np.asarray):
    arguments = convert(scene.y), convert(scene.predicted), scene.metric
    return reading(
        ek.evaluate(*arguments, sample_weight=scene.weights, **scene.options), scene.metric
    )


def by_dask(scene):
    with dask.config.set(scheduler="synchronous"):
        return by_evaluate(scene, lambda values: da.from_array(values, (7, -1)[: values.ndim]))


def by_compare(scene):
    models = dict.fromkeys("ab", scene.predicted)
    options = {"sample_weight": scene.weights, "n_resamples": 2, **scene.options}
    return (ek.compare(scene.y, models, scene.metric, **options).scores["b"],)


def by_batches(scene):
    """The classes come one after another, in batches from one row up, over two workers."""
    workers = [ek.Accumulator(scene.metric, **scene.options) for _ in range(2)]
    order = scene.codes.argsort(kind="stable")[:: 1 if scene.seed % 3 else -1]
    for number, rows in enumerate(np.split(order, [1, 2, 5, 20])):
        weights = None if scene.weights is None else scene.weights[rows]
        workers[number % 2].update(scene.y[rows], scene.predicted[rows], weights)
    stored = ek.from_dict(json.loads(json.dumps(workers[0].to_dict())))
    return reading((stored + workers[1]).result(), scene.metric)


def by_folds(scene):
    options = {"pos_label": scene.pos_label, "sample_weight": scene.weights, "folds": 2}
    result = ek.cross_validate(model_of(scene), np.arange(N_ROWS), scene.y, scene.metric, **options)
    return reading(result.pooled, scene.metric)


def by_folds_of_a_function(scene):
    def function(X_train, y_train, X_test, sample_weight=None):
        return scene.predicted[X_test]

    options = {"sample_weight": scene.weights, "folds": 2, **scene.options}
    result = ek.cross_validate(function, np.arange(N_ROWS), scene.y, scene.metric, **options)
    return reading(result.pooled, scene.metric)


def by_scorer(scene):
    scorer = ek.integrations.sklearn.scorer(scene.metric, pos_label=scene.pos_label)
    value = scorer(model_of(scene), np.arange(N_ROWS), scene.y, sample_weight=scene.weights)
    return (value if ek.metric(scene.metric).greater_is_better else -value,)


def by_booster(scene):
    """A booster numbers the classes, and of two it scores the second."""
    output = (
        scene.output[:, 1] if len(scene.classes) == 2 and scene.output.ndim == 2 else scene.output
    )
    threshold = scene.options["threshold"] if ek.metric(scene.metric).needs == "label" else None
    metric = ek.integrations.lightgbm.metric(scene.metric, api="sklearn", threshold=threshold)
    return (metric(scene.y, output, scene.weights)[1],)


def outcome(front_end, scene):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        warnings.simplefilter("error", ek.AmbiguousInputWarning)
        try:
            return front_end(scene)
        except ValueError:
            return REFUSED


def front_ends_for(scene):
    """All that are told the same. A model's `predict` does not say that it holds no scores."""
    found = [by_dask, by_compare, by_batches, by_folds_of_a_function]
    needs = ek.metric(scene.metric).needs
    if scene.kind == "labels" and needs != "label":
        return found
    if scene.metric == "hinge_loss" and "probabilities" in scene.kind:  # it asks for margins
        return found
    found += [by_folds, by_scorer]
    is_numbered = scene.classes == list(range(len(scene.classes))) and scene.pos_label in (None, 1)
    knows_margins = scene.kind != "margins" or len(scene.classes) == 2 or scene.metric != "auc"
    if (
        is_numbered
        and knows_margins
        and not (scene.kind == "margins" and scene.metric == "average_precision")
    ):
        found.append(by_booster)
    return found


@pytest.mark.parametrize("kind", OUTPUTS)
@settings(max_examples=2 * settings().max_examples)
@given(
    seed=st.integers(0, 2**32),
    n_classes=st.sampled_from([2, 3]),
    coding=st.sampled_from(list(CODINGS)),
    metric=st.sampled_from(METRICS),
    positive=st.sampled_from([0, 1]),
)
def test_all_front_ends_agree_or_refuse(kind, seed, n_classes, coding, metric, positive):
    if (
        kind == "ratings"
    ):  # `evaluate` rounds only for a metric of ratings, and in no other class's favour
        metric, positive = "qwk", 1
    scene = make_scene(seed, n_classes, coding, kind, metric, positive)
    expected = outcome(by_evaluate, scene)
    for front_end in front_ends_for(scene):
        found = outcome(front_end, scene)
        if REFUSED in (found, expected):
            assert found == expected, front_end.__name__
        else:
            assert found[0] == pytest.approx(expected[0], rel=1e-9), front_end.__name__
            assert found[1:] == expected[1 : len(found)], front_end.__name__


@given(
    seed=st.integers(0, 2**32),
    n_classes=st.sampled_from([2, 3]),
    metric=st.sampled_from([name for name in METRICS if name != "hinge_loss"]),
)
def test_logits_with_padding_are_the_probabilities_of_the_other_rows(seed, n_classes, metric):
    scene = make_scene(seed, n_classes, "codes", "margins", metric, 1)
    logits = scene.predicted
    probabilities = expit(logits) if logits.ndim == 1 else softmax(logits, axis=1)
    y, is_kept = scene.y, np.random.default_rng(seed).random(N_ROWS) < 0.8
    expected = ek.evaluate(y[is_kept], probabilities[is_kept], metric, input="proba")[metric]

    padded, options = np.where(is_kept, y, -100), {"input": "logit", "ignore_label": -100}
    accumulator = ek.Accumulator(metric, **options)
    for rows in np.array_split(np.argsort(padded), 9):
        accumulator.update(padded[rows], logits[rows])
    with dask.config.set(scheduler="synchronous"):
        in_blocks = ek.evaluate(da.from_array(padded, 5), logits, metric, **options)
    for report in (ek.evaluate(padded, logits, metric, **options), accumulator.result(), in_blocks):
        assert report[metric] == pytest.approx(expected)
        assert (report.n_rows, report.n_ignored) == (is_kept.sum(), N_ROWS - is_kept.sum())

    if logits.ndim == 1 or n_classes > 2:
        link = "sigmoid" if logits.ndim == 1 else "softmax"
        booster = ek.integrations.lightgbm.metric(metric, api="sklearn", link=link)
        assert booster(y[is_kept], logits[is_kept])[1] == pytest.approx(expected)
