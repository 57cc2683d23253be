"""`compute_metrics` in a real Trainer, on tiny models, with and without `batch_eval_metrics`."""

import gc
import tracemalloc
import weakref

import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics as sk

import evalkit as ek

torch = pytest.importorskip("torch")
hf = pytest.importorskip("transformers")
pytest.importorskip("accelerate")

compute_metrics = ek.integrations.transformers.compute_metrics

N, WORDS = 21, 30
RNG = np.random.default_rng(0)
TEXTS = [RNG.integers(1, WORDS, size=3 + row // 4).tolist() for row in range(N)]
SMALL = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
SMALL |= {"intermediate_size": 8, "vocab_size": WORDS, "initializer_range": 0.5}


@pytest.fixture(params=[False, True], ids=["whole", "in batches"])
def in_batches(request):
    return request.param


@pytest.fixture
def trainer_of(tmp_path, in_batches):
    torch.manual_seed(0)

    def make(model, rows, compute, callbacks=None, **arguments):
        arguments = {"per_device_eval_batch_size": 4, "batch_eval_metrics": in_batches} | arguments
        quiet = {"use_cpu": True, "report_to": "none", "disable_tqdm": True}
        return hf.Trainer(
            model,
            hf.TrainingArguments(str(tmp_path), **quiet, **arguments),
            data_collator=padded,
            train_dataset=rows,
            eval_dataset=rows,
            compute_metrics=compute,
            callbacks=callbacks,
        )

    return make


def padded(rows):
    """Each batch as long as its longest row, so that Trainer has to pad both sides again."""
    batch = {}
    for name in rows[0]:
        own = [torch.as_tensor(row[name]) for row in rows]
        fill = -100 if name == "labels" else 0
        pad = torch.nn.utils.rnn.pad_sequence
        batch[name] = pad(own, True, fill) if own[0].ndim == 1 else torch.stack(own)
    return batch


def rows_of(labels):
    return [
        {"input_ids": text, "attention_mask": [1] * len(text), "labels": own}
        for text, own in zip(TEXTS, labels)
    ]


def outputs_of(model, rows):
    with torch.no_grad():
        return model.eval()(**padded(rows))


def bert(kind, **config):
    return kind(hf.BertConfig(**SMALL, **config))


def gpt(width=WORDS):
    sizes = {"n_embd": 8, "n_layer": 1, "n_head": 1, "n_positions": 64, "initializer_range": 0.5}
    return hf.GPT2LMHeadModel(hf.GPT2Config(vocab_size=width, **sizes))


@pytest.mark.parametrize(
    ("width", "labels", "metric", "key"),
    [
        (2, RNG.integers(2, size=N), "log_loss", "log_loss"),
        (3, RNG.integers(3, size=N), "log_loss", "log_loss"),
        (3, np.eye(3, dtype="f")[np.arange(N) % 3], "bce", "bce_loss"),
        (1, RNG.normal(size=N).astype("f"), "mse", "mse_loss"),
    ],
    ids=["binary", "multiclass", "multilabel", "regression"],
)
def test_the_loss_of_texts_is_the_models_own(trainer_of, width, labels, metric, key):
    model, rows = bert(hf.BertForSequenceClassification, num_labels=width), rows_of(labels)
    found = trainer_of(model, rows, compute_metrics(metric)).evaluate()
    assert found[f"eval_{key}"] == pytest.approx(outputs_of(model, rows).loss.item(), rel=1e-5)


def test_the_models_problem_type_settles_what_the_labels_cannot(trainer_of):
    one_each = np.eye(3, dtype="f")[np.arange(N) % 3]
    model, rows = bert(hf.BertForSequenceClassification, num_labels=3), rows_of(one_each)
    found = trainer_of(model, rows, compute_metrics("micro_f1")).evaluate()
    marks = expit(outputs_of(model, rows).logits.numpy()) >= 0.5
    assert found["eval_micro_f1"] == pytest.approx(sk.f1_score(one_each, marks, average="micro"))

    model, rows = bert(hf.BertForSequenceClassification, num_labels=1), rows_of(one_each[:, 0])
    assert "eval_rmse_loss" in trainer_of(model, rows, compute_metrics()).evaluate()
    with pytest.raises(ek.AmbiguousInputError, match="no logit"):
        trainer_of(model, rows, compute_metrics("accuracy")).evaluate()
    found = trainer_of(model, rows, compute_metrics("accuracy", threshold=0.5)).evaluate()
    marks = outputs_of(model, rows).logits.numpy()[:, 0] >= 0.5
    assert found["eval_accuracy"] == pytest.approx(np.mean(marks == one_each[:, 0]))


@pytest.mark.parametrize("concatenates", [True, False])
def test_tags_of_any_length(trainer_of, concatenates):
    rows = rows_of([[-100, *(word % 3 for word in text[1:])] for text in TEXTS])
    model = bert(hf.BertForTokenClassification, num_labels=3)
    compute = compute_metrics(["log_loss", "macro_f1"])
    found = trainer_of(model, rows, compute, eval_do_concat_batches=concatenates).evaluate()
    outputs, tags = outputs_of(model, rows), padded(rows)["labels"]
    f1 = sk.f1_score(tags[tags >= 0], outputs.logits.argmax(-1)[tags >= 0], average="macro")
    assert found["eval_log_loss"] == pytest.approx(outputs.loss.item(), rel=1e-5)
    assert found["eval_macro_f1"] == pytest.approx(f1)


def test_a_tagger_is_scored_by_the_entities_of_its_own_tags(trainer_of):
    names = {0: "O", 1: "B-PER", 2: "I-PER"}
    rows = rows_of([[-100, *(word % 3 for word in text[1:])] for text in TEXTS])
    model = bert(hf.BertForTokenClassification, id2label=names)
    chosen = outputs_of(model, rows).logits.argmax(-1).tolist()
    true = [[names[code] for code in row["labels"][1:]] for row in rows]
    predicted = [[names[code] for code in own[1 : len(text)]] for own, text in zip(chosen, TEXTS)]
    expected = ek.evaluate(true, predicted, "entity_f1")["entity_f1"]
    assert 0 < expected < 1
    for compute in (compute_metrics(), compute_metrics(["entity_f1"], labels=names)):
        assert trainer_of(model, rows, compute).evaluate()["eval_entity_f1"] == expected


def test_a_causal_model_has_its_own_loss_or_is_refused(trainer_of):
    model, rows = gpt(), rows_of(TEXTS)
    found = trainer_of(model, rows, compute_metrics(shift=True)).evaluate()
    expected = outputs_of(model, rows).loss.exp().item()
    assert found["eval_perplexity_loss"] == pytest.approx(expected, rel=1e-5)
    with pytest.raises(ek.AmbiguousInputError, match="shift=True"):
        trainer_of(model, rows, compute_metrics("accuracy")).evaluate()


def t5():
    sizes = {"d_model": 8, "d_kv": 8, "d_ff": 8, "num_layers": 1, "num_heads": 1}
    config = hf.T5Config(vocab_size=WORDS, decoder_start_token_id=0, **sizes)
    return hf.T5ForConditionalGeneration(config)


@pytest.mark.parametrize("make", [t5, lambda: bert(hf.BertForMaskedLM)], ids=["t5", "masked"])
def test_other_language_models_need_no_shift(trainer_of, make):
    model, rows = make(), rows_of(TEXTS)
    found, loss = (
        trainer_of(model, rows, compute_metrics()).evaluate(),
        outputs_of(model, rows).loss,
    )
    assert found["eval_log_loss"] == pytest.approx(loss.item(), rel=1e-5)
    assert found["eval_perplexity_loss"] == pytest.approx(loss.exp().item(), rel=1e-5)
    with pytest.warns(ek.AmbiguousInputWarning, match="shift=False"):
        trainer_of(model, rows, compute_metrics("log_loss", shift=True)).evaluate()


def test_generated_tokens_are_refused(tmp_path):
    quiet = {"use_cpu": True, "report_to": "none", "disable_tqdm": True}
    arguments = hf.Seq2SeqTrainingArguments(str(tmp_path), predict_with_generate=True, **quiet)
    compute = compute_metrics("accuracy")
    trainer = hf.Seq2SeqTrainer(t5(), arguments, data_collator=padded, compute_metrics=compute)
    with pytest.raises(ValueError, match="decodes both"):
        trainer.evaluate(rows_of(TEXTS)[:2], max_length=3)
    trainer.compute_metrics = lambda _: compute((["yes", "no"], ["yes", "yes"]))
    assert trainer.evaluate(rows_of(TEXTS)[:2], max_length=3)["eval_accuracy"] == 0.5


def test_only_a_models_own_output_is_known_to_be_logits(trainer_of):
    model = bert(hf.BertForSequenceClassification, num_labels=2)
    torch.nn.init.zeros_(model.classifier.weight)
    model.classifier.bias.data = torch.tensor([0.25, 0.75])
    rows = rows_of(np.eye(2, dtype="f")[np.arange(N) % 2])
    trainer = trainer_of(model, rows, compute_metrics("bce"))
    expected = outputs_of(model, rows).loss.item()
    assert trainer.evaluate()["eval_bce_loss"] == pytest.approx(expected)
    declared = trainer_of(model, rows, compute_metrics("bce", input="logit"))
    assert declared.evaluate()["eval_bce_loss"] == pytest.approx(expected)
    trainer.preprocess_logits_for_metrics = lambda logits, _: logits.sigmoid()
    with pytest.raises(ek.AmbiguousInputError, match="input='proba'"):
        trainer.evaluate()


def test_classes_have_the_models_names(trainer_of):
    model = bert(hf.BertForSequenceClassification, id2label={0: "spam", 1: "ham"})
    true = np.arange(N) % 2
    compute = compute_metrics("recall", pos_label="spam", per_class=True)
    found = trainer_of(model, rows_of(true), compute).evaluate()
    chosen = outputs_of(model, rows_of(true)).logits.argmax(1)
    spam, ham = sk.recall_score(true, chosen, average=None)
    assert spam != ham
    assert [found[f"eval_recall{end}"] for end in ("", "_spam", "_ham")] == [spam, spam, ham]


def test_logits_are_resized_to_their_masks(trainer_of, monkeypatch):
    monkeypatch.setattr("evalkit.integrations._trainer_outputs._BLOCKS_TO_RESIZE", 0)
    sizes = {"depths": [1], "sr_ratios": [1], "hidden_sizes": [4], "patch_sizes": [7]}
    sizes |= {"strides": [4], "num_attention_heads": [1], "mlp_ratios": [1]}
    config = hf.SegformerConfig(
        num_encoder_blocks=1, decoder_hidden_size=4, num_labels=3, initializer_range=1.0, **sizes
    )
    model, masks = (
        hf.SegformerForSemanticSegmentation(config),
        RNG.choice([0, 1, 2, 255], (5, 16, 12)),
    )
    rows = [{"pixel_values": torch.randn(3, 16, 12), "labels": mask} for mask in masks]
    found = trainer_of(model, rows, compute_metrics(["log_loss", "iou"])).evaluate()
    outputs, is_scored = outputs_of(model, rows), masks != 255
    assert outputs.logits.shape == (5, 3, 4, 3)
    resized = torch.nn.functional.interpolate(outputs.logits, (16, 12), mode="bilinear")
    iou = sk.jaccard_score(masks[is_scored], resized.argmax(1)[is_scored], average="macro")
    assert found["eval_log_loss"] == pytest.approx(outputs.loss.item(), rel=1e-5)
    assert found["eval_iou"] == pytest.approx(iou)


class Scripted(torch.nn.Module):
    """Its output is the label times a slope plus an offset, which each step sets anew."""

    STEPS = ((0.0, 1.0), (-0.5, -3.0), (1.0, 0.25), (-1.0, 2.0))

    def __init__(self):
        super().__init__()
        self.unused = torch.nn.Parameter(torch.zeros(()))
        self.register_buffer("step", torch.tensor(-1))

    def forward(self, labels):
        self.step += self.training
        slope, offset = self.STEPS[self.step]
        return {"loss": self.unused * 0, "logits": labels * slope + offset}


@pytest.mark.filterwarnings("ignore::evalkit.UndefinedMetricWarning")  # of the first step
@pytest.mark.parametrize("key", ["rmse_loss", "pearson", "bias_off_target_loss"])
def test_the_best_checkpoint_is_kept(trainer_of, key):
    model, rows = Scripted(), [{"labels": own} for own in np.linspace(-1, 1, 6)]
    each_step = {"eval_strategy": "steps", "eval_steps": 1, "save_steps": 1, "max_steps": 4}
    best = {"load_best_model_at_end": True, "metric_for_best_model": key, "save_only_model": True}
    trainer = trainer_of(
        model, rows, compute_metrics(["rmse", "pearson", "bias"]), **each_step, **best
    )
    trainer.train()
    assert trainer.state.best_model_checkpoint.endswith("checkpoint-3")
    assert model.step == 2


@pytest.mark.parametrize("key", ["rmse_loss", "pearson"])
def test_a_run_that_diverges_stops_early_with_its_best_weights(trainer_of, key):
    model, rows = Scripted(), [{"labels": own} for own in np.linspace(-1, 1, 6)]
    model.STEPS = ((-1.0, 2.0), (1.0, 0.25), *[(np.nan, 0.0)] * 4)
    each_step = {"eval_strategy": "steps", "eval_steps": 1, "save_steps": 1, "max_steps": 6}
    best = {"load_best_model_at_end": True, "metric_for_best_model": key, "save_only_model": True}
    compute, stopping = compute_metrics(["rmse", "pearson"]), [hf.EarlyStoppingCallback(2)]
    trainer = trainer_of(model, rows, compute, stopping, **each_step, **best)
    with pytest.warns(ek.UndefinedMetricWarning, match="diverges"):
        trainer.train()
    assert (trainer.state.global_step, model.step) == (4, 1)


@pytest.mark.parametrize(("key", "best_of"), [("brier_loss", min), ("auc", max)])
def test_a_classifier_ends_with_its_best_weights(trainer_of, key, best_of):
    model = bert(hf.BertForSequenceClassification)
    rows = rows_of([text[0] % 2 for text in TEXTS])
    steps = {"eval_strategy": "steps", "eval_steps": 1, "save_steps": 1, "max_steps": 5}
    steps |= {"learning_rate": 0.02, "lr_scheduler_type": "constant", "save_only_model": True}
    best = {"load_best_model_at_end": True, "metric_for_best_model": key}
    trainer = trainer_of(model, rows, compute_metrics(["brier", "auc"]), **steps, **best)
    trainer.train_dataset = rows_of([1 - row["labels"] for row in rows])  # so it ends badly
    trainer.train()
    values = [own[f"eval_{key}"] for own in trainer.state.log_history if f"eval_{key}" in own]
    assert trainer.evaluate()[f"eval_{key}"] == best_of(values) != values[-1]


class Interrupting(hf.TrainerCallback):
    n_steps = 0

    def on_prediction_step(self, *_, **__):
        self.n_steps += 1
        if self.n_steps == 3:
            raise KeyboardInterrupt


@pytest.mark.parametrize("in_batches", [True])
@pytest.mark.parametrize("verb", ["evaluate", "predict"])
def test_an_interrupted_evaluation_leaves_no_trace(trainer_of, verb):
    model, rows = gpt(), rows_of(TEXTS)
    trainer = trainer_of(model, rows, compute_metrics("log_loss", shift=True), [Interrupting()])
    with pytest.raises(KeyboardInterrupt):
        getattr(trainer, verb)(rows)
    found = trainer.evaluate({"short": rows[:6], "all": rows})
    for name, own in (("short", rows[:6]), ("all", rows)):
        expected = outputs_of(model, own).loss.item()
        assert found[f"eval_{name}_log_loss"] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("in_batches", [True])
def test_batches_keep_no_logits(trainer_of):
    model, earlier, held = gpt(5000), [], []

    def before_a_batch(*_):
        assert all(logits() is None for logits in earlier)
        held.append(tracemalloc.get_traced_memory()[0])

    def watching(logits, _):
        earlier.append(weakref.ref(logits))
        return logits

    trainer = trainer_of(model, rows_of(TEXTS)[-4:] * 12, compute_metrics(shift=True))
    trainer.preprocess_logits_for_metrics = watching
    model.register_forward_pre_hook(before_a_batch)
    gc.disable()  # memory must come back without the collector
    tracemalloc.start()
    try:
        trainer.evaluate()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert len(held) == 12
    assert held[-1] - held[2] < 4 * 8 * 5000 * 4  # nine batches keep less than one's logits
