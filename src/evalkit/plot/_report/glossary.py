"""What the usual metrics mean, for a reader who did not train the model."""

from ..._registry import Metric

_MEANINGS = {
    "accuracy": "The share of the rows that are predicted right.",
    "auc": "The chance that a positive row scores above a negative one. Guessing gives 0.5.",
    "average_precision": "How often an alarm is right, averaged over all the thresholds.",
    "balanced_accuracy": "Accuracy as if all the classes were equally common.",
    "bias": "By how much the predictions are too high on average.",
    "binary_cross_entropy": "How far each label's probability is from what happened.",
    "brier": "The mean squared distance of the probabilities from what happened.",
    "ece": "How far a stated probability typically is from how often it comes true.",
    "error_rate": "The share of the rows that are predicted wrong.",
    "f1": "One number for precision and recall, which is high only if both are.",
    "fpr": "The share of the negative rows that raise a false alarm.",
    "gini": "How well the scores order the rows. Guessing gives 0, and a perfect order 1.",
    "hamming_loss": "The share of all the labels that are wrong.",
    "hit_rate@K": "The share of the queries with a relevant item near the top.",
    "log_loss": "How far the probabilities are from what happened. Confident mistakes cost most.",
    "macro_f1": "F1, which joins precision and recall, with every class counting equally.",
    "mae": "The mean size of an error, in the units of what is predicted.",
    "map@K": "How many of the relevant items are near the top, and how near.",
    "mape": "The mean size of an error, as a fraction of the true value.",
    "mcc": "How well predicted and true classes agree. Guessing gives 0, and perfection 1.",
    "mean_f1": "F1, which joins precision and recall, with every row counting equally.",
    "median_ae": "Half of the errors are smaller than this.",
    "micro_f1": "F1, which joins precision and recall, over all the labels together.",
    "mrr@K": "How near the top the first relevant item is: 1 if first, 0.5 if second.",
    "mse": "The mean squared error, to which large errors add most.",
    "ndcg@K": "How near the top of each list is to the best possible one, which gives 1.",
    "precision": "Of the rows that are predicted as a class, the share that truly have it.",
    "precision@K": "The share of the top items that are relevant.",
    "qwk": "How well the ratings agree, with far misses costing most. Guessing gives 0.",
    "r2": "The share of the variation that the model explains. Predicting the mean gives 0.",
    "recall": "Of the rows that truly have a class, the share that the model finds.",
    "recall@K": "The share of the relevant items that are near the top.",
    "rmse": "The typical size of an error, with large ones counting most, in the same units.",
    "selection_rate": "The share of the rows that are predicted positive.",
    "specificity": "The share of the negative rows that are rightly left alone.",
}


def meaning_of(metric: Metric) -> str:
    """A sentence, or for a rarer built-in metric the first line of its documentation."""
    record = metric._record
    if record.plan is None:
        return ""
    meaning = _MEANINGS.get(record.name) or (record.function.__doc__ or "").partition("\n")[0]
    return f"{meaning} Negated." if metric._choice.is_negated else meaning
