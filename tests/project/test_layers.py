"""Imports point one way, and optional packages stay out of start-up."""

import ast
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

import evalkit

PACKAGE = Path(evalkit.__file__).parent
LAYERS = [
    "_base",
    "_inputs",
    "_core",
    "_registry",
    "confusion",
    "multiclass",
    "probabilistic",
    "regression",
    "ranking",
    "_reading",
    "_engine",
    "detection",
    "_graded",
    "_results",
    "_inference",
    "_verbs",
    "_stored",
    "objectives",
    "integrations",
    "plot",
    "__init__",
    "_cli",
    "__main__",
]


@pytest.mark.parametrize(
    "path", sorted(p.relative_to(PACKAGE) for p in PACKAGE.rglob("*.py")), ids=str
)
def test_a_module_imports_only_from_those_before_it(path):
    allowed = LAYERS[: LAYERS.index(path.parts[0].removesuffix(".py")) + 1]
    for node in ast.walk(ast.parse((PACKAGE / path).read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level == len(path.parts):
            targets = [node.module] if node.module else [alias.name for alias in node.names]
            assert {target.partition(".")[0] for target in targets} <= {*allowed, "__version__"}


def test_a_newcomer_meets_few_private_entries():
    names = {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")}
    private = [name for name in names if name.startswith("_") and not name.startswith("__")]
    assert 0 < len(private) <= 13


def test_no_two_classes_share_a_name():
    homes = defaultdict(set)
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ClassDef):
                homes[node.name].add(str(path.relative_to(PACKAGE)))
    assert "Report" in homes
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


@pytest.mark.parametrize(
    ("required", "action"),
    [
        ("numpy", "import evalkit; evalkit.evaluate([0, 1], [0.2, 0.7], by=[0, 0])"),
        ("scipy.optimize", "from evalkit._cli import main; main(['demo'])"),
    ],
    ids=["without intervals", "demo"],
)
def test_no_other_package_is_loaded(required, action):
    code = f"""
import sys, {required}
before = set(sys.modules)
{action}
loaded = {{name.partition(".")[0] for name in set(sys.modules) - before}}
print(loaded - sys.stdlib_module_names - {{"numpy"}})
"""
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert output.splitlines()[-1] == "{'evalkit'}"


def test_the_verbs_load_on_first_use():
    code = """
import sys, pickle, evalkit
assert not {"evalkit._engine.computing", "evalkit._verbs"} & set(sys.modules)
assert not hasattr(evalkit, "evalute")
from evalkit import *
assert pickle.loads(pickle.dumps(evaluate)) is evalkit.evaluate
assert evaluate.__module__ == "evalkit"
"""
    subprocess.run([sys.executable, "-c", code], check=True)
