"""No name can act on a terminal, or spoil a page or a picture."""

import io
import xml.dom.minidom

import numpy as np
import pandas as pd
import pytest

import evalkit as ek
from evalkit._base.messages import printable, say
from evalkit._base.warnings import warn

ODD, SHOWN = "\x1b[1m\u202e\ud800", r"\x1b[1m\u202e\ud800"
RANDOM = np.random.default_rng(0)
PROBA = RANDOM.random(80)
Y = RANDOM.random(80) < PROBA
LABELS = np.array(["a", ODD], object)[Y.astype(int)]
MODELS = {"a": PROBA, ODD: PROBA**2}
BY = pd.Series(np.arange(80) % 2, name=ODD)


def check(text):
    assert SHOWN in text
    assert not {"\x1b", "\u202e", "\ud800"} & set(text)


@pytest.mark.parametrize("text", ["10\xa0kg", "می\u200cروم", "東京\u3000都", "👩\u200d🔬", "a\\b"])
def test_ordinary_writing_stays(text):
    assert printable(text) == text


def test_breaks_and_controls_are_spelled_out():
    assert printable("a\r\n\t\x9b\u2028\u2066\uffff") == r"a\r\n\t\x9b\u2028\u2066\uffff"
    check(say("{} is absent; pass {labels}.", ODD))


@pytest.mark.parametrize(
    "make",
    [
        lambda: ek.evaluate(Y, PROBA, {ODD: "auc"}),
        lambda: ek.evaluate(Y, PROBA, "auc", by=BY),
        lambda: ek.compare(Y, MODELS, "brier"),
        lambda: ek.blend(Y, MODELS, "brier"),
    ],
)
def test_results(make):
    result = make()
    check(str(result))
    check(result._repr_html_())


def test_columns_stay_in_line():
    header, line = str(ek.evaluate(Y, PROBA, {ODD: "auc"})).splitlines()[-2:]
    assert header.index("better") == line.index("higher")


def test_other_text():
    check(ek.classification_report(LABELS, LABELS))
    check(repr(ek.metric("auc", name=ODD)))
    with pytest.warns(UserWarning, match="shown") as caught:
        warn(f"{ODD} is shown")
    check(str(caught[0].message))


@pytest.mark.parametrize(
    "draw",
    [
        lambda ax: ek.plot.confusion(LABELS, LABELS, ax=ax),
        lambda ax: ek.plot.roc(Y, MODELS, ax=ax),
        lambda ax: ek.plot.intervals(ek.evaluate(Y, PROBA, {ODD: "auc"}, by=BY, ci=0.9), ax=ax),
    ],
)
def test_pictures(draw):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    draw(figure.add_subplot())
    figure.savefig(saved := io.BytesIO(), format="svg")
    xml.dom.minidom.parseString(saved.getvalue())
    check(saved.getvalue().decode())


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_report(tmp_path):
    ek.write_report(tmp_path / "a.html", Y, MODELS, "brier", by=BY, title=ODD)
    check((tmp_path / "a.html").read_text("utf-8"))
