import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

QRELS = {"7": {"a": 2, "b": 0, "c": 1, "gone": 1}, "10": {"a": 1, "b": -1}, "11": {"a": 0}}
RUN = {"7": {"a": 0.5, "b": 0.5, "c": 0.25}, "10": {"b": 3.0, "x": 2.0, "a": 1.0}, "11": {"a": 1.0}}
MAP = ((1 / 2 + 2 / 3) / 3 + 1 / 3 + 0) / 3


def lines_of(by_query, form):
    return "".join(
        form.format(q=query, d=document, v=value, r=rank) + "\n"
        for query, own in by_query.items()
        for rank, (document, value) in enumerate(own.items(), 1)
    )


def write(qrels=QRELS, **runs):
    Path("qrels").write_text(lines_of(qrels, "{q} 0 {d} {v}"))
    for name, run in (runs or {"run": RUN}).items():
        Path(name).write_text(lines_of(run, "{q} Q0 {d} {r} {v} mine"))


def collection(seed, n_queries=25):
    """Ties, negative grades, documents and queries on one side only."""
    rng, qrels, run = np.random.default_rng(seed), {}, {}
    for query in range(n_queries):
        judged, found = (rng.permutation(25)[: rng.integers(1, n)] for n in (15, 25))
        if query % 9:
            qrels[str(query)] = {f"d{d}": int(rng.integers(-1, 4)) for d in judged} | {"z": 0}
        if query % 7 != 1:
            scores = [-np.inf, -1.0, 0.0, 1.0, 1 + 1e-10, 2.5, 1e6 * rng.random()]
            run[str(query)] = {f"d{d}": float(rng.choice(scores)) for d in found}
    return qrels, run


def test_the_published_values(cli, public_data):
    for name in ("qrels.test", "results.test"):
        shutil.copy(public_data / name, name)
    found = cli.values("trec qrels.test results.test --metrics ndcg_cut.10 map_cut.100 map@100")
    expected = {"ndcg_cut_10": 0.3016, "map_cut_100": 0.1622, "map@100": 0.1622}
    assert found == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize("seed", range(9))
def test_every_query_has_trec_evals_values(cli, seed):
    pytrec_eval = pytest.importorskip("pytrec_eval")
    (qrels, run), level = collection(seed), 1 + seed % 3
    write(qrels, run=run)
    measures = "map ndcg recip_rank P.1,5,30 recall.3,10 ndcg_cut.2,10 map_cut.4 success.1,5"
    expected = pytrec_eval.RelevanceEvaluator(qrels, set(measures.split()), level).evaluate(run)
    found = cli.json(f"trec qrels run -q -l {level} -m {measures}")
    assert found["queries"] == {query: pytest.approx(own) for query, own in expected.items()}
    assert found["n_ignored"] == len(qrels) - len(expected) > 0
    assert "unless --complete" in cli.stderr
    complete = cli.values(f"trec qrels run -c -l {level} -m {measures}")
    for key, own in found["metrics"].items():
        total = sum(values[key] for values in expected.values())
        assert own["value"] == pytest.approx(total / len(expected))
        assert complete[key] == pytest.approx(total / len(qrels))


@pytest.mark.parametrize(
    "text",
    [
        lines_of(QRELS, "{q}\t0\t{d}\t{v}"),
        lines_of(QRELS, "  {q}  Q0\t{d}   {v} \r\n"),
        "\ufeff# round 1\n" + lines_of(QRELS, "{q} 0.5 {d} {v}.0") * 2,
        ("query-id\tcorpus-id\tscore\n" + lines_of(QRELS, "{q}\t{d}\t{v}")) * 2,
        lines_of(QRELS, "{q}\t{d}\t{v}"),
        ',Doc ID,"query id",relevance\n' + lines_of(QRELS, '{r},"{d}",{q},{v}') + ",,,\n",
        lines_of(QRELS, "{q};0;{d};{v}"),
        lines_of(QRELS, "{q}\t0 {d}\t{v}"),
        "\tqid\tdocno\tlabel\n" + lines_of(QRELS, "{r}\t{q}\t{d}\t{v}"),
        json.dumps(QRELS),
    ],
)
def test_judgements_as_people_have_them(cli, text):
    write()
    Path("qrels.gz").write_bytes(gzip.compress(text.encode()))
    Path("wide").write_text(text.lstrip("\ufeff"), "utf-16")
    for name in ("qrels.gz", "wide"):
        assert cli.values(f"trec {name} run")["map"] == pytest.approx(MAP)
    assert not cli.stderr


RANKED = RUN | {"7": {"b": 3, "a": 2, "c": 1}}


