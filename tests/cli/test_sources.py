"""Standard input, pipes, packed files and folders of parts."""

import bz2
import gzip
import io
import json
import lzma
import os
import sys
import threading
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evalkit._cli import main, sources

TABLE = pd.DataFrame({"y": [0, 1, 1, 0], "p": [0.1, 0.8, 0.4, 0.3]})
SAVED = {
    "a.csv": TABLE.to_csv(index=False).encode(),
    "a.parquet": TABLE.to_parquet(),
    "a.jsonl": TABLE.to_json(orient="records", lines=True).encode(),
    "a.csv.gz": gzip.compress(TABLE.to_csv(index=False, sep=";", decimal=",").encode()),
    "a.json": b"\xef\xbb\xbf\n" + TABLE.to_json(orient="records", indent=1).encode(),
    "a.jsonl.xz": lzma.compress(TABLE.to_json(orient="records", lines=True).encode("utf-16")),
    "a.txt.bz2": bz2.compress(b"\xfe\xff" + TABLE.to_csv(sep="\t").encode("utf-16-be")),
    "titled.csv": b"[Results]\n" + TABLE.to_csv().encode(),
}
COLUMNS = "--truth y --pred p --metrics accuracy"
EXPECTED = {"accuracy": 0.75}


def pipe_in(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile("a.zip", "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return Path("a.zip")


@pytest.mark.parametrize("name", SAVED)
def test_each_format_on_standard_input_and_in_a_zip(cli, monkeypatch, name):
    pipe_in(monkeypatch, SAVED[name])
    assert cli.values(f"score - {COLUMNS}") == EXPECTED
    archive = zipped({"out/": "", f"out/{name}": SAVED[name], f"__MACOSX/out/._{name}": "x"})
    assert cli.values(f"score a.zip {COLUMNS}") == EXPECTED
    pipe_in(monkeypatch, archive.read_bytes())
    assert cli.values(f"score - {COLUMNS}") == EXPECTED


def test_standard_input_is_named_in_messages_and_read_once(cli, monkeypatch):
    pipe_in(monkeypatch, b"y,p\n0,0.1\n\n1,1.5\n")
    assert "line 4 of standard input" in cli.error("score - --truth y --pred p --metrics brier")
    assert "standard input is empty" in cli.error(f"score - {COLUMNS}")
    assert "Only one of the files" in cli.error("score - - --same-order")
    assert "Only one of the files" in cli.error("libsvm - -")


def test_libsvm_reads_standard_input_and_a_zip(cli, monkeypatch):
    zipped({"test": "1 1:1\n-1 1:2\n"})
    pipe_in(monkeypatch, b"1\n1\n")
    assert cli.values("libsvm a.zip -")["accuracy"] == 0.5


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_named_pipe(cli):
    os.mkfifo("pipe")
    writer = threading.Thread(target=Path("pipe").write_bytes, args=[SAVED["a.csv"]], daemon=True)
    writer.start()
    assert cli.values(f"score pipe {COLUMNS}") == EXPECTED


@pytest.mark.parametrize("name", ["../escaped.csv", "{folder}/escaped.csv", "*.csv"])
def test_a_members_name_is_no_path(cli, tmp_path, monkeypatch, name):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    zipped({name.format(folder=tmp_path): SAVED["a.csv"]})
    assert cli.values(f"score a.zip {COLUMNS}") == EXPECTED
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.zip", "scratch"]


@pytest.mark.parametrize(
    ("members", "method", "message"),
    [
        ({"a.csv": "", "b.csv": ""}, zipfile.ZIP_STORED, "holds 2 files ('a.csv', 'b.csv')"),
        ({}, zipfile.ZIP_STORED, "holds no file"),
        ({"a.csv": "y,p"}, zipfile.ZIP_BZIP2, "another method than deflate"),
        ({"inner.zip": "PK"}, zipfile.ZIP_STORED, "unpack it first"),
    ],
)
def test_a_zip_that_is_not_of_one_table(cli, members, method, message):
    zipped(members, method)
    assert message in cli.error(f"score a.zip {COLUMNS}")


def test_a_damaged_zip(cli):
    archive = zipped({"a.csv": SAVED["a.csv"]}, zipfile.ZIP_STORED)
    whole = archive.read_bytes()
    for damaged in (whole.replace(b"0.4", b"0.9"), whole[:-30]):
        archive.write_bytes(damaged)
        assert "not a whole zip file" in cli.error(f"score a.zip {COLUMNS}")


def test_a_zip_past_the_limit_is_refused_before_it_is_unpacked(cli, monkeypatch):
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("a.csv", SAVED["a.csv"])
        archive.infolist()[0].file_size = 3 * 10**9
    monkeypatch.setattr(sources.shutil, "copyfileobj", pytest.fail)
    assert "past the limit of 1 GB" in cli.error(f"score a.zip {COLUMNS}")


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_a_gzip_is_checked_to_its_end(cli, suffix):
    header, _, rows = SAVED["a.csv"].partition(b"\n")
    content = header + b"\n" + rows * 20_000 if suffix == "csv" else SAVED["a.jsonl"] * 20_000
    whole, path = gzip.compress(content, 0), Path(f"a.{suffix}.gz")
    for damaged in (b"0.9".join(whole.rsplit(b"0.4", 1)), whole[:-4], whole[:-2000]):
        path.write_bytes(damaged)
        assert "not a whole gzip file" in cli.error(f"score {path} {COLUMNS}")


def test_gzips_joined_end_to_end(cli):
    Path("A.CSV.GZ").write_bytes(gzip.compress(SAVED["a.csv"]) + gzip.compress(b"1,0.2\n"))
    assert cli.values(f"score A.CSV.GZ {COLUMNS}") == {"accuracy": 0.6}


def write_part(name, **columns):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), name)


