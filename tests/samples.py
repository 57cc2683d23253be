"""Valid input for every registered metric, for the laws that hold across the registry."""

import contextlib
import inspect
from typing import NamedTuple

import numpy as np

import evalkit as ek
from evalkit._registry import RECORDS, register
from evalkit._registry.direction import has_best

_MULTILABEL_ONLY = {
    "mean_f1",
    "coverage_error",
    "label_ranking_average_precision",
    "label_ranking_loss",
}
_NOT_MULTILABEL = {"balanced_accuracy", "mcc", "kappa", "qwk", "top_k_accuracy", "hinge_loss"}
_ONE_OUTPUT = {"max_error", "tweedie_deviance", "poisson_deviance", "gamma_deviance", "d2_tweedie"}
# Metrics that share their averaging over classes or outputs with another are tried in fewer forms.
_FORMS = {
    **{name: ["binary"] for name in ("calibration_slope", "net_benefit", "fpr", "precision@P%")},
    **{name: ["binary"] for name in ("lift@P%", "recall_at_specificity")},
    **{name: ["binary"] for name in ("calibration_intercept", "oe_ratio")},
    **{name: ["values"] for name in ("smape", "huber", "rmsse")},
    **{name: ["quantiles"] for name in ("interval_coverage", "interval_score", "crps")},
    "selection_rate": ["binary", "multilabel"],
    "recall@P%": ["binary", "multilabel"],
    "ks": ["binary", "multiclass"],
    "gini": ["binary", "amounts"],
    "binary_cross_entropy": ["binary", "multilabel", "soft"],
}
_HISTORY = [3, 50, 20, 90, 41]
_OPTIONS = {
    "huber": {"delta": 30},
    "crps": {"quantiles": [0.2, 0.7]},
    "net_benefit": {"threshold": 0.3},
    "recall_at_specificity": {"specificity": 0.7},
    **{name: {"share": 0.3} for name in ("precision@P%", "recall@P%", "lift@P%")},
    **{name: {"y_train": _HISTORY, "season": 2} for name in ("mase", "rmsse")},
    "cost": {"fp": 1, "fn": 3},
    "fbeta": {"beta": 2},
    "top_k_accuracy": {"k": 1},
    "tweedie_deviance": {"power": 1.5},
    "d2_tweedie": {"power": 1.5},
    "d2_pinball": {"alpha": 0.3},
    "pinball_loss": {"alpha": 0.3},
}


def _scores_one_class_by_default(name):
    average = inspect.signature(ek.metric(name)._record.function).parameters.get("average")
    return average is not None and average.default == "binary"


class Case(NamedTuple):
    """A metric, and the form of data to try it on."""

    name: str
    form: str

    def __repr__(self):
        return f"{self.name}-{self.form}"

    @property
    def metric(self):
        options = dict(_OPTIONS.get(self.name, {}))
        if self.form != "binary" and _scores_one_class_by_default(self.name):
            options["average"] = "macro"
        if self.name == "auc" and self.form == "multiclass":
            options["multi_class"] = "ovr"
        if self.form == "queries":
            options["k"] = 4
        if self.form == "outputs" and "y_train" in options:
            options["y_train"] = np.outer(_HISTORY, [1, 2, 5])
        return ek.metric(self.name, **options)

    def data(self, seed=0, n=60):
        """Truth and prediction with ties, in values that every float type holds exactly."""
        rng = np.random.default_rng(seed)
        needs = ek.metric(self.name).needs
        if self.form == "queries":
            actual = np.array([rng.choice(12, 3, replace=False) for _ in range(n)])
            return actual, rng.integers(12, size=(n, 5))
        if self.form in ("values", "outputs"):
            return rng.integers(1, 120, size=(2, n, 3) if self.form == "outputs" else (2, n)) * 1.0
        if self.form == "amounts":
            return rng.integers(120, size=n) * 1.0, rng.integers(1, 16, size=n) / 16
        if self.form == "soft":
            return rng.integers(1, 16, size=(2, n)) / 16
        if self.form == "quantiles":
            return rng.integers(1, 120, size=n) * 1.0, np.sort(rng.integers(120, size=(n, 2))) * 1.0
        if self.form == "grades":
            return rng.integers(4, size=(n, 5)) + (np.arange(5) == 2), rng.integers(
                9, size=(n, 5)
            ) / 8
        if self.form == "multilabel":
            true, predicted = rng.integers(2, size=(2, n, 4))
            true[:, 0] |= ~true.any(axis=1)
            return true, predicted if needs == "label" else rng.integers(9, size=(n, 4)) / 8
        size = 2 if self.form == "binary" else 3
        true = rng.permutation(np.arange(n) % size)
        if needs == "label":
            return true, np.where(rng.random(n) < 0.5, true, rng.integers(size, size=n))
        if self.form == "binary":
            return true, rng.integers(1, 16, size=n) / 16
        return true, (rng.multinomial(13, [1 / 3] * 3, size=n) + 1) / 16


def _forms(name):
    if name in _FORMS:
        return _FORMS[name]
    needs = ek.metric(name).needs
    if needs == "ranking":
        return ["queries"]
    if needs == "value":
        return ["values"] if name in _ONE_OUTPUT else ["values", "outputs"]
    if name in ("dcg", "ndcg"):
        return ["grades"]
    if name in _MULTILABEL_ONLY:
        return ["multilabel"]
    single = ["binary", "multiclass"]
    return single if name in _NOT_MULTILABEL or needs == "proba" else [*single, "multilabel"]


# Those of masks, boxes and graded rows have tests of their own.
_PLAIN = {
    name: record
    for name, record in sorted(RECORDS.items())
    if not (record.is_composite or record.needs == "grade")
}
CASES = [Case(name, form) for name in ek.list_metrics() if name in _PLAIN for form in _forms(name)]
# Those by which one model can be better than another.
DECIDING_CASES = [case for case in CASES if has_best(case.metric)]
UNLISTED_CASES = [Case(name, "binary") for name, record in _PLAIN.items() if not record.listed]


def cases(*needs, forms=None):
    return [
        case
        for case in CASES
        if (not needs or ek.metric(case.name).needs in needs) and (not forms or case.form in forms)
    ]


@contextlib.contextmanager
def trial_metric(plan, read_rows, needs, form):
    """The case of a metric that is registered for one test, to show what a law does with it."""

    @register("trial", lambda: plan, needs=needs, greater_is_better=False)
    def trial(y_true, y_pred, *, sample_weight=None):
        return plan.run(read_rows(y_true, y_pred, sample_weight))

    try:
        yield Case("trial", form)
    finally:
        del RECORDS["trial"]
