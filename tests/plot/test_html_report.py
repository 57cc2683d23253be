"""`write_report`: the file is parsed, and its numbers are checked against the verbs'."""

import re
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import evalkit as ek
from evalkit._verbs.slices.find_slices import slices_of

N = 1500
RNG = np.random.default_rng(0)
TABLE = {"age": RNG.integers(18, 90, N), "shop": RNG.choice(["a", "b", "c"], N)}
HARD, Y, AMOUNTS = TABLE["shop"] == "c", RNG.integers(2, size=N), RNG.normal(size=N)
RISK = 0.05 + 0.3 * (np.where(HARD, 0.5, Y) + 2 * RNG.random(N))
CLASSES = RNG.integers(3, size=N)
SHARES = 0.8 * RNG.dirichlet(np.ones(3), N) + 0.2 * np.eye(3)[np.where(HARD, 0, CLASSES)]
TASKS = {
    "binary": (Y, RISK),
    "multiclass": (CLASSES, SHARES),
    "regression": (AMOUNTS, AMOUNTS + RNG.normal(size=N) * (0.2 + HARD)),
}


@pytest.fixture
def write(tmp_path):
    def parsed(*data, **options):
        text = ek.write_report(tmp_path / "report.html", *data, **options).read_text("utf-8")
        assert len(text.encode()) < 600_000
        return ElementTree.fromstring(re.sub("<meta [^>]*>", "", text))

    return parsed


def text_of(element):
    return "".join(element.itertext())


def numbers_in(element):
    found = re.findall(r"(?<![\w.])[-+]?\d[\d,]*\.?\d*(?:e-\d+)?", " ".join(element.itertext()))
    return [float(number.replace(",", "")) for number in found]


def printed(*numbers):
    return pytest.approx(list(numbers), abs=5.1e-5)


def cells_of(page, kind):
    """Each cell of the tables of a kind, by the names of its line and its column."""
    return {
        (line[0].text.strip(), heading.text): cell
        for table in page.iterfind(f".//table[@class='{kind}']")
        for line in table.iterfind("tbody/tr")
        for heading, cell in list(zip(table.iterfind("thead/tr/th"), line))[1:]
    }


@pytest.mark.parametrize("task", TASKS)
def test_its_numbers_are_evaluates(write, task):
    page = write(*TASKS[task], features=TABLE, by=TABLE["shop"], ci=0.9)
    report = ek.evaluate(*TASKS[task], by=TABLE["shop"], ci=0.9, per_class=task != "regression")
    cards = {card.get("data-metric"): card for card in page.iterfind(".//div[@class='card']")}
    assert list(cards) == list(report)
    for key, value in report.items():
        assert numbers_in(cards[key])[:3] == printed(value, value.low, value.high)
    for kind, parts in (("groups", report.groups), ("classes", report.classes or {})):
        cells = cells_of(page, kind)
        for name, own in parts.items():
            assert numbers_in(cells[str(name), "rows"]) == [own.n_rows]
            for key, value in own.items():
                assert numbers_in(cells[str(name), key]) == printed(value, value.low, value.high)
    slices = ek.find_slices(*TASKS[task], TABLE, ci=0.9)
    worst = slices.slices[0]
    assert numbers_in(cells_of(page, "slices")[worst.rule, slices.metric]) == printed(worst.value)
    verdict = text_of(page.find(".//div[@class='verdict']"))
    assert "That is better than giving every row the same prediction" in verdict
    assert f"{'worst' if task == 'regression' else 'wrong'} where {worst.rule}" in verdict
    assert len(page.findall(".//figure/svg")) == (3 if task == "regression" else 6)


def test_several_models_get_compares_verdict(write):
    models, weights = {"old": RNG.random(N), "new": RISK}, RNG.random(N)
    page = write(Y, models, ["auc", "brier"], sample_weight=weights)
    assert "new is better than old" in text_of(page.find(".//div[@class='verdict']"))
    for key in ("auc", "brier"):
        value = ek.evaluate(Y, RISK, key, sample_weight=weights, ci=0.95)[key]
        assert numbers_in(cells_of(page, "metrics")[key, "new"]) == printed(
            value, value.low, value.high
        )
        gap = ek.compare(Y, models, key, sample_weight=weights)["new"]
        cell = cells_of(page, "differences")[key, "new"]
        assert numbers_in(cell) == printed(gap.difference, gap.low, gap.high)


def test_users_text_stays_text_and_nothing_is_fetched(write):
    odd = "<i a=\"'>$&{}$</svg>"
    names = np.array([odd, "z"])
    page = write(
        names[Y],
        {odd: RISK, "b": 1 - RISK},
        {odd: "f1"},
        pos_label="z",
        by={odd: names[HARD * 1]},
        features={odd: names[HARD * 1]},
        title=odd,
    )
    assert page.find("head/title").text == page.find("body/h1").text == odd
    assert any(odd in text_of(svg) for svg in page.iter("svg"))
    assert not {element.tag for element in page.iter()} & {"i", "script", "link", "a", "iframe"}
    links = [element.get(key) for element in page.iter() for key in ("src", "href")]
    assert all(link.startswith(("#", "data:")) for link in links if link)
    assert not re.search(r"https?:|@import|url\((?!#)", ElementTree.tostring(page, "unicode"))


def test_many_rows_classes_and_groups_fit(write):
    true, by = np.arange(20_000) % 50, RNG.integers(200, size=20_000)
    predicted = np.where((true == 37) | (by == 123), (true + 1) % 50, true)
    page = write(true, predicted, ["accuracy", "macro_f1"], by=by, task="multiclass")
    assert ("37", "rows") in cells_of(page, "classes")
    assert ("123", "rows") in cells_of(page, "groups")


