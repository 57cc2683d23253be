import importlib
import re
from html import unescape

import pytest

import evalkit as ek


@pytest.fixture
def words_of(tmp_path, monkeypatch):
    """The text of a report, whose pictures are drawn by other tests."""
    module = importlib.import_module("evalkit.plot._report.write_report")
    monkeypatch.setattr(module, "as_svg", lambda *_: "")

    def words(*arguments, **options):
        path = ek.write_report(tmp_path / "report.html", *arguments, **options)
        return unescape(re.sub("<[^>]*>", " ", path.read_text(encoding="utf-8")))

    return words
