"""A file as people save it gives the clean file's result, or a message that names the cause."""

import gzip
from pathlib import Path

import pandas as pd
import pytest

import evalkit as ek
from evalkit._cli import database

TABLE = pd.DataFrame(
    {
        "name": ["Ann", "Zoë", "Bo", "Cy", "Di"],
        "actual": [1200.5, -3.25, 0.07, 48.0, 7.5],
        "guess": [1000.25, -2.0, 0.5, 51.125, 7.0],
    }
)
CLEAN = TABLE.to_csv(index=False)
EUROPEAN = TABLE.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
EXPECTED = dict(ek.evaluate(TABLE.actual, TABLE.guess))
SCORE = "score a.csv --truth actual --pred guess"
SAVED = {
    "clean": CLEAN,
    "european excel": "\ufeff" + EUROPEAN,
    "semicolons and points": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "decimal commas in quotes": TABLE.to_csv(index=False, decimal=","),
    "pipes": CLEAN.replace(",", "|"),
    "title": '\ufeffResults, "final";;\r\n"over\ntwo lines"\n;;\n\n' + EUROPEAN,
    "title that names a column": "actual\nreport,guess\n" + CLEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "case and spaces": CLEAN.replace("actual,guess", ' ACTUAL\xa0, "Guess"').replace(",", " , "),
    "empty rows": "\n" + CLEAN.replace("\nBo", "\n\n,,\n  \n, ,,,\nBo") + ",,\n\n",
    "mixed line endings": CLEAN.replace("\n", "\r\n", 2),
    "late carriage returns": CLEAN.replace("\n", "\r\n").replace("\r\n", "\n", 1),
    "old mac": CLEAN.replace("\n", "\r"),
    "line break in a cell": CLEAN.replace("Ann", '"A\nnn, ""x"""'),
    "a total that is a word": CLEAN.replace("Bo", "total"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "thousands": CLEAN.replace("1200.5", '"1,200.5"').replace("1000.25", '"$1,000.25"'),
    "european thousands": EUROPEAN.replace("1200", "1.200").replace("1000,25", "1\xa0000,25 €"),
    "padded with NUL": CLEAN.replace("48.0", "48.0\0\0"),
    "full width": CLEAN.replace("48.0", "\uff14\uff18\uff0e\uff10"),
    "other signs": CLEAN.replace("-3.25", "(3.25)").replace("-2.0", "−2").replace("0.07", "7%"),
}


@pytest.mark.parametrize("name", SAVED)
def test_text_as_it_is_saved(cli, name):
    Path("a.csv").write_bytes(SAVED[name].encode())
    assert cli.values(SCORE) == EXPECTED
    assert not cli.stderr


@pytest.mark.parametrize("suffix", ["csv", "TSV", "txt", "parquet", "jsonl", "json"])
@pytest.mark.parametrize("packed", ["", ".gz"])
def test_formats(cli, suffix, packed):
    content = {
        "csv": CLEAN.encode(),
        "TSV": SAVED["tabs"].encode(),
        "txt": SAVED["tabs"].replace("\n", "\r\n").encode("utf-16"),
        "json": TABLE.to_json(orient="records", indent=2).encode(),
        "parquet": TABLE.to_parquet(),
        "jsonl": b"\xef\xbb\xbf\n" + TABLE.to_json(orient="records", lines=True).encode(),
    }[suffix]
    Path(name := f"a.{suffix}{packed}").write_bytes(gzip.compress(content) if packed else content)
    assert cli.values(f"score {name} --truth Actual --pred guess") == EXPECTED


@pytest.mark.parametrize(
    ("content", "cause", "flags"),
    [
        (EUROPEAN.encode("cp1252"), "--encoding cp1252", "--encoding cp1252"),
        (SAVED["tabs"].encode("utf-16-le"), "--encoding", "--encoding utf-16-le"),
        (CLEAN.replace(",", ":").encode(), "no column named 'actual'", "--sep :"),
    ],
)
def test_a_flag_settles_what_is_not_detected(cli, content, cause, flags):
    Path("a.csv").write_bytes(content)
    assert cause in cli.error(SCORE)
    assert cli.values(f"{SCORE} {flags}") == EXPECTED


@pytest.mark.parametrize(("mark", "error"), [(".", 0.25), (",", 250)])
def test_a_point_before_three_digits_is_ambiguous_among_semicolons(cli, mark, error):
    Path("a.csv").write_text("actual;guess\n1.500;1.250\n2.750;2.500\n")
    assert "decimals or thousands" in cli.error(SCORE)
    assert cli.values(f"{SCORE} --metrics mae --decimal {mark}") == {"mae": error}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("48.0", "n/a"), "'actual' has 'n/a' on line 5 of a.csv (row 4 of the data)"),
        ("Title\n\n" + CLEAN.replace("\nCy,48.0", "\n\nCy,high"), "'high' on line 8"),
        (CLEAN.replace("0.5\n", "NaN\n"), "'guess' has 'NaN' on line 4"),
        (CLEAN.replace("48.0", "4_8"), "'4_8' on line 5"),
        (CLEAN.replace("48.0", ""), "'actual' is empty on line 5"),
        (CLEAN + "checked by Bo\n", "is empty on line 7"),
        (CLEAN + "Total,1,2\n", "row of totals, 'Total', on line 7"),
        (CLEAN + "Mittelwert:,1,2\n", "row of totals, 'Mittelwert', on line 7"),
        (CLEAN + ",1252.82,1056.875\n", "is the sum of the others"),
        (CLEAN.replace("Bo", "Subtotal"), "row of totals, 'Subtotal', on line 4"),
        (CLEAN + CLEAN, "header stands again on line 7"),
        (CLEAN.replace("48.0", "48,0"), "more cells than the header's 3 on line 5"),
        (CLEAN.replace("48.0,51.125", "48,0,51,125"), "more cells than the header's 3 on line 5"),
        (CLEAN.replace("Bo", '"Bo'), "unterminated quote on line 4"),
        (SAVED["line break in a cell"] + 'Ed,1,"2', "unterminated quote on line 8"),
        (EUROPEAN.replace("0,07", "0.07"), "decimal mark is taken to be ','"),
        (CLEAN.replace("48.0", "inf"), "--truth has an infinite value on line 5"),
        (CLEAN.replace("name", "Actual").replace("actual", "ACTUAL"), "several columns"),
        ("Title\n" + CLEAN.replace("guess", "model"), "its columns are 'name', 'actual', 'model'"),
        (f"```csv\n{CLEAN}```\nHope this helps.\n", "code fence"),
        ("actual,guess\n", "no rows"),
        ("", "is empty"),
    ],
)
def test_what_is_no_data_is_an_error_with_its_row(cli, content, message):
    Path("a.csv").write_bytes(content.encode())
    assert message in cli.error(SCORE)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.parquet", "a.parquet cannot be read"),
        ("a.csv.gz", "not a whole gzip file"),
        ("a.jsonl", "not a JSON object"),
        ("a.xlsx", "save its sheet as CSV"),
    ],
)
def test_a_file_that_is_not_what_its_name_says(cli, name, message):
    Path(name).write_text(CLEAN)
    assert message in cli.error(f"score {name} --truth actual --pred guess")


