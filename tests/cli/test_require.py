"""--require, and --risk-table."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evalkit as ek
from evalkit._cli import main

TRUE = np.arange(100) % 2
# Right in 70 rows, and in the shop b at chance.
RISK = np.where((np.arange(100) < 70) == TRUE, 0.8, 0.3) + np.arange(100) / 1000
SCORE = "score t.csv --truth y --pred p"


@pytest.fixture(autouse=True)
def _files(cli):
    table = {"y": TRUE, "p": RISK, "q": 0.1, "shop": np.where(np.arange(100) < 40, "a", "b")}
    pd.DataFrame(table).assign(site=np.arange(100) // 5).to_csv("t.csv", index=False)
    np.savetxt("y.txt", TRUE)
    np.savetxt("p.txt", RISK > 0.5)
    box = {"image_id": 1, "category_id": 1, "bbox": [10, 10, 40, 40]}
    truth = {"images": [{"id": 1}], "categories": [{"id": 1}], "annotations": [box]}
    Path("y.json").write_text(json.dumps(truth))
    Path("p.json").write_text(json.dumps([box | {"bbox": [10, 10, 40, 29], "score": 0.5}]))


@pytest.fixture
def fails(capsys):
    """What a run prints that must exit with 1."""

    def run(line, *more):
        with pytest.raises(SystemExit) as caught:
            main([*line.split(), *more])
        assert caught.value.code == 1
        return capsys.readouterr()

    return run


def test_every_rule_must_hold(cli, fails):
    assert cli(SCORE, "--require", "accuracy>=0.6", "log_loss<1").count("holds") == 2
    printed = fails(SCORE, "--require", "accuracy>=0.6", "--require", "accuracy>=0.8", "brier<0.1")
    assert printed.err.startswith(
        "evalkit: failed: accuracy >= 0.8 does not hold, as it is 0.7000; brier"
    )
    assert printed.out.startswith("Binary classification")


@pytest.mark.parametrize(
    "words",
    [
        ["accuracy>=0.7", "error_rate<=0.3"],
        ["ACC >= .7, error_rate <= 3e-1"],
        ["accuracy", ">=", "70%", "error_rate≤0.3"],
    ],
)
def test_a_value_at_the_bound_holds_however_the_rules_are_typed(cli, words):
    found = cli.json(SCORE, "--require", *words)
    assert [(own["bound"], own["holds"]) for own in found["required"]] == [(0.7, True), (0.3, True)]
    assert found["passed"] is True


def test_rounding_does_not_decide(cli, fails):
    Path("r.csv").write_text("y,p\n0.7,1\n")
    line = "score r.csv --truth y --pred p --metrics mae --require"
    assert cli.values(line, "mae<=0.3")["mae"] > 0.3
    fails(line, "mae>0.3")


def test_a_near_miss_shows_its_digits(fails):
    Path("r.csv").write_text("y,p\n0,0.4000004\n")
    assert "as it is 0.4000004." in fails("score r.csv --truth y --pred p --require mae<=0.4").err


@pytest.mark.parametrize("rule", ["precision>=0", "precision<=1"])
def test_an_undefined_value_fails(fails, rule):
    printed = fails("score t.csv --truth y --pred q --json --require", rule)
    found = json.loads(printed.out)
    assert (found["passed"], found["required"][0]["value"]) == (False, None)
    assert "as it is undefined" in printed.err


def test_a_rule_adds_its_metric_and_takes_none_away(cli):
    usual = cli.values(SCORE)
    rules = (
        "roc_auc>0.1",
        "fbeta(beta=2, average=macro)>0.1",
        "lift@10%<=10",
        "oe_ratio<2",
        "oe_ratio>0.5",
    )
    found = cli.values(SCORE, "--require", *rules)
    assert [*found] == [*usual, "fbeta(beta=2, average=macro)", "lift@10%", "oe_ratio"]
    assert found.items() >= usual.items()
    assert [*cli.values(SCORE, "--metrics", "f1", "--require", "auc>0.1")] == ["f1", "auc"]


def test_a_rule_says_how_cells_are_read(cli, fails):
    Path("r.csv").write_text("y,p\na b,c a b\nc,c d e\n")
    line = "score r.csv --truth y --pred p --require"
    assert cli.values(line, "precision@1>=0.5")["precision@1"] == 0.5
    fails(line, "precision@1>=0.5", "recall@2>0.8")


def test_groups_do_not_count_and_the_table_says_so(cli):
    assert "required of all the rows together" in cli(
        SCORE, "--by", "shop", "--require", "acc>=0.7"
    )


def test_a_failed_gate_still_writes_the_same_page(cli, fails, monkeypatch):
    monkeypatch.setattr("evalkit.plot._report.write_report.as_svg", lambda *_: "<svg/>")  # slow
    cli(SCORE, "--html", "free.html")
    fails(SCORE, "--html", "gated.html", "--require", "brier<0.01")
    assert Path("gated.html").read_bytes() == Path("free.html").read_bytes()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["auc"], "Without quotes"),
        (["auc", "f1>0.1"], "Without quotes"),
        (["f1>0.1", "auc"], "Without quotes"),
        (["f1>0.1", ""], "empty rule"),
        *(([rule], "a rule is a metric") for rule in ("auc=>0.7", "auc=0.7", "auc>=", "auc>=0,7")),
        *(([rule], "a rule is a metric") for rule in ("auc>=nan", "0.1<auc<0.9", "auc>=0.7.1")),
        (["f1>0.1", "mae<=1,000"], "cannot read 'mae<=1,000'"),
        (["acuracy>=0.7"], "accuracy"),
        (["fbeta>=0.7"], "beta"),
        (["error_rate<=5"], "lies from 0 to 1"),
    ],
)
def test_a_mistaken_rule_is_refused_before_any_file_is_read(cli, words, message):
    assert message in cli.error("score missing.csv --require", *words)


def test_the_other_commands_take_it_or_say_why_not(cli, fails):
    assert cli.json("libsvm y.txt p.txt --require acc>=0.7")["passed"]
    assert "fails" in fails("libsvm y.txt p.txt --require f1>0.9").out
    assert "the metrics are 'accuracy'" in cli.error("libsvm y.txt p.txt --require mcc>0")
    assert len(cli.values("coco y.json p.json --require box_ap>=0.5 box_ap(iou=0.3)>0.9")) == 13
    assert "0.5000" in fails("coco y.json p.json --metrics box_ap50 --require box_ap>0.5").err
    message = cli.error("compare t.csv --truth y --pred p q --require auc>0.7")
    assert "compare takes no --require" in message


@pytest.mark.parametrize(
    ("flag", "bands"), [("", 10), ("4", 4), ("0.5", [0.5]), ("0.35 0.5", [0.35, 0.5])]
)
def test_the_risk_table_is_the_librarys(cli, flag, bands):
    table = ek.risk_table(TRUE, RISK, bands, clusters=np.arange(100) // 5)
    line = f"{SCORE} --clusters site --risk-table {flag}"
    assert str(table._table()) in cli(line)
    pd.testing.assert_frame_equal(
        pd.DataFrame(cli.json(line)["risk_table"]), table.to_pandas(), check_dtype=False
    )


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("--risk-table 0", "--risk-table takes"),
        ("--risk-table 5 20", "--risk-table has an edge"),
        ("--risk-table --query site", "takes no --query"),
        ("--risk-table --task regression", "risk_table"),
    ],
)
def test_a_risk_table_that_cannot_be_made_is_refused(cli, more, message):
    assert message in cli.error(f"{SCORE} {more}")
