"""The public names, their signatures and the flags of the command line."""

import inspect
import pkgutil

import pytest
from sklearn import metrics as sk

import evalkit as ek

import surface
from surface import FAMILIES, public_modules

EDGES = [
    "catboost",
    "detection",
    "integrations",
    "lightgbm",
    "objectives",
    "plot",
    "sklearn",
    "torch",
    "transformers",
    "xgboost",
]
SHARED = [
    name
    for name in sk.__all__
    if inspect.isfunction(function := getattr(sk, name))
    and function.__module__.endswith(("._classification", "._ranking", "._regression"))
]
ADDED_OPTIONS = {
    "average_precision_score": ["zero_division"],
    "cohen_kappa_score": ["spacing"],
    "d2_absolute_error_score": ["force_finite"],
    "d2_pinball_score": ["force_finite"],
    "d2_tweedie_score": ["force_finite"],
    "label_ranking_average_precision_score": ["empty"],
    "label_ranking_loss": ["empty"],
    "log_loss": ["pos_label", "eps"],
    "matthews_corrcoef": ["zero_division"],
    "max_error": ["sample_weight"],
    "mean_absolute_percentage_error": ["eps"],
    "ndcg_score": ["empty"],
    "roc_auc_score": ["pos_label", "zero_division"],
    "top_k_accuracy_score": ["ties"],
}


@pytest.mark.newest_oracle
def test_all_of_scikit_learns_functions_are_compared():
    assert len(SHARED) == 52


@pytest.mark.parametrize("name", SHARED)
@pytest.mark.newest_oracle
def test_signature_is_scikit_learns(name):
    ours, theirs = (
        [(p.name, p.kind, repr(p.default)) for p in inspect.signature(f).parameters.values()]
        for f in (getattr(ek, name), getattr(sk, name))
    )
    assert ours[: len(theirs)] == theirs
    added = [(option, kind) for option, kind, _ in ours[len(theirs) :]]
    assert added == [(o, inspect.Parameter.KEYWORD_ONLY) for o in ADDED_OPTIONS.get(name, [])]


def test_nothing_is_public_by_accident():
    modules = list(public_modules())
    for module in modules:
        assert sorted(n for n in dir(module) if not n.startswith("_")) == sorted(module.__all__)
    files = [
        found.name for m in modules for found in pkgutil.iter_modules(getattr(m, "__path__", []))
    ]
    assert sorted(name for name in files if not name.startswith("_")) == sorted(FAMILIES + EDGES)
    for family in (getattr(ek, name) for name in FAMILIES):
        assert all(getattr(ek, name) is getattr(family, name) for name in family.__all__)


def test_the_surface_is_the_stored_one():
    stored, found = set(surface.STORED.read_text("utf-8").splitlines()), set(surface.lines())
    assert sorted(stored - found) == [], "Released programs may need these; only add to them."
    assert sorted(found - stored) == [], "If these are meant for good, run tests/surface.py."
