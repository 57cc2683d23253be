"""No text file loses a row in silence."""

import csv
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evalkit._cli import files
from evalkit._cli.sheets import header, text

SCORE = "score a.txt --truth y --pred p --metrics mae"
TEXTS = st.lists(st.text('a ",\t\n', max_size=4), min_size=1, max_size=6)
with_files = settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])


def write(content):
    Path("a.txt").write_bytes(content.encode())


def unquoted(texts, separator="\t"):
    rows = [("t", "y", "p"), *((cell, "0", str(at)) for at, cell in enumerate(texts))]
    write("".join(separator.join(row) + "\n" for row in rows))


def assert_has_rows(cli, n_rows, flags=""):
    found = cli.json(f"{SCORE} {flags}")
    assert (found["n_rows"], found["metrics"]["mae"]["value"]) == (n_rows, (n_rows - 1) / 2)


@with_files
@given(TEXTS, st.sampled_from(",\t"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_any_text_that_a_csv_writer_quoted(cli, texts, separator, quoting):
    table = pd.DataFrame({"t": texts, "y": 0, "p": range(len(texts))})
    table.to_csv("a.txt", sep=separator, quoting=quoting, index=False)
    assert_has_rows(cli, len(texts), "--quotes on")


@with_files
@given(st.lists(st.text('a ",', max_size=4), min_size=1, max_size=6))
def test_any_text_between_tabs_that_nobody_quoted(cli, texts):
    unquoted(texts)
    assert_has_rows(cli, len(texts))


@pytest.mark.parametrize(
    "texts", [['"Hi" he said', "b"], ["a", '"open', "c"], ['5" disk', 'b"'], ["a", '"']]
)
def test_quotes_between_tabs_that_can_only_be_text(cli, texts):
    unquoted(texts)
    assert_has_rows(cli, len(texts))
    assert not cli.stderr


@pytest.mark.parametrize("separator", ["\t", ","])
def test_rows_between_two_quotes(cli, separator):
    unquoted(['"open', "b", 'close"', "d"], separator)
    if separator == ",":
        assert "A quote on line 2 of a.txt" in cli.error(SCORE)
    else:
        assert_has_rows(cli, 4)
    assert_has_rows(cli, 4, "--quotes off")
    assert not cli.stderr
    assert cli.json(f"{SCORE} --quotes on")["n_rows"] == 2
    assert not cli.stderr


def test_cells_of_several_lines_between_tabs_stay_cells(cli):
    write('t\ty\tp\n"def f():\n\treturn\n"\t0\t0\nb\t0\t1\n')
    assert_has_rows(cli, 2)
    assert not cli.stderr


def test_a_quoted_file_that_was_cut_short_is_not_read_as_unquoted(cli):
    write('"y"\t"p"\n"a"\t"a"\n"b"\t"b')
    assert "unterminated quote on line 3" in cli.error("score a.txt --truth y --pred p")


def test_a_cell_that_goes_on_after_its_quote(cli):
    unquoted(['"Hi" he said', "b"], ",")
    assert "--quotes off" in cli.error(SCORE)
    assert_has_rows(cli, 2, "--quotes off")


@pytest.mark.parametrize("size", [3_000_000, 33_000_000])
def test_a_long_last_line(cli, size):
    write("y,p,t\n0,0,a\n0,1," + "x" * size + "\n")
    assert_has_rows(cli, 2)


def test_past_the_longest_row(cli, monkeypatch):
    for module in (files, header):
        monkeypatch.setattr(module, "LONGEST_ROW", 50)
    unquoted(["a", "x" * 60])
    assert "longer than the limit of 50" in cli.error(SCORE)
    unquoted(["a", '"b', *"c" * 20], ",")
    assert "unterminated quote on line 3" in cli.error(SCORE)
    monkeypatch.undo()
    csv.field_size_limit(files.LONGEST_ROW)


def test_rows_that_duckdb_loses_are_noticed(cli, monkeypatch):
    query = text.CsvSheet._query
    monkeypatch.setattr(text.CsvSheet, "_query", lambda *given: f"{query(*given)} LIMIT 2")
    unquoted("abc")
    assert "Only 2 of the 3 rows" in cli.error(SCORE)


@pytest.mark.parametrize("separator", [",", "\t", " "])
def test_row_names_from_r(cli, separator):
    write('"y","p"\n"first",0,0\n"second",0,1\n'.replace(",", separator))
    assert cli.values(SCORE, "--sep", separator) == {"mae": 0.5}


@pytest.mark.parametrize("content", ["y,p\n0,0,1\n1,0,8\n", '"y","p"\n"a",0,1\n"a",0,8\n'])
def test_a_cell_too_many_that_may_be_no_row_name(cli, content):
    write(content)
    assert "row.names = FALSE" in cli.error(SCORE)


@pytest.mark.parametrize("layout", ["columns", "index", "split", "table", "lists"])
def test_json_that_is_not_by_lines(cli, layout):
    if layout == "lists":
        Path("a.json").write_text('{"y": [0, 1, 1], "p": [0, 1, 0]}')
    else:
        pd.DataFrame({"y": [0, 1, 1], "p": [0, 1, 0]}).to_json("a.json", orient=layout)
    assert "JSON Lines" in cli.error("score a.json --truth y --pred p --metrics accuracy")


@pytest.mark.parametrize("cell", [r'"say \"hi\", ok"', r'"\"a\" b"', '"a\\"\nb\\\\"'])
def test_quotes_as_spark_escapes_them(cli, cell):
    unquoted([cell, "b"], ",")
    # A line that ends after the escaped quote is a whole row without the flag, but a short one.
    assert ("is empty on line 2" if "\n" in cell else "--quotes backslash") in cli.error(SCORE)
    assert_has_rows(cli, 2, "--quotes backslash")


def test_one_column_may_be_several_with_another_separator(cli):
    unquoted("ab", " ")
    assert "--sep" in cli.error(SCORE)


@pytest.mark.parametrize("spaces", [" ", "  ", "     "])
def test_quoted_cells_after_spaces(cli, spaces):
    rows = ["t,_y,_p", '_"a, b",_"cat",_"cat"', 'c,dog,_"dog"', '"d,  ""e""",_"eel",cat']
    write("\n".join(rows).replace("_", spaces))
    assert cli.values("score a.txt --truth y --pred p --metrics accuracy") == {"accuracy": 2 / 3}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[{"y": 1, "p": 2},\n', "breaks off"),
        ('[{"y": 1, "p": 2}', "a.json cannot be read"),
        ('[{"y": 1, "p": 2}] [{"y": 1, "p": 2}]', "a.json cannot be read"),
        ('[{"y": 1, "p": 2}, [1, 2]]', "record 2 of a.json is not a JSON object"),
        ('[{"y": 1, "p": 2}, {"y": 1}]', "'p' is empty on record 2 of a.json"),
        ("[]", "is empty"),
    ],
)
def test_a_json_array_that_is_not_whole(cli, content, cause):
    Path("a.json").write_text(content)
    assert cause in cli.error("score a.json --truth y --pred p --metrics mae")
