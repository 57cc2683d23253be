import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import evalkit as ek

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {"y": RNG.integers(2, size=60), "w": RNG.random(60), "g": RNG.choice([2, 10], 60)}
)
TABLE["p"], TABLE["q"] = (TABLE.y + 2 * RNG.random(60)) / 3, RNG.random(60)
TABLE["word"] = np.where(TABLE.y, "NA", "no")


def write(name="a.csv", **columns):
    (pd.DataFrame(columns) if columns else TABLE).to_csv(name, index=False)


def test_procs_auc_also_from_a_european_file(cli, public_data):
    line = "--truth outcome --pred s100b --pos-label Poor --metrics auc --ci 0.95"
    options = line.split()
    printed = cli("score", public_data / "aSAH.csv", *options)
    assert "0.7314  0.6301 to 0.8326" in printed
    saved = {"sep": ";", "decimal": ",", "encoding": "utf-8-sig", "lineterminator": "\r\n"}
    pd.read_csv(public_data / "aSAH.csv").to_csv("a.csv", index=False, **saved)
    assert cli("score a.csv", *options) == printed


def test_class_columns_go_by_name_and_not_in_sorted_order(cli, public_data):
    found = cli.values("score --pred VF F M L --truth obs --seed 0", public_data / "hpc_cv.csv")
    assert round(found["log_loss"], 3) == 0.802


def test_every_option_reaches_evaluate(cli):
    write()
    line = "score a.csv --truth word --pred p --pos-label na --threshold 0.4 --weight w --by g"
    found = cli.json(f"{line} --ci 0.9 --seed 3 --metrics AUC,f1 fbeta(beta=2,average=macro)")
    metrics = [
        "auc",
        "f1",
        ek.metric("fbeta", beta=2, average="macro", name="fbeta(beta=2,average=macro)"),
    ]
    options = {"threshold": 0.4, "sample_weight": TABLE.w, "by": TABLE.g, "ci": 0.9, "seed": 3}
    report = ek.evaluate(TABLE.word, TABLE.p, metrics, pos_label="NA", **options)
    assert {key: (e["value"], e["low"]) for key, e in found["metrics"].items()} == {
        key: (e, e.low) for key, e in report.items()
    }
    assert (found["pos_label"], found["n_rows"], found["task"]) == ("NA", 60, "binary")
    assert [group["group"] for group in found["groups"]] == [2, 10]
    assert found["groups"][1]["metrics"]["f1"]["value"] == report.groups[10]["f1"]
    assert cli("score a.csv --truth y --pred p") == f"{ek.evaluate(TABLE.y, TABLE.p)}\n"


@pytest.mark.parametrize(
    ("true", "predicted", "flags", "accuracy"),
    [
        (["007", "7", "NA", "no"], ["7", "7", "NA", "no"], "", 0.75),
        (["7", "7", "8", "9"], ["007", "7", "8", "9"], "--match exact", 0.75),
        (["1", "0", "1", "0"], ["1.0", "0.0", " 1", "1e0"], "", 0.75),
        (["TRUE", "False", "true", "FALSE"], [1, 0, 0, 0], "", 0.75),
        ([2**60, 2**60 + 1] * 2, [2**60] * 4, "", 0.5),
        (["1", "2", "2", "4+"], ["1", "2", "1", "4+"], "--labels 1,2,4+", 0.75),
        (["é", "e\u0301", "x", "x"], ["é", "é", "x", "é"], "", 0.75),
        (["good", "average", "poor", "average"], ["good"] * 4, "", 0.25),
    ],
)
def test_labels_stay_as_typed(cli, true, predicted, flags, accuracy):
    write(y=true, p=predicted)
    assert cli.values(f"score a.csv --truth y --pred p --metrics accuracy {flags}") == {
        "accuracy": accuracy
    }


@pytest.mark.parametrize(
    ("names", "classes", "flags"),
    [
        (["z", "a", "m"], "zam", ""),
        (["P(Z)", "P(A)", "P(M)"], "zam", ""),
        ([".pred_cab", ".pred_car", ".pred_cat"], ["cab", "car", "cat"], ""),
        (["p10", "p2", "p1"], [10, 2, 1], ""),
        (["x1", "x2", "x3"], "zam", "--labels z a m"),
    ],
)
def test_probability_columns_are_matched_to_their_classes(cli, names, classes, flags):
    p, true = np.random.default_rng(1).dirichlet([1, 1, 1], 20), np.arange(20) % 2
    write(y=np.array(list(classes))[true], **dict(zip(names, p.T)))
    found = cli.values(f"score a.csv --truth y --metrics log_loss {flags} --pred", *names)
    assert found["log_loss"] == pytest.approx(sk.log_loss(true, p, labels=[0, 1, 2]))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("score a.csv --truth y --pred nope", "its columns are 'y', 'w', 'g', 'p', 'q', 'word'"),
        ("score b.csv --truth y --pred p", "b.csv: No such file"),
        ("score .. --truth y --pred p", "folder"),
        ("score a.csv --pred p", "Name a column with --truth"),
        ("score a.csv --truth word --pred p", "as in --pos-label no"),
        ("score a.csv --truth y --pred p --pos-label yes", "the true labels are numbers"),
        (
            "score a.csv --truth word --pred p q",
            "list the class of each, in their order, in --labels",
        ),
        ("score a.csv --truth y --pred p --metrics aucc", "nearest names are 'auc'"),
        ("score a.csv --truth y --pred p --metrics fbeta", 'write "fbeta(beta=...)"'),
        ("score a.csv --truth y --pred p --metrics fbeta(2", "write options as in"),
        ("score a.csv --truth y --pred g --metrics f1 --task binary", "needs --threshold"),
        ("score a.csv --truth g --pred y", "--task multiclass"),
        ("score a.csv --truth y --pred g --metrics log_loss", "on line 2 of a.csv"),
        ("score a.csv --truth y --pred p --ci 95", "--ci must be a level"),
        ("score a.csv --truth y --pred p --plot out.doc", "end the name with"),
        ("score a.csv --truth y --pred p --plot no/out.png", "does not exist"),
        ("score a.csv --truth y --pred p --encoding x", "is unknown"),
        ("score a.csv a.csv --truth y --pred p", "Two files need --id"),
        ("score a.csv --trth y", "unrecognized arguments"),
        ("compare a.csv --truth y --pred p", "two or more"),
    ],
)
def test_a_mistake_gets_one_message(cli, line, message):
    write()
    assert message in cli.error(line)


