"""With msgspec and without it, a file gives what its parsed content gives."""

import gc
import gzip
import json
import random
import sys
import warnings

import pytest

from evalkit.detection import from_coco
from evalkit.detection._json import RecordArrays, parse_json

from scenes import random_files

TRUTH, RESULTS = random_files(2, 3, 2, 6)
TEXT = json.dumps(RESULTS)
ABSENT = object()
ODD = [ABSENT, None, True, "3", "é}, {", 3.0, 2.5, -1, 2**53 + 1, 2**63, 10**30, 10**400, []]
ODD += [float("nan"), float("inf"), [1, 2, 3], [1, 2, 3, "4"], [1, 2, 3, 10**30], [{}, {}]]


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr("evalkit.detection._typed_json._PIECE", 1)


def outcome(*files):
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            found = [
                [side.image_ids, side.categories]
                + [
                    (own.dtype, own.tolist())
                    for own in (side._boxes.lengths, *side._boxes.columns())
                ]
                for side in from_coco(*files)
            ]
        except ValueError as error:
            found = [type(error), str(error)]
    return repr(found), [str(own.message) for own in caught]


@pytest.fixture
def assert_read_alike(tmp_path, monkeypatch):
    def check(*texts):
        paths = tmp_path / "truth.json", tmp_path / "results.json"
        for path, text in zip(paths, texts):
            path.write_bytes(text if isinstance(text, bytes) else json.dumps(text).encode())
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, "msgspec", None)
            patch.delitem(sys.modules, "evalkit.detection._typed_json")
            plain = outcome(*paths)
        assert outcome(*paths) == plain
        if not any(isinstance(text, bytes) for text in texts):
            assert outcome(*texts) == plain

    return check


def changed(records, key, value):
    odd = {name: own for name, own in (records[-1] | {key: value}).items() if own is not ABSENT}
    return [*records[:-1], odd | {"segmentation": [[1, 2]]}]


@pytest.mark.parametrize("key", ["image_id", "category_id", "bbox", "score", "other"])
def test_any_value_in_a_result(key, assert_read_alike):
    for value in ODD:
        assert_read_alike(TRUTH, changed(RESULTS, key, value))


@pytest.mark.parametrize("key", ["image_id", "category_id", "bbox", "area", "iscrowd", "ignore"])
def test_any_value_in_an_annotation(key, assert_read_alike):
    for value in ODD:
        annotations = changed(TRUTH["annotations"], key, value)
        assert_read_alike(TRUTH | {"annotations": annotations}, RESULTS)


def test_any_shape_of_document(assert_read_alike):
    renamed = [own | {"id": own["id"] + 1} for own in TRUTH["categories"]]
    whole = TRUTH | {"annotations": RESULTS}
    for content in ([], {}, None, [1], RESULTS, whole, whole | {"categories": renamed}):
        assert_read_alike(TRUTH, content)
        assert_read_alike(content, RESULTS)


def test_any_spelling_of_a_file(assert_read_alike):
    texts = [TEXT.encode(encoding) for encoding in ("utf-8-sig", "utf-16")]
    texts += [json.dumps(RESULTS, indent=1).encode(), TEXT.replace(" ", "").encode(), b""]
    texts += [own.encode() for own in (TEXT[:-1], TEXT[:-1] + ",]", TEXT + TEXT, TEXT[1:-1])]
    for note in (b'"\xff"', b'"\\ud800"', b'"\\x"', b'"\n"', b"01", b"1e999", b"[" * 10**5):
        texts.append(TEXT.encode()[:-2] + b', "note": ' + note + b"}]")
    texts.append(TEXT.encode()[:-2] + b', "sc\\u006fre": 0.125}]')
    for text in texts:
        assert_read_alike(TRUTH, text)


def test_numbers_are_rounded_as_python_rounds_them():
    rng = random.Random(0)
    spelled = [f"{rng.getrandbits(90)}e{rng.randint(-350, 270)}" for _ in range(300)]
    spelled += [str(rng.getrandbits(bits)) for bits in range(50, 70)]
    record = '{{"image_id": 1, "category_id": 1, "bbox": [0, 0, 1, 1], "score": {}}}'
    found = parse_json(f"[{','.join(map(record.format, spelled))}]".encode(), "results")
    assert isinstance(found, RecordArrays)
    assert found.arrays["score"].tolist() == [*map(float, spelled)]


def test_a_packed_file_is_read_alike(tmp_path):
    (path := tmp_path / "results.json.gz").write_bytes(gzip.compress(TEXT.encode()))
    assert outcome(TRUTH, path) == outcome(TRUTH, RESULTS)


@pytest.mark.parametrize("is_enabled", [False, True])
def test_the_collector_is_left_as_it_was(is_enabled):
    (gc.enable if is_enabled else gc.disable)()
    try:
        outcome(TRUTH, RESULTS), outcome(RESULTS, TRUTH)
        assert gc.isenabled() == is_enabled
    finally:
        gc.enable()