@pytest.mark.parametrize(
    "name", ["a*", "a[b]", "a?", 'it\'s "x"', "a\\[b]", "guess=1/a", "http:/a"]
)
@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".jsonl"])
def test_names_are_neither_patterns_nor_sql(cli, name, suffix):
    truth, predicted = 'a"); DROP TABLE solution; --', "$.b/~0[*] {x}'"
    odd = TABLE.rename(columns={"actual": truth, "guess": predicted})
    for stem, table in ((name, odd), ("ab", odd[:2])):
        Path(stem).parent.mkdir(exist_ok=True)
        content = {
            ".csv": table.to_csv(index=False).encode(),
            ".parquet": table.to_parquet(),
            ".jsonl": table.to_json(orient="records", lines=True).encode(),
        }
        Path(stem + suffix).write_bytes(content[suffix])
    assert cli.values("score", name + suffix, "--truth", truth, "--pred", predicted) == EXPECTED


def test_duckdb_installs_and_loads_nothing():
    with database.open_database() as opened:
        for setting in ("autoinstall_known_extensions", "autoload_known_extensions"):
            assert opened.first("SELECT current_setting(?)", setting) is False


def test_progress_on_a_big_file_goes_to_stderr(cli, monkeypatch):
    Path("a.csv").write_text(CLEAN, encoding="utf-8")
    monkeypatch.setattr(database, "BIG_FILE", 10)
    assert cli.values(SCORE) == EXPECTED
    assert cli.stderr.startswith("Reading a.csv")


def test_a_submission_with_remarks(cli):
    TABLE[["name", "actual"]].to_csv("a.csv", index=False)
    TABLE[["name", "guess"]].assign(remarks="checked").to_csv("b.csv", index=False)
    assert "name the predictions with --pred" in cli.error("score a.csv b.csv --id name")
    assert cli.values("score a.csv b.csv --id name --pred guess") == EXPECTED