@pytest.mark.parametrize(
    ("column", "stray", "flags"),
    [
        ("y", "n/a", ""),
        ("y", "7", "--pos-label 1"),
        ("y", "7", "--metrics auc"),
        ("word", "maybe", "--pos-label no"),
    ],
)
def test_a_stray_value_never_becomes_a_class(cli, column, stray, flags):
    write(y=TABLE[column].astype(str).mask(TABLE.index == 9, stray), p=TABLE.p)
    assert f"'{stray}' on line 11" in cli.error(f"score a.csv --truth y --pred p {flags}")


def test_a_submission_is_joined_in_any_order(cli):
    ids = ["007", "7", "NA", *range(100, 157)]
    write("solution.csv", Id=ids, target=TABLE.y, Usage="Public")
    pd.DataFrame({"target": TABLE.p, "id": list(map(str, ids))})[::-1].to_parquet(
        "submission.parquet"
    )
    assert cli.values("score solution.csv submission.parquet --id id") == dict(
        ek.evaluate(TABLE.y, TABLE.p)
    )


def test_several_targets_are_matched_by_name(cli):
    write("solution.csv", id=[1, 2], a=[1.5, 2], b=[10, 20])
    write("submission.csv", b=[22, 10], id=[2, 1], a=[2, 2.5])
    assert cli.values("score solution.csv submission.csv --id id --metrics mae") == {"mae": 0.75}


def test_missing_extra_and_repeated_ids_are_all_reported(cli):
    write("solution.csv", id=["007", "8", "9", "10"], y=[0, 1, 0, 1])
    write("submission.csv", id=["7", "8", "8"], y=[0.1, 0.2, 0.3])
    message = cli.error("score solution.csv submission.csv --id id")
    for part in ("missing 3 ids ('007', '9', '10')", "1 extra id ('7')", "1 repeated id ('8')"):
        assert part in message


def test_a_bad_prediction_is_placed_in_the_submission(cli):
    write("solution.csv", id=[1, 2, 3], y=[0, 1, 0])
    write("submission.csv", id=[3, 1, 2], y=[1.5, 0.2, 0.3])
    assert "line 2 of submission.csv" in cli.error(
        "score solution.csv submission.csv --id id --metrics brier"
    )


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_lists_of_items(cli, suffix):
    actual, ranked = [["007", "b"], ["c"], ["7"]], [["x", "007"], [], ["7", "007", "c"]]
    write("solution.csv", id=[1, 2, 3], items=[" ".join(row) for row in actual])
    table = pd.DataFrame({"id": [1, 2, 3], "prediction": ranked})[::-1]
    if suffix == "csv":
        table.assign(prediction=table.prediction.str.join("  ")).to_csv("s.csv", index=False)
    else:
        table.to_parquet("s.parquet")
        table.to_json("s.jsonl", orient="records", lines=True)
    line = f"score solution.csv s.{suffix} --id id --metrics"
    assert cli.values(f"{line} map@2") == {"map@2": ek.map_at_k(actual, ranked, 2)}
    assert cli.values(f"{line} mean_f1") == {"mean_f1": pytest.approx(1 / 3)}


def test_compare(cli):
    write()
    expected = ek.compare(TABLE.y, TABLE[["q", "p"]], "auc")
    assert cli("compare a.csv --truth y --pred q p") == f"{expected}\n"
    found = cli.json("compare a.csv --truth y --pred q,p --metrics auc brier")["metrics"]
    assert list(found) == ["auc", "brier"]
    assert found["auc"]["differences"]["p"]["p_value"] == expected["p"].p_value


def test_metrics_lists_them_all(cli):
    assert (
        sorted(line.split()[0] for line in cli("metrics").splitlines()[1:-2]) == ek.list_metrics()
    )
    assert cli.json("metrics")["metrics"]["rmse"]["bounds"] == [0, "inf"]


@pytest.mark.parametrize(
    "line",
    [
        "score a.csv --truth y --pred p --by g --ci 0.9",
        "score a.csv --truth y --pred g --metrics auc",
        "score a.csv --truth word --pred word --pos-label no",
        "score a.csv --truth w --pred p",
        "score a.csv --truth word --pred word --task ranking",
        "compare a.csv --truth y --pred p q",
    ],
)
def test_plot_saves_a_picture_and_still_prints(cli, line):
    write()
    assert cli(f"{line} --plot out.png") == cli(line)
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("module", "extra"), [("duckdb", "cli"), ("matplotlib.figure", "plot")])
def test_a_missing_extra_is_named(cli, monkeypatch, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    assert f"extra `{extra}`" in cli.error("score a.csv --truth y --pred p --plot out.png")
