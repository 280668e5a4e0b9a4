import shutil
from pathlib import Path

import pytest
import torch

import isicbench
from helpers import ROOT, cli, needs_cuda, trained_afresh, values
from isicbench import load_task
from isicbench.board.submitted import SubmissionFile
from isicbench.running.launch import launch
from isicbench.support import files
from isicbench_systems.isic.beam_decoder import decode_beams
from isicbench_systems.isic.decoding import Rationality
from isicbench_systems.isic.fast import decoder as fast_decoder

SPEAKERS = ["s0", "s0_avg", "s1", "s1_c", "s1_c_h", "s1_c_h_value"]


def captions(system, seed=1, **options):
    """Seed 1 has shipped weights."""
    out = isicbench.run(system, "isic-shapes", metrics=None, seed=seed, **options).out
    return isicbench.validate(out, partial=True).texts


def stored(task):
    """The board's results, which `isicbench check` recomputes."""
    results = map(isicbench.Result.load, (ROOT / "leaderboard/results" / task / "entries").iterdir())
    return {result.system: result for result in results if result.split == "test"}


def test_issue_sensitive_speakers_resolve_the_issue_on_shapes():
    scores = {name: values(result) for name, result in stored("isic-shapes").items()}
    assert scores["s0"]["alignment_f1"] < 40
    for name in ("s1_c", "s1_c_h", "probe_template"):
        assert scores[name]["alignment_f1"] > 80
        assert scores[name]["resolution"] > 45


@pytest.mark.slow
def test_the_probe_trains_to_its_stored_scores(shapes_drawn):
    scores = values(isicbench.run("probe_template", "isic-shapes", seed=1).result)
    assert scores == pytest.approx(values(stored("isic-shapes")["probe_template"]), abs=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("system", SPEAKERS[:5])
def test_both_decoders_write_the_same_captions(shapes_drawn, system, monkeypatch):
    monkeypatch.setattr(fast_decoder, "_CPU_BYTES", 200_000)  # a few targets
    assert captions(system, limit=40) == captions(system, limit=40, settings={"decoder": "plain"})


@pytest.mark.slow
def test_one_beam_is_greedy_and_more_beams_still_resolve_the_issue(shapes_drawn):
    launched = launch("s1_c_h", "isic-shapes", "cpu", "cpu", 1, {})
    items = launched.task.split().items(launched.uses)[:20]
    launched.load(items)
    for item in items:
        model, scene, speaker = (
            launched.system.model,
            launched.system.scene(item.pool, [item]),
            Rationality(10, 0.4, 20),
        )
        assert decode_beams(model, scene, speaker) == fast_decoder.decode_fast(model, [scene], speaker)
    assert (
        values(isicbench.run("s1_c_h", "isic-shapes", limit=40, seed=1, settings={"beams": 3}).result)["resolution"]
        > 45
    )


def test_explain_shows_the_scene_and_terms_that_add_up(shapes_drawn, open_page, barriers, tmp_path):
    item = "test/0007.png#color"
    caption = cli("explain", item, "--task", "isic-shapes", "--seed", 1).stdout.strip()
    assert caption == captions("s1_c_h", limit=32)[item]
    page = open_page(tmp_path / "explanation.html")
    assert page.locator("tr.chosen th").all_inner_texts() == [*caption.split(), "<end>"]
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") in (80, 81)
    for row in page.locator("tbody tr").all_inner_texts():
        *terms, total = (float(cell.replace("–", "0")) for cell in row.split()[2:])
        assert sum(terms) == pytest.approx(total, abs=0.021)
    assert "Did you mean" in cli("explain", "test/0007.png#colour", "--task", "isic-shapes", status=2).stderr
    (color,) = load_task("isic-shapes").split().true_values("test/0007.png", "color")
    assert "The issue: What is the object's color?" in page.inner_text("main")
    assert f"the same answer as the target: {color}." in page.inner_text("main")
    assert not barriers(page)

    cli("explain", item, "--system", "s0_avg", "--task", "isic-shapes", "--seed", 1)
    page.reload()
    assert "the mean of the cell's features" in page.inner_text("main")
    assert set(page.locator("thead th").all_inner_texts()) == {"word", "p, for the cell's mean"}


def test_a_system_that_cannot_explain_is_refused_before_it_is_trained(shapes_drawn):
    Path("own").mkdir()
    manifest = (ROOT / "reference_systems/probe_template/system.toml").read_text()
    Path("own/system.toml").write_text(manifest.replace(', "issue-name"', ""))
    target, *others = load_task("isic-shapes").split().pictures()[:3]
    for folder, picture in zip(("cell", "others"), others, strict=True):
        Path(folder).mkdir()
        shutil.copy(picture.path, folder)
    caption = ["caption", target.path, "--cell", "cell", "--others", "others", "--explain", "why.html"]
    for command in (["explain"], caption):
        refusal = cli(*command, "--system", "own", "--task", "isic-shapes", "--seed", 5, status=2).stderr
        assert "no speaker that can show its choices" in refusal
        assert "trained first" not in refusal


@pytest.mark.slow
def test_a_run_trains_first_and_records_what_it_did(shapes_drawn):
    short = ["--set", "epochs=1", "--set", "captions_per_image=1"]
    finished = cli("run", "--system", "s1_c_h", *short, "--limit", 4, "--out", "a.jsonl")
    assert "trained first" in finished.stderr
    header = isicbench.validate("a.jsonl", partial=True).header
    assert header.uses == ["image", "value-partition"]  # shapes have no other partition
    assert (header.run["configuration"]["alpha"], header.run["configuration"]["beta"]) == (10, 0.4)
    assert {"seed", "device", "packages", "seconds", "image_fingerprint"} <= header.run.keys()
    assert "needs no training" in cli("train", "--system", "s0", *short).stderr


@pytest.mark.slow
def test_a_cold_and_a_warm_feature_cache_give_the_same_weights(shapes_drawn):
    settings = {"epochs": 1, "captions_per_image": 1, "width": 8, "word_width": 8}
    cold, warm = (trained_afresh(launch("s0", "isic-shapes", "cpu", "cpu", 0, settings)) for _ in range(2))
    torch.testing.assert_close(warm, cold, rtol=0, atol=0)


def test_the_callers_autocast_changes_no_caption(shapes_drawn):
    with torch.autocast("cpu", torch.bfloat16):
        inside = captions("s1_c_h", limit=200)
    assert inside == captions("s1_c_h", limit=200)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("alhpa=1", "Did you mean alpha?"), ("beta=2", "beta cannot be 2.0"), ("decoder=quick", "'fast' or 'plain'")],
)
def test_a_bad_setting_is_explained(setting, cause):
    assert cause in cli("run", "--system", "s1_c_h", "--set", setting, status=2).stderr


