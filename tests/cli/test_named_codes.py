"""--labels 0=cat,1=dog, for one class a row."""

import json
from pathlib import Path

import numpy as np
import pytest

import evalkit as ek

RNG = np.random.default_rng(0)
TRUE = np.arange(90) % 3
ODDS = np.exp(RNG.normal(size=(90, 3)) + 2 * np.eye(3)[TRUE])
PROBA = ODDS / ODDS.sum(axis=1, keepdims=True)
SCORE = "score pets.jsonl --truth"


@pytest.fixture(autouse=True)
def pets(cli):
    rows = (
        {"y": y, "is_other": min(y, 1), "said": f"{y}=x", "backwards": p[::-1]}
        | dict(zip(["cat", "dog", "owl", "a", "b", "c"], 2 * p))
        for y, p in zip(TRUE.tolist(), PROBA.tolist())
    )
    Path("pets.jsonl").write_text("\n".join(map(json.dumps, rows)))


@pytest.mark.parametrize(
    "flags",
    [
        "--pred a b c --labels 0=cat,1=dog,2=owl",
        "--pred owl cat dog --labels 0=cat 1=dog 2=owl",
        "--pred c a b --labels 2=owl,0=cat,1=dog",
        "--pred backwards --labels 2=owl,1=dog,0=cat",
    ],
)
def test_columns_go_by_name_or_as_listed(cli, flags):
    found = cli.json(f"{SCORE} y {flags} --metrics log_loss f1 --per-class")
    assert found["metrics"]["log_loss"]["value"] == pytest.approx(ek.log_loss(TRUE, PROBA))
    assert [own["class"] for own in found["classes"]] == ["cat", "dog", "owl"]


def test_the_positive_class_by_name(cli):
    line = f"{SCORE} is_other --pred cat --labels 0=cat,1=other --metrics auc"
    expected = ek.roc_auc_score(TRUE == 0, PROBA[:, 0])
    assert cli.values(f"{line} --pos-label cat")["auc"] == pytest.approx(expected)
    assert "named after 'cat'" in cli.error(line)


def test_a_truth_of_text_is_matched_as_typed(cli):
    found = cli.values(f"{SCORE} said --pred a b c --labels 0=x,1=x,2=x --metrics log_loss")
    assert found["log_loss"] == pytest.approx(ek.log_loss(TRUE, PROBA))


def test_a_truth_of_several_columns_has_no_codes(cli):
    line = f"{SCORE} a b c --pred cat dog owl --labels 0=cat,1=dog,2=owl --metrics log_loss"
    assert "list just the names" in cli.error(line)
