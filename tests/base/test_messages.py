"""Messages carry the options and rows that they name."""

import pickle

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
