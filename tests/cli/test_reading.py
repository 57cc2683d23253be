"""The flags that say what the columns hold."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics as sk

RNG = np.random.default_rng(0)
Y, CODES = RNG.integers(2, size=60), RNG.integers(3, size=60)
LOGIT, LOGITS = 2 * Y - 1 + RNG.normal(size=60), np.eye(3)[CODES] + RNG.normal(size=(60, 3))
IS_KEPT = np.arange(60) % 5 > 0
WORDS = np.array(["cat", "dog", "eel"])


def write(**columns):
    pd.DataFrame(columns).to_csv("a.csv", index=False)


@pytest.mark.parametrize(
    ("true", "flags"),
    [
        (np.where(IS_KEPT, Y, -100), "--ignore-label -100"),
        (np.where(IS_KEPT, Y, -100), ""),
        (np.where(IS_KEPT, Y, 255.0), "--ignore-label 255"),
        (np.where(IS_KEPT, WORDS[Y], "<pad>"), "--ignore-label <pad> --pos-label dog"),
    ],
)
def test_logits_with_padding(cli, true, flags):
    write(y=true, z=LOGIT, other=-LOGIT)
    options = f"a.csv --truth y --input logit {flags} --metrics log_loss"
    found = cli.json(f"score {options} f1 --pred z")
    y, p = Y[IS_KEPT], expit(LOGIT[IS_KEPT])
    assert (found["n_rows"], found["n_ignored"]) == (48, 12)
    assert found["metrics"]["log_loss"]["value"] == pytest.approx(sk.log_loss(y, p))
    assert found["metrics"]["f1"]["value"] == pytest.approx(sk.f1_score(y, p >= 0.5))
    assert f"{sk.log_loss(y, 1 - p):.4f}" in cli(f"compare {options} --pred z other")


def test_columns_of_logits_go_by_their_names_also_in_a_plot(cli, tmp_path):
    write(y=np.where(IS_KEPT, WORDS[CODES], "pad"), **dict(zip(WORDS, LOGITS.T)))
    line = "score a.csv --truth y --pred eel cat dog --input logit --ignore-label pad --plot a.png"
    expected = sk.log_loss(CODES[IS_KEPT], softmax(LOGITS[IS_KEPT], axis=1))
    assert cli.values(line)["log_loss"] == pytest.approx(expected)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("prefix", ["", "y_"])
def test_one_hot_columns_are_matched_by_name(cli, prefix):
    truth = {f"{prefix}{name}": marks for name, marks in zip("abc", np.eye(3, dtype=int)[CODES].T)}
    write(**truth, **dict(zip(["p_a", "p_b", "p_c"], softmax(LOGITS, axis=1).T)))
    line = "score a.csv --task multiclass --metrics log_loss --pred p_c p_a p_b --truth"
    expected = sk.log_loss(CODES, softmax(LOGITS, axis=1))
    assert cli.values(line, *truth) == {"log_loss": pytest.approx(expected)}


def test_one_hot_truth(cli):
    probabilities = softmax(LOGITS, axis=1)
    write(**dict(zip("abc", np.eye(3, dtype=int)[CODES].T)), **dict(zip("pqr", probabilities.T)))
    line = "score a.csv --truth a b c --pred p q r --metrics accuracy"
    expected = sk.accuracy_score(CODES, LOGITS.argmax(axis=1))
    for flags in ("--task multiclass", ""):
        assert cli.values(f"{line} {flags}") == {"accuracy": pytest.approx(expected)}
        assert cli.stderr == ""


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("--truth padded --pred z --metrics auc", "--ignore-label"),
        ("--truth y --pred z --metrics log_loss", "--input logit"),
        ("--truth y --pred z --input proba", "outside [0, 1]"),
        ("--truth y --pred y --input label --metrics auc", "--input"),
        ("--truth y --pred z --input logit --threshold 2", "--input score"),
        ("--truth y --pred z --input logit --task regression", "--input has no meaning"),
    ],
)
def test_advice_is_in_terms_of_flags(cli, flags, advice):
    write(y=Y, padded=np.where(IS_KEPT, Y, 255), z=LOGIT)
    assert advice in cli.error(f"score a.csv {flags}")


def test_metrics_by_the_names_that_people_know(cli):
    write(y=Y, p=expit(LOGIT))
    found = cli.values("score a.csv --truth y --pred p --metrics ROC_AUC neg_log_loss sensitivity")
    expected = (
        sk.roc_auc_score(Y, LOGIT),
        -sk.log_loss(Y, expit(LOGIT)),
        sk.recall_score(Y, LOGIT > 0),
    )
    assert list(found.values()) == pytest.approx(expected)