@pytest.mark.parametrize(
    "text",
    [
        lines_of(RUN, "{q}\tQ0\t{d}\t0\t  {v:e}\ta tag, of words"),
        lines_of(RUN, "{q} Q0 {d} {r} {v}"),
        lines_of(RUN, "{q}\t{d}\t{v}"),
        lines_of(RANKED, "{q}\t{d}\t{r}"),
        lines_of(RANKED, "{q}\t{d}\t{v}"),
        "qid,rank,docno\n" + lines_of(RANKED, "{q},{r},{d}"),
        "qid docno rank score\n" + lines_of(RUN, "{q} {d} {r} {v}"),
        json.dumps(RUN, indent=1),
    ],
)
def test_runs_as_people_have_them(cli, text):
    write()
    Path("run").write_text(text)
    assert cli.values("trec qrels run")["map"] == pytest.approx(MAP)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("run", lines_of(QRELS, "{q} 0 {d} {v}"), "The judgements come first"),
        ("qrels", lines_of(RUN, "{q} Q0 {d} {r} {v} mine"), "The judgements come first"),
        ("run", "7 Q0 a 1 0.5 x\n7 Q0 b 2 0.", "Line 2 of run has 5 fields"),
        ("run", "7 Q0 a 1 0.5 x\n7 Q0 b 2 nan x", "Line 2 of run needs"),
        ("run", "7 Q0 a 1 0.5 x\n7 Q0 b 2 0,4 x", "Line 2 of run needs"),
        ("run", "7 Q0 a 1 0.5 x\n7 Q0 a 2 0.5 x", "second score for the document 'a'"),
        ("run", "7 Q0 a 1 0.5 x\n7 Q0 b c 2 0.4 x", "Line 2 of run seems to have a space in an id"),
        ("run", "7 Q0 doc 9 1 0.5 x", "Line 1 of run seems to have a space in an id"),
        ("qrels", "7 0 a 1\n7 0 a 2", "second grade"),
        ("qrels", "7 a 0.73", "name the judgements first"),
        ("qrels", "7 0 a inf", "Line 1 of qrels needs"),
        ("run", "q7 Q0 a 1 0.5 x", "none of them but 'q7'"),
        ("run", "007 Q0 a 1 0.5 x\n10 Q0 a 1 0.5 x", "the query '7' and run has '007'"),
        ("run", "7 a 2\n7 b 1\n7 c 3", "could be ranks"),
        ("run", "\n", "no documents"),
        ("run", '{"7": {"a": 1, "a": 2}}', "it repeats 'a'"),
        ("run", '{"7": ["a"]}', "should be one JSON object"),
    ],
)
def test_bad_files(cli, name, text, message):
    write()
    Path(name).write_text(text)
    assert message in cli.error("trec qrels run")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-m bpref", "--metrics has 'bpref'"),
        ("-m auc", "--metrics has 'auc'"),
        ("-l 0", "--min-grade"),
        ("run", "named twice"),
    ],
)
def test_bad_flags(cli, flags, message):
    write()
    assert message in cli.error(f"trec qrels run {flags}")


def test_ids_of_another_form_get_a_note(cli):
    write(run={"7": {"DOC-a": 1.0}})
    assert cli.values("trec qrels run")["map"] == 0
    assert "No document of run is judged" in cli.stderr


def test_intervals_and_written_files(cli):
    pytest.importorskip("matplotlib")
    qrels, run = collection(0, 80)
    write(qrels, run=run)
    found = cli.json("trec qrels run -m map --ci --html r.html --plot r.png")["metrics"]["map"]
    assert found["low"] < found["value"] < found["high"]
    assert f"{found['value']:.4f}" in Path("r.html").read_text()
    assert Path("r.png").stat().st_size
    shutil.copy("run", "run.html")
    assert "would replace the input" in cli.error("trec qrels run.html --html run.html")


def test_a_metric_keeps_its_own_options(cli):
    write()
    found = cli.values("trec qrels run -m map@9(empty=skip) recall@9(min_grade=2)")
    assert list(found.values()) == pytest.approx([MAP * 3 / 2, 1 / 3])


def test_required_scores(cli):
    write()
    assert cli.json("trec qrels run --require map>0.2 P.1<=0")["passed"]
    with pytest.raises(SystemExit, match="1"):
        cli("trec qrels run --require ndcg_cut_10>=0.9")


def test_several_runs_make_a_leaderboard(cli):
    qrels, weak = collection(0, 60)
    strong = {query: own | qrels.get(query, {}) for query, own in weak.items()}
    strong = {
        q: {d: s if d in qrels.get(q, ()) else -9 for d, s in own.items()}
        for q, own in strong.items()
    }
    write(qrels, weak=weak, strong=strong, short=dict(list(strong.items())[:-9]))
    board = cli.json("trec qrels weak strong")
    assert (list(board["models"]), board["contenders"]) == (["strong", "weak"], ["strong"])
    for name in ("weak", "strong"):
        assert {key: own[name] for key, own in board["scores"].items()} == pytest.approx(
            cli.values(f"trec qrels {name}")
        )
    assert "pass --complete" in cli.error("trec qrels weak short")
    complete = cli.json("trec qrels weak short -c")["models"]["short"]["value"]
    assert complete == pytest.approx(cli.values("trec qrels short -c")["map"])
    assert "for one run" in cli.error("trec qrels weak strong -q")
    pytest.importorskip("matplotlib")
    cli("trec qrels weak strong short -c --html r.html --plot r.png")
    assert f"{complete:.4f}" in Path("r.html").read_text()


def test_files_after_the_metrics_as_in_trec_eval(cli):
    assert "name the files before" in cli.error("trec -m map qrels run")
