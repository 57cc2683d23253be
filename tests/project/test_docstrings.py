"""Every public docstring stands alone, as an editor's hover shows it, and its example runs."""

import doctest
import inspect
import re

import pytest

from surface import PUBLIC

CALLED = [name for name, public in PUBLIC.items() if inspect.isfunction(public)]
CALLED += ["evalkit.Accumulator", *(name for name in PUBLIC if ".objectives." in name)]


def section(name, title):
    """Its entries, as the names before each colon and the text that follows."""
    text = inspect.getdoc(PUBLIC[name]).partition(f"\n{title}\n{'-' * len(title)}\n")[2]
    body = re.split(r"\n\n\w[\w ]*\n-{3,}\n", text)[0]
    entries = re.findall(r"^(\S[^:\n]*):?(.*(?:\n(?: .*|$))*)", body, re.MULTILINE)
    return {own.strip(" *"): rest for names, rest in entries for own in names.split(",")}


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_runs(name):
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted
    assert not failed