def test_the_keys_of_folders_are_columns_but_not_those_above_the_table(cli):
    table = TABLE.assign(shop=["007", "a/b c", "007", "7"]).iloc[[3, 0, 1, 2]]
    table.to_parquet("p=1/y=1/out", partition_cols=["shop", "y"])
    for name in ("_SUCCESS", ".part.crc", "_metadata"):
        Path("p=1/y=1/out", name).write_bytes(b"PAR1")
    found = cli.json(f"score p=1/y=1/out {COLUMNS} --by shop")
    groups = {group["group"]: group["metrics"]["accuracy"]["value"] for group in found["groups"]}
    assert groups == {"007": 0.5, "7": 1, "a/b c": 1}
    assert not cli.stderr


def test_parts_are_matched_by_column_name_and_widened(cli):
    write_part("out/000000_0", y=[1, 2], p=[1, 2])
    write_part("out/000001_0", p=[3.25], y=[3], file_index=[9])
    write_part("out/000002_0", p=pa.array([], "int64"), y=pa.array([], "int64"))
    assert cli.values("score out --truth y --pred p --metrics max_error") == {"max_error": 0.25}
    write_part("out/000003_0", y=[4])
    assert f"empty on row 1 of {Path('out/000003_0')}" in cli.error("score out --truth y --pred p")


def test_parts_come_in_counting_order(cli):
    for number in range(12):
        write_part(f"out/part.{number}.parquet", p=[number + 0.5])
    pd.DataFrame({"y": np.arange(12) + 0.25}).to_csv("a.csv", index=False)
    assert cli.values("score a.csv out --same-order --metrics mae") == {"mae": 0.25}


def test_folders_that_are_not_one_table(cli):
    write_part("out/k=1/a.parquet", y=[0], p=[0.2])
    write_part("out/k=__HIVE_DEFAULT_PARTITION__/a.parquet", y=[1], p=[0.7])
    assert "'k' is empty" in cli.error(f"score out {COLUMNS} --by k")
    assert "lost their order" in cli.error(f"score out out --same-order {COLUMNS}")
    Path("out/more.csv").write_bytes(SAVED["a.csv"])
    assert "not 'more.csv'" in cli.error(f"score out {COLUMNS}")
    assert cli.json(f"score out {COLUMNS} --only-parquet")["n_rows"] == 2
    Path("out/more.csv").rename("out/README.md")
    assert (cli.json(f"score out {COLUMNS}")["n_rows"], cli.stderr) == (2, "")
    Path("out/k=1/b.parquet").touch()
    assert f"{Path('out/k=1/b.parquet')} cannot be read" in cli.error(f"score out {COLUMNS}")
    Path("out/test").mkdir()
    assert "not named key=value" in cli.error(f"score out {COLUMNS}")
    Path("out/_delta_log").mkdir()
    assert "Delta table" in cli.error(f"score out {COLUMNS}")


def test_parquet_columns_that_differ_in_case(cli):
    write_part("out/a.parquet", nested=[{"y": [1]}] * 2, y=[0, 1], Y=[1, 0])
    line = "--truth y --pred Y --metrics accuracy"
    assert cli.values(f"score out/a.parquet {line}") == {"accuracy": 0}
    write_part("out/b.parquet", Y=[0], y=[1])
    assert "differ only in case" in cli.error(f"score out {line}")


