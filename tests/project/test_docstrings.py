"""Every public docstring stands alone, as an editor's hover shows it, and its example runs."""

import ast
import doctest
import functools
import inspect
import re
from pathlib import Path

import pytest

import evalkit as ek

from surface import PUBLIC

CALLED = [name for name, public in PUBLIC.items() if inspect.isfunction(public)]
CALLED += ["evalkit.Accumulator", *(name for name in PUBLIC if ".objectives." in name)]


def section(name, title):
    """Its entries, as the names before each colon and the text that follows."""
    text = inspect.getdoc(PUBLIC[name]).partition(f"\n{title}\n{'-' * len(title)}\n")[2]
    body = re.split(r"\n\n\w[\w ]*\n-{3,}\n", text)[0]
    entries = re.findall(r"^(\S[^:\n]*):?(.*(?:\n(?: .*|$))*)", body, re.MULTILINE)
    return {own.strip(" *"): rest for names, rest in entries for own in names.split(",")}


def docstrings_with_examples():
    """Those of the whole source, methods and modules included, by their file and name."""
    package = Path(ek.__file__).parent
    kinds = ast.Module, ast.ClassDef, ast.FunctionDef
    for path in sorted(package.rglob("*.py")):
        if ">>>" in (source := path.read_text(encoding="utf-8")):
            for node in (node for node in ast.walk(ast.parse(source)) if isinstance(node, kinds)):
                if ">>>" in (text := ast.get_docstring(node) or ""):
                    place = f"{path.relative_to(package)}:{getattr(node, 'name', '')}"
                    yield pytest.param(text, id=place)


@pytest.mark.parametrize("name", PUBLIC)
def test_there_is_an_example(name):
    assert ">>>" in inspect.getdoc(PUBLIC[name])


@pytest.mark.parametrize("text", list(docstrings_with_examples()))
def test_the_example_runs(text):
    example = doctest.DocTestParser().get_doctest(text, {}, "docstring", None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted
    assert not failed


@pytest.mark.parametrize("name", CALLED)
def test_every_parameter_is_explained_in_place(name):
    explained = section(name, "Parameters")
    assert sorted(explained) == sorted(inspect.signature(PUBLIC[name]).parameters)
    assert all(entry.partition("\n")[2].strip() for entry in explained.values())
    assert not re.search(r"\b[Aa]s for\s+`", inspect.getdoc(PUBLIC[name]))


@pytest.mark.parametrize("name", CALLED)
def test_see_also_names_what_exists(name):
    others = section(name, "See Also")
    assert others
    for other in others:
        assert functools.reduce(getattr, other.removeprefix("evalkit.").split("."), ek)
