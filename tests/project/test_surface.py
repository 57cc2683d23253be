"""The public names, their signatures and their docstrings."""

import doctest
import inspect
import pkgutil

import pytest
from sklearn import metrics as sk

import evalkit as ek

FAMILIES = ["confusion", "multiclass", "probabilistic", "ranking", "regression"]
EDGES = ["detection", "integrations", "lightgbm", "objectives", "plot", "sklearn", "xgboost"]
SHARED = [
    name
    for name in sk.__all__
    if inspect.isfunction(function := getattr(sk, name))
    and function.__module__.endswith(("._classification", "._ranking", "._regression"))
]
ADDED_OPTIONS = {
    "log_loss": ["pos_label", "eps"],
    "max_error": ["sample_weight"],
    "roc_auc_score": ["pos_label"],
}


def test_all_of_scikit_learns_functions_are_compared():
    assert len(SHARED) == 52


@pytest.mark.parametrize("name", SHARED)
def test_signature_is_scikit_learns(name):
    ours, theirs = (
        [(p.name, p.kind, repr(p.default)) for p in inspect.signature(f).parameters.values()]
        for f in (getattr(ek, name), getattr(sk, name))
    )
    assert ours[: len(theirs)] == theirs
    added = [(option, kind) for option, kind, _ in ours[len(theirs) :]]
    assert added == [(o, inspect.Parameter.KEYWORD_ONLY) for o in ADDED_OPTIONS.get(name, [])]


def public_modules(module=ek):
    yield module
    for name in module.__all__:
        if inspect.ismodule(found := getattr(module, name)):
            yield from public_modules(found)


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


PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in public_modules()
    if module.__name__.rpartition(".")[2] not in FAMILIES
    for name in module.__all__
    if not inspect.ismodule(getattr(module, name))
}


@pytest.mark.parametrize("name", PUBLIC)
def test_docstring_covers_the_arguments_and_its_example_runs(name):
    public = PUBLIC[name]
    text = inspect.getdoc(public)
    if inspect.isfunction(public):
        assert all(argument in text for argument in inspect.signature(public).parameters)
    example = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted
    assert not failed
