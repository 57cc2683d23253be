"""Every result shows in a notebook, and users' text stays text."""

from xml.etree import ElementTree

import numpy as np
import pytest

import evalkit as ek

ODD = "<b>$a&b$</b>"
RNG = np.random.default_rng(0)
Y, P = np.arange(60) % 2, RNG.random(60)
NAMES = np.array([ODD, "z"])[Y]
METRIC = ek.metric("f1", name=ODD)


def leakage():
    return ek.check_leakage({ODD: Y, "y": Y}, {ODD: [5], "y": [0]}, target="y")


RESULTS = {
    "report": lambda: ek.evaluate(NAMES, P, METRIC, pos_label=ODD, by=np.repeat([ODD, "b"], 30)),
    "groups": lambda: ek.evaluate(Y, P, "auc", by=np.repeat([ODD, "b"], 30)).groups,
    "classes": lambda: ek.evaluate(NAMES, NAMES, "recall", pos_label="z", per_class=True),
    "gaps": lambda: ek.evaluate(Y, P, "auc", by=np.repeat([ODD, "b"], 30), ci=0.9).gaps(),
    "slices": lambda: ek.find_slices(P, P + 5 * (1 - Y), {"name": NAMES}, min_rows=5),
    "comparison": lambda: ek.compare(Y, {ODD: P, "b": 1 - P}, "auc"),
    "threshold": lambda: ek.tune_threshold(NAMES, P, pos_label=ODD),
    "cuts": lambda: ek.tune_cuts(NAMES, P, labels=[ODD, "z"]),
    "stack": lambda: ek.stack(Y, {ODD: P, "b": 1 - P}),
    "validation": lambda: ek.cross_validate(lambda _, y, X: X, Y, Y, METRIC),
    "leakage": leakage,
    "finding": lambda: leakage().findings[0],
    "accumulator": lambda: ek.Accumulator(METRIC),
}


def parse(result):
    return ElementTree.fromstring(result._repr_html_().replace("<br>", "\n"))


@pytest.mark.parametrize("name", RESULTS)
def test_users_text_stays_text(name):
    page = parse(RESULTS[name]())
    assert ODD in "".join(page.itertext())
    assert not list(page.iter("b"))
    assert not any("$" in text and text != "$" for text in page.itertext())
    styles = " ".join(element.get("style", "") for element in page.iter())
    assert "background" not in styles
    assert styles.count("color:") == styles.count("color:inherit")


def test_it_says_what_the_printed_result_says():
    report = ek.evaluate(Y, P, ci=0.9, n_resamples=50)
    for result in (report, ek.calibrate(Y, P), RESULTS["comparison"]()):
        assert "".join("".join(parse(result).itertext()).split()) == "".join(str(result).split())
    assert f"{report['auc'].low:.4f}" in report["auc"]._repr_html_()
    assert "delong" in RESULTS["comparison"]()["b"]._repr_html_()
