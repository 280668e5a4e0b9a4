"""The neural metrics, on the real models."""

import json

import numpy as np
import pytest
import torch

import isicbench
from helpers import EXAMPLE, cli, control_texts, example_texts, needs_cuda, values, write_jsonl
from isicbench import load_task
from isicbench.metrics.neural import embeddings, inference
from isicbench.metrics.neural.embeddings import BertScore, SentBert
from isicbench.metrics.neural.nli import Inference
from isicbench.reports.papers import stored_controls
from perf.stock import stock_bertscore

pytestmark = pytest.mark.slow

AWKWARD = {
    "mini-test-01": "  Café owners  love it 😀 <user>\n#blessed ",
    "mini-test-02": "the forecast was wrong, it promised sun and it is raining.",  # the reference itself
    "mini-test-03": "no",
}


@pytest.fixture
def split():
    return load_task("muse-mini").split()


@pytest.fixture
def texts():
    return example_texts() | AWKWARD


def scores_by_item(metric, texts):
    return metric.rows(list(texts), texts)[:, : len(metric.names)]


def references_of(split, texts):
    return [split.posts[post].explanation for post in texts]


def test_bertscore_equals_the_bert_score_package(split, texts):
    expected = stock_bertscore()(list(texts.values()), references_of(split, texts))
    assert scores_by_item(BertScore(split, "cpu"), texts) == pytest.approx(torch.stack(expected, 1).numpy(), abs=1e-5)


def test_sentbert_equals_sentence_transformers(split, texts):
    from sentence_transformers import SentenceTransformer

    texts["mini-test-04"] = "it is very cold " * 50  # cut at 128 tokens on both sides
    model = SentenceTransformer(SentBert.transformer.weights.repository, device="cpu")
    sides = [
        model.encode(side, normalize_embeddings=True) for side in (list(texts.values()), references_of(split, texts))
    ]
    assert scores_by_item(SentBert(split, "cpu"), texts)[:, 0] == pytest.approx((sides[0] * sides[1]).sum(1), abs=1e-5)


def test_nli_equals_the_cross_encoder(split, texts):
    from sentence_transformers import CrossEncoder

    model = CrossEncoder(Inference.transformer.weights.repository, device="cpu")
    pairs = [
        (text.strip(), reference) for text, reference in zip(texts.values(), references_of(split, texts), strict=True)
    ]
    there, back = (model.predict(way, apply_softmax=True) for way in (pairs, [pair[::-1] for pair in pairs]))
    expected = np.column_stack([np.sqrt(there[:, 1] * back[:, 1]), (there[:, 0] + back[:, 0]) / 2])
    assert scores_by_item(Inference(split, "cpu"), texts) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("kind", [BertScore, SentBert, Inference])
def test_a_score_depends_on_neither_batch_mates_nor_the_callers_precision(split, texts, kind, tmp_path, monkeypatch):
    together = scores_by_item(kind(split, "cpu"), texts)
    monkeypatch.setenv("ISICBENCH_HOME", str(tmp_path / "cold"))
    monkeypatch.setattr(torch.backends, "fp32_precision", "tf32")  # as Trainer(tf32=True) does
    with torch.autocast("cpu"):
        alone = scores_by_item(kind(split, "cpu"), {"mini-test-06": texts["mini-test-06"]})
    assert alone[0] == pytest.approx(together[5], abs=1e-5)


def test_blank_texts_score_0_and_long_ones_are_cut_with_a_warning():
    blank = isicbench.score(dict.fromkeys(example_texts(), " "), metrics="bertscore,sentbert,nli")
    assert set(values(blank).values()) == {0}
    path = write_jsonl("long.jsonl", {"mini-test-01": "very " * 600})
    for _ in ("computed", "cached"):
        warnings = cli("score", path, "--partial", "--metrics", "bertscore,sentbert,nli").stderr
        for limit, family in ((512, "bertscore"), (128, "sentbert"), (512, "nli")):
            assert f"Cut 1 text at {limit} tokens for {family}" in warnings


def test_references_are_embedded_once_and_a_cached_file_loads_no_model(monkeypatch):
    embedded, forward = [], inference.forward
    monkeypatch.setattr(
        embeddings, "forward", lambda model, texts, task: embedded.extend(texts) or forward(model, texts, task)
    )
    first = isicbench.score(EXAMPLE, metrics="sentbert")
    isicbench.score(control_texts("muse-mini", "copy"), metrics="sentbert")
    assert len(embedded) == 3 * 12
    monkeypatch.setattr(inference.MetricModel, "load", lambda *arguments: pytest.fail("a model was loaded"))
    assert isicbench.score(EXAMPLE, metrics="sentbert") == first


def assert_gold(result, expected):
    assert (result.task, result.split) == (expected["task"], expected["split"])
    for subset, theirs in {"all": expected["scores"], **expected.get("subsets", {})}.items():
        ours = result.by_subset()[subset]
        assert {score: ours[score].value for score in theirs} == pytest.approx(theirs, abs=expected["tolerance"])


def test_the_gold_scores(real_data, gold):
    expected = json.loads((gold / "expected.json").read_text())["muse_val_system.jsonl"]
    assert_gold(isicbench.score(gold / "muse_val_system.jsonl", metrics=list(expected["scores"])), expected)


def test_the_stored_copy_control_has_the_gold_scores(gold):
    """The weekly `isicbench check --full` computes the stored ones again."""
    assert_gold(stored_controls("muse")["copy"], json.loads((gold / "expected.json").read_text())["copy"])


@needs_cuda
def test_cuda_gives_the_scores_of_the_cpu(tmp_path, monkeypatch):
    on_cpu = values(isicbench.score(EXAMPLE, metrics="bertscore,sentbert,nli", device="cpu"))
    monkeypatch.setenv("ISICBENCH_HOME", str(tmp_path / "cold"))
    on_gpu = values(isicbench.score(EXAMPLE, metrics="bertscore,sentbert,nli", device="cuda"))
    assert on_gpu == pytest.approx(on_cpu, abs=0.01)
