"""Messages carry the options and rows that they name."""

import ast
import pickle
import re
from pathlib import Path

import pytest

import evalkit as ek
from evalkit._base.messages import Option, Place, joined, message_of, say, spelled, terms_of


def test_a_message_reads_as_python_and_keeps_its_options():
    message = say("Pass {task:tokens}, {labels} or {ignore_label}; {by!s} is odd.", ignore_label=-1)
    assert message == "Pass task='tokens', labels= or ignore_label=-1; by is odd."
    assert [term.name for term in terms_of(message)] == ["task", "labels", "ignore_label", "by"]


def test_users_text_is_never_taken_for_an_option():
    message = say("{!r} and {} of {:,}: pass {labels}.", "{task}", "task='x'", 1000)
    assert spelled(message, lambda term: "--" + term.name) == (
        "'{task}' and task='x' of 1,000: pass --labels."
    )


def test_terms_survive_nesting_adding_and_joining():
    inner = say("{task:binary}")
    for whole in (say("a {}", inner), "a " + inner, inner + " a", joined(["a", inner])):
        assert list(terms_of(whole)) == [Option("task", "binary")]


def test_a_bad_value_carries_its_place():
    with pytest.raises(ValueError, match="at row 1") as caught:
        ek.mean_absolute_error([1, 2], [1, float("nan")])
    assert Place("y_pred", 1) in terms_of(message_of(caught.value))


def test_the_error_keeps_its_options_across_processes():
    error = ek.AmbiguousInputError(say("Pass {task:binary}, {task:tokens} or {labels}."))
    copy = pickle.loads(pickle.dumps(error))
    assert (str(copy), copy.options) == (str(error), ("task", "labels"))


def test_no_code_looks_for_a_phrase_in_a_text():
    """Only a migration may, since what an earlier release wrote can no longer change."""
    package, found = Path(ek.__file__).parent, []
    for path in set(package.rglob("*.py")) - set(package.glob("_stored/*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            sought = []
            if isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.In, ast.NotIn)):
                sought = [node.left]
            elif getattr(getattr(node, "func", None), "attr", "") in ("startswith", "endswith"):
                sought = node.args
            texts = (str(own.value) for own in sought if isinstance(own, ast.Constant))
            found += ((path.name, text) for text in texts if re.search(r"[a-z] [a-z]", text))
    assert found == []
