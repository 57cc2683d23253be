"""Excel's workbooks, as people lay them out."""

import datetime
import io
import sys
import zipfile
import zlib
from pathlib import Path

import pytest
import xlsxwriter

from evalkit._cli.sheets import workbook
from evalkit._inputs.packing import UnpackingLimit

ROWS = [["id", "y", "p"], [1, 10, 11], [2, 20.5, 20.5], [3, 30, 28]]
OTHER = [["id", "y", "p"], [1, 10, 10], [2, 20, 20], [3, 30, 21]]
MAE = "--truth y --pred p --metrics mae"


def write(name="a.xlsx", hidden=(), **sheets):
    with xlsxwriter.Workbook(name, {"default_date_format": "dd/mm/yy"}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            if title in hidden:
                sheet.hide()


def test_a_title_and_empty_rows_and_columns(cli):
    rows = [[None, None, key, None, y, p] for key, y, p in ROWS]
    write(data=[[], [None, 'Results,\n"final"'], [], *rows[:2], [], *rows[2:]])
    assert (cli.values(f"score a.xlsx {MAE}"), cli.stderr) == ({"mae": 1}, "")
    write(data=[[], [None, "Two\nlines"], *rows, [], [None, None, "a\nb", None, "high", 1]])
    assert "'high' on row 8 of the sheet 'data' of a.xlsx" in cli.error(f"score a.xlsx {MAE}")
    write(data=[*ROWS, ["Total", 60.5, 59.5]])
    assert "row of totals, 'Total', on row 5" in cli.error(f"score a.xlsx {MAE}")


def test_cells_of_each_type(cli):
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        day, percent = (book.add_format({"num_format": form}) for form in ("d/m/yy", "0%"))
        sheet.write_row(0, 0, ["y", "p", "day", "store", "region"])
        for row, (true, score) in enumerate([(True, 0.75), (False, 0.5), (True, 0.25)], 1):
            sheet.write_boolean(row, 0, true)
            sheet.write_number(row, 1, score, percent)
            sheet.write_datetime(row, 2, datetime.date(2024, 2, 1 + row // 3), day)
            sheet.write(row, 3, "7" if row == 1 else 7.0)
        sheet.merge_range(1, 4, 2, 4, "north")
        sheet.write(3, 4, "south")
    line = "score a.xlsx --truth y --pred p --metrics brier"
    assert cli.values(line) == {"brier": pytest.approx((1 + 4 + 9) / 16 / 3)}
    for by, counts in [
        ("day", {"2024-02-01": 2, "2024-02-02": 1}),
        ("store", {"7": 3}),
        ("region", {"north": 2, "south": 1}),
    ]:
        groups = cli.json(f"{line} --by {by}")["groups"]
        assert {str(own["group"]): own["n_rows"] for own in groups} == counts


def test_an_error_is_no_label(cli):
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet("data")
        for number, row in enumerate([["y", "p", "q"], ["a", "a"], ["b", "a", "b"]]):
            sheet.write_row(number, 0, row)
        sheet.write_formula(1, 2, "=NA()", None, "#N/A")
    line = "score a.xlsx --truth y --metrics accuracy --pred"
    assert cli.values(line, "p") == {"accuracy": 0.5}
    assert "'q' has the error #N/A on row 2 of the sheet 'data'" in cli.error(line, "q")


def test_numbers_typed_as_text_beside_real_ones(cli):
    write(data=[["y", "p"], ["1,5", 1.25], [2.5, "2,75"]])
    assert cli.values(f"score a.xlsx {MAE} --decimal ,") == {"mae": 0.25}


def test_the_one_visible_sheet_with_the_columns(cli):
    write(hidden=["old"], notes=[["About y"], ["y"]], empty=[], old=OTHER, new=ROWS)
    assert (cli.values(f"score a.xlsx {MAE}"), cli.stderr) == ({"mae": 1}, "")
    assert cli.values(f"score a.xlsx {MAE} --sheet OLD") == {"mae": 3}
    assert "'notes', 'empty', 'old', 'new'" in cli.error(f"score a.xlsx {MAE} --sheet older")
    write(hidden=["old"], notes=[["About"]], old=OTHER)
    assert "no visible sheet with those columns" in cli.error(f"score a.xlsx {MAE}")


@pytest.mark.parametrize("command", ["score a.xlsx --pred p", "compare a.xlsx --pred p id"])
def test_several_sheets_with_the_columns(cli, command):
    write(old=OTHER, new=ROWS)
    line = f"{command} --truth y --metrics mae"
    assert "'old', 'new'; name one with --sheet" in cli.error(line)
    assert "3.0000" in cli(f"{line} --sheet old")


def test_the_sheets_of_two_files(cli):
    write(old=OTHER, new=ROWS)
    Path("a.csv").write_text("id,y\n3,30\n1,10\n2,20.5\n")
    line = f"--id id {MAE}"
    assert cli.values(f"score a.xlsx a.xlsx {line} --sheet new") == {"mae": 1}
    assert cli.values(f"score a.xlsx a.xlsx {line} --sheet old --pred-sheet new") == {
        "mae": pytest.approx(3.5 / 3)
    }
    assert "with --pred-sheet" in cli.error(f"score a.csv a.xlsx {line}")
    for flag in ("--sheet", "--pred-sheet"):
        assert cli.values(f"score a.csv a.xlsx {line} {flag} new") == {"mae": 1}
        assert f"{flag} is for" in cli.error(f"score a.csv a.csv --id id {flag} new")


def test_a_workbook_on_standard_input(cli, monkeypatch):
    write(data=ROWS)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("a.xlsx").read_bytes())))
    assert cli.values(f"score - {MAE}") == {"mae": 1}


def test_a_damaged_workbook(cli):
    write(data=ROWS)
    Path("a.xlsx").write_bytes(Path("a.xlsx").read_bytes()[:-100])
    assert "cannot be read as a workbook" in cli.error(f"score a.xlsx {MAE}")


@pytest.mark.parametrize("is_declared", [True, False])
def test_a_workbook_past_the_limit(cli, monkeypatch, is_declared):
    write(data=ROWS)
    with zipfile.ZipFile("a.xlsx", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/more.xml", b" " * 5_000_000)
        if not is_declared:
            member = archive.getinfo("xl/more.xml")
            member.file_size, member.CRC = 1, zlib.crc32(b" ")
    monkeypatch.setattr(workbook, "DOCUMENTS", UnpackingLimit(10**6, 100))
    assert "past the limit" in cli.error(f"score a.xlsx {MAE}")


def test_the_missing_reader_is_named(cli, monkeypatch):
    write(data=ROWS)
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    assert "needs python_calamine" in cli.error(f"score a.xlsx {MAE}")


def test_a_tables_own_row_of_totals_is_no_data(cli):
    """It needs no title, and a script leaves 0 in its formulas."""

    def add_table(sheet, left, rows):
        columns = [{"header": name, "total_function": "average"} for name in rows[0]]
        options = {"data": rows[1:], "columns": columns, "total_row": True}
        sheet.add_table(1, left, len(rows) + 1, left + len(columns) - 1, options)

    with xlsxwriter.Workbook("a.xlsx") as book:
        add_table(book.add_worksheet(), 1, [["a", "b", "c"], [1, 2, 3]])
        add_table(sheet := book.add_worksheet(), 1, ROWS)
        add_table(sheet, 5, [["cost"], [4]])
    assert (cli.values(f"score a.xlsx {MAE}"), cli.stderr) == ({"mae": 1}, "")
