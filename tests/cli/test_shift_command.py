"""`evalkit shift`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evalkit as ek


def table(seed, n=400):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": np.arange(n) + seed * n,
            "age": rng.normal(40, 10, n).round(1),
            "shop": rng.choice(np.array(["a", "b", None]), n),
            "born": pd.Timestamp("1960") + pd.to_timedelta(rng.integers(9999, size=n), "D"),
            "rate": (rng.integers(5, size=n) / 10).astype(np.float32),
        }
    )


@pytest.fixture
def tables(cli):
    train, test = table(0), table(1).eval("age = age + 5")
    train.assign(y=1, old=2).to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    return train.assign(old=2), test


def test_it_prints_what_the_function_does(cli, tables):
    expected = ek.check_shift(*tables)
    assert cli("shift train.csv test.csv --target y") == f"{expected}\n"
    found = cli.json("shift train.csv test.csv --target y")
    assert (found["found"], found["shifted"], found["auc"]) == (True, ["age"], expected.auc)
    assert found["columns"]["age"]["psi"] == expected.columns["age"].psi
    assert found["skipped"] == {"old": "only in train", "id": "id"}


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("b.csv", lambda t, name: t.to_csv(name, sep=";", decimal=",")),
        ("b.csv", lambda t, name: t.rename(columns=str.upper).iloc[:, ::-1].to_csv(name)),
        ("b.csv", lambda t, name: t.to_csv(name, date_format="%d/%m/%Y", na_rep="NA")),
        ("b.parquet", lambda t, name: t.to_parquet(name)),
    ],
    ids=["semicolons", "other capitals and order", "other dates", "parquet"],
)
def test_the_way_a_file_was_saved_is_no_shift(cli, tables, name, save):
    save(tables[1], name)
    assert cli(f"shift train.csv {name} --target y") == cli("shift train.csv test.csv --target y")


def test_a_column_is_read_as_one_in_both_files(cli):
    """Alone, the second file's days could be months, and its codes would be numbers."""
    Path("a.csv").write_text("day,code\n" + "01/02/2024,007\n25/02/2024,12\n" * 50)
    Path("b.csv").write_text("day,code\n" + "01/02/2024,12\n03/02/2024,12\n" * 50)
    found = cli.json("shift a.csv b.csv")["columns"]
    assert found["code"]["change"] == "code = 12 in 50.0% of train, 100.0% of test"
    assert "2024-02-03" in found["day"]["change"]


def test_the_gate_the_plot_and_the_page(cli, tables):
    cli("shift train.csv test.csv --columns shop,born --fail-if-shifted")
    with pytest.raises(SystemExit) as caught:
        cli("shift train.csv test.csv --fail-if-shifted --plot a.png --html a.html")
    assert caught.value.code == 1
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    page = Path("a.html").read_text(encoding="utf-8")
    assert "higher: median" in page
    assert "<svg" in page


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train.csv test.csv --target z", "train.csv has no column named 'z' for --target"),
        ("train.csv test.csv --group old", "test.csv has no column named 'old' for --group"),
        ("train.csv other.csv", "so no feature can be compared"),
        ("train.csv ids.csv", "to compare anyway in --columns"),
        ("train.csv serial.csv", "'born' holds dates in train.csv but numbers in serial.csv"),
        ("train.csv units.csv", "remove it if it holds units"),
        ("train.csv twice.csv", "several columns named 'age'"),
        (
            "train.csv test.csv --test-sheet a",
            "--test-sheet is for a second file that is a workbook",
        ),
        ("train.csv test.csv --target y --columns y age", "which is the target"),
    ],
)
def test_mistakes(cli, tables, line, message):
    Path("other.csv").write_text("a,b\n1,2\n")
    Path("twice.csv").write_text("age,age\n1,2\n")
    Path("serial.csv").write_text("age,born\n30,25000\n40,26000\n")
    Path("units.csv").write_text("age,rate\nyears,%\n" + "30,0.1\n" * 20)
    tables[1][["id"]].to_csv("ids.csv", index=False)
    assert message in cli.error(f"shift {line}")
