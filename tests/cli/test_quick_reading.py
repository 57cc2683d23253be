"""Each quick way to read a file gives what the plain one does, and refuses what it refuses."""

import random
from pathlib import Path

import numpy as np
import pytest

from evalkit._cli import list_cells, pieces
from evalkit._cli.arguments import make_parser
from evalkit._cli.cells import read_cells
from evalkit._cli.database import open_database
from evalkit._cli.inputs import open_inputs
from evalkit._cli.options import options_of
from evalkit._cli.sheets import plain_numbers, text
from evalkit._cli.sql import trimmed
from evalkit._inputs.ragged import split_into
from evalkit._reading.demands import demands_of

ODD_NUMBERS = (
    *("007", " 07", '"07"', "1_2", "+-1", "1\f", "NA", "", "nan", "inf", "true", "7%", '"1,5"'),
    *("1,5", "9007199254740993", "1e3", "-0", "+1", " 2 ", '"3"', "0.1234567890123456789", "1\n"),
)
ODD_ITEMS = (
    *("", "I1", "i1.", "007", "7.0", "0.5", "a,b", "a\tb", "a\xa0b", "e\u0301", "\0", "é" * 300),
    *("[i1]", "(1)", "f(x)", "-1"),
)


@pytest.fixture(scope="module")
def database():
    with open_database() as opened:
        yield opened


@pytest.fixture
def read(database, tmp_path, monkeypatch):
    """The cells of a file, or else the refusal, and whether some column is loaded as numbers."""
    monkeypatch.chdir(tmp_path)
    parser = make_parser()

    def read(rows, flags=""):
        Path("a.csv").write_text("".join(f"{row}\n" for row in ["id,y,p", *rows]), "utf-8")
        options = options_of(parser.parse_args(f"score a.csv --truth y --pred p {flags}".split()))
        database.run("ATTACH ':memory:' AS own; USE own")
        try:
            inputs = open_inputs(database, options)
            true, (predicted,), _ = read_cells(inputs, options, demands_of({}), are_models=False)
        except ValueError as error:
            return str(error), False
        finally:
            database.run("USE memory; DETACH own")
        if isinstance(true, np.ndarray):
            sides = [true.tolist(), predicted.tolist()]
        else:
            sides = [[sorted(set(row)) for row in true], list(predicted)]
        return repr(sides), inputs.predicted[0].is_typed_number

    return read


@pytest.mark.parametrize("cell", ODD_NUMBERS)
def test_numbers_are_read_as_their_text_is(read, monkeypatch, cell):
    rng = random.Random(cell)
    rows = [[f"r{at}", str(rng.randrange(3)), str(rng.randrange(3))] for at in range(30)]
    rows[rng.randrange(20, 30)][rng.choice([1, 2])] = cell
    rows = list(map(",".join, rows))
    found, _ = read(rows)
    monkeypatch.setattr(text, "plain_columns", lambda *_: set())
    assert read(rows) == (found, False)


def test_padded_ids_and_dates_leave_the_numbers_typed(read):
    assert read([f"00{at},{at % 2},0.0{at}" for at in range(30)])[1]
    misleads = plain_numbers.may_mislead
    assert not misleads(b"row_1,2024-01-02 03:04,05/06/2024,0.05\n", ",", in_first_column=True)
    assert misleads(b"05,1\n", ",", in_first_column=True)
    assert misleads(b"1:05:1\n", ":", in_first_column=False)


@pytest.mark.parametrize("item", ODD_ITEMS)
def test_varied_cells_are_split_as_repeated_ones_are(read, monkeypatch, item):
    rng = random.Random(item)
    mark, flags = rng.choice([(" ", ""), (" ", ""), ("| ", "--item-sep |")])
    cells = [[f"i{rng.randrange(9)}" for _ in range(rng.randrange(4))] for _ in range(24)]
    cells[rng.randrange(24)].insert(0, item)
    rows = [f'{at},"{mark.join(cells[at])}","{mark.join(cells[-1 - at])}"' for at in range(12)]
    found = read(rows, f"--task ranking {flags}")
    monkeypatch.setattr(list_cells, "_REPEATS_WORTH_CODING", 0)
    assert read(rows, f"--task ranking {flags}") == found


@pytest.mark.parametrize("mixer", [pieces._MIXER, 0], ids=["spread", "all collide"])
def test_pieces_are_those_of_split(monkeypatch, mixer):
    monkeypatch.setattr(pieces, "_MIXER", mixer)
    monkeypatch.setattr(pieces, "_CELLS_AT_ONCE", 3)
    rng = random.Random(0)
    known = [stem + end for stem in ("", "a" * 7, "a" * 8, "東京" * 4) for end in ("", "a", "b")]
    cells = ["|".join(rng.choices(known, k=rng.randrange(6))) for _ in range(200)] + [""] * 6
    lengths, codes, distinct = pieces.split_all(cells, "|")
    assert sorted(distinct) == sorted(set(known) - {""})
    found = split_into(lengths, np.array(distinct).take(codes))
    assert found == [list(filter(None, cell.split("|"))) for cell in cells]
    assert pieces.split_all([*cells, "a" * 10_000], "|") is None


@pytest.mark.parametrize(
    ("truth", "doubt"),
    [
        (["1 x x", "b c d", "e x x", "f g x"], "looks like padding"),
        (["0 1 1", "1 0 0 2", "2 0", "0 0 1"], "a grade and a score"),
    ],
)
def test_lists_in_arrays_are_doubted_too(cli, truth, doubt):
    ranked = ["1 2 3", "3 1 2 0", "2 1", "0 3 1"]
    Path("a.csv").write_text("\n".join(["y,p", *map(",".join, zip(truth, ranked))]))
    assert doubt in cli.error("score a.csv --truth y --pred p --metrics recall@3")


def test_lists_for_a_metric_of_matrices_are_refused_by_their_line(cli):
    Path("a.csv").write_text("y,p\n1 2,3 4\n5,6 7\n")
    assert "on line 3" in cli.error("score a.csv --truth y --pred p --metrics ndcg(k=2)")


def test_trimming_skips_only_bare_cells(database):
    rng, padding = random.Random(0), " \0\t\r\xa0"
    cells = ["".join(rng.choices(f"a!é東\n{padding}", k=rng.randrange(5))) for _ in range(300)]
    query = f"SELECT list({trimmed('cell')}) FROM (SELECT unnest(?) AS cell)"
    assert database.first(query, cells) == [cell.strip(padding) or None for cell in cells]