def test_a_console_that_lacks_a_letter(tmp_path, monkeypatch):
    TABLE.assign(g="日本").to_csv(tmp_path / "a.csv")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    main(["score", str(tmp_path / "a.csv"), *COLUMNS.split(), "--by", "g"])
    assert rb"\u65e5\u672c" in sys.stdout.buffer.getvalue()


def test_parquet_named_after_its_compression(cli):
    TABLE.to_parquet("a.parquet.gzip", compression="gzip")
    assert cli.values(f"score a.parquet.gzip {COLUMNS}") == EXPECTED
    TABLE.to_feather("a.feather")
    assert "save it as Parquet" in cli.error(f"score a.feather {COLUMNS}")


def test_sparks_vectors_of_probabilities(cli):
    fields = {"type": "int8", "size": "int32", "indices": pa.list_(pa.int32())}
    vector = pa.struct((fields | {"values": pa.list_(pa.float64())}).items())
    rows = [{"type": 1, "values": [1 - p, p]} for p in TABLE.p]
    write_part("out/part-0.parquet", y=TABLE.y * 1.0, p=pa.array(rows, vector))
    assert cli.values(f"score out {COLUMNS}") == EXPECTED


def test_a_partition_named_null(cli):
    TABLE.assign(g=["NULL", "NULL", "null", "a"]).to_parquet("out", partition_cols=["g"])
    groups = cli.json(f"score out {COLUMNS} --by g --match exact")["groups"]
    assert {own["group"]: own["n_rows"] for own in groups} == {"NULL": 2, "a": 1, "null": 1}


def test_bytes_in_parquet_are_text_where_they_can_be(cli):
    words, ids = ["né", "a\\b"], [b"\xff", b"\0\0"]
    raw = [word.encode() for word in words]
    write_part("a.parquet", id=ids, y=raw, items=[[word] for word in raw])
    write_part("b.parquet", id=ids[::-1], y=words[::-1], items=[[word] for word in words[::-1]])
    line = "score a.parquet b.parquet --id id"
    assert cli.values(f"{line} --truth y --metrics accuracy") == {"accuracy": 1}
    assert cli.values(f"{line} --truth items --metrics map@1") == {"map@1": 1}


def test_a_parquet_part_that_is_damaged_within(cli):
    for number in range(3):
        write_part(f"out/{number}.parquet", y=TABLE.y, p=TABLE.p)
    whole = Path("out/1.parquet").read_bytes()
    Path("out/1.parquet").write_bytes(whole[:4] + b"\xff" * 40 + whole[44:])
    assert f"{Path('out/1.parquet')} cannot be read" in cli.error(f"score out {COLUMNS}")


def write_text_parts(parts):
    for name, content in parts.items():
        Path("out", name).parent.mkdir(parents=True, exist_ok=True)
        Path("out", name).write_bytes(content)


def test_a_folder_of_text_tables(cli):
    write_text_parts(
        {
            "_SUCCESS": b"",
            "README.md": b"y,p\n1,0\n",
            "k=a/part-00000-c000.csv": b"y,p\n0,0.1\n1,0.8\n",
            "k=a/part-00001-c000.csv": b"",
            "k=b%2Fc/part-00000-c000.csv": b"y,p\n",
            "k=b%2Fc/part-00001-c000.csv.gz": gzip.compress(b"P,y\n0.4,1\n\n0.3,0\n"),
        }
    )
    found = cli.json(f"score out {COLUMNS} --by k")
    groups = {own["group"]: own["metrics"]["accuracy"]["value"] for own in found["groups"]}
    assert (groups, cli.stderr) == ({"a": 1, "b/c": 0.5}, "")
    assert "lost their order" in cli.error(f"score out out --same-order {COLUMNS}")


def test_dasks_parts_come_in_counting_order(cli):
    write_text_parts({f"{at}.part": f",p\n0,{at + 0.5}\n".encode() for at in range(12)})
    pd.DataFrame({"y": np.arange(12) + 0.25}).to_csv("a.csv", index=False)
    assert cli.values("score a.csv out --same-order --metrics mae") == {"mae": 0.25}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("b.csv", b"y,score\n1,0.5\n", "has the columns 'y', 'score'"),
        ("b.csv", b"1,0.5\n0,0.5\n", "the same header"),
        ("b.csv", b"y,p\n1,0.5\n0,high\n", "'high' on line 3"),
        ("b.csv", b"y,p\n1,0.5\n0", "is empty on line 3"),
        ("b.csv", b'y,p\n1,"0.5\n', "unterminated quote"),
        ("b.csv", b"y;p\n1;0,5\n", "another separator"),
        ("b.csv", b"y,p\n\xff,1\n", "not utf-8"),
        ("b.csv.gz", SAVED["a.csv.gz"][:-5], "not a whole gzip"),
        ("a.csv.gz", SAVED["a.csv.gz"], "beside its unpacked copy"),
        ("b.jsonl", SAVED["a.jsonl"], "neither Parquet nor CSV"),
    ],
)
def test_a_text_part_that_differs_or_is_damaged_is_named(cli, name, content, cause):
    write_text_parts({"a.csv": SAVED["a.csv"], name: content, "c.csv": SAVED["a.csv"]})
    message = cli.error(f"score out {COLUMNS}")
    assert cause in message
    assert str(Path("out", name)) in message


