import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest
import torch

import isicbench
from helpers import ROOT, cli, needs_cuda
from isicbench.metrics.neural import inference, meaning
from isicbench.selftest import checks, neural_metrics
from isicbench.selftest.case import difference, sketch
from isicbench.support import cpu_kernels
from isicbench_systems.isic.fast import scorers
from isicbench_systems.isic.s0 import load_s0
from isicbench_systems.nn import blocks
from isicbench_systems.selftest import speakers
from isicbench_systems.training import checkpoints

CASES = {case.name: case for case in checks.all_cases()}
EXPECTED = json.loads(checks.EXPECTED.read_text())
HEAVY = "spacy nltk rapidocr onnxruntime scipy sklearn pandas statsmodels rouge_score sacrebleu datasets"

PLANTED_MIXES = """
import torch
from isicbench.selftest import checks
from isicbench_systems.isic.fast import scorers
from isicbench_systems.muse.model import ExplanationModel

ExplanationModel.grids = lambda self, examples: torch.stack([example.grid.float() for example in examples])
scores = scorers.scores_from_summary
scorers.scores_from_summary = lambda target, in_cell, *rest: scores(target, in_cell.cpu(), *rest)
cases = [case for case in checks.all_cases() if case.name in ("m_transf: training step", "RSA decoders")]
checks.all_cases = lambda: cases
"""


WHOLE_RUNS = """
import isicbench, pretend_device
pretend_device.install()
small = {"epochs": 1, "width": 8}
for system, task, settings in (
    ("s0_avg", "isic-shapes", small | {"word_width": 8, "captions_per_image": 1, "batch_size": 1000}),
    ("m_transf", "muse-mini", small | {"max_tokens": 3}),
):
    run = isicbench.run(system, task, limit=8, seed=1, settings=settings, metrics=None)
    print(system, len(isicbench.validate(run.out, partial=True).texts))
"""


def on_the_pretend_device(script, **environment):
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "tests"), **environment}
    code = f"{script}\nimport pretend_device; pretend_device.install(); import isicbench.__main__"
    finished = subprocess.run([sys.executable, "-c", code, "selftest", "--json"], env=environment, capture_output=True)
    assert finished.stdout, finished.stderr.decode()
    return finished.returncode, json.loads(finished.stdout)["findings"]


@pytest.mark.slow
def test_it_passes_on_the_cpu_and_on_a_pretend_device_without_downloads_data_or_heavy_libraries(home, tmp_path):
    blocked = f"import sys; sys.modules.update(dict.fromkeys({HEAVY.split()}))"
    status, findings = on_the_pretend_device(blocked, HF_HUB_OFFLINE="1", HF_HOME=str(tmp_path / "no models"))
    assert [finding for finding in findings if not finding["passed"]] == []
    assert status == 0
    ways = [(finding["name"], finding["device"]) for finding in findings]
    assert ways == [(name, device) for name in CASES for device in ("cpu", "pretend")]
    assert [path.name for path in home.iterdir()] == ["resources"]


@pytest.mark.slow
def test_it_fails_on_a_mix_of_devices():
    status, findings = on_the_pretend_device(PLANTED_MIXES)
    assert (status, [finding["passed"] for finding in findings]) == (1, [True, False] * 2)
    assert all("on the same device" in finding["detail"] for finding in findings[1::2])


@pytest.mark.slow
def test_whole_runs_encode_train_save_and_predict_on_a_pretend_device(shapes_drawn):
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "tests")}
    printed = subprocess.check_output([sys.executable, "-c", WHOLE_RUNS], env=environment, text=True)
    assert printed.split() == ["s0_avg", "8", "m_transf", "8"]


def scaled(function, factor):
    return lambda *arguments, **options: function(*arguments, **options) * factor