def test_rankings_and_multilabel_data(write):
    page = write(Y, RISK, "ndcg@5", query=np.arange(N) // 10)
    expected = ek.evaluate(Y, RISK, "ndcg@5", query=np.arange(N) // 10)["ndcg@5"]
    assert numbers_in(page.find(".//div[@class='card']/b")) == printed(expected)
    page = write(np.column_stack([Y, HARD]), np.column_stack([RISK, RISK]), "macro_f1")
    assert numbers_in(cells_of(page, "classes")["0", "macro_f1"])[:1] == printed(
        ek.f1_score(Y, RISK >= 0.5)
    )


def test_warnings_reach_the_caller_and_the_reader(write):
    with pytest.warns(UserWarning, match="Too few positives"):
        page = write(np.arange(N) < 3, RISK >= 0.5, "recall")
    assert "Too few positives" in text_of(page)


def test_a_failure_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "report.html"
    path.write_text("old")
    for arguments, message in [
        ((path, Y, RISK[:5]), "5"),
        ((path, Y, dict.fromkeys(range(11), RISK), "selection_rate"), "nothing to rank"),
        ((tmp_path, Y, RISK), "is a folder"),
        ((tmp_path / "no" / "report.html", Y, RISK), "does not exist"),
        ((Y, RISK, "auc"), "the file to write"),
    ]:
        with pytest.raises(ValueError, match=message):
            ek.write_report(*arguments)
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(ImportError, match="plot"):
        ek.write_report(path, Y, RISK)
    assert path.read_text() == "old"


def verdict_on(page):
    return text_of(page.find(".//div[@class='verdict']"))


def test_a_model_is_set_against_the_best_guess_for_its_metric(write):
    skewed = np.exp(AMOUNTS)
    nearly_the_median = np.full(N, np.median(skewed) + 0.05)
    verdict = verdict_on(write(skewed, nearly_the_median, "mae"))
    assert "(the median)" in verdict
    assert "better than" not in verdict
    rare = Y * HARD
    verdict = verdict_on(write(rare, np.linspace(0, 0.7, N), "f1"))
    assert "worse than giving every row the same prediction (the class 1)" in verdict
    assert f"{ek.f1_score(rare, np.ones(N)):.4f}" in verdict


def test_the_first_metrics_gaps_are_in_a_table(write):
    cells = cells_of(write(Y, RISK, "recall", by=TABLE["shop"]), "gaps")
    gaps = ek.evaluate(Y, RISK, "recall", by=TABLE["shop"], ci=0.95).gaps()["recall"]
    assert len(gaps) == 2
    for group, gap in gaps.items():
        assert numbers_in(cells[group, "95% interval"]) == printed(gap.low, gap.high)


@pytest.mark.parametrize(
    ("second", "options"),
    [(RISK**2, {"threshold": {"b": 0.3}}), (RISK > 0.5, {})],
    ids=["a threshold", "labels"],
)
def test_the_slices_of_all_models_go_by_one_metric(second, options, monkeypatch, write):
    asked = []

    def search(*arguments):
        asked.append(found := slices_of(*arguments))
        return found

    monkeypatch.setattr("evalkit.plot._report.findings.slices_of", search)
    write(Y, {"a": RISK, "b": second}, features=TABLE, **options)
    first, other = asked
    assert first.metric == other.metric


def test_a_result_in_place_of_its_part_is_named():
    result = ek.cross_validate(LogisticRegression(), RISK[:, None], Y)
    with pytest.raises(ValueError, match=r"evaluate\(y, run\); elsewhere pass its \.oof"):
        ek.roc_auc_score(Y, result)
    with pytest.raises(ValueError, match=r"TunedThreshold; pass its \.threshold"):
        ek.evaluate(Y, RISK, threshold=ek.tune_threshold(Y, RISK))


CODES = np.r_[np.zeros(40, int), np.ones(12, int), np.full(8, 2)]
BIRDS = np.array(["auk", "emu", "owl"])[CODES]
LOGITS = 2 * np.eye(3)[CODES] + np.random.default_rng(5).normal(size=(60, 3))


@pytest.mark.filterwarnings("ignore:Too few")
def test_the_guess_is_in_the_order_of_named_columns(words_of):
    scores = np.exp(LOGITS) / np.exp(LOGITS).sum(axis=1, keepdims=True)
    named = pd.DataFrame(scores, columns=["p_auk", "p_emu", "p_owl"]).iloc[:, ::-1]
    assert "(the class auk), which scores 0.6667" in words_of(BIRDS, named, "accuracy")


@pytest.mark.filterwarnings("ignore:Too few")
def test_a_refusal_keeps_the_old_report(words_of, tmp_path):
    assert "ROC curve" not in words_of(BIRDS, LOGITS)
    before = (tmp_path / "report.html").read_bytes()
    for predicted in (LOGITS, {"a": LOGITS, "b": -LOGITS}):
        with pytest.raises(ek.AmbiguousInputError) as caught:
            words_of(BIRDS, predicted, "auc")
        assert "input" in caught.value.options
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_undefined_values_are_called_so(words_of):
    models = {"silent": np.zeros(60, bool), "eager": LOGITS[:, 0] > 0}
    with pytest.warns(UserWarning, match="[Uu]ndefined|Too few"):
        text = words_of(CODES == 0, models, "precision", by=CODES, features={"x": LOGITS[:, 1]})
    assert "undefined" in text
    assert not re.search(r"\bnan\b", text)
