"""What other tools of retrieval have taught people to write gets the way out."""

import pytest

import evalkit as ek

QRELS, RUN = {"q": {"a": 2, "b": 1}}, {"q": {"a": 0.1, "b": 0.9}}


@pytest.mark.parametrize(
    ("name", "ours"),
    [
        ("P@10", "precision"),
        ("R@5", "recall"),
        ("map", "map"),
        ("recip_rank", "mrr"),
        ("P_10", "precision"),
        ("ndcg_cut.10", "ndcg"),
    ],
)
def test_other_tools_names(name, ours):
    with pytest.raises(ValueError, match=f"nearest names are '{ours}@K'"):
        ek.evaluate(QRELS, RUN, name)


def test_a_metrics_option_given_to_the_verb():
    with pytest.raises(TypeError, match=r"evalkit.metric\(name, min_grade=...\)"):
        ek.evaluate(QRELS, RUN, "recall@1", min_grade=2)


def test_pairs_of_document_and_score():
    with pytest.raises(ValueError, match="dict of item to score"):
        ek.evaluate(QRELS, {"q": list(RUN["q"].items())}, "recall@1")