@pytest.mark.parametrize(
    ("name", "owner", "attribute", "wrong"),
    [
        ("RSA decoders", scorers, "scores_from_summary", lambda target, *rest: target),
        ("transformer: decoding", blocks, "with_positions", scaled(blocks.with_positions, 1.1)),
        (
            "mffg_transf: training step",
            blocks,
            "scaled_dot_product_attention",
            scaled(torch.nn.functional.scaled_dot_product_attention, 1.01),
        ),
        ("s0: training step", torch.optim.Adam, "step", lambda self: None),
        (
            "attention on strided inputs",
            neural_metrics,
            "scaled_dot_product_attention",
            scaled(torch.nn.functional.scaled_dot_product_attention, torch.nan),
        ),
        ("RSA decoders", scorers.VariantScorer, "scores", lambda self, log_p, blocks, *rest: [*blocks] and log_p),
        ("meaning", meaning, "LORA_SCALE", 1),
        ("linear layers, attention and GELU", cpu_kernels, "_GELU_SLOPE", 1.59),
        ("sentbert", inference, "full_precision", lambda: torch.autocast("cpu", torch.float16)),
    ],
)
def test_it_fails_on_a_wrong_result(name, owner, attribute, wrong, monkeypatch):
    monkeypatch.setattr(checks, "all_cases", lambda: [CASES[name]])
    monkeypatch.setattr(owner, attribute, wrong)
    printed = cli("selftest", "--device", "cpu", status=1).stdout
    assert printed.startswith(f"FAILED {name}")
    assert "from the stored result" in printed


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.training_precision])
def test_a_training_step_in_half_precision_is_close_to_float32(name):
    with checks.prepared("cpu", "cpu") as setup:
        findings = list(checks.check(CASES[name], setup, EXPECTED["cpu"][name], ["bfloat16", "float16"]))
    assert [finding.precision for finding in findings if finding.passed] == ["float32", "bfloat16", "float16"], findings


def test_the_stored_outcomes_cover_every_case_and_hold_the_boards_captions():
    assert list(EXPECTED["cpu"]) == list(EXPECTED["paper"]) == list(CASES)
    board = isicbench.validate(ROOT / "submissions/reference/isic-shapes/s1_c_h.jsonl.gz").texts
    for outcomes in EXPECTED.values():
        assert outcomes["s1_c_h on drawn shapes"]["the board's captions"] == [*board.values()][: speakers.SHAPES_ITEMS]


@pytest.mark.parametrize("size", [5, 1000, 200_000])
def test_sketches_differ_by_about_the_share_that_their_tensors_do(size):
    tensor, error = torch.randn(2, size, generator=torch.Generator().manual_seed(0))
    assert 0.004 < difference(sketch([tensor + error / 100]), sketch([tensor])) < 0.025


def test_the_widened_s0_has_the_papers_size_and_the_shipped_ones_probabilities():
    wide = speakers._widened_s0(torch.device("cpu"))
    small = load_s0(next(checkpoints.SHIPPED.glob("isic-cub50*/s0-*.safetensors")), torch.device("cpu"))[0]
    assert (wide.output.weight.shape, wide.word_lstm.hidden_size) == ((3012, 1000), 1000)
    inputs = torch.randn(3, small.config.feature_size), torch.randint(100, (3, 5))
    ours, theirs = (model(*inputs)[0].softmax(-1)[..., : small.config.vocabulary_size] for model in (wide, small))
    torch.testing.assert_close(ours, theirs)


@pytest.mark.slow
def test_a_timing_gives_seconds_and_memory_and_says_where_it_extrapolates(monkeypatch):
    monkeypatch.setattr(speakers, "_LONGEST_TIMING", 0)
    monkeypatch.setattr(speakers, "_POOLS", 20_000)
    timings = {timing.name: timing for timing in checks.all_timings()}
    with checks.prepared("cpu", "cpu") as setup:
        decoder = checks.measure(timings["s1_c_h at the size of full CUB"], replace(setup, profile="paper"))
        step = checks.measure(timings["m_transf: training step"], setup)
    assert decoder.detail == "for 38,555 items, extrapolated from 2"
    assert (step.passed, step.precision) == (True, "float32")
    assert step.peak_gigabytes or sys.platform != "linux"


@needs_cuda
def test_it_passes_on_cuda():
    cli("selftest", "--device", "cuda")
