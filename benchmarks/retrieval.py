"""NDCG@10 from judgements and runs as dicts of dicts: the jobs that run.py times."""

import numpy as np
import pytrec_eval

import evalkit as ek

N_DOCUMENTS = 8_000_000
# The run's rows, and each query's retrieved and judged documents.
SHAPES = [(2_000_000, 1000, 2), (250_000, 1000, 1300), (500_000, 100, 10), (200_000, 10, 2)]


def collection(n_rows, depth, n_judged):
    """A run of so many rows, best first. Up to half of the judged documents are in it."""
    rng, qrels, run = np.random.default_rng(0), {}, {}
    for query in map(str, range(n_rows // depth)):
        documents = rng.choice(N_DOCUMENTS, depth + n_judged, replace=False).astype(str).tolist()
        scores = np.sort(rng.random(depth, np.float32))[::-1]
        run[query] = dict(zip(documents, scores.tolist()))
        judged = rng.permutation(documents[: min(depth, n_judged)] + documents[depth:])[:n_judged]
        qrels[query] = dict(zip(judged.tolist(), rng.choice([0, 0, 1, 2], n_judged).tolist()))
    return qrels, run


def ndcg_of_dicts(n_rows, depth, n_judged):
    qrels, run = collection(n_rows, depth, n_judged)
    metric = ek.metric("ndcg@10", empty="zero", name="ndcg")

    def evaluator():
        return pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut.10"})

    def mean(of_queries):
        return sum(own["ndcg_cut_10"] for own in of_queries.values()) / len(of_queries)

    built = evaluator()
    return lambda: ek.evaluate(qrels, run, metric, ties="trec")["ndcg"], {
        "pytrec_eval": lambda: mean(evaluator().evaluate(run)),
        "its evaluator already built": lambda: mean(built.evaluate(run)),
    }
