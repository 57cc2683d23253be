"""What is packed has a limit, and what is wide costs only the columns that are read."""

import bz2
import gzip
import io
import json
import lzma
import sys
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evalkit as ek
from evalkit._cli import coco, database, sources
from evalkit._cli.sheets import parquet
from evalkit._inputs import packing

SMALL = packing.UnpackingLimit(10**6, 100)
MAE = "--truth y --pred p --metrics mae"
BOX = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 4, 4]}
TRUTH = json.dumps({"images": [{"id": 1}], "annotations": [BOX]}).encode()


def zipped(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", content)
    return packed.getvalue()


PACKERS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zip": zipped}


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(sources.fetch, "__defaults__", (SMALL,))
    monkeypatch.setattr(sources.unpacked, "__defaults__", (SMALL,))
    for module, name in [(coco, "DOCUMENTS"), (packing, "DOCUMENTS"), (parquet, "TABLES")]:
        monkeypatch.setattr(module, name, SMALL)


@pytest.mark.parametrize("ending", PACKERS)
def test_every_reader_refuses_before_it_unpacks(cli, monkeypatch, small_limits, ending):
    Path(name := f"a.{ending}").write_bytes(PACKERS[ending](b" " * 2_000_000))
    monkeypatch.setattr(sources, "open_packed", pytest.fail)
    monkeypatch.setattr(packing, "open_packed", pytest.fail)
    for line in ("score {} " + MAE, "libsvm {} b", "coco {} b"):
        assert f"{name} unpacks past the limit" in cli.error(line.format(name))
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(name).read_bytes())))
        assert "standard input unpacks past the limit" in cli.error(line.format("-"))
    with pytest.raises(ValueError, match="past the limit"):
        ek.detection.from_coco(name, [])


@pytest.mark.parametrize("ending", PACKERS)
def test_packed_coco_files_within_the_limit(cli, ending):
    Path(name := f"truth.json.{ending}").write_bytes(PACKERS[ending](TRUTH))
    Path("found.json").write_text(json.dumps([BOX | {"score": 1}]), encoding="utf-16")
    assert ek.evaluate(*ek.detection.from_coco(name, "found.json"))["box_ap"] == pytest.approx(1)
    assert cli.values(f"coco {name} found.json")["box_ap"] == pytest.approx(1)
    Path(name).write_bytes(Path(name).read_bytes()[:-9])
    assert "is not a whole" in cli.error(f"coco {name} found.json")


def test_a_large_file_that_packs_as_tables_do(cli, small_limits):
    rows = "".join(f"{at},{at + 0.5}\n" for at in range(100_000))
    Path("a.csv.gz").write_bytes(gzip.compress(f"y,p\n{rows}".encode(), 1))
    assert len(rows) > SMALL.size
    assert cli.values(f"score a.csv.gz {MAE}") == {"mae": 0.5}


def test_parts_and_layers_share_one_limit(cli, small_limits):
    Path("out").mkdir()
    part = gzip.compress(b"y,p\n" + b"1,1.5\n" * 100_000)
    for number in range(2):
        Path(f"out/{number}.csv.gz").write_bytes(part)
    assert "out unpacks past the limit" in cli.error(f"score out {MAE}")
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv.gz", part * 2)
    assert "a.zip unpacks past the limit" in cli.error(f"score a.zip {MAE}")


def test_only_the_parquet_columns_that_are_read_count(cli, small_limits):
    table = pa.table({"y": [1.5], "p": [2.0], "long": [np.zeros(400_000)]})
    pq.write_table(table, "a.parquet")
    assert cli.values(f"score a.parquet {MAE}") == {"mae": 0.5}
    assert "past the limit" in cli.error("score a.parquet --truth y --pred long")


@pytest.mark.parametrize("text", ["x" * 2000, b"x" * 2000], ids=["text", "bytes"])
def test_a_text_that_parquet_stores_once_counts_for_each_row(cli, small_limits, text):
    pq.write_table(pa.table({"y": [1.5] * 1000, "p": [2.0] * 1000, "g": [text] * 1000}), "a.pq")
    assert cli.values(f"score a.pq {MAE}") == {"mae": 0.5}
    assert "past the limit" in cli.error(f"score a.pq {MAE} --by g")


def test_a_json_record_past_the_limit(cli, monkeypatch):
    monkeypatch.setattr(database, "BIG_FILE", 10**9)
    Path("a.jsonl").write_text(json.dumps({"y": 1.5, "p": 2, "text": "x" * 34_000_000}))
    assert "past the limit of 16 MB" in cli.error(f"score a.jsonl {MAE}")


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.parquet"])
def test_two_wide_files(cli, name):
    """Any cost that grows with the square of the columns would take minutes."""
    record = {f"c{at}": 1 for at in range(10_000)}
    records = [record | {"y": y, "p": y + 0.5} for y in (1.5, 2.5)]
    if name == "a.csv":
        rows = [records[0], *(own.values() for own in records)]
        Path(name).write_text("\n\n".join(",".join(map(str, row)) for row in rows))
    elif name == "a.json":
        Path(name).write_text(json.dumps(records))
    else:
        pq.write_table(pa.Table.from_pylist(records), name)
    assert cli.values(f"score {name} {name} --same-order {MAE}") == {"mae": 0.5}


@pytest.mark.parametrize("width", [5, 15_000])
def test_a_row_whose_only_text_is_in_a_column_that_is_not_read(cli, width):
    rest = "," * width
    Path("a.csv").write_text(f"y,p{rest}z\n1,2{rest}\n,{rest}\n,{rest}note\n3,4{rest}\n")
    assert "'y' is empty on line 4" in cli.error(f"score a.csv {MAE}")