@pytest.mark.parametrize(("true", "found"), [(7, "7"), ("7", 7)])
def test_coco_ids_as_text_in_one_file(cli, true, found):
    def box(key):
        return {"image_id": key, "category_id": key, "bbox": [0, 0, 4, 4], "score": 1}

    listed = [{"id": true, "name": None}]
    truth = {"images": listed, "categories": listed, "annotations": [box(true)]}
    Path("a.json").write_text(json.dumps(truth))
    Path("b.json").write_text(json.dumps([box(found)]))
    report = cli.json("coco a.json b.json --per-class --metrics box_ap50")
    assert report["metrics"]["box_ap50"]["value"] == pytest.approx(1)
    assert report["classes"][0]["name"] == "7"


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_a_table_in_a_code_fence(cli, monkeypatch, name):
    Path(name).write_bytes(fenced := b"```text\n" + SAVED[name] + b"```\n")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(fenced)))
    assert cli.values(f"score {name} {COLUMNS}") == cli.values(f"score - {COLUMNS}") == EXPECTED
    Path(name).write_bytes(fenced.replace(b"0.3", b'"x"'))
    assert f"line {5 + (name == 'a.csv')} of" in cli.error(f"score {name} {COLUMNS}")


def test_polars_integers_of_128_bits(cli):
    pl = pytest.importorskip("polars")
    if not hasattr(pl, "Int128"):
        pytest.skip("older polars has no such type")
    ids, y = [-1, 65, 2**100, 2**100 + 1], [-3, 0, 256, 70_000]
    pl.DataFrame({"id": ids, "y": y}, dict.fromkeys(["id", "y"], pl.Int128)).write_parquet("a.pq")
    pd.DataFrame({"id": ids, "y": np.add(y, 0.5)})[::-1].to_csv("b.csv", index=False)
    assert cli.values("score a.pq b.csv --id id --metrics mae") == {"mae": 0.5}


def test_text_of_sixteen_bytes_is_no_integer(cli):
    write_part("a.parquet", y=[0], p=[0], g=pa.array([b"sixteen letters."], pa.binary(16)))
    assert cli.json(f"score a.parquet {COLUMNS} --by g")["groups"][0]["group"] == "sixteen letters."


@pytest.mark.parametrize(
    "keys",
    [
        *(pd.period_range("1969-12-31", periods=4, freq=own) for own in "DWMQY"),
        pd.date_range("2024-03-09", periods=4, tz="America/Los_Angeles", unit="ns"),
        pd.date_range("2024-03-09", periods=4, tz="Asia/Kolkata", unit="us"),
    ],
    ids=lambda keys: str(keys.dtype),
)
def test_pandas_periods_and_local_midnights_are_days(cli, keys):
    days = getattr(keys, "start_time", keys).strftime("%Y-%m-%d").tolist()
    TABLE.assign(k=keys).to_parquet("a.parquet")
    TABLE.assign(k=days)[::-1].to_csv("b.csv")
    found = cli.json(f"score a.parquet b.csv --id k --by k {COLUMNS}")
    assert [own["group"] for own in found["groups"]] == days
    assert [own["metrics"]["accuracy"]["value"] for own in found["groups"]] == [1, 1, 0, 1]


@pytest.mark.parametrize("zone", ["+05:30", "Asia/Kolkata", "UTC"])
def test_zoned_times_are_the_same_moments(cli, zone):
    times = pd.date_range("2024-03-09", periods=4, freq="h", tz="UTC")
    TABLE.assign(k=times.tz_convert(zone)).to_parquet("a.parquet")
    TABLE.assign(k=times)[::-1].to_csv("b.csv")
    assert cli.values(f"score a.parquet b.csv --id k {COLUMNS}") == EXPECTED


def test_only_a_text_table_may_have_another_separator(cli):
    Path("a.json").write_text('{"results": [{"y": 1, "p": 1}]}')
    assert cli.error(f"score a.json {COLUMNS}").endswith("its columns are 'results'.")
    Path("a.csv").write_text("y p\n1 1\n")
    assert "--sep" in cli.error(f"score a.csv {COLUMNS}")
