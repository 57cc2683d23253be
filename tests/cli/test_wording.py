"""The library's messages come in the shell's terms, and users' text as it is."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import evalkit as ek
from evalkit._base.messages import Advice, say
from evalkit._cli.arguments import make_parser
from evalkit._cli.options import options_of
from evalkit._cli.wording import Wording

ROWS = np.arange(30)
CODES, NOISE = ROWS % 3, np.random.default_rng(0).normal(size=(30, 3))
LOGITS = 2 * np.eye(3)[CODES] + NOISE
TABLE = pd.DataFrame(
    {
        "code": CODES,
        "void": np.where(ROWS % 5, CODES, 255),
        "bit": ROWS % 2,
        "step": ROWS,
        "word": np.where(ROWS % 2, "yes", "no"),
        "margin": 4 * (ROWS % 2) - 2 + NOISE[:, 0],
        "p_no": expit(2 - 4 * (ROWS % 2) + NOISE[:, 0]),
        "padded": [f"{row} -1 -1" for row in ROWS],
        "ranked": [f"{row + 1} {row} -1" for row in ROWS],
        "grades": "[2, 0, 0, 1]",
        "points": "[7, 9, 3, 4]",
        "tags": "O O B",
        "others": "B O O",
    }
)
for prefix, matrix in {"z": LOGITS, "s": expit(LOGITS), "h": np.eye(3, dtype=int)[CODES]}.items():
    TABLE[[f"{prefix}{code}" for code in range(3)]] = matrix
TABLE[["p0", "p1", "p2"]] = softmax(LOGITS, axis=1)


@pytest.mark.parametrize(
    ("flags", "way_out"),
    [
        ("void --pred code --metrics accuracy", "--ignore-label 255"),
        ("void --pred p0 p1 p2 --metrics log_loss", "--ignore-label 255"),
        ("code --pred z0 z1 z2 --metrics auc", "--input logit"),
        ("code --pred z0 z1 z2 --metrics log_loss", "--input logit"),
        ("bit --pred s0 s1 --metrics auc", "--input score"),
        ("bit --pred margin --metrics brier", "--input logit"),
        ("bit --pred margin --metrics f1", "--threshold 0"),
        ("bit --pred bit --metrics auc --pos-label 0", "--input proba"),
        ("h0 h1 h2 --pred s0 s1 s2 --metrics accuracy", "--task multiclass"),
        ("word --pred p_no", "--pos-label no"),
        ("word --pred p_no --pos-label yes", "--pos-label no"),
        ("padded --pred ranked --metrics map@3", "--ignore-label -1"),
        ("grades --pred points --metrics ndcg@2", None),
        ("tags --pred others --metrics mean_f1", "--task multilabel"),
        ("bit --pred margin --time step", "--ci 0.95"),
        ("bit --pred margin --input logit --threshold 0 --metrics f1", "--input score"),
    ],
)
def test_a_refusal_names_flags_that_settle_it(cli, flags, way_out):
    TABLE.to_csv("a.csv")
    message = cli.error(f"score a.csv --truth {flags}")
    assert not re.search(r"\w=|\(\)|y_true|y_pred|at row", re.sub(r'"\w+\(.*?\)"', "", message))
    if way_out is not None:
        assert way_out.split()[0] in message
        cli(f"score a.csv --truth {flags} {way_out}")
        assert not cli.stderr


@pytest.mark.parametrize("label", ["task='x'", "pos_label=1", "at row 3", "my y_true", "y_pred"])
def test_users_text_comes_through_unchanged(cli, label):
    pd.DataFrame({"y": [label, "z"] * 2, "p": [0.1, 0.9, 0.2, 0.6]}).to_csv("a.csv")
    line = "score a.csv --truth y --pred p"
    assert repr(label) in cli.error(line)
    printed = cli(f"{line} --by y --metrics brier --pos-label", label)
    assert f"Positive class: {label!r}" in printed
    assert f"\n{label} " in printed


def test_a_column_called_as_an_argument_keeps_its_name(cli):
    Path("a.csv").write_text("y_true,y_pred,sample_weight\n1.5,2,3\n2.5,2,5\n")
    printed = cli("compare a.csv --truth y_true --pred y_pred sample_weight")
    assert "whether sample_weight or y_pred" in printed


@pytest.mark.parametrize("name", ["y_pred.csv", "all y_true rows.csv"])
def test_a_file_called_as_an_argument_keeps_its_name(cli, name):
    Path(name).write_text("y,p\n1.5,2\n2.5,inf\n")
    message = cli.error("score --truth y --pred p --metrics mae --", name)
    assert "--pred has an infinite value" in message
    assert name in message


def test_each_kind_of_option():
    wording = Wording(options_of(make_parser().parse_args(["score", "a"])), {"f1": ek.metric("f1")})
    message = say(
        "{pos_label} {labels} {per_class} {ci!s} {sample_weight} {average:macro}{}",
        Advice(" or in Python"),
        pos_label="sea lion",
        labels=[0, 1],
        per_class=True,
    )
    assert wording.reworded(message) == (
        "--pos-label 'sea lion' --labels 0 1 --per-class --ci --weight \"f1(average='macro')\""
    )
