"""The report's section on observed and expected events."""

import re

import numpy as np
import pytest

import evalkit as ek

RNG = np.random.default_rng(0)
RISK = RNG.random(600)
TRUE, SITE = RNG.random(600) < RISK / 3, np.arange(600) // 10


@pytest.fixture
def section(tmp_path, monkeypatch):
    """The section's text, or "" if a report lacks it."""
    monkeypatch.setattr("evalkit.plot._report.write_report.as_svg", lambda *_: "<svg/>")  # slow

    def written(*arguments, **options):
        page = ek.write_report(tmp_path / "r.html", *arguments, **options).read_text("utf-8")
        markup = page.partition("Do the risks come true?")[2].partition("<h2>")[0]
        return " ".join(re.sub("<[^>]*>", " ", markup).split())

    return written


def test_it_has_the_numbers_of_the_verbs_under_the_same_sampling(section):
    side = {"clusters": SITE, "sample_weight": 1 + SITE % 2, "ci": 0.9}
    text = section(TRUE, RISK, "brier", **side)
    for own in ek.evaluate(TRUE, RISK, ["oe_ratio", "calibration_intercept"], **side).values():
        assert f"{own:.4f} {own.low:.4f} to {own.high:.4f}" in text
    assert " ".join(str(ek.risk_table(TRUE, RISK, **side)._table()).split()) in text


def test_each_model_with_probabilities_has_a_table(section):
    text = section(TRUE, {"<old>": RISK, "new": RISK / 3, "margin": 4 * RISK - 2}, "auc")
    assert re.findall(r"(\S+) band risk", text) == ["&lt;old&gt;", "new"]


def test_without_a_positive_class_there_is_none(section):
    assert not section(np.where(TRUE, "a", "b"), np.c_[RISK, 1 - RISK], "log_loss")