def test_the_committed_predictions_bear_out_the_papers_finding():
    results = stored("isic-cub50")
    transformers = [f"{name}_transformer{search}" for name in ("s0", "s1_c", "s1_c_h") for search in ("", "_beams")]
    ours = ["probe_template", "s1_c_listener", "s1_c_listener_value", "vlm_prompted"]
    assert sorted(results) == sorted([*SPEAKERS, *transformers, *ours])
    for name, floor in (("alignment_f1", 22), ("coverage_f1", 40)):
        pragmatic = min(results[system].scores[name].low for system in ("s1_c", "s1_c_h"))
        assert pragmatic > max(results[system].scores[name].high for system in ("s0", "s1"))
        assert results["s1_c"].scores[name].value > floor


def test_the_frozen_s0_is_small_and_wrote_the_committed_captions():
    """`isicbench check` decodes real images with it."""
    committed = SubmissionFile.read(ROOT, "submissions/reference/isic-cub50/s1_c_h.jsonl.gz")
    weights = launch("s1_c_h", "isic-cub50", "cpu", "cpu", 0, {}).system.weights_path
    assert weights.is_relative_to(ROOT)
    assert weights.stat().st_size <= 10_000_000
    assert files.file_digest(weights) == committed.header.run["configuration"]["weights_sha256"]


@needs_cuda
def test_cuda_trains_in_mixed_precision_and_decodes_as_the_cpu_does():
    result = isicbench.run("s1_c_h", "isic-shapes", device="cuda").result
    assert result.scores["alignment_f1"].value > 80
    on_gpu, on_cpu = captions("s1_c_h", 0, device="cuda"), captions("s1_c_h", 0, device="cpu")
    assert sum(on_gpu[item] == on_cpu[item] for item in on_cpu) >= 0.995 * len(on_cpu)
