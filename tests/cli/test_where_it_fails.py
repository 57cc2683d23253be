"""--per-class, --slices and --html."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evalkit as ek

N = 1500
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "age": np.where(RNG.random(N) < 0.1, np.nan, RNG.integers(18, 90, N)),
        "day": np.datetime64("2024-01-01") + RNG.integers(60, size=N),
        "shop": RNG.choice(["a", "b", "c"], N),
    }
)
Y = RNG.integers(2, size=N)
HARD = TABLE["age"].isna() | ((TABLE["day"] > "2024-02-10") & (TABLE["shop"] == "c"))
RISK = 0.05 + 0.3 * (np.where(HARD, 1 - Y, Y) + 2 * RNG.random(N))
SCORE = "score rows.csv --truth y --pred p"


@pytest.fixture(autouse=True)
def _files(cli):
    table = TABLE.assign(y=Y, p=RISK)
    table.to_csv("rows.csv", index=False)
    table.to_csv("r.csv", index=False, sep=";", decimal=",", na_rep="NA")
    table.to_parquet("rows.parquet")
    table.assign(q=1 - RISK).to_csv("two.csv", index=False)


@pytest.mark.parametrize("name", ["rows.csv", "r.csv", "rows.parquet"])
def test_slices_are_of_the_other_columns(cli, name):
    found = cli.json(f"score {name} --truth y --pred p --slices")["slices"]["found"]
    expected = ek.find_slices(Y, RISK, TABLE).slices
    assert {own["rule"] for own in found} == {"age is missing", "day > 2024-02-10 and shop = c"}
    assert [own["value"] for own in found] == pytest.approx([own.value for own in expected])


def test_slices_of_named_columns(cli):
    printed = cli(f"{SCORE} --slices age")
    assert "age is missing" in printed
    assert "shop" not in printed
    assert "agee" in cli.error(f"{SCORE} --slices agee")


def test_per_class(cli):
    found = cli.json(f"{SCORE} --metrics recall --per-class --ci 0.9")
    expected = ek.evaluate(Y, RISK, "recall", per_class=True, ci=0.9)
    lows = [own["metrics"]["recall"]["low"] for own in found["classes"]]
    assert lows == [own["recall"].low for own in expected.classes.values()]
    assert "--per-class needs" in cli.error(f"{SCORE} --metrics brier --per-class")


def test_html(cli):
    cli(f"{SCORE} --metrics brier --slices --by shop --html one.html")
    page = Path("one.html").read_text("utf-8")
    assert f"{ek.brier_score_loss(Y, RISK):.4f}" in page
    assert "age is missing" in page
    cli("compare two.csv --truth y --pred q p --metric brier --html two.html")
    assert "p is better than q" in Path("two.html").read_text("utf-8")
    assert "does not exist" in cli.error(f"{SCORE} --html no/one.html")


def test_a_predicted_interval_is_two_columns(cli):
    pd.DataFrame({"y": [1.5, 2.5, 9], "low": [1, 2, 3], "high": [2, 3, 4]}).to_csv("band.csv")
    found = cli.values("score band.csv --truth y --pred low high --metrics interval_coverage")
    assert found == pytest.approx({"interval_coverage": 2 / 3})


def test_the_report_never_replaces_a_table(cli):
    assert "end the name with .html" in cli.error(f"{SCORE} --html rows.csv")
    assert len(pd.read_csv("rows.csv")) == N


def test_wrong_probabilities_are_named(cli):
    first = cli.json(f"{SCORE} --slices")["slices"]["found"][0]
    assert (first["kind"], first["fault"], first["observed"]) == ("wrong", "too sure", None)
    assert "too sure" in cli(f"{SCORE} --slices")


def test_slices_of_many_classes(cli):
    true = np.arange(N) % 30
    predicted = np.where(TABLE["shop"] == "b", (true + 1) % 30, true)
    TABLE.assign(y=[f"c{at}" for at in true], p=[f"c{at}" for at in predicted]).to_csv("many.csv")
    (found,) = cli.json("score many.csv --truth y --pred p --slices shop")["slices"]["found"]
    assert (found["rule"], found["kind"], found["value"]) == ("shop = b", "weak", 1)
